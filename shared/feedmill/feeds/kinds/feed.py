"""Chooses the items of an RSS, Atom or JSON feed for a poll, a snapshot or a backfill."""

import re
import time
from dataclasses import dataclass, field, replace
from datetime import datetime
from urllib.parse import urlsplit

from feedmill.feeds import recency
from feedmill.feeds.bot_checks import gated_label
from feedmill.feeds.discovery import page_links_of
from feedmill.feeds.identity import EditedItem, recognise, recognise_for_backfill
from feedmill.feeds.kinds import seen_links
from feedmill.feeds.kinds.model import MAX_POLL_ENTRIES, BackfillPage, PageLinks, PollContext, PollResult, is_skipped
from feedmill.feeds.output.manifest import NO_ITEMS_IN_WINDOW, ZERO_ENTRIES, FeedOutcome, outcome_of
from feedmill.feeds.parsing.model import ParsedFeed
from feedmill.feeds.parsing.parse import parse_feed
from feedmill.feeds.schedule import entry_gap_seconds
from feedmill.model import Edit, Item, NewEntry, Reply
from feedmill.rules.values import FeedRules
from feedmill.settings import MAX_FEED_SECONDS

_EMPTY_BODY_BYTES = 40
_PAGED = re.compile(r"(?:^|&)paged=(\d{1,6})(?=&|$)")
# Reading an item whole is slow, and the rest of the time limit is for finding them and for a slow machine.
_READING_SECONDS = MAX_FEED_SECONDS / 4
_READING_CHARS = 40_000_000
# Once the cap is reached, items are read only to count the skipped ones.
_MOST_FILTERED_OVER_CAP = 1000


@dataclass
class _Taken:
    """The items that were read whole, by index, and what became of the others."""

    items: dict[int, Item] = field(default_factory=dict)
    skipped: int = 0
    left: int = 0
    """How many were over the cap."""
    unread: list[int] = field(default_factory=list)
    """The items for which there was no time or memory."""


def snapshot(reply: Reply, context: PollContext) -> PollResult:
    parsed, dates, outcome = _parse(reply, context)
    if outcome.error:
        return _no_entries(reply, parsed, outcome)
    choice = recency.by_window(dates, range(len(dates)), context.settings.days, context.now)
    taken = _take(parsed, choice.indexes, context, may_stop=False, cap=context.settings.max_items_per_feed)
    outcome = replace(outcome, items_dropped_dateless=choice.dropped_dateless, items_skipped=taken.skipped)
    # Nothing is stored, so no entry needs a key.
    entries = [NewEntry("", item, "", has_own_guid=False, shares_page=False) for item in taken.items.values()]
    return PollResult(outcome if entries else outcome.empty(NO_ITEMS_IN_WINDOW), entries, title=parsed.title)


def poll(reply: Reply, context: PollContext) -> PollResult:
    parsed, dates, outcome = _parse(reply, context)
    if outcome.error:
        return _no_entries(reply, parsed, outcome)
    memory = context.memory
    cut_off_memory = seen_links.unpack(seen_links.Format.CUT_OFF_FEED, memory.marks)[1]
    marks = cut_off_memory if seen_links.is_packed(memory.marks) else memory.marks
    recognition = recognise(parsed, marks, context.feed.url)
    new_items = {new_item.index: new_item for new_item in recognition.new_items}

    # New means unseen, except that subscribing does not pull in the archive.
    if marks and not cut_off_memory:
        sure, newest = list(new_items), recency.ChosenItems([])
    elif memory.adopted_until and not marks:
        undated = [index for index in new_items if not dates[index]]
        sure, newest = recency.since(dates, new_items, memory.adopted_until) + undated, recency.ChosenItems([])
    else:
        sure, newest = _first_choice(dates, list(new_items), len(parsed.whole_headings), bool(marks), context)
    indexes = recency.newest_first(dates, sorted({*sure, *newest.indexes}))
    taken = _take(parsed, indexes, context, cap=context.settings.max_items_per_feed, beyond_cap=set(sure))
    edited = _take(parsed, list(recognition.edits), replace(context, rules=FeedRules()))
    unread = [*taken.unread, *edited.unread]

    updated: bytes | None = recognition.packed_memory_without(unread)
    if updated and parsed.is_cut_off and (cut_off_memory or not marks):
        updated = None if memory.adopted_until else seen_links.pack(seen_links.Format.CUT_OFF_FEED, {}, updated)
    left = 0 if memory.adopted_until else len(new_items) - len(indexes) + taken.left
    return PollResult(
        replace(outcome, items_dropped_dateless=newest.dropped_dateless, items_skipped=taken.skipped, items_left=left),
        [new_items[index].as_entry(item) for index, item in taken.items.items()],
        updated if updated != memory.marks else None,
        parsed.title,
        parsed.site_url,
        parsed.ttl_seconds,
        entry_gap_seconds(dates),
        recognition.corrections,
        [
            _as_edit(recognition.edits[index], _with_stamp(item, parsed, index, context.now))
            for index, item in edited.items.items()
        ],
        has_more=bool(unread),
    )


