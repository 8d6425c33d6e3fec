"""The stories that a digest chooses from, and the lines that open each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from feedmill.local.store.database import Database
from feedmill.local.store.records import Record, read_records
from feedmill.model import Feed
from feedmill.reading.digest.budget import excerpt
from feedmill.reading.digest.copies import Copy, copy_of, group_copies
from feedmill.text.escaping import markdown_line
from feedmill.text.wording import shown_title
from feedmill.urls import host_of
from feedmill.views import EntryFacts, FeedView

NAME_CHARS = 50

_TITLE_CHARS = 200


@dataclass(frozen=True)
class Story(EntryFacts):
    ids: tuple[int, ...]
    links: tuple[str, ...]


@dataclass(frozen=True)
class ShownStory(Story):
    excerpt_chars: int


@dataclass(frozen=True)
class Candidate:
    records: tuple[Record, ...]
    """Without their bodies. The first is the one whose text is shown."""
    feeds: dict[str, FeedView]
    """By URL, the heaviest first."""
    weights: dict[str, int]
    chars: int

    @property
    def feed(self) -> FeedView:
        return next(iter(self.feeds.values()))

    @property
    def folder(self) -> str:
        return next((feed.domain for feed in self.feeds.values() if feed.domain), "")

    @cached_property
    def head(self) -> str:
        first = self.records[0]
        lines = [f"## {excerpt(shown_title(first.title, first.url), _TITLE_CHARS)}"]
        for link, feeds in self._links.items():
            names = ", ".join(excerpt(feed.name, NAME_CHARS) for feed in dict.fromkeys(feeds))
            lines.append(f"- link: {link or 'none'}" + (f" ({names})" if names else ""))
        date = f"{first.published_at:%Y-%m-%d}" if first.published_at else "no date"
        mark = ", summary only" if not first.content_hash else ", partial text" if first.partial else ""
        corrected = f", corrected {first.revised_at:%Y-%m-%d}" if first.revised_at else ""
        lines.append(f"- published: {date}, id {first.id}{mark}{corrected}")
        return "\n" + markdown_line("\n".join(lines)) + "\n"

    @property
    def frame_chars(self) -> int:
        return len(self.head) + len("\n\n")

    @property
    def story(self) -> Story:
        ids = tuple(record.id for record in self.records)
        return Story(**self.records[0].facts(), ids=ids, links=tuple(filter(None, self._links)))

    @property
    def _links(self) -> dict[str, list[FeedView]]:
        links: dict[str, list[FeedView]] = {}
        for record in self.records:
            links.setdefault(record.cited_url, []).extend(record.feeds)
        return links


def candidates(
    db: Database, entry_ids: Sequence[int], feed_ids: set[int] | None, weight: Callable[[Feed], int]
) -> list[Candidate]:
    """Groups entries into stories, ordered by their feeds' weight, then their number of feeds, then their date."""
    records: dict[int, Record] = {}
    quality: dict[int, tuple[bool, bool, int]] = {}
    copies: list[Copy] = []
    for record in read_records(db, entry_ids):
        records[record.id] = replace(record, summary=None, text=None, commentary=None)
        quality[record.id] = record.text is not None, not record.partial, len(record.body)
        copies.append(copy_of(record))
    found = []
    for ids in group_copies(copies):
        ids.sort(key=quality.__getitem__, reverse=True)
        members = tuple(records[entry_id] for entry_id in ids)
        weights = _weights(members, feed_ids, weight)
        feeds = {feed.url: feed for feed in sorted(weights, key=weights.__getitem__, reverse=True)}
        found.append(Candidate(members, feeds, {feed.url: each for feed, each in weights.items()}, quality[ids[0]][-1]))
    return sorted(found, key=_importance, reverse=True)


def _weights(
    records: Sequence[Record], feed_ids: set[int] | None, weight: Callable[[Feed], int]
) -> dict[FeedView, int]:
    """Returns the weight of each feed of a story. If another tool stored no feed, the host stands in."""
    pairs = (pair for record in records for pair in zip(record.feeds, record.sources, strict=True))
    weights = {view: weight(feed) for view, feed in pairs if feed_ids is None or int(feed.id) in feed_ids}
    host = host_of(records[0].cited_url)
    return weights or {FeedView(host, host, "", ()): 1}


def _importance(candidate: Candidate) -> tuple[int, int, float, int]:
    first = candidate.records[0]
    date = first.published_at or first.got_at
    return max(candidate.weights.values()), len(candidate.feeds), date.timestamp() if date else 0, first.id
