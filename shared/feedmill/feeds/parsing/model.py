"""Defines what parsing a feed returns in any format, and the limits on an item's fields.

Identity goes by the heading as the feed wrote it, so these limits merge no entries.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import NamedTuple

from feedmill.model import Heading, Item
from feedmill.settings import MAX_ELEMENT_CHARS, MAX_FEED_ITEMS, MAX_URL_CHARS
from feedmill.text.plain import cut, one_line, sha256

MAX_GUID_CHARS = 2000
MAX_AUTHOR_CHARS = 1000
# Every entry that names no author holds a copy of its feed's.
MAX_INHERITED_AUTHOR_CHARS = 200
MAX_CATEGORIES = 100
MAX_CATEGORY_CHARS = 200
MAX_SUMMARY_CHARS = 100_000

TOO_MANY_ITEMS = f"only the first {MAX_FEED_ITEMS:,} items were read"

_BODY_START = re.compile(rb"<((?:\w{1,20}+:)?(?:description|summary|content|encoded))(?:\s[^<>]*+)?(?<!/)>")
_OTHER_BODY_START = re.compile(
    rb"<((?:\w{1,20}+:)?(?:body|full[\w-]{4,8}+|(?:content|article|story)[\w-]{4,8}+))(?:\s[^<>]*+)?(?<!/)>", re.I
)
# Not `dc:date`, which is most often the date of publication.
_SIGN_OF_EDIT = re.compile(rb"<(?:\w{1,20}+:)?(?:(?:updated|modified)(?:\s[^<>]*+)?>([^<]*+)|transcript\s)")
# A body may link to its own page, whose address may change.
_ADDRESS = re.compile(rb"h(?:ttps?:|ref=\S)[^\s\"'<>\]]*+")
_EMPTY_BODY = re.compile(rb"\s*+(?:<!\[CDATA\[\s*+\]\]>\s*+)?")
_MAX_LANGUAGE_CHARS = 100
_DIGEST_BYTES = 8

_PLAYABLE_KIND = re.compile("audio|video|flash|mpegurl", re.IGNORECASE)
_PLAYABLE_URL = re.compile(r"\.(mp[34]|m4[av]|og[agv]|opus|webm|mov|m3u8)(\?|$)", re.IGNORECASE)
# The best first: captions name their speakers in a standard way.
_TRANSCRIPT_KINDS = [re.compile(kind, re.IGNORECASE) for kind in ("vtt", "srt|subrip", "json", "html?", "plain|txt")]


def bounded(item: Item) -> Item:
    heading = item.heading
    link, written_link = bounded_url(heading.link), bounded_url(heading.written_link)
    return replace(
        item,
        heading=replace(heading, guid=_bounded_guid(heading.guid), link=link, written_link=written_link),
        resolved_guid=_bounded_guid(item.resolved_guid),
        categories=tuple(category[:MAX_CATEGORY_CHARS] for category in item.categories[:MAX_CATEGORIES]),
        enclosure_url=bounded_url(item.enclosure_url),
        transcript_url=bounded_url(item.transcript_url),
        language=one_line(item.language[:_MAX_LANGUAGE_CHARS]),
        summary=cut(item.summary, MAX_SUMMARY_CHARS),
        body=item.body[:MAX_ELEMENT_CHARS],
        body_html=item.body_html[:MAX_ELEMENT_CHARS],
    )


def bounded_url(url: str) -> str:
    """Drops a URL that is too long, since half a URL is worse than none."""
    return url if len(url) <= MAX_URL_CHARS else ""


def byline(names: Iterable[str], limit: int = MAX_AUTHOR_CHARS) -> str:
    """Joins as many whole names as fit."""
    line = ", ".join(dict.fromkeys(names))
    return line if len(line) <= limit else line[: limit + 2].rsplit(", ", 1)[0][:limit]


def _bounded_guid(guid: str) -> str:
    """Shortens a long guid, with a hash so that guids which differ only at their ends still differ."""
    if len(guid) <= MAX_GUID_CHARS:
        return guid
    digest = sha256(guid)
    return guid[: MAX_GUID_CHARS - len(digest)] + digest


@dataclass(frozen=True)
class ParsedFeed:
    feed_type: str | None = None
    """feedparser's name for the format, or `json1` or `json11`."""
    malformed: str | None = None
    """What is wrong with it, in one line. A malformed feed may still have items."""
    is_html: bool = False
    is_cut_off: bool = False
    """The reply ends before the feed does."""
    has_half_an_item: bool = False
    """The reply ends before its last item has given its guid, link and title whole."""
    title: str = ""
    site_url: str = ""
    ttl_seconds: int = 0
    older_url: str = ""
    """The page of the feed that holds the items before these."""
    is_wordpress: bool = False
    """Its generator says so. Such a feed has older pages too, but does not link to them."""
    headings: tuple[Heading, ...] = ()
    """One for each item, in the feed's order."""
    read_item: Callable[[int, Heading], Item] = field(
        default=lambda _, heading: Item(heading), repr=False, compare=False
    )
    body_digest: Callable[[int], str] = field(default=lambda _: "", repr=False, compare=False)
    """Hashes the body of the item at an index, far quicker than reading it. The hash is empty if it has no body."""
    edit_signs: Callable[[int], tuple[str, str]] = field(default=lambda _: ("", ""), repr=False, compare=False)
    """Returns what else an edit may change in that item: a hash of its rarer bodies, and its `updated` as written."""

    @property
    def whole_headings(self) -> tuple[Heading, ...]:
        """Leaves out a last item that is cut off. It would pass for a new one, now or when it comes whole."""
        return self.headings[:-1] if self.has_half_an_item else self.headings

    def items(self, indexes: Sequence[int]) -> list[Item]:
        """Reads the items at these indexes of `headings` whole. The others cost nothing."""
        return [bounded(self.read_item(index, self.headings[index])) for index in indexes]


