"""One reply from a feed's server, read into the items that a crawl takes."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from feedmill.feeds import choosing
from feedmill.feeds.discovery import advertised_feeds
from feedmill.feeds.gates import gate_of
from feedmill.feeds.identity import recognise
from feedmill.feeds.output.manifest import NO_ITEMS_IN_WINDOW, ZERO_ENTRIES, Findings
from feedmill.feeds.parsing.parse import ParsedFeed, parse_feed
from feedmill.feeds.schedule import entry_gap_seconds
from feedmill.model import Feed, Item, Memory, NewEntry, Reply
from feedmill.settings import CrawlSettings

_EMPTY_BODY_BYTES = 40


@dataclass(frozen=True)
class Snapshot:
    findings: Findings
    items: list[Item] = field(default_factory=list)


@dataclass(frozen=True)
class News:
    findings: Findings
    entries: list[NewEntry] = field(default_factory=list)
    """Newest first."""
    marks: bytes | None = None
    """The feed's memory, if it changed."""
    title: str = ""
    site_url: str = ""
    ttl_seconds: int = 0
    entry_gap_seconds: int = 0
    advertised_feeds: list[str] = field(default_factory=list)


def read_snapshot(reply: Reply, settings: CrawlSettings, now: datetime) -> Snapshot:
    parsed, dates, findings = _survey(reply, settings, now)
    if findings.error:
        return Snapshot(findings)
    choice = choosing.by_window(dates, range(len(dates)), settings.days, settings.max_items_per_feed, now)
    error = None if choice.places else NO_ITEMS_IN_WINDOW
    findings = replace(findings, items_dropped_dateless=choice.dropped_dateless, error=error)
    return Snapshot(findings, _items(parsed, choice.places, now))


def read_news(reply: Reply, feed: Feed, memory: Memory, settings: CrawlSettings, now: datetime) -> News:
    parsed, dates, findings = _survey(reply, settings, now)
    if findings.error:
        return News(findings, title=parsed.title, advertised_feeds=advertised_feeds(reply) if parsed.is_html else [])
    # Half an item would pass for a new one, now or when it comes whole.
    headings = parsed.headings[:-1] if parsed.has_half_an_item else parsed.headings
    recognition = recognise(headings, parsed.items, memory.marks, feed.url, parsed.site_url)
    strangers = {stranger.place: stranger for stranger in recognition.strangers}
    choice = _worth_taking(dates, list(strangers), feed, memory, settings, now)
    places = choosing.newest_first(dates, choice.places)
    # If the very first reply is cut off, the next must be a first crawl too, or the rest of the archive would be new.
    is_remembered = recognition.marks != memory.marks and not (parsed.is_cut_off and feed.success_at is None)
    return News(
        replace(findings, items_dropped_dateless=choice.dropped_dateless),
        [strangers[place].as_entry(item) for place, item in zip(places, _items(parsed, places, now), strict=True)],
        recognition.marks if is_remembered else None,
        parsed.title,
        parsed.site_url,
        parsed.ttl_seconds,
        entry_gap_seconds(dates),
    )


def _worth_taking(
    dates: choosing.Dates, unseen: list[int], feed: Feed, memory: Memory, settings: CrawlSettings, now: datetime
) -> choosing.Choice:
    """New means unseen, except that subscribing does not pull in the archive."""
    if memory.marks:
        return choosing.Choice(unseen)
    if memory.adopted_until:
        undated = [place for place in unseen if not dates[place]]
        return choosing.Choice(choosing.since(dates, unseen, memory.adopted_until) + undated)
    newest = choosing.by_window(dates, unseen, settings.days, settings.max_items_per_feed, now)
    # If the feed was empty at its last poll, what was published since is no archive.
    fresh = choosing.since(dates, unseen, feed.success_at) if feed.success_at else []
    return replace(newest, places=sorted({*newest.places, *fresh}))


def _survey(reply: Reply, settings: CrawlSettings, now: datetime) -> tuple[ParsedFeed, choosing.Dates, Findings]:
    parsed = parse_feed(reply)
    dates = [choosing.believable(heading.date, now) for heading in parsed.headings]
    gate = None if dates else gate_of(reply)
    findings = Findings(
        http_status=reply.status,
        content_type=reply.content_type,
        feed_type=parsed.feed_type,
        bozo=parsed.malformed is not None,
        bozo_exception=parsed.malformed,
        gated=gate,
        items_total=len(dates),
        items_in_window=len(choosing.in_window(dates, range(len(dates)), settings.days, now)),
        no_date_items=dates.count(None),
        latest_item=max(filter(None, dates), default=None),
        error=None if dates else gate or _why_no_entries(reply, parsed),
    )
    return parsed, dates, findings


def _why_no_entries(reply: Reply, parsed: ParsedFeed) -> str:
    if len(reply.body) < _EMPTY_BODY_BYTES:
        return f"empty body (HTTP {reply.status})"
    if parsed.is_html:
        return f"not a feed (got {reply.content_type or 'text/html'})"
    return f"unparseable: {parsed.malformed}" if parsed.malformed else ZERO_ENTRIES


def _items(parsed: ParsedFeed, places: list[int], now: datetime) -> list[Item]:
    return [
        replace(
            item,
            heading=replace(item.heading, date=choosing.believable(item.heading.date, now)),
            updated_at=choosing.believable(item.updated_at, now),
        )
        for item in (parsed.items(places) if places else [])
    ]
