"""Ranked search."""

from collections.abc import Callable
from dataclasses import dataclass

from feedmill.local.store.database import Database
from feedmill.local.store.records import Record, read_records
from feedmill.model import Json
from feedmill.reading.bookmarks import Reader, unread
from feedmill.reading.filters import Filters, conditions
from feedmill.reading.search.index import catch_up
from feedmill.reading.search.ranking import ranked
from feedmill.reading.search.snippets import Finder
from feedmill.settings import MAX_RANKED_MATCHES
from feedmill.text.matching import Query, Term
from feedmill.text.query import read_query


@dataclass(frozen=True)
class Hit:
    record: Record
    snippet: str

    def as_json(self) -> Json:
        return {**self.record.facts(), "snippet": self.snippet}


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    has_more: bool
    finder: Finder


def search(db: Database, text: str, filters: Filters, limit: int, note: Callable[[str], None]) -> Results:
    """Entries with the whole query in their title come first. A limit of 0 means all."""
    query = read_query(text)
    if not query.wanted and all(isinstance(part, Term) and not part.field for part in query.unwanted):
        # There is nothing to take away from, so the dash is part of a name, as in `-fPIC`.
        query = Query(tuple((term,) for term in query.unwanted))
    finder = Finder(query.terms)
    catch_up(db, note)
    where = conditions(db, filters)
    if filters.since_last:
        where &= unread(db, Reader.DIGEST, filters)
    ids = ranked(db, query, where, max(MAX_RANKED_MATCHES, limit + 1) if limit else -1) if query else []
    hits = [
        Hit(record, finder.snippet(record.body or record.title)) for record in read_records(db, ids[: limit or None])
    ]
    return Results(hits, 0 < limit < len(ids), finder)
