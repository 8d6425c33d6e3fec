"""Reads and writes the files that the user names, lists of feeds among them."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from feedmill.errors import BadInput
from feedmill.rules.secrets import refuse_hidden_key
from feedmill.settings import MAX_LIST_BYTES
from feedmill.urls import is_source_url

if TYPE_CHECKING:  # `--help` loads this module, and has no use for the records or the reader of lists.
    from feedmill.model import Source

_OPEN_FILES = Path("/proc/self/fd")


def user_path(given: str | os.PathLike[str]) -> Path:
    """Makes a path absolute, with `~` expanded. `Path.expanduser` would raise on a name such as `~news.db`."""
    return Path(os.path.expanduser(given)).absolute()  # noqa: PTH111


@contextlib.contextmanager
def replacing(target: Path, *, is_durable: bool = True) -> Iterator[BinaryIO]:
    """Opens a file that takes the target's place only once it is complete, so that a kill leaves no part of it."""
    partial = target.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with _nameless(target.parent) or partial.open("wb") as file:
            yield file
            file.flush()
            if is_durable:
                os.fsync(file.fileno())
            if not partial.exists():
                with contextlib.suppress(FileExistsError):
                    return _name(file, target)
                _name(file, partial)
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None
    finally:
        partial.unlink(missing_ok=True)


def _nameless(folder: Path) -> BinaryIO | None:
    """Opens a file that has no name yet. Only Linux can, and not on every file system."""
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with contextlib.suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def _name(file: BinaryIO, path: Path) -> None:
    # With a folder's descriptor, which an absolute path ignores, Python follows the link to the file itself.
    os.link(_OPEN_FILES / str(file.fileno()), path, src_dir_fd=file.fileno())


def read_sources(given: Iterable[str]) -> list["Source"]:
    sources = [source for each in given for source in _sources(each)]
    for source in sources:
        refuse_hidden_key(source.url)
    return sources


def read_list_file(name: str) -> list["Source"]:
    from feedmill.feeds.lists.read import read_list

    return read_list(read_user_file(name), name)


def read_user_file(name: str | os.PathLike[str], limit: int = MAX_LIST_BYTES, reason: str = "") -> bytes:
    """Reads a file up to a byte past the limit, which is enough to refuse it."""
    try:
        with user_path(name).open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"cannot read {name}: {error.strerror}", reason) from None


def _sources(given: str) -> list["Source"]:
    from feedmill.feeds.lists.read import read_list
    from feedmill.model import Source

    if is_source_url(given.strip()):
        return [Source(given.strip())]
    if given.lower().startswith("feed:"):
        return read_list(given.encode(), given)
    if "://" in given:
        raise BadInput(f"{given} is not a valid http(s) URL; any / ? or # in a password must be percent-encoded")
    try:
        return read_list_file(given)
    except BadInput as error:
        if user_path(given).exists():
            raise
        raise BadInput(f"{error}. A source is a file, or a URL that starts with http:// or https://") from None
