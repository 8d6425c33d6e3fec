"""Recent stories as one document, within a budget."""
