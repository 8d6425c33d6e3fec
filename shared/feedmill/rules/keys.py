"""The keys of a config file, and what each may hold. A reader raises ValueError with what it expected."""

import re
from collections.abc import Callable
from datetime import timedelta
from enum import StrEnum
from typing import Any

from feedmill.errors import BadInput
from feedmill.model import DeliveryType
from feedmill.rules.values import TextSource
from feedmill.settings import MAX_EVERY, MIN_EVERY, TextFormat
from feedmill.text.periods import read_span
from feedmill.urls import ascii_host

ValueReader = Callable[[Any], Any]

_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OUR_HEADERS = {"accept-encoding", "connection", "content-length", "host", "transfer-encoding"}
_HOST = re.compile(r"[\w-]+(\.[\w-]+)*|[0-9a-f:.]+")
_MAX_NAME_CHARS = 64


def _text(value: object) -> str:
    if isinstance(value, list | dict):
        raise ValueError("text")
    return str(value).strip()


def texts(value: object) -> tuple[str, ...]:
    """Reads one string, or a list of them, as a tuple."""
    return tuple(filter(None, map(_text, value if isinstance(value, list) else [value])))


def _line(value: object) -> str:
    if not ((text := _text(value)) and text.isprintable()):
        raise ValueError("one line of text")
    return text


def _converted(convert: Callable[[str], object], expected: str) -> ValueReader:
    def read(value: object) -> object:
        try:
            return convert(_text(value).lower())
        except (ValueError, KeyError):
            raise ValueError(expected) from None

    return read


def _one_of(kind: type[StrEnum]) -> ValueReader:
    *others, last = kind
    return _converted(kind, f"{', '.join(others)} or {last}")


_number = _converted(float, "a number")
_whole = _converted(lambda text: int(text.removesuffix(".0")), "a whole number")
_switch = _converted(_SWITCHES.__getitem__, "true or false")


def _at_least(least: int) -> ValueReader:
    def read(value: object) -> object:
        if not least <= (number := _whole(value)) < 2**63:
            raise ValueError(f"a whole number from {least}")
        return number

    return read


def _targets(value: object) -> tuple[str, ...]:
    if not (names := texts(value)):  # It would widen the table to everything.
        raise ValueError("a name, or a list of names")
    return names


def _hosts(value: object) -> tuple[str, ...]:
    hosts = tuple(ascii_host(name if "://" in name else f"//{name.lstrip('*.')}") for name in _targets(value))
    if not all(map(_HOST.fullmatch, hosts)) or any(name.split()[1:] for name in texts(value)):
        raise ValueError('a host such as "news.example", or a list of hosts')
    return hosts


def _headers(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise ValueError('a table such as { Cookie = "${NAME}" }')
    for name, text in value.items():
        if not _HEADER_NAME.fullmatch(name) or name.lower() in _OUR_HEADERS:
            raise ValueError(f"headers that a rule can set, which {name!r} is not")
        if isinstance(text, list | dict) or not str(text).strip().isprintable():
            raise ValueError(f"one line of text for {name}")
    return {name: _text(text) for name, text in value.items()}


def _selectors(value: object) -> tuple[str, ...]:
    from lxml.cssselect import CSSSelector, SelectorError
    from lxml.etree import Element, XPathError

    for selector in (selectors := texts(value)):
        try:
            CSSSelector(selector, translator="html")(Element("p"))
        except (SelectorError, XPathError, ValueError, RecursionError) as error:
            raise ValueError(f"a CSS selector ({error})") from None
    return selectors


def _selector(value: object) -> str | None:
    """Joins CSS selectors into one. An empty value gives None, which cancels an earlier rule's."""
    return ", ".join(_selectors(value)) or None


def _query(value: object) -> str:
    from feedmill.text.query import read_query

    queries = texts(value)
    text = " OR ".join(f"({query})" for query in queries) if queries[1:] else "".join(queries)
    try:
        query = read_query(text)
    except BadInput as error:
        raise ValueError(f"a query ({error})") from None
    if text and not query:
        raise ValueError("a query with a word in it (signs and emoji are not searched)")
    return text


def _every(value: object) -> timedelta:
    span = read_span(_text(value))
    if span is None or not MIN_EVERY <= span <= MAX_EVERY:
        raise ValueError(
            f'a time from {MIN_EVERY.seconds // 60} minutes to {MAX_EVERY.days} days, such as "10m" or "2h"'
        )
    return span


def _name(value: object) -> str:
    if len(name := _line(value)) > _MAX_NAME_CHARS:
        raise ValueError(f"at most {_MAX_NAME_CHARS} characters")
    return name


def _types(value: object) -> tuple[DeliveryType, ...]:
    names = [name for text in texts(value) for name in re.split(r"[,\s]+", text)]
    read = _one_of(DeliveryType)
    return tuple(read(name if "." in name else f"entry.{name}") for name in names or [""])


def _address(value: object) -> str:
    if not re.match(r"[a-z][a-z0-9+]*://", address := _line(value), re.IGNORECASE):
        raise ValueError("an http(s) URL, or an Apprise URL")
    return address


TOP_LEVEL: dict[str, ValueReader] = {
    "db_path": _text,
    "limit": _whole,
    "force": _switch,
    "only_failed": _switch,
    "refetch_days": _whole,
    "oldest_first": _switch,
    "fail_on_errors": _switch,
    "timeout_seconds": _number,
    "max_response_bytes": _whole,
    "min_chars": _whole,
    "max_retries": _whole,
    "retry_backoff_minutes": _whole,
    "user_agent": _text,
    "disable_trafilatura": _switch,
    "text_format": _one_of(TextFormat),
    "per_host": _whole,
    "ignore_robots": _switch,
    "allow_private_hosts": _switch,
    "days": _whole,
    "max_items_per_feed": _whole,
    "max_body_chars": _whole,
}
FLAGS_OF_OTHER_NAMES = {"db_path": "db", "timeout_seconds": "timeout", "max_response_bytes": "max_bytes"}

RULE: dict[str, ValueReader] = {
    "host": _hosts,
    "feed": _targets,
    "folder": _targets,
    "headers": _headers,
    "user_agent": _line,
    "skip": _query,
    "keep": _query,
    "text": _one_of(TextSource),
    "select": _selector,
    "drop": _selectors,
    "follow": _selector,
    "links": _selector,
    "images": _switch,
    "pdf": _switch,
    "store_pages": _switch,
    "min_chars": _at_least(0),
    "text_format": _one_of(TextFormat),
    "ignore_robots": _switch,
    "every": _every,
    "weight": _at_least(1),
}

DELIVER: dict[str, ValueReader] = {
    "name": _name,
    "to": _address,
    "secret": _line,
    "match": _query,
    "types": _types,
    "feed": _targets,
    "folder": _targets,
}
