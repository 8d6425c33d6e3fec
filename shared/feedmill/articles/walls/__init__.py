"""Tells an article from a page that stands in its place, such as a consent form or a paywall."""
