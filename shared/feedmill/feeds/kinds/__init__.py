"""The kinds of source: feeds, sitemaps and listing pages."""
