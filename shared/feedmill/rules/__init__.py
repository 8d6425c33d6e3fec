"""The config file, and which of its rules apply to a feed or a URL."""
