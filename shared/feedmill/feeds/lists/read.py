"""Reads a list of feeds, whether it is OPML, a table or plain URLs."""

import re
from dataclasses import replace

from feedmill.errors import BadInput
from feedmill.feeds.lists.tables import read_table
from feedmill.model import Source
from feedmill.settings import MAX_LIST_BYTES
from feedmill.text.plain import one_line
from feedmill.text.to_utf8 import to_utf8
from feedmill.urls import is_source_url

_SPREADSHEET_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UTF_8_DECLARED = re.compile(rb"""encoding=["']utf-8["']""", re.IGNORECASE)
_FEED_SCHEME = re.compile(r"^(?:feed|itpc|pcast|podcast):(?://)?(?P<inner>https?://)?", re.IGNORECASE)


def read_list(data: bytes, name: str) -> list[Source]:
    """Returns the list's feeds in order. A line whose URL is unusable stays in, so that the crawl reports it."""
    name = one_line(name)
    if len(data) > MAX_LIST_BYTES:
        raise BadInput(f"{name} is over the limit of {MAX_LIST_BYTES:,} bytes for a list. Split it.")
    # An editor that saves in a Windows code page leaves an OPML file's declaration as it was.
    text = to_utf8(_UTF_8_DECLARED.sub(b"", data, count=1), None).decode(errors="replace")
    if data.startswith(_SPREADSHEET_STARTS):
        raise BadInput(f"{name} lists no feed: it is a workbook or an archive, not text. Save it as CSV.")
    if re.match(r"\s*<(?!(?:page\+)?https?:)", text):
        from feedmill.feeds.lists.opml import read_opml

        sources, advice = read_opml(text), "An OPML file needs an outline with an xmlUrl for each."
    else:
        sources, advice = read_table(text, name), "Give one http(s) URL a line, or name<TAB>url[<TAB>domain]."
    sources = [replace(source, url=_FEED_SCHEME.sub(_web_scheme, source.url)) for source in sources]
    if not any(is_source_url(source.url) for source in sources):
        raise BadInput(f"{name} lists no feed. {advice}")
    return sources


def _web_scheme(found: re.Match[str]) -> str:
    return found["inner"] or "http://"
