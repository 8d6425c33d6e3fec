"""Writes blocks as the text that we store, plain or markdown."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from urllib.parse import quote

from feedmill.settings import TextFormat
from feedmill.text.blocks.formulas import written_formula
from feedmill.text.blocks.fragments import read_fragment
from feedmill.text.blocks.images import pictures, with_pictures
from feedmill.text.blocks.layout import flow, in_one_table, join_blocks, laid_out, plain_text
from feedmill.text.blocks.model import VERBATIM, Block, BlockKind, Run
from feedmill.text.similarity import SOFT_HYPHEN
from feedmill.urls import is_web_url, resolve, without_login

_ESCAPES = str.maketrans({sign: "\\" + sign for sign in "\\`*[]<"})
# These are signs only as an entity's start, at a word's edge, or in pairs.
_SIGN = re.compile(r"&(?=#?\w{1,32};)|(?<![^\W_])_|_(?![^\W_])|~(?=~)|(?<=~)~")
_LINE_SIGN = re.compile(r"^(?:\d{1,9}(?=[.)](?: |$))|(?=#{1,6}(?: |$)|>|[-+](?: |$)|[-=]+$|~~~))", re.MULTILINE)
# TeX that stands in a page's text for a script to draw.
_TEX = re.compile(r"(\$\$[^$]++\$\$|\$(?![\s\d])[^$]++(?<!\s)\$|\\[(\[](?:[^\\]|\\[^()\[\]])++\\[)\]])")
_SURELY_TEX = re.compile(r"\\[a-zA-Z]{2}|[\w)}][_^][\w{\\]|\w ?= ?\w")
# A space means nothing to TeX, and keeps these from being a tag, a link or an image.
_MARKUP_IN_TEX = re.compile(r"<(?=[^\s=])|\](?=[(:])|!(?=\[)")
LINK_ADDRESS = re.compile(r"\]\(http[^)\s]*\)")
_IMAGE_LINE = re.compile(r"^[> ]*+!\[.*", re.MULTILINE)
_MAX_QUOTES = 8
_MAX_LINK_CHARS = 1000
# A few lost characters leave a text readable.
_GARBLED_SHARE = 0.3


def write(blocks: Sequence[Block], text_format: TextFormat, base_url: str) -> str:
    blocks = [_without_soft_hyphens(block) if SOFT_HYPHEN in block.text else block for block in blocks]
    if text_format is TextFormat.TEXT:
        return plain_text(blocks)
    blocks = [block for block in blocks if block.kind is not BlockKind.IMAGE or _address(block.runs[0].link, base_url)]
    headers = _header_rows(blocks)
    return join_blocks(blocks, lambda block: _markdown(block, base_url, headers.get(block, 0)))


def write_html(html: str, text_format: TextFormat, base_url: str, *, images: bool = False) -> str:
    """Writes all of a feed item's body."""
    read = read_fragment(html)
    found = pictures(read.media) if images and text_format is TextFormat.MARKDOWN else {}
    return write(list(with_pictures(dict(enumerate(read.blocks)), found)), text_format, base_url)


def without_images(markdown: str) -> str:
    return _IMAGE_LINE.sub("", markdown)


def is_garbled(text: str) -> bool:
    """Whether the text was read in the wrong encoding, so that too little is left of it."""
    lost = text.count("\ufffd")
    return bool(lost) and lost > _GARBLED_SHARE * sum(map(len, text.split()))


def _without_soft_hyphens(block: Block) -> Block:
    """Removes the marks at which a browser may break a word. With them, no search finds the word."""

    def whole(runs: list[Run]) -> list[Run]:
        return [replace(run, text=run.text.replace(SOFT_HYPHEN, "")) for run in runs]

    text = block.text.replace(SOFT_HYPHEN, "")
    return replace(block, text=text, runs=whole(block.runs), cells=[whole(cell) for cell in block.cells])


def _header_rows(blocks: Sequence[Block]) -> dict[Block, int]:
    """Finds each table's first row and width. Markdown cuts off the cells past its header's last."""
    widths: dict[Block, int] = {}
    header = last = None
    for block in blocks:
        if block.kind is BlockKind.ROW:
            header = header if header and last and in_one_table(last, block) else block
            widths[header] = max(widths.get(header, 0), len(block.cells))
        last = block
    return widths


def _markdown(block: Block, base_url: str, header_width: int) -> str:
    if block.kind is BlockKind.CODE:
        fence = _ticks_around(block.text, at_least=3)
        text = f"{fence}{block.language}\n{block.text}\n{fence}"
    elif block.kind is BlockKind.ROW:
        cells = [_inline(cell, base_url).replace("\n", " ").replace("|", r"\|") if cell else "" for cell in block.cells]
        cells += [""] * (header_width - len(cells))
        text = f"| {' | '.join(cells)} |" + (f"\n|{' --- |' * header_width}" if header_width else "")
    elif block.kind is BlockKind.HEADING:
        text = "#" * int(block.box.tag[1]) + " " + _inline(block.runs, base_url).replace("\n", " ")
    elif block.kind is BlockKind.IMAGE:
        image = block.runs[0]
        text = f"![{_escaped(' '.join(image.text.split()))}]({_address(image.link, base_url)})"
    else:
        text = _LINE_SIGN.sub(r"\g<0>\\", _inline(block.runs, base_url))
    margin = "> " * min(block.box.quotes, _MAX_QUOTES)
    return margin + laid_out(block, text).replace("\n", "\n" + margin)


def _inline(runs: Sequence[Run], base_url: str) -> str:
    parts: list[Run] = []
    for link, linked in groupby(runs, lambda run: run.link):
        by_style = groupby(linked, lambda run: run.style)
        text = "".join(_styled("".join(run.text for run in same), style) for style, same in by_style)
        if address := _address(link, base_url):
            text = _wrapped(text, "[", f"]({address})")
            if parts and parts[-1].text.endswith("!"):  # It would turn the link into an image.
                parts[-1] = Run(parts[-1].text[:-1] + r"\!")
        parts.append(Run(text))
    return flow(parts)


def _address(link: str | None, base_url: str) -> str | None:
    """Returns a link's absolute URL, if it leads to another web page."""
    if not link or link.startswith("#") or len(link) + len(base_url) > _MAX_LINK_CHARS:
        return None
    url = resolve(base_url, link.strip())
    return quote(without_login(url), safe="%/:?#@!$&'*+,;=~[]", errors="replace") if is_web_url(url) else None


def _styled(text: str, style: str) -> str:
    if style == "`":
        ticks, gap = _ticks_around(text, at_least=1), " " * ("`" in text)
        return _wrapped(text, ticks + gap, gap + ticks)
    if style == VERBATIM:
        return _harmless(text)
    parts = [
        _harmless(written_formula(part).as_run(None).text) if n % 2 and _SURELY_TEX.search(part) else _escaped(part)
        for n, part in enumerate(_TEX.split(text))
    ]
    return _wrapped("".join(parts), style, style)


def _escaped(text: str) -> str:
    return _SIGN.sub(r"\\\g<0>", text.translate(_ESCAPES))


def _harmless(tex: str) -> str:
    """Keeps TeX from being markup, without backslashes, which would spoil it. A backtick could end a code span."""
    return _MARKUP_IN_TEX.sub(r"\g<0> ", tex).replace("`", "‘")


def _wrapped(text: str, opening: str, closing: str) -> str:
    """Puts signs around the text, inside any white space at its ends."""
    core = text.strip()
    return text.replace(core, opening + core + closing, 1) if core else text


def _ticks_around(code: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(ticks) + 1 for ticks in re.findall("`+", code))])
