"""The records that cross module borders. Every time is timezone-aware and in UTC."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from feedmill.settings import TextFormat

Json = dict[str, Any]

# How a feed's error starts when we did not ask, because its site is paused.
PAUSED_UNTIL = "paused until "
# The code of a row's error when a bug of ours broke off the try.
OUR_BUG = "internal_error"
# The feed that lists the pages which were saved one by one. It is never polled, and is no subscription.
SAVED_PAGES = "feedmill:saved"
# A feed's memory holds only so much of a story key, and no store goes by more.
KEY_DIGITS = 24

_ERRORS_OF_WAITING = ("crawl_delay:", "site_paused:", "http_error:429")


@dataclass(frozen=True)
class Source:
    """A feed as the user named it. `url` may hold credentials."""

    url: str
    name: str = ""
    domain: str = ""
    """Its innermost folder."""
    folders: tuple[str, ...] = ()
    """The path of each OPML folder that lists it, outermost first, with a tab between the names."""
    listed_by: str = ""
    """The URL of the list on the web that named it, unless the user has too."""

    @property
    def folder_names(self) -> set[str]:
        return {self.domain, *(name for path in self.folders for name in path.split("\t"))} - {""}


@dataclass(frozen=True)
class Feed:
    """A subscription, and what its polls have taught us."""

    id: str
    url: str
    """As given, less any login. It may hold a key, so it is shown only through `hide_secrets`."""
    login: str = ""
    """The `user:password` that was in the URL, still percent-encoded."""
    name: str = ""
    domain: str = ""
    folders: tuple[str, ...] = ()
    is_active: bool = True
    title: str | None = None
    site_url: str | None = None
    moved_to: str | None = None
    """Where a permanent redirect or a home page's link led. It is polled in place of `url`."""
    etag: str | None = None
    last_modified: str | None = None
    body_hash: str | None = None
    ttl_seconds: int = 0
    entry_gap_seconds: int = 0
    """The usual time between its entries, or 0 if unknown."""
    checked_at: datetime | None = None
    success_at: datetime | None = None
    new_entry_at: datetime | None = None
    due_at: datetime | None = None
    """None means now."""
    http_status: int | None = None
    error: str | None = None
    failures: int = 0
    """Failed polls in a row."""
    notice: str | None = None
    """A `Notice` from the last poll."""
    echoed: tuple[tuple[str, str, str], ...] = field(default=(), repr=False)
    """The config's secrets that its items hold, each as the fields of a `Secret`."""
    listed_by: str = ""

    @property
    def error_code(self) -> str:
        """Its error, without the details that follow."""
        return re.split(r"[:;]| \(", self.error or "")[0]

    @property
    def source(self) -> Source:
        return Source(self.url, self.name, self.domain, self.folders, self.listed_by)


class Notice(StrEnum):
    """Something that the user could mend, though it may have failed nothing. A detail may follow a colon."""

    SELECT_MISSED = "select_missed"
    HEADERS_REFUSED = "headers_refused"
    ANUBIS_GATE = "anubis_gate"
    PARTLY_READ = "partly_read"


@dataclass(frozen=True)
class Memory:
    """What a feed has shown us before."""

    marks: bytes = b""
    """Packed by `feeds.memory`. Empty until the feed has shown an entry."""
    adopted_until: datetime | None = None
    """For a feed that another tool has crawled: the date of its newest stored entry."""


class BodySource(StrEnum):
    CONTENT = "content"
    SUMMARY = "summary"
    NONE = "none"


@dataclass(frozen=True)
class Heading:
    """The little of a feed's item that tells who it is and how old. Missing text is empty."""

    guid: str = ""
    """As written, never resolved."""
    link: str = ""
    """Absolute, without credentials, and never the enclosure unless the feed says so."""
    written_link: str = ""
    """As written, so that it stays the same when a feed with relative links moves."""
    title: str = ""
    """One line of plain text."""
    date: datetime | None = None
    """Published, else updated."""


