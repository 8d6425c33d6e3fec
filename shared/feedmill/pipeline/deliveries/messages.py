"""Moving to `payloads`."""

from feedmill.pipeline.deliveries.payloads import Message, message_for

__all__ = ["Message", "message_for"]
