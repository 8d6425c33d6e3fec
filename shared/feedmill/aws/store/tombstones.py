"""What stays of an entry that `prune` has taken: its id, so that it does not come back and late work is dropped."""

from boto3.dynamodb.conditions import Key as KeyName

from feedmill.aws.store.bucket import Bucket
from feedmill.aws.store.keys import entry_key
from feedmill.aws.store.table import Key, Table, key_of

TOMBSTONES = "pruned"
PRUNINGS = "prunings"
"""The partition with the flags of each finished `prune`, for copies of the stack to follow."""


def tombstone_key(entry_id: str) -> Key:
    """Names an item whose `how` is `pruned` or `erased`. It loses that if the user saves the page again."""
    return Key(TOMBSTONES, entry_id)


def is_pruned(table: Table, entry_id: str) -> bool:
    return "how" in (table.get(tombstone_key(entry_id)) or {})


def remove_late_writes(table: Table, bucket: Bucket, entry_id: str) -> None:
    """Deletes what a try has stored for an entry that was pruned meanwhile."""
    if is_pruned(table, entry_id):
        for row in table.query(KeyName("pk").eq(entry_key(entry_id).pk)):
            table.delete(key_of(row))
        for key in bucket.keys(f"entries/{entry_id}/"):
            bucket.delete(key)
