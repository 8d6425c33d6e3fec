"""Escapes text from feeds and pages, so that it stays text in what we write."""

import re

from feedmill.text.plain import printable

_LIST_MARK = r"(?:[-+*]|\d++[.)])[ \t]"
_CONTAINERS = rf"(?:[ \t]*+(?:>|{_LIST_MARK}(?![ \t]*+$)))"
_LIST = re.compile(rf"\A\s|^[ \t]*+(?:{_LIST_MARK}|(?:[+*]|\d++[.)])$)", re.MULTILINE)
_HTML_BLOCK = r"<(?!https?://)[!?/a-z]"
# `[name]: address` gives an address that we have not seen to each `[name]` in the file.
_DEFINITION = r"""\[(?:[^\[\]\\]|\\[\s\S])*+\]:(?![ \t]*+[^\s<]\S*+ ++[^\s"'(])"""
_BLOCK = rf"(?=\#++(?:\s|$)|(?:=++|-++)[^\S\n]*+$|```|~~~|{_HTML_BLOCK}|{_DEFINITION})"
_OUR_LINE = r"[^\S\n]*+(?=\#\#++(?:\s|$)|-\s*+(?:link|published|related|author|enclosure):)"
_FLAGS = re.IGNORECASE | re.MULTILINE
# Four spaces make a line code, unless a list may be open.
_POSING_LINE = re.compile(rf"^(?:{_OUR_LINE}|(?:{_CONTAINERS}++[ \t]*+| {{0,3}}){_BLOCK})", _FLAGS)
_POSING_LINE_IN_LIST = re.compile(rf"^(?:{_OUR_LINE}|{_CONTAINERS}*+[ \t]*+{_BLOCK})", _FLAGS)

_BLANK_LINE = re.compile(r"(\n[ \t]*+\n)")
_INLINE = re.compile(
    r"""\\[^a-z]
      | (?P<tag> <(?!https?://[^\s<>]*+>) (?= [!?] | /?[a-z][a-z\d+.-]*+[\s/>:] | [^\s<>@]++@ ) )
      | (?P<image> (?<=!)\[ )
      | (?P<link> (?<=\])\( (?! https?:// | [^\s:<&()\\]++\ ++[^\s"'()] ) )""",
    re.IGNORECASE | re.VERBOSE,
)
_BACKTICKS_OR_BREAK = re.compile(r"`++|\n")
# An escape, a table's cell or an address may take a backtick out of its pair.
_UNSURE_BACKTICKS = re.compile(r"\\`|\||://")

_FENCE = re.compile(r"^(`{3,}+)[\w+#-]*+\n.*?(?:^ {0,3}\1`*+[ \t]*+$|\Z)", re.MULTILINE | re.DOTALL)
# Dashes alone could pass for the end of the front matter.
_OTHER_OPENING = re.compile(
    rf"^ {{0,3}}(?=```|~~~|-{{3,}}+[ \t]*+$)|^{_CONTAINERS}*+[ \t]*+(?={_HTML_BLOCK}|{_DEFINITION})", _FLAGS
)
_ESCAPED_WEB_IMAGE = re.compile(r"!\\(?=\[(?:[^\[\]\\`]|\\[^\[])*+\]\(https?://)")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


def markdown_line(text: str) -> str:
    """Escapes text within a line, so that it has no HTML, no image, and no link but to the web."""
    if "<" not in text and "](" not in text:
        return text
    return "".join(map(_inert_paragraph, _BLANK_LINE.split(text)))


def markdown_body(text: str) -> str:
    """Escapes as `markdown_line` does, and keeps each line from being a heading, one of our fields or an open block."""
    text = printable(text)
    return markdown_line((_POSING_LINE_IN_LIST if _LIST.search(text) else _POSING_LINE).sub(r"\g<0>\\", text))


def markdown_article(text: str, *, keeps_images: bool = False) -> str:
    """Escapes a text that has a file to itself, and so may keep its own headings and code fences."""
    parts, index = [], 0
    for fence in _FENCE.finditer(text := printable(text)):
        parts += [_outside_fences(text[index : fence.start()], keeps_images), fence[0]]
        index = fence.end()
    return "".join([*parts, _outside_fences(text[index:], keeps_images)])


def csv_cell(value: object) -> str:
    """Keeps a cell from being a formula. A spreadsheet takes a cell that starts with an apostrophe for text."""
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) else text


def _outside_fences(text: str, keeps_images: bool) -> str:
    """Escapes the text between code blocks. No other fence may open, or readers would differ on what is code."""
    text = markdown_line(_OTHER_OPENING.sub(r"\g<0>\\", text))
    return _ESCAPED_WEB_IMAGE.sub("!", text) if keeps_images else text


def _inert_paragraph(text: str) -> str:
    first_bracket = text.find("[")
    last_ends = {"tag": text.rfind(">"), "image": text.rfind("]("), "link": text.rfind(")")}
    code = _code_spans(text)[::-1]

    def escaped(found: re.Match[str]) -> str:
        index, kind = found.start(), found.lastgroup
        while code and code[-1].stop <= index:
            code.pop()
        is_whole = kind and index < last_ends[kind] and (kind != "link" or 0 <= first_bracket < index)
        return f"\\{found[0]}" if is_whole and not (code and index in code[-1]) else found[0]

    return _INLINE.sub(escaped, text)


def _code_spans(paragraph: str) -> list[range]:
    """Finds the code spans, or none unless all readers of markdown would agree: each must close on its own line."""
    if "`" not in paragraph or _UNSURE_BACKTICKS.search(paragraph):
        return []
    spans, opening = [], None
    for found in _BACKTICKS_OR_BREAK.finditer(f"{paragraph}\n"):
        if found[0] == "\n":
            if opening:
                return []
        elif not opening:
            opening = found
        elif found[0] == opening[0]:
            spans.append(range(opening.start(), found.end()))
            opening = None
    return spans
