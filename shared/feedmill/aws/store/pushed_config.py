"""The config file that was pushed: its text in the table, and its variables' values in Parameter Store.

Each push writes its values under a path of its own, and then switches the file and the path in one write. So a file
never meets another push's values.
"""

import contextlib
import secrets
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr
from botocore.exceptions import BotoCoreError, ClientError

from feedmill import times
from feedmill.aws import clients
from feedmill.aws.store.keys import CONFIG_KEY, MAX_INLINE_BYTES, cut
from feedmill.aws.store.table import ABSENT, Table
from feedmill.chunks import chunks
from feedmill.errors import BadInput, FeedmillError

# In version 1, every push had the stack's own path, and a header's value could be in the text.
_VERSION = 2
_MAX_VALUE_BYTES = 4096
_NAMES_PER_CALL = 10


@dataclass(frozen=True)
class PushedFile:
    name: str
    data: bytes
    path: str
    """Of its variables in Parameter Store, with a slash at the end."""
    variables: tuple[str, ...]
    needs_revival: bool = False
    """It changed `max_retries`, and the entries that were given up are still to be looked at."""


def stack_path(stack_name: str) -> str:
    return f"/feedmill/{stack_name}/"


def new_path(stack_name: str) -> str:
    return f"{stack_path(stack_name)}{secrets.token_hex(6)}/"


def read_file(table: Table) -> PushedFile | None:
    row = table.get(CONFIG_KEY)
    if row is None:
        return None
    data, variables = zlib.decompress(row["data"]), tuple(row["variables"].split())
    return PushedFile(row["name"], data, row["path"], variables, "needs_revival" in row)


def read_with_values(table: Table) -> tuple[PushedFile | None, dict[str, str]]:
    """Reads the file and its values. If a push removes them in between, it reads that push's."""
    file, values = read_file(table), dict[str, str]()
    if file is None:
        return None, {}
    for names in chunks(file.variables, _NAMES_PER_CALL):
        reply = clients.ssm().get_parameters(Names=[file.path + name for name in names], WithDecryption=True)
        values |= {each["Name"].removeprefix(file.path): each["Value"] for each in reply["Parameters"]}
    is_replaced = len(values) < len(file.variables) and read_file(table) != file
    return read_with_values(table) if is_replaced else (file, values)


def read_parameters(stack_name: str) -> dict[str, str]:
    """Reads all of a stack's values by their full names, with any that a failed push left behind."""
    paginator = clients.ssm().get_paginator("get_parameters_by_path")
    pages = paginator.paginate(Path=stack_path(stack_name), Recursive=True, WithDecryption=True)
    return {each["Name"]: each["Value"] for page in pages for each in page["Parameters"]}


def check(file: PushedFile, values: Mapping[str, str]) -> None:
    if len(zlib.compress(file.data)) > MAX_INLINE_BYTES:
        raise BadInput(f"{file.name} is too large for a stack: compressed, it must fit in {MAX_INLINE_BYTES:,} bytes")
    for name, value in values.items():
        if not (name.isascii() and name.replace("_", "a").isalnum()):
            raise BadInput(f"on a stack, a variable's name has only letters, digits and _, which {name!r} has not")
        if cut(value, _MAX_VALUE_BYTES) != value:
            raise BadInput(f"the value of {name} is over the {_MAX_VALUE_BYTES:,} bytes that Parameter Store holds")
        if "{{" in value:
            raise BadInput(f"the value of {name} holds {{{{, which Parameter Store refuses")


def save_file(table: Table, file: PushedFile, values: Mapping[str, str], before: PushedFile | None) -> None:
    """Replaces `before`, or raises and changes nothing. The next push removes the values of one that failed."""
    for name, value in values.items():
        clients.ssm().put_parameter(Name=file.path + name, Value=value, Type="SecureString", Overwrite=True)
    row = {
        "version": _VERSION,
        "pushed_at": times.stamp(times.now()),
        "name": cut(file.name),
        "data": zlib.compress(file.data),
        "path": file.path,
        "variables": " ".join(file.variables),
        "needs_revival": file.needs_revival or None,
    }
    try:
        is_saved = table.put(CONFIG_KEY, row, Attr("path").eq(before.path) if before else ABSENT)
    except (BotoCoreError, ClientError):
        with contextlib.suppress(BotoCoreError, ClientError):  # Perhaps only the answer was lost.
            if (stored := read_file(table)) and stored.path == file.path:
                return
        raise
    if not is_saved:
        raise FeedmillError("Another push came in between, so this one changed nothing. Push again to compare with it.")


def note_revival(table: Table, file: PushedFile) -> None:
    table.update(CONFIG_KEY, {"needs_revival": None}, Attr("path").eq(file.path))


def remove_parameters(names: Collection[str]) -> None:
    for some in chunks(names, _NAMES_PER_CALL):
        clients.ssm().delete_parameters(Names=some)
