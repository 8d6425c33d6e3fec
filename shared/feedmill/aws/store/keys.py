"""Where each thing is in the table, and how large it may be. docs/aws.md has the same as a table."""

import re
from datetime import datetime
from enum import StrEnum

from feedmill.aws.store.table import Key
from feedmill.model import KEY_DIGITS
from feedmill.text.plain import sha256

ITEM_VERSION = 1

# A partition takes 1,000 writes a second, and a listing costs one query for each shard.
SHARDS = range(8)
DUE_INDEX = "due"
CHANGED_INDEX = "changed"

# An item holds 400 KB. One large value, or a dozen of the longest strings, leave room for the rest.
MAX_INLINE_BYTES = 300_000
MAX_STRING_BYTES = 16_000

STATE = "state"
ITEM = "item"
LISTING = "listing#"
# It sorts after `STATE`, so reading an entry does not read it.
CHECKPOINT = "try"
PAST_TEXT = "text-before#"

CONFIG_KEY = Key("stack", "config")
SENT_KEY = Key("stack", "sent")
ARCHIVE_KEY = Key("stack", "archive")
SWEEP_KEY = Key("stack", "sweep")

_ID_DIGITS = 24
_PLAIN_NAME = re.compile(r"[\x21-\x7e]{1,100}")


class DueKind(StrEnum):
    """The kinds of work that can be due."""

    FEED = "feed"
    ENTRY = "entry"
    BACKFILL = "backfill"
    """An entry from a feed's past, which waits behind today's."""
    FAULTY = "faulty"
    """An entry that waits for another release."""
    DELIVERY = "delivery"

    @property
    def shards(self) -> range:
        """Its shards of the index. Each costs a query at every tick, so the rarer kinds have one."""
        return SHARDS if self in (DueKind.FEED, DueKind.ENTRY) else range(1)


def feed_id_of(url: str) -> str:
    return sha256(url)[:_ID_DIGITS]


def entry_id_of(story_key: str) -> str:
    return story_key[:KEY_DIGITS]


def is_entry_id(text: str) -> bool:
    return re.fullmatch(f"[0-9a-f]{{{KEY_DIGITS}}}", text) is not None


def shard_name(kind: DueKind, shard: int) -> str:
    return f"{kind}#{shard}"


def shard_of(kind: DueKind, its_id: str) -> str:
    return shard_name(kind, int(its_id or "0", 16) % len(kind.shards))


def feed_key(feed_id: str) -> Key:
    """Puts feeds in a few partitions, so that listing them needs no index, which every poll would pay for."""
    return Key(shard_of(DueKind.FEED, feed_id), feed_id)


def moved_key(url: str) -> Key:
    return Key(f"moved#{feed_id_of(url)}", "feed")


def memory_key(feed_id: str) -> Key:
    return Key(f"memory#{feed_id}", "marks")


def entry_key(entry_id: str, part: str = STATE) -> Key:
    return Key(f"entry#{entry_id}", part)


def text_key(entry_id: str, text_hash: str) -> Key:
    """Names a text by its hash, so that a late writer cannot put its text behind a newer state."""
    return entry_key(entry_id, f"text#{text_hash}")


def revision_key(entry_id: str, revision: int) -> Key:
    return entry_key(entry_id, f"{PAST_TEXT}{revision:06}")


def site_key(name: str, part: str) -> Key:
    return Key(f"site#{short_name(name)}", part)


def claim_key(fingerprint: str) -> Key:
    return Key(f"claim#{fingerprint}", "claim")


def short_name(name: str) -> str:
    """Makes a name fit to be a key or a message's group: itself if it is short and plain, else its hash."""
    return name if _PLAIN_NAME.fullmatch(name) else sha256(name)


def cut(text: str, limit: int = MAX_STRING_BYTES) -> str:
    """Cuts a text to at most so many bytes of valid UTF-8."""
    return text.encode(errors="replace")[:limit].decode(errors="ignore")


def ttl(time: datetime) -> int:
    """Encodes a time for the `ttl` attribute. DynamoDB deletes the item within a few days of that time."""
    return int(time.timestamp())
