"""Copies a database into a stack. Feeds become active last, so that no poll finds an entry still on its way."""

from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from feedmill import times
from feedmill.aws.stack import Stack
from feedmill.aws.store.keys import MAX_INLINE_BYTES
from feedmill.aws.upload import Uploader, WholeEntry
from feedmill.chunks import chunks
from feedmill.errors import Note
from feedmill.local.store.database import Database
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.local.store.from_rows import text_of
from feedmill.local.store.texts import SqliteTexts
from feedmill.model import SAVED_PAGES, Entry, Listing, Status, TextRow
from feedmill.old_keys import key_hash
from feedmill.pipeline.due import next_try_at
from feedmill.pipeline.fulltext.stored_pages import load_pages
from feedmill.rules.lookup import Rules
from feedmill.rules.secrets import Secret, remember
from feedmill.text.humanize import counted
from feedmill.text.plain import printable, sha256

_THREADS = 16
_AT_ONCE = 100
_ENTRIES_BETWEEN_NOTES = 1000
# Scripts of the old tools stop retries by setting them decades off.
_PARKED = timedelta(days=20 * 365)
# The list price in us-east-1. A unit is a write of up to 1 KB.
_DOLLARS_PER_WRITE_UNIT = 0.625e-6
# An entry's state is written to an index too, and its item is compressed to about a third.
_WRITE_UNITS = f"""SELECT
    (SELECT total(3 + (coalesce(length(summary), 0) + coalesce(length(body_html), 0)) / 3000)
        FROM whole_entries LEFT JOIN entry_details ON entry_id = id)
    + (SELECT total(1 + iif(bytes > {MAX_INLINE_BYTES}, 8, (bytes + 300) / 1024))
        FROM (SELECT length(CAST(content_text AS BLOB)) AS bytes FROM entry_content WHERE status = 'ready'))
    + (SELECT total(1 + length(text) / 2500) FROM revisions)
    + (SELECT total(1 + length(marks) / 1024) FROM feed_memory) + (SELECT 3 * count(*) FROM feeds)
    + (SELECT count(*) - count(DISTINCT entry_id) FROM feed_entries)
    + (SELECT count(*) FROM pruned_keys) + (SELECT count(*) FROM adopted_keys) + (SELECT count(*) FROM text_claims)"""


@dataclass(frozen=True)
class UploadResult:
    feeds: int
    feeds_new: int
    entries: int
    entries_new: int
    entries_updated: int
    """The stack had them, with a worse text or none."""


def upload(db: Database, stack: Stack, note: Note) -> UploadResult:
    store, rules = SqliteFeeds(db), stack.rules()
    feeds = list({feed.url: feed for feed in reversed(list(store.feeds()))}.values())
    remember(Secret(*each) for feed in feeds for each in feed.echoed)  # A queue message shows an entry's link.
    in_order = "SELECT id FROM entries LEFT JOIN text_log ON entry_id = id ORDER BY seq IS NULL, seq, id"
    entry_ids = [entry_id for (entry_id,) in db.rows(in_order)]
    _say_what_follows(db, stack, len(feeds), len(entry_ids), note)
    done = Counter[str]()
    with ThreadPoolExecutor(_THREADS) as threads:
        uploader = Uploader(stack.config, threads)
        urls = dict(zip((feed.url for feed in feeds), threads.map(uploader.url_of, feeds), strict=True))
        list(threads.map(lambda feed: uploader.announce(feed, urls[feed.url]), feeds))
        uploader.put_pruned(hashed for (hashed,) in db.stream("SELECT key_hash FROM pruned_keys"))
        for chunk in chunks(entry_ids, _AT_ONCE):
            batch = [_whole_entry(db, entry_id, urls, rules) for entry_id in chunk]
            done.update(uploader.put_entries(batch))
            list(threads.map(partial(_put_pages, db, stack), (whole.entry for whole in batch)))
            if done.total() % _ENTRIES_BETWEEN_NOTES == 0 or done.total() == len(entry_ids):
                note(f"{done.total():,} of {len(entry_ids):,} entries done")
        for site, stamp in db.rows("SELECT site, paused_until FROM site_pauses"):
            if (until := times.read_stamp(stamp)) and until > times.now():
                stack.sites.pause(site, until)
        are_new = threads.map(lambda feed: uploader.put_feed(feed, urls[feed.url], store.memory(feed)), feeds)
        return UploadResult(len(feeds), sum(are_new), len(entry_ids), done["new"], done["updated"])


