"""The stages' storage, in SQLite and files."""
