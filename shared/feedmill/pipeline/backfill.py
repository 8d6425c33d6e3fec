"""A subscription's past: what its first crawl left, then its older pages, then its site's sitemap.

Nothing is kept of the walk itself. The store knows what it holds, so a walk can be stopped and made again.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial

from feedmill import times
from feedmill.errors import FeedmillError
from feedmill.feeds.kinds import article_urls, sitemap
from feedmill.feeds.kinds.model import MAX_POLL_ENTRIES, BackfillPage, PollContext
from feedmill.feeds.kinds.seen_links import Spelling, page_name, respelled, spelling_of
from feedmill.feeds.read import read_backfill
from feedmill.model import Feed, Memory, NewEntry
from feedmill.pipeline.poll.downloads import NotRead, body_hash, open_download, read
from feedmill.pipeline.poll.source_reader import SourceReader, SourceResult, read_source, site_sitemaps
from feedmill.rules.feed_names import FeedNames
from feedmill.services import Services
from feedmill.urls import LISTING_PREFIX, address_of, is_listing
from feedmill.web.errors import FetchError

MAX_OLDER_PAGES = 10_000

_ENTRIES_AT_ONCE = 200
_LONGEST_CRAWL_DELAY = timedelta(minutes=10)
_MOST_FAULTS = 20
_FOLDER_DEPTH = 4


@dataclass
class BackfillResult:
    feed_url: str
    entries_new: int = 0
    skipped: int = 0
    undated: int = 0
    """Left out, since we cannot tell whether they are as recent as was asked."""
    news: int = 0
    """Left to the next poll."""
    reached_limit: bool = False
    faults: list[str] = field(default_factory=list)
    untried: dict[str, None] = field(default_factory=dict)
    """Ids of entries, newest first, with those that an earlier walk stored."""


def backfill(
    services: Services, url: str, since: datetime | None, limit: int | None, note: Callable[[str], None]
) -> BackfillResult:
    """The entries are stored as due. Their text is for the caller or for the next run to fetch."""
    feed = _subscription(services, url)
    walk = _Walk(services, feed, since, note)
    totals = walk.totals
    for entries in walk.pages():
        waiting = deque(entries)
        while waiting:
            room = _ENTRIES_AT_ONCE if limit is None else min(limit - totals.entries_new, _ENTRIES_AT_ONCE)
            _store(services, feed, [waiting.popleft() for _ in range(min(room, len(waiting)))], totals)
            if totals.entries_new == limit:
                return replace(totals, reached_limit=True)
    return totals


def _subscription(services: Services, name: str) -> Feed:
    store = services.stores.feeds
    feed = FeedNames(store.feeds()).find_one(name)
    # A page that failed as a feed may have been added again as a listing.
    listing = None if feed.success_at else store.feed(LISTING_PREFIX + feed.url)
    return listing if listing and listing.success_at else feed


def _store(services: Services, feed: Feed, entries: list[NewEntry], totals: BackfillResult) -> None:
    now = times.now()
    for listed in services.stores.feeds.add_entries(feed, [replace(each, is_backfill=True) for each in entries], now):
        totals.entries_new += listed.listed_at == now
        if listed.is_untried:
            totals.untried[listed.entry_id] = None


class _Walk:
    def __init__(self, services: Services, feed: Feed, since: datetime | None, note: Callable[[str], None]) -> None:
        self.totals = BackfillResult(feed.url)
        self._services, self._feed, self._since, self._note = services, feed, since, note
        rules = services.rules
        self._context = PollContext(feed, rules.for_feed(feed), rules.items, times.now())
        self._has_dates = False
        self._met_keys: set[str] = set()
        self._met_pages: set[str] = set()
        self._spellings: set[Spelling] = set()

    def pages(self) -> Iterator[list[NewEntry]]:
        answer = self._leave_the_news()
        assert answer.reply is not None
        url = answer.reply.url
        if answer.result.outcome.feed_type == sitemap.FEED_TYPE:
            yield from self._sitemaps([url], folder=[])
            return
        yield from self._older_pages(url, (answer.body_hash or "").partition("/")[0])
        site_url = url if is_listing(self._feed.url) else answer.result.site_url or url
        folder = max(self._folder(url), self._folder(site_url), key=len)
        # A channel on a platform, or one category's feed, has no claim to its whole site.
        if folder or is_listing(self._feed.url) or len(article_urls.folders_of(site_url)) < 2:
            yield from self._sitemaps(site_sitemaps(site_url, self._feed, self._services), folder)

    def _recall(self) -> Memory:
        return self._services.stores.feeds.memory(self._feed)

    def _leave_the_news(self) -> SourceResult:
        """Polls without saving anything, to learn what the next poll will take."""
        unconditional = replace(self._feed, etag=None, last_modified=None, body_hash=None)
        answer, _ = read_source(SourceReader(self._services, replace(self._context, feed=unconditional), self._recall))
        result = answer.result
        if not answer.is_source or answer.wait_until:
            raise FeedmillError(f"{self._feed.url} could not be read: {result.outcome.error}")
        if result.has_more and (
            result.outcome.feed_type != sitemap.FEED_TYPE or len(result.entries) >= MAX_POLL_ENTRIES
        ):
            raise FeedmillError(f"{self._feed.url} has more news than one poll takes; let `feedmill run` catch up")
        self._context = replace(
            self._context, memory=Memory(result.packed_memory) if result.packed_memory else self._recall()
        )
        self.totals.news = len(result.entries)
        self._met_keys.update(entry.story_key for entry in result.entries)
        self._met_pages.update(page_name(link) for entry in result.entries if (link := entry.item.heading.link))
        return answer

    def _older_pages(self, url: str, polled_hash: str) -> Iterator[list[NewEntry]]:
        prefix, listed = LISTING_PREFIX * is_listing(self._feed.url), set[str]()
        for number in range(MAX_OLDER_PAGES):
            count, past = len(listed), BackfillPage()
            for past, found_hash in self._readings(prefix + url, read_backfill, is_older=number > 0):
                if number == 0 and found_hash != polled_hash:  # It may have gained an item in between.
                    self._leave_the_news()
                    polled_hash = found_hash
                yield self._unmet(past)
                listed.update(map(page_name, past.links), (entry.story_key for entry in past.entries))
            self._met_pages.update(map(page_name, past.links))
            self._spellings.update(filter(None, map(spelling_of, past.links)))
            # A server that does not know of pages gives the first one again.
            if not past.further or len(listed) == count:
                return
            url = past.further[0]
        self.totals.faults.append(f"only the first {MAX_OLDER_PAGES:,} older pages were read")

    def _sitemaps(self, urls: list[str], folder: list[str]) -> Iterator[list[NewEntry]]:
        waiting, known = deque(urls), set(urls)
        while waiting and len(self.totals.faults) < _MOST_FAULTS:
            for past, _ in self._readings(waiting.popleft(), sitemap.backfill):
                children = [url for url in past.further if url not in known]
                known.update(children)
                waiting.extendleft(reversed(children))
                entries = (entry for entry in self._unmet(past) if _is_in(folder, entry.item.heading.link))
                yield [respelled(entry, self._spellings) for entry in entries]

    def _readings(
        self, url: str, job: Callable[..., BackfillPage], *, is_older: bool = False
    ) -> Iterator[tuple[BackfillPage, str]]:
        self._note(f"Reading {address_of(url)} ({self.totals.entries_new:,} stored so far)")
        try:
            with open_download(url, self._feed, self._services, wait=_LONGEST_CRAWL_DELAY) as download:
                reading = partial(read, job, download.reply, self._context, self._since)
                past, found_hash = reading(0), body_hash(download.reply)
                # An older page that is no feed any more is the end of them.
                if past.fault and not is_older:
                    self.totals.faults.append(f"{url}: {past.fault}")
                yield past, found_hash
                while past.rest:
                    yield (past := reading(past.rest)), found_hash
        except (FetchError, NotRead) as error:
            if not (is_older and isinstance(error, NotRead) and error.is_missing):
                self.totals.faults.append(f"{address_of(url)}: {error}")

    def _unmet(self, past: BackfillPage) -> list[NewEntry]:
        """A sitemap may spell an address otherwise than the feed does."""
        self._has_dates |= past.has_dates
        self.totals.skipped += past.skipped
        entries = [
            entry
            for entry in past.entries
            if entry.story_key not in self._met_keys
            and (entry.shares_page or page_name(entry.item.heading.link) not in self._met_pages)
        ]
        dated = [entry for entry in entries if entry.item.heading.date or not (self._since and self._has_dates)]
        self.totals.undated += len(entries) - len(dated)
        return dated

    def _folder(self, url: str) -> list[str]:
        """The deepest of its folders that holds most of the stories, as /blog may for /blog/feed.xml."""
        folder, pages = article_urls.folders_of(url)[:_FOLDER_DEPTH], [f"//{page}" for page in self._met_pages]
        while folder and 2 * sum(_is_in(folder, page) for page in pages) <= len(pages):
            folder.pop()
        return folder


def _is_in(folder: list[str], url: str) -> bool:
    return article_urls.folders_of(url)[: len(folder)] == folder
