"""Finds a laptop's config file, and adds a rule to it."""

import codecs
import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from feedmill.errors import BadInput, Note, ignore_note
from feedmill.local.files import read_user_file, user_path
from feedmill.local.store.database import database_path
from feedmill.rules.config import Config, Use
from feedmill.rules.lookup import Rules
from feedmill.settings import CONFIG, MAX_CONFIG_BYTES

GivenPath = str | os.PathLike[str] | None


def local_rules(
    config: GivenPath,
    db: GivenPath,
    flags: Mapping[str, Any],
    uses: Collection[Use] = (),
    *,
    defaults: Mapping[str, Any] | None = None,
    has_database: bool = True,
    warn: Note = ignore_note,
) -> Rules:
    """Reads the config that is named, else the one beside the database, or else the one in the current folder."""
    found = config or _usual_config(database_path(db).parent if has_database else Path())
    read = Config()
    if found:
        from feedmill.rules.load import read_config

        uses = [*uses, Use.DATABASE] if has_database else uses
        read = read_config(config_bytes(found), os.fspath(found) if config else CONFIG, os.environ, uses, warn)
    return Rules(read, flags, defaults or {}, trusts_feed_hosts=True)


def database_of(db: GivenPath, rules: Rules) -> Path:
    """Returns the database that is named, else the config's, else the usual one."""
    return database_path(db or rules.config.settings.get("db"))


def config_path(config: GivenPath, db: GivenPath) -> Path:
    """Returns where a database's config is, or would be."""
    return user_path(config) if config else database_path(db).parent / CONFIG


def rule_text(host: str, selectors: Mapping[str, Sequence[str]]) -> str:
    """Writes a `[[rule]]` table."""
    values = {"host": host, **{key: list(value) for key, value in selectors.items()}}
    return "[[rule]]\n" + "".join(f"{key} = {json.dumps(it, ensure_ascii=False)}\n" for key, it in values.items())


def add_rule(path: Path, rule: str) -> None:
    """Appends a rule in the file's own encoding and line endings, if the file is still a valid config then."""
    from feedmill.rules.load import config_text, read_config

    old = config_bytes(path) if path.exists() else b""
    text, name = config_text(old), path.name
    if name.lower().endswith(".json") or text.lstrip().startswith("{"):
        raise BadInput(f"{name} is JSON, which holds no rules; put the rule in a {CONFIG}, and name that with --config")
    encoding = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(old[:2], "utf-8")
    written = old.decode(encoding, "replace")
    if "\ufffd" in written:  # Some code page, which has ASCII in common with UTF-8.
        rule = re.sub(r"[^\0-\x7f]", lambda found: f"\\U{ord(found[0]):08X}", rule)
    gap = "" if not text.strip() or text.endswith("\n\n") else "\n" if text.endswith("\n") else "\n\n"
    added = (gap + rule).replace("\n", next(iter(re.findall("\r\n?|\n", written)), "\n")).encode(encoding)
    read_config(old + added, name, os.environ, ())
    with path.open("ab") as file:
        file.write(added)


def config_bytes(path: str | os.PathLike[str]) -> bytes:
    return read_user_file(path, MAX_CONFIG_BYTES, "invalid_config")


def _usual_config(folder: Path) -> Path | None:
    return folder / CONFIG if os.path.lexists(folder / CONFIG) else None
