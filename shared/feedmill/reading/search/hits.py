"""Ranked search."""

import re
import sys
from dataclasses import dataclass

from feedmill.local.store.database import Database
from feedmill.local.store.records import Record, read_records
from feedmill.pipeline.views import EntryFacts
from feedmill.reading.bookmarks import Reader, unread
from feedmill.reading.filters import Filters, conditions, require_at_least
from feedmill.reading.notes import Note, unheard
from feedmill.reading.search.index import catch_up
from feedmill.reading.search.ranking import ranked, ranked_by_any
from feedmill.reading.search.snippets import Finder
from feedmill.settings import MAX_RANKED_MATCHES
from feedmill.text.matching import Query, Term
from feedmill.text.query import any_word, read_query

_UNWANTED_GROUP = re.compile(r"(?:-|NOT\s*)[(（]")


@dataclass(frozen=True)
class Hit(EntryFacts):
    snippet: str


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    has_more: bool
    finder: Finder


def search(
    db: Database, text: str, filters: Filters, limit: int, note: Note = unheard, *, takes_any: bool = False
) -> Results:
    """Entries with the whole query in their title come first. A limit of 0 means all."""
    require_at_least(0, limit=limit)
    query = _with_dashed_names(text)
    finder = Finder(query.terms)
    catch_up(db, note)
    where = conditions(db, filters)
    if filters.since_last:
        where &= unread(db, Reader.DIGEST, filters)
    most = max(MAX_RANKED_MATCHES, limit + 1) if 0 < limit < sys.maxsize else -1
    ids = ranked(db, query, where, most) if query else []
    if takes_any and (wider := any_word(query)) != query:
        ids = list(dict.fromkeys([*ids, *ranked_by_any(db, wider, where, most)]))
    hits = [
        Hit(**record.facts(), snippet=_snippet(record, finder)) for record in read_records(db, ids[: limit or None])
    ]
    return Results(hits, 0 < limit < len(ids), finder)


def _with_dashed_names(text: str) -> Query:
    """With nothing to take away from, a dash before a plain word is part of a name, as in `-fPIC`."""
    query = read_query(text)
    are_plain = all(isinstance(part, Term) and not part.field for part in query.unwanted)
    if query.wanted or not are_plain or _UNWANTED_GROUP.search(text):
        return query
    return Query(tuple((term,) for term in query.unwanted))


def _snippet(record: Record, finder: Finder) -> str:
    return finder.snippet("\n\n".join(filter(None, [record.body, record.commentary])) or record.title)
