"""Takes the markup out of a stored markdown text, so that it has the words of the plain one."""

import re

from feedmill.settings import TextFormat

# A lone `#` further down may be a comment in the code of a plain text.
_MARKDOWN_SIGN = re.compile(
    r"\A#{1,6} |\n\n#{2,6} .*\n\n|\]\(https?://|^```|^\| --- \||\*\*\w[^*\n]*\*\*", re.MULTILINE
)
_HEADLINE = re.compile(r"\A# .*\n+(?=.)")
_MARGIN = r"(?P<quotes>(?:> ?)*+)(?P<indent> *+(?:- |\d{1,9}\. )?+)"
_LINE = re.compile(rf"{_MARGIN}(?:(?P<fence>```++)[^`]*+$|(?P<unseen>!\[.*\)$|\|(?: --- \|)++$)|#{{1,6}} )?")
_INLINE = re.compile(
    r"""(?=[\\`$*\[\]]) (?: \\(?P<escaped>[!-/:-@\[-`{-~])
      | (?<!`) (?P<ticks>`{1,9}+) (?P<code>.{1,2000}?) (?<!`) (?P=ticks) (?!`)
      | (?P<tex> \$\$[^$]++\$\$ | \$(?![\s\d]) (?:(?!\]\(|\*\*|\\[*\[\]])[^$])++ (?<!\s)\$ )
      | \]\(https?://[^()\s]*+\) | \*++ | \[ )""",
    re.VERBOSE,
)


def is_markdown(text: str, stored_as: TextFormat | None) -> bool:
    """Whether a text is markdown. Rows of release 0.1 and of other tools do not say, so their text is examined."""
    return stored_as is TextFormat.MARKDOWN if stored_as else bool(_MARKDOWN_SIGN.search(text))


def as_plain(text: str, stored_as: TextFormat | None, title: str) -> str:
    """Returns an article as it would have been stored in plain text, which has no headline beside the title."""
    if not is_markdown(text, stored_as):
        return text
    return without_markup(_HEADLINE.sub("", text) if title else text)


def without_markup(markdown: str) -> str:
    """Undoes what `writing.py` adds: addresses, images, emphasis, fences, escapes and the frames of tables."""
    lines, fence, quotes = [], "", ""
    for line in markdown.split("\n"):
        start = _LINE.match(line)
        assert start  # Each of its parts is optional.
        if fence:
            if start["fence"] and start["fence"].startswith(fence):
                fence = ""
            else:
                lines.append(line.removeprefix(quotes))
        elif start["fence"]:
            fence, quotes = start["fence"], start["quotes"]
            lines += filter(None, [start["indent"].strip()])  # A list item's number.
        elif not start["unseen"]:
            rest = line[start.end() :]
            is_row = rest.startswith("| ") and rest.endswith(" |")
            lines.append(start["indent"] + _INLINE.sub(_unmarked, rest[2:-2] if is_row else rest))
    return "\n".join(lines)


def _unmarked(found: re.Match[str]) -> str:
    return found["escaped"] or found["code"] or found["tex"] or ""
