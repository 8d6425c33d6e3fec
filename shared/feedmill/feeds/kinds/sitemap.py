"""Finds the new pages of a sitemap. An index has many files, which are read one at a time into one `SitemapScan`."""

import random
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any
from urllib.parse import urljoin

from feedmill.feeds import recency
from feedmill.feeds.kinds import article_urls, seen_links
from feedmill.feeds.kinds.model import MAX_POLL_ENTRIES, BackfillPage, PollContext, PollResult, is_skipped
from feedmill.feeds.kinds.seen_links import Seen, link_entry, link_item, page_name
from feedmill.feeds.kinds.sitemap_xml import Location, SitemapFile, read_sitemap
from feedmill.feeds.output.manifest import ZERO_ENTRIES, FeedOutcome, outcome_of
from feedmill.model import Item, Memory, Notice, Reply
from feedmill.times import exact_stamp, optional_stamp, read_stamp, stamp
from feedmill.urls import host_of

_LONG_AGO = datetime.min.replace(tzinfo=UTC)
# An index's `lastmod` may lag, so the files with the latest news are read again without a change.
_MOST_ACTIVE_FILES = 2
# Nothing says when these change, so each poll reads a few of them.
_MOST_UNDATED_FILES = 10
_DAY_CHARS = len("2026-12-25")
# A day has ended everywhere by then.
_DAY_SLACK = timedelta(days=1, hours=12)

FEED_TYPE = "sitemap"
ROOT = ""
"""The name of the source's own file, whose address may move."""

# Up to this many unseen URLs in one file count as new, though they have an old date or none. More are an archive.
_MOST_BACKDATED = 10
_MOST_UNDATED = 1000
_DATE_SLACK = timedelta(days=1)
# Slugs double a memory, so a larger one takes no more of them.
_MAX_BYTES_WITH_SLUGS = 600_000
_MAX_FILES = 100_000
_MAX_LASTMOD_CHARS = 40


@dataclass
class FileState:
    """What we remember of one of a sitemap's files."""

    parent: str = ""
    lastmod: str = ""
    """The date that its index gives it."""
    is_archive: bool = True
    """It was there when we subscribed, and we have not read it whole. Its pages do not count as new."""
    read_lastmod: str | None = None
    """The `lastmod` that it had when we last dealt with all of it."""
    asked_on: int = 0
    """The ordinal of the day when we last asked for it. Anything finer would change the memory at every poll."""
    newest: str = ""
    """When it last had a new page, or the date of its newest URL."""
    etag: str | None = None
    last_modified: str | None = None
    body_hash: str | None = None

    @property
    def needs_reading(self) -> bool:
        return self.read_lastmod != self.lastmod

    def to_stored(self) -> list[object]:
        """Returns the stored form. A value may only be added, at the end and with a default in `from_stored`."""
        return [
            self.parent,
            self.lastmod,
            self.is_archive,
            self.read_lastmod,
            self.asked_on,
            self.newest,
            self.etag,
            self.last_modified,
            self.body_hash,
        ]

    @classmethod
    def from_stored(cls, values: list[Any]) -> "FileState":
        file = cls()
        file.parent, file.lastmod, file.is_archive, file.read_lastmod, file.asked_on, file.newest = values[:6]
        file.etag, file.last_modified, file.body_hash = values[6:9]
        return file


def to_ask(children: dict[str, FileState], now: datetime) -> list[str]:
    """Lists files to fetch, most urgent first. An index may date its files by the day, wrongly or not at all."""
    unread = sorted(children.items(), key=lambda child: read_stamp(child[1].lastmod) or _LONG_AGO, reverse=True)
    unread = [child for child in unread if child[1].needs_reading]
    unread.sort(key=lambda child: child[1].asked_on if child[1].is_archive else -1)
    read = {url: file for url, file in reversed(children.items()) if not file.needs_reading}
    most_active = sorted(read, key=lambda url: read[url].newest, reverse=True)[:_MOST_ACTIVE_FILES]
    undated = [url for url, file in read.items() if not file.lastmod]
    random.Random(now.timestamp()).shuffle(undated)
    undated.sort(key=lambda url: read[url].asked_on)
    changed = [url for url, file in unread if not file.is_archive]
    maybe_changed = [url for url in most_active if _may_have_changed(read[url], now)]
    return list(dict.fromkeys([*changed, *maybe_changed, *undated[:_MOST_UNDATED_FILES], *(url for url, _ in unread)]))


