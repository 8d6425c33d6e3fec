"""Notices a clock that was wrong, so that what was stored meanwhile does not pass for old, or stay new for ever."""

from datetime import datetime, timedelta

from feedmill.local.store.database import Database
from feedmill.times import optional_stamp, read_stamp, stamp

_LEAP = timedelta(days=1)
_LEAP_KEPT = timedelta(days=30)
# Longer than the wait between daily runs.
_GAP = timedelta(hours=36)
_CONFIRMED_AFTER = timedelta(days=1)


def note_time(db: Database, now: datetime) -> None:
    """Notes the time before entries are stored or pruned, and dates anew those that a wrong clock dated."""
    with db.transaction() as connection:
        connection.execute(
            """INSERT INTO clock (latest) SELECT coalesce((SELECT max(last_checked_at) FROM feeds), ?)
            WHERE NOT EXISTS (SELECT 1 FROM clock)""",
            [stamp(now)],
        )
        *stamps, behind_after_entry = connection.execute(
            "SELECT latest, leapt_from, leapt_to, gap_from, gap_to, behind_after_entry FROM clock"
        ).fetchone()
        latest, leapt_from, leapt_to, gap_from, gap_to = map(read_stamp, stamps)
        latest = latest or now
        if _is_within(now, leapt_from, leapt_to) or _is_within(now, gap_from, gap_to):  # The leap ahead was wrong.
            _date_anew(db, now, "{time} > ?2", stamp(now))
            latest, gap_from, gap_to = now, None, None
            if _is_within(now, leapt_from, leapt_to):
                leapt_from = leapt_to = None
        if now < latest - _LEAP:
            last_entry = "(SELECT coalesce(max(id), 0) FROM entries)"
            connection.execute(f"UPDATE clock SET behind_after_entry = coalesce(behind_after_entry, {last_entry})")
            return
        if behind_after_entry is not None:
            _date_anew(db, now, "{id} > ?2 AND {time} < ?3", behind_after_entry, stamp(latest - _LEAP))
        if now - latest > _least_leap(latest, leapt_from, leapt_to):
            leapt_from, leapt_to = latest, now
        if now - latest > _GAP:
            gap_from, gap_to = latest, now
        connection.execute(
            """UPDATE clock SET latest = ?, leapt_from = ?, leapt_to = ?, gap_from = ?, gap_to = ?,
                behind_after_entry = NULL""",
            [stamp(max(now, latest)), *map(optional_stamp, (leapt_from, leapt_to, gap_from, gap_to))],
        )


def confirmed_time(db: Database, now: datetime) -> datetime:
    """Returns `now`, or the time from which the clock has leapt ahead, if no run a day after the leap bears it out."""
    ((*stamps,),) = db.rows(
        """SELECT (SELECT coalesce(gap_from, leapt_from) FROM clock), (SELECT coalesce(gap_to, leapt_to) FROM clock),
            (SELECT latest FROM clock),
            (SELECT max(last_checked_at) FROM feeds), (SELECT max(pulled_until) FROM pulls)"""
    )
    gap_from, gap_to, *runs = map(read_stamp, stamps)
    latest = max(filter(None, runs), default=now)  # The old tools' runs and pulls count too.
    if gap_from and gap_to and gap_to - gap_from > _GAP and latest < gap_to + _CONFIRMED_AFTER:
        latest = gap_from
    return latest if now - latest > _GAP else now


def _is_within(now: datetime, leapt_from: datetime | None, leapt_to: datetime | None) -> bool:
    return bool(leapt_from and leapt_to and leapt_from <= now < leapt_to - _LEAP)


def _least_leap(latest: datetime, leapt_from: datetime | None, leapt_to: datetime | None) -> timedelta:
    """Returns the least gap that counts as a new leap. A short gap is kept apart, since it must not oust one."""
    if leapt_from and leapt_to and latest < leapt_to + _LEAP_KEPT:
        return min(leapt_to - leapt_from, _LEAP_KEPT)
    return _LEAP


def _date_anew(db: Database, now: datetime, which: str, *values: object) -> None:
    for table, entry_id, time in (("text_log", "entry_id", "got_at"), ("entries", "id", "first_seen_at")):
        if table != "entries" or time in db.entry_columns:
            db.rows(
                f"UPDATE {table} SET {time} = ?1 WHERE {which.format(id=entry_id, time=time)}", [stamp(now), *values]
            )


def first_misdated_entry(db: Database) -> int | None:
    """Returns the id from which entries have the dates of a slow clock."""
    row = db.row("SELECT behind_after_entry + 1 FROM clock")
    return row[0] if row else None
