"""The model's records as attributes of the table's items, and back."""

import json
from dataclasses import asdict, fields, replace
from datetime import datetime
from typing import Any

from feedmill import times
from feedmill.aws.store.keys import cut
from feedmill.aws.store.table import Row
from feedmill.model import (
    BodySource,
    ContentLine,
    Entry,
    EntryState,
    Feed,
    Heading,
    Item,
    NewEntry,
    PageFacts,
    PageOverrides,
    Status,
    StoredEntry,
    TextRow,
)
from feedmill.settings import TextFormat

_MAX_COMMENTARY_BYTES = 100_000


def feed_row(feed: Feed) -> Row:
    row = _row(vars(feed))
    for name in ("checked_at", "success_at"):
        row[name] = (time := getattr(feed, name)) and times.exact_stamp(time)
    return row


def read_feed(row: Row) -> Feed:
    folders = tuple(row["folders"].split("\n")) if row.get("folders") else ()
    return Feed(**{**_fields(Feed, row), "id": row["sk"], "folders": folders})


def packed_folders(folders: tuple[str, ...]) -> str:
    return cut("\n".join(folders))


def content_row(content: TextRow) -> Row:
    """For the entry's state, so without the text and the page's facts."""
    row = _row({name: value for name, value in vars(content).items() if name not in ("text", "facts")})
    row["content_hash"] = row.pop("text_hash")
    row["commentary"] = content.commentary and cut(content.commentary, _MAX_COMMENTARY_BYTES)
    return {**row, "content_length": len(content.text or ""), "is_final": content.is_final or None}


def overrides_row(overrides: PageOverrides) -> Row:
    row = _row({"title": overrides.title, "credited_author": overrides.author, "credited_at": overrides.published_at})
    return {name: value for name, value in row.items() if value is not None}


def read_overrides(state: Row, heading: Heading) -> PageOverrides:
    """The state's title is the feed's until a page corrects it."""
    title = None if state["title"] == cut(heading.title) else state["title"]
    return PageOverrides(title, state.get("credited_author"), times.read_stamp(state.get("credited_at")))


def facts_row(facts: PageFacts) -> Row:
    return _row(vars(facts))


def read_content(state: Row, text_row: Row, text: str | None) -> TextRow:
    text_format = TextFormat(state["text_format"]) if "text_format" in state else None
    return TextRow(
        **{**_fields(TextRow, state), "status": Status(state["status"]), "text_format": text_format},
        text=text,
        text_hash=state.get("content_hash") if text is not None else None,
        facts=PageFacts(**_fields(PageFacts, text_row)),
    )


def read_line(state: Row) -> ContentLine:
    return ContentLine(
        entry_id=state["entry_id"],
        status=state["status"],
        chars=state["content_length"],
        retry_count=state["retry_count"],
        next_retry_at=state.get("next_retry_at"),
        http_status=state.get("http_status"),
        extractor=state["extractor"],
        fetched_at=state["fetched_at"],
        title=state.get("title"),
        url=state.get("final_url") or state["source_url"],
        last_error=state.get("last_error"),
    )


def read_entry_state(state: Row) -> EntryState:
    status = Status(state["status"]) if "status" in state else None
    known = {"id": state["entry_id"], "url": state["source_url"], "status": status}
    return EntryState(**{**_fields(EntryState, state), **known})


def read_entry(entry_id: str, stored: StoredEntry) -> Entry:
    entry, item, overrides = stored.entry, stored.entry.item, stored.overrides
    return Entry(
        id=entry_id,
        url=item.heading.link,
        canonical_url=entry.canonical_url,
        title=overrides.title or item.heading.title,
        summary=item.summary,
        body_html=item.body_html,
        body_source=item.body_source,
        shares_page=entry.shares_page,
        feed_urls=tuple(listing.feed_url for listing in stored.listings),
        author=item.author,
        published_at=overrides.published_at or item.heading.date,
        first_seen_at=stored.listings[0].listed_at.replace(microsecond=0),
        categories=item.categories,
        enclosure_url=item.enclosure_url,
        is_media=item.is_media,
        transcript_url=item.transcript_url,
        is_bare_link=item.is_bare_link,
        is_backfill=entry.is_backfill,
        page_author=None if overrides.author == item.author else overrides.author,
    )


def encode_entry(entry: NewEntry) -> bytes:
    """Without the body's plain text, which only the crawl's markdown needs."""
    entry = replace(entry, item=replace(entry.item, body=""))
    return json.dumps(asdict(entry), default=times.stamp, ensure_ascii=False).encode(errors="replace")


def decode_entry(data: bytes) -> NewEntry:
    entry = json.loads(data)
    item, heading = entry["item"], entry["item"]["heading"]
    heading["date"] = times.read_stamp(heading["date"])
    item.update(
        heading=Heading(**heading),
        updated_at=times.read_stamp(item["updated_at"]),
        categories=tuple(item["categories"]),
        body_source=BodySource(item["body_source"]),
    )
    return NewEntry(**{**entry, "item": Item(**item)})


def _row(values: dict[str, Any]) -> Row:
    return {name: _attribute(value) for name, value in values.items()}


def _attribute(value: object) -> object:
    if isinstance(value, datetime):
        return times.stamp(value)
    return cut(value) if isinstance(value, str) else value


def _fields(record: Any, row: Row) -> dict[str, Any]:
    """The record's fields that the item holds. The name of every time ends in `_at`."""
    names = [field.name for field in fields(record) if field.name in row]
    return {name: times.read_stamp(row[name]) if name.endswith("_at") else row[name] for name in names}
