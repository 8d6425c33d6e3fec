"""Prunes or erases a stack's entries.

Tombstones are written before anything is deleted, and each run clears up after all of them. So a run that broke off is
finished by the next.
"""

import gzip
import json
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial

from boto3.dynamodb.conditions import Key as KeyName

from feedmill import times
from feedmill.aws.config import StackConfig
from feedmill.aws.store.bucket import Bucket
from feedmill.aws.store.keys import ITEM_VERSION, LISTING, STATE, entry_key, feed_id_of
from feedmill.aws.store.table import Key, Row, Table, key_of
from feedmill.aws.store.texts import DynamoTexts
from feedmill.aws.store.tombstones import PRUNINGS, TOMBSTONES, tombstone_key
from feedmill.aws.store.uploaded_keys import HAS_KNOWN_KEY, known_key
from feedmill.errors import Note
from feedmill.feeds.output.erase import recounted, without_sections
from feedmill.feeds.output.manifest import MANIFEST_NAME
from feedmill.model import Feed
from feedmill.old_keys import dedupe_key_of, key_hash
from feedmill.pipeline.pruning import PruneFacts, PruneFlags, PruneSelection

_THREADS = 16
# An archive file may have hundreds of megabytes.
_ARCHIVE_THREADS = 2
_SCANNED = ("pk", "sk", "entry_id", "feed_url", "source_url", "final_url", "title", "first_seen_at")


def prune(config: StackConfig, choice: PruneFlags, note: Note, *, deletes: bool) -> PruneSelection:
    table, bucket = config.table, config.bucket
    note("Reading the table")
    chosen = PruneSelection(choice)
    before, kept = tombstones(table), set()
    for entry in _prune_facts(table):
        chosen.add(entry, goes := choice.takes(entry) or entry.key in before)
        if not goes:
            kept.add(entry.key)
    with ThreadPoolExecutor(_THREADS) as threads:
        note("Reading the crawls")
        folders = _crawl_folders(bucket)  # First, since it takes the entries to tell which parts are theirs.
        changed = threads.map(partial(_prune_crawl, bucket, chosen, deletes), folders, folders.values())
        chosen.crawls = [f"s3://{bucket.name}/{each}" for each, goes in zip(folders, changed, strict=True) if goes]
        if not deletes:
            return chosen
        note("Deleting")
        table.put(HAS_KNOWN_KEY, {"version": ITEM_VERSION})
        list(threads.map(partial(_write_tombstone, config, choice, before), chosen.entries))
        buried = tombstones(table)
        _delete_the_rest(config, buried, threads)
    if choice.is_erasing:
        note("Reading the archive")
        erased = {key for key, how in buried.items() if how == "erased"}
        with ThreadPoolExecutor(_ARCHIVE_THREADS) as threads:
            edit = partial(_without_rows, choice, erased, kept)
            list(threads.map(lambda key: bucket.edit(key, edit), list(bucket.keys("archive/day="))))
    flags = {"feed_urls": json.dumps(sorted(choice.feed_urls)), "hosts": json.dumps(choice.hosts)}
    flags |= {"before": times.exact_stamp(choice.before)} if choice.before else {}
    table.put(Key(PRUNINGS, f"{times.stamp(times.now())}-{secrets.token_hex(4)}"), {"version": ITEM_VERSION, **flags})
    return chosen


def prunings(table: Table) -> Iterator[tuple[str, PruneFlags]]:
    for row in table.query(KeyName("pk").eq(PRUNINGS)):
        feed_urls, hosts = frozenset(json.loads(row["feed_urls"])), tuple(json.loads(row["hosts"]))
        yield row["sk"], PruneFlags(times.read_stamp(row.get("before")), feed_urls, hosts)


def tombstones(table: Table) -> dict[str, str]:
    """Says of each entry that `prune` took whether it was `pruned` or `erased`."""
    return {row["sk"]: row["how"] for row in table.query(KeyName("pk").eq(TOMBSTONES)) if "how" in row}


