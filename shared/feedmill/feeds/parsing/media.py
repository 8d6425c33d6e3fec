"""An item's files: which one is its enclosure, and which its transcript."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_PLAYABLE_KIND = re.compile("audio|video|flash|mpegurl", re.IGNORECASE)
_PLAYABLE_URL = re.compile(r"\.(mp[34]|m4[av]|og[agv]|opus|webm|mov|m3u8)(\?|$)", re.IGNORECASE)
# The best first: captions name their speakers in a standard way.
_TRANSCRIPT_KINDS = [re.compile(kind, re.IGNORECASE) for kind in ("vtt", "srt|subrip", "html?", "plain|txt")]


class File(NamedTuple):
    url: str
    kind: str = ""
    """A media type, or Media RSS's word for one."""

    @property
    def is_playable(self) -> bool:
        if self.kind and "octet-stream" not in self.kind:
            return bool(self.url and _PLAYABLE_KIND.search(self.kind))
        return bool(_PLAYABLE_URL.search(self.url))


def enclosure_of(enclosures: Sequence[File], media: Sequence[File] = ()) -> File:
    """Sound or video if there is any. A picture among the `media` only adorns an article, and is left out."""
    playable = [file for file in (*enclosures, *media) if file.is_playable]
    return next((file for file in (*playable, *enclosures) if file.url), File(""))


def transcript_of(files: Iterable[File]) -> str:
    """The URL of the one that we read best. With no type, its name tells."""
    kinds = [(file.kind or file.url.partition("?")[0].rpartition(".")[2], file.url) for file in files if file.url]
    return next((url for wanted in _TRANSCRIPT_KINDS for kind, url in kinds if wanted.search(kind)), "")
