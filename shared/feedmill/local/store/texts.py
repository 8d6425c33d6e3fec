"""Entries' text in SQLite."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from feedmill import times
from feedmill.local.store.database import Database
from feedmill.local.store.deliveries import SqliteDeliveries
from feedmill.local.store.entries import as_feed_said
from feedmill.model import BodySource, ContentLine, Delivery, Entry, PageFacts, PageOverrides, Status, TextRow
from feedmill.settings import TextFormat
from feedmill.text.plain import one_line
from feedmill.times import optional_stamp, read_stamp, stamp
from feedmill.urls import without_login

# Checked against the tables, since `OR REPLACE` deletes a row without firing its triggers.
UNTRIED_IDS = """SELECT entry_id FROM untried u WHERE EXISTS (SELECT 1 FROM entries WHERE entries.id = u.entry_id)
    AND NOT EXISTS (SELECT 1 FROM entry_content c WHERE c.entry_id = u.entry_id) ORDER BY 1"""
_AS_THEY_ARE = ("notice", "commentary", "commentary_author", "faulty_release")
_MARKUP = re.compile(r"</[a-z]\w*>|<(?:p|br|img)[\s/>]|&#?\w+;", re.IGNORECASE)


def without_markup(text: str) -> str:
    """Other tools store a summary as its feed wrote it, which may be HTML."""
    if not _MARKUP.search(text):
        return text
    from feedmill.text.blocks import html_to_text  # Seldom needed, and slow to import.

    return html_to_text(text)


def text_of(value: object) -> str:
    """SQLite lets other tools put a value of any type in any column."""
    return value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)


def categories_of(stored: object) -> tuple[str, ...]:
    try:
        names = json.loads(text_of(stored))
    except ValueError:
        return ()
    return tuple(one_line(text_of(name)) for name in names) if isinstance(names, list) else ()


@dataclass(frozen=True)
class SqliteTexts:
    """A `TextStore`."""

    db: Database

    def entry(self, entry_id: str) -> Entry | None:
        row = self.db.row(
            "SELECT * FROM whole_entries LEFT JOIN entry_details ON entry_id = id WHERE id = ?", [entry_id]
        )
        if row is None:
            return None
        feeds = self.db.rows(
            """SELECT feed_url FROM feeds
            WHERE id IN (?2, ?3) OR id IN (SELECT feed_id FROM feed_entries WHERE entry_id = ?1)
            ORDER BY id != ?2, id""",
            [row["id"], row["first_feed_id"], row["last_feed_id"]],
        )
        summary = str(row["summary"] or "")
        credited = text_of(row["author"])
        author = as_feed_said(row["raw_entry_json"]).get("author", "") if row["story_key"] else credited
        return Entry(
            id=str(row["id"]),
            url=row["url"] or "",
            canonical_url=row["canonical_url"] or "",
            title=str(row["title"] or ""),
            summary=summary if row["story_key"] else without_markup(summary),
            body_html=row["body_html"] or "",
            body_source=BodySource(row["body_source"] or BodySource.NONE),
            shares_page=bool(row["shares_page"]),
            feed_urls=tuple(without_login(url) for (url,) in feeds),
            author=author,
            page_author=credited if credited != author else None,
            published_at=read_stamp(row["published_at"]),
            first_seen_at=read_stamp(row["first_seen_at"]),
            categories=categories_of(row["categories"]),
            enclosure_url=row["enclosure_url"] or "",
            transcript_url=row["transcript_url"] or "",
            **{name: bool(row[name]) for name in ("is_media", "is_bare_link", "is_backfill")},
        )

    def link(self, entry_id: int) -> tuple[str, str, bool]:
        """The entry's canonical URL, its URL, and whether it is from a feed's past."""
        row = self.db.row(
            "SELECT canonical_url, url, is_backfill FROM entries LEFT JOIN entry_details ON entry_id = id WHERE id = ?",
            [entry_id],
        )
        return (row["canonical_url"] or "", row["url"] or "", bool(row["is_backfill"])) if row else ("", "", False)

    def content(self, entry_id: str) -> TextRow | None:
        row = self.db.row("SELECT * FROM entry_content WHERE entry_id = ?", [entry_id])
        if row is None:
            return None
        now = times.now()
        return TextRow(
            status=Status.READY if row["status"] == Status.READY else Status.FAILED,
            source_url=row["source_url"],
            fetched_at=read_stamp(row["fetched_at"]) or now,
            created_at=read_stamp(row["created_at"]) or now,
            updated_at=read_stamp(row["updated_at"]) or now,
            extractor=row["extractor"],
            final_url=row["final_url"],
            http_status=row["http_status"],
            text=row["content_text"],
            text_hash=row["content_hash"],
            last_error=row["last_error"],
            retry_count=row["retry_count"],
            next_retry_at=read_stamp(row["next_retry_at"]),
            is_final=bool(row["is_final"]),
            facts=PageFacts(
                row["page_title"],
                row["page_author"],
                read_stamp(row["page_published_at"]),
                row["page_language"],
                row["page_canonical_url"],
            ),
            text_format=TextFormat(row["text_format"]) if row["text_format"] else None,
            partial=row["partial_cause"],
            **{name: row[name] for name in _AS_THEY_ARE},
        )

    def save_content(
        self,
        entry_id: str,
        content: TextRow,
        overrides: PageOverrides = PageOverrides(),
        deliveries: Sequence[Delivery] = (),
    ) -> None:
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
            **{name: getattr(content, name) for name in _AS_THEY_ARE},
        }
        with self.db.transaction() as db:
            # Selected from `entries`, since another tool may have deleted the entry while we fetched it.
            db.execute(
                f"""INSERT INTO entry_content (entry_id, {", ".join(values)})
                SELECT id, {", ".join("?" * len(values))} FROM entries WHERE id = ?
                ON CONFLICT (entry_id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in values)}""",
                [*values.values(), entry_id],
            )
            credited = {**vars(overrides), "published_at": optional_stamp(overrides.published_at)}
            for column, value in credited.items():
                if value is not None and column in self.db.entry_columns:
                    db.execute(f"UPDATE entries SET {column} = nullif(?, '') WHERE id = ?", [value, entry_id])
            for owed in deliveries:
                SqliteDeliveries(self.db).save(owed)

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
