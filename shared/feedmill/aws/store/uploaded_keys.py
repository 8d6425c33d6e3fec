"""What a stack knows of entries that their story keys would not find: pruned ones, and the old tools'."""

from collections.abc import Sequence

from feedmill.aws.store.keys import entry_key, feed_key
from feedmill.aws.store.table import Key, Row, Table
from feedmill.aws.store.tombstones import tombstone_key
from feedmill.model import AddResult, Feed, NewEntry
from feedmill.old_keys import dedupe_key_of, key_hash, own_page_key

HAS_KNOWN_KEY = Key("stack", "uploaded")
"""Set by `upload` and `prune`. A stack without it has no known keys and no tombstones, so polls look for none."""


def known_key(hashed: bytes) -> Key:
    """Names an item that has the entry's id, or none if the entry was pruned."""
    return Key(f"known#{hashed.hex()}", "known")


def recall(table: Table, feed: Feed, entries: Sequence[NewEntry]) -> dict[str, Row | AddResult]:
    """Returns, by story key, the state of each entry that has another id, and the result for each pruned one."""
    asked = [
        [tombstone_key(it.key), *(known_key(key_hash(key)) for key in (dedupe_key_of(feed, it), it.story_key, it.key))]
        for it in entries
    ]
    found = table.get_many(key for keys in asked for key in keys)
    recalled: dict[str, Row | AddResult] = {}
    for entry, (tombstone, by_old_key, by_story, by_key) in zip(entries, asked, strict=True):
        if by_old_key in found:
            entry_id = found[by_old_key].get("entry_id")
            recalled[entry.story_key] = (entry_id and table.get(entry_key(entry_id))) or AddResult.pruned()
        elif "how" in found.get(tombstone, {}):
            was_its_item = found[tombstone].get("guid_feed_id") == feed.id
            recalled[entry.story_key] = AddResult.pruned(was_its_item=was_its_item)
        elif by_story in found or by_key in found:
            laptop_id = (table.get(feed_key(feed.id)) or {}).get("laptop_id")
            own_page = table.get(known_key(key_hash(own_page_key(laptop_id, entry.story_key))))
            recalled[entry.story_key] = AddResult.pruned(was_its_item=bool(own_page))
    return recalled
