"""Writes to stdout and stderr. Text that passes through here cannot forge a line or control the terminal."""

import json
import os
import shutil
import sys
from collections.abc import Iterable
from enum import IntEnum

from feedmill.rules.secrets import safe_message
from feedmill.text.plain import one_line

_WIDEST = 100
_NARROWEST = 40


def say(line: str) -> None:
    """Writes a line of progress, or an error, to stderr."""
    sys.stderr.write(safe_message(one_line(line)) + "\n")


def print_row(cells: Iterable[object]) -> None:
    print("\t".join("" if cell is None else one_line(str(cell)) for cell in cells))


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


class Style(IntEnum):
    BOLD = 1
    DIM = 2
    RED = 31
    GREEN = 32
    YELLOW = 33


def styled(text: str, style: Style) -> str:
    is_wanted = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{style}m{text}\x1b[0m" if is_wanted and text else text


def marked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Highlights spans of the text. They must be in order, and may overlap."""
    parts, done = [], 0
    for start, end in spans:
        if start >= done:
            parts += [text[done:start], styled(text[start:end], Style.YELLOW)]
            done = end
    return "".join(parts) + text[done:]


def wrapped(line: str, indent: str = "") -> list[str]:
    """Wraps a line to the terminal's width, with `indent` before each line but the first."""
    if not sys.stdout.isatty():
        return [line]
    from rich.console import Console
    from rich.text import Text

    width = max(_NARROWEST, min(_WIDEST, shutil.get_terminal_size().columns - 1))
    first, *rest = (each.plain.rstrip() for each in Text(line).wrap(Console(), max(1, width - len(indent))))
    return [first, *(indent + each for each in rest)]
