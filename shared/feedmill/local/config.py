"""Finding a laptop's config file."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from feedmill.errors import BadInput
from feedmill.local.files import user_path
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
    warn: Callable[[str], None] = lambda _: None,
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


def config_bytes(path: str | os.PathLike[str]) -> bytes:
    """Reads a config file up to a byte past the limit, which is enough to refuse it."""
    try:
        with user_path(path).open("rb") as file:
            return file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}", "invalid_config") from None


def _usual_config(folder: Path) -> Path | None:
    return folder / CONFIG if os.path.lexists(folder / CONFIG) else None
