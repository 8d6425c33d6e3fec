"""Finds the entries that match a query, best first, in a time that grows little with the number of matches."""

import json
import re
import sys
from dataclasses import dataclass

from feedmill.errors import Note, ignore_note
from feedmill.json_views import EntryFacts
from feedmill.local.store.database import Database
from feedmill.local.store.records import Record, read_records
from feedmill.reading.bookmarks import passing_unmoved
from feedmill.reading.filters import Condition, Filters, matching
from feedmill.reading.search.index import catch_up
from feedmill.settings import MAX_RANKED_MATCHES, require_at_least
from feedmill.text.query import Query, Term, any_word, read_query
from feedmill.text.snippets import TermFinder

_UNWANTED_GROUP = re.compile(r"(?:-|NOT\s*)[(（]")

_TITLE_WEIGHT = 8
_SAMPLE = 1000
_COMMON_IN_SAMPLE = 200
_MATCHES = """FROM {0} CROSS JOIN search_documents ON document = {0}.rowid
    WHERE {0} MATCH ? AND {1} ORDER BY {0}.rowid DESC LIMIT ?""".format


@dataclass(frozen=True)
class Hit(EntryFacts):
    snippet: str


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    has_more: bool
    finder: TermFinder


def search(
    db: Database,
    text: str,
    filters: Filters,
    limit: int,
    note: Note = ignore_note,
    *,
    takes_any: bool = False,
    offset: int = 0,
) -> Results:
    """Finds matching entries, those with the whole query in their title first. A limit of 0 means all.

    With no query, it lists the newest entries.
    """
    require_at_least(0, limit=limit, offset=offset)
    query = _with_dashed_names(text)
    finder = TermFinder(query.terms)
    catch_up(db, note, with_languages=bool(filters.languages))
    where = passing_unmoved(db, filters)
    wanted = offset + limit + 1 if limit and offset + limit < sys.maxsize else -1
    if text.strip():
        most = max(MAX_RANKED_MATCHES, wanted) if wanted > 0 else -1
        ids = ranked(db, query, where, most) if query else []
    else:
        ids = _newest(db, where, most := wanted)
    if takes_any and (wider := any_word(query)) != query:
        ids = list(dict.fromkeys([*ids, *ranked_by_any(db, wider, where, most)]))
    ids = ids[offset:]
    hits = [
        Hit(**record.facts(), snippet=_snippet(record, finder)) for record in read_records(db, ids[: limit or None])
    ]
    return Results(hits, 0 < limit < len(ids), finder)


def _with_dashed_names(text: str) -> Query:
    """Parses a query. If it has only words with a dash, such as `-fPIC`, they are looked for, not excluded."""
    query = read_query(text)
    are_plain = all(isinstance(part, Term) and not part.field for part in query.unwanted)
    if query.wanted or not are_plain or _UNWANTED_GROUP.search(text):
        return query
    return Query(tuple((term,) for term in query.unwanted))


def _snippet(record: Record, finder: TermFinder) -> str:
    body = record.document().without_markup(record.text_format).body
    return finder.snippet("\n\n".join(filter(None, [body, record.commentary])) or record.title)


def ranked(db: Database, query: Query, where: Condition, most: int) -> list[int]:
    """Ranks the newest `most` title matches, then the newest `most` of all matches. -1 means no limit."""
    if query.expression.is_inverted:
        return _newest(db, where & matching(query), most)
    in_texts = _text_scores(db, query, where, most)
    if query.unwanted:
        where &= matching(Query(unwanted=query.unwanted))
    wanted = Query(query.wanted)
    if wanted.depth:  # A title may lack a word that is unwanted within brackets, while the text has it.
        where &= matching(wanted)
    in_titles = {} if wanted.expression.is_inverted else _scores(db, "search_titles", wanted, where, most)
    first = sorted(in_titles, key=lambda entry_id: (in_texts.get(entry_id, 0), in_titles[entry_id]))
    return list(dict.fromkeys([*first, *sorted(in_texts, key=in_texts.__getitem__)]))


def ranked_by_any(db: Database, query: Query, where: Condition, most: int) -> list[int]:
    """Ranks entries with any of the words by score alone. A common word cannot crowd out a rare one's matches."""
    if query.expression.is_inverted:
        return ranked(db, query, where, most)
    scores = _text_scores(db, query, where, most)
    if len(scores) == most:
        choices, *others = query.wanted
        rare = tuple(part for part in choices if isinstance(part, Term) and not _is_common(db, part))
        if rare and rare != choices:
            scores = _text_scores(db, Query((rare, *others), query.unwanted), where, most) | scores
    return sorted(scores, key=scores.__getitem__)


def _newest(db: Database, where: Condition, most: int) -> list[int]:
    """Lists entries newest first, where there is no word to rank by."""
    sql = f"SELECT entry_id FROM search_documents WHERE {where.sql} ORDER BY dated DESC, entry_id DESC LIMIT ?"
    return [entry_id for (entry_id,) in db.rows(sql, [*where.parameters, most])]


def _text_scores(db: Database, query: Query, where: Condition, most: int) -> dict[int, float]:
    """Scores the matching texts. A common phrase is scored by its words, since `bm25` would seek it in every text."""
    common = {term for term in query.terms if len(term.tokens) > 1 and _is_common(db, term)}
    loose = query.loosened(common)
    if not common or loose.expression.is_inverted:
        return _scores(db, "search_texts", query, where, most)
    rows = db.rows(
        f"SELECT document {_MATCHES('search_texts', where.sql)}", [query.expression.text, *where.parameters, most]
    )
    documents = [document for (document,) in rows]
    picked = Condition("+search_texts.rowid IN (SELECT value FROM json_each(?))", (json.dumps(documents),))
    return _scores(db, "search_texts", loose, picked, len(documents))


def _is_common(db: Database, term: Term) -> bool:
    recent = """SELECT count(*) FROM search_texts
        WHERE search_texts MATCH ? AND rowid > (SELECT max(document) - ? FROM search_documents)"""
    return bool(db.rows(recent, [term.expression.text, _SAMPLE])[0][0] >= _COMMON_IN_SAMPLE)


def _scores(db: Database, table: str, query: Query, where: Condition, most: int) -> dict[int, float]:
    """Returns the BM25 scores of the newest matches. Lower is better."""
    sql = f"SELECT entry_id, bm25({table}, {_TITLE_WEIGHT}) {_MATCHES(table, where.sql)}"
    return {row[0]: row[1] for row in db.rows(sql, [query.expression.text, *where.parameters, most])}
