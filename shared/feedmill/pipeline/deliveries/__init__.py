"""Finished entries, sent on to the receivers that the config names."""