@dataclass(frozen=True)
class Item:
    """One item of a feed, read whole."""

    heading: Heading
    resolved_guid: str = ""
    """The guid, resolved against the feed's URL unless it is marked `isPermaLink="false"`."""
    author: str = ""
    updated_at: datetime | None = None
    categories: tuple[str, ...] = ()
    enclosure_url: str = ""
    summary: str = ""
    """Plain text."""
    body: str = ""
    """Plain text of the longest full-content element, else of the summary."""
    body_html: str = ""
    """The same element as HTML, not sanitized. Plain text is escaped, and keeps its paragraphs."""
    body_source: BodySource = BodySource.NONE
    is_media: bool = False
    """A video or an episode, whose body is its notes."""
    transcript_url: str = ""
    is_bare_link: bool = False
    """From a sitemap, a listing page or the user. Its title and date are guesses, which the page overrules."""
    language: str = ""
    """As the item or its feed declares it."""


@dataclass(frozen=True)
class NewEntry:
    """An item that its feed has not shown before."""

    story_key: str
    """64 hex digits, equal for one story in any feed."""
    item: Item
    canonical_url: str = ""
    has_own_guid: bool = False
    """False if the guid is missing, or other items carry it too."""
    shares_page: bool = False
    """The link is not this entry's own page, so the feed's text is its text."""
    is_backfill: bool = False
    """From a feed's past, so it is no news for a digest or a delivery."""

    @property
    def key(self) -> str:
        """Names the entry on a laptop, on a stack and in any copy. A stack has no other id."""
        return self.story_key[:KEY_DIGITS]


@dataclass(frozen=True)
class Correction:
    """A known item whose link has changed."""

    story_key: str
    """At least the first 24 digits of the key that the entry was stored under."""
    link: str
    canonical_url: str


@dataclass(frozen=True)
class Edit:
    """A known item whose title, body or `updated` may have changed."""

    spellings: tuple[NewEntry, ...]
    """The item under each story key that it may have been stored under."""
    is_sure: bool
    """False if the feed's memory is too old to tell."""


@dataclass(frozen=True)
class AddResult:
    """What a store made of a `NewEntry`."""

    entry_id: str
    """Empty if it has been pruned."""
    listed_at: datetime | None
    """When this feed first listed it. None if that was in another tool's time, or it has been pruned."""
    is_untried: bool
    earlier: Heading | None = None
    """The stored entry's guid, title and date, if this same feed gave it in an earlier poll.

    Of a pruned entry they are all empty, and then it is set only if the feed gave the page under another guid.
    """
    is_replaceable: bool = False
    """Another feed or a backfill gave it first, and it lacks its whole text."""
    is_replaced: bool = False
    """It has just taken this feed's fuller or edited item."""
    is_backfill: bool = False
    """No poll of this feed has found it yet, but a backfill has."""

    @staticmethod
    def pruned(*, was_its_item: bool = False) -> "AddResult":
        return AddResult("", None, is_untried=False, earlier=Heading() if was_its_item else None)

    @property
    def is_due(self) -> bool:
        return self.is_untried or self.is_replaced


@dataclass(frozen=True)
class Listing:
    """Says that a feed lists an entry, and since when."""

    feed_url: str
    """Without credentials."""
    listed_at: datetime


@dataclass(frozen=True)
class PageOverrides:
    """An entry's fields that its page fills in or corrects. None leaves one as it is, and an empty author clears it."""

    title: str | None = None
    author: str | None = None
    published_at: datetime | None = None


class EditSign(StrEnum):
    """How plainly a feed has said that an article was edited."""

    DOUBTFUL = "doubtful"
    """Such as a new `updated` on many items at once."""
    CLEAR = "clear"
    AWAITED = "awaited"
    """We have looked since, but the page may have lagged behind its feed."""


@dataclass(frozen=True)
class Entry(NewEntry):
    """A stored entry: the item as its feed gave it, and what we have learned since. Its text is in a `TextRow`."""

    id: str = ""
    listings: tuple[Listing, ...] = ()
    """The first feed first."""
    overrides: PageOverrides = PageOverrides()
    item_feed_url: str = ""
    """The feed whose fuller item has replaced the first feed's, if one has."""
    refetch_at: datetime | None = None
    """When it is to be fetched again, whatever its row says."""
    edit_sign: EditSign | None = None
    """Set if that refetch is for a change in a feed's item."""
    edits: int = 0
    """How often its feed has changed the item's words."""

    @property
    def url(self) -> str:
        return self.item.heading.link

    @property
    def title(self) -> str:
        return self.overrides.title or self.item.heading.title

    @property
    def author(self) -> str:
        return self.item.author if self.overrides.author is None else self.overrides.author

    @property
    def published_at(self) -> datetime | None:
        return self.overrides.published_at or self.item.heading.date

    @property
    def feed_urls(self) -> tuple[str, ...]:
        return tuple(listing.feed_url for listing in self.listings)

    @property
    def item_source_url(self) -> str:
        """The URL of the feed that gave the item, or empty if no feed lists it."""
        return self.item_feed_url or next(iter(self.feed_urls), "")

    @property
    def first_seen_at(self) -> datetime | None:
        return self.listings[0].listed_at if self.listings else None

    def with_overrides(self, overrides: PageOverrides) -> "Entry":
        given = {name: value for name, value in vars(overrides).items() if value is not None}
        return replace(self, overrides=replace(self.overrides, **given))


