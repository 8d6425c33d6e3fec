"""Whether an entry is owed a try."""

from datetime import datetime

from feedmill.model import EntryState, Status, TextRow
from feedmill.rules.lookup import Rules
from feedmill.settings import CLOCK_SLACK, MAX_WAIT
from feedmill.version import VERSION


def is_due(row: TextRow | EntryState | None, rules: Rules, now: datetime) -> bool:
    if row is None or row.status is None:
        return True
    if row.is_final or (row.status is Status.READY and not (row.partial and row.next_retry_at)):
        return False
    if row.faulty_release and not row.next_retry_at:
        return row.faulty_release != VERSION
    # A retry time promises a try, unless the user has set a limit. Other tools leave a row without one.
    if (rules.asks_for_retries or not row.next_retry_at) and 0 < rules.text.max_retries <= row.retry_count:
        return False
    if row.updated_at and row.updated_at > now + CLOCK_SLACK:  # A clock that was ahead set its time.
        return True
    return not (row.next_retry_at and now < row.next_retry_at <= now + MAX_WAIT)
