"""What a database says of its entries, without reading their texts."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from feedmill import times
from feedmill.local.store.database import Database
from feedmill.local.store.records import LONG_AGO
from feedmill.local.store.texts import UNTRIED_IDS, text_of
from feedmill.model import EntryState, Status
from feedmill.settings import CHART_DAYS
from feedmill.times import read_stamp

_LATEST_ENTRIES = 20
_ORIGIN = "substr({0}, 1, 7 + instr(substr({0}, 9) || '/', '/'))".format("coalesce(nullif(canonical_url, ''), url)")
# Another tool's table may not say when an entry came.
_DAY = "substr(coalesce(first_seen_at, (SELECT got_at FROM text_log WHERE entry_id = e.id)), 1, 10)"
# Nearly all rows are ready and have no more to say. Their columns lie behind their texts, so we leave them unread.
_NOTABLE_IDS = """SELECT entry_id FROM entry_content WHERE status = 'failed'
    UNION SELECT entry_id FROM entry_content WHERE partial_cause IS NOT NULL OR notice IS NOT NULL"""


def entry_groups(db: Database) -> Iterator[tuple[EntryState, int]]:
    """Entries of one origin, day and state, and their number. All days before the chart's count as one."""
    before_chart = (times.now() - timedelta(days=CHART_DAYS)).date().isoformat()
    for origin, day, is_untried, status, error, tries, partial, notice, _, retry_at, count in db.stream(
        f"""SELECT {_ORIGIN}, max({_DAY}, ?), e.id IN ({UNTRIED_IDS}), status, last_error, retry_count,
            partial_cause, notice, next_retry_at IS NULL, max(next_retry_at), count(*)
        FROM whole_entries e LEFT JOIN entry_content ON entry_id = CASE WHEN e.id IN ({_NOTABLE_IDS}) THEN e.id END
        GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9""",
        [before_chart],
    ):
        state = EntryState(
            id="",
            url=text_of(origin),
            first_seen_at=read_stamp(day) or LONG_AGO,
            status=None if is_untried else Status.FAILED if status == Status.FAILED else Status.READY,
            last_error=text_of(error),
            retry_count=tries or 0,
            next_retry_at=read_stamp(retry_at),
            partial=partial,
            notice=notice,
        )
        yield state, count


def latest_entry_at(db: Database, feed_id: str) -> datetime | None:
    """By the feed's own dates, so that a feed which died years before we subscribed is seen to be quiet."""
    newest = f"ORDER BY 1 DESC LIMIT {_LATEST_ENTRIES}"
    ((latest,),) = db.rows(
        f"""SELECT max(CASE WHEN published_at GLOB '????-??-??T*' THEN published_at ELSE first_seen_at END)
        FROM whole_entries WHERE id IN (
            SELECT * FROM (SELECT id FROM whole_entries WHERE first_feed_id = ?1 {newest})
            UNION ALL SELECT * FROM (SELECT id FROM whole_entries WHERE last_feed_id = ?1 {newest})
            UNION ALL SELECT * FROM (SELECT entry_id FROM feed_entries WHERE feed_id = ?1 {newest}))""",
        [int(feed_id)],
    )
    return read_stamp(latest)
