"""Sharing a budget fairly: among feeds first, then among stories."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from feedmill.text.excerpts import cut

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


def take_turns(claims: Sequence[Claim], room: int, max_per_feed: int | None) -> Turns:
    """In each round every feed gives its first claim that fits. A round in which some feed cannot is the last."""
    waiting: defaultdict[str, dict[int, None]] = defaultdict(dict)
    for place, claim in enumerate(claims):
        for feed in claim.feeds:
            waiting[feed][place] = None
    heard: Counter[str] = Counter()
    chosen: list[int] = []
    is_full, rounds = False, 0
    while not is_full and rounds != max_per_feed and any(waiting.values()):
        rounds += 1
        for feed, places in waiting.items():
            if heard[feed] >= rounds or not places:
                continue
            turn = next((place for place in places if claims[place].chars <= room), None)
            if turn is None:
                is_full = True
                continue
            chosen.append(turn)
            room -= claims[turn].chars
            for teller in claims[turn].feeds:
                heard[teller] += 1
                del waiting[teller][turn]
    capped = {feed for feed in waiting if max_per_feed and heard[feed] >= max_per_feed}
    return Turns(chosen, {place for feed in capped for place in waiting[feed] if capped >= set(claims[place].feeds)})


def equal_excerpts(texts: Sequence[str], room: int) -> list[str]:
    """All are cut to one length, the greatest that fits, so what short texts do not need goes to the long ones."""

    def total(limit: int) -> int:
        return sum(len(excerpt(text, limit)) for text in texts)

    limits = range(min(room, max(map(len, texts), default=0)) + 1)
    limit = bisect_right(limits, room, key=total) - 1
    return [excerpt(text, limit) for text in texts]


def excerpt(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return cut(text, limit - len(MORE)) + MORE if limit > len(MORE) else ""
