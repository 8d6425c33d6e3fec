"""A config file, once it has been read and checked."""

import tomllib
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import Any

from feedmill.rules.values import Destination

UNSET = "${unset}"
"""Stands for a target whose variable is not set, and matches nothing. Without it, the table would match everything."""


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
    recipients: Mapping[str, Set[tuple[object, ...]]] = field(default_factory=dict, repr=False)
    """For each variable, the keys that use it, with the hosts, feeds and destinations that they send it to."""


@cache
def built_in_rules() -> tuple[Rule, ...]:
    """Returns the rules of `built_in.toml`. A test checks them, which spares every start the checks' imports."""
    tables = tomllib.loads(Path(__file__).with_name("built_in.toml").read_text()).get("rule", [])
    return tuple(Rule(f"built-in rule for {table['host']}", (table.pop("host"),), values=table) for table in tables)
