"""Reads and writes lists of feeds, as people, feed readers and spreadsheets save them."""
