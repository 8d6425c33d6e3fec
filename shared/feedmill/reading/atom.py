"""Writes entries as a full-text Atom feed."""

import re
import uuid
from collections.abc import Iterable
from datetime import datetime
from html import escape
from typing import TextIO

from feedmill.local.store.records import Record
from feedmill.reading.stored_markdown import is_markdown, safe_html, without_headline
from feedmill.text.humanize import shown_title
from feedmill.times import stamp
from feedmill.urls import is_web_url
from feedmill.version import VERSION

_ALIGNED = re.compile(r"^[ \t]+(?![-\s]|\d+\. )", re.MULTILINE)


def write_atom(records: Iterable[Record], out: TextIO, title: str, now: datetime) -> None:
    out.write(
        '<?xml version="1.0" encoding="utf-8"?>\n<feed xmlns="http://www.w3.org/2005/Atom">\n'
        f"<id>{_urn(title)}</id>\n<title>{escape(title)}</title>\n<updated>{stamp(now)}</updated>\n"
        f'<generator version="{VERSION}">feedmill</generator>\n'
    )
    for record in records:
        out.write("\n  ".join(_entry(record, now)) + "\n</entry>\n")
    out.write("</feed>\n")


def _entry(record: Record, now: datetime) -> Iterable[str]:
    feed = record.feeds[0] if record.feeds else None
    yield "<entry>"
    yield f"<id>{_urn(record.dedupe_key)}</id>"
    yield f"<title>{escape(shown_title(record.title, record.url))}</title>"
    for relation, url in (("alternate", record.url), ("enclosure", record.enclosure_url)):
        if url and is_web_url(url):
            yield f'<link rel="{relation}" href="{escape(url)}"/>'
    yield f"<updated>{stamp(record.got_at or now)}</updated>"
    if record.published_at:
        yield f"<published>{stamp(record.published_at)}</published>"
    yield f"<author><name>{escape(record.author or (feed.name if feed else 'unknown'))}</name></author>"
    yield from (f'<category term="{escape(name)}"/>' for name in record.categories)
    if feed:
        yield f"<source><title>{escape(feed.name)}</title></source>"
    if record.text and record.summary:
        yield f"<summary>{escape(record.summary)}</summary>"
    yield f'<content type="html">{escape(_content(record), quote=False)}</content>'


def _content(record: Record) -> str:
    text = safe_html(without_headline(record)) if is_markdown(record) else _html(record.body)
    if not record.commentary:
        return text
    return f"<blockquote><p>{escape(record.commentary_credit)}</p>\n{_html(record.commentary)}</blockquote>\n{text}"


def _html(text: str) -> str:
    """Turns plain text into HTML paragraphs. Code keeps its indentation."""
    blocks = (escape(block.strip("\n"), quote=False) for block in text.split("\n\n") if block.strip())
    return "\n".join(
        f"<pre>{block}</pre>" if _ALIGNED.search(block) else "<p>" + block.replace("\n", "<br>\n") + "</p>"
        for block in blocks
    )


def _urn(name: str) -> str:
    """Returns an id that is the same in every export, so that a feed reader shows an entry only once."""
    return uuid.uuid5(uuid.NAMESPACE_URL, name).urn
