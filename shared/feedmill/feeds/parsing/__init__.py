"""Parses the bytes of a feed into its headings and items. `parse.parse_feed` is the way in."""
