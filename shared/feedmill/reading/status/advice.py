"""Picks the problems that are worth a sentence, and says what to do about each.

No command that we suggest holds a stranger's text.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from http import HTTPStatus

from feedmill.deliveries.kinds import BUILT_IN_MARK
from feedmill.deliveries.send import Backlog
from feedmill.deliveries.webhook import GONE
from feedmill.json_views import WAITING
from feedmill.model import OUR_BUG, SAVED_PAGES, Feed, Notice, Source, Status
from feedmill.reading.status.counts import PARTIAL, UNTRIED, EntryTally
from feedmill.reading.status.health import FeedHealth, Health
from feedmill.rules.config import UNSET
from feedmill.rules.lookup import Feeds, Rules, is_for
from feedmill.settings import CLOCK_SLACK, MAX_POLL_INTERVAL, OUTAGE_SITES
from feedmill.text.humanize import ago, counted
from feedmill.text.plain import one_line

_OVERDUE = timedelta(days=1)
_WORST = 3
_NAMED = 5
_NO_MATCH = "matches no feed: compare it with `feedmill feeds list`."
# These are told however few they are, since their cause cannot be guessed.
_ALWAYS_TOLD = (OUR_BUG, "hidden_target", "no_feed_text")

_NO_FEED = "not a feed"
_REFETCH = "`feedmill sync --force --host HOST` fetches them again"
_MOVED = (
    "it has probably moved; give `feedmill feeds add` the site's home page, and `feedmill feeds remove` the old URL"
)
_REPORT = "that is a bug in feedmill, and no fault of the site; please report the traceback in the log"


@dataclass(frozen=True)
class StatusFacts:
    feeds: Sequence[FeedHealth]
    tally: EntryTally
    backlogs: Sequence[Backlog]
    queues: Mapping[str, int] | None
    """None on a laptop."""
    rules: Rules
    now: datetime

    @cached_property
    def sources(self) -> Feeds:
        return [Source(SAVED_PAGES), *(each.feed for each in self.feeds)]


def advise(found: StatusFacts) -> Iterator[str]:
    on_config = _on_deliveries, _on_destinations, _on_rules, _on_notices
    for topic in (_on_polling, _on_work, *on_config, _on_feeds, _on_failures, _on_partials):
        yield from topic(found)


def _on_polling(found: StatusFacts) -> Iterator[str]:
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


def _on_work(found: StatusFacts) -> Iterator[str]:
    if dead := sum(depth for name, depth in (found.queues or {}).items() if name.endswith("dead_letters")):
        yield f"{counted(dead, 'message')} went to a dead-letter queue: the functions' logs say why."
    if found.queues is None and (untried := found.tally.whole.causes[WAITING][UNTRIED]):
        yield f"{counted(untried, 'entry has', 'entries have')} not been tried: `feedmill sync --limit 0` fetches them."


def _on_deliveries(found: StatusFacts) -> Iterator[str]:
    named = {destination.name for destination in found.rules.config.destinations}
    for each in found.backlogs:
        name, why = each.name.removeprefix(BUILT_IN_MARK), f" ({each.error})" if each.error else ""
        then = "`feedmill deliver` sends them now" if found.queues is None else "the stack goes on trying"
        if each.error == GONE:
            command = "deliver" if found.queues is None else "push"
            then = f"its receiver is gone, so sending has stopped. They wait for a new `to`, or `feedmill {command}`"
        if each.name not in named and not each.name.startswith(BUILT_IN_MARK):
            then = "the config does not name it, so they are dropped when a week old"
        yield f"The destination {name} is {counted(each.waiting, 'delivery', 'deliveries')} behind{why}: {then}."


def _on_destinations(found: StatusFacts) -> Iterator[str]:
    for each in found.rules.config.destinations:
        if not is_for(each, found.sources) and UNSET not in (*each.feeds, *each.folders):
            yield f"The destination {each.name} {_NO_MATCH}"


def _on_rules(found: StatusFacts) -> Iterator[str]:
    """Names the rules that match no feed, and no host of a stored page."""
    if not found.rules.config.rules:
        return
    pages = [Source(f"https://[{host}]/" if ":" in host else f"https://{host}/") for host in found.tally.hosts]
    without_pages = found.rules.unused(pages)
    for rule in found.rules.unused(found.sources):
        if rule.feeds or rule.folders or rule in without_pages:
            why = " A rule with secrets must name a feed by its URL or its list's name." * bool(
                rule.feeds and rule.has_secrets
            )
            yield f"{one_line(rule.label)} {_NO_MATCH}{why}"


def _on_notices(found: StatusFacts) -> Iterator[str]:
    affected: defaultdict[str, list[str]] = defaultdict(list)
    for each in found.feeds:
        if each.feed.notice:
            affected[one_line(each.feed.notice)].append(each.label)
    for (host, notice), count in found.tally.notices.most_common():
        affected[notice].append(f"{host} ({counted(count, 'page')})")
    return (f"{_some(names, _NAMED)}: {for_notice(notice)}." for notice, names in affected.items())


def _on_feeds(found: StatusFacts) -> Iterator[str]:
    """Advises on failing feeds, apart from those whose notice explains them."""
    labels: defaultdict[str, list[str]] = defaultdict(list)
    for each in found.feeds:
        is_explained = each.feed.notice in (Notice.ANUBIS_GATE, Notice.HEADERS_REFUSED)
        if each.health in (Health.FAILING, Health.GATED) and not is_explained:
            labels[for_feed(each.feed)].append(each.label)
    for remedy, names in sorted(labels.items(), key=lambda pair: -len(pair[1])):
        yield f"{_some(names, 1)}: {remedy}."


def _on_failures(found: StatusFacts) -> Iterator[str]:
    tally = found.tally
    for cause, count in tally.whole.causes[Status.FAILED].most_common():
        if _is_always_told(cause):
            hosts = _some((host for host, counts in tally.hosts.items() if counts.causes[Status.FAILED][cause]), _NAMED)
            yield f"{hosts}: {_entries(count)} failed with {cause}; {for_pages(cause)}."
    for host in [host for host in tally.worst_hosts() if tally.hosts[host].states[Status.FAILED]][:_WORST]:
        counts = tally.hosts[host]
        ((cause, count),) = counts.causes[Status.FAILED].most_common(1)
        if (count > 1 or not counts.states[Status.READY]) and not _is_always_told(cause):
            yield f"{host}: {count:,} of {_entries(counts.total)} failed with {cause}; {for_pages(cause)}."


def _on_partials(found: StatusFacts) -> Iterator[str]:
    for cause, _ in found.tally.whole.causes[PARTIAL].most_common():
        counts = sorted((-each.causes[PARTIAL][cause], host) for host, each in found.tally.hosts.items())
        hosts = _some((f"{host} ({counted(-count, 'partial text')})" for count, host in counts if count), _NAMED)
        yield f"{hosts}: {cause}; {for_pages(cause)}."


def _is_always_told(cause: str) -> bool:
    return cause.partition(":")[0] in _ALWAYS_TOLD


def _entries(count: int) -> str:
    return counted(count, "entry", "entries")


def _some(names: Iterable[str], most: int) -> str:
    listed = list(names)
    return ", ".join(listed[:most]) + (f" (and {len(listed) - most:,} more like it)" if listed[most:] else "")


def _table(remedies: Mapping[str, str]) -> dict[str, str]:
    return {cause: remedy for causes, remedy in remedies.items() for cause in causes.split(", ")}


# By the code that opens a feed's error, else by its HTTP status.
_FOR_FEEDS = _table(
    {
        "gated": "feedmill does not get past gates; ask the site for access, or find another feed of it",
        "410": "its site has retired it; give `feedmill feeds add` the site's home page to look for a new one",
        f"404, {_NO_FEED}": _MOVED,
        "401, 407": (
            "it wants a login; give `feedmill feeds add` its URL with user:password@ before the host, "
            "or send its token with a rule's headers"
        ),
        "429, 5xx": "its server is in trouble or wants patience; it is tried again, less and less often",
        "TimeoutError": "its server is slow; a longer timeout may help",
        "PrivateAddress": "it leads to a private address, which only --allow-private-hosts permits",
        "URLError": "its host could not be reached; check the URL, and your network",
        "RobotsDisallowed": "its site's robots.txt forbids it; look for a feed of that site",
        "no story links, no story links on the page": "it gives no story links; name them with a `links` selector",
        "InternalError": _REPORT,
        "": "open it in a browser, and use `feedmill feeds remove` if it is no longer a feed",
    }
)
# By the whole of an entry's cause, else by its code.
_FOR_PAGES = _table(
    {
        "http_error:401, http_error:402, http_error:403, wrong_page:bot_check, wrong_page:login_wall, "
        "wrong_page:consent_wall, wrong_page:teaser": (
            "the site keeps its pages from programs; if you have an account, add its cookie to a rule's headers, "
            "or else subscribe to its full-text feed if it has one"
        ),
        "http_error:404, http_error:410, wrong_page:not_found, wrong_page:home_page": (
            "the pages are gone, or the feed's links are wrong"
        ),
        "http_error:429, http_error:5xx, robots_unavailable, url_error": (
            "the site is down or busy; raise --max-retries to wait longer"
        ),
        "timeout": "a longer --timeout may help",
        "too_large": "a higher --max-bytes lets them in",
        "text_too_short": "if its posts really are short, lower --min-chars",
        "robots_disallowed": "the site's robots.txt forbids these pages, so digests show their summaries",
        "private_address": "if you trust the host, use --allow-private-hosts",
        "unsupported_content_type": "these links are files, not pages, so digests show their summaries",
        "unsupported_content_type:application/pdf": "these PDFs are scanned, locked or broken, or a rule refuses them",
        "hidden_target": (
            "Google News hides where its links lead behind a private API; subscribe to the publishers' own feeds"
        ),
        "no_feed_text": f'a rule says text = "feed", but the feed has none; without the rule, {_REFETCH}',
        OUR_BUG: f"{_REPORT}. They are tried again after an upgrade",
        "paid_preview": f"if you subscribe, add the site's cookie to a rule's headers; then {_REFETCH}",
        "missing_page, missing_transcript": _REFETCH,
        "missing_page:broken_pdf": "these PDFs have a page that cannot be read, and their other pages are stored",
        "missing_page:robots_disallowed": "the site's robots.txt forbids their later pages",
        "missing_page:too_large": f"a higher --max-bytes lets their later pages in; then {_REFETCH}",
        "too_many_pages, too_long": "they are longer than feedmill stores",
        "": "`feedmill list-content --status failed` lists them, and digests show their summaries",
    }
)
_FOR_NOTICES: dict[str, str] = {
    Notice.SELECT_MISSED: "a rule's selector `{}` matched nothing; `feedmill get --explain` shows those that would",
    Notice.HEADERS_REFUSED: "the site refuses the headers that a rule sends it; its cookie or token may have expired",
    Notice.ANUBIS_GATE: 'an Anubis gate stands in front of it; a plain user_agent, such as "feedmill", often passes',
}


def for_feed(feed: Feed) -> str:
    if feed.error_code == _NO_FEED and not feed.success_at:
        return "it has never been a feed; its error says what may work, and `feedmill feeds remove` drops it"
    status = feed.http_status or 0
    return _first(_FOR_FEEDS, feed.error_code, "5xx" if status >= HTTPStatus.INTERNAL_SERVER_ERROR else str(status))


def for_pages(cause: str) -> str:
    code, _, kind = cause.partition(":")
    return _first(_FOR_PAGES, cause, f"{code}:{kind[:1]}xx", code)


def for_notice(notice: str) -> str:
    code, _, detail = notice.partition(":")
    return _FOR_NOTICES[code].format(detail) if code in _FOR_NOTICES else detail.strip() or code


def _first(remedies: Mapping[str, str], *causes: str) -> str:
    return next(remedies[cause] for cause in (*causes, "") if cause in remedies)
