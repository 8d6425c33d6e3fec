"""Reads HTML into blocks: paragraphs, headings, list items, table rows and code."""

from feedmill.text.blocks.fragments import html_to_text, literal_text, read_blocks
from feedmill.text.blocks.layout import flow, plain_text
from feedmill.text.blocks.model import HEADINGS, Block, BlockKind, Box, Media, Run
from feedmill.text.blocks.stream import TooManyElements

__all__ = [
    "HEADINGS",
    "Block",
    "BlockKind",
    "Box",
    "Media",
    "Run",
    "TooManyElements",
    "flow",
    "html_to_text",
    "literal_text",
    "plain_text",
    "read_blocks",
]
