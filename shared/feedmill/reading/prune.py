"""Deletes old entries and crawl folders."""

import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from feedmill import times
from feedmill.feeds.output.manifest import MANIFEST_NAME
from feedmill.local.locks import RUNNING
from feedmill.local.store.clock import confirmed_time, first_misdated_entry, note_time
from feedmill.local.store.crawls import CRAWL_FOLDER_NAME
from feedmill.local.store.database import Database
from feedmill.local.store.entries import forget_entries
from feedmill.local.store.sites import forget_expired
from feedmill.reading.search.index import catch_up_if_built
from feedmill.times import exact_stamp

_BATCH = 1000
# Rewriting the file takes as long as what stays in it. Less free space than this soon fills again.
_FREE_SHARE_WORTH_RETURNING = 0.25


@dataclass(frozen=True)
class OldCrawl:
    folder: Path
    files: tuple[Path, ...]
    """The manifest last. Whatever else is in the folder is the user's."""


@dataclass(frozen=True)
class Prunable:
    entry_ids: list[int]
    entries_kept: int
    crawls: list[OldCrawl]


def find_old(db: Database, out_dir: Path, before: datetime) -> Prunable:
    """Finds the entries and crawl folders from before a time.

    An entry's age counts from when we first saw it, else from its text. One that a slow clock dated is kept, and so is
    one with a waiting delivery.
    """
    rows = db.stream(
        """SELECT id FROM whole_entries WHERE julianday(?) >=
        julianday(coalesce(first_seen_at, (SELECT got_at FROM text_log WHERE entry_id = id)))
        AND id < coalesce(?, id + 1) AND id NOT IN (SELECT entry_id FROM deliveries)""",
        [exact_stamp(before), first_misdated_entry(db)],
    )
    entry_ids = [entry_id for (entry_id,) in rows]
    ((total,),) = db.rows("SELECT count(*) FROM entries")
    folders = sorted(out_dir.iterdir()) if out_dir.is_dir() else []
    return Prunable(
        entry_ids, total - len(entry_ids), [crawl for each in folders if (crawl := _old_crawl(each, before))]
    )


def prune(db: Database, out_dir: Path, before: datetime, note: Callable[[str], None]) -> Prunable:
    with db.locks.hold(RUNNING, lambda: note(f"Waiting for another run on {db.path} to end")):
        if (now := confirmed_time(db, asked := times.now())) == asked:  # Only a run can confirm a leap.
            note_time(db, now)
        old = find_old(db, out_dir, before)
        for start in range(0, len(old.entry_ids), _BATCH):
            with db.transaction() as connection:
                forget_entries(connection, old.entry_ids[start : start + _BATCH])
        for crawl in old.crawls:
            for file in crawl.files:
                file.unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # The user has put something there.
                crawl.folder.rmdir()
        forget_expired(db, now)
        if old.entry_ids:
            catch_up_if_built(db, note)
            db.rows("DELETE FROM search_backlog WHERE entry_id NOT IN (SELECT id FROM entries)")
            _return_free_space(db)
    return old


def _old_crawl(folder: Path, before: datetime) -> OldCrawl | None:
    """Returns the crawl in this folder if it is old, and if both its name and its manifest are ours."""
    manifest = folder / MANIFEST_NAME
    try:
        started = datetime.strptime(folder.name, CRAWL_FOLDER_NAME).replace(tzinfo=UTC)
        if started > before or folder.is_symlink():
            return None
        names = {Path(feed["out_file"] or "").name for feed in json.loads(manifest.read_bytes())["feeds"]}
    except (ValueError, OSError, LookupError, TypeError):
        return None
    return OldCrawl(folder, (*(file for file in folder.glob("*.md") if file.name in names), manifest))


def _return_free_space(db: Database) -> None:
    ((free, pages),) = db.rows("SELECT freelist_count, page_count FROM pragma_freelist_count, pragma_page_count")
    if free > pages * _FREE_SHARE_WORTH_RETURNING:
        db.rows("VACUUM")
