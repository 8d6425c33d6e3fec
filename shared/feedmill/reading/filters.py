"""Reads the filters of `search`, `ask`, `digest` and `export`, and turns them into SQL."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TypedDict

from feedmill import times
from feedmill.errors import BadInput
from feedmill.local.store.database import Database
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.model import SAVED_PAGES
from feedmill.reading.search.index import MATCHING_IDS
from feedmill.reading.search.stems import language_code
from feedmill.rules.feed_names import FeedNames
from feedmill.text.periods import before, read_past
from feedmill.text.query import Query, read_query
from feedmill.times import stamp
from feedmill.urls import hide_logins, without_scheme

_MOST_LISTINGS = 20_000

When = str | datetime | timedelta
Names = str | Iterable[str] | None


class FilterArguments(TypedDict, total=False):
    """The filters as a Python caller names them."""

    since: When | None
    until: When | None
    feed: Names
    folder: Names
    match: Names
    exclude: Names
    language: Names


@dataclass(frozen=True)
class Filters:
    """The filters of one call. An entry must match one value of each kind that was given."""

    since: datetime | None = None
    since_last: bool = False
    feeds: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    match: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    until: datetime | None = None
    languages: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Identifies these filters' bookmark. Order, letter case, `since` and `until` do not change it."""
        names = [sorted(set(map(_key_spelling, values))) for values in (self.feeds, self.folders)]
        queries = [sorted({read_query(text).key for text in texts}) for texts in (self.match, self.exclude)]
        return json.dumps([*names, *queries, *sorted(set(self.languages))])


@dataclass(frozen=True)
class Condition:
    """An SQL condition on a column named `entry_id`."""

    sql: str = "true"
    parameters: tuple[object, ...] = ()

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(f"({self.sql}) AND ({other.sql})", self.parameters + other.parameters)


def read_filters(
    *,
    since: When | None = None,
    until: When | None = None,
    feed: Names = None,
    folder: Names = None,
    match: Names = None,
    exclude: Names = None,
    language: Names = None,
) -> Filters:
    is_last = isinstance(since, str) and since.strip().lower() == "last"
    start = None if since is None or is_last else _time(since, "--since")
    end = None if until is None else _time(until, "--until")
    if start and end and end <= start:
        raise BadInput(f"--until {stamp(end)} is not after --since {stamp(start)}, so nothing could pass")
    languages = tuple(map(_language, _each(language)))
    return Filters(start, is_last, _each(feed), _each(folder), _each(match), _each(exclude), end, languages)


def conditions(db: Database, filters: Filters) -> Condition:
    """Returns the SQL for every filter but `since_last`. Queries and languages need an up-to-date search index."""
    where = got_since(filters.since) if filters.since else Condition()
    if filters.until:
        where &= got_before(filters.until)
    if filters.languages:
        is_wanted = "language IN (SELECT value FROM json_each(?))"
        where &= _each_row("search_documents", "language", is_wanted, json.dumps(filters.languages))
    if (feed_ids := chosen_feeds(db, filters)) is not None:
        where &= _listed_by(db, feed_ids)
    if filters.match:
        where &= _matching_any(filters.match)
    if filters.exclude:
        excluded = _matching_any(filters.exclude)
        where &= Condition(f"NOT ({excluded.sql})", excluded.parameters)
    return where


def _listed_by(db: Database, feed_ids: set[int]) -> Condition:
    """Lists the entries of small feeds first. For large ones it is quicker to test each entry that a query meets."""
    ids = ", ".join(map(str, sorted(feed_ids)))
    listed = f"SELECT entry_id FROM listings WHERE feed_id IN ({ids})"
    if not db.row(f"{listed} LIMIT 1 OFFSET ?", [_MOST_LISTINGS]):
        return Condition(f"entry_id IN ({listed})")
    return Condition(
        f"""EXISTS (SELECT 1 FROM whole_entries listed WHERE listed.id = entry_id
        AND (+first_feed_id IN ({ids}) OR +last_feed_id IN ({ids})
            OR EXISTS (SELECT 1 FROM feed_entries f WHERE f.entry_id = listed.id AND +f.feed_id IN ({ids}))))"""
    )


def got_since(start: datetime) -> Condition:
    return Condition("entry_id IN (SELECT entry_id FROM text_log WHERE got_at >= ?)", (stamp(start),))


def got_before(end: datetime) -> Condition:
    return _each_row("text_log", "got_at", "got_at < ?", stamp(end))


def _each_row(table: str, column: str, test: str, value: str) -> Condition:
    """Looks up entries one by one. Where most of them pass, that is quicker than listing all that do."""
    rows = f"SELECT entry_id AS its_id, {column} FROM {table}"
    return Condition(f"EXISTS (SELECT 1 FROM ({rows}) WHERE its_id = entry_id AND {test})", (value,))


def chosen_feeds(db: Database, filters: Filters) -> set[int] | None:
    """Returns the ids of the feeds that pass the filters, or None if those name no feed and no folder."""
    if not (filters.feeds or filters.folders):
        return None
    store = SqliteFeeds(db)
    names = FeedNames([*store.feeds(), *filter(None, [store.feed(SAVED_PAGES)])])
    chosen = [
        {int(feed.id) for name in given for feed in find(name)}
        for given, find in ((filters.feeds, names.find), (filters.folders, names.in_folder))
        if given
    ]
    return set.intersection(*chosen)


def _matching_any(texts: Sequence[str]) -> Condition:
    each = [matching(read_query(text)) for text in texts]
    return Condition(" OR ".join(one.sql for one in each), tuple(value for one in each for value in one.parameters))


def matching(query: Query) -> Condition:
    if not query:
        return Condition("false")
    expression = query.expression
    return Condition(f"entry_id {'NOT ' * expression.is_inverted}IN ({MATCHING_IDS})", (expression.text,))


def _time(when: When, flag: str) -> datetime:
    if isinstance(when, datetime):
        return when if when.tzinfo else when.replace(tzinfo=UTC)
    return before(times.now(), when) if isinstance(when, timedelta) else read_past(str(when), times.now(), flag)


def _language(typed: str) -> str:
    if not (code := language_code(typed)):
        raise BadInput(f"--language takes one code such as en, de or zh, and may be repeated; got {typed!r}")
    return code


def _each(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


def _key_spelling(name: str) -> str:
    """Spells a name for a bookmark's key. Keys are stored, so this must not change."""
    return " ".join(without_scheme(hide_logins(name.strip())).casefold().split()).removeprefix("www.").rstrip("/")
