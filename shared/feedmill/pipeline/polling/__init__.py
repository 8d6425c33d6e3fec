"""The crawl with a memory: what is new in one subscribed source."""

from feedmill.pipeline.polling.poller import Poll, Poller

__all__ = ["Poll", "Poller"]
