"""The kinds of page that we can read."""
