"""Moving to `second_feed`."""

from feedmill.pipeline.deliveries.second_feed import owe_for_listing

__all__ = ["owe_for_listing"]
