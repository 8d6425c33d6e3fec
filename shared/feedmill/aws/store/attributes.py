"""Encodes the model's records as attributes of the table's items, and decodes them. These names are a stored format."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta

from feedmill.aws.store.keys import DueKind, cut
from feedmill.aws.store.table import Row
from feedmill.model import (
    BodySource,
    ContentLine,
    EditSign,
    Entry,
    Feed,
    Heading,
    Item,
    Listing,
    NewEntry,
    PageFacts,
    PageOverrides,
    Revision,
    Status,
    TextRow,
)
from feedmill.settings import TextFormat
from feedmill.times import exact_stamp, optional_stamp, read_stamp, stamp

_MAX_COMMENTARY_BYTES = 200_000  # Room for the longest commentary, in any script.


def poll_row(feed: Feed) -> Row:
    """Encodes what a poll changes in a feed's item."""
    return _cut(
        title=feed.title,
        site_url=feed.site_url,
        moved_to=feed.moved_to,
        etag=feed.etag,
        last_modified=feed.last_modified,
        body_hash=feed.body_hash,
        ttl_seconds=feed.ttl_seconds,
        entry_gap_seconds=feed.entry_gap_seconds,
        checked_at=feed.checked_at and exact_stamp(feed.checked_at),
        success_at=feed.success_at and exact_stamp(feed.success_at),
        new_entry_at=optional_stamp(feed.new_entry_at),
        http_status=feed.http_status,
        error=feed.error,
        failures=feed.failures,
        notice=feed.notice,
    ) | ({"echoed": json.dumps(feed.echoed)} if feed.echoed else {})


def read_feed(row: Row) -> Feed:
    return Feed(
        id=row["sk"],
        url=row["url"],
        login=row.get("login", ""),
        name=row.get("name", ""),
        domain=row.get("domain", ""),
        folders=tuple(row["folders"].split("\n")) if row.get("folders") else (),
        is_active=row["is_active"],
        title=row.get("title"),
        site_url=row.get("site_url"),
        moved_to=row.get("moved_to"),
        etag=row.get("etag"),
        last_modified=row.get("last_modified"),
        body_hash=row.get("body_hash"),
        ttl_seconds=row.get("ttl_seconds", 0),
        entry_gap_seconds=row.get("entry_gap_seconds", 0),
        checked_at=read_stamp(row.get("checked_at")),
        success_at=read_stamp(row.get("success_at")),
        new_entry_at=read_stamp(row.get("new_entry_at")),
        due_at=read_stamp(row.get("due_at")),
        http_status=row.get("http_status"),
        error=row.get("error"),
        failures=row.get("failures", 0),
        notice=row.get("notice"),
        echoed=tuple(map(tuple, json.loads(row.get("echoed", "[]")))),
        listed_by=row.get("listed_by", ""),
    )


def packed_folders(folders: tuple[str, ...]) -> str:
    return cut("\n".join(folders))


def content_row(content: TextRow) -> Row:
    """Encodes a row for the entry's state. The text and the page's facts have an item of their own."""
    return _cut(
        status=content.status,
        source_url=content.source_url,
        fetched_at=stamp(content.fetched_at),
        created_at=stamp(content.created_at),
        updated_at=stamp(content.updated_at),
        extractor=content.extractor,
        final_url=content.final_url,
        http_status=content.http_status,
        content_hash=content.text_hash,
        content_length=len(content.text or ""),
        last_error=content.last_error,
        retry_count=content.retry_count,
        next_retry_at=optional_stamp(content.next_retry_at),
        is_final=content.is_final or None,
        text_format=content.text_format,
        partial=content.partial,
        notice=content.notice,
        commentary_author=content.commentary_author,
        faulty_release=content.faulty_release,
        page_count=content.page_count if content.page_count > 1 else None,
        text_revision=content.revision if content.revision > 1 else None,  # `revision` counts the state's writes.
        revision_at=optional_stamp(content.revision_at),
        reading=content.reading,
        refetch_wait_seconds=int(content.refetch_wait.total_seconds()) or None,
        told_to="\n".join(content.told_to) or None,
    ) | {"commentary": content.commentary and cut(content.commentary, _MAX_COMMENTARY_BYTES)}


def facts_row(facts: PageFacts) -> Row:
    return _cut(
        title=facts.title,
        author=facts.author,
        published_at=optional_stamp(facts.published_at),
        language=facts.language,
        canonical_url=facts.canonical_url,
    )


