"""One markdown document for a language model, within a budget."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from math import ceil

from feedmill.errors import BadInput
from feedmill.local.store.database import Database
from feedmill.local.store.records import Record, read_records
from feedmill.model import Json
from feedmill.reading.bookmarks import Batch, Reader, has_bookmark, take_batch
from feedmill.reading.digest.sharing import Claim, equal_excerpts, excerpt, take_turns
from feedmill.reading.digest.stories import Copy, copy_of, group_copies
from feedmill.reading.filters import Filters, chosen_feeds
from feedmill.settings import CHARS_PER_TOKEN, DIGEST_PERIOD, USEFUL_EXCERPT_CHARS
from feedmill.text.escaping import markdown_body, markdown_line
from feedmill.text.wording import NO_TITLE, counted
from feedmill.urls import host_of

_TITLE_CHARS = 200
_NAME_CHARS = 50
_FEEDS_NAMED = 5
# Below this, the opening lines would crowd out a story.
_ROOMY_CHARS = 2000


@dataclass(frozen=True)
class Story:
    records: tuple[Record, ...]
    """Without their bodies. The first is the one whose text is shown."""
    feeds: dict[str, str]
    """The name of each, by its URL."""
    chars: int

    @property
    def head(self) -> str:
        first = self.records[0]
        lines = [f"## {excerpt(first.title, _TITLE_CHARS) or NO_TITLE}"]
        for record in self.records:
            names = ", ".join(excerpt(feed.name, _NAME_CHARS) for feed in record.feeds)
            lines.append(f"- link: {record.url or 'none'}" + (f" ({names})" if names else ""))
        date = f"{first.published_at:%Y-%m-%d}" if first.published_at else "no date"
        lines.append(f"- published: {date}, id {first.id}" + ("" if first.has_text else ", summary only"))
        return "\n" + markdown_line("\n".join(lines)) + "\n"

    @property
    def frame_chars(self) -> int:
        return len(self.head) + len("\n\n")

    @property
    def least_chars(self) -> int:
        return self.frame_chars + min(self.chars, USEFUL_EXCERPT_CHARS)

    def as_json(self) -> Json:
        links = [record.url for record in self.records if record.url]
        return {**self.records[0].facts(), "ids": [record.id for record in self.records], "links": links}


@dataclass(frozen=True)
class Digest:
    markdown: str
    shown: list[tuple[Story, str]]
    """Each with its excerpt."""
    left_out: list[Story]
    batch: Batch

    @property
    def delivered(self) -> set[int]:
        return {record.id for story, _ in self.shown for record in story.records}

    def as_json(self) -> Json:
        return {
            "markdown": self.markdown,
            "tokens": ceil(len(self.markdown) / CHARS_PER_TOKEN),
            "stories": [{**story.as_json(), "excerpt_chars": len(text)} for story, text in self.shown],
            "left_out": [story.as_json() for story in self.left_out],
        }


def make_digest(
    db: Database,
    filters: Filters,
    max_tokens: int,
    max_per_feed: int | None,
    now: datetime,
    note: Callable[[str], None],
) -> Digest:
    """The bookmark stays where it is."""
    resumes = filters.since_last and has_bookmark(db, Reader.DIGEST, filters)
    if not resumes:
        filters = replace(filters, since=filters.since or now - DIGEST_PERIOD, since_last=False)
    period = "since the last digest" if resumes else f"since {filters.since:%Y-%m-%d %H:%M} UTC"
    batch = take_batch(db, Reader.DIGEST, filters, note)
    stories = _stories(db, batch.entry_ids, chosen_feeds(db, filters))
    budget = max_tokens * CHARS_PER_TOKEN
    opening, chosen = _choose(stories, budget, max_per_feed, period)
    if len(opening) > budget:
        least = ceil(len(opening) / CHARS_PER_TOKEN)
        raise BadInput(f"a budget of {max_tokens} tokens is too small for even a digest's heading, which takes {least}")
    if stories and not chosen:
        least = ceil((len(opening) + min(story.least_chars for story in stories)) / CHARS_PER_TOKEN)
        note(f"No story fits in {counted(max_tokens, 'token')}; the shortest needs about {least:,}.")

    taken = [stories[place] for place in sorted(chosen)]
    room = budget - len(opening) - sum(story.frame_chars for story in taken)
    texts = {each.id: _body(each, room) for each in read_records(db, (story.records[0].id for story in taken))}
    excerpts = equal_excerpts([texts.get(story.records[0].id, "") for story in taken], room)
    shown = list(zip(taken, excerpts, strict=True))
    markdown = opening + "".join(story.head + (text and f"\n{text}\n") for story, text in shown)
    return Digest(markdown, shown, [story for place, story in enumerate(stories) if place not in chosen], batch)


def _stories(db: Database, entry_ids: Sequence[int], feed_ids: set[int] | None) -> list[Story]:
    """Those that most feeds tell come first, then the newest."""
    alone: dict[int, tuple[Record, int]] = {}
    copies: list[Copy] = []
    for record in read_records(db, entry_ids):
        alone[record.id] = replace(record, summary="", body=""), len(record.body)
        copies.append(copy_of(record))
    stories = []
    for ids in group_copies(copies):
        ids.sort(key=lambda entry_id: (alone[entry_id][0].has_text, alone[entry_id][1]), reverse=True)
        records = tuple(alone[entry_id][0] for entry_id in ids)
        labels = [feed for record in records for feed in record.feeds if feed_ids is None or feed.id in feed_ids]
        host = host_of(records[0].url)
        stories.append(Story(records, {feed.url: feed.name for feed in labels} or {host: host}, alone[ids[0]][1]))
    return sorted(stories, key=_importance, reverse=True)


def _importance(story: Story) -> tuple[int, float, int]:
    first = story.records[0]
    date = first.published_at or first.got_at
    return len(story.feeds), date.timestamp() if date else 0, first.id


def _choose(stories: Sequence[Story], budget: int, max_per_feed: int | None, period: str) -> tuple[str, set[int]]:
    """The opening lines, and the places of the stories that fit under them. Each depends on the other."""
    claims = [Claim(tuple(story.feeds), story.least_chars) for story in stories]
    reserved = 0
    while True:
        turns = take_turns(claims, budget - reserved, max_per_feed)
        chosen = set(turns.chosen)
        left_out = [story for place, story in enumerate(stories) if place not in chosen]
        if budget >= _ROOMY_CHARS:
            opening = _opening(len(chosen), left_out, len(turns.over_cap), period)
        else:
            opening = _short_opening(len(chosen), len(left_out))
        if not chosen or len(opening) + sum(claims[place].chars for place in chosen) <= budget:
            return opening, chosen
        reserved = len(opening)


def _opening(shown: int, left_out: Sequence[Story], over_cap: int, period: str) -> str:
    heading = f"# Digest: {_stories_counted(shown) if shown or left_out else 'no new stories'} {period}\n"
    if not left_out:
        return heading
    causes = {"for lack of room": len(left_out) - over_cap, "over the limit per feed": over_cap}
    why = " and ".join(f"{_stories_counted(count)} {cause}" for cause, count in causes.items() if count)
    by_feed = Counter(next(iter(story.feeds.values())) for story in left_out)
    named = [f"{excerpt(name, _NAME_CHARS)} ({count:,})" for name, count in by_feed.most_common(_FEEDS_NAMED)]
    others = f" and {counted(len(by_feed) - len(named), 'other feed')}" if len(by_feed) > len(named) else ""
    return f"{heading}\nLeft out: {why}, from {markdown_line(', '.join(named))}{others}.\n"


def _short_opening(shown: int, left_out: int) -> str:
    if left_out:
        return f"# Digest: {_stories_counted(shown)}, {left_out:,} left out\n"
    return f"# Digest: {_stories_counted(shown) if shown else 'no new stories'}\n"


def _stories_counted(number: int) -> str:
    return counted(number, "story", "stories")


def _body(record: Record, most: int) -> str:
    """A little over `most` characters if there are so many, so that the cut is still marked."""
    return markdown_body(record.body.strip().removeprefix(f"{record.title}\n").lstrip("\n")[: most + 1])