def xml_edit_signs(data: bytes, item: slice) -> tuple[str, str]:
    signs = list(_SIGN_OF_EDIT.finditer(data, item.start, item.stop))
    has_transcript = any(sign[1] is None for sign in signs)
    updated = b" ".join(sign[1].strip() for sign in signs if sign[1]).decode(errors="replace")
    return f"{xml_body_digest(data, item, _OTHER_BODY_START)} {has_transcript}", updated


def xml_body_digest(data: bytes, item: slice, body_start: re.Pattern[bytes] = _BODY_START) -> str:
    bodies, index = [], item.start
    while (start := body_start.search(data, index, item.stop)) and (
        (index := data.find(b"</" + start[1] + b">", start.end(), item.stop)) >= 0
    ):
        bodies.append(data[start.end() : index])
    return digest_of(*bodies)


def digest_of(*bodies: bytes) -> str:
    """Hashes bodies without their URLs. Returns an empty string if they hold nothing else."""
    said = [text for body in bodies if not _EMPTY_BODY.fullmatch(text := _ADDRESS.sub(b"", body))]
    return blake2b(b"\0".join(said), digest_size=_DIGEST_BYTES).hexdigest() if said else ""


class MediaFile(NamedTuple):
    url: str
    kind: str = ""
    """A media type, or Media RSS's word for one."""

    @property
    def is_playable(self) -> bool:
        if self.kind and "octet-stream" not in self.kind:
            return bool(self.url and _PLAYABLE_KIND.search(self.kind))
        return bool(_PLAYABLE_URL.search(self.url))


def enclosure_of(enclosures: Sequence[MediaFile], media: Sequence[MediaFile] = ()) -> MediaFile:
    """Picks an item's enclosure, sound or video first. A picture among the `media` is only an illustration."""
    playable = [file for file in (*enclosures, *media) if file.is_playable]
    return next((file for file in (*playable, *enclosures) if file.url), MediaFile(""))


def transcript_of(files: Iterable[MediaFile]) -> str:
    """Picks the transcript in the format that we read best. Without a type, the file's extension tells."""
    kinds = [(file.kind or file.url.partition("?")[0].rpartition(".")[2], file.url) for file in files if file.url]
    return next((url for wanted in _TRANSCRIPT_KINDS for kind, url in kinds if wanted.search(kind)), "")
