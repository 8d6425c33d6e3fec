"""The pages for reading: Latest, Search and Article."""

import re
from datetime import date, timedelta
from functools import partial
from itertools import pairwise
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BeforeValidator

from feedmill import times
from feedmill.errors import BadInput
from feedmill.json_views import feed_view
from feedmill.local.store.database import Database
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.local.store.records import read_records
from feedmill.local.store.texts import SqliteTexts
from feedmill.model import SAVED_PAGES
from feedmill.reading.filters import Filters
from feedmill.reading.latest import latest_stories
from feedmill.reading.revisions import changes, revisions_of
from feedmill.reading.search import ranking
from feedmill.reading.search.ask import best_passages
from feedmill.reading.search.index import unindexed
from feedmill.reading.status.advice import for_pages
from feedmill.reading.status.stack_advice import for_a_stack
from feedmill.reading.stored_markdown import is_markdown, without_headline
from feedmill.rules.secrets import hide_secrets
from feedmill.server import backends
from feedmill.server.article_html import typeset, with_hit, with_terms
from feedmill.server.endpoints import checked_filters, record_named, side_of
from feedmill.server.templating import page
from feedmill.settings import MAX_QUERY_CHARS, SEARCH_LIMIT
from feedmill.text.markdown_stripping import as_plain, without_markup
from feedmill.text.passages import MAX_PASSAGE_CHARS
from feedmill.text.query import read_query
from feedmill.text.similarity import keywords
from feedmill.text.snippets import TermFinder

PageNumber = Annotated[int, Query(alias="page", ge=1, le=10**6)]

_ENTRIES_PER_PAGE = 50
_PASSAGES = 10
_STEMS = 30
# More than these are indexed in the background, so that the page need not wait.
_INDEXED_AT_ONCE = 30
_QUESTION = re.compile(r"^\s*¿|[?？؟]\s*$")
_OPERATOR = re.compile(r'["*(:]|(?:^|\s)-|\b(?:OR|AND|NOT)\b')

router = APIRouter()


@router.get("/")
def latest(
    request: Request,
    folder: str = "",
    feed: str = "",
    day: Annotated[date | None, BeforeValidator(lambda typed: typed or None)] = None,
    number: PageNumber = 1,
) -> Response:
    with side_of(request).reading() as (db, _):
        filters, choices = _filters(db, folder, feed)
        found = latest_stories(db, filters, day, _ENTRIES_PER_PAGE, (number - 1) * _ENTRIES_PER_PAGE)
    today = times.now().date()
    names = {today: "Today", today - timedelta(days=1): "Yesterday"}
    return page(request, "latest.html", found=found, day=day, day_names=names, number=number, **choices)


@router.get("/search")
def search(request: Request, q: str = "", folder: str = "", feed: str = "", number: PageNumber = 1) -> Response:
    """A question gets passages, and so do several plain words that no entry has all of."""
    shown: dict[str, Any] = {"hits": [], "passages": [], "has_more": False, "error": None, "behind": 0}
    is_question = bool(_QUESTION.search(q))
    with side_of(request).reading() as (db, _):
        filters, choices = _filters(db, folder, feed)
        try:
            if q.strip() and not is_question and _has_index(request, db, shown, with_passages=False):
                found = ranking.search(db, q, filters, SEARCH_LIMIT, offset=(number - 1) * SEARCH_LIMIT)
                shown.update(hits=found.hits, has_more=found.has_more, mark=partial(with_terms, finder=found.finder))
            is_loose = len(q.split()) > 1 and not (shown["hits"] or shown["behind"] or _OPERATOR.search(q))
            if (is_question or (is_loose and number == 1)) and _has_index(request, db, shown, with_passages=True):
                passages = best_passages(db, q, filters, _PASSAGES)
                finder = TermFinder(read_query(" OR ".join(f"{stem}*" for stem in sorted(keywords(q))[:_STEMS])).terms)
                marked_up = {it.id for it in read_records(db, {it.id for it in passages}) if is_markdown(it)}
                texts = [(it, without_markup(it.text) if it.id in marked_up else it.text) for it in passages]
                shown.update(passages=texts, mark=partial(with_terms, finder=finder))
        except BadInput as error:
            shown["error"] = str(error)
    status = 400 if shown["error"] else 200
    return page(request, "search.html", status, q=q, is_question=is_question, number=number, **shown, **choices)


@router.get("/entries/{name}")
def article(
    request: Request,
    name: str,
    q: Annotated[str, Query(max_length=MAX_QUERY_CHARS)] = "",
    start: Annotated[int, Query(ge=0)] = 0,
    end: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    side = side_of(request)
    with side.reading() as (db, _):
        record = record_named(db, name)
        row, revisions = SqliteTexts(db).content(str(record.id)), revisions_of(db, record)
    body = typeset(without_headline(record), is_markdown=is_markdown(record))
    readable = without_markup if is_markdown(record) else str
    if q.strip():
        finder = TermFinder(read_query(q).terms)
        body = with_hit(body, finder.snippet(as_plain(record.body, record.text_format, record.title)), finder)
    elif end > start:
        body = with_hit(body, readable(record.body[start:end][:MAX_PASSAGE_CHARS]), None)
    cause = hide_secrets((row.partial if record.text else row.last_error) or "", record.sources) if row else ""
    advice = for_a_stack(for_pages(cause), side.stack) if side.stack else for_pages(cause)
    return page(
        request,
        "article.html",
        entry=record,
        body=body,
        cause=record.error or cause,
        advice=advice,
        next_try_at=row and row.next_retry_at,
        extractor=row and row.extractor,
        corrections=[(old, new, list(changes(old.text, new.text))) for old, new in pairwise(revisions)][::-1],
    )


@router.post("/entries/{name}/retry")
def retry(request: Request, name: str) -> Response:
    side = side_of(request)
    with side.reading() as (db, _):
        record = record_named(db, name)
    request.app.state.jobs.start("Trying again", partial(side.retry, side.entry_id(record)), record.key)
    return RedirectResponse(f"/entries/{record.key}", 303)


def _filters(db: Database, folder: str, feed: str) -> tuple[Filters, dict[str, Any]]:
    """Returns the filters, and what their form shows."""
    store = SqliteFeeds(db)
    feeds = [*store.feeds(), *filter(None, [store.feed(SAVED_PAGES)])]
    views = {view: each for each in feeds if (view := feed_view(each)).url == feed or each.is_active}
    unhidden = next((each.url for view, each in views.items() if view.url == feed), feed)
    filters = checked_filters(db, {name: value for name, value in (("folder", folder), ("feed", unhidden)) if value})
    return filters, {
        "folder": folder,
        "feed": feed,
        "folders": sorted({name for view in views for name in view.folders} | {folder} - {""}, key=str.casefold),
        "feeds": sorted(views, key=lambda view: view.name.casefold()),
        "failing": hide_secrets([(view, each.error) for view, each in views.items() if each.error][:3], feeds),
    }


def _has_index(request: Request, db: Database, shown: dict[str, Any], *, with_passages: bool) -> bool:
    """Whether the page can search now. If the index is far behind, it is used as it is while a job catches up."""
    count, is_built = unindexed(db, with_passages=with_passages)
    # A question to a large index takes most of a page's time by itself.
    most = 0 if with_passages and is_built else _INDEXED_AT_ONCE
    if count <= most or db.is_read_only:
        return True
    job = partial(backends.index, side_of(request), with_passages)
    request.app.state.jobs.start("Indexing for search", job, with_passages, is_asked_for=False)
    shown["behind"], db.index_may_lag = count, True
    return is_built
