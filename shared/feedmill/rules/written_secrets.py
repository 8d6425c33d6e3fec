"""Moves the secrets that are written in a config file into variables, so that the file can be stored and shown."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any

from feedmill.rules.load import VARIABLE, config_text, plain_key
from feedmill.rules.secrets import hide_keys, hide_secrets, safe_message, secrets_in, secrets_in_url

# A comment, one of TOML's four kinds of string, or a bare value. tomllib keeps no positions.
_TOKEN = re.compile(
    r"#[^\n]*|\"{3}(?:[^\\]|\\.)*?\"{3,5}|'{3}.*?'{3,5}|\"(?:[^\"\\]|\\.)*\"|'[^']*'|(?<==)[ \t]*[\w+-][\w.:+-]*",
    re.DOTALL,
)
_MARK = "\ue000"


def without_secrets(data: bytes) -> tuple[str, dict[str, str]]:
    """Returns a valid file's text with a new `${NAME}` for each secret, and their values. Its layout is kept."""
    text = config_text(data)
    try:
        written = {str(value) for _, _, value in _sensitive_values(tomllib.loads(text))}
    except tomllib.TOMLDecodeError:  # The old tool's JSON, which has no such keys.
        return text, {}
    tokens = {found.start(): value for found in _TOKEN.finditer(text) if (value := _value_of(found[0])) in written}
    # Another key may have the same value, so each is marked with its position, to see where it ends up.
    marked = _TOKEN.sub(lambda it: f'"{_MARK}{it.start()}"' if _is_value(it, tokens) else it[0], text)
    values: dict[str, str] = {}

    def variable(name: str, part: str) -> str:
        stem = "WRITTEN_" + re.sub(r"[^A-Z0-9]+", "_", name.upper())
        free = next(each for n in count(1) if (each := f"{stem}_{n}") not in values and f"{{{each}}}" not in text)
        values[free] = part.strip()
        return part.replace(part.strip(), f"${{{free}}}")

    changed = {}
    for key, name, mark in _sensitive_values(tomllib.loads(marked)):
        if not isinstance(mark, str):  # A number in a list of feeds, or a date. Neither is a secret.
            continue
        value = tokens[start := int(mark.removeprefix(_MARK))]
        parts = re.split(r"(\$\{[^{}]*\})", value)
        is_whole = key in ("headers", "secret") and not VARIABLE.search(value) and value.strip()
        new = "".join(variable(name, it) if is_whole or _has_secret(key, name, it) else it for it in parts)
        if (new := hide_keys(value) if key == "feed" else new) != value:
            changed[start] = json.dumps(new, ensure_ascii=False)

    def rewrite(found: re.Match[str]) -> str:
        if found[0].startswith("#"):
            return hide_secrets(found[0])
        return found[0].replace(found[0].strip(), changed[found.start()]) if found.start() in changed else found[0]

    return _TOKEN.sub(rewrite, text), values


def _sensitive_values(document: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """Yields each value that may hold a secret, after its key and a name for it."""
    for tables in document.values():
        for table in tables if isinstance(tables, list) else [tables]:
            for written, value in table.items() if isinstance(table, dict) else ():
                if (key := plain_key(written)) == "headers":
                    yield from ((key, name, each) for name, each in value.items())
                elif key in ("secret", "to", "feed"):
                    yield from ((key, key, each) for each in (value if isinstance(value, list) else [value]))


def _has_secret(key: str, name: str, part: str) -> bool:
    if key == "feed" or VARIABLE.fullmatch(part):
        return False
    if key == "to":
        return safe_message(part) != part or any(secrets_in_url(part, ""))
    return any(secrets_in(name, part, ""))


def _value_of(token: str) -> str | None:
    with suppress(tomllib.TOMLDecodeError):
        return str(tomllib.loads(f"value = {token}")["value"])
    return None


def _is_value(token: re.Match[str], candidates: dict[int, str]) -> bool:
    """Whether the token is a candidate, and no quoted key."""
    return token.start() in candidates and not re.compile(r"[ \t]*[=.]").match(token.string, token.end())