class Extractor(StrEnum):
    TRAFILATURA = "trafilatura"
    HTML_PARSER = "html-parser"
    FEED = "feed"
    PAGE_DATA = "page-data"
    PDF = "pdf"
    TRANSCRIPT = "transcript"
    NONE = "none"


@dataclass(frozen=True)
class PageFacts:
    """What a page says of itself."""

    title: str | None = None
    author: str | None = None
    published_at: datetime | None = None
    language: str | None = None
    canonical_url: str | None = None


@dataclass(frozen=True)
class Article:
    """Text that is fit to store."""

    text: str
    extractor: Extractor
    facts: PageFacts = PageFacts()
    is_confirmed: bool = True
    """False if nothing that a reader sees on the page ties it to the entry's title or summary."""
    partial: str | None = None
    """Why it is not the whole text."""
    may_be_completed: bool = False
    """What it lacks was kept from us by a fault that may pass."""
    wait_until: datetime | None = None
    """Set if what it lacks only waits for its site. That uses up no try."""
    page_count: int = 1
    notice: str | None = None
    is_linked: bool = False
    """The feed only points to it, as a link blog or an aggregator does, so the feed's author did not write it."""
    commentary: str | None = None
    """What the feed says of such an article in its own words."""


class FailureKind(StrEnum):
    """The kinds of failure that are treated apart."""

    TEMPORARY = "passing"
    """Such as a 5xx, a timeout or a network fault."""
    ABSENT = "absent"
    """A 404, or a page that says so."""
    LOCKED = "locked"
    """The site wants a login."""
    MEDIA = "media"
    """The link is to a picture, a sound or a video."""
    OUR_BUG = "our_bug"


@dataclass(frozen=True)
class Failure:
    """Why a try gave no text."""

    error: str
    """The row's `last_error`."""
    extractor: Extractor = Extractor.NONE
    is_final: bool = False
    """Waiting will not change it."""
    wait_until: datetime | None = None
    """Set when the entry is not at fault: it uses up no try, and is due again then."""
    is_unreachable: bool = False
    """No reply came at all, which may be our own network's fault."""
    notice: str | None = None
    kind: FailureKind | None = None


@dataclass(frozen=True)
class Attempt:
    """One try at an entry's text."""

    source_url: str
    result: Article | Failure
    final_url: str | None = None
    http_status: int | None = None


class Status(StrEnum):
    READY = "ready"
    FAILED = "failed"


class State(StrEnum):
    """What a try did to an entry's row."""

    READY_NEW = "ready_new"
    READY_UPDATED = "ready_updated"
    READY_UNCHANGED = "ready_unchanged"
    READY_RETAINED = "ready_retained"
    FAILED_NEW = "failed_new"
    FAILED_UPDATED = "failed_updated"


