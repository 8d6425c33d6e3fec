"""Stores a subscription's old entries: what its first crawl left, then its older pages, then its site's sitemap.

No progress is saved. The store knows what it holds, so a backfill can be stopped and run again.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial

from feedmill import times
from feedmill.errors import FeedmillError, Note
from feedmill.feeds.kinds import article_urls, sitemap
from feedmill.feeds.kinds.model import MAX_POLL_ENTRIES, BackfillPage, PollContext
from feedmill.feeds.kinds.seen_links import Spelling, page_name, respelled, spelling_of
from feedmill.feeds.read import read_backfill
from feedmill.http_client.errors import FetchError
from feedmill.model import Feed, Memory, NewEntry
from feedmill.pipeline.poll.downloads import NotRead, body_hash, open_download, read
from feedmill.pipeline.poll.entries import store_entries
from feedmill.pipeline.poll.source_reader import SourceReader, SourceResult, read_source, site_sitemaps
from feedmill.rules.feed_names import FeedNames
from feedmill.rules.secrets import hide_secrets, with_echoes
from feedmill.services import Services
from feedmill.urls import LISTING_PREFIX, address_of, is_listing

MAX_OLDER_PAGES = 10_000

_ENTRIES_AT_ONCE = 200
_LONGEST_CRAWL_DELAY = timedelta(minutes=10)
# After so many files that could not be read, no more sitemaps are asked for.
_MOST_FAULTS = 20
_FOLDER_DEPTH = 4


@dataclass
class BackfillResult:
    feed_url: str
    entries_new: int = 0
    skipped: int = 0
    elsewhere: int = 0
    """How many of the sitemap's pages are outside the source's folder."""
    undated: int = 0
    """How many were left out, since we cannot tell whether they are as recent as was asked."""
    news: int = 0
    """How many are new, and left to the next poll."""
    reached_limit: bool = False
    faults: list[str] = field(default_factory=list)
    untried: dict[str, None] = field(default_factory=dict)
    """The ids of the entries whose text is still to fetch, newest first. An earlier backfill's count too."""


def backfill(services: Services, url: str, since: datetime | None, limit: int | None, note: Note) -> BackfillResult:
    """Stores the old entries as due. Their text is for the caller or for the next run to fetch."""
    feed = _subscription(services, url)
    reader = _PastReader(services, feed, since, note)
    totals = reader.totals
    for entries in reader.pages():
        if (noted := with_echoes(feed, entries)) != feed:
            services.stores.feeds.save_names(feed := noted)
        waiting = deque(entries)
        while waiting:
            count = _ENTRIES_AT_ONCE if limit is None else min(limit - totals.entries_new, _ENTRIES_AT_ONCE)
            _store(services, feed, [waiting.popleft() for _ in range(min(count, len(waiting)))], totals)
            if totals.entries_new == limit:
                return hide_secrets(replace(totals, reached_limit=True), [feed])
    return hide_secrets(totals, [feed])


def _subscription(services: Services, name: str) -> Feed:
    store = services.stores.feeds
    feed = FeedNames(store.feeds()).find_one(name)
    # A page that failed as a feed may have been added again as a listing.
    listing = None if feed.success_at else store.feed(LISTING_PREFIX + feed.url)
    return listing if listing and listing.success_at else feed


def _store(services: Services, feed: Feed, entries: list[NewEntry], totals: BackfillResult) -> None:
    now = times.now()
    for _, added in store_entries(services.stores, feed, [replace(each, is_backfill=True) for each in entries], now):
        totals.entries_new += added.listed_at == now
        if added.is_untried:
            totals.untried[added.entry_id] = None


