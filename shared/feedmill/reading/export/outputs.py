"""Where an export goes."""

import contextlib
import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from feedmill.local.files import replacing


@contextlib.contextmanager
def whole_output(path: Path | None) -> Iterator[TextIO]:
    """Stdout, or a file that takes the old one's place only when it is complete."""
    if path is None:
        yield sys.stdout
        sys.stdout.flush()
    elif path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        with path.open("w", encoding="utf-8", newline="") as stream:
            yield stream
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path.resolve()) as file:
            text = io.TextIOWrapper(file, encoding="utf-8", newline="", write_through=True)
            yield text
            text.detach()  # Or it would close the file before that is synced.