def _prune_facts(table: Table) -> Iterator[PruneFacts]:
    """Lists every entry by a scan, since the indexes lag behind the table and lack some untried entries."""
    states, listings, with_messages = [], defaultdict(list), set()
    for row in table.scan(_SCANNED):
        if row["pk"].startswith("deliveries#"):
            with_messages.add(row["entry_id"])
        elif row["sk"].startswith(LISTING):
            listings[row["pk"]].append(row["feed_url"])
        elif row["sk"] == STATE:
            states.append(row)
    for state in states:
        key, feed_urls = state["entry_id"], [state["feed_url"], *listings.get(state["pk"], ())]
        urls, first_seen_at = (state["source_url"], state.get("final_url", "")), state["first_seen_at"]
        yield PruneFacts(key, feed_urls, *urls, state["title"], times.read_stamp(first_seen_at), key in with_messages)


def _crawl_folders(bucket: Bucket) -> dict[str, list[str]]:
    folders = defaultdict(list)
    for key in bucket.keys("crawls/"):
        folder, _, name = key.rpartition("/")
        if name.endswith(".md") or name == MANIFEST_NAME:
            folders[folder].append(name)
    return folders


def _prune_crawl(bucket: Bucket, chosen: PruneSelection, deletes: bool, folder: str, names: list[str]) -> bool:
    """Deletes an old crawl, or erases parts of any. Says whether there is something to delete."""
    if not chosen.choice.is_erasing:
        started, before = times.read_stamp(folder.rpartition("/")[2].partition("-")[0]), chosen.choice.before
        is_old = bool(started and before and started <= before)
        for name in names if is_old and deletes else ():
            bucket.delete(f"{folder}/{name}")
        return is_old

    def erase(name: str, data: bytes) -> bytes | None:
        if (left := without_sections(data, chosen.takes_section)) is not None:
            changed.append(name)
            if deletes:  # Before the file, which alone would tell the next run that there is work left.
                bucket.edit(f"{folder}/{MANIFEST_NAME}", lambda manifest: recounted(manifest, name, left))
        return left if deletes else None

    changed: list[str] = []
    for name in set(names) - {MANIFEST_NAME}:
        bucket.edit(f"{folder}/{name}", partial(erase, name))
    return bool(changed)


def _write_tombstone(config: StackConfig, choice: PruneFlags, before: dict[str, str], facts: PruneFacts) -> None:
    """Writes an entry's tombstone and deletes its state. From then on, no write of a function counts."""
    how = "erased" if choice.is_erasing and choice.takes(facts) else before.get(facts.key, "pruned")
    tombstone: Row = {"version": ITEM_VERSION, "how": how}
    if entry := DynamoTexts(config).entry(facts.key):
        feed = Feed(feed_id_of(entry.feed_urls[0]), entry.feed_urls[0])
        config.table.put(known_key(key_hash(dedupe_key_of(feed, entry))), {"version": ITEM_VERSION})
        tombstone["guid_feed_id"] = feed.id if entry.has_own_guid else None
    config.table.put(tombstone_key(facts.key), tombstone)
    config.table.delete(entry_key(facts.key))


def _delete_the_rest(config: StackConfig, entry_ids: Collection[str], threads: Executor) -> None:
    """Deletes these entries' items, messages, claims and objects, even those that came since the first scan."""

    def is_theirs(row: Row) -> bool:
        kind, _, name = row["pk"].partition("#")
        return name in entry_ids if kind == "entry" else kind != "known" and row.get("entry_id") in entry_ids

    items = [key_of(row) for row in config.table.scan(("pk", "sk", "entry_id")) if is_theirs(row)]
    list(threads.map(config.table.delete, items))
    objects = [key for key in config.bucket.keys("entries/") if key.split("/")[1] in entry_ids]
    list(threads.map(config.bucket.delete, objects))


def _without_rows(choice: PruneFlags, erased: set[str], kept: set[str], data: bytes) -> bytes | None:
    """Rewrites an archive file. The rows of entries that have expired or were pruned are judged by what they say."""

    def goes(row: Row) -> bool:
        feed_urls, got_at = [feed["url"] for feed in row["feeds"]], times.read_stamp(row["got_at"])
        said = PruneFacts(row["id"], feed_urls, row["url"], row.get("final_url") or "", "", got_at)
        return said.key in erased or (said.key not in kept and choice.takes_as_shown(said))

    lines = gzip.decompress(data).splitlines(keepends=True)
    left = [line for line in lines if not goes(json.loads(line))]
    return None if len(left) == len(lines) else gzip.compress(b"".join(left)) if left else b""
