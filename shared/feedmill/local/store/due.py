"""Which entries a run or a sync takes, and in what order."""

from array import array
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from feedmill.local.store.database import Database
from feedmill.local.store.texts import UNTRIED_IDS
from feedmill.model import EntryState, Status
from feedmill.pipeline.due import is_due
from feedmill.rules.lookup import Rules
from feedmill.settings import Selection
from feedmill.times import read_stamp, stamp

_TRIED = """SELECT entry_id, status, retry_count, next_retry_at, updated_at, faulty_release, fetched_at
    FROM entry_content WHERE EXISTS (SELECT 1 FROM entries WHERE entries.id = entry_id) AND"""
# Only to spare `is_due` the rows that were given up, which add up over the years.
_LIVE_FAILURE = """status = 'failed' AND NOT coalesce(is_final, 0)
    AND (next_retry_at IS NOT NULL OR :max_retries = 0 OR retry_count < :max_retries OR faulty_release IS NOT NULL)"""
_UNFINISHED = "status = 'ready' AND next_retry_at IS NOT NULL AND partial_cause IS NOT NULL"
_STALE = "status = 'ready' AND fetched_at < :stale"
_BY_URGENCY = "status = 'ready', CASE status WHEN 'ready' THEN 0 ELSE retry_count END, entry_id DESC"
_CENTURY_DAYS = 36_500
_PARKED = timedelta(days=20 * 365)


def select(
    db: Database, selection: Selection, rules: Rules, now: datetime, *, heeds_parking: bool = False
) -> Sequence[int]:
    """All of them: the limit is the caller's to apply. Scripts park a row from `sync` with a retry time decades off."""
    ids = array("q", () if selection.only_failed else untried(db))
    if not selection.oldest_first:
        ids.reverse()
    is_forced = selection.force and not selection.only_failed
    takes_stale = selection.refetch_days and not selection.only_failed
    kinds = [_LIVE_FAILURE, *([] if selection.only_failed else [_UNFINISHED]), *([_STALE] if takes_stale else [])]
    tried = "true" if is_forced else " OR ".join(f"({kind})" for kind in kinds)
    stale = now - timedelta(days=min(selection.refetch_days, _CENTURY_DAYS))
    for row in db.rows(
        f"{_TRIED} ({tried}) ORDER BY {'updated_at, entry_id' if selection.oldest_first else _BY_URGENCY}",
        {"max_retries": rules.text.max_retries, "stale": stamp(stale)},
    ):
        failure = EntryState(
            str(row["entry_id"]),
            url="",
            first_seen_at=now,
            status=Status.FAILED,
            **{name: row[name] for name in ("retry_count", "faulty_release")},
            next_retry_at=read_stamp(row["next_retry_at"]),
            updated_at=read_stamp(row["updated_at"]),
        )
        is_parked = heeds_parking and (failure.next_retry_at or now) > now + _PARKED
        is_stale = takes_stale and row["status"] == Status.READY and row["fetched_at"] < stamp(stale)
        if is_forced or is_stale or (is_due(failure, rules, now) and not is_parked):
            ids.append(row["entry_id"])
    return ids


def untried(db: Database) -> Iterator[int]:
    """Oldest first."""
    return (entry_id for (entry_id,) in db.rows(UNTRIED_IDS))
