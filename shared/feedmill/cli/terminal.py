"""Writing for people and scripts. Whatever passes through here cannot forge a line or steer a terminal."""

import json
import sys
from collections.abc import Iterable

from feedmill.text.plain import one_line
from feedmill.urls import hide_logins


def say(line: str) -> None:
    """Progress and errors, on stderr."""
    sys.stderr.write(hide_logins(one_line(line)) + "\n")


def print_row(cells: Iterable[object]) -> None:
    print("\t".join("" if cell is None else one_line(str(cell)) for cell in cells))


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))
