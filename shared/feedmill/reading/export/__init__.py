"""Entries written out for other programs."""
