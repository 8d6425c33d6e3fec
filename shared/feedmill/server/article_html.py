"""Sets a stored text as HTML that loads nothing, and highlights a hit in it."""

import re
from collections.abc import Iterable
from html import escape, unescape
from itertools import pairwise

from markupsafe import Markup

from feedmill.reading.stored_markdown import safe_html
from feedmill.text.passages import block_spans, looks_like_code, looks_like_heading
from feedmill.text.snippets import TermFinder

Span = tuple[int, int]

_ITEM = re.compile(r" *(?:- |\d{1,9}\. )")
_IMAGE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
_TAG = re.compile(r"(<[^>]*>)")
_BLOCK = r"(?:p|h\d|ul|ol|blockquote|table)\b"
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
_SAMPLE_CHARS = 2000
_MOST_MARKS = 500


def typeset(text: str, *, is_markdown: bool) -> Markup:
    """Returns a text's HTML. An image becomes a link, since showing it would tell its host who reads."""
    html = safe_html(text) if is_markdown else "\n".join(_plain_blocks(text))
    # The renderer has escaped the text, so whatever looks like a tag is one of its own.
    html = _IMAGE.sub(lambda it: f'<a href="{it[1]}" class="image">Image{it[2] and ": "}{it[2]}</a>', html)
    html = re.sub(r'(<t[hd]) style="[^"]*"', r"\1", re.sub(r"<(/?)h1>", r"<\1h2>", html))
    if len(_RIGHT_TO_LEFT.findall(text[:_SAMPLE_CHARS])) > len(text[:_SAMPLE_CHARS]) / 4:
        # A browser goes by the first letter, and many a sentence in Arabic or Hebrew opens with a Latin name.
        html = re.sub(rf"<({_BLOCK})(?=.{{0,200}}?{_RIGHT_TO_LEFT.pattern})", r'<\1 dir="rtl"', html)
    html = re.sub(rf"<({_BLOCK})(?! dir)", r'<\1 dir="auto"', html)
    # A list or a quote takes its direction from its text, but not from text that has a `dir` of its own.
    html = re.sub(r'(<(?:li|blockquote[^>]*)>\s*<p) dir="\w+"', r"\1", html)
    html = html.replace("<a ", '<a rel="noreferrer nofollow" ').replace("<pre>", '<pre dir="ltr" tabindex="0">')
    html = html.replace("<table", '<div class="table" tabindex="0"><table')
    return Markup(html.replace("</table>", "</table></div>"))


def _plain_blocks(text: str) -> Iterable[str]:
    """Tells lists, tables, code and headings by their look, since plain text has no other sign of them."""
    for block, following in pairwise([*(text[start:end] for start, end, _ in block_spans(text, False)), ""]):
        lines = block.split("\n")
        if _ITEM.match(block) and all(_ITEM.match(line) or line.startswith(" ") for line in lines):
            yield safe_html("\n".join(map(_as_markdown_item, lines)))
        elif lines[1:] and all(" | " in f" {line} " for line in lines) and not block.endswith((";", "|")):
            rows = ("".join(f"<td>{escape(cell)}</td>\n" for cell in f" {line} ".split(" | ")) for line in lines)
            yield f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
        elif looks_like_code(block) or re.search(r"^(?: {2}|\t|[+|][-=+]{3})", block, re.MULTILINE):
            yield f"<pre><code>{escape(block)}</code></pre>"
        elif looks_like_heading(block, following, False):
            yield f"<h2>{escape(block)}</h2>"
        else:
            yield "<p>" + "<br>\n".join(map(escape, lines)) + "</p>"


def _as_markdown_item(line: str) -> str:
    start = item.end() if (item := _ITEM.match(line)) else 0
    return line[:start] + re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", line[start:])


def with_terms(text: str, finder: TermFinder) -> Markup:
    """Marks a query's words in a line of plain text."""
    return _marked(escape(text), finder.spans(text), None)


def with_hit(html: Markup, passage: str, finder: TermFinder | None) -> Markup:
    """Marks a query's words, or with no query the passage. The first mark in the passage gets the id `hit`."""
    text = "".join(map(unescape, _TAG.split(html)[::2]))
    place = _place_of(passage, text)
    spans = finder.spans(text) if finder else [place] if place else []
    first = next((index for index, span in enumerate(spans) if place and span[0] >= place[0]), 0)
    near = spans[max(0, first - _MOST_MARKS) : first + _MOST_MARKS]
    return _marked(html, near, spans[first][0] if spans else None, "<mark" if finder else '<mark class="passage"')


def _place_of(passage: str, text: str) -> Span | None:
    """Finds a passage by its letters, since bullets, numbers and signs do not all survive typesetting."""
    for part in (passage, passage.partition("\n")[2], max(passage.split("\n"), key=len)):
        words = re.findall(r"[^\W\d_]+", part)
        if words and (found := re.search(r"[\W\d_]*+".join(words) + r"[^\s\w]*+(?: ?\d\S*+)?", text)):
            return found.span()
    return None


def _marked(html: str, spans: list[Span], hit_at: int | None, opening: str = "<mark") -> Markup:
    """Marks spans of the HTML's text, which may cross its tags."""
    parts, offset, pending = _TAG.split(str(html)), 0, spans[::-1]
    for index in range(0, len(parts), 2):
        text, done, pieces = unescape(parts[index]), 0, []
        while pending and pending[-1][0] < offset + len(text):
            span = pending[-1]
            start, end = max(span[0] - offset, done), min(span[1] - offset, len(text))
            if text[start:end].strip():
                anchor = ' id="hit"' * (span[0] == hit_at)
                pieces += [escape(text[done:start]), f"{opening}{anchor}>{escape(text[start:end])}</mark>"]
                done, hit_at = end, None if anchor else hit_at
            if span[1] > offset + len(text):
                break
            pending.pop()
        parts[index], offset = "".join(pieces) + escape(text[done:]), offset + len(text)
    return Markup("".join(parts))