def _may_have_changed(file: FileState, now: datetime) -> bool:
    date = read_stamp(file.lastmod)
    is_todays = date is not None and len(file.lastmod) <= _DAY_CHARS and now < date + _DAY_SLACK
    return date is None or is_todays or file.asked_on != now.toordinal()


@dataclass
class SitemapScan:
    """The state of one poll of a sitemap, which grows with each file that is read."""

    context: PollContext
    outcome: FeedOutcome
    site_url: str
    files: dict[str, FileState]
    seen: Seen
    began: datetime
    """When we first saw an article here."""
    newest_at_start: datetime | None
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
        files = {url: file.to_stored() for url, file in self.files.items()}
        state = {"began": exact_stamp(self.began), "horizon": optional_stamp(self.newest_at_start), "files": files}
        packed = seen_links.pack(seen_links.Format.SITEMAP, state, self.seen.hashes)
        return PollResult(
            outcome,
            [link_entry(item) for item in _newest_first(self.items)],
            packed if sha256(packed).digest() != self.memory_hash else None,
            host_of(self.site_url),
            self.site_url,
            has_more=self.has_more,
            notice=fault and f"{Notice.PARTLY_READ}:{fault[:500]}",
        )


def resumed(reply: Reply, context: PollContext) -> SitemapScan:
    """Starts a scan from the memory alone, as for an index that has not changed, though its files may have."""
    state, hashes = seen_links.unpack(seen_links.Format.SITEMAP, context.memory.marks)
    files = {url: FileState.from_stored(values) for url, values in state.get("files", {}).items()}
    return SitemapScan(
        replace(context, memory=Memory()),
        FeedOutcome(reply.status, reply.content_type, FEED_TYPE),
        urljoin(reply.url, "/"),
        {ROOT: FileState(), **files},
        Seen(hashes),
        min((hashes and read_stamp(state["began"])) or context.now, context.now),
        read_stamp(state.get("horizon")),
        sha256(context.memory.marks).digest(),
        is_first=not hashes,
        is_index=True,
    )


def begin_scan(reply: Reply, context: PollContext) -> SitemapScan:
    return with_file(reply, resumed(reply, context), ROOT)


def with_file(reply: Reply, scan: SitemapScan, name: str) -> SitemapScan:
    """Adds one file's reply to the scan."""
    content, file = read_sitemap(reply, scan.context.rules), scan.files[name]
    if name == ROOT:
        scan.is_index = content.is_index
        scan.is_unreadable = not (content.is_whole or content.articles or content.children)
    if content.fault:
        scan.faults.append(f"{name}: {content.fault}" if name else content.fault)
    scan.outcome = scan.outcome.plus(FeedOutcome(items_skipped=content.left_out))
    _list_children(scan, name, content)
    is_done = _take_articles(scan, file, content.articles, reply)
    scan.has_more |= not is_done
    if content.is_whole and is_done:
        file.is_archive, file.read_lastmod = False, file.lastmod
    return scan


