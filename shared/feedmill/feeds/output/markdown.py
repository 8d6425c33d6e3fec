"""Writes a feed's markdown file, and names it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from feedmill.model import Item, Source
from feedmill.rules.secrets import key_tags, safe_message
from feedmill.settings import CHARS_PER_TOKEN, CrawlSettings
from feedmill.text.escaping import markdown_body, markdown_line
from feedmill.text.plain import cut, one_line
from feedmill.text.wording import NO_TITLE
from feedmill.times import iso
from feedmill.urls import address_of, without_scheme

FULL_ITEM_CHARS = 1500
# Callers take a file of 200 bytes or fewer for a broken write.
MIN_FILE_BYTES = 201

MAX_SLUG_CHARS = 50


@dataclass(frozen=True)
class Emitted:
    """The counts of what a feed's markdown file holds."""

    items: int = 0
    full_items: int = 0
    body_sources: dict[str, int] = field(default_factory=dict)
    est_tokens: int = 0


def render(
    source: Source, feed_type: str | None, items: Sequence[Item], settings: CrawlSettings, fetched_at: datetime
) -> tuple[bytes, Emitted]:
    bodies = [cut(item.body, settings.max_body_chars) for item in items]
    sections = [_section(item, body) for item, body in zip(items, bodies, strict=True)]
    facts = one_line(
        f"url:{source.url} domain:{source.domain} type:{feed_type} fetched:{iso(fetched_at)} "
        f"window_days:{settings.days or 'null'} cap:{settings.max_items_per_feed} max_body:{settings.max_body_chars}"
    )
    header = f"# {_line(source.name)}\n<!-- {facts.replace('>', '%3E')} -->\n"
    emitted = Emitted(
        items=len(items),
        full_items=sum(len(body) > FULL_ITEM_CHARS for body in bodies),
        body_sources=dict(Counter(item.body_source.value for item in items)),
        est_tokens=sum(map(len, sections)) // CHARS_PER_TOKEN,
    )
    return "\n".join([header, *sections]).encode().ljust(MIN_FILE_BYTES, b"\n"), emitted


def _section(item: Item, body: str) -> str:
    heading = item.heading
    lines = [
        f"## {_line(heading.title) or NO_TITLE}",
        f"- link: {_line(heading.link)}",
        f"- published: {iso(heading.date) if heading.date else '(no date)'}",
    ]
    optional = {"author": _line(item.author), "enclosure": _line(item.enclosure_url)}
    lines += [f"- {label}: {value}" for label, value in optional.items() if value]
    return "\n".join([*lines, "", markdown_body(body) or "(no body content)", ""])


def _line(text: str) -> str:
    return markdown_line(one_line(text))


def url_slug(url: str) -> str:
    shown = safe_message(address_of(url))
    slug = _trimmed(re.sub(r"[\W_]+", "-", without_scheme(shown).lower()))
    tag = "".join(key_tags(shown)[:1])  # It must survive the cut, or feeds that differ by key would share a file.
    return slug if tag in slug else f"{slug[: MAX_SLUG_CHARS - len(tag) - 1]}-{tag}"


def name_slug(name: str) -> str:
    return _trimmed(re.sub(r"[\W_]", "-", safe_message(name).lower()))


def unique(slugs: Iterable[str]) -> list[str]:
    """Makes slugs unique, by adding its 1-based position in the list to one that is taken."""
    taken: dict[str, str] = {}
    for index, slug in enumerate(slugs, start=1):
        while _as_a_disk_sees_it(slug) in taken:
            slug = f"{slug}-{index}"
        taken[_as_a_disk_sees_it(slug)] = slug
    return list(taken.values())


def _trimmed(slug: str) -> str:
    return slug.strip("-")[:MAX_SLUG_CHARS] or "feed"


def _as_a_disk_sees_it(slug: str) -> str:
    return unicodedata.normalize("NFD", slug).casefold()
