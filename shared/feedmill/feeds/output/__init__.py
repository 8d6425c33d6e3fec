"""Formats what a crawl writes: markdown, the manifest, and their file names."""