class _PastReader:
    """Reads a subscription's older pages and sitemaps, and yields the entries of each that no earlier one had."""

    def __init__(self, services: Services, feed: Feed, since: datetime | None, note: Note) -> None:
        self.totals = BackfillResult(feed.url)
        self._services, self._feed, self._since, self._note = services, feed, since, note
        rules = services.rules
        self._context = PollContext(feed, rules.for_feed(feed), rules.items, times.now())
        self._has_dates = False
        self._news: set[str] = set()
        self._seen_pages: set[str] = set()
        self._spellings: set[Spelling] = set()

    def pages(self) -> Iterator[list[NewEntry]]:
        polled = self._preview_poll()
        assert polled.reply is not None
        url = polled.reply.url
        if polled.result.outcome.feed_type == sitemap.FEED_TYPE:
            yield from self._sitemaps([url], folder=[])
            return
        yield from self._older_pages(url, (polled.body_hash or "").partition("/")[0])
        site_url = url if is_listing(self._feed.url) else polled.result.site_url or url
        folder = max(self._folder(url), self._folder(site_url), key=len)
        # A channel on a platform, or one category's feed, has no claim to its whole site.
        if folder or is_listing(self._feed.url) or len(article_urls.folders_of(site_url)) < 2:
            yield from self._sitemaps(site_sitemaps(site_url, self._feed, self._services), folder)

    def _stored_memory(self) -> Memory:
        return self._services.stores.feeds.memory(self._feed)

    def _preview_poll(self) -> SourceResult:
        """Polls without saving anything, to learn what the next poll will take."""
        unconditional = replace(self._feed, etag=None, last_modified=None, body_hash=None)
        polled, _ = read_source(
            SourceReader(self._services, replace(self._context, feed=unconditional), self._stored_memory)
        )
        result = polled.result
        if not polled.is_source or polled.wait_until:
            raise FeedmillError(f"{self._feed.url} could not be read: {result.outcome.error}")
        if result.has_more and (
            result.outcome.feed_type != sitemap.FEED_TYPE or len(result.entries) >= MAX_POLL_ENTRIES
        ):
            raise FeedmillError(f"{self._feed.url} has more news than one poll takes; let `feedmill run` catch up")
        self._context = replace(
            self._context, memory=Memory(result.packed_memory) if result.packed_memory else self._stored_memory()
        )
        self.totals.news = len(result.entries)
        self._news.update(map(_name, result.entries))
        self._seen_pages.update(page_name(link) for entry in result.entries if (link := entry.item.heading.link))
        return polled

    def _older_pages(self, url: str, polled_hash: str) -> Iterator[list[NewEntry]]:
        prefix, listed = LISTING_PREFIX * is_listing(self._feed.url), set[str]()
        for number in range(MAX_OLDER_PAGES):
            count, page = len(listed), BackfillPage()
            for page, found_hash in self._read_in_parts(prefix + url, read_backfill, is_older=number > 0):
                if number == 0 and found_hash != polled_hash:  # It may have gained an item in between.
                    self._preview_poll()
                    polled_hash = found_hash
                yield self._unseen(page)
                listed.update(map(page_name, page.links), map(_name, page.entries))
            self._seen_pages.update(map(page_name, page.links))
            self._spellings.update(filter(None, map(spelling_of, page.links)))
            # A server that does not know of pages gives the first one again.
            if not page.next_urls or len(listed) == count:
                return
            url = page.next_urls[0]
        self.totals.faults.append(f"only the first {MAX_OLDER_PAGES:,} older pages were read")

    def _sitemaps(self, urls: list[str], folder: list[str]) -> Iterator[list[NewEntry]]:
        waiting, known = deque(urls), set(urls)
        while waiting and len(self.totals.faults) < _MOST_FAULTS:
            for page, _ in self._read_in_parts(waiting.popleft(), sitemap.backfill):
                children = [url for url in page.next_urls if url not in known]
                known.update(children)
                waiting.extendleft(reversed(children))
                unseen = self._unseen(page)
                entries = [entry for entry in unseen if _is_in(folder, entry.item.heading.link)]
                self.totals.elsewhere += len(unseen) - len(entries)
                self.totals.news += sum(page_name(link) not in self._seen_pages for link in page.recent_links)
                yield [respelled(entry, self._spellings) for entry in entries]

    def _read_in_parts(
        self, url: str, job: Callable[..., BackfillPage], *, is_older: bool = False
    ) -> Iterator[tuple[BackfillPage, str]]:
        """Downloads a file and yields its parts, each with the hash of the body. A failure goes to `totals.faults`."""
        self._note(f"Reading {hide_secrets(address_of(url), [self._feed])} ({self.totals.entries_new:,} stored so far)")
        try:
            with open_download(url, self._feed, self._services, wait=_LONGEST_CRAWL_DELAY) as download:
                read_from = partial(read, job, download.reply, self._context, self._since)
                page, found_hash = read_from(0), body_hash(download.reply)
                # An older page that is no feed marks the end, and is no fault.
                if page.fault and not is_older:
                    self.totals.faults.append(f"{url}: {page.fault}")
                yield page, found_hash
                while page.rest:
                    yield (page := read_from(page.rest)), found_hash
        except (FetchError, NotRead) as error:
            if not (is_older and isinstance(error, NotRead) and error.is_missing):
                self.totals.faults.append(f"{address_of(url)}: {error}")

    def _unseen(self, page: BackfillPage) -> list[NewEntry]:
        """Leaves out the next poll's entries, and bare links to known pages, which a sitemap may spell otherwise."""
        self._has_dates |= page.has_dates
        self.totals.skipped += page.skipped
        entries = []
        for entry in page.entries:
            is_page_taken = page_name(entry.item.heading.link) in self._seen_pages
            if _name(entry) not in self._news and not (is_page_taken and entry.item.is_bare_link):
                entries.append(replace(entry, shares_page=entry.shares_page or is_page_taken))
        dated = [entry for entry in entries if entry.item.heading.date or not (self._since and self._has_dates)]
        self.totals.undated += len(entries) - len(dated)
        return dated

    def _folder(self, url: str) -> list[str]:
        """Returns the URL's deepest folder that holds most of the stories, as /blog may for /blog/feed.xml."""
        folder, pages = article_urls.folders_of(url)[:_FOLDER_DEPTH], [f"//{page}" for page in self._seen_pages]
        while folder and 2 * sum(_is_in(folder, page) for page in pages) <= len(pages):
            folder.pop()
        return folder


def _name(entry: NewEntry) -> str:
    """Tells apart the items of a feed's pages, which may reuse a link and so have one story key."""
    heading = entry.item.heading
    return f"{heading.link} {heading.guid} {heading.title} {heading.date}"


def _is_in(folder: list[str], url: str) -> bool:
    return article_urls.folders_of(url)[: len(folder)] == folder
