"""Which entries a command takes."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import TypedDict

from feedmill import times
from feedmill.errors import BadInput
from feedmill.local.store.database import Database
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.model import SAVED_PAGES
from feedmill.reading.search.index import MATCHING_IDS
from feedmill.text.folding import words
from feedmill.text.periods import before, read_past
from feedmill.text.query import Query, read_query
from feedmill.times import stamp
from feedmill.urls import hide_logins, without_scheme
from feedmill.views import feed_view

_NAMED_IN_A_MESSAGE = 8

Names = str | Iterable[str] | None


class FilterWords(TypedDict, total=False):
    """The filters as a Python caller names them."""

    since: str | datetime | timedelta | None
    feed: Names
    folder: Names
    domain: Names
    match: Names
    exclude: Names


@dataclass(frozen=True)
class Filters:
    """An entry must pass each kind of filter. Of several values of one kind, any will do."""

    since: datetime | None = None
    since_last: bool = False
    feeds: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    match: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Equal for the same filters, whatever their order, letter case and time."""
        names = [sorted(set(map(_plain, values))) for values in (self.feeds, self.folders)]
        queries = [sorted({read_query(text).key for text in texts}) for texts in (self.match, self.exclude)]
        return json.dumps([*names, *queries])


@dataclass(frozen=True)
class Condition:
    """SQL about a column named `entry_id`."""

    sql: str = "true"
    parameters: tuple[object, ...] = ()

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(f"({self.sql}) AND ({other.sql})", self.parameters + other.parameters)


def read_filters(
    *,
    since: str | datetime | timedelta | None = None,
    feed: Names = None,
    folder: Names = None,
    domain: Names = None,
    match: Names = None,
    exclude: Names = None,
) -> Filters:
    is_last = isinstance(since, str) and since.strip().lower() == "last"
    start = None if since is None or is_last else _start(since)
    return Filters(start, is_last, _each(feed), _each(folder) + _each(domain), _each(match), _each(exclude))


def require_at_least(least: int, **numbers: int | None) -> None:
    for name, number in numbers.items():
        if number is not None and not (isinstance(number, int) and number >= least):
            raise BadInput(f"{name} must be an integer of {least} or more, got {number!r}", f"invalid_{name}")


def conditions(db: Database, filters: Filters) -> Condition:
    """All but `since_last`. If there are queries, the search index must have caught up."""
    where = got_since(filters.since) if filters.since else Condition()
    if (feed_ids := chosen_feeds(db, filters)) is not None:
        listed = ", ".join(map(str, sorted(feed_ids)))
        where &= Condition(f"entry_id IN (SELECT entry_id FROM listings WHERE feed_id IN ({listed}))")
    if filters.match:
        where &= _matching_any(filters.match)
    if filters.exclude:
        excluded = _matching_any(filters.exclude)
        where &= Condition(f"NOT ({excluded.sql})", excluded.parameters)
    return where


def got_since(start: datetime) -> Condition:
    return Condition("entry_id IN (SELECT entry_id FROM text_log WHERE got_at >= ?)", (stamp(start),))


def chosen_feeds(db: Database, filters: Filters) -> set[int] | None:
    """None if the filters name no feed and no folder."""
    chosen = [
        {feed_id for typed in values for feed_id in find(db, typed)}
        for values, find in ((filters.feeds, _feeds_called), (filters.folders, _feeds_in_folder))
        if values
    ]
    return set.intersection(*chosen) if chosen else None


def _matching_any(texts: Sequence[str]) -> Condition:
    each = [matching(read_query(text)) for text in texts]
    return Condition(" OR ".join(one.sql for one in each), tuple(value for one in each for value in one.parameters))


def matching(query: Query) -> Condition:
    if not query:
        return Condition("false")
    expression = query.expression
    return Condition(f"entry_id {'NOT ' * expression.is_inverted}IN ({MATCHING_IDS})", (expression.text,))


def _feeds_called(db: Database, typed: str) -> list[int]:
    """By the whole of a URL, else of a name or a title, else by words that only one feed has."""
    feeds = SqliteFeeds(db)
    names = {
        int(feed.id): [name for name in (feed.url, feed.moved_to, feed_view(feed).name, feed.title) if name]
        for feed in chain(feeds.feeds(), filter(None, [feeds.feed(SAVED_PAGES)]))
    }
    for spelling in (hide_logins, _plain):
        if ids := [feed_id for feed_id, each in names.items() if spelling(typed) in map(spelling, each)]:
            return ids
    part = _spaced(typed)
    ids = [feed_id for feed_id, each in names.items() if part.strip() and any(part in _spaced(name) for name in each)]
    if not ids:
        raise BadInput(f"no feed has the URL, name or title {hide_logins(typed)!r}; `feedmill feeds list` shows them")
    if len(ids) > 1:
        raise BadInput(f"{hide_logins(typed)!r} could be any of {_some([names[feed_id][0] for feed_id in ids])}")
    return ids


def _feeds_in_folder(db: Database, typed: str) -> list[int]:
    folders = {int(feed.id): feed_view(feed).folders for feed in SqliteFeeds(db).feeds()}
    ids = [feed_id for feed_id, names in folders.items() if _plain(typed) in map(_plain, names)]
    if not ids:
        known = sorted({name for names in folders.values() for name in names})
        others = f"the folders are {_some(known)}" if known else "none has one"
        raise BadInput(f"no feed has the folder {typed!r} (a list's third column, or an OPML folder); {others}")
    return ids


def _start(since: str | datetime | timedelta) -> datetime:
    if isinstance(since, datetime):
        return since if since.tzinfo else since.replace(tzinfo=UTC)
    return before(times.now(), since) if isinstance(since, timedelta) else read_past(str(since), times.now(), "--since")


def _each(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


def _plain(name: str) -> str:
    return " ".join(without_scheme(hide_logins(name.strip())).casefold().split()).removeprefix("www.").rstrip("/")


def _spaced(name: str) -> str:
    return f" {' '.join(words(_plain(name)))} "


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMED_IN_A_MESSAGE
    return ", ".join(names[:_NAMED_IN_A_MESSAGE]) + (f" and {more:,} more" if more > 0 else "")
