"""Sharing a budget fairly: among feeds first, then among stories."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from feedmill.text.escaping import markdown_body
from feedmill.text.plain import cut

MORE = " […]"


@dataclass(frozen=True)
class Claim:
    """A story's call on the budget."""

    feeds: tuple[str, ...]
    chars: int
    """With the shortest excerpt that is of use."""


@dataclass(frozen=True)
class Turns:
    """Places in a list of claims."""

    chosen: list[int]
    """In the order of their turns, so the last can best be spared."""
    over_cap: set[int]


def take_turns(
    claims: Sequence[Claim], room: int, max_per_feed: int | None, weight: Callable[[str], int] = lambda _: 1
) -> Turns:
    """In each round every feed, the heaviest first, gives as many of its first claims that fit as its weight says.

    A round in which some feed cannot is the last.
    """
    waiting: defaultdict[str, dict[int, None]] = defaultdict(dict)
    for index, claim in enumerate(claims):
        for feed in claim.feeds:
            waiting[feed][index] = None
    heard: Counter[str] = Counter()
    chosen: list[int] = []
    speakers = sorted(filter(weight, waiting), key=weight, reverse=True)
    most, is_full, rounds = max_per_feed or len(claims), False, 0
    while speakers and not is_full:
        rounds += 1
        for feed in speakers:
            while waiting[feed] and heard[feed] < min(most, rounds * weight(feed)):
                turn = next((index for index in waiting[feed] if claims[index].chars <= room), None)
                if turn is None:
                    is_full = True
                    break
                chosen.append(turn)
                room -= claims[turn].chars
                for teller in claims[turn].feeds:
                    heard[teller] += 1
                    del waiting[teller][turn]
        speakers = [feed for feed in speakers if waiting[feed] and heard[feed] < most]
    capped = {feed for feed in waiting if max_per_feed and heard[feed] >= max_per_feed}
    return Turns(chosen, {index for feed in capped for index in waiting[feed] if capped >= set(claims[index].feeds)})


def equal_excerpts(texts: Sequence[str], room: int, longest: int) -> list[str]:
    """All are cut to one length, the greatest that fits, so what short texts do not need goes to the long ones.

    They are escaped after the cut, since half of a code span no longer shields what is in it.
    """

    def excerpts(limit: int) -> list[str]:
        return [markdown_body(excerpt(text, limit)) for text in texts]

    limits = range(min(room, longest, max(map(len, texts), default=0)) + 1)
    return excerpts(bisect_right(limits, room, key=lambda limit: sum(map(len, excerpts(limit)))) - 1)


def excerpt(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return cut(text, limit - len(MORE)) + MORE if limit > len(MORE) else ""
