"""The JSON API and the Atom feed. None of them moves a bookmark."""

import contextlib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import APIKeyQuery, HTTPBearer
from pydantic import BaseModel, Field

from feedmill import times
from feedmill.errors import BadInput, FeedmillError
from feedmill.json_views import EntryView
from feedmill.local.store.database import Database
from feedmill.local.store.records import Record, find_record, read_records
from feedmill.reading.atom import write_atom
from feedmill.reading.digest.document import Digest, DigestOptions, make_digest
from feedmill.reading.export import feed_title
from feedmill.reading.filters import FilterArguments, Filters, conditions, read_filters
from feedmill.reading.latest import newest_exported
from feedmill.reading.passages import Passage
from feedmill.reading.search import ranking
from feedmill.reading.search.ask import best_passages
from feedmill.reading.status.report import StatusReport
from feedmill.server.backends import Side
from feedmill.settings import ASK_LIMIT, DIGEST_TOKENS, SEARCH_LIMIT

_PAGE = 50
_MOST = 1000

Limit = Annotated[int, Field(ge=1, le=_MOST)]
Count = Annotated[int, Field(ge=0, le=10**9)]
Positive = Annotated[int, Field(ge=1, le=10**9)]


class BadParameter(BadInput):
    """Its reason is the parameter's name."""


@dataclass(frozen=True)
class Problem:
    error: str
    parameter: str | None


class NoParameters(BaseModel, extra="forbid"):
    """Refuses unknown parameters, since a misspelt filter would let everything through."""


class Filtered(NoParameters):
    since: str | None = Field(None, description="Text that came since then: 24h, 7d, a date, or last")
    until: str | None = Field(None, description="Text that came before then")
    feed: list[str] = Field([], description="A feed's URL, name or title")
    folder: list[str] = Field([], description="A folder of feeds")
    match: list[str] = Field([], description="Only entries that match this search query")
    exclude: list[str] = Field([], description="No entries that match this search query")
    language: list[str] = Field([], description="A language's code, such as en")

    def filters(self, db: Database) -> Filters:
        given = self.model_dump(include=set(FilterArguments.__annotations__), exclude_defaults=True)
        return checked_filters(db, given)


class Paged(Filtered):
    limit: Limit = _PAGE
    offset: Count = 0


class EntriesQuery(Paged):
    with_failed: bool = Field(False, description="Also entries without text")


class SearchQuery(Paged):
    q: str = Field("", description='Words, "a phrase", this OR that, -without, prefix*. None lists the newest')
    any: bool = Field(False, description="Rank the entries that have any of the words")
    limit: Limit = SEARCH_LIMIT


class AskQuery(Filtered):
    q: str = Field(min_length=1, description="A question in ordinary words")
    limit: Limit = ASK_LIMIT
    max_tokens: Positive | None = None


class DigestQuery(Filtered):
    max_tokens: Positive = DIGEST_TOKENS
    max_per_feed: Positive | None = None
    excerpt_chars: Count | None = None
    by_folder: bool = False


# These two only describe the token. `Access` has checked it.
router = APIRouter(
    dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(APIKeyQuery(name="token", auto_error=False))],
    responses={"4XX": {"model": Problem, "description": "A bad token or parameter, or no such entry"}},
)


@router.get("/api/entries", response_model=list[EntryView])
def entries(request: Request, query: Annotated[EntriesQuery, Query()]) -> Response:
    """Entries as `feedmill export` gives them, the newest first. A `Link` header leads to the next page."""
    with side_of(request).reading() as (db, _):
        ids = newest_exported(db, query.filters(db), query.limit + 1, query.offset, with_failed=query.with_failed)
        found = [record.view.as_json() for record in read_records(db, ids[: query.limit])]
    return JSONResponse(found, headers=_next_page(request, query, has_more=len(ids) > query.limit))


