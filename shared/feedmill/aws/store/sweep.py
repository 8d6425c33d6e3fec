"""Removes from the bucket what expired entries leave there.

A lifecycle rule cannot: it has one age for all objects, while an entry keeps the `ttl` that it was given.
"""

from datetime import datetime, timedelta

from feedmill import times
from feedmill.aws.config import StackConfig
from feedmill.aws.deadline import Deadline
from feedmill.aws.store import due
from feedmill.aws.store.keys import ITEM_VERSION, SWEEP_KEY, DueKind, entry_key, is_entry_id

_OBJECTS_PER_RUN = 1000
_BETWEEN_PASSES = timedelta(days=1)
# An object is written before its item, and the index of waiting messages lags behind the table.
_LEAST_AGE = timedelta(days=1)


def sweep(config: StackConfig, now: datetime, deadline: Deadline) -> None:
    """Goes through the next objects under `entries/`, if the stack has ever let entries expire."""
    progress = config.table.get(SWEEP_KEY) or {}
    if not (due.has_come(progress["next_at"], now) if progress else config.text_retention):
        return
    after = progress.get("after", "")
    written = config.bucket.written_at("entries/", after, _OBJECTS_PER_RUN)
    unused = _unused(config, [key for key, time in written.items() if time < now - _LEAST_AGE])
    for key in written:
        if deadline.is_near():
            break
        if key in unused:
            config.bucket.delete(key)
        after = key
    next_at = now if written else now + _BETWEEN_PASSES
    progress = {"version": ITEM_VERSION, "after": after if written else None, "next_at": times.stamp(next_at)}
    config.table.put(SWEEP_KEY, progress)


def _unused(config: StackConfig, object_keys: list[str]) -> set[str]:
    """Picks the objects whose entry is gone, but for messages that still wait."""
    owners = {key: entry_key(its_id) for key in object_keys if is_entry_id(its_id := key.split("/")[1])}
    states = config.table.get_many(owners.values())
    orphans = [key for key, owner in owners.items() if owner not in states]
    waiting = {row["sk"] for row in due.find_due(config.table, DueKind.DELIVERY, None)} if orphans else set()
    return {key for key in orphans if key.rpartition("/")[2] not in waiting}
