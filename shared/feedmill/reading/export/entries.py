"""Which entries an export takes."""

from dataclasses import replace

from feedmill.local.store.database import Database
from feedmill.local.store.texts import UNTRIED_IDS
from feedmill.reading.bookmarks import Batch, Reader, take_batch
from feedmill.reading.filters import Filters, conditions
from feedmill.reading.notes import Note, unheard


def export_batch(db: Database, filters: Filters, note: Note = unheard, *, with_untried: bool) -> Batch:
    """An entry that has not been tried has no time to go by, so `--since` leaves it out."""
    batch = take_batch(db, Reader.EXPORT, filters, note)
    if not with_untried or filters.since or filters.since_last:
        return batch
    where = conditions(db, filters)
    untried = f"SELECT id AS entry_id FROM entries WHERE id IN ({UNTRIED_IDS})"
    rows = db.rows(f"SELECT entry_id FROM ({untried}) WHERE {where.sql} ORDER BY 1", where.parameters)
    return replace(batch, entry_ids=list(dict.fromkeys([*batch.entry_ids, *(entry_id for (entry_id,) in rows)])))