def backfill(reply: Reply, context: PollContext, since: datetime | None, start: int) -> BackfillPage:
    parsed, dates, outcome = _parse(reply, context)
    if outcome.error:
        return BackfillPage(fault=None if outcome.is_empty else outcome.error)
    marks = b"" if seen_links.is_packed(context.memory.marks) else context.memory.marks
    new_items = {new_item.index: new_item for new_item in recognise_for_backfill(parsed, marks, context.feed.url)}
    indexes = recency.newest_first(dates, recency.not_before(dates, new_items, since))
    taken = _take(parsed, indexes[start:], context)
    is_wordpress = parsed.is_wordpress or reply.url.partition("?")[0].rstrip("/").endswith("/feed")
    older = parsed.older_url or (_next_wordpress_page(reply.url) if is_wordpress else "")
    return BackfillPage(
        [new_items[index].as_entry(item) for index, item in taken.items.items()],
        [heading.link for heading in parsed.headings if heading.link],
        [older] if older and indexes else [],
        taken.skipped,
        len(indexes) - len(taken.unread) if taken.unread else None,
        has_dates=any(dates),
    )


def _with_stamp(item: Item, parsed: ParsedFeed, index: int, now: datetime) -> Item:
    """Dates an edit now if its `updated` cannot be believed. Our own clock may be the one that is wrong."""
    return replace(item, updated_at=now) if item.updated_at is None and parsed.edit_signs(index)[1] else item


def _as_edit(edited: EditedItem, item: Item) -> Edit:
    return Edit(tuple(spelling.as_entry(item) for spelling in edited.spellings), edited.is_sure)


def _next_wordpress_page(url: str) -> str:
    """Returns the URL of the next older page. WordPress numbers the pages of a feed, and links to none."""
    parts = urlsplit(url)
    number = int(found[1]) if (found := _PAGED.search(parts.query)) else 1
    return parts._replace(query=f"{_PAGED.sub('', parts.query)}&paged={number + 1}".lstrip("&"), fragment="").geturl()


def _first_choice(
    dates: recency.Dates, unseen: list[int], count: int, was_cut_off: bool, context: PollContext
) -> tuple[list[int], recency.ChosenItems]:
    """Chooses items until a feed has once come whole: those that are surely new, and those to take up to the cap."""
    settings = context.settings
    # If the feed was empty at its last poll, what was published since is no archive.
    sure = recency.since(dates, unseen, context.last_success) if context.last_success else []
    known = set(range(count)).difference(unseen) if was_cut_off else set()
    if not known:
        return sure, recency.by_window(dates, unseen, settings.days, context.now)
    # Earlier replies reached as far as the last known item. What follows it is old, and was only cut off.
    last_known = max(known)
    newest = recency.by_window(dates, range(count), settings.days, context.now).indexes[: settings.max_items_per_feed]
    sure += [index for index in unseen if index < last_known]
    return sure, recency.ChosenItems(sorted(set(newest).intersection(unseen)))


def _take(
    parsed: ParsedFeed,
    indexes: list[int],
    context: PollContext,
    *,
    may_stop: bool = True,
    cap: int | None = None,
    beyond_cap: set[int] | None = None,
) -> _Taken:
    """Reads these items in turn. One that a rule skips does not count towards the cap."""
    taken, chars, stop_at = _Taken(), 0, time.monotonic() + _READING_SECONDS
    for turn, index in enumerate(indexes):
        is_over_cap = cap is not None and len(taken.items) >= cap and index not in (beyond_cap or ())
        is_at_limit = len(taken.items) >= MAX_POLL_ENTRIES or chars > _READING_CHARS or time.monotonic() > stop_at
        if is_over_cap and (is_at_limit or not context.rules.item_filters or turn >= _MOST_FILTERED_OVER_CAP):
            taken.left += 1
        elif is_at_limit and may_stop:
            taken.unread.append(index)
        elif is_skipped(item := _item(parsed, index, context.now), context.rules):
            taken.skipped += 1
        elif is_over_cap:
            taken.left += 1
        else:
            taken.items[index] = item
            chars += len(item.body) + len(item.body_html) + len(item.summary)
    return taken


def _item(parsed: ParsedFeed, index: int, now: datetime) -> Item:
    (item,) = parsed.items([index])
    heading = replace(item.heading, date=recency.believable(item.heading.date, now))
    # The stores keep whole seconds, so a fraction would pass for a new `updated` whenever the two are compared.
    updated_at = item.updated_at and item.updated_at.replace(microsecond=0)
    return replace(item, heading=heading, updated_at=recency.believable(updated_at, now))


def _parse(reply: Reply, context: PollContext) -> tuple[ParsedFeed, recency.Dates, FeedOutcome]:
    """Parses the feed, and returns it with its items' dates and the manifest's counts."""
    parsed = parse_feed(reply)
    dates = [recency.believable(heading.date, context.now) for heading in parsed.headings]
    outcome = replace(
        outcome_of(reply, dates, context.settings.days, context.now),
        feed_type=parsed.feed_type,
        bozo=parsed.malformed is not None,
        bozo_exception=parsed.malformed,
    )
    return parsed, dates, outcome if dates else _why_no_entries(reply, parsed, outcome)


def _why_no_entries(reply: Reply, parsed: ParsedFeed, outcome: FeedOutcome) -> FeedOutcome:
    if gated := gated_label(reply):
        return replace(outcome.failed(gated), gated=gated)
    if len(reply.body) < _EMPTY_BODY_BYTES:
        return outcome.failed(f"empty body (HTTP {reply.status})")
    if parsed.is_html:
        return outcome.failed(f"not a feed (got {reply.content_type or 'text/html'})")
    return outcome.failed(f"unparseable: {parsed.malformed}") if parsed.malformed else outcome.empty(ZERO_ENTRIES)


def _no_entries(reply: Reply, parsed: ParsedFeed, outcome: FeedOutcome) -> PollResult:
    page_links = page_links_of(reply) if parsed.is_html and not outcome.gated else None
    if reply.body.startswith(b"%PDF-"):
        page_links = PageLinks(is_article=True)
    return PollResult(outcome, title=parsed.title, page_links=page_links)
