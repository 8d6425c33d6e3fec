"""Prunes a database and its crawl folders."""

import contextlib
import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from feedmill import times
from feedmill.errors import Note
from feedmill.feeds.output.manifest import MANIFEST_NAME
from feedmill.local.locks import RUNNING
from feedmill.local.store.clock import confirmed_time, note_time
from feedmill.local.store.crawls import crawl_folders
from feedmill.local.store.database import Database
from feedmill.local.store.sites import forget_expired
from feedmill.pipeline.pruning import PruneFlags, PruneSelection
from feedmill.reading.erase import delete_entries, erase, erase_markdown, prune_facts
from feedmill.reading.search.index import catch_up_if_built

# Rewriting the file takes as long as what stays in it. Less free space than this soon fills again.
_FREE_SHARE_WORTH_RETURNING = 0.25


def find_prunable(db: Database, out_dir: Path, choice: PruneFlags) -> PruneSelection:
    chosen = _choose(db, choice)
    if choice.is_erasing:
        erase_markdown(db, chosen, [out_dir], deletes=False)
    elif choice.before:
        chosen.crawls = [str(folder) for folder, _ in _old_crawls(out_dir, choice.before)]
    return chosen


def prune(db: Database, out_dir: Path, choice: PruneFlags, note: Note) -> PruneSelection:
    with db.locks.hold(RUNNING, lambda: note(f"Waiting for another run on {db.path} to end")):
        if (now := confirmed_time(db, asked := times.now())) == asked:  # Only a run can confirm a leap.
            note_time(db, now)
        chosen = _choose(db, choice)
        forget_expired(db, now)
        if choice.is_erasing:
            erase(db, chosen, [out_dir], note)
        elif choice.before:
            delete_entries(db, chosen)
            for folder, files in _old_crawls(out_dir, choice.before):
                for file in files:
                    file.unlink(missing_ok=True)
                with contextlib.suppress(OSError):  # The user has put something there.
                    folder.rmdir()
                chosen.crawls.append(str(folder))
            if chosen.entries:
                catch_up_if_built(db, note)
                db.rows("DELETE FROM search_backlog WHERE entry_id NOT IN (SELECT id FROM entries)")
                _return_free_space(db)
    return chosen


def _choose(db: Database, choice: PruneFlags) -> PruneSelection:
    chosen = PruneSelection(choice)
    for entry in prune_facts(db):
        chosen.add(entry, choice.takes(entry))
    return chosen


def _old_crawls(out_dir: Path, before: datetime) -> Iterator[tuple[Path, list[Path]]]:
    """Yields each old folder that has a manifest of ours, with our files: the manifest last."""
    for folder in (folder for folder, started in crawl_folders(out_dir) if started <= before):
        manifest = folder / MANIFEST_NAME
        try:
            names = {Path(feed["out_file"] or "").name for feed in json.loads(manifest.read_bytes())["feeds"]}
        except (ValueError, OSError, LookupError, TypeError):
            continue
        yield folder, [*(file for file in folder.glob("*.md") if file.name in names), manifest]


def _return_free_space(db: Database) -> None:
    ((free, pages),) = db.rows("SELECT freelist_count, page_count FROM pragma_freelist_count, pragma_page_count")
    if free > pages * _FREE_SHARE_WORTH_RETURNING:
        db.rows("VACUUM")