def backfill(reply: Reply, context: PollContext, since: datetime | None, start: int) -> BackfillPage:
    """Returns a file's old pages. `context.memory`, if it is a sitemap's, is the one that the next poll would leave."""
    content, known = read_sitemap(reply, context.rules), resumed(reply, context)
    articles = content.articles
    dates = [recency.believable(each.date, context.now) for each in articles]
    unseen = [index for index, each in enumerate(articles) if page_name(each.url) not in known.seen]
    last_looked = (context.last_success or context.now) if known.is_first else known.began
    may_be_new = set(unseen if known.has_read_archive else _fresh(dates, unseen, last_looked))
    indexes = [index for index in recency.not_before(dates, range(len(dates)), since) if index not in may_be_new]
    indexes = recency.newest_first(dates, indexes)
    end = start + MAX_POLL_ENTRIES
    items = [link_item(articles[index].heading(dates[index])) for index in indexes[start:end]]
    entries = [link_entry(item) for item in items if not is_skipped(item, context.rules)]
    changed = [read_stamp(child.lastmod) for child in content.children]
    children = recency.newest_first(changed, recency.not_before(changed, range(len(changed)), since))
    next_urls = [content.children[index].url for index in children]
    rest = end if end < len(indexes) else None
    page = BackfillPage(entries, [], next_urls, len(items) - len(entries), rest, content.fault, any(dates))
    recent = [articles[index].url for index in may_be_new]
    return page if start else replace(page, skipped=page.skipped + content.left_out, recent_links=recent)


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
    """Adds a file's new pages to the scan. Returns False if some must wait for the next poll."""
    context, settings = scan.context, scan.context.settings
    names = [page_name(each.url) for each in articles]
    dates = [recency.believable(each.date, context.now) for each in articles]
    found = outcome_of(reply, dates, settings.days, context.now)
    distinct = dict(zip(reversed(names), reversed(range(len(names))), strict=True))
    unseen = sorted(index for name, index in distinct.items() if name not in scan.seen)

    def item(index: int) -> Item:
        return link_item(articles[index].heading(dates[index]))

    has_filters = bool(context.rules.item_filters)  # Without any, no item need be made.
    kept = [index for index in unseen if not (has_filters and is_skipped(item(index), context.rules))]
    slugs = {index: f"slug\n{slug}" for index in unseen if (slug := article_urls.slug_of(articles[index].url))}
    moved = _moved(slugs, len(distinct), scan.seen)
    before, waiting = len(scan.items), set()
    if scan.is_first:
        scan.newest_at_start = max(filter(None, [scan.newest_at_start, found.latest_item]), default=None)
        cap = settings.max_items_per_feed
        indexes = recency.by_window(dates, _stories_first(articles, kept), settings.days, context.now).indexes[:cap]
        scan.items = _newest_first([*scan.items, *map(item, indexes)])[:cap]
    else:
        unmoved = [index for index in kept if index not in moved]
        indexes = recency.newest_first(dates, _new_among(unmoved, dates, file, scan))
        capacity = MAX_POLL_ENTRIES - before
        scan.items += map(item, indexes[:capacity])
        waiting = set(indexes[capacity:])
    learned = [names[index] for index in unseen if index not in waiting]
    if len(scan.seen.hashes) < _MAX_BYTES_WITH_SLUGS:
        learned += [slug for index, slug in slugs.items() if index not in waiting]
    scan.seen = scan.seen.plus(learned)
    if unseen:
        had_new = not scan.is_first and len(scan.items) > before
        file.newest = stamp(context.now) if had_new else optional_stamp(found.latest_item) or file.newest
    left = len(kept) - len(waiting) - (len(scan.items) - before)
    scan.outcome = scan.outcome.plus(replace(found, items_skipped=len(unseen) - len(kept), items_left=left))
    return not waiting


def _moved(slugs: dict[int, str], listed: int, known: Seen) -> set[int]:
    """Returns the pages that have only changed their URL. A few slugs may come again, as a daily column's does."""
    again = {index for index, slug in slugs.items() if slug in known}
    return again if len(again) > max(_MOST_BACKDATED, listed / 3) else set()


def _new_among(unseen: list[int], dates: recency.Dates, file: FileState, scan: SitemapScan) -> list[int]:
    """Picks the unseen pages that count as new. Many with old dates, or with none, are the site's archive."""
    if file.is_archive:
        return _fresh(dates, unseen, scan.began)
    recent = recency.since(dates, unseen, min(scan.newest_at_start or scan.began, scan.began) - _DATE_SLACK)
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
    """Keeps the pages dated since then, but none if most are: some sites stamp every URL with the file's own time."""
    fresh = recency.since(dates, indexes, since)
    return [] if len(fresh) > max(1, len(dates) / 2) else fresh


def _stories_first(articles: list[Location], indexes: list[int]) -> list[int]:
    return sorted(indexes, key=lambda index: not article_urls.is_in_story_folder(articles[index].url))


def _newest_first(items: list[Item]) -> list[Item]:
    """Sorts by date. Where dates do not tell, a blog's posts come before a site's other pages."""
    items = sorted(items, key=lambda item: not article_urls.is_in_story_folder(item.heading.link))
    return [items[index] for index in recency.newest_first([item.heading.date for item in items], range(len(items)))]
