"""The crawl stage for one subscribed source: finds what is new in it, and stores that."""
