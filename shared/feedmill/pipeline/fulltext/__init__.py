"""The fulltext stage: fetches an entry's text and stores the result."""
