"""Reads HTML that is no whole page, such as a feed item's body. No size or depth makes it fail."""

import re
from contextlib import suppress

from feedmill.text.blocks.layout import plain_text
from feedmill.text.blocks.model import BOXES, BREAK, Attributes, Block
from feedmill.text.blocks.reader import BlockReader
from feedmill.text.blocks.stream import TooDeep, TooManyElements

_CODE_OR_COMMENT = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)", re.IGNORECASE | re.DOTALL)
_BOX_TAGS = re.compile(rf"(?:</?(?:br|{'|'.join(sorted(BOXES))})\b[^>]*+>?)++", re.IGNORECASE)
_ANY_TAG = re.compile("</?[a-zA-Z!][^>]*+>?")
# For each tag that has a meaning, one that is laid out alike and has none.
_MEANINGLESS = {
    **dict.fromkeys(("sup", "sub", "del", "s", "strike"), "span"),
    **dict.fromkeys(("math", "m:math", "mml:math", "mjx-container", "math-renderer"), "span"),
    "td": "th",
    "button": "label",
}


class _LiteralReader(BlockReader):
    def start(self, tag: str, attributes: Attributes) -> None:
        super().start(_MEANINGLESS.get(tag, tag), {"start": attributes.get("start", "")} if tag == "ol" else {})


def read_fragment(html: str, reader_type: type[BlockReader] = BlockReader) -> BlockReader:
    with suppress(TooDeep, TooManyElements):
        (reader := reader_type()).read(html)
        return reader
    (reader := reader_type()).read(flattened(html))
    return reader


def read_blocks(html: str) -> list[Block]:
    return read_fragment(html).blocks


def html_to_text(html: str) -> str:
    return plain_text(read_blocks(html))


def literal_text(html: str) -> str:
    """Returns the characters as they stand, so 10<sup>5</sup> is 105. Stored hashes rest on it: it must not change."""
    return plain_text(read_fragment(html, _LiteralReader).blocks)


def flattened(html: str) -> str:
    """Removes all elements, and keeps the words and paragraph breaks."""
    return _ANY_TAG.sub("", _BOX_TAGS.sub(BREAK * 2, _CODE_OR_COMMENT.sub("", html))).replace("<", "&lt;")
