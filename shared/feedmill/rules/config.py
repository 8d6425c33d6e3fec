"""A config file, once it has been read and checked."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import Any

from feedmill.rules.values import Destination

UNSET = "${unset}"
"""Stands for a target whose variable is not set, and matches nothing. Without it, the table would match everything."""

# A shorter value may stand in any text by chance.
_LEAST_CHARS = 6
# A server may echo only a cookie's own value, or the token after "Bearer".
_PART = re.compile(r"(?<=[= ])[\w.~%+/|-]{12,}(?==*(?:;|$))")
_NEVER_ESCAPED = re.compile(r"[A-Za-z0-9]*")


class Use(Enum):
    """What a command does with a config. That decides which of its variables must be set."""

    DATABASE = auto()
    """It opens a SQLite file."""
    REQUESTS = auto()
    DELIVERIES = auto()


@dataclass(frozen=True)
class Rule:
    """A `[[rule]]` table. It applies where one of its hosts, one of its feeds and one of its folders match."""

    label: str
    """Its number and its targets, as the file has them."""
    hosts: tuple[str, ...] = ()
    feeds: tuple[str, ...] = field(default=(), repr=False)
    folders: tuple[str, ...] = ()
    http_hosts: tuple[str, ...] = ()
    """Those of its targets that are written with `http://`."""
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    number: int = 0
    """Its position in the file, from 1."""
    has_secrets: bool = False
    """It sets headers or uses a variable. A feed could take any title, so such a rule never matches one."""


@dataclass(frozen=True)
class Config:
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The top level, by the names of the flags."""
    rules: tuple[Rule, ...] = ()
    destinations: tuple[Destination, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The value of each `${NAME}` that was filled in."""
    secrets: frozenset[str] = frozenset()
    """The names of those that must be kept out of all that we store or show."""


@cache
def built_in_rules() -> tuple[Rule, ...]:
    """Returns the rules of `built_in.toml`. A test checks them, which spares every start the checks' imports."""
    tables = tomllib.loads(Path(__file__).with_name("built_in.toml").read_text()).get("rule", [])
    return tuple(Rule(f"built-in rule for {table['host']}", (table.pop("host"),), values=table) for table in tables)


class Secrets:
    """Hides the values of `${NAME}` variables in what a server echoes."""

    def __init__(self, values: Mapping[str, str]) -> None:
        names = {
            part: name
            for name, value in values.items()
            if len(value) >= _LEAST_CHARS
            for part in (value, *_PART.findall(value))
        }
        self._longest_first = [
            (names[part], max(_NEVER_ESCAPED.findall(part), key=len), "".join(map(_in_any_encoding, part)))
            for part in sorted(names, key=len, reverse=True)
        ]

    def hide(self, text: str) -> str:
        """Replaces each secret in the text by its `${NAME}`."""
        for name, literal, pattern in self._longest_first:
            if literal in text:  # Spares us compiling a pattern for each of a long file's secrets.
                text = f"${{{name}}}".join(re.split(pattern, text))
        return text


def _in_any_encoding(char: str) -> str:
    """Returns a pattern for the character: plain, percent-encoded, or encoded twice."""
    if _NEVER_ESCAPED.fullmatch(char):
        return char
    escaped = "".join(f"%(?:25)?{byte:02x}" for byte in char.encode(errors="replace"))
    return f"(?:(?i:{escaped})|{re.escape(char)}{'|[+]|%2[Bb]' * (char == ' ')})"
