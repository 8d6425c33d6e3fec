"""Ranked search, and its index."""
