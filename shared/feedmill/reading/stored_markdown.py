"""Recognizes and renders texts that were stored as markdown."""

import re
from functools import cache
from typing import TYPE_CHECKING

from feedmill.local.store.records import Record
from feedmill.text import markdown_stripping
from feedmill.text.folding import words
from feedmill.urls import is_web_url

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_HEADLINE = re.compile(r"(#{1,6}) (.*)\n*")
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")


def is_markdown(record: Record) -> bool:
    return record.text is not None and markdown_stripping.is_markdown(record.text, record.text_format)


def without_headline(record: Record) -> str:
    """Returns the body without its headline, for showing under the entry's title."""
    body = record.body.strip()
    if (heading := _HEADLINE.match(body)) and is_markdown(record) and body[heading.end() :]:
        is_title = words(_LINK_TARGET.sub("", heading[2])) == words(record.title)
        if is_title or (heading[1] == "#" and record.title):
            return body[heading.end() :]
    return body.removeprefix(f"{record.title}\n").lstrip("\n")


def safe_html(markdown: str) -> str:
    """Renders markdown as HTML. Raw HTML is escaped, and links and images must be http(s)."""
    return str(_renderer().render(markdown)).strip()


@cache
def _renderer() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Slow to import.

    class WebOnly(MarkdownIt):
        def validateLink(self, url: str) -> bool:  # noqa: N802
            return is_web_url(url)

    return WebOnly("commonmark", {"html": False}).enable(["table", "strikethrough"])
