"""Text from feeds and pages, made to stay text in what we write."""

import re

from feedmill.text.plain import printable

_POSING_LINE = re.compile(
    r"""^( [^\S\n]*(?= \#\#+(?:\s|$) | -\s*(?:link|published|author|enclosure): )  # our own lines, however indented
         | \ {0,3}(?= \#(?:\s|$) | (?:=+|-+)[^\S\n]*$                            # headings
                    | ``` | ~~~ | <[!?/a-z] ))                                   # blocks that swallow what follows
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_TAG_OR_IMAGE = re.compile(r"(?<!\\)((?:\\\\)*+)(?=<[!?/a-z]|(?<=!)\[|(?<=\])\((?!https?://))", re.IGNORECASE)
_NESTED_HEADING = re.compile(r"^((?:[ \t]*+(?:>|[-+*][ \t]|\d++[.)][ \t]))++[ \t]*+)(?=#++(?:\s|$))", re.MULTILINE)
_FENCE = re.compile(r"^(`{3,}+)[\w+#-]*+\n.*?(?:^ {0,3}\1`*+[ \t]*+$|\Z)", re.MULTILINE | re.DOTALL)
# Dashes alone could pass for the end of the front matter, and `[name]:` gives a link an address that we have not seen.
_OTHER_OPENING = re.compile(r"^ {0,3}(?=```|~~~|-{3,}+[ \t]*+$)|\](?=:)", re.MULTILINE)
_ESCAPED_WEB_IMAGE = re.compile(r"!\\(?=\[(?:[^\[\]\\]|\\.)*+\]\(https?://)")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


def inert(text: str) -> str:
    """The text with a backslash before each line that would read as a heading, a field or the start of a block."""
    return _POSING_LINE.sub(r"\1\\", printable(text))


def markdown_line(text: str) -> str:
    """For text within a line: no HTML, no image, and no link but to the web."""
    return _TAG_OR_IMAGE.sub(r"\1\\", text)


def markdown_body(text: str) -> str:
    return _NESTED_HEADING.sub(r"\1\\", markdown_line(inert(text)))


def markdown_article(text: str, *, keeps_images: bool = False) -> str:
    """For a file that holds one text, which may so keep its own headings and code fences."""
    parts, place = [], 0
    for fence in _FENCE.finditer(text := printable(text)):
        parts += [_outside_fences(text[place : fence.start()], keeps_images), fence[0]]
        place = fence.end()
    return "".join([*parts, _outside_fences(text[place:], keeps_images)])


def _outside_fences(text: str, keeps_images: bool) -> str:
    """No other fence may open, or a reader of markdown would not agree with us on what is code."""
    text = _OTHER_OPENING.sub(r"\g<0>\\", markdown_line(text))
    return _ESCAPED_WEB_IMAGE.sub("!", text) if keeps_images else text


def csv_cell(value: object) -> str:
    """A spreadsheet takes a cell that starts with an apostrophe for text."""
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) else text
