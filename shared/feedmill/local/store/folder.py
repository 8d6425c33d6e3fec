"""A crawl's files on disk."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from feedmill.local.files import replacing

# Sorts by time, and is the crawl's own even if two begin in one second.
CRAWL_FOLDER_NAME = "%Y%m%dT%H%M%SZ-%f"


@dataclass(frozen=True)
class DiskFolder:
    """A `Folder`, at an absolute path that exists."""

    path: Path
    is_durable: bool = True
    """A file is on the disk before a manifest or a feed's memory can say that it was written."""

    @property
    def location(self) -> str:
        return str(self.path)

    def write(self, name: str, data: bytes) -> str:
        with replacing(self.path / name, is_durable=self.is_durable) as file:
            file.write(data)
        return str(self.path / name)

    def read(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes()
        except OSError:
            return None


def crawl_folder(out_dir: Path, started: datetime) -> Path:
    return out_dir.absolute() / started.strftime(CRAWL_FOLDER_NAME)