def read_content(state: Row, text_item: Row | None = None, text: str | None = None) -> TextRow | None:
    """Decodes an entry's row, or returns None if the entry is untried."""
    if "status" not in state:
        return None
    facts = text_item or {}
    return TextRow(
        status=Status(state["status"]),
        source_url=state["source_url"],
        fetched_at=datetime.fromisoformat(state["fetched_at"]),
        created_at=datetime.fromisoformat(state["created_at"]),
        updated_at=datetime.fromisoformat(state["updated_at"]),
        extractor=state["extractor"],
        final_url=state.get("final_url"),
        http_status=state.get("http_status"),
        text=text,
        text_hash=state.get("content_hash") if text is not None else None,
        last_error=state.get("last_error"),
        retry_count=state["retry_count"],
        next_retry_at=read_stamp(state.get("next_retry_at")),
        is_final=state.get("is_final", False),
        facts=PageFacts(
            facts.get("title"),
            facts.get("author"),
            read_stamp(facts.get("published_at")),
            facts.get("language"),
            facts.get("canonical_url"),
        ),
        text_format=TextFormat(state["text_format"]) if "text_format" in state else None,
        partial=state.get("partial"),
        notice=state.get("notice"),
        commentary=state.get("commentary"),
        commentary_author=state.get("commentary_author"),
        faulty_release=state.get("faulty_release"),
        page_count=state.get("page_count", 1),
        revision=state.get("text_revision", 1),
        revision_at=read_stamp(state.get("revision_at")),
        reading=state.get("reading"),
        refetch_wait=timedelta(seconds=state.get("refetch_wait_seconds", 0)),
        told_to=tuple(state.get("told_to", "").splitlines()),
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


def overrides_row(overrides: PageOverrides) -> Row:
    """Encodes overrides for the entry's state, whose title is the feed's until a page corrects it."""
    published_at = optional_stamp(overrides.published_at)
    return _cut(title=overrides.title, credited_author=overrides.author, credited_at=published_at)


def read_refetch_at(state: Row) -> datetime | None:
    """Decodes a request for a refetch. Release 0.2 made one by making a tried entry due without a retry time."""
    is_queued = "due_at" in state and not state["due_shard"].startswith(DueKind.FAULTY)
    is_old_request = is_queued and "status" in state and "next_retry_at" not in state
    return read_stamp(state.get("refetch_at") or (state["updated_at"] if is_old_request else None))


def encode_item(entry: NewEntry) -> bytes:
    """Encodes what the feed said, without the body's plain text, which only the crawl's markdown needs."""
    item, heading = entry.item, entry.item.heading
    record = {
        "story_key": entry.story_key,
        "item": {
            "heading": {
                "guid": heading.guid,
                "link": heading.link,
                "written_link": heading.written_link,
                "title": heading.title,
                "date": optional_stamp(heading.date),
            },
            "resolved_guid": item.resolved_guid,
            "author": item.author,
            "updated_at": optional_stamp(item.updated_at),
            "categories": item.categories,
            "enclosure_url": item.enclosure_url,
            "summary": item.summary,
            "body_html": item.body_html,
            "body_source": item.body_source,
            "is_media": item.is_media,
            "transcript_url": item.transcript_url,
            "is_bare_link": item.is_bare_link,
            "language": item.language,
        },
        "canonical_url": entry.canonical_url,
        "has_own_guid": entry.has_own_guid,
        "shares_page": entry.shares_page,
    }
    return json.dumps(record, ensure_ascii=False).encode(errors="replace")


def read_entry(state: Row, item_data: bytes, later_listings: Sequence[Row] = ()) -> Entry:
    record = json.loads(item_data)
    item, heading = record["item"], record["item"]["heading"]
    listed = [(state["first_seen_at"], state["feed_url"])]
    listed += sorted((row["listed_at"], row["feed_url"]) for row in later_listings)
    return Entry(
        story_key=record["story_key"],
        item=Item(
            Heading(
                heading["guid"], heading["link"], heading["written_link"], heading["title"], read_stamp(heading["date"])
            ),
            resolved_guid=item["resolved_guid"],
            author=item["author"],
            updated_at=read_stamp(item["updated_at"]),
            categories=tuple(item["categories"]),
            enclosure_url=item["enclosure_url"],
            summary=item["summary"],
            body_html=item["body_html"],
            body_source=BodySource(item["body_source"]),
            is_media=item.get("is_media", False),
            transcript_url=item.get("transcript_url", ""),
            is_bare_link=item.get("is_bare_link", False),
            language=item.get("language", ""),
        ),
        canonical_url=record["canonical_url"],
        has_own_guid=record["has_own_guid"],
        shares_page=record["shares_page"],
        is_backfill=state.get("is_backfill", False),
        id=state["entry_id"],
        listings=tuple(Listing(url, datetime.fromisoformat(time)) for time, url in listed),
        overrides=PageOverrides(
            None if state["title"] == cut(heading["title"]) else state["title"],
            state.get("credited_author"),
            read_stamp(state.get("credited_at")),
        ),
        item_feed_url=state.get("item_feed_url", ""),
        refetch_at=read_refetch_at(state),
        edit_sign=EditSign(state["edit_sign"]) if "edit_sign" in state else None,
        edits=state.get("edits", 0),
    )


def encode_revision(past: Revision) -> bytes:
    record = {"revision": past.revision, "title": past.title, "text": past.text, "got_at": stamp(past.got_at)}
    return json.dumps(record, ensure_ascii=False).encode(errors="replace")


def read_revision(data: bytes) -> Revision:
    record = json.loads(data)
    return Revision(record["revision"], record["title"], record["text"], datetime.fromisoformat(record["got_at"]))


def _cut(**values: object) -> Row:
    return {name: cut(value) if isinstance(value, str) else value for name, value in values.items()}
