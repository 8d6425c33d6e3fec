"""A config file, once it has been read and checked."""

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


class Use(Enum):
    """What a command does with a config, which tells the variables that it needs."""

    DATABASE = auto()
    """It opens a laptop's."""
    REQUESTS = auto()
    DELIVERIES = auto()


@dataclass(frozen=True)
class Rule:
    """A `[[rule]]` table. It is for what passes each kind of target that it has. Of several of a kind, any will do."""

    label: str
    """Its place and its targets, as the file has them."""
    hosts: tuple[str, ...] = ()
    feeds: tuple[str, ...] = field(default=(), repr=False)
    folders: tuple[str, ...] = ()
    http_hosts: tuple[str, ...] = ()
    """Those of its targets that are written with `http://`."""
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)
    number: int = 0
    """Its place in the file, from 1."""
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
    """Read without the checks, which a test makes, so that every start is spared their imports."""
    tables = tomllib.loads(Path(__file__).with_name("built_in.toml").read_text()).get("rule", [])
    return tuple(Rule(f"built-in rule for {table['host']}", (table.pop("host"),), values=table) for table in tables)
