"""Recognizes and renders texts that were stored as markdown."""

import re
from functools import cache
from typing import TYPE_CHECKING

from feedmill.local.store.records import Record
from feedmill.settings import TextFormat
from feedmill.text.folding import words
from feedmill.urls import is_web_url

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_HEADLINE = re.compile(r"(#{1,6}) (.*)\n*")
# A lone `#` further down may be a comment in the code of a plain text.
_MARKDOWN_SIGN = re.compile(
    r"\A#{1,6} |\n\n#{2,6} .*\n\n|\]\(https?://|^```|^\| --- \||\*\*\w[^*\n]*\*\*", re.MULTILINE
)
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")


def is_markdown(record: Record) -> bool:
    """Whether the text is markdown. Rows of release 0.1 and of other tools do not say, so their text is examined."""
    if record.text is None or record.text_format:
        return record.text_format is TextFormat.MARKDOWN and record.text is not None
    return bool(_MARKDOWN_SIGN.search(record.text))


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
