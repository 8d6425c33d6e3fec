"""Finds what an article says of itself: its title, author, date and language."""
