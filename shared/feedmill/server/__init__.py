"""`feedmill serve`: the web pages and the HTTP API."""
