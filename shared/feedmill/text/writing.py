"""Blocks as the text that we store, plain or markdown."""

import re
from collections.abc import Sequence
from itertools import groupby
from urllib.parse import quote

from feedmill.settings import TextFormat
from feedmill.text.blocks import Block, Kind, Run, flow, join_blocks, laid_out, plain_text
from feedmill.urls import is_web_url, resolve, without_login

_ESCAPES = str.maketrans({sign: "\\" + sign for sign in "\\`*[]<"})
# These are signs only as an entity's start, or at a word's edge.
_SIGN = re.compile(r"&(?=#?\w{1,32};)|(?<![^\W_])_|_(?![^\W_])")
_LINE_SIGN = re.compile(r"^(?:\d{1,9}(?=[.)](?: |$))|(?=#{1,6}(?: |$)|>|[-+](?: |$)|[-=]+$|~~~))", re.MULTILINE)
_LANGUAGE = re.compile(r"\blang(?:uage)?-([\w+#-]+)")
_MAX_QUOTES = 8
_MAX_LINK_CHARS = 1000


def write(blocks: Sequence[Block], text_format: TextFormat, base_url: str) -> str:
    if text_format is TextFormat.TEXT:
        return plain_text(blocks)
    # Markdown wants a rule under the first row of each table.
    header_rows = {block.box.parent: block for block in reversed(blocks) if block.kind is Kind.ROW}
    return join_blocks(blocks, lambda block: _markdown(block, base_url, header_rows.get(block.box.parent) is block))


def _markdown(block: Block, base_url: str, is_header_row: bool) -> str:
    if block.kind is Kind.CODE:
        fence = _ticks_around(block.text, at_least=3)
        language = _LANGUAGE.search(" ".join(block.box.attributes.values()))
        text = f"{fence}{language[1] if language else ''}\n{block.text}\n{fence}"
    elif block.kind is Kind.ROW:
        cells = [_inline(cell, base_url).replace("\n", " ").replace("|", r"\|") for cell in block.cells]
        text = f"| {' | '.join(cells)} |" + (f"\n|{' --- |' * len(cells)}" if is_header_row else "")
    elif block.kind is Kind.HEADING:
        text = "#" * int(block.box.tag[1]) + " " + _inline(block.runs, base_url).replace("\n", " ")
    else:
        text = _LINE_SIGN.sub(r"\g<0>\\", _inline(block.runs, base_url))
    margin = "> " * min(block.box.quotes, _MAX_QUOTES)
    return margin + laid_out(block, text).replace("\n", "\n" + margin)


def _inline(runs: Sequence[Run], base_url: str) -> str:
    parts: list[Run] = []
    for link, linked in groupby(runs, lambda run: run.link):
        by_style = groupby(linked, lambda run: run.style)
        text = "".join(_styled("".join(run.text for run in same), style) for style, same in by_style)
        if link and (address := _address(link, base_url)):
            text = _wrapped(text, "[", f"]({address})")
            if parts and parts[-1].text.endswith("!"):  # It would turn the link into an image.
                parts[-1] = Run(parts[-1].text[:-1] + r"\!")
        parts.append(Run(text))
    return flow(parts)


def _address(link: str, base_url: str) -> str | None:
    """Absolute, and only if it leads to another web page."""
    if link.startswith("#") or len(link) + len(base_url) > _MAX_LINK_CHARS:
        return None
    url = resolve(base_url, link.strip())
    return quote(without_login(url), safe="%/:?#@!$&'*+,;=~[]", errors="replace") if is_web_url(url) else None


def _styled(text: str, style: str) -> str:
    if style == "`":
        ticks, gap = _ticks_around(text, at_least=1), " " * ("`" in text)
        return _wrapped(text, ticks + gap, gap + ticks)
    return _wrapped(_SIGN.sub(r"\\\g<0>", text.translate(_ESCAPES)), style, style)


def _wrapped(text: str, opening: str, closing: str) -> str:
    """White space at either end stays outside the signs."""
    core = text.strip()
    return text.replace(core, opening + core + closing, 1) if core else text


def _ticks_around(code: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(ticks) + 1 for ticks in re.findall("`+", code))])
