"""Lists the newest entries a page at a time, in a time that does not grow with their number."""

from dataclasses import dataclass
from datetime import date

from feedmill.local.store.database import Database
from feedmill.local.store.records import Record, read_records
from feedmill.local.store.schema import ARRIVAL_DAY, ENTRY_DATE
from feedmill.local.store.texts import UNTRIED_IDS
from feedmill.reading.bookmarks import Reader, unread
from feedmill.reading.digest.grouping import group_entries
from feedmill.reading.filters import Condition, Filters, conditions
from feedmill.reading.search.index import catch_up
from feedmill.reading.stored_markdown import is_markdown, without_headline
from feedmill.text.markdown_stripping import without_markup
from feedmill.times import read_stamp

_OPENING_CHARS = 1000


@dataclass(frozen=True)
class LatestStory:
    day: date | None
    """When it came in, in UTC. Another tool's table may not say."""
    lead: Record
    opening: str
    others: tuple[Record, ...]
    """Copies of it, and other reports of its event."""


@dataclass(frozen=True)
class Latest:
    stories: list[LatestStory]
    has_more: bool


def latest_stories(db: Database, filters: Filters, day: date | None, limit: int, offset: int) -> Latest:
    """Lists entries by the day on which they came in, then by their date, grouped as a digest groups them."""
    where = conditions(db, filters)
    if day:  # With `=`, SQLite would sort the day's entries, though the index has them in order.
        where &= Condition(f"{ARRIVAL_DAY} BETWEEN ? AND ?", (str(day), str(day)))
    rows = db.rows(
        f"""SELECT id AS entry_id, {ARRIVAL_DAY} FROM whole_entries WHERE {where.sql}
        ORDER BY {ARRIVAL_DAY} DESC, {ENTRY_DATE} DESC, id DESC LIMIT ? OFFSET ?""",
        [*where.parameters, limit + 1, offset],
    )
    indexes = {row[0]: index for index, row in enumerate(rows[:limit])}
    records = {record.id: record for record in read_records(db, indexes)}
    stories = []
    for story in group_entries(records.values()):
        lead, *others = (records[each] for each in story.ids + story.related)
        came_in = read_stamp(rows[min(indexes[each] for each in story.ids + story.related)][1])
        opening = without_headline(lead)[:_OPENING_CHARS]
        opening = without_markup(opening) if is_markdown(lead) else opening
        stories.append(LatestStory(came_in and came_in.date(), lead, opening, tuple(others)))
    return Latest(stories, len(rows) > limit)


def newest_exported(
    db: Database, filters: Filters, limit: int, offset: int, *, with_failed: bool, with_untried: bool = True
) -> list[int]:
    """Lists what `export` would write, the last first. It only looks at the export's bookmark."""
    if filters.match or filters.exclude or filters.languages:
        catch_up(db, with_languages=bool(filters.languages))
    where = conditions(db, filters) & (unread(db, Reader.EXPORT, filters) if filters.since_last else Condition())
    if not with_failed:
        where &= Condition("entry_id NOT IN (SELECT entry_id FROM entry_content WHERE status = 'failed')")
    untried = f"SELECT entry_id FROM ({UNTRIED_IDS}) WHERE {where.sql} ORDER BY 1 DESC"
    first = [row[0] for row in db.rows(untried, where.parameters)] if with_failed and with_untried else []
    ids = first[offset : offset + limit]
    tried = f"""SELECT entry_id FROM text_log WHERE {where.sql} AND EXISTS (SELECT 1 FROM entries WHERE id = entry_id)
        ORDER BY seq DESC LIMIT ? OFFSET ?"""
    return ids + [row[0] for row in db.rows(tried, [*where.parameters, limit - len(ids), max(0, offset - len(first))])]
