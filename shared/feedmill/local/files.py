"""Files that the user names."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_OPEN_FILES = Path("/proc/self/fd")


def user_path(given: str | os.PathLike[str]) -> Path:
    """Absolute, with `~` expanded. `Path.expanduser` would raise on a name such as `~news.db`."""
    return Path(os.path.expanduser(given)).absolute()  # noqa: PTH111


@contextlib.contextmanager
def replacing(target: Path, *, is_durable: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the target's place only when it is complete. Until then it has no name for a kill to leave."""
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
    """Only Linux has them, and not on every file system."""
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with contextlib.suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def _name(file: BinaryIO, path: Path) -> None:
    # With a folder's descriptor, which an absolute path ignores, Python follows the link to the file itself.
    os.link(_OPEN_FILES / str(file.fileno()), path, src_dir_fd=file.fileno())
