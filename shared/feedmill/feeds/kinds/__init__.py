"""Reads each kind of source: feeds, sitemaps and listing pages."""
