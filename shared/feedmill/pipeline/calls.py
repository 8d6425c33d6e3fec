"""Checks on a crawl's arguments, with the same error codes for the command and for the Lambda function."""

import json

from feedmill.errors import BadInput
from feedmill.text.plain import one_line
from feedmill.urls import hide_logins, is_source_url

_SHOWN_CHARS = 200


def feed_urls(value: object) -> list[str]:
    if not isinstance(value, list) or not value:
        raise BadInput(f"feed-urls-malformed: expected a non-empty JSON array of http(s) URLs, got {_shown(value)}")
    for url in value:
        if not isinstance(url, str) or not is_source_url(url.strip()):
            raise BadInput(f"feed-urls-malformed: {_shown(url)} is not an absolute http(s) URL")
    return [url.strip() for url in value]


def max_items(name: str, value: object) -> int:
    try:
        return at_least_one(name, value)
    except BadInput as error:
        raise BadInput(f"max-items-zero: {error}") from None


def at_least_one(name: str, value: object) -> int:
    """`name` is the flag or field, for the message."""
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise BadInput(f"{name} must be an integer of 1 or more, got {_shown(value)}")
    return value


def _shown(value: object) -> str:
    return one_line(hide_logins(json.dumps(value, ensure_ascii=False, default=str)))[:_SHOWN_CHARS]
