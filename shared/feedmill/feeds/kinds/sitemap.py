"""Finds the new pages of a sitemap. An index has many files, which are read one at a time into one `SitemapScan`."""

import random
from dataclasses import astuple, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from urllib.parse import urljoin

from feedmill.feeds import recency
from feedmill.feeds.kinds import article_urls, seen_links
from feedmill.feeds.kinds.model import MAX_POLL_ENTRIES, BackfillPage, PollContext, PollResult, is_skipped
from feedmill.feeds.kinds.seen_links import Seen, bare_entry, bare_item, page_name
from feedmill.feeds.kinds.sitemap_xml import Location, SitemapFile, read_sitemap
from feedmill.feeds.output.manifest import ZERO_ENTRIES, FeedOutcome, outcome_of
from feedmill.model import Item, Memory, Notice, Reply
from feedmill.times import exact_stamp, optional_stamp, read_stamp, stamp
from feedmill.urls import host_of

_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_LIVELIEST = 2
_MOST_UNDATED_FILES = 10
_DAY_CHARS = len("2026-12-25")
# A day has ended everywhere by then.
_DAY_SLACK = timedelta(days=1, hours=12)

FEED_TYPE = "sitemap"
ROOT = ""
"""The name of the source's own file, whose address may move."""

# So many unseen URLs in one file are news, though dated before our time or not at all. More are a site's past.
_MOST_BACKDATED = 10
_MOST_UNDATED = 1000
_DATE_SLACK = timedelta(days=1)
# Slugs double a memory, so a larger one takes no more of them.
_ROOM_FOR_SLUGS_BYTES = 600_000
_MAX_FILES = 100_000
_MAX_LASTMOD_CHARS = 40


@dataclass
class FileState:
    """It is stored as it is, so a field may only be added, at the end and with a default."""

    parent: str = ""
    lastmod: str = ""
    """As its index says."""
    is_archive: bool = True
    """It was there when we came, and we have not read it whole. What it holds is no news."""
    read_lastmod: str | None = None
    """The `lastmod` that it had when we last dealt with all of it."""
    asked_on: int = 0
    """A day's ordinal. Anything finer would change the memory at every poll."""
    newest: str = ""
    """When it last had news, or the date of its newest URL."""
    etag: str | None = None
    last_modified: str | None = None
    body_hash: str | None = None

    @property
    def is_owed(self) -> bool:
        return self.read_lastmod != self.lastmod


def to_ask(children: dict[str, FileState], now: datetime) -> list[str]:
    """Most urgent first. An index need not date its files, and some date them by the day or forget to."""
    owed = sorted(children.items(), key=lambda child: read_stamp(child[1].lastmod) or _LONG_AGO, reverse=True)
    owed = [child for child in owed if child[1].is_owed]
    owed.sort(key=lambda child: child[1].asked_on if child[1].is_archive else -1)
    read = {url: file for url, file in reversed(children.items()) if not file.is_owed}
    liveliest = sorted(read, key=lambda url: read[url].newest, reverse=True)[:_LIVELIEST]
    undated = [url for url, file in read.items() if not file.lastmod]
    random.Random(now.timestamp()).shuffle(undated)
    undated.sort(key=lambda url: read[url].asked_on)
    changed = [url for url, file in owed if not file.is_archive]
    doubted = [url for url in liveliest if _may_have_changed(read[url], now)]
    return list(dict.fromkeys([*changed, *doubted, *undated[:_MOST_UNDATED_FILES], *(url for url, _ in owed)]))


def _may_have_changed(file: FileState, now: datetime) -> bool:
    date = read_stamp(file.lastmod)
    is_todays = date is not None and len(file.lastmod) <= _DAY_CHARS and now < date + _DAY_SLACK
    return date is None or is_todays or file.asked_on != now.toordinal()


