"""Decodes SQLite's rows into entries and text rows, whichever tool stored them."""

import json
import re
import sqlite3
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from feedmill.model import (
    BodySource,
    EditSign,
    Entry,
    Heading,
    Item,
    Listing,
    PageFacts,
    PageOverrides,
    Status,
    TextRow,
)
from feedmill.settings import TextFormat
from feedmill.text.plain import one_line
from feedmill.times import LONG_AGO, read_stamp

Columns = dict[str, Any]

_FORMATS = {each.value: each for each in TextFormat}
_MARKUP = re.compile(r"</[a-z]\w*>|<(?:p|br|img)[\s/>]|&#?\w+;", re.IGNORECASE)


def read_entry(row: sqlite3.Row | Columns, listings: Sequence[Listing] = ()) -> Entry:
    """Decodes the columns of `entries` and `entry_details`. One that the query left out counts as NULL.

    `raw_entry_json` has what the feed said, and the columns have the page's corrections.
    """
    get = columns_of(row).get
    is_ours = bool(get("story_key"))
    shown = Heading(
        text_of(get("guid")), text_of(get("url")), "", text_of(get("title")), read_stamp(get("published_at"))
    )
    heading, author, shown_author = shown, text_of(get("author")), text_of(get("author"))
    if is_ours and (said := as_feed_said(get("raw_entry_json"))):
        guid, date = said.get("written_id", shown.guid), read_stamp(said.get("published"))
        heading, author = Heading(guid, shown.link, "", said.get("title", ""), date), said.get("author", "")
    item = Item(
        heading,
        resolved_guid=shown.guid,
        author=author,
        updated_at=read_stamp(get("updated_at")),
        categories=_categories(get("categories")),
        enclosure_url=get("enclosure_url") or "",
        summary=text_of(get("summary")) if is_ours else _without_markup(text_of(get("summary"))),
        body_html=get("body_html") or "",
        body_source=BodySource(get("body_source") or BodySource.NONE),
        is_media=bool(get("is_media")),
        transcript_url=get("transcript_url") or "",
        is_bare_link=bool(get("is_bare_link")),
        language=get("feed_language") or "",
    )
    return Entry(
        story_key=get("story_key") or get("adopted_key") or "",
        item=item,
        canonical_url=text_of(get("canonical_url")),
        has_own_guid=text_of(get("dedupe_key")).startswith("guid:"),
        shares_page=bool(get("shares_page")),
        is_backfill=bool(get("is_backfill")),
        id=str(row["id"]),
        listings=tuple(listings),
        overrides=PageOverrides(
            shown.title if shown.title != heading.title else None,
            shown_author if shown_author != author else None,
            shown.date if shown.date != heading.date else None,
        ),
        item_feed_url=get("item_feed_url") or "",
        refetch_at=read_stamp(get("refetch_at")),
        edit_sign=EditSign(row["edit_sign"]) if get("edit_sign") else None,
        edits=get("edits") or 0,
    )


def read_text_row(row: sqlite3.Row | Columns) -> TextRow | None:
    """Decodes the columns of `entry_content`, or returns None if the entry is untried. Those left out count as NULL."""
    get = columns_of(row).get
    if get("status") is None:
        return None
    fetched_at = read_stamp(get("fetched_at")) or LONG_AGO
    return TextRow(
        status=Status.READY if get("status") == Status.READY else Status.FAILED,
        source_url=text_of(get("source_url")),
        fetched_at=fetched_at,
        created_at=read_stamp(get("created_at")) or fetched_at,
        updated_at=read_stamp(get("updated_at")) or fetched_at,
        extractor=text_of(get("extractor")),
        final_url=text_of(get("final_url")) or None,
        http_status=get("http_status"),
        text=text_of(get("content_text")) or None,
        text_hash=text_of(get("content_hash")) or None,
        last_error=text_of(get("last_error")) or None,
        retry_count=get("retry_count") or 0,
        next_retry_at=read_stamp(get("next_retry_at")),
        is_final=bool(get("is_final")),
        facts=PageFacts(
            get("page_title"),
            get("page_author"),
            read_stamp(get("page_published_at")),
            get("page_language"),
            get("page_canonical_url"),
        ),
        text_format=_FORMATS.get(get("text_format") or ""),
        partial=get("partial_cause"),
        notice=get("notice"),
        commentary=get("commentary"),
        commentary_author=get("commentary_author"),
        faulty_release=get("faulty_release"),
        page_count=get("page_count") or 1,
        revision=get("revision") or 1,
        revision_at=read_stamp(get("revision_at")),
        reading=get("reading"),
        refetch_wait=timedelta(seconds=get("refetch_wait_seconds") or 0),
        told_to=tuple((get("told_to") or "").splitlines()),
    )


def as_feed_said(raw_entry_json: object) -> dict[str, str]:
    """Reads `raw_entry_json`. The result is empty if another tool has put something else there."""
    try:
        said = json.loads(text_of(raw_entry_json)) if raw_entry_json else {}
        return {name: value for name, value in said.items() if isinstance(value, str)}
    except (ValueError, AttributeError):
        return {}


def text_of(value: object) -> str:
    """Turns a column's value into text. SQLite lets other tools put a value of any type in any column."""
    return value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)


def columns_of(row: sqlite3.Row | Columns) -> Columns:
    return row if isinstance(row, dict) else dict(zip(row.keys(), row, strict=True))


def _categories(stored: object) -> tuple[str, ...]:
    try:
        names = json.loads(text_of(stored)) if stored and stored != "[]" else []
    except ValueError:
        return ()
    return tuple(one_line(text_of(name)) for name in names) if isinstance(names, list) else ()


def _without_markup(summary: str) -> str:
    """Turns a summary into plain text. Other tools store it as its feed wrote it, which may be HTML."""
    if not _MARKUP.search(summary):
        return summary
    from feedmill.text.blocks import html_to_text  # Seldom needed, and slow to import.

    return html_to_text(summary)