def _say_what_follows(db: Database, stack: Stack, feeds: int, entries: int, note: Note) -> None:
    ((units,),) = db.rows(_WRITE_UNITS)
    dollars = max(units * _DOLLARS_PER_WRITE_UNIT, 0.01)
    note(
        f"Uploading {counted(feeds, 'feed')} and {counted(entries, 'entry', 'entries')}. The writes cost about "
        f"${dollars:,.2f} ({units:,.0f} write units), less what the stack has already."
    )
    ((count, size),) = db.rows("SELECT count(*), total(length(data)) FROM stored_pages")
    if count:
        note(f"The stored pages of {counted(count, 'entry', 'entries')} go to its bucket: {size / 1e6:,.1f} MB.")
    if retention := stack.config.text_retention:
        note(f"The stack deletes them after {counted(retention.days, 'day')} from now, by its TextRetentionDays.")
    if waiting := db.rows("SELECT count(*) FROM deliveries")[0][0]:
        note(f"The file keeps {counted(waiting, 'unsent message')}: `feedmill deliver --db {db.path}` sends them.")


def _put_pages(db: Database, stack: Stack, entry: Entry) -> None:
    """Copies an entry's stored pages, if the stack has none, or only ours stand for its text."""
    ours = load_pages(SqliteTexts(db), entry.id)
    if ours and (row := stack.texts.content(entry.key)):
        theirs = load_pages(stack.texts, entry.key)
        if theirs is None or (ours.is_current(row) and not theirs.is_current(row)):
            stack.texts.save_stored_pages(entry.key, ours.encode())


def _whole_entry(db: Database, entry_id: int, urls: Mapping[str, str], rules: Rules) -> WholeEntry:
    texts, now = SqliteTexts(db), times.now()
    entry, row = texts.entry(str(entry_id)), texts.content(str(entry_id))
    assert entry is not None
    ((got_at, old_key),) = db.rows(
        """SELECT got_at, iif(adopted_key IS NULL, NULL, dedupe_key) FROM whole_entries
        LEFT JOIN text_log l ON l.entry_id = id LEFT JOIN adopted_keys a ON a.entry_id = id WHERE id = ?""",
        [entry_id],
    )
    listings = [replace(each, feed_url=urls.get(each.feed_url, each.feed_url)) for each in entry.listings]
    # In a stack, some feed lists each entry. Another tool's table may name none.
    entry = replace(entry, listings=tuple(listings or [Listing(SAVED_PAGES, row.created_at if row else now)]))
    entry = replace(entry, item_feed_url=urls.get(entry.item_feed_url, entry.item_feed_url))
    row = row and _as_readers_see_it(row, got_at)
    is_parked = row and row.next_retry_at and row.next_retry_at > now + _PARKED
    claims = db.rows("SELECT fingerprint FROM text_claims WHERE entry_id = ?", [entry_id])
    return WholeEntry(
        entry,
        row,
        texts.past_revisions(entry.id),
        None if is_parked else next_try_at(row, entry.refetch_at, rules, now),
        key_hash(text_of(old_key)) if old_key else None,
        [fingerprint for (fingerprint,) in claims],
    )


def _as_readers_see_it(row: TextRow, got_at: str | None) -> TextRow:
    """Dates a row by its last change, as a stack's `got_at` is its `fetched_at`, and mends what other tools left."""
    row = replace(row, fetched_at=times.read_stamp(got_at) or row.fetched_at)
    if not isinstance(row.http_status, int):
        row = replace(row, http_status=None)
    if row.status is Status.READY and row.text:
        return replace(row, text_hash=row.text_hash or sha256(printable(row.text)))
    return replace(
        row, status=Status.FAILED, text=None, text_hash=None, is_final=row.is_final or row.status is Status.READY
    )
