"""Reads entries, and reads and writes their text, in SQLite."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from feedmill.local.store.database import Database
from feedmill.local.store.deliveries import SqliteDeliveries
from feedmill.local.store.from_rows import read_entry, read_text_row
from feedmill.model import ContentLine, Effects, Entry, Listing, Revision, Status, TextRow
from feedmill.settings import KEPT_REVISIONS
from feedmill.times import LONG_AGO, exact_stamp, optional_stamp, read_stamp, stamp
from feedmill.urls import without_login

# Checked against the tables, since `OR REPLACE` deletes a row without firing its triggers.
UNTRIED_IDS = """SELECT entry_id FROM untried u WHERE EXISTS (SELECT 1 FROM entries WHERE entries.id = u.entry_id)
    AND NOT EXISTS (SELECT 1 FROM entry_content c WHERE c.entry_id = u.entry_id) ORDER BY 1"""


@dataclass(frozen=True)
class SqliteTexts:
    """A `TextStore`."""

    db: Database

    def entry(self, entry_id: str) -> Entry | None:
        row = self.db.row(
            """SELECT e.*, d.*, adopted_key, due_at AS refetch_at, edit_sign
            FROM whole_entries e LEFT JOIN adopted_keys a ON a.entry_id = id
            LEFT JOIN entry_details d ON d.entry_id = id LEFT JOIN refetches r ON r.entry_id = id WHERE id = ?""",
            [entry_id],
        )
        if row is None:
            return None
        feeds = self.db.rows(
            """SELECT feed_url, listed_at FROM feeds LEFT JOIN feed_entries ON entry_id = ?1 AND feed_id = id
            WHERE id IN (?2, ?3) OR id IN (SELECT feed_id FROM feed_entries WHERE entry_id = ?1)
            ORDER BY id != ?2, id""",
            [row["id"], row["first_feed_id"], row["last_feed_id"]],
        )
        first_seen_at = read_stamp(row["first_seen_at"]) or LONG_AGO  # Other tools note no time for a listing.
        return read_entry(row, [Listing(without_login(url), read_stamp(at) or first_seen_at) for url, at in feeds])

    def link(self, entry_id: int) -> tuple[str, str, bool]:
        """Returns the entry's canonical URL, its URL, and whether it is from a feed's past."""
        row = self.db.row(
            "SELECT canonical_url, url, is_backfill FROM entries LEFT JOIN entry_details ON entry_id = id WHERE id = ?",
            [entry_id],
        )
        return (row["canonical_url"] or "", row["url"] or "", bool(row["is_backfill"])) if row else ("", "", False)

    def content(self, entry_id: str) -> TextRow | None:
        row = self.db.row("SELECT * FROM entry_content WHERE entry_id = ?", [entry_id])
        return read_text_row(row) if row else None

    def save_content(self, entry_id: str, content: TextRow, effects: Effects = Effects()) -> None:
        facts = content.facts
        values = {
            "source_url": content.source_url,
            "final_url": content.final_url,
            "http_status": content.http_status,
            "extractor": content.extractor,
            "content_text": content.text,
            "content_hash": content.text_hash,
            "content_length": len(content.text or ""),
            "fetched_at": stamp(content.fetched_at),
            "last_error": content.last_error,
            "retry_count": content.retry_count,
            "next_retry_at": optional_stamp(content.next_retry_at),
            "is_final": content.is_final,
            "status": content.status,
            "created_at": stamp(content.created_at),
            "updated_at": stamp(content.updated_at),
            "page_title": facts.title,
            "page_author": facts.author,
            "page_published_at": optional_stamp(facts.published_at),
            "page_language": facts.language,
            "page_canonical_url": facts.canonical_url,
            "text_format": content.text_format,
            "partial_cause": content.partial,
            "notice": content.notice,
            "commentary": content.commentary,
            "commentary_author": content.commentary_author,
            "faulty_release": content.faulty_release,
            "page_count": content.page_count,
            "revision": content.revision,
            "revision_at": optional_stamp(content.revision_at),
            "reading": content.reading,
            "refetch_wait_seconds": int(content.refetch_wait.total_seconds()),
            "told_to": "\n".join(content.told_to) or None,
        }
        with self.db.transaction() as db:
            # Selected from `entries`, since another tool may have deleted the entry while we fetched it.
            db.execute(
                f"""INSERT INTO entry_content (entry_id, {", ".join(values)})
                SELECT id, {", ".join("?" * len(values))} FROM entries WHERE id = ?
                ON CONFLICT (entry_id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in values)}""",
                [*values.values(), entry_id],
            )
            page = effects.overrides
            overrides = {"title": page.title, "author": page.author, "published_at": optional_stamp(page.published_at)}
            for column, value in overrides.items():
                if value is not None and column in self.db.entry_columns:
                    db.execute(f"UPDATE entries SET {column} = nullif(?, '') WHERE id = ?", [value, entry_id])
            for message in effects.messages:
                SqliteDeliveries(self.db).add(message)
            for past in effects.past_revisions:
                db.execute(
                    "INSERT OR REPLACE INTO revisions SELECT id, ?, ?, ?, ? FROM entries WHERE id = ?",
                    [past.revision, past.title, past.text, stamp(past.got_at), entry_id],
                )
                surplus = "DELETE FROM revisions WHERE entry_id = ? AND revision BETWEEN 2 AND ?"
                db.execute(surplus, [entry_id, content.revision - KEPT_REVISIONS])
            if effects.refetch_seen:
                seen, its = [entry_id, exact_stamp(effects.refetch_seen)], "WHERE entry_id = ?1 AND due_at = ?2"
                if effects.refetch_at:
                    request = [exact_stamp(effects.refetch_at), effects.edit_sign]
                    db.execute(f"UPDATE refetches SET due_at = ?3, edit_sign = ?4 {its}", [*seen, *request])
                else:
                    db.execute(f"DELETE FROM refetches {its}", seen)

    def past_revisions(self, entry_id: str) -> list[Revision]:
        rows = self.db.rows("SELECT * FROM revisions WHERE entry_id = ? ORDER BY revision", [entry_id])
        return [Revision(r["revision"], r["title"], r["text"], datetime.fromisoformat(r["got_at"])) for r in rows]

    def checkpoint(self, entry_id: str) -> bytes | None:
        row = self.db.row("SELECT data FROM checkpoints WHERE entry_id = ?", [entry_id])
        return row[0] if row else None

    def save_checkpoint(self, entry_id: str, data: bytes | None) -> None:
        if data:
            self.db.rows("INSERT OR REPLACE INTO checkpoints SELECT id, ? FROM entries WHERE id = ?", [data, entry_id])
        else:
            self.db.rows("DELETE FROM checkpoints WHERE entry_id = ?", [entry_id])

    def stored_pages(self, entry_id: str) -> bytes | None:
        row = self.db.row("SELECT data FROM stored_pages WHERE entry_id = ?", [entry_id])
        return row[0] if row else None

    def save_stored_pages(self, entry_id: str, data: bytes) -> None:
        self.db.rows("INSERT OR REPLACE INTO stored_pages SELECT id, ? FROM entries WHERE id = ?", [data, entry_id])

    def claim_text(self, fingerprint: str, entry_id: str) -> str | None:
        claim = [fingerprint, entry_id]
        self.db.rows("INSERT OR IGNORE INTO text_claims SELECT ?, id FROM entries WHERE id = ?", claim)
        other = self.db.row(
            "SELECT entry_id FROM text_claims WHERE fingerprint = ? AND entry_id != ? ORDER BY rowid LIMIT 1", claim
        )
        return str(other[0]) if other else None

    def content_lines(self, status: Status | None, limit: int) -> Iterator[ContentLine]:
        for row in self.db.stream(
            f"""SELECT CAST(entry_id AS TEXT), c.status, content_length, retry_count, next_retry_at, http_status,
                extractor, fetched_at, e.title, coalesce(nullif(final_url, ''), source_url), last_error
            FROM entry_content c CROSS JOIN whole_entries e ON e.id = entry_id
            {"WHERE c.status = :status" if status else ""} ORDER BY c.updated_at DESC, entry_id DESC LIMIT :limit""",
            {"status": status, "limit": limit or -1},
        ):
            yield ContentLine(*row)
