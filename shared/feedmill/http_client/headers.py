"""Reads a response's headers. No function here raises, whatever they hold."""

import re
import string
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from urllib.parse import quote

from urllib3 import HTTPHeaderDict, HTTPResponse
from urllib3.util import SKIP_HEADER

from feedmill.model import Reply
from feedmill.settings import DEFAULT_PAUSE, MAX_PAUSE, MAX_VALIDATOR_CHARS, MIN_PAUSE
from feedmill.text.plain import one_line

_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_MAX_LABEL_CHARS = 100
_SENDABLE = re.compile(r"[\t\x20-\x7e\x80-\xff]+")
_CHARSET = re.compile(r""";\s*charset\s*=\s*["']?([\w.:-]{1,40})""", re.IGNORECASE | re.ASCII)
_MAX_AGE = re.compile(r'(?<![\w-])max-age\s*=\s*"?([0-9]{1,10})', re.IGNORECASE)
_UNCACHEABLE = re.compile(r"no-store|no-cache(?!=)", re.IGNORECASE)
_SECONDS = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def reply_without_body(url: str, response: HTTPResponse, hide: Callable[[str], str]) -> Reply:
    headers = response.headers
    etag, last_modified = _first(headers, "ETag"), _first(headers, "Last-Modified")
    content_type = hide(_first(headers, "Content-Type"))
    charset = _CHARSET.search(content_type)
    return Reply(
        url=url,
        status=response.status,
        reason=one_line(hide(response.reason or ""))[:_MAX_LABEL_CHARS],
        content_type=one_line(re.split("[;,]", content_type)[0]).lower()[:_MAX_LABEL_CHARS],
        charset=charset[1].lower() if charset else None,
        etag=sendable(etag) if hide(etag) == etag else None,
        last_modified=sendable(last_modified) if hide(last_modified) == last_modified else None,
        max_age_seconds=_max_age(headers.get("Cache-Control", "")),
        is_challenge=_first(headers, "CF-Mitigated").lower() == "challenge",
        language=hide(headers.get("Content-Language", ""))[:_MAX_LABEL_CHARS],
    )


def sendable(validator: str | None) -> str | None:
    """Returns an ETag or date as it is, or None if it would break a request, and so every later poll of its feed."""
    if validator and len(validator) <= MAX_VALIDATOR_CHARS and validator != SKIP_HEADER:
        return validator if _SENDABLE.fullmatch(validator) else None
    return None


def redirect_location(response: HTTPResponse) -> str:
    """Returns where a redirect goes, or an empty string. Bytes outside ASCII go back to the server as they came."""
    if response.status not in _REDIRECTS:
        return ""
    return quote(_first(response.headers, "Location"), safe=string.punctuation, encoding="latin-1")


def pause_asked(response: HTTPResponse, now: datetime) -> timedelta | None:
    """Returns how long a 429, or a 503 with `Retry-After`, asks us to stay away."""
    retry_after = _first(response.headers, "Retry-After")
    if not (response.status == 429 or (response.status == 503 and retry_after)):
        return None
    if _SECONDS.fullmatch(retry_after):
        seconds = float(retry_after)
    elif until := _http_date(retry_after):
        # By the server's own clock, which may be wrong.
        seconds = (until - (_http_date(_first(response.headers, "Date")) or now)).total_seconds()
    else:
        return DEFAULT_PAUSE
    return timedelta(seconds=min(max(seconds, MIN_PAUSE.total_seconds()), MAX_PAUSE.total_seconds()))


def _first(headers: HTTPHeaderDict, name: str) -> str:
    """Returns a header's first value. One that was sent twice would otherwise be joined with a comma."""
    return next(iter(headers.getlist(name)), "")


def _max_age(cache_control: str) -> int:
    found = _MAX_AGE.search(cache_control)
    return int(found[1]) if found and not _UNCACHEABLE.search(cache_control) else 0


def _http_date(text: str) -> datetime | None:
    try:
        time = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
