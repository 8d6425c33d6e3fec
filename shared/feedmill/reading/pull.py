"""Copies a stack's feeds and entries into SQLite. Any part can be repeated, so a pull that broke off resumes."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import chain
from typing import Protocol

from feedmill import times
from feedmill.chunks import chunks
from feedmill.errors import Note, ignore_note
from feedmill.local.locks import RUNNING
from feedmill.local.store.database import Database
from feedmill.local.store.entries import allow_again
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.local.store.texts import SqliteTexts
from feedmill.model import SAVED_PAGES, Correction, Effects, Entry, Feed, Status, TextRow
from feedmill.pipeline.pruning import PruneFlags, PruneSelection
from feedmill.reading.erase import delete_entries, erase, prune_facts
from feedmill.services import Subscriptions, TextStore

# The stack's index lags behind its table, and its writers' clocks differ.
_OVERLAP = timedelta(minutes=10)
_ENTRIES_AT_ONCE = 100
_ENTRIES_BETWEEN_NOTES = 1000
_THREADS = 8
_DROPPED = "dropped"
_IS_HELD = "SELECT 1 FROM pulled_marks WHERE key = ? AND mark = ?"
_HOLD = "INSERT OR REPLACE INTO pulled_marks VALUES (?, ?)"


class Remote(Protocol):
    @property
    def table_name(self) -> str: ...

    @property
    def subscriptions(self) -> Subscriptions: ...

    @property
    def texts(self) -> TextStore: ...

    def changes(self, since: datetime | None) -> Iterator[tuple[str, str, datetime]]: ...

    def untried(self) -> Iterator[tuple[str, str, None]]: ...

    def stored_entry(self, entry_id: str) -> tuple[Entry, TextRow | None] | None: ...

    def prunings(self) -> Iterator[tuple[str, PruneFlags]]: ...

    def tombstones(self) -> dict[str, str]: ...

    def missing(self, entry_ids: Sequence[str]) -> set[str]: ...


@dataclass(frozen=True)
class PullResult:
    feeds: int
    entries_new: int
    texts: int
    """Entries whose text is new or has changed."""


def pull(remote: Remote, db: Database, note: Note, *, is_cache: bool = False) -> PullResult:
    """Brings a copy up to date. Any copy drops what was erased in the stack, and a cache what was pruned there too."""
    _follow_prunings(remote, db, is_cache)
    started, entries_before = times.now(), _last_entry_id(db)
    copier = _Copier(db, remote)
    for feed in remote.subscriptions.feeds():
        copier.copy_feed(feed)
    row = db.row("SELECT pulled_until FROM pulls WHERE table_name = ?", [remote.table_name])
    cursor = times.read_stamp(row[0]) if row else None
    changes = chain[tuple[str, str, datetime | None]](remote.changes(cursor and cursor - _OVERLAP), remote.untried())
    read = texts = 0
    with ThreadPoolExecutor(_THREADS) as threads:
        for some in chunks(changes, _ENTRIES_AT_ONCE):
            marks = {key: mark for key, mark, _ in some if not db.row(_IS_HELD, [key, mark])}
            entries = list(filter(None, threads.map(remote.stored_entry, marks)))
            with db.transaction():
                texts += sum(copier.copy_entry(*entry) for entry in entries)
                for entry, _ in entries:
                    db.rows(_HOLD, [entry.id, marks[entry.id]])
                if latest := max(filter(None, (time for _, _, time in some)), default=None):
                    until = times.stamp(min(latest, started))
                    db.rows("INSERT OR REPLACE INTO pulls VALUES (?, ?)", [remote.table_name, until])
            if marks:
                read += len(some)
                if read % _ENTRIES_BETWEEN_NOTES == 0:
                    note(f"{read:,} entries read")
    ((entries_new,),) = db.rows("SELECT count(*) FROM entries WHERE id > ?", [entries_before])
    return PullResult(len(copier.feeds), entries_new, texts)


def _follow_prunings(remote: Remote, db: Database, is_cache: bool) -> None:
    new = {
        name: choice
        for name, choice in remote.prunings()
        if (is_cache or choice.is_erasing) and not db.row(_IS_HELD, [name, _DROPPED])
    }
    if not new:
        return
    with db.locks.hold(RUNNING):
        held, pulled = list(prune_facts(db)), {key for (key,) in db.rows("SELECT key FROM pulled_marks")}
        gone = {key for key, how in remote.tombstones().items() if is_cache or how == "erased"}
        # The stack has no tombstone for an entry that had expired by then.
        gone |= remote.missing(
            [each.key for each in held if each.key in pulled and any(choice.takes(each) for choice in new.values())]
        )
        chosen = PruneSelection(max(new.values(), key=lambda choice: choice.is_erasing), takes_orphans=False)
        for entry in held:
            chosen.add(entry, entry.key in gone)
        with db.transaction() as connection:
            connection.executemany(_HOLD, [[entry.key, _DROPPED] for entry in chosen.entries])
        if chosen.choice.is_erasing:
            erase(db, chosen, [], ignore_note)
        else:
            delete_entries(db, chosen)
        with db.transaction() as connection:
            connection.executemany(_HOLD, [[name, _DROPPED] for name in new])


def _last_entry_id(db: Database) -> int:
    return int(db.rows("SELECT coalesce(max(id), 0) FROM entries")[0][0])


class _Copier:
    def __init__(self, db: Database, remote: Remote) -> None:
        self._db = db
        self._remote = remote
        self._subscriptions = SqliteFeeds(db)
        self._texts = SqliteTexts(db)
        self.feeds: dict[str, Feed] = {}

    def copy_feed(self, theirs: Feed) -> None:
        """Copies a feed without its credentials, and without its validators, which need the feed's memory."""
        with self._db.transaction():
            ours = self._subscriptions.subscribe(theirs.source, times.now())
            theirs = replace(theirs, echoed=tuple(dict.fromkeys([*ours.echoed, *theirs.echoed])))
            if theirs.checked_at and (ours.checked_at is None or ours.checked_at <= theirs.checked_at):
                kept = {name: getattr(ours, name) for name in ("id", "etag", "last_modified", "body_hash")}
                self._subscriptions.save_poll(replace(theirs, **kept), None)
            elif theirs.title and not ours.title:  # Another tool named it, before an upload.
                self._subscriptions.save_names(replace(theirs, id=ours.id))
            elif theirs.echoed != ours.echoed:
                self._subscriptions.save_names(replace(ours, echoed=theirs.echoed))
            if not theirs.is_active:
                self._subscriptions.unsubscribe(theirs.url, times.now())
        self.feeds[theirs.url] = ours

    def copy_entry(self, entry: Entry, theirs: TextRow | None) -> bool:
        """Copies an entry with its row, and says whether that brought new text."""
        for listing in entry.listings:
            feed = self._feed(listing.feed_url)
            if self._db.row(_IS_HELD, [entry.id, _DROPPED]):  # The user has saved the page again.
                with self._db.transaction() as connection:
                    allow_again(connection, feed, [entry])
            (listed,) = self._subscriptions.add_entries(feed, [entry], listing.listed_at)
            if listed.is_backfill and not entry.is_backfill:
                self._subscriptions.make_news(feed, listed.entry_id, listing.listed_at)
            correction = Correction(entry.story_key, entry.url, entry.canonical_url)
            self._subscriptions.correct_links(feed, [correction], times.now())
        if not listed.entry_id:  # It was pruned here.
            return False
        held = self._texts.entry(listed.entry_id) if entry.item_feed_url or entry.edits else None
        if held and (held.item_feed_url, held.edits, held.title) != (entry.item_feed_url, entry.edits, entry.title):
            self._subscriptions.replace_item(replace(entry, id=held.id, refetch_at=None))
        if theirs is None:
            return False
        ours = self._texts.content(listed.entry_id)
        if ours and not _supersedes(theirs, ours):
            return False
        is_revised = theirs.revision > (ours.revision if ours else 1)
        past = self._remote.texts.past_revisions(entry.id) if is_revised else []
        self._texts.save_content(listed.entry_id, theirs, Effects(entry.overrides, past_revisions=past))
        return theirs.status is Status.READY and theirs.text_hash != (ours and ours.text_hash)

    def _feed(self, url: str) -> Feed:
        if url == SAVED_PAGES:
            return self._subscriptions.saved_pages(times.now())
        if url not in self.feeds:  # It was subscribed while we read.
            self.copy_feed(Feed("", url))
        return self.feeds[url]


def _supersedes(theirs: TextRow, ours: TextRow) -> bool:
    """Whether to take the stack's row. The later wins, but text beats a failure unless that took it back."""
    if theirs.status is not ours.status and theirs.created_at != ours.created_at:
        return theirs.status is Status.READY
    return theirs != ours and theirs.updated_at >= ours.updated_at
