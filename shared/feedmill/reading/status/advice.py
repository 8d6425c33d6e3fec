"""Which problems are worth a sentence, the most pressing first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from feedmill.model import SAVED_PAGES, Notice, Source, Status
from feedmill.pipeline.deliveries.backlog import OUTLET_MARK, Backlog
from feedmill.pipeline.views import OUR_BUG, WAITING
from feedmill.reading.status import remedies
from feedmill.reading.status.health import FeedHealth, Health
from feedmill.reading.status.tally import PARTIAL, UNTRIED, Tally
from feedmill.rules.book import Rules
from feedmill.rules.config import UNSET
from feedmill.rules.index import Feeds, is_for
from feedmill.settings import CLOCK_SLACK, MAX_POLL_INTERVAL, OUTAGE_SITES
from feedmill.text.plain import one_line
from feedmill.text.wording import ago, counted

_OVERDUE = timedelta(days=1)
_WORST = 3
_NAMED = 5
_NO_MATCH = "matches no feed: compare it with `feedmill feeds list`."
# These are told however few they are, since their cause cannot be guessed.
_ALWAYS_TOLD = (OUR_BUG, "hidden_target", "no_feed_text")


@dataclass(frozen=True)
class Findings:
    feeds: Sequence[FeedHealth]
    tally: Tally
    backlogs: Sequence[Backlog]
    queues: Mapping[str, int] | None
    """None on a laptop."""
    rules: Rules
    now: datetime

    @cached_property
    def sources(self) -> Feeds:
        return [Source(SAVED_PAGES), *(each.feed for each in self.feeds)]


def advise(found: Findings) -> Iterator[str]:
    on_config = _on_deliveries, _on_destinations, _on_rules, _on_notices
    for topic in (_on_polling, _on_work, *on_config, _on_feeds, _on_failures, _on_partials):
        yield from topic(found)


def _on_polling(found: Findings) -> Iterator[str]:
    active, now = [each.feed for each in found.feeds if each.feed.is_active], found.now
    last_poll = max((feed.checked_at for feed in active if feed.checked_at), default=None)
    due = [feed.due_at or (feed.checked_at or now) + MAX_POLL_INTERVAL for feed in active]
    is_laptop = found.queues is None
    start = "run `feedmill run`, or have cron do so" if is_laptop else "check the stack's schedule and its logs"
    if not active and not found.tally.whole.total:
        yield "No feed is subscribed: add some with `feedmill feeds add`."
    elif active and last_poll is None:
        yield f"No feed has been polled yet: {start}."
    elif last_poll and last_poll > now + CLOCK_SLACK:
        yield f"The last poll is dated {last_poll:%Y-%m-%d %H:%M}, in the future: check the clock, then {start}."
    elif last_poll and now - last_poll > _OVERDUE and now > min(due):
        yield f"The last poll was {ago(last_poll, now)}: {start}."
    failing = [each.feed for each in found.feeds if each.health is Health.FAILING]
    if len(active) >= OUTAGE_SITES and sum(not feed.http_status for feed in failing) == len(active):
        yield "No feed could be reached: check the network, and any proxy settings."


def _on_work(found: Findings) -> Iterator[str]:
    if dead := sum(depth for name, depth in (found.queues or {}).items() if name.endswith("dead_letters")):
        yield f"{counted(dead, 'message')} went to a dead-letter queue: the functions' logs say why."
    if found.queues is None and (untried := found.tally.whole.causes[WAITING][UNTRIED]):
        yield f"{counted(untried, 'entry has', 'entries have')} not been tried: `feedmill sync --limit 0` fetches them."


def _on_deliveries(found: Findings) -> Iterator[str]:
    named = {destination.name for destination in found.rules.config.destinations}
    for each in found.backlogs:
        name, why = each.name.removeprefix(OUTLET_MARK), f" ({each.error})" if each.error else ""
        then = "`feedmill deliver` sends them now" if found.queues is None else "the stack goes on trying"
        if each.name not in named and not each.name.startswith(OUTLET_MARK):
            then = "the config does not name it, so they are dropped when a week old"
        yield f"The destination {name} is {counted(each.waiting, 'delivery', 'deliveries')} behind{why}: {then}."


def _on_destinations(found: Findings) -> Iterator[str]:
    for each in found.rules.config.destinations:
        if not is_for(each, found.sources) and UNSET not in (*each.feeds, *each.folders):
            yield f"The destination {each.name} {_NO_MATCH}"


def _on_rules(found: Findings) -> Iterator[str]:
    """A rule for a host is in use as well if only stored pages are there."""
    if not found.rules.config.rules:
        return
    pages = [Source(f"https://[{host}]/" if ":" in host else f"https://{host}/") for host in found.tally.hosts]
    without_pages = found.rules.unused(pages)
    for rule in found.rules.unused(found.sources):
        if rule.feeds or rule.folders or rule in without_pages:
            yield f"{one_line(rule.label)} {_NO_MATCH}"


def _on_notices(found: Findings) -> Iterator[str]:
    places: defaultdict[str, list[str]] = defaultdict(list)
    for each in found.feeds:
        if each.feed.notice:
            places[one_line(each.feed.notice)].append(each.label)
    for (host, notice), count in found.tally.notices.most_common():
        places[notice].append(f"{host} ({counted(count, 'page')})")
    return (f"{_some(names, _NAMED)}: {remedies.for_notice(notice)}." for notice, names in places.items())


def _on_feeds(found: Findings) -> Iterator[str]:
    """A feed with a notice has had better advice."""
    labels: defaultdict[str, list[str]] = defaultdict(list)
    for each in found.feeds:
        is_explained = each.feed.notice in (Notice.ANUBIS_GATE, Notice.HEADERS_REFUSED)
        if each.health in (Health.FAILING, Health.GATED) and not is_explained:
            labels[remedies.for_feed(each.feed)].append(each.label)
    for remedy, names in sorted(labels.items(), key=lambda pair: -len(pair[1])):
        yield f"{_some(names, 1)}: {remedy}."


def _on_failures(found: Findings) -> Iterator[str]:
    tally = found.tally
    for cause, count in tally.whole.causes[Status.FAILED].most_common():
        if _is_always_told(cause):
            hosts = _some((host for host, counts in tally.hosts.items() if counts.causes[Status.FAILED][cause]), _NAMED)
            yield f"{hosts}: {_entries(count)} failed with {cause}; {remedies.for_pages(cause)}."
    for host in [host for host in tally.worst_hosts() if tally.hosts[host].states[Status.FAILED]][:_WORST]:
        counts = tally.hosts[host]
        ((cause, count),) = counts.causes[Status.FAILED].most_common(1)
        if (count > 1 or not counts.states[Status.READY]) and not _is_always_told(cause):
            yield f"{host}: {count:,} of {_entries(counts.total)} failed with {cause}; {remedies.for_pages(cause)}."


def _on_partials(found: Findings) -> Iterator[str]:
    for cause, _ in found.tally.whole.causes[PARTIAL].most_common():
        counts = sorted((-each.causes[PARTIAL][cause], host) for host, each in found.tally.hosts.items())
        hosts = _some((f"{host} ({counted(-count, 'partial text')})" for count, host in counts if count), _NAMED)
        yield f"{hosts}: {cause}; {remedies.for_pages(cause)}."


def _is_always_told(cause: str) -> bool:
    return cause.partition(":")[0] in _ALWAYS_TOLD


def _entries(count: int) -> str:
    return counted(count, "entry", "entries")


def _some(names: Iterable[str], most: int) -> str:
    listed = list(names)
    return ", ".join(listed[:most]) + (f" (and {len(listed) - most:,} more like it)" if listed[most:] else "")
