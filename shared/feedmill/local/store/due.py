"""Selects the entries that a run or a sync takes, in order. `pipeline.due` decides; the SQL only narrows."""

from array import array
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from feedmill.local.store.database import Database
from feedmill.local.store.from_rows import read_text_row
from feedmill.local.store.texts import UNTRIED_IDS
from feedmill.model import Status
from feedmill.pipeline.due import is_due
from feedmill.rules.lookup import Rules
from feedmill.settings import Selection
from feedmill.times import read_stamp, stamp

_TRIED = """SELECT entry_id, status, retry_count, next_retry_at, updated_at, fetched_at, last_error, is_final,
        partial_cause, faulty_release, due_at AS refetch_at
    FROM entry_content LEFT JOIN refetches USING (entry_id)
    WHERE EXISTS (SELECT 1 FROM entries WHERE entries.id = entry_id) AND"""
# This leaves out the rows that were given up, which add up over the years.
_LIVE_FAILURE = """status = 'failed' AND NOT coalesce(is_final, 0)
    AND (next_retry_at IS NOT NULL OR :max_retries = 0 OR retry_count < :max_retries OR faulty_release IS NOT NULL)"""
_UNFINISHED = "status = 'ready' AND next_retry_at IS NOT NULL AND partial_cause IS NOT NULL"
_REQUESTED = "entry_id IN (SELECT entry_id FROM refetches)"
_STALE = "status = 'ready' AND fetched_at < :stale"
_BY_URGENCY = "status = 'ready', CASE status WHEN 'ready' THEN 0 ELSE retry_count END, entry_id DESC"
_CENTURY_DAYS = 36_500
_PARKED = timedelta(days=20 * 365)


def select(
    db: Database, selection: Selection, rules: Rules, now: datetime, *, heeds_parking: bool = False
) -> Sequence[int]:
    """Returns the ids, with no limit applied. `heeds_parking` skips rows whose retry a script has set decades off."""
    ids = array("q", () if selection.only_failed else untried(db))
    if not selection.oldest_first:
        ids.reverse()
    is_forced = selection.force and not selection.only_failed
    takes_stale = selection.refetch_days and not selection.only_failed
    kinds = [_LIVE_FAILURE] if selection.only_failed else [_LIVE_FAILURE, _UNFINISHED, _REQUESTED]
    kinds += [_STALE] if takes_stale else []
    tried = "true" if is_forced else " OR ".join(f"({kind})" for kind in kinds)
    stale = now - timedelta(days=min(selection.refetch_days, _CENTURY_DAYS))
    for row in db.rows(
        f"{_TRIED} ({tried}) ORDER BY {'updated_at, entry_id' if selection.oldest_first else _BY_URGENCY}",
        {"max_retries": rules.text.max_retries, "stale": stamp(stale)},
    ):
        is_parked = heeds_parking and (read_stamp(row["next_retry_at"]) or now) > now + _PARKED
        is_stale = takes_stale and row["status"] == Status.READY and row["fetched_at"] < stamp(stale)
        is_wanted = not is_parked and is_due(read_text_row(row), read_stamp(row["refetch_at"]), rules, now)
        if is_forced or is_stale or is_wanted:
            ids.append(row["entry_id"])
    return ids


def untried(db: Database) -> Iterator[int]:
    """Lists the entries that have no row yet, oldest first."""
    return (entry_id for (entry_id,) in db.rows(UNTRIED_IDS))


def requested(db: Database) -> list[int]:
    """Lists the entries for which a refetch has been asked, due or not."""
    return [entry_id for (entry_id,) in db.rows("SELECT entry_id FROM refetches")]
