"""Joins a table's cells into rows in which each stands under its own heading."""

from dataclasses import dataclass, field

from feedmill.text.blocks.code import has_only_numbers, is_gutter
from feedmill.text.blocks.model import Block, BlockKind, Box, Run

_MAX_CELL_CHARS = 400
_MAX_ROW_BLOCKS = 100
# Spanning cells are padded and repeated only so far, or a small page could give a huge text.
_MAX_COLUMNS = 64
_MAX_REPEATED_CHARS = 100
_GUTTERS = {"gutter", "line-numbers", "linenos", "rouge-gutter"}
_TO_THE_END = 10**9


@dataclass(slots=True)
class _RowSpan:
    """A cell that reaches into later rows."""

    rows_left: int
    blocks: list[Block]


@dataclass(slots=True)
class HtmlTable:
    cells: list[Box] = field(default_factory=list)
    """Of the row that is being read."""
    spans: dict[int, _RowSpan] = field(default_factory=dict)
    """By column."""

    def end_row(self, row: Box, blocks: list[Block]) -> Block | None:
        """Makes one block of a row of data. A table that only lays out the page stays a run of paragraphs."""
        cells, self.cells = [cell for cell in self.cells if cell.parent is row], []
        own = blocks[row.start : row.start + _MAX_ROW_BLOCKS]
        parts = [own[cell.start - row.start : cell.end - row.start] for cell in cells]
        columns = self._in_columns(cells, parts)
        if len(columns) < 2 or not 0 < len(own) < _MAX_ROW_BLOCKS or sum(map(len, parts)) != len(own):
            return None
        if any(block.kind in (BlockKind.ROW, BlockKind.CODE) for block in own) or any(map(_is_layout, parts)):
            return None
        before = blocks[row.start - 1]
        follows_a_row = before.kind is BlockKind.ROW and before.box.parent is row.parent
        if len(cells) == 1 and not (follows_a_row and len(own) == 1):
            return None
        runs = [[run for block in part for run in (*block.runs, Run(" "))] if part else [] for part in columns]
        while columns[-1] is None:
            columns.pop()
        text = " | ".join([_text(part) if part else "" for part in columns]).replace("\n", " ").strip()
        linked = sum(block.linked for part in columns for block in part or ())
        return Block(BlockKind.ROW, text, [run for cell in runs for run in cell], row, linked, cells=runs)

    def _in_columns(self, cells: list[Box], parts: list[list[Block]]) -> list[list[Block] | None]:
        """Puts the cells in their columns. A short tall cell is repeated in each row, and None fills a wide one."""
        above, self.spans = self.spans, {}
        columns: list[list[Block] | None] = []

        def continue_span() -> None:
            span = above.pop(len(columns))
            span.rows_left -= 1
            if span.rows_left:
                self.spans[len(columns)] = span
            columns.append(span.blocks)

        repeatable = _MAX_REPEATED_CHARS - sum(_size(span.blocks) for span in above.values() if span.blocks)
        for cell, part in zip(cells, parts, strict=True):
            while len(columns) in above:
                continue_span()
            first = len(columns)
            columns += [part, *[None] * (min(_span(cell, "colspan"), _MAX_COLUMNS - first) - 1)]
            if (rows := _span(cell, "rowspan") or _TO_THE_END) > 1 and first < _MAX_COLUMNS:
                self.spans |= {column: _RowSpan(rows - 1, []) for column in range(first, len(columns))}
                if (size := _size(part)) <= repeatable:
                    self.spans[first].blocks = part
                    repeatable -= size
        for _ in range(len(columns), max(above, default=-1) + 1):
            if len(columns) in above:
                continue_span()
            else:
                columns.append(None)
        return columns


def holds_line_numbers(cell: Box, blocks: list[Block]) -> bool:
    """Whether a row's first cell holds only line numbers, as some highlighters write them."""
    if not 0 < len(blocks) - cell.start <= 1 or not has_only_numbers((block := blocks[-1]).text):
        return False
    if block.kind is not BlockKind.CODE:
        return "class" in cell.attributes and cell.attributes["class"] in _GUTTERS
    numbers = block.text.split()
    counts_lines = len(numbers) > 1 and numbers == [str(line) for line in range(1, len(numbers) + 1)]
    return counts_lines or is_gutter(cell.attributes) or is_gutter(block.box.attributes)


def _span(cell: Box, name: str) -> int:
    value = cell.attributes.get(name, "").strip()
    return int(value[:6]) if value.isdecimal() else 1


def _size(blocks: list[Block]) -> int:
    """Counts characters, and a tenth of each address, since markdown repeats those too."""
    return sum(len(run.text) + len(run.link or "") // 10 + 1 for block in blocks for run in block.runs)


def _text(blocks: list[Block]) -> str:
    return " ".join([block.text for block in blocks])


def _is_layout(blocks: list[Block]) -> bool:
    return len(text := _text(blocks)) > _MAX_CELL_CHARS and (len(blocks) > 1 or "\n" in text)
