"""The Python API. Import these names from `feedmill` itself."""

import os
from collections.abc import Iterable, Iterator
from typing import Unpack

from feedmill import times
from feedmill.feeds.output.manifest import CrawlResult
from feedmill.json_views import EntryView
from feedmill.local import fulltext
from feedmill.local.config import GivenPath, database_of, local_rules
from feedmill.local.files import read_sources, user_path
from feedmill.local.fulltext import SyncResult
from feedmill.local.run import RunResult
from feedmill.local.run import run as run_locally
from feedmill.local.services import Progress
from feedmill.local.store.crawls import DiskFolder
from feedmill.local.store.records import read_records
from feedmill.model import Source
from feedmill.pipeline import single_pages
from feedmill.pipeline.crawl import Crawl, checked_feed_urls
from feedmill.pipeline.single_pages import PageText
from feedmill.pipeline.snapshot import take_snapshot
from feedmill.reading.bookmarks import Reader, bookmark_lock, move_bookmark
from feedmill.reading.digest.document import Digest, DigestOptions, make_digest
from feedmill.reading.export import export_batch
from feedmill.reading.filters import FilterArguments, read_filters
from feedmill.reading.passages import Passage
from feedmill.reading.search import ranking
from feedmill.reading.search.ask import best_passages
from feedmill.reading.search.ranking import Hit
from feedmill.reading.source_database import for_reading, reach_stack, stack_config
from feedmill.reading.status.report import StatusReport, database_status, stack_status
from feedmill.rules.config import Use
from feedmill.settings import (
    ASK_LIMIT,
    CRAWLS_DIR,
    DIGEST_TOKENS,
    SEARCH_LIMIT,
    SNAPSHOT_DAYS,
    CrawlSettings,
    Selection,
    TextSettings,
    WebSettings,
    given_settings,
)

__all__ = ["CrawlResult", "Digest", "EntryView", "Hit", "PageText", "Passage", "RunResult", "StatusReport"]
__all__ += ["SyncResult", "ask", "crawl", "digest", "entries", "get", "run", "search", "status", "sync"]

_Path = str | os.PathLike[str]


def crawl(
    feed_urls: Iterable[str],
    out_dir: _Path,
    *,
    items: CrawlSettings | None = None,
    web: WebSettings | None = None,
    config: GivenPath = None,
) -> CrawlResult:
    """Writes a snapshot of the feeds to `out_dir`, as `feedmill crawl` does."""
    urls = checked_feed_urls([feed_urls] if isinstance(feed_urls, str) else list(feed_urls))
    flags, defaults = given_settings(items, web), {} if items else {"days": SNAPSHOT_DAYS}
    rules = local_rules(config, None, flags, [Use.REQUESTS], defaults=defaults, has_database=False)
    rules.check()
    folder = user_path(out_dir)
    folder.mkdir(parents=True, exist_ok=True)
    return take_snapshot(Crawl(DiskFolder(folder), rules.items, times.now()), [Source(url) for url in urls], rules)


def sync(
    db: GivenPath = None,
    *,
    entries: Selection | None = None,
    web: WebSettings | None = None,
    text: TextSettings | None = None,
    config: GivenPath = None,
) -> SyncResult:
    """Fetches the text of stored entries, as `feedmill sync` does."""
    defaults = {"max_retries": TextSettings.max_retries}
    rules = local_rules(config, db, given_settings(entries, web, text), [Use.REQUESTS], defaults=defaults)
    rules.check()
    return fulltext.sync(database_of(db, rules), rules, Progress())


def run(
    sources: _Path | Iterable[_Path] = (),
    *,
    db: GivenPath = None,
    out_dir: _Path = CRAWLS_DIR,
    poll_all: bool = False,
    items: CrawlSettings | None = None,
    web: WebSettings | None = None,
    text: TextSettings | None = None,
    config: GivenPath = None,
) -> RunResult:
    """Subscribes, polls, fetches text and delivers, as `feedmill run` does."""
    rules = local_rules(config, db, given_settings(items, web, text), tuple(Use))
    rules.check()
    return run_locally(
        database_of(db, rules),
        read_sources(os.fspath(each) for each in ([sources] if isinstance(sources, str | os.PathLike) else sources)),
        poll_all=poll_all,
        out_dir=user_path(out_dir),
        rules=rules,
        progress=Progress(),
    )


def get(
    url: str, *, web: WebSettings | None = None, text: TextSettings | None = None, config: GivenPath = None
) -> PageText:
    """Returns the text of one page, as `feedmill get` finds it. Nothing is stored."""
    rules = local_rules(config, None, given_settings(web, text), [Use.REQUESTS], has_database=False)
    rules.check()
    return single_pages.get(url, rules)


def search(
    query: str = "",
    db: GivenPath = None,
    *,
    limit: int = SEARCH_LIMIT,
    offset: int = 0,
    any: bool = False,
    stack: str | None = None,
    config: GivenPath = None,
    **filters: Unpack[FilterArguments],
) -> list[Hit]:
    """Returns the best matches, as `feedmill search` does, or with no query the newest. A limit of 0 means all."""
    with for_reading(db, config, stack) as (opened, _):
        return ranking.search(opened, query, read_filters(**filters), limit, takes_any=any, offset=offset).hits


def ask(
    question: str,
    db: GivenPath = None,
    *,
    limit: int = ASK_LIMIT,
    max_tokens: int | None = None,
    stack: str | None = None,
    config: GivenPath = None,
    **filters: Unpack[FilterArguments],
) -> list[Passage]:
    """Returns the passages that best answer a question, as `feedmill ask` does."""
    with for_reading(db, config, stack) as (opened, _):
        return best_passages(opened, question, read_filters(**filters), limit, max_tokens)


def entries(
    db: GivenPath = None,
    *,
    with_failed: bool = False,
    stack: str | None = None,
    config: GivenPath = None,
    **filters: Unpack[FilterArguments],
) -> Iterator[EntryView]:
    """Yields the entries that `feedmill export` writes. `since="last"` moves the bookmark after the last one."""
    chosen = read_filters(**filters)
    with for_reading(db, config, stack) as (opened, _), bookmark_lock(opened, Reader.EXPORT, chosen):
        batch = export_batch(opened, chosen, with_untried=with_failed)
        yield from (record.view for record in read_records(opened, batch.entry_ids) if record.text or with_failed)
        move_bookmark(opened, batch)


def digest(
    db: GivenPath = None,
    *,
    max_tokens: int = DIGEST_TOKENS,
    max_per_feed: int | None = None,
    excerpt_chars: int | None = None,
    by_folder: bool = False,
    stack: str | None = None,
    config: GivenPath = None,
    **filters: Unpack[FilterArguments],
) -> Digest:
    """Returns recent stories as one document, as `feedmill digest` does. Only `since="last"` moves its bookmark."""
    chosen, options = read_filters(**filters), DigestOptions(max_tokens, max_per_feed, excerpt_chars, by_folder)
    with for_reading(db, config, stack) as (opened, rules), bookmark_lock(opened, Reader.DIGEST, chosen):
        made, batch = make_digest(opened, chosen, options, rules)
        move_bookmark(opened, batch)
    return made


def status(db: GivenPath = None, *, stack: str | None = None, config: GivenPath = None) -> StatusReport:
    """Returns what `feedmill status` reports."""
    if stack is not None:  # A copy has no queues and no deliveries.
        with reach_stack(stack, db) as remote:
            return stack_status(remote, stack_config(config) or remote.rules())
    with for_reading(db, config) as (opened, rules):
        return database_status(opened, rules)
