"""An entry as others get it: in JSON, in Python and in a delivery. The attributes are the JSON's keys.

No string holds a control code, a login or a secret.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from feedmill.model import SAVED_PAGES, Entry, Feed, Json, Source, Status, TextRow
from feedmill.rules.secrets import hide_secrets
from feedmill.text.plain import one_line, printable, sha256
from feedmill.text.query import Document
from feedmill.text.similarity import SOFT_HYPHEN
from feedmill.times import stamp
from feedmill.urls import hide_logins, is_web_url, without_login

WAITING = "waiting"

_PLAIN = {str, int, bool, type(None)}


@dataclass(frozen=True)
class View:
    def as_json(self) -> Json:
        return {name: value if type(value) in _PLAIN else _as_json(value) for name, value in vars(self).items()}


@dataclass(frozen=True)
class FeedView(View):
    name: str
    url: str
    domain: str
    """Its innermost folder."""
    folders: tuple[str, ...]
    """The names of all its folders, outer ones first."""


@dataclass(frozen=True)
class EntryFacts(View):
    id: int | str
    """A number on a laptop."""
    key: str
    """The same on a laptop, on a stack and in any copy."""
    title: str
    url: str
    feeds: tuple[FeedView, ...]
    author: str | None
    published_at: datetime | None
    got_at: datetime | None
    language: str | None
    categories: tuple[str, ...]
    enclosure_url: str | None
    status: str
    partial: bool
    final_url: str | None
    content_hash: str | None
    revision: int
    revised_at: datetime | None

    def facts(self) -> dict[str, Any]:
        """Returns the fields that every kind of view of an entry has."""
        return {field.name: getattr(self, field.name) for field in fields(EntryFacts)}


@dataclass(frozen=True)
class EntryView(EntryFacts):
    error: str | None
    summary: str | None
    text: str | None
    commentary: str | None
    """A link blog's own words on the article."""
    commentary_author: str | None

    @property
    def body(self) -> str:
        """The text, else what the feed said."""
        return self.text or self.summary or ""

    @property
    def commentary_credit(self) -> str:
        return f"{self.commentary_author or (self.feeds[0].name if self.feeds else 'The feed')} comments:"

    def document(self) -> Document:
        return Document(self.title, self.body, self.author or "", self.categories, self.url, self.commentary or "")


def entry_view(entry: Entry, feeds: Sequence[Feed | Source], content: TextRow | None) -> EntryView:
    text = printable(content.text or "") if content and content.status is Status.READY else ""
    item = entry.item
    status = Status.READY.value if text else WAITING if content is None or content.is_waiting else Status.FAILED.value
    view = EntryView(
        id=_number(entry.id) or entry.id,
        key=entry.key,
        title=plain_title(entry.title),
        url=_url(entry.canonical_url if has_own_page(entry) else entry.url or entry.canonical_url) or "",
        feeds=tuple(map(_feed_with_secrets, sorted(feeds, key=_subscription_order))),
        author=_line(entry.author),
        published_at=entry.published_at,
        got_at=content.fetched_at.replace(microsecond=0) if content else None,
        language=_line(content.facts.language) if content else None,
        categories=tuple(map(one_line, item.categories)),
        enclosure_url=_url(item.enclosure_url),
        status=status,
        partial=bool(text and content and content.partial),
        final_url=_url(content.final_url) if content else None,
        content_hash=(content.text_hash or sha256(text)) if content and text else None,
        revision=content.revision if content else 1,
        revised_at=_revised_at(content) if content else None,
        error=_line(hide_logins(content.last_error or "")) if content and status == Status.FAILED else None,
        summary=printable(item.summary or ("" if text else _body_text(item.body_html))).replace(SOFT_HYPHEN, "")
        or None,
        text=text or None,
        commentary=(printable(content.commentary or "") or None) if content else None,
        commentary_author=_line(content.commentary_author) if content else None,
    )
    return hide_secrets(view, feeds)


def feed_view(feed: Feed | Source) -> FeedView:
    return hide_secrets(_feed_with_secrets(feed), [feed])


@lru_cache(maxsize=4096)
def _feed_with_secrets(feed: Feed | Source) -> FeedView:
    url = _url(feed.url) or ""
    title = "Saved pages" if url == SAVED_PAGES else feed.title if isinstance(feed, Feed) else None
    names = map(one_line, [*(name for path in feed.folders for name in path.split("\t")), feed.domain])
    name = hide_logins(plain_title(feed.name or title or "")) or url
    return FeedView(name, url, one_line(feed.domain), tuple(filter(None, dict.fromkeys(names))))


def plain_title(title: str) -> str:
    """Returns a title on one line, without the soft hyphens that it is stored with."""
    return one_line(title.replace(SOFT_HYPHEN, ""))


def has_own_page(entry: Entry) -> bool:
    """Whether the canonical URL names the entry. If not, its link may need a fragment that this URL lacks."""
    return is_web_url(entry.canonical_url) and not entry.shares_page


def _revised_at(row: TextRow) -> datetime | None:
    return row.revision_at.replace(microsecond=0) if row.revision > 1 and row.revision_at else None


def _number(its_id: str) -> int:
    """Returns a laptop's id as a number, and 0 for a stack's, which is a hash."""
    return int(its_id) if its_id.isdecimal() and len(its_id) < len(str(2**63)) else 0


def _subscription_order(feed: Feed | Source) -> tuple[bool, int]:
    return feed.url == SAVED_PAGES, _number(feed.id) if isinstance(feed, Feed) else 0


def _body_text(html: str) -> str:
    if not html:
        return ""
    from feedmill.text.blocks import html_to_text  # Seldom needed, and slow to import.

    return html_to_text(html)


def _line(text: str | None) -> str | None:
    return (one_line(text) or None) if text else None


def _url(url: str | None) -> str | None:
    return (without_login(one_line(url)) or None) if url else None


def _as_json(value: object) -> object:
    match value:
        case None | str() | int():
            return value
        case datetime():
            return stamp(value)
        case tuple():
            return list(map(_as_json, value))
        case Mapping():
            return {key: _as_json(each) for key, each in value.items()}
    return _as_json(vars(value)) if is_dataclass(value) else value
