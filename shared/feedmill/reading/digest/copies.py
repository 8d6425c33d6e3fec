"""Groups entries that are copies of one story. A wrong merge hides a story, so doubtful ones stay apart."""

import re
import string
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from feedmill.local.store.records import Record
from feedmill.text.folding import letters, words
from feedmill.urls import host_of, is_web_url, page_of

_SENTENCE_END = re.compile(r"[.!?\n。！？।]")
_NOT_LETTERS = (string.punctuation + string.whitespace).encode()
_OPENING_CHARS = 5000
_SHORTEST_SENTENCE_BYTES = 20
_LEAD_SENTENCES = 3
# A lone sentence may be a stock notice. One this long is a text that marks no sentence ends, as Thai does not.
_UNMARKED_TEXT_CHARS = 300
# Stock sentences are in many entries. Looking at only the latest few keeps the work linear.
_STORIES_PER_KEY = 20


@dataclass(frozen=True, slots=True)
class Copy:
    """Enough of an entry to compare it, so that texts need not stay in memory."""

    entry_id: int
    feeds: frozenset[str]
    title: str
    page: str
    declared_page: str
    sentences: Sequence[int]
    summary: Sequence[int]
    has_text: bool
    is_too_short: bool
    """Too little text to tell a story by."""


def copy_of(record: Record) -> Copy:
    page, declared_page = map(_page, record.page_urls)
    sentences = _sentences(record.body)
    is_unmarked = len(record.body) >= _UNMARKED_TEXT_CHARS and not _SENTENCE_END.search(record.body.strip()[:-1])
    return Copy(
        entry_id=record.id,
        feeds=frozenset([feed.url for feed in record.feeds] or [host_of(record.cited_url)]),
        title=" ".join(words(record.title)),
        page=page,
        declared_page=declared_page,
        sentences=sentences,
        summary=_sentences(record.summary or ""),
        has_text=record.text is not None,
        is_too_short=len(sentences) < (1 if is_unmarked else 2),
    )


def fullness(record: Record) -> int:
    """Returns 0 for a summary, 1 for a partial text and 2 for a whole one."""
    return 0 if record.text is None else 1 if record.partial else 2


def group_copies(copies: Iterable[Copy]) -> list[list[int]]:
    """Returns the entry ids of each story."""
    stories: list[list[Copy]] = []
    by_key: defaultdict[str | int, list[int]] = defaultdict(list)
    for copy in copies:
        keys: set[str | int] = {copy.title, copy.page, copy.declared_page, *copy.sentences[:_LEAD_SENTENCES]}
        keys.discard("")
        near = sorted({index for key in keys for index in by_key[key][-_STORIES_PER_KEY:]})
        index = next((index for index in near if _belongs(copy, stories[index])), len(stories))
        if index == len(stories):
            stories.append([])
        stories[index].append(copy)
        for key in keys:
            by_key[key].append(index)
    return [[copy.entry_id for copy in story] for story in stories]


def _belongs(copy: Copy, story: list[Copy]) -> bool:
    """Whether the entry is a copy of the story. Within one feed the test is stricter, since feeds reuse templates."""
    if siblings := [other for other in story if other.feeds & copy.feeds]:
        return _is_repeat(copy, siblings[0])
    return any(_is_one_page(copy, other) or _is_syndicated(copy, other) for other in story[:_STORIES_PER_KEY])


def _is_repeat(one: Copy, other: Copy) -> bool:
    is_same_text = one.has_text and other.has_text and not one.is_too_short and one.sentences == other.sentences
    return (is_same_text and one.title == other.title) or (_is_one_page(one, other) and _shares(one, other)[0] >= 0.5)


def _is_one_page(one: Copy, other: Copy) -> bool:
    """Whether both are the same page. Some sites give every page one canonical link, so that alone is not enough."""
    if not ({one.page, one.declared_page} & {other.page, other.declared_page}) - {""}:
        return False
    if one.page == other.page and one.has_text != other.has_text:  # Two links led there, and one found it open.
        return True
    is_one_site = one.page.partition("/")[0] == other.page.partition("/")[0]
    names_the_other = one.declared_page == other.page or other.declared_page == one.page
    return not is_one_site or names_the_other or one.title == other.title or _shares(one, other)[0] >= 0.5


def _is_syndicated(one: Copy, other: Copy) -> bool:
    is_same_title = bool(one.title) and one.title == other.title
    if not (one.has_text and other.has_text):
        return is_same_title and bool(one.summary) and one.summary == other.summary
    of_shorter, of_longer = _shares(one, other)
    if is_same_title:
        return of_shorter >= 0.7
    # Different notices may end in the same long small print, but do not open alike.
    opens_alike = any(set(a.sentences[:2]) & set(b.sentences) for a, b in [(one, other), (other, one)])
    return not one.is_too_short and opens_alike and of_shorter >= 0.8 and of_longer >= 0.5


def _shares(one: Copy, other: Copy) -> tuple[float, float]:
    """Returns the share of the shorter text, and of the longer, that is in both."""
    shorter, longer = sorted([set(one.sentences), set(other.sentences)], key=len)
    common = len(shorter & longer)
    return (common / len(shorter), common / len(longer)) if common else (0, 0)


def _sentences(text: str) -> Sequence[int]:
    bare = (letters(each).encode().translate(None, _NOT_LETTERS) for each in _SENTENCE_END.split(text[:_OPENING_CHARS]))
    return array("L", [zlib.crc32(each) for each in bare if len(each) >= _SHORTEST_SENTENCE_BYTES])


def _page(url: str) -> str:
    """Returns a key for the page, or an empty string for a home page, which identifies no story."""
    if not is_web_url(url) or not (urlsplit(url).path.strip("/") or urlsplit(url).query):
        return ""
    return page_of(url).removeprefix("www.").rstrip("/")
