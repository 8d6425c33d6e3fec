"""Gets the text of pages that the user names one by one, or saves them as entries."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from http import HTTPStatus

from feedmill import times
from feedmill.articles.facts.language import with_language
from feedmill.articles.model import FeedHints
from feedmill.chunks import chunks
from feedmill.errors import BadInput
from feedmill.feeds.identity import address_story_key, page_story_key
from feedmill.model import (
    AddResult,
    Article,
    Attempt,
    Entry,
    Extractor,
    Failure,
    Heading,
    Item,
    NewEntry,
    PageFacts,
    Reply,
    Source,
    TextRow,
)
from feedmill.pipeline import worker_jobs
from feedmill.pipeline.fulltext.entry_fetch import EntryFetch, FetchResult
from feedmill.pipeline.fulltext.page_fetch import PageFetcher
from feedmill.pipeline.workers import JobFailed, in_worker
from feedmill.rules.lookup import Rules
from feedmill.rules.secrets import hide_secrets, safe_message
from feedmill.rules.values import PageRules
from feedmill.services import Services, StatelessServices, stateless_services
from feedmill.settings import MAX_PAGE_SECONDS, MAX_URL_CHARS
from feedmill.text.plain import one_line
from feedmill.urls import canonical, is_web_url, login_of, url_to_ask, without_login, without_scheme

MAX_SAVED_AT_ONCE = 10_000

_SHOWN_CHARS = 200
_SAVED_PER_BATCH = 500


@dataclass(frozen=True)
class PageText:
    """A page's text, or in `error` the reason why it has none."""

    url: str
    final_url: str | None
    http_status: int | None
    title: str | None
    author: str | None
    published_at: str | None
    language: str | None
    text: str | None
    text_format: str
    extractor: str
    partial: bool
    partial_cause: str | None
    notice: str | None
    error: str | None


@dataclass(frozen=True)
class ShownBlock:
    text: str
    kept: bool
    selector: str


@dataclass(frozen=True)
class Explanation:
    rules: tuple[str, ...]
    blocks: tuple[ShownBlock, ...]
    """The blocks of the first page, if it is HTML."""


def get(url: str, rules: Rules) -> PageText:
    with stateless_services(rules) as services:
        return page_text(fetch_url(services, checked_url(url)))


def fetch_url(
    services: StatelessServices, url: str, finish_by: datetime | None = None, *, keeps_body: bool = False
) -> FetchResult:
    """Fetches a page's text. The URL counts as its own feed, so its host is trusted as a feed's would be."""
    feeds = [Source(without_login(url))]
    pages = PageFetcher(services, feeds, None, finish_by, bool(finish_by), keeps_bodies=keeps_body, given_url=url)
    return EntryFetch(Entry("", Item(Heading(link=url), is_bare_link=True)), pages).find()


def read_saved_file(services: StatelessServices, name: str, body: bytes) -> FetchResult:
    """Reads a saved page, by the rules for the address that it gives as its own. It makes no request."""
    reply = Reply("", HTTPStatus.OK, body=body)
    pages = PageFetcher(services, [])
    if len(body) > services.rules.web.max_bytes:
        return FetchResult(Attempt(name, Failure("too_large")), pages.rules(""))
    reply = replace(reply, url=in_worker(MAX_PAGE_SECONDS, worker_jobs.own_address, reply))
    rules = pages.rules(reply.url)
    result = pages.read(worker_jobs.read_reply, reply, FeedHints(reply.url), rules).result
    return FetchResult(Attempt(name, with_language(result) if isinstance(result, Article) else result), rules, reply)


def explanation(fetched: FetchResult) -> Explanation:
    reply, blocks = fetched.reply, []
    if reply and reply.status < HTTPStatus.MULTIPLE_CHOICES:
        with contextlib.suppress(JobFailed):  # The fetch has reported that failure already.
            blocks = in_worker(MAX_PAGE_SECONDS, worker_jobs.explain, reply, fetched.rules)
    return Explanation(fetched.rules.applied, tuple(ShownBlock(*hide_secrets(block)) for block in blocks))


def stored_text(url: str, row: TextRow | None, rules: Rules) -> PageText:
    """Returns an entry's stored text in the form that `get` gives. With no row, the entry has been pruned."""
    result: Article | Failure = Failure((row and row.last_error) or "pruned", notice=row.notice if row else None)
    if row and row.text:
        result = Article(row.text, Extractor.NONE, row.facts, partial=row.partial, notice=row.notice)
    attempt = Attempt(url, result, row.final_url, row.http_status) if row else Attempt(url, result)
    page = page_text(FetchResult(attempt, PageRules(rules.text)))
    return replace(page, extractor=row.extractor, text_format=row.text_format or page.text_format) if row else page


def page_text(fetched: FetchResult) -> PageText:
    attempt = hide_secrets(fetched.attempt)
    result = attempt.result
    article = result if isinstance(result, Article) else None
    facts = article.facts if article else PageFacts()
    return PageText(
        url=attempt.source_url,
        final_url=attempt.final_url,
        http_status=attempt.http_status,
        title=facts.title,
        author=facts.author,
        published_at=times.iso(facts.published_at) if facts.published_at else None,
        language=facts.language,
        text=article.text if article else None,
        text_format=fetched.rules.settings.text_format.value,
        extractor=result.extractor.value,
        partial=bool(article and article.partial),
        partial_cause=article.partial if article else None,
        notice=result.notice and str(result.notice),
        error=result.error if isinstance(result, Failure) else None,
    )


def save_pages(services: Services, urls: Sequence[str], now: datetime) -> list[tuple[NewEntry, AddResult]]:
    """Stores each page once, in order. One that is stored already, even by a feed, stays one entry."""
    entries, feeds = page_entries(urls), services.stores.feeds
    feed = feeds.saved_pages(now)
    batches = chunks(entries, _SAVED_PER_BATCH)
    return [pair for batch in batches for pair in zip(batch, feeds.add_entries(feed, batch, now), strict=True)]


def page_entries(urls: Iterable[str]) -> list[NewEntry]:
    """Makes an entry of each distinct URL. Raises `BadInput` for a list that we would not save."""
    entries: dict[str, NewEntry] = {}
    for url in map(checked_url, urls):
        if login_of(url):
            raise BadInput(f"{safe_message(url)} has a password, which is not stored; send it by a rule's headers")
        key, address = page_story_key(url), canonical(url)
        if key in entries and _differ_by_ref(url, entries[key].item.heading.link):
            address = url_to_ask(url)
            key = address_story_key(without_scheme(address))
        item = Item(Heading(link=url, written_link=url), is_bare_link=True)
        entries.setdefault(key, NewEntry(key, item, address, has_own_guid=False, shares_page=False))
        if len(entries) > MAX_SAVED_AT_ONCE:
            raise BadInput(f"over the limit of {MAX_SAVED_AT_ONCE:,} pages to save at once; split the list")
    return list(entries.values())


def checked_url(url: str) -> str:
    if len(url) > MAX_URL_CHARS or not is_web_url(url.strip()):
        raise BadInput(f"{safe_message(one_line(url))[:_SHOWN_CHARS]!r} is not a valid http(s) URL")
    return url.strip()


def _differ_by_ref(*urls: str) -> bool:
    """Whether each URL has a `ref` or `source` parameter of its own, which may select another page."""
    have_refs = all(url_to_ask(url) != canonical(url) for url in urls)
    return have_refs and len({without_scheme(url_to_ask(url)) for url in urls}) > 1
