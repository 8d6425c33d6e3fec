"""`feedmill get` on a laptop: pages by URL, from lists and from saved files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from feedmill import times
from feedmill.errors import BadInput
from feedmill.feeds.lists.read import read_list
from feedmill.http_client.sites import site_of
from feedmill.local.files import read_user_file, user_path
from feedmill.local.fulltext import fetch_entries
from feedmill.local.services import Progress, local_services
from feedmill.local.store.database import open_database
from feedmill.local.store.entries import allow_again
from feedmill.model import AddResult, NewEntry
from feedmill.pipeline.due import is_due
from feedmill.pipeline.fulltext.fetcher import Fetcher
from feedmill.pipeline.single_pages import (
    Explanation,
    PageText,
    checked_url,
    explanation,
    fetch_url,
    page_entries,
    page_text,
    read_saved_file,
    save_pages,
    stored_text,
)
from feedmill.pipeline.site_threads import Scheduler
from feedmill.rules.lookup import Rules
from feedmill.services import Services, stateless_services
from feedmill.text.to_utf8 import to_utf8
from feedmill.urls import is_web_url

_PAGE_SUFFIXES = (".htm", ".html", ".xhtml", ".pdf", ".srt", ".vtt")
_PAGE_START = re.compile(rb"%PDF-|\s*+(?=<)(?!.*?<opml\b).*?<(?:!doctype html|html|body|p)\b", re.I | re.DOTALL)
_SNIFFED_BYTES = 10_000
# With no table to note a retry in, a page sleeps for its turn under a `Crawl-delay`.
_LONGEST_TURN = timedelta(minutes=15)

UrlOrFile = str | Path
"""A URL, or a saved page."""


@dataclass(frozen=True)
class Got:
    page: PageText
    explanation: Explanation | None


@dataclass(frozen=True)
class Saved:
    id: str
    key: str
    is_new: bool
    page: PageText


def read_wanted(sources: Iterable[str]) -> list[UrlOrFile]:
    """Turns URLs, lists and saved files into pages to get. A list's line that is no URL stays in, and fails alone."""
    return [wanted for source in sources for wanted in _wanted(source)]


def get_pages(wanted: Sequence[UrlOrFile], rules: Rules, *, explains: bool) -> Iterator[Got]:
    """Yields each page's text in order, though sites are asked side by side."""
    with stateless_services(rules) as services, Scheduler(rules.web.per_host) as scheduler:

        def get(page: UrlOrFile, answer: Future[Got]) -> None:
            try:
                if isinstance(page, Path):
                    finding = read_saved_file(services, str(page), _saved_page(page, rules.web.max_bytes))
                else:
                    finding = fetch_url(services, page, times.now() + _LONGEST_TURN, keeps_body=explains)
                answer.set_result(Got(page_text(finding), explanation(finding) if explains else None))
            except Exception as error:
                answer.set_exception(error)

        answers: list[Future[Got]] = [Future() for _ in wanted]
        for page, answer in zip(wanted, answers, strict=True):
            scheduler.add(site_of(str(page)), partial(get, page, answer))
        answers.reverse()
        while answers:
            yield answers.pop().result()


def save(path: Path, urls: Sequence[str], rules: Rules, progress: Progress) -> Iterator[Saved]:
    """Stores the pages as entries, and fetches those that are due."""
    entries = page_entries(urls)  # A bad list must not leave a new database behind.
    with open_database(path, for_crawling=True) as db, local_services(db, rules, progress.note) as services:
        now = times.now()
        with db.transaction() as connection:
            allow_again(connection, services.stores.feeds.saved_pages(now), entries)
            saved = save_pages(services, urls, now)
        fetch_entries(db, rules, [listed.entry_id for _, listed in saved], progress)
        yield from (_saved(services, *pair, now) for pair in saved)


def save_to_stack(services: Services, urls: Sequence[str], progress: Progress) -> Iterator[Saved]:
    """Stores the pages in a stack, and fetches from here those that are due. The stack makes up for what breaks off."""
    now, texts = times.now(), services.stores.texts
    saved, fetcher = save_pages(services, urls, now), Fetcher(services, progress.entry_done)

    def fetch(entry_id: str) -> None:
        entry = texts.entry(entry_id)
        if entry and is_due(texts.content(entry_id), entry.refetch_at, services.rules, times.now()):
            fetcher.fetch(entry)
        else:
            progress.entries_due(-1)

    progress.entries_due(len(saved))
    with Scheduler(services.rules.web.per_host) as scheduler:
        for entry, listed in saved:
            scheduler.add(site_of(entry.canonical_url), partial(fetch, listed.entry_id))
    fetcher.finish()
    return (_saved(services, *pair, now) for pair in saved)


def _saved(services: Services, entry: NewEntry, listed: AddResult, now: datetime) -> Saved:
    texts = services.stores.texts
    page = stored_text(entry.item.heading.link, texts.content(listed.entry_id), services.rules)
    is_new = listed.listed_at == now and listed.is_untried
    return Saved(listed.entry_id, (texts.entry(listed.entry_id) or entry).key, is_new, page)


def _wanted(source: str) -> Sequence[UrlOrFile]:
    if is_web_url(source.strip()) or "://" in source:
        return [checked_url(source)]
    try:
        data = read_user_file(source)
    except BadInput as error:
        raise BadInput(f"{error}. A source is a file, or a URL that starts with http:// or https://") from None
    if source.lower().endswith(_PAGE_SUFFIXES) or _PAGE_START.match(to_utf8(data[:_SNIFFED_BYTES], None)):
        return [user_path(source)]
    return [each.url for each in read_list(data, source)]


def _saved_page(path: Path, limit: int) -> bytes:
    with path.open("rb") as file:
        return file.read(limit + 1)