@dataclass(frozen=True)
class TextRow:
    """An entry's row of `entry_content`."""

    status: Status
    source_url: str
    fetched_at: datetime
    created_at: datetime
    updated_at: datetime
    extractor: str = Extractor.NONE
    final_url: str | None = None
    http_status: int | None = None
    text: str | None = None
    text_hash: str | None = None
    last_error: str | None = None
    retry_count: int = 0
    next_retry_at: datetime | None = None
    """None means that no further try is planned. A ready row has one only if its text is partial."""
    is_final: bool = False
    """Refused for a reason that waiting will not change."""
    facts: PageFacts = PageFacts()
    text_format: TextFormat | None = None
    """None if there is no text, or another tool or release 0.1 stored it."""
    partial: str | None = None
    """Why the text is not whole."""
    notice: str | None = None
    """A `Notice` from the last try."""
    commentary: str | None = None
    """A link blog's own words on the article."""
    commentary_author: str | None = None
    faulty_release: str | None = None
    """The release whose bug broke off the last try. The entry is due again under any other."""
    page_count: int = 1
    """How many pages were joined to make the text."""
    revision: int = 1
    revision_at: datetime | None = None
    """When we got this revision, if that was not at the first try."""
    reading: str | None = None
    """A hash of the release and rules that made the text. None if release 0.2 or another tool did."""
    refetch_wait: timedelta = timedelta()
    """How long after this try the next edit is fetched, at the earliest."""
    told_to: tuple[str, ...] = ()
    """The destinations that any of its revisions has matched."""

    @property
    def error_code(self) -> str:
        """Its error, without the details that follow."""
        return (self.last_error or "").partition(":")[0]

    @property
    def is_waiting(self) -> bool:
        """Whether it lacks a text only because it waits for its site or for our network. If not, it has failed."""
        if self.status is Status.READY or self.next_retry_at is None or self.error_code == OUR_BUG:
            return False
        return not self.retry_count or (self.last_error or "").startswith(_ERRORS_OF_WAITING)


@dataclass(frozen=True)
class Revision:
    """An article as it was at one time. The attributes are the JSON's keys."""

    revision: int
    title: str
    text: str
    got_at: datetime


class DeliveryType(StrEnum):
    READY = "entry.ready"
    UPDATED = "entry.updated"
    FAILED = "entry.failed"
    RETRACTED = "entry.retracted"


@dataclass(frozen=True)
class Delivery:
    """Tracks one message about one entry until its destination has accepted it."""

    id: str
    """The same on every try."""
    destination: str
    entry_id: str
    type: DeliveryType
    created_at: datetime
    due_at: datetime
    tries: int = 0
    last_error: str | None = None


@dataclass(frozen=True)
class Message:
    """A delivery, with what it says."""

    delivery: Delivery
    entry: Json
    """The entry's JSON, as it was when the delivery was made."""


@dataclass(frozen=True)
class Refusal:
    """Why a destination did not accept what we sent."""

    error: str
    is_down: bool = False
    """No other message would fare better."""
    is_slow: bool = False
    """Finding that out took long."""
    wait_until: datetime | None = None
    accepted: frozenset[str] = frozenset()
    """The ids of those deliveries of a batch that it did accept."""


@dataclass(frozen=True)
class Effects:
    """What a try changes beside the entry's row. A store saves both, or neither."""

    overrides: PageOverrides = PageOverrides()
    messages: Sequence[Message] = ()
    past_revisions: Sequence[Revision] = ()
    """To be kept. Beyond the first and the latest `KEPT_REVISIONS`, the store drops the oldest."""
    refetch_seen: datetime | None = None
    """The entry's `refetch_at` when the try began. A request that has come since then stays."""
    refetch_at: datetime | None = None
    """What takes its place."""
    edit_sign: EditSign | None = None
    """That request's sign."""


@dataclass(frozen=True)
class ContentLine:
    """A line of `list-content`: a row without its text. Times are as stored."""

    entry_id: str
    status: str
    chars: int
    retry_count: int
    next_retry_at: str | None
    http_status: int | None
    extractor: str
    fetched_at: str
    title: str | None
    url: str
    last_error: str | None


@dataclass(frozen=True)
class EntryState:
    """How far an entry has come, for counting."""

    url: str
    first_seen_at: datetime
    row: TextRow | None
    """Without its text. None if it has not been tried."""
    will_be_tried: bool


@dataclass(frozen=True)
class Reply:
    """A server's last answer, whatever its status."""

    url: str
    """After redirects, without credentials."""
    status: int
    reason: str = ""
    body: bytes = b""
    """Decompressed."""
    content_type: str = ""
    """In lower case, without parameters."""
    charset: str | None = None
    """Only if the Content-Type header names one."""
    etag: str | None = None
    last_modified: str | None = None
    max_age_seconds: int = 0
    moved_to: str | None = None
    """Where the unbroken run of permanent redirects from the URL that we asked for ended."""
    is_challenge: bool = False
    """The headers say that this is a browser check."""
    paused_until: datetime | None = None
    """Set if this reply paused its site."""
    had_rule_headers: bool = False
    language: str = ""
    """The Content-Language header."""
    """The request that it answers carried headers from a rule."""

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300


@dataclass(frozen=True)
class Robots:
    """An origin's robots.txt. Empty rules allow everything."""

    rules: str
    expires_at: datetime
