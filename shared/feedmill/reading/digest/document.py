"""Writes a digest: one markdown document for a language model, within a budget."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import ceil

from feedmill import times
from feedmill.errors import BadInput, Note, ignore_note
from feedmill.json_views import View
from feedmill.local.store.database import Database
from feedmill.local.store.records import read_records
from feedmill.reading.bookmarks import Batch, Reader, has_bookmark, take_batch
from feedmill.reading.digest.already_told import find_news
from feedmill.reading.digest.budget import StoryCost, equal_excerpts, excerpt, round_robin
from feedmill.reading.digest.stories import NAME_CHARS, Candidate, ShownStory, Story, candidates
from feedmill.reading.filters import Filters, chosen_feeds
from feedmill.reading.stored_markdown import without_headline
from feedmill.rules.lookup import Rules
from feedmill.settings import CHARS_PER_TOKEN, DIGEST_PERIOD, DIGEST_TOKENS, USEFUL_EXCERPT_CHARS, require_at_least
from feedmill.text.escaping import markdown_line
from feedmill.text.humanize import counted

_FEEDS_NAMED = 5
# Below this, the opening lines would crowd out a story.
_LEAST_CHARS_FOR_LONG_OPENING = 2000


@dataclass(frozen=True)
class DigestOptions:
    max_tokens: int = DIGEST_TOKENS
    max_per_feed: int | None = None
    excerpt_chars: int | None = None
    """None lets excerpts grow into the room that is left."""
    by_folder: bool = False

    def __post_init__(self) -> None:
        require_at_least(1, max_tokens=self.max_tokens, max_per_feed=self.max_per_feed)
        require_at_least(0, excerpt_chars=self.excerpt_chars)

    @property
    def budget(self) -> int:
        return self.max_tokens * CHARS_PER_TOKEN

    def least_chars(self, candidate: Candidate) -> int:
        least = USEFUL_EXCERPT_CHARS if self.excerpt_chars is None else self.excerpt_chars
        return candidate.frame_chars + min(candidate.chars, least)

    def sections(self, taken: Iterable[Candidate]) -> dict[str, list[Candidate]]:
        """Groups stories by heading. A folder stands where its first story would, and stories with none come last."""
        by_folder: dict[str, list[Candidate]] = {}
        for candidate in sorted(taken, key=lambda each: self.by_folder and not each.folder):
            name = markdown_line(excerpt(candidate.folder, NAME_CHARS)) or "No folder"
            by_folder.setdefault(f"\n# {name}\n" if self.by_folder else "", []).append(candidate)
        return by_folder


@dataclass(frozen=True)
class Digest(View):
    markdown: str
    tokens: int
    stories: tuple[ShownStory, ...]
    left_out: tuple[Story, ...]
    copies_passed_over: int
    """Entries whose text an earlier digest told."""


def make_digest(
    db: Database, filters: Filters, options: DigestOptions, rules: Rules, note: Note = ignore_note
) -> tuple[Digest, Batch]:
    """Returns the digest, and the batch of entries that it shows or passes over. It does not move the bookmark."""
    resumes = filters.since_last and has_bookmark(db, Reader.DIGEST, filters)
    if not resumes:
        filters = replace(filters, since=filters.since or (filters.until or times.now()) - DIGEST_PERIOD)
    period = "since the last digest" if resumes else f"since {filters.since:%Y-%m-%d %H:%M} UTC"
    if filters.until:
        period += f" until {filters.until:%Y-%m-%d %H:%M} UTC"
    batch = take_batch(db, Reader.DIGEST, filters, note)
    weight = cache(lambda feed: rules.for_feed(feed).weight)
    news = find_news(db, batch)
    offered = candidates(db, news, chosen_feeds(db, filters), weight, options.budget // 2)
    opening, taken, left_out = _choose(offered, options, period, len(news.passed_over))
    if len(opening) > options.budget:
        why = f"is too small for even a digest's heading, which takes {_tokens(len(opening))}"
        raise BadInput(f"a budget of {options.max_tokens} tokens {why}")
    if offered and not taken:
        least = _tokens(len(opening) + min(map(options.least_chars, offered)))
        note(f"No story fits in {counted(options.max_tokens, 'token')}; the shortest needs about {least:,}.")

    sections = options.sections(taken)
    room = options.budget - len(opening) - sum(map(len, sections)) - sum(each.frame_chars for each in taken)
    texts = _excerpts(db, [each.records[0].id for each in taken], room, options.excerpt_chars)
    parts, stories = [opening], []
    for heading, section in sections.items():
        parts.append(heading)
        for each in section:
            text = texts[each.records[0].id]
            parts.append(each.head + (text and f"\n{text}\n"))
            stories.append(ShownStory(**vars(each.story), excerpt_chars=len(text)))
    markdown = "".join(parts)
    digest = Digest(
        markdown, _tokens(len(markdown)), tuple(stories), tuple(each.story for each in left_out), len(news.passed_over)
    )
    # A copy that was passed over is remembered too, so that its correction is told.
    read = [record.id for each in taken for record in each.records + each.related] + news.passed_over
    told = tuple(news.fingerprints[each] for each in read if each in news.fingerprints)
    return digest, replace(batch, entry_ids=read, told=told)


def _choose(
    offered: Sequence[Candidate], options: DigestOptions, period: str, passed_over: int
) -> tuple[str, list[Candidate], list[Candidate]]:
    """Returns the opening lines, the stories that fit and the rest. It loops, as the opening counts the stories."""
    costs = [StoryCost(tuple(each.feeds), options.least_chars(each)) for each in offered]
    weights = {url: weight for each in offered for url, weight in each.weights.items()}
    reserved = 0
    while True:
        choice = round_robin(costs, options.budget - reserved, options.max_per_feed, weights.__getitem__)
        chosen = set(choice.chosen)
        taken = [offered[index] for index in sorted(chosen)]
        left_out = [each for index, each in enumerate(offered) if index not in chosen]
        if options.budget >= _LEAST_CHARS_FOR_LONG_OPENING:
            opening = _opening(len(taken), left_out, len(choice.over_cap), period)
            opening += (
                f"\nPassed over: {_copies_counted(passed_over)} of what was told before.\n" if passed_over else ""
            )
        else:
            opening = _short_opening(len(taken), len(left_out), passed_over)
        reserved = len(opening) + sum(map(len, options.sections(taken)))
        if not taken or reserved + sum(costs[index].chars for index in chosen) <= options.budget:
            return opening, taken, left_out


def _excerpts(db: Database, entry_ids: Sequence[int], room: int, longest: int | None) -> dict[int, str]:
    most = room if longest is None else min(room, longest)
    # A little more than may be shown, so that the cut is still marked.
    bodies = {each.id: without_headline(each)[: most + 1] for each in read_records(db, entry_ids)}
    texts = equal_excerpts([bodies.get(entry_id, "") for entry_id in entry_ids], room, most)
    return dict(zip(entry_ids, texts, strict=True))


def _opening(shown: int, left_out: Sequence[Candidate], over_cap: int, period: str) -> str:
    heading = f"# Digest: {_stories_counted(shown) if shown or left_out else 'no new stories'} {period}\n"
    if not left_out:
        return heading
    causes = {"for lack of room": len(left_out) - over_cap, "over the limit per feed": over_cap}
    why = " and ".join(f"{_stories_counted(count)} {cause}" for cause, count in causes.items() if count)
    by_feed = Counter(each.feed.name for each in left_out)
    named = [f"{excerpt(name, NAME_CHARS)} ({count:,})" for name, count in by_feed.most_common(_FEEDS_NAMED)]
    others = f" and {counted(len(by_feed) - len(named), 'other feed')}" if len(by_feed) > len(named) else ""
    return f"{heading}\nLeft out: {why}, from {markdown_line(', '.join(named))}{others}.\n"


def _short_opening(shown: int, left_out: int, passed_over: int) -> str:
    parts = [_stories_counted(shown) if shown or left_out else "no new stories"]
    parts += [f"{left_out:,} left out"] if left_out else []
    parts += [f"{_copies_counted(passed_over)} passed over"] if passed_over else []
    return f"# Digest: {', '.join(parts)}\n"


def _copies_counted(number: int) -> str:
    return counted(number, "copy", "copies")


def _stories_counted(number: int) -> str:
    return counted(number, "story", "stories")


def _tokens(chars: int) -> int:
    return ceil(chars / CHARS_PER_TOKEN)