@dataclass
class SitemapScan:
    context: PollContext
    outcome: FeedOutcome
    site_url: str
    files: dict[str, FileState]
    seen: Seen
    began: datetime
    """When we first saw an article here."""
    horizon: datetime | None
    """The newest date that the sitemap had then."""
    memory_hash: bytes
    is_first: bool
    is_index: bool = False
    is_unreadable: bool = False
    items: list[Item] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    has_more: bool = False

    @property
    def has_read_archive(self) -> bool:
        return not any(file.is_archive for file in self.files.values())

    def to_ask(self) -> list[str]:
        return to_ask({url: file for url, file in self.files.items() if url != ROOT}, self.context.now)

    def result(self) -> PollResult:
        fault = self.faults[0] if self.faults else None
        outcome = replace(self.outcome, bozo=bool(fault), bozo_exception=fault and fault[:200])
        if self.is_unreadable or not (self.seen.hashes or self.has_more):
            return PollResult(outcome.failed(fault) if fault else outcome.empty(ZERO_ENTRIES))
        files = {url: astuple(file) for url, file in self.files.items()}
        notes = {"began": exact_stamp(self.began), "horizon": optional_stamp(self.horizon), "files": files}
        marks = seen_links.pack(seen_links.Format.SITEMAP, notes, self.seen.hashes)
        return PollResult(
            outcome,
            [bare_entry(item) for item in _newest_first(self.items)],
            marks if sha256(marks).digest() != self.memory_hash else None,
            host_of(self.site_url),
            self.site_url,
            has_more=self.has_more,
            notice=fault and f"{Notice.PARTLY_READ}:{fault[:500]}",
        )


def resumed(reply: Reply, context: PollContext) -> SitemapScan:
    """For an index that has not changed, though its files may have."""
    notes, marks = seen_links.unpack(seen_links.Format.SITEMAP, context.memory.marks)
    files = {url: FileState(*values) for url, values in notes.get("files", {}).items()}
    return SitemapScan(
        replace(context, memory=Memory()),
        FeedOutcome(reply.status, reply.content_type, FEED_TYPE),
        urljoin(reply.url, "/"),
        {ROOT: FileState(), **files},
        Seen(marks),
        min((marks and read_stamp(notes["began"])) or context.now, context.now),
        read_stamp(notes.get("horizon")),
        sha256(context.memory.marks).digest(),
        is_first=not marks,
        is_index=True,
    )


def begin_scan(reply: Reply, context: PollContext) -> SitemapScan:
    return with_file(reply, resumed(reply, context), ROOT)


def with_file(reply: Reply, scan: SitemapScan, name: str) -> SitemapScan:
    content, file = read_sitemap(reply), scan.files[name]
    if name == ROOT:
        scan.is_index = content.is_index
        scan.is_unreadable = not (content.is_whole or content.articles or content.children)
    if content.fault:
        scan.faults.append(f"{name}: {content.fault}" if name else content.fault)
    _list_children(scan, name, content)
    is_done = _take_articles(scan, file, content.articles, reply)
    scan.has_more |= not is_done
    if content.is_whole and is_done:
        file.is_archive, file.read_lastmod = False, file.lastmod
    return scan


def backfill(reply: Reply, context: PollContext, since: datetime | None, start: int) -> BackfillPage:
    """`context.memory`, if it is a sitemap's, is the one that the next poll would leave."""
    content, known = read_sitemap(reply), resumed(reply, context)
    articles = content.articles
    dates = [recency.believable(each.date, context.now) for each in articles]
    unseen = [index for index, each in enumerate(articles) if page_name(each.url) not in known.seen]
    last_looked = (context.last_success or context.now) if known.is_first else known.began
    may_be_news = set(unseen if known.has_read_archive else _fresh(dates, unseen, last_looked))
    indexes = [index for index in recency.not_before(dates, range(len(dates)), since) if index not in may_be_news]
    indexes = recency.newest_first(dates, indexes)
    end = start + MAX_POLL_ENTRIES
    items = [bare_item(articles[index].heading(dates[index])) for index in indexes[start:end]]
    entries = [bare_entry(item) for item in items if not is_skipped(item, context.rules)]
    changed = [read_stamp(child.lastmod) for child in content.children]
    children = recency.newest_first(changed, recency.not_before(changed, range(len(changed)), since))
    further = [content.children[index].url for index in children]
    rest = end if end < len(indexes) else None
    return BackfillPage(entries, [], further, len(items) - len(entries), rest, content.fault, any(dates))


def _list_children(scan: SitemapScan, name: str, content: SitemapFile) -> None:
    files, listed = scan.files, {child.url: child for child in content.children}
    gone = [url for url, file in files.items() if file.parent == name and url != ROOT and url not in listed]
    # A file that we never got to read may only have been renamed.
    is_archive = files[name].is_archive or any(files[url].is_archive for url in gone)
    for url in gone if content.is_whole else []:
        del files[url]
    for url, child in listed.items():
        if url in files or len(files) < _MAX_FILES:
            files.setdefault(url, FileState(name, is_archive=is_archive)).lastmod = child.lastmod[:_MAX_LASTMOD_CHARS]


