"""Reads entries, and reads and writes their text, in DynamoDB."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from operator import itemgetter

from boto3.dynamodb.conditions import Attr, ConditionBase
from boto3.dynamodb.conditions import Key as KeyName

from feedmill import times
from feedmill.aws.config import StackConfig
from feedmill.aws.store import attributes, due, keys
from feedmill.aws.store.deliveries import message_item
from feedmill.aws.store.keys import ITEM_VERSION, DueKind, entry_key, text_key
from feedmill.aws.store.table import ABSENT, Row, Table, key_of
from feedmill.aws.store.tombstones import remove_late_writes
from feedmill.http_client.sites import LruCache
from feedmill.model import ContentLine, Effects, Entry, Revision, Status, TextRow
from feedmill.settings import KEPT_REVISIONS

_REMEMBERED_ENTRIES = 1024
# A day longer than a checkpoint is used.
_CHECKPOINT_LIFETIME = timedelta(days=8)
_CLAIM_LIFETIME = timedelta(days=90)


class DynamoTexts:
    """A `TextStore`. It saves a row only over the row that it last read, so a late result cannot undo a newer one."""

    def __init__(self, config: StackConfig) -> None:
        self._table = config.table
        self._bucket = config.bucket
        self._last_read: LruCache[Row] = LruCache(_REMEMBERED_ENTRIES)
        self._just_read: dict[str, Row] = {}
        self.destinations_due: set[str] = set()
        """The destinations for which it has stored a delivery."""

    def entry(self, entry_id: str) -> Entry | None:
        found = self._read(entry_id)
        return found[0] if found else None

    def entry_with_state(self, entry_id: str) -> tuple[Entry, Row] | None:
        """Reads an entry and its state, and keeps the state for the call to `content` that follows."""
        if found := self._read(entry_id):
            self._just_read[entry_id] = found[1]
        return found

    def content(self, entry_id: str) -> TextRow | None:
        if not keys.is_entry_id(entry_id):
            return None
        state = self._just_read.pop(entry_id, None) or self._table.get(entry_key(entry_id))
        if state is None:
            return None
        self._last_read.put(entry_id, state)
        text_item = self._table.get(text_key(entry_id, state["content_hash"])) if "content_hash" in state else None
        return attributes.read_content(state, text_item, self._text(text_item) if text_item else None)

    def save_content(self, entry_id: str, content: TextRow, effects: Effects = Effects()) -> None:
        self._just_read.pop(entry_id, None)
        before = self._last_read.get(entry_id) or self._table.get(entry_key(entry_id))
        if before is None:
            remove_late_writes(self._table, self._bucket, entry_id)
            return
        self.save_texts(before, content, effects.past_revisions)
        after = self._revise(before, content, effects)
        # Text is still welcome if the result that came in between was a failure.
        while after and content.status is Status.READY and after.get("status") != Status.READY:
            after = self._revise(after, content, effects)
        if after:
            self._last_read.put(entry_id, after)
            for unused in {before.get("content_hash"), content.text_hash} - {after.get("content_hash")}:
                if unused:
                    self._table.delete(text_key(entry_id, unused))
        else:
            remove_late_writes(self._table, self._bucket, entry_id)

    def save_texts(self, state: Row, content: TextRow, past_revisions: Iterable[Revision]) -> None:
        """Stores a row's texts. They count once the entry's state names them."""
        if content.text is not None and content.text_hash:
            self._save_text(state, content)
        for past in past_revisions:
            self._save_revision(state, past)

    def past_revisions(self, entry_id: str) -> list[Revision]:
        rows = self._table.query(KeyName("pk").eq(entry_key(entry_id).pk) & KeyName("sk").begins_with(keys.PAST_TEXT))
        return [attributes.read_revision(data) for row in rows if (data := self._bucket.unpack(row))]

    def checkpoint(self, entry_id: str) -> bytes | None:
        return self._bucket.unpack(self._table.get(entry_key(entry_id, keys.CHECKPOINT)))

    def save_checkpoint(self, entry_id: str, data: bytes | None) -> None:
        key = entry_key(entry_id, keys.CHECKPOINT)
        if data:
            packed = self._bucket.pack(f"entries/{entry_id}/checkpoint", data)
            self._table.put(
                key, {"version": ITEM_VERSION, "ttl": keys.ttl(times.now() + _CHECKPOINT_LIFETIME), **packed}
            )
            remove_late_writes(self._table, self._bucket, entry_id)
        else:
            self._bucket.delete_packed(self._table.delete(key))

    def stored_pages(self, entry_id: str) -> bytes | None:
        return self._bucket.read(f"entries/{entry_id}/pages.gz")

    def save_stored_pages(self, entry_id: str, data: bytes) -> None:
        self._bucket.write(f"entries/{entry_id}/pages.gz", data)
        remove_late_writes(self._table, self._bucket, entry_id)

    def claim_text(self, fingerprint: str, entry_id: str) -> str | None:
        key = keys.claim_key(fingerprint)
        claim: Row = {"version": ITEM_VERSION, "entry_id": entry_id, "ttl": keys.ttl(times.now() + _CLAIM_LIFETIME)}
        first = claim if self._table.put(key, claim, ABSENT) else self._table.get(key) or claim
        if first["entry_id"] == entry_id:
            return first.get("second_id")
        if "second_id" not in first:
            self._table.update(key, {"second_id": entry_id}, Attr("entry_id").exists())
        return str(first["entry_id"])

    def content_lines(self, status: Status | None, limit: int) -> Iterator[ContentLine]:
        states = changed_states(self._table, backwards=True, page_size=0 if status else limit)
        return islice((attributes.read_line(row) for row in states if status in (None, row["status"])), limit or None)

    def _read(self, entry_id: str) -> tuple[Entry, Row] | None:
        if not keys.is_entry_id(entry_id):
            return None
        all_but_text = KeyName("pk").eq(entry_key(entry_id).pk) & KeyName("sk").lte(keys.STATE)
        rows = {row["sk"]: row for row in self._table.query(all_but_text)}
        state, data = rows.pop(keys.STATE, None), self._bucket.unpack(rows.pop(keys.ITEM, None))
        return (attributes.read_entry(state, data, list(rows.values())), state) if state and data else None

    def _revise(self, state: Row, content: TextRow, effects: Effects) -> Row | None:
        """Saves the row unless another result has come since `state` was read. Returns the state as it now is."""
        asked_at = times.read_stamp(state.get("refetch_at"))
        is_answered = asked_at in (None, effects.refetch_seen)
        refetch_at, sign = (
            (effects.refetch_at, effects.edit_sign) if is_answered else (asked_at, state.get("edit_sign"))
        )
        due_at = min(filter(None, [content.next_retry_at, refetch_at]), default=None)
        changes = {
            **attributes.content_row(content),
            **{name: value for name, value in attributes.overrides_row(effects.overrides).items() if value is not None},
            **due.entry_due_from(state, due_at, content.faulty_release),
            "refetch_at": refetch_at and times.exact_stamp(refetch_at),
            "edit_sign": sign,
            "changed_shard": keys.shard_of(DueKind.ENTRY, state["entry_id"]),
            "changed_at": times.stamp(content.updated_at),
            "open_tries": None,
            "revision": state["revision"] + 1,
        }
        key, is_unchanged = key_of(state), Attr("revision").eq(state["revision"])
        if not effects.messages:
            return self._table.update(key, changes, is_unchanged) or self._table.get(key)
        items = dict(message_item(self._bucket, message) for message in effects.messages)
        if self._table.update_and_put(key, changes, is_unchanged, items):
            self.destinations_due.update(message.delivery.destination for message in effects.messages)
        return self._table.get(key)

    def _save_revision(self, state: Row, past: Revision) -> None:
        entry_id = state["entry_id"]
        packed = self._bucket.pack(f"entries/{entry_id}/revision-{past.revision}", attributes.encode_revision(past))
        row = {"version": ITEM_VERSION, "ttl": state.get("ttl"), **packed}
        self._table.put(keys.revision_key(entry_id, past.revision), row)
        if (surplus := past.revision + 1 - KEPT_REVISIONS) > 1:
            self._bucket.delete_packed(self._table.delete(keys.revision_key(entry_id, surplus)))

    def _save_text(self, state: Row, content: TextRow) -> None:
        assert content.text is not None
        assert content.text_hash is not None
        entry_id, data = state["entry_id"], content.text.encode(errors="replace")
        row = {"version": ITEM_VERSION, "ttl": state.get("ttl"), **attributes.facts_row(content.facts)}
        if len(data) <= keys.MAX_INLINE_BYTES:
            row["content_text"] = data.decode()
        else:
            row["s3_key"] = f"entries/{entry_id}/{content.text_hash}.txt"
            self._bucket.write(row["s3_key"], data)
        self._table.put(text_key(entry_id, content.text_hash), row)

    def _text(self, row: Row) -> str | None:
        if "s3_key" not in row:
            return str(row["content_text"])
        data = self._bucket.read(row["s3_key"])
        return None if data is None else data.decode()


def changed_states(
    table: Table, since: datetime | None = None, *, backwards: bool = False, page_size: int = 0
) -> Iterator[Row]:
    """Lists the state of each entry that has been tried, in order of its last change."""

    def in_shard(shard: int) -> Iterator[Row]:
        wanted: ConditionBase = KeyName("changed_shard").eq(keys.shard_name(DueKind.ENTRY, shard))
        if since:
            wanted &= KeyName("changed_at").gte(times.stamp(since))
        return table.query(wanted, keys.CHANGED_INDEX, backwards=backwards, page_size=page_size)

    return heapq.merge(*map(in_shard, keys.SHARDS), key=itemgetter("changed_at"), reverse=backwards)
