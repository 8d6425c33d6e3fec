"""Shares a digest's budget fairly: among feeds first, then among stories."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from feedmill.text.escaping import markdown_body
from feedmill.text.plain import cut

MORE = " […]"


@dataclass(frozen=True)
class StoryCost:
    """The room that a story needs, and the feeds that it counts against."""

    feeds: tuple[str, ...]
    chars: int
    """With the shortest excerpt that is of use."""


@dataclass(frozen=True)
class ChosenStories:
    """The stories that were chosen, as indexes into the list of costs."""

    chosen: list[int]
    """In the order in which they were chosen."""
    over_cap: set[int]


def round_robin(
    costs: Sequence[StoryCost], room: int, max_per_feed: int | None, weight: Callable[[str], int] = lambda _: 1
) -> ChosenStories:
    """Chooses stories in rounds. In each, every feed adds as many that fit as its weight says, the heaviest first.

    The last round is the one in which some feed has no story that fits.
    """
    waiting: defaultdict[str, dict[int, None]] = defaultdict(dict)
    for index, cost in enumerate(costs):
        for feed in cost.feeds:
            waiting[feed][index] = None
    taken: Counter[str] = Counter()
    chosen: list[int] = []
    active = sorted(filter(weight, waiting), key=weight, reverse=True)
    most, is_full, rounds = max_per_feed or len(costs), False, 0
    while active and not is_full:
        rounds += 1
        for feed in active:
            while waiting[feed] and taken[feed] < min(most, rounds * weight(feed)):
                story = next((index for index in waiting[feed] if costs[index].chars <= room), None)
                if story is None:
                    is_full = True
                    break
                chosen.append(story)
                room -= costs[story].chars
                for its_feed in costs[story].feeds:
                    taken[its_feed] += 1
                    del waiting[its_feed][story]
        active = [feed for feed in active if waiting[feed] and taken[feed] < most]
    capped = {feed for feed in waiting if max_per_feed and taken[feed] >= max_per_feed}
    return ChosenStories(
        chosen, {index for feed in capped for index in waiting[feed] if capped >= set(costs[index].feeds)}
    )


def equal_excerpts(texts: Sequence[str], room: int, longest: int) -> list[str]:
    """Cuts all texts to the greatest common length that fits, so long texts get the room that short ones leave.

    They are escaped after the cut, since half of a code span no longer protects what is in it.
    """

    def excerpts(limit: int) -> list[str]:
        return [markdown_body(excerpt(text, limit)) for text in texts]

    limits = range(min(room, longest, max(map(len, texts), default=0)) + 1)
    return excerpts(bisect_right(limits, room, key=lambda limit: sum(map(len, excerpts(limit)))) - 1)


def excerpt(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return cut(text, limit - len(MORE)) + MORE if limit > len(MORE) else ""