def _take_articles(scan: SitemapScan, file: FileState, articles: list[Location], reply: Reply) -> bool:
    """False if some of its news must wait for the next poll."""
    context, settings = scan.context, scan.context.settings
    names = [page_name(each.url) for each in articles]
    dates = [recency.believable(each.date, context.now) for each in articles]
    found = outcome_of(reply, dates, settings.days, context.now)
    distinct = dict(zip(reversed(names), reversed(range(len(names))), strict=True))
    unseen = sorted(index for name, index in distinct.items() if name not in scan.seen)

    def item(index: int) -> Item:
        return bare_item(articles[index].heading(dates[index]))

    kept = (
        [index for index in unseen if not is_skipped(item(index), context.rules)]
        if context.rules.item_filters
        else unseen
    )
    slugs = {index: f"slug\n{slug}" for index in unseen if (slug := article_urls.slug_of(articles[index].url))}
    moved = _moved(slugs, len(distinct), scan.seen)
    before, waiting = len(scan.items), set()
    if scan.is_first:
        scan.horizon = max(filter(None, [scan.horizon, found.latest_item]), default=None)
        cap = settings.max_items_per_feed
        indexes = recency.by_window(dates, _stories_first(articles, kept), settings.days, context.now).indexes[:cap]
        scan.items = _newest_first([*scan.items, *map(item, indexes)])[:cap]
    else:
        unmoved = [index for index in kept if index not in moved]
        indexes = recency.newest_first(dates, _news_among(unmoved, dates, file, scan))
        room = MAX_POLL_ENTRIES - before
        scan.items += map(item, indexes[:room])
        waiting = set(indexes[room:])
    learned = [names[index] for index in unseen if index not in waiting]
    if len(scan.seen.hashes) < _ROOM_FOR_SLUGS_BYTES:
        learned += [slug for index, slug in slugs.items() if index not in waiting]
    scan.seen = scan.seen.plus(learned)
    if unseen:
        had_news = not scan.is_first and len(scan.items) > before
        file.newest = stamp(context.now) if had_news else optional_stamp(found.latest_item) or file.newest
    left = len(kept) - len(waiting) - (len(scan.items) - before)
    scan.outcome = scan.outcome.plus(replace(found, items_skipped=len(unseen) - len(kept), items_left=left))
    return not waiting


def _moved(slugs: dict[int, str], listed: int, known: Seen) -> set[int]:
    """A slug may come again, as a daily column's does. So many at once mean that the site has changed its addresses."""
    again = {index for index, slug in slugs.items() if slug in known}
    return again if len(again) > max(_MOST_BACKDATED, listed / 3) else set()


def _news_among(unseen: list[int], dates: recency.Dates, file: FileState, scan: SitemapScan) -> list[int]:
    if file.is_archive:
        return _fresh(dates, unseen, scan.began)
    recent = recency.since(dates, unseen, min(scan.horizon or scan.began, scan.began) - _DATE_SLACK)
    undated = [index for index in unseen if not dates[index]]
    backdated = sorted(set(unseen).difference(recent, undated))
    # While a part of the archive is unread, an old URL may have shifted here from there.
    is_all_known = scan.has_read_archive
    return [
        *recent,
        *(backdated if is_all_known and len(backdated) <= _MOST_BACKDATED else []),
        *(undated if len(undated) <= (_MOST_UNDATED if is_all_known else _MOST_BACKDATED) else []),
    ]


def _fresh(dates: recency.Dates, indexes: list[int], since: datetime) -> list[int]:
    """None if most are, for some sites stamp every URL with the time at which the file was made."""
    fresh = recency.since(dates, indexes, since)
    return [] if len(fresh) > max(1, len(dates) / 2) else fresh


def _stories_first(articles: list[Location], indexes: list[int]) -> list[int]:
    return sorted(indexes, key=lambda index: not article_urls.is_in_story_folder(articles[index].url))


def _newest_first(items: list[Item]) -> list[Item]:
    """Where dates do not tell, a blog's posts come before a site's other pages."""
    items = sorted(items, key=lambda item: not article_urls.is_in_story_folder(item.heading.link))
    return [items[index] for index in recency.newest_first([item.heading.date for item in items], range(len(items)))]
