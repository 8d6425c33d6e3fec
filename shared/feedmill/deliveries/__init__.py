"""Sends finished entries to the destinations that the config names."""
