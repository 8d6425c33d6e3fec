"""Makes every HTTP request: within limits of time and size, politely, and never to a private address unless trusted."""
