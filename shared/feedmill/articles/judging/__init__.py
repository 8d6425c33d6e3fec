"""Whether that text is the entry's article, or something in its place."""
