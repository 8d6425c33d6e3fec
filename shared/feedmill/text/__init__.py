"""Strings and markup. Nothing here knows of feeds or entries."""
