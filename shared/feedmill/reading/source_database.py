"""Opens the database to read: a file, or a stack's copy in the user's cache folder, brought up to date first."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from feedmill.errors import BadInput, Note, ignore_note
from feedmill.local.config import GivenPath, database_of, local_rules
from feedmill.local.locks import Locks
from feedmill.local.store.database import Database, open_database
from feedmill.rules.lookup import Rules

if TYPE_CHECKING:
    from feedmill.aws.stack import Stack


_updated: dict[str, tuple[float, Path, Rules]] = {}


@contextlib.contextmanager
def for_reading(
    db: GivenPath, config: GivenPath, stack: str | None = None, note: Note = ignore_note, *, max_age_seconds: float = 0
) -> Iterator[tuple[Database, Rules]]:
    """Opens the database with its rules. A stack's are the pushed ones, unless a config is named.

    A server calls it for each request, and may accept a copy that this process updated within `max_age_seconds`.
    """
    if stack is None:
        rules = local_rules(config, db, {}, warn=note)
        path = database_of(db, rules)
    else:
        if db or stack not in _updated or time.monotonic() - _updated[stack][0] >= max_age_seconds:
            with reach_stack(stack, db) as remote:
                _updated[stack] = time.monotonic(), _update_copy(remote, note), remote.rules()
        _, path, rules = _updated[stack]
        rules = stack_config(config, note) or rules
    with open_database(path) as opened:
        yield opened, rules


@contextlib.contextmanager
def reach_stack(name: str, db: GivenPath = None) -> Iterator["Stack"]:
    """Opens a stack, and turns AWS's errors into ours. Only this loads boto3."""
    if db or not name.strip():
        raise BadInput("name a database or a stack, not both" if db else "the stack's name is empty")
    from feedmill.aws.stack import explained, open_stack

    with explained():
        yield open_stack(name)


def refuse_config(config: GivenPath) -> None:
    """Refuses a config for a command that fetches or stores text for a stack."""
    if config:
        raise BadInput("a stack goes by the config that `feedmill push` gave it, so --config has no use here")


def stack_config(config: GivenPath, note: Note = ignore_note) -> Rules | None:
    """Reads the config that is named to stand in for a stack's pushed one, if one is."""
    return local_rules(config, None, {}, has_database=False, warn=note) if config else None


def _update_copy(stack: "Stack", note: Note) -> Path:
    from platformdirs import user_cache_path

    from feedmill.reading.pull import pull

    # A stack that is deleted and made again has another last part to its ARN, and so gets a new copy.
    _, _, _, region, account, resource = stack.arn.split(":")
    folder = user_cache_path("feedmill", appauthor=False) / f"{account}-{region}-{stack.table_name}"
    path = folder / f"{resource.rpartition('/')[2]}.db"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with Locks(path).hold("pull", lambda: note("Waiting for another command, which is updating the stack's copy")):
        if not path.exists():
            note(f"Copying the stack to {path}")
            path.touch(0o600)
        with open_database(path, for_crawling=True) as db:
            pull(stack, db, note, is_cache=True)
    return path
