"""What the stages need from storage. `local` and `aws` each provide all of it, safe to call from many threads."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Protocol

from feedmill.model import (
    Content,
    ContentLine,
    Correction,
    Credits,
    Delivery,
    Entry,
    Feed,
    Listed,
    Memory,
    NewEntry,
    Source,
    Status,
)


class Folder(Protocol):
    """Where one crawl's files go."""

    @property
    def location(self) -> str:
        """An absolute path or an `s3://` URI."""

    def write(self, name: str, data: bytes) -> str:
        """Write a file whole or not at all, and return its path or URI."""

    def read(self, name: str) -> bytes | None:
        """None if there is no such file."""


class Subscriptions(Protocol):
    def subscribe(self, source: Source, now: datetime) -> Feed:
        """Add the feed, or make it active again. A name, domain or login that the source lacks is kept."""

    def unsubscribe(self, url: str, now: datetime) -> bool:
        """Stop polling the feed and keep all it gave. False if there was no such subscription."""

    def feeds(self) -> Iterator[Feed]:
        """Every feed, inactive ones too."""


class FeedStore(Subscriptions, Protocol):
    def feed(self, url: str) -> Feed | None:
        """By its own URL, without credentials."""

    def saved_pages(self, now: datetime) -> Feed:
        """The feed `SAVED_PAGES`, which is never due, and which `feeds` leaves out."""

    def memory(self, feed: Feed) -> Memory: ...

    def add_entries(self, feed: Feed, entries: Sequence[NewEntry], now: datetime) -> list[Listed]:
        """Store each entry as due, unless its story is there already, and list it for this feed. Safe to repeat.

        `now` is when the poll began.
        """

    def correct_links(self, feed: Feed, corrections: Sequence[Correction], now: datetime) -> list[Listed]:
        """The entries that this feed gave first, if they have no text, take their new link.

        They are untried again, and only they are returned.
        """

    def save_poll(self, feed: Feed, marks: bytes | None) -> None:
        """Save a poll's outcome, with the feed's new memory if that changed. Never revives an unsubscribed feed."""


class TextStore(Protocol):
    def entry(self, entry_id: str) -> Entry | None: ...

    def content(self, entry_id: str) -> Content | None:
        """The entry's row with its text, or None if it has not been tried."""

    def save_content(
        self, entry_id: str, content: Content, credits: Credits = Credits(), deliveries: Sequence[Delivery] = ()
    ) -> None:
        """Save the row, with what it changes in the entry and what is owed for it. The row never lacks those."""

    def claim_text(self, fingerprint: str, entry_id: str) -> str | None:
        """Claim a fingerprint (64 hex digits), and return another entry that has claimed it, if any has."""

    def content_lines(self, status: Status | None, limit: int) -> Iterator[ContentLine]:
        """Latest update first. A limit of 0 means all."""
