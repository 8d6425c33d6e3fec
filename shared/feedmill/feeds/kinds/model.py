"""Defines what every kind of source is read with, and what a poll or a backfill gets from it."""

from dataclasses import dataclass, field
from datetime import datetime

from feedmill.feeds.output.manifest import FeedOutcome
from feedmill.model import Correction, Edit, Feed, Item, Memory, NewEntry, Source
from feedmill.rules.values import FeedRules
from feedmill.settings import CrawlSettings
from feedmill.text.plain import one_line
from feedmill.text.query import Document, read_query
from feedmill.urls import hide_logins

# More than this wait for the next poll, which is then due at once.
MAX_POLL_ENTRIES = 10_000
# How the error of a source starts if it is such a list.
LIST_OF_FEEDS = "a list of feeds (OPML or a table), not a feed"


@dataclass(frozen=True)
class PollContext:
    feed: Feed
    rules: FeedRules
    settings: CrawlSettings
    now: datetime
    memory: Memory = field(default_factory=Memory)

    @property
    def last_success(self) -> datetime | None:
        """Returns when the feed was last polled well, but no later than now, in case the clock was ahead then."""
        return self.feed.success_at and min(self.feed.success_at, self.now)


@dataclass(frozen=True)
class PageLinks:
    """Where a web page points, when it came in place of a feed."""

    refresh: str | None = None
    feeds: list[str] = field(default_factory=list)
    is_article: bool = False


@dataclass(frozen=True)
class PollResult:
    """What one reply holds for a poll or a snapshot: the entries to take, and the source's new state."""

    outcome: FeedOutcome
    entries: list[NewEntry] = field(default_factory=list)
    """The newest comes first."""
    packed_memory: bytes | None = None
    """The source's memory, if it changed."""
    title: str = ""
    site_url: str = ""
    ttl_seconds: int = 0
    entry_gap_seconds: int = 0
    corrections: list[Correction] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    has_more: bool = False
    """Whether there were more new items than one poll can take."""
    notice: str | None = None
    page_links: PageLinks | None = None
    listed: list[Source] = field(default_factory=list)
    """The feeds, if the reply is a list of them."""
    unusable: list[str] = field(default_factory=list)
    """What such a list has in place of a URL."""

    @property
    def list_fault(self) -> FeedOutcome | None:
        """Returns what to report of a list whose feeds are taken, if anything."""
        if not self.unusable:
            return None
        first = one_line(hide_logins(self.unusable[0]))[:200]
        return self.outcome.failed(f"not an http(s) URL ({len(self.unusable):,} in this list), such as {first}")


@dataclass(frozen=True)
class BackfillPage:
    """What one page of a source holds for a backfill."""

    entries: list[NewEntry] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    """All the links that it lists, taken or not."""
    next_urls: list[str] = field(default_factory=list)
    """The next older page, or an index's sitemaps."""
    skipped: int = 0
    rest: int | None = None
    """Where the next reading starts, if the page holds more than one reading can take."""
    fault: str | None = None
    has_dates: bool = False
    recent_links: list[str] = field(default_factory=list)
    """The pages that are left to a poll, since they may be news."""


def is_skipped(item: Item, rules: FeedRules) -> bool:
    """Whether the rules `skip` and `keep` filter this item out."""
    if not rules.item_filters:
        return False
    heading = item.heading
    skip, keep = map(read_query, rules.queries_for(heading.link))
    body = item.body if item.summary in (item.body, "") else f"{item.summary}\n\n{item.body}"
    document = Document(heading.title, body, item.author, item.categories, heading.link)
    return skip.matches(document) or (bool(keep) and not keep.matches(document))
