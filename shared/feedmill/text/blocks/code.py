"""Reads a code listing's lines, without the numbers that a highlighter puts beside them."""

import re
from functools import lru_cache
from itertools import islice, takewhile

from feedmill.text.blocks.element_roles import Sign, inline_sign
from feedmill.text.blocks.inline_marks import MAX_MARK_CHARS, lowered, raised, struck
from feedmill.text.blocks.model import BREAK, UNSEEN, Attributes, Box, Node, Run
from feedmill.text.plain import printable

_LINES = {"div", "p", "li", "tr"}
_LINE_CLASSES = {"line", "token-line", "code-line"}
_TABLE_FRAME = {"table", "tbody", "tr"}
_GUTTER_CLASS = re.compile(
    r"gutter|line[-_]?n(?:o|um)|numbering|(?<!\S)(?:ln[ot]?|gl)(?!\S)|-(?:nums?|numbers)\b", re.I
)
# Pygments and Chroma can write styles in place of classes.
_GUTTER_STYLE = re.compile(r"user-select: ?none|padding-right|padding: 0 5px")
_NUMBERS = re.compile(r"[\d\s.:|]*")
_LANGUAGE = re.compile(
    r"(?:\blang(?:uage)?-|\bhighlight-(?:source-)?|\bbrush: ?|^(?:highlight|sourceCode|hljs) (?![\w-]*-))"
    r"([\w+#-]{1,30})"
)
_NO_LANGUAGE = {"default", "none", "plain", "plaintext", "fallback", "notranslate", "hljs", "highlight"}
_WRAPPERS = {"pre", "div", "figure", "table", "tr", "td"}
_MAX_WRAPPERS = 5
_MAX_NAME_CHARS = 200


def code_runs(listing: Node) -> list[Run]:
    runs: list[Run] = []
    _gather(listing, runs, None)
    return runs


def code_text(runs: list[Run]) -> str:
    return re.sub(r"\A\s*\n", "", printable("".join([run.text for run in runs]))).rstrip()


def is_gutter(attributes: Attributes) -> bool:
    """Whether an element looks like a column of line numbers. It is one only if it holds nothing else."""
    return bool(_GUTTER_CLASS.search(attributes.get("class", "")) or _GUTTER_STYLE.search(attributes.get("style", "")))


def is_token(attributes: Attributes) -> bool:
    """Whether a span only colours its words, as most in a listing do."""
    return _is_token(attributes.get("class", "")[:_MAX_NAME_CHARS], attributes.get("style", "")[:_MAX_NAME_CHARS])


def has_only_numbers(text: str) -> bool:
    return bool(_NUMBERS.fullmatch(text))


def code_language(listing: Node, box: Box) -> str:
    """Returns the language that is named on the listing, just inside it or on a box around it."""
    inner = [node.attributes for node in islice(listing.walk(), _MAX_WRAPPERS) if node.tag in ("pre", "code")]
    wrappers = takewhile(lambda outer: outer.tag in _WRAPPERS, islice(box.outwards(), _MAX_WRAPPERS))
    for attributes in [*inner, *(outer.attributes for outer in wrappers)]:
        named = attributes.get("data-lang") or attributes.get("data-language") or attributes.get("data-tagsearch-lang")
        found = _LANGUAGE.search(f"lang-{named.lower()}" if named else attributes.get("class", "")[:_MAX_NAME_CHARS])
        if found and found[1] not in _NO_LANGUAGE:
            return found[1]
    return ""


@lru_cache(maxsize=1024)
def _is_token(classes: str, style: str) -> bool:
    return not (
        classes in _LINE_CLASSES or is_gutter(looks := {"class": classes, "style": style}) or inline_sign(looks)
    )


def _gather(node: Node, runs: list[Run], link: str | None) -> None:
    for child in node.children:
        if isinstance(child, str):
            if node.tag not in _TABLE_FRAME or not child.isspace():
                runs.append(Run(child, link))
        elif child.tag == "br":
            runs.append(Run(BREAK))
        elif _is_code(child):
            starts_line = child.tag in _LINES or child.attributes.get("class") in _LINE_CLASSES
            if starts_line and runs and runs[-1].text[-1:] not in ("\n", BREAK):
                runs.append(Run(BREAK))
            first = len(runs)
            _gather(child, runs, child.attributes.get("href") if child.tag == "a" else link)
            if child.tag in ("del", "s", "strike") and node.tag != child.tag:
                runs[first:] = struck(runs[first:])
            elif child.tag in ("sup", "sub") and first and len(text := child.text.strip()) <= MAX_MARK_CHARS:
                mark = (raised if child.tag == "sup" else lowered)(text, runs[first - 1].text[-MAX_MARK_CHARS:])
                runs[first:] = [Run(mark, link)]


def _is_code(node: Node) -> bool:
    if node.tag in UNSEEN or node.tag == "button":
        return False
    if not node.attributes:
        return True
    if node.tag != "code" and is_gutter(node.attributes) and has_only_numbers(node.text):
        return False
    return inline_sign(node.attributes) not in (Sign.TOOLTIP, Sign.SCREEN_READER_ONLY)
