"""Writes a feed's markdown file, names it, and reads its sections back."""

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
from feedmill.text.humanize import NO_TITLE
from feedmill.text.plain import cut, one_line
from feedmill.times import iso, read_stamp
from feedmill.urls import address_of, without_scheme

FULL_ITEM_CHARS = 1500
# Callers take a file of 200 bytes or fewer for a broken write.
MIN_FILE_BYTES = 201

MAX_SLUG_CHARS = 50

_HEADER = re.compile(r"\ufeff?# .*\n<!-- url:(.*?) domain:.* fetched:(\S+) .*-->\r?\n")
# A body's lines are escaped so that none looks like these.
_SECTION_START = re.compile(r"\n(?=## .*\n- link:)")
_SECTION = re.compile(r"## (.*)\n- link:(.*)(?:\n- .*)*\s*([\s\S]*)")


@dataclass(frozen=True)
class Emitted:
    """The counts of what a feed's markdown file holds."""

    items: int = 0
    full_items: int = 0
    body_sources: dict[str, int] = field(default_factory=dict)
    est_tokens: int = 0


@dataclass(frozen=True)
class Section:
    """An item's part of a file. Its strings are escaped, as they are there."""

    feed_url: str
    fetched_at: datetime | None
    title: str
    link: str
    body: str
    text: str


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
    return joined(header, sections), emitted


def joined(header: str, sections: Sequence[str]) -> bytes:
    return "\n".join([header, *sections]).encode(errors="surrogateescape").ljust(MIN_FILE_BYTES, b"\n")


def read_sections(data: bytes) -> tuple[str, list[Section]]:
    """Splits a file that any release wrote into its header and its sections. Any other file has none."""
    header, *texts = _SECTION_START.split(data.decode(errors="surrogateescape").rstrip("\n") + "\n")
    if not (facts := _HEADER.match(header)):
        return header, []
    feed_url, fetched_at = facts[1], read_stamp(facts[2])
    parts = filter(None, map(_SECTION.match, texts))
    return header, [Section(feed_url, fetched_at, it[1].strip(), it[2].strip(), it[3].strip(), it[0]) for it in parts]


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
