"""Groups different publishers' reports of one event. A wrong merge hides an event, so doubtful reports stay apart."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, product
from statistics import fmean

from feedmill.local.store.records import Record
from feedmill.reading.digest.compare_reports import Report, conflict, report_of, similarity
from feedmill.reading.digest.copies import copy_of, fullness, group_copies

_DAY = 24 * 3600
_WINDOW = 3 * _DAY
_LEAST_SIMILARITY = 0.28
# Reports of one event mostly come out together, so those further apart must be more alike.
_DOUBT_PER_DAY = 0.02
# True reports differ in a detail now and then.
_MOST_CONFLICTS = 0.5
# These keep the work linear: a report is compared with a few recent ones that share the most of its heaviest terms.
_KEY_TERMS = 20
_LEAST_SHARED_KEYS = 3
_REPORTS_PER_KEY = 100
_NEIGHBOURS = 10
_COMPARED_PER_EVENT = 20


@dataclass(frozen=True)
class StoryIds:
    """The entries of one story."""

    ids: tuple[int, ...]
    """The best report, and then its copies."""
    related: tuple[int, ...]
    """Other publishers' reports with their copies, the best first."""


def group_entries(
    records: Iterable[Record],
    weight: Callable[[Record], int] = lambda _: 1,
    stands_alone: Callable[[Record], bool] = lambda _: False,
) -> list[StoryIds]:
    """Groups entries into stories, in the order of their first entries. It keeps no text in memory.

    The best report has the fullest text, then the highest weight, then the greatest length. An entry that stands alone
    leads its equals among its copies, and is related to nothing.
    """
    copies, reports, ranks = [], {}, {}
    for record in records:
        copies.append(copy_of(record))
        reports[record.id] = replace(report_of(record), weights={}) if stands_alone(record) else report_of(record)
        ranks[record.id] = fullness(record), stands_alone(record), weight(record), len(record.body)
    texts = [sorted(ids, key=ranks.__getitem__, reverse=True) for ids in group_copies(copies)]

    def report(ids: list[int]) -> Report:
        return replace(reports[ids[0]], publishers=frozenset().union(*(reports[each].publishers for each in ids)))

    stories = []
    for event in group_reports(list(map(report, texts))):
        best, *others = sorted((texts[index] for index in event), key=lambda ids: ranks[ids[0]], reverse=True)
        stories.append(StoryIds(tuple(best), tuple(chain.from_iterable(others))))
    return stories


def group_reports(reports: Sequence[Report]) -> list[list[int]]:
    """Returns the indexes of each event's reports, in their order.

    The most alike join first. Two groups join only if they are alike on average, so no chain leads to another event.
    """

    @cache
    def compared(one: int, other: int) -> tuple[float, bool]:
        return _dated_similarity(reports[one], reports[other]), conflict(reports[one], reports[other])

    def are_one_event(ours: list[int], theirs: list[int]) -> bool:
        times = [reports[index].time for index in ours + theirs]
        publishers = frozenset().union(*(reports[index].publishers for index in ours))
        if max(times) - min(times) > _WINDOW or any(publishers & reports[index].publishers for index in theirs):
            return False
        pairs = product(ours[:_COMPARED_PER_EVENT], theirs[:_COMPARED_PER_EVENT])
        scores, conflicts = zip(*(compared(*sorted(pair)) for pair in pairs), strict=True)
        return fmean(scores) >= _LEAST_SIMILARITY and fmean(conflicts) < _MOST_CONFLICTS

    events = {index: [index] for index in range(len(reports))}
    for _, one, other in sorted(_alike_pairs(reports), reverse=True):
        if events[one] is not events[other] and are_one_event(events[one], events[other]):
            joined = sorted(events[one] + events[other])
            events.update(dict.fromkeys(joined, joined))
    return [event for index, event in events.items() if event[0] == index]


def _alike_pairs(reports: Sequence[Report]) -> Iterator[tuple[float, int, int]]:
    by_key: defaultdict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_REPORTS_PER_KEY))
    for index, report in sorted(enumerate(reports), key=lambda each: each[1].time):
        keys = sorted(report.weights, key=report.weights.__getitem__, reverse=True)[:_KEY_TERMS]
        for near, shared in Counter(chain.from_iterable(by_key[key] for key in keys)).most_common(_NEIGHBOURS):
            score = _dated_similarity(report, reports[near]) if shared >= _LEAST_SHARED_KEYS else 0
            if score >= _LEAST_SIMILARITY and not conflict(report, reports[near]):
                yield score, near, index
        for key in keys:
            by_key[key].append(index)


def _dated_similarity(one: Report, other: Report) -> float:
    return similarity(one, other) - _DOUBT_PER_DAY * abs(one.time - other.time) / _DAY
