"""Lays out runs and blocks as lines of text."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from feedmill.text.blocks.model import BREAK, Block, BlockKind, Run
from feedmill.text.plain import printable


def flow(runs: Sequence[Run]) -> str:
    return collapsed("".join([run.text for run in runs]))


def collapsed(text: str) -> str:
    """Collapses white space as a browser does."""
    text = text.strip()
    if text.isprintable() and "  " not in text:
        return text
    if BREAK in text:
        text = re.sub("\n{3,}", "\n\n", "\n".join([" ".join(line.split()) for line in text.split(BREAK)]))
    else:
        text = " ".join(text.split())
    return text if text.isprintable() else printable(text).strip()


def laid_out(block: Block, text: str) -> str:
    """Indents the text under its list item's bullet."""
    indent = block.box.indent
    if not indent:
        return text
    return indent[: len(indent) - len(block.bullet)] + block.bullet + text.replace("\n", "\n" + indent)


def in_one_table(before: Block, block: Block) -> bool:
    return block.kind is before.kind is BlockKind.ROW and block.box.parent is before.box.parent


def join_blocks(blocks: Sequence[Block], write: Callable[[Block], str]) -> str:
    """Joins blocks with a blank line, but the items of one list and the rows of one table with a line break."""
    parts = [write(block) for block in blocks[:1]]
    for before, block in pairwise(blocks):
        in_one_list = block.bullet and block.box.list_box is before.box.list_box
        parts += ["\n" if in_one_list or in_one_table(before, block) else "\n\n", write(block)]
    return "".join(parts)


def plain_text(blocks: Sequence[Block]) -> str:
    return join_blocks(blocks, lambda block: laid_out(block, block.text))
