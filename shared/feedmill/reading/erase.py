"""Erases entries from a database and its crawls, so that no byte of their text stays."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from feedmill.articles.model import page_url
from feedmill.chunks import chunks
from feedmill.errors import FeedmillError, Note
from feedmill.feeds.output.erase import recounted, without_sections
from feedmill.feeds.output.manifest import MANIFEST_NAME
from feedmill.local.store.clock import first_misdated_entry
from feedmill.local.store.crawls import DiskFolder, close_broken_crawls, crawl_folders
from feedmill.local.store.database import Database
from feedmill.local.store.entries import forget_entries
from feedmill.local.store.from_rows import text_of
from feedmill.model import KEY_DIGITS
from feedmill.old_keys import key_hash
from feedmill.pipeline.pruning import PruneFacts, PruneSelection
from feedmill.reading.search.index import catch_up_if_built, purge_indexes
from feedmill.settings import CRAWLS_DIR
from feedmill.times import read_stamp

_BATCH = 1000


def prune_facts(db: Database) -> Iterator[PruneFacts]:
    """Lists every entry. Its age counts from when we first saw it, else from its text, unless a slow clock dated it."""
    feeds = dict(map(tuple, db.rows("SELECT id, without_login(feed_url) FROM feeds")))
    for row in db.stream(
        """SELECT e.id, coalesce(story_key, adopted_key), canonical_url, url, final_url, title,
            iif(e.id >= ?, NULL, strftime('%Y-%m-%dT%H:%M:%f', coalesce(first_seen_at, got_at))) AS seen_at,
            e.id IN (SELECT entry_id FROM deliveries) AS has_messages, first_feed_id, last_feed_id,
            (SELECT group_concat(feed_id) FROM feed_entries f WHERE f.entry_id = e.id) AS feed_ids
        FROM whole_entries e LEFT JOIN entry_details d ON d.entry_id = e.id LEFT JOIN text_log l ON l.entry_id = e.id
            LEFT JOIN adopted_keys a ON a.entry_id = e.id LEFT JOIN entry_content c ON c.entry_id = e.id""",
        [first_misdated_entry(db)],
    ):
        key, canonical_url, url, final_url, title = map(text_of, row[1:6])
        feed_ids = {row["first_feed_id"], row["last_feed_id"], *map(int, text_of(row["feed_ids"] or 0).split(","))}
        feed_urls = [feeds[each] for each in feed_ids if each in feeds]
        facts = page_url(canonical_url, url), final_url, title, read_stamp(row["seen_at"]), bool(row["has_messages"])
        yield PruneFacts(key[:KEY_DIGITS], feed_urls, *facts, row["id"])


def delete_entries(db: Database, chosen: PruneSelection) -> None:
    for batch in chunks(chosen.entries, _BATCH):
        with db.transaction() as connection:
            forget_entries(connection, [entry.id for entry in batch])
            if chosen.choice.is_erasing:
                keys = [entry.key for entry in batch]
                connection.execute(f"DELETE FROM told WHERE key IN ({', '.join('?' * len(keys))})", keys)
                # A backfill knows an item whose link has changed only by its short key.
                connection.executemany("INSERT OR IGNORE INTO pruned_keys VALUES (?)", zip(map(key_hash, keys)))


def erase(db: Database, chosen: PruneSelection, out_dirs: Iterable[Path], note: Note) -> None:
    """Erases the chosen entries. Hold the `RUNNING` lock. With none chosen, it finishes a call that broke off."""
    list(close_broken_crawls(db))  # Their journals have the hashes of files that are about to change.
    erase_markdown(db, chosen, out_dirs, deletes=True)  # First, since it takes the entries to tell their parts.
    delete_entries(db, chosen)
    purge_indexes(db)
    db.rows("VACUUM")
    if db.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
        raise FeedmillError(
            f"The entries are deleted, but their text stays in {db.path} and its log while another program is "
            "reading it. End that program, and run this command again."
        )
    catch_up_if_built(db, note)


def erase_markdown(db: Database, chosen: PruneSelection, out_dirs: Iterable[Path], *, deletes: bool) -> None:
    """Erases the entries' markdown: where runs have noted that they write, in `out_dirs`, and beside the database."""
    noted = [Path(path) for (path,) in db.rows("SELECT path FROM crawl_dirs")]
    has_polled = db.row("SELECT 1 FROM feed_memory")  # Crawls beside a mere copy are another database's.
    beside = [db.path.parent / CRAWLS_DIR] if has_polled else []
    for out_dir in dict.fromkeys(path.resolve() for path in [*out_dirs, *beside, *noted]):
        for folder in [out_dir, *(folder for folder, _ in crawl_folders(out_dir))]:
            changed = [file for file in folder.glob("*.md") if file.is_file() and _erase_in(file, chosen, deletes)]
            chosen.crawls += [str(folder)] if changed else []


def _erase_in(file: Path, chosen: PruneSelection, deletes: bool) -> bool:
    left, folder = without_sections(file.read_bytes(), chosen.takes_section), DiskFolder(file.parent)
    if deletes and left is not None:
        # Before the file, which alone would tell the next call that there is work left.
        if manifest := recounted(folder.read(MANIFEST_NAME), file.name, left):
            folder.write(MANIFEST_NAME, manifest)
        if left:
            folder.write(file.name, left)
        else:
            file.unlink()
    return left is not None
