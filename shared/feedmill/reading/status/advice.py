"""What to do about the worst problems. No command that we suggest holds a stranger's text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from feedmill.local.store.records import WAITING
from feedmill.model import Status
from feedmill.reading.status.health import FeedHealth, Health
from feedmill.reading.status.tally import UNTRIED, Tally
from feedmill.settings import MAX_POLL_INTERVAL, OUTAGE_SITES
from feedmill.text.wording import ago, counted

_OVERDUE = timedelta(days=1)
_WORST = 3

# The first pattern that matches an error gives its advice.
_FEED_REMEDIES = {
    "gated:": "feedmill does not get past gates; ask the site for access, or find another feed of it",
    r".*\b410\b": "its site has retired it; give `feedmill feeds add` the site's home page to look for a new one",
    r".*\b404\b|not a feed": (
        "it has probably moved; give `feedmill feeds add` the site's home page, and `feedmill feeds remove` the old URL"
    ),
    r".*\b40[17]\b": "it wants a login; give `feedmill feeds add` its URL with user:password@ before the host",
    r".*\b(429|5\d\d)\b": "its server is in trouble or wants patience; it is tried again, less and less often",
    "(?i).*time(d )?out": "its server is slow; a longer timeout may help",
    "PrivateAddress": "it leads to a private address, which only --allow-private-hosts permits",
    "URLError": "its host could not be reached; check the URL, and your network",
    "": "open it in a browser, and use `feedmill feeds remove` if it is no longer a feed",
}
_PAGE_REMEDIES = {
    "http_error:40[123]|teaser|wrong_page:(bot|login|consent|teaser)": (
        "the site keeps its pages from programs, so subscribe to its full-text feed if it has one"
    ),
    "http_error:4(04|10)|wrong_page:(not_found|home)": "the pages are gone, or the feed's links are wrong",
    "http_error:(429|5)|robots_unavailable|url_error": "the site is down or busy; raise --max-retries to wait longer",
    "timeout": "a longer --timeout may help",
    "too_large": "a higher --max-bytes lets them in",
    "text_too_short": "if its posts really are short, lower --min-chars",
    "robots_disallowed": "the site's robots.txt forbids these pages, so digests show their summaries",
    "private_address": "if you trust the host, use --allow-private-hosts",
    "unsupported_content_type": "these links are files, not pages, so digests show their summaries",
    "": "`feedmill list-content --status failed` lists them, and digests show their summaries",
}


def advise(feeds: Sequence[FeedHealth], tally: Tally, queues: Mapping[str, int] | None, now: datetime) -> list[str]:
    """The most pressing first. `queues` is None on a laptop."""
    return [*_on_the_whole(feeds, tally, queues, now), *_on_feeds(feeds), *_on_pages(tally)]


def _on_the_whole(
    feeds: Sequence[FeedHealth], tally: Tally, queues: Mapping[str, int] | None, now: datetime
) -> Iterator[str]:
    active = [each.feed for each in feeds if each.feed.is_active]
    last_poll = max((feed.checked_at for feed in active if feed.checked_at), default=None)
    due = [feed.due_at or (feed.checked_at or now) + MAX_POLL_INTERVAL for feed in active]
    start = "run `feedmill run`, or have cron do so" if queues is None else "check the stack's schedule and its logs"
    if not active and not tally.states.total():
        yield "No feed is subscribed: add some with `feedmill feeds add`."
    elif active and last_poll is None:
        yield f"No feed has been polled yet: {start}."
    elif last_poll and now - last_poll > _OVERDUE and now > min(due):
        yield f"The last poll was {ago(last_poll, now)}: {start}."
    if len(active) >= OUTAGE_SITES and all(feed.error and not feed.http_status for feed in active):
        yield "No feed could be reached: check the network, and any proxy settings."
    if dead := sum(depth for name, depth in (queues or {}).items() if name.endswith("dead_letters")):
        yield f"{counted(dead, 'message')} went to a dead-letter queue: the functions' logs say why."
    if queues is None and (untried := tally.causes[WAITING][UNTRIED]):
        yield f"{counted(untried, 'entry has', 'entries have')} not been tried: `feedmill sync --limit 0` fetches them."


def _on_feeds(feeds: Sequence[FeedHealth]) -> Iterator[str]:
    by_remedy: defaultdict[str, list[FeedHealth]] = defaultdict(list)
    for each in feeds:
        if each.health in (Health.FAILING, Health.GATED):
            by_remedy[_remedy(_FEED_REMEDIES, each.feed.error or "")].append(each)
    for remedy, (first, *others) in sorted(by_remedy.items(), key=lambda pair: -len(pair[1]))[:_WORST]:
        yield f"{first.label}{f' (and {len(others):,} more like it)' if others else ''}: {remedy}."


def _on_pages(tally: Tally) -> Iterator[str]:
    for host in tally.worst_hosts()[:_WORST]:
        for cause, count in tally.failures_by_host[host].most_common(1):
            of = tally.states_by_host[host].total()
            if count > 1 or not tally.states_by_host[host][Status.READY]:
                entries = counted(of, "entry", "entries")
                yield f"{host}: {count:,} of {entries} failed with {cause}; {_remedy(_PAGE_REMEDIES, cause)}."


def _remedy(remedies: Mapping[str, str], error: str) -> str:
    return next(remedy for pattern, remedy in remedies.items() if re.match(pattern, error))
