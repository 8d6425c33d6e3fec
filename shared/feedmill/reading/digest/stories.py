"""The stories that a digest chooses from, and the lines that open each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from feedmill.json_views import EntryFacts, FeedView, View
from feedmill.local.store.database import Database
from feedmill.local.store.records import Record, read_records
from feedmill.model import Feed
from feedmill.reading.digest.already_told import News
from feedmill.reading.digest.budget import excerpt
from feedmill.reading.digest.grouping import group_entries
from feedmill.text.escaping import markdown_line
from feedmill.text.humanize import counted, shown_title
from feedmill.urls import host_of

NAME_CHARS = 50

_TITLE_CHARS = 200


@dataclass(frozen=True)
class RelatedEntry(View):
    """Another publisher's report of a story's event."""

    id: int
    key: str
    title: str
    url: str


@dataclass(frozen=True)
class Story(EntryFacts):
    ids: tuple[int, ...]
    links: tuple[str, ...]
    related: tuple[RelatedEntry, ...]


@dataclass(frozen=True)
class ShownStory(Story):
    excerpt_chars: int


@dataclass(frozen=True)
class Candidate:
    records: tuple[Record, ...]
    """Without their bodies. The first is the one whose text is shown."""
    related: tuple[Record, ...]
    feeds: dict[str, FeedView]
    """By URL, the heaviest first."""
    weights: dict[str, int]
    chars: int
    related_chars: int
    """The room for related headlines. Without a limit, the biggest story would be the one that never fits."""
    was_told_in_part: bool

    @property
    def feed(self) -> FeedView:
        return next(iter(self.feeds.values()))

    @property
    def folder(self) -> str:
        return next((feed.domain for feed in self.feeds.values() if feed.domain), "")

    @cached_property
    def head(self) -> str:
        first = self.records[0]
        lines = [f"## {_headline(first)}"]
        for link, feeds in self._links.items():
            names = ", ".join(excerpt(feed.name, NAME_CHARS) for feed in dict.fromkeys(feeds))
            lines.append(f"- link: {link or 'none'}" + (f" ({names})" if names else ""))
        date = f"{first.published_at:%Y-%m-%d}" if first.published_at else "no date"
        mark = ", summary only" if not first.content_hash else ", partial text" if first.partial else ""
        mark += ", told before in part" if self.was_told_in_part else ""
        corrected = f", corrected {first.revised_at:%Y-%m-%d}" if first.revised_at else ""
        lines.append(f"- published: {date}, id {first.id}{mark}{corrected}")
        return "\n" + markdown_line("\n".join(lines + self._related_lines)) + "\n"

    @property
    def frame_chars(self) -> int:
        return len(self.head) + len("\n\n")

    @property
    def story(self) -> Story:
        ids = tuple(record.id for record in self.records)
        related = tuple(RelatedEntry(each.id, each.key, each.title, each.url) for each in self.related)
        return Story(**self.records[0].facts(), ids=ids, links=tuple(filter(None, self._links)), related=related)

    @property
    def _related_lines(self) -> list[str]:
        lines = [f"- related: {_headline(each)} ({each.cited_url or 'no link'}), id {each.id}" for each in self.related]
        shown = sum(chars <= self.related_chars for chars in accumulate(map(len, lines)))
        rest = len(lines) - shown
        return lines[:shown] + (
            [f"- related: {counted(rest, 'more report')}, for which there is no room"] if rest else []
        )

    @property
    def _links(self) -> dict[str, list[FeedView]]:
        links: dict[str, list[FeedView]] = {}
        for record in self.records:
            links.setdefault(record.cited_url, []).extend(record.feeds)
        return links


def candidates(
    db: Database, news: News, feed_ids: set[int] | None, weight: Callable[[Feed], int], related_chars: int
) -> list[Candidate]:
    """Groups entries into stories, ordered by their feeds' weight, then their number of feeds, then their date."""
    records: dict[int, Record] = {}
    chars: dict[int, int] = {}

    def read() -> Iterator[Record]:
        for record in read_records(db, news.entry_ids):
            records[record.id] = replace(record, summary=None, text=None, commentary=None)
            chars[record.id] = len(record.body)
            yield record

    def heaviest(record: Record) -> int:
        return max(_weights([record], feed_ids, weight).values())

    found = []
    # What is told again must show its text, which a related headline would not.
    for story in group_entries(
        read(), heaviest, lambda record: record.id in news.corrected or record.id in news.completed
    ):
        copies, related = (tuple(records[each] for each in ids) for ids in (story.ids, story.related))
        weights = _weights(copies + related, feed_ids, weight)
        feeds = {feed.url: feed for feed in sorted(weights, key=weights.__getitem__, reverse=True)}
        by_url = {feed.url: each for feed, each in weights.items()}
        best = story.ids[0]
        found.append(Candidate(copies, related, feeds, by_url, chars[best], related_chars, best in news.completed))
    return sorted(found, key=_importance, reverse=True)


def _headline(record: Record) -> str:
    return excerpt(shown_title(record.title, record.url), _TITLE_CHARS)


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
