"""The old tools' keys for an entry, and the hashes by which a pruned entry is known. Both are stored."""

import hashlib

from feedmill.model import Feed, NewEntry


def identities(feed: Feed, entry: NewEntry) -> dict[str, str]:
    """Returns the old tool's lookup keys, less any that other entries carry too."""
    keys: dict[str, str] = {}
    if entry.has_own_guid:
        guid = entry.item.resolved_guid or entry.item.heading.guid
        keys |= {"guid": f"{feed.url}:{guid}", "legacy_guid": f"guid:{guid}"}
    if entry.canonical_url and not entry.shares_page:
        keys["canonical_url"] = entry.canonical_url
    return keys


def dedupe_key_of(feed: Feed, entry: NewEntry) -> str:
    keys = identities(feed, entry)
    if "guid" in keys:
        return f"guid:{keys['guid']}"
    return f"url:{keys['canonical_url']}" if keys else f"hash:{entry.story_key}"


def own_page_key(feed_id: object, story_key: str) -> str:
    """Returns the key which says that this feed of a laptop gave the page, under a guid."""
    return f"feed:{feed_id}:{story_key}"


def key_hash(key: str) -> bytes:
    return hashlib.blake2b(key.encode(), digest_size=12).digest()