@router.get("/api/entries/{id}", response_model=EntryView)
def entry(request: Request, id: str, _: Annotated[NoParameters, Query()]) -> Response:
    """One entry by its id or its key, as `feedmill show` gives it."""
    with side_of(request).reading() as (db, _rules):
        return JSONResponse(record_named(db, id).view.as_json())


@router.get("/api/search", response_model=list[ranking.Hit])
def search(request: Request, query: Annotated[SearchQuery, Query()]) -> Response:
    """The best matches, as `feedmill search` gives them. A `Link` header leads to the next page."""
    with side_of(request).reading() as (db, _), blaming("q"):
        found = ranking.search(db, query.q, query.filters(db), query.limit, takes_any=query.any, offset=query.offset)
    headers = _next_page(request, query, has_more=found.has_more)
    return JSONResponse([hit.as_json() for hit in found.hits], headers=headers)


@router.get("/api/ask", response_model=list[Passage])
def ask(request: Request, query: Annotated[AskQuery, Query()]) -> Response:
    """The passages that best answer a question, as `feedmill ask` gives them."""
    with side_of(request).reading() as (db, _), blaming("q"):
        found = best_passages(db, query.q, query.filters(db), query.limit, query.max_tokens)
    return JSONResponse([passage.as_json() for passage in found])


@router.get("/api/digest", response_model=Digest)
def digest(request: Request, query: Annotated[DigestQuery, Query()]) -> Response:
    """Recent stories within a budget, as `feedmill digest` gives them."""
    options = DigestOptions(query.max_tokens, query.max_per_feed, query.excerpt_chars, query.by_folder)
    with side_of(request).reading() as (db, rules), blaming("max_tokens"):
        return JSONResponse(make_digest(db, query.filters(db), options, rules)[0].as_json())


@router.get("/api/status", response_model=StatusReport)
def status(request: Request, _: Annotated[NoParameters, Query()]) -> Response:
    """What works, what fails and what to do, as `feedmill status` gives it."""
    return JSONResponse(side_of(request).status().as_json())


@router.get("/feed.xml", response_class=Response, responses={200: {"content": {"application/atom+xml": {}}}})
def feed(request: Request, query: Annotated[Paged, Query()]) -> Response:
    """The newest entries as a full-text Atom feed."""
    with side_of(request).reading() as (db, _):
        filters, out = query.filters(db), io.StringIO()
        ids = newest_exported(db, filters, query.limit, query.offset, with_failed=True, with_untried=False)
        write_atom(read_records(db, ids), out, feed_title(filters), times.now())
    return Response(out.getvalue(), media_type="application/atom+xml; charset=utf-8")


def side_of(request: Request) -> Side:
    side: Side = request.app.state.side
    return side


def record_named(db: Database, name: str) -> Record:
    try:
        return find_record(db, name)
    except FeedmillError:
        raise HTTPException(404, "No entry has this id or key. It may have been pruned.") from None


def checked_filters(db: Database, given: dict[str, Any]) -> Filters:
    """Tries each filter alone, so that an error can name its parameter."""
    for name, value in given.items():
        with blaming(name):
            conditions(db, read_filters(**{name: value}))
    with blaming("until"):
        return read_filters(**given)


@contextlib.contextmanager
def blaming(parameter: str) -> Iterator[None]:
    try:
        yield
    except BadParameter:
        raise
    except BadInput as error:
        name = "max_tokens" if "budget of" in str(error) else parameter
        message = re.sub(r"--(?=since|until|language)", "", str(error))
        raise BadParameter(f"{name}: {message}", name) from None


def _next_page(request: Request, query: Paged, *, has_more: bool) -> dict[str, str]:
    others = [pair for pair in request.query_params.multi_items() if pair[0] != "offset"]
    address = f"{request.scope['path']}?{urlencode([*others, ('offset', query.offset + query.limit)])}"
    return {"Link": f'<{address}>; rel="next"'} if has_more else {}
