"""The config file that was pushed: its text in the table, and its variables' values in Parameter Store."""

import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from feedmill import times
from feedmill.aws import clients
from feedmill.aws.clients import chunks
from feedmill.aws.store.keys import CONFIG_KEY, ITEM_VERSION, MAX_INLINE_BYTES, cut
from feedmill.aws.store.table import Table
from feedmill.errors import BadInput

_MAX_VALUE_BYTES = 4096
_NAMES_PER_CALL = 10


@dataclass(frozen=True)
class PushedFile:
    name: str
    data: bytes
    path: str
    """Of its variables in Parameter Store, with a slash at the end."""
    variables: tuple[str, ...]


def read_file(table: Table) -> PushedFile | None:
    row = table.get(CONFIG_KEY)
    if row is None:
        return None
    return PushedFile(row["name"], zlib.decompress(row["data"]), row["path"], tuple(row["variables"].split()))


def read_values(file: PushedFile) -> dict[str, str]:
    values: dict[str, str] = {}
    for names in chunks(file.variables, _NAMES_PER_CALL):
        reply = clients.ssm().get_parameters(Names=[file.path + name for name in names], WithDecryption=True)
        values |= {each["Name"].removeprefix(file.path): each["Value"] for each in reply["Parameters"]}
    return values


def save_file(table: Table, file: PushedFile, values: Mapping[str, str]) -> list[str]:
    """Returns the variables that it removed. In this order, the stored file never names one that is missing."""
    data = zlib.compress(file.data)
    if len(data) > MAX_INLINE_BYTES:
        raise BadInput(f"{file.name} is too large for a stack: compressed, it must fit in {MAX_INLINE_BYTES:,} bytes")
    for name, value in values.items():
        _check_variable(name, value)
    before = read_file(table)
    for name, value in values.items():
        clients.ssm().put_parameter(Name=file.path + name, Value=value, Type="SecureString", Overwrite=True)
    row = {"name": cut(file.name), "data": data, "path": file.path, "variables": " ".join(file.variables)}
    table.put(CONFIG_KEY, {"version": ITEM_VERSION, "pushed_at": times.stamp(times.now()), **row})
    return _remove_others(file.path, values) if values or (before and before.variables) else []


def _check_variable(name: str, value: str) -> None:
    if not (name.isascii() and name.replace("_", "a").isalnum()):
        raise BadInput(f"on a stack, a variable's name has only letters, digits and _, which {name!r} has not")
    if cut(value, _MAX_VALUE_BYTES) != value:
        raise BadInput(f"the value of {name} is over the {_MAX_VALUE_BYTES:,} bytes of text that Parameter Store holds")
    if "{{" in value:
        raise BadInput(f"the value of {name} holds {{{{, which Parameter Store refuses")


def _remove_others(path: str, kept: Collection[str]) -> list[str]:
    pages = clients.ssm().get_paginator("get_parameters_by_path").paginate(Path=path)
    stale = sorted({each["Name"].removeprefix(path) for page in pages for each in page["Parameters"]} - set(kept))
    for names in chunks(stale, _NAMES_PER_CALL):
        clients.ssm().delete_parameters(Names=[path + name for name in names])
    return stale
