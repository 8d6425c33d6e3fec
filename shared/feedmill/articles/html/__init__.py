"""Reads a web page: its blocks, its images, and the data that it holds for scripts."""
