"""Polls one feed: stores its new entries, and returns a report and the feed's new state."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from http import HTTPStatus

from feedmill import times
from feedmill.deliveries.triggers import deliver_for_new_listing, deliver_withheld
from feedmill.feeds import schedule
from feedmill.feeds.kinds.model import PollContext
from feedmill.feeds.output.manifest import NO_NEW_ITEMS, FeedOutcome, FeedReport
from feedmill.model import AddResult, Correction, Feed, Heading, Item, NewEntry
from feedmill.pipeline.crawl import Crawl
from feedmill.pipeline.poll.edits import refetch_if_older, store_edits
from feedmill.pipeline.poll.entries import Stored, store_entries
from feedmill.pipeline.poll.source_reader import SourceReader, SourceResult, read_source
from feedmill.rules.secrets import hide_secrets, with_echoes
from feedmill.services import Services


@dataclass(frozen=True)
class Poll:
    """A poll whose entries and markdown are stored. Pass `feed` and `marks` to `save_poll` last of all."""

    report: FeedReport
    feed: Feed
    marks: bytes | None = None
    entries: Stored = field(default_factory=list)
    """With the edited ones that are due, and those whose link was corrected, of which only the link is given."""
    listed: Sequence[Feed] = ()
    """The feeds that were subscribed in its place, if it is a list."""

    @property
    def is_reported(self) -> bool:
        """A list is left out of the manifest, unless something is wrong with it."""
        return not self.listed or self.report.outcome.error is not None


@dataclass(frozen=True)
class Poller:
    crawl: Crawl
    services: Services

    def poll(self, stored: Feed, slug: str, *, is_named: bool = False) -> Poll:
        now, services = times.now(), self.services
        context, answer, moved_to = self._read(stored, now)
        result = answer.result
        feed = with_echoes(context.feed, (context.feed.url, moved_to, replace(result, packed_memory=None)))
        if result.listed and self._may_be_list(feed, is_named):
            feeds = [services.stores.feeds.subscribe(source, now) for source in result.listed]
            report = self.crawl.report(feed.source, slug, result.list_fault or FeedOutcome(), items_new=0)
            return Poll(report, replace(feed, is_active=False, checked_at=now, error=None, failures=0), listed=feeds)
        if not answer.is_source:
            report = self.crawl.report(feed.source, slug, result.outcome, items_new=0)
            return Poll(report, _after_failure(context, answer))

        known = replace(
            feed, title=result.title or feed.title, site_url=result.site_url or feed.site_url, moved_to=moved_to
        )
        if result.entries and known != stored:  # Its entries may be fetched and delivered before this poll is saved.
            services.stores.feeds.save_names(known)
        found = store_entries(services.stores, known, result.entries, now)
        entries = [(entry, self._as_news(known, entry, listed, now)) for entry, listed in found]
        new = [(entry, listed) for entry, listed in entries if _is_news(listed, feed, now)]
        for _, listed in new:
            deliver_for_new_listing(services, feed, listed)
        items = [entry.item for entry, _ in new]
        outcome = result.outcome if items or result.outcome.error else result.outcome.empty(NO_NEW_ITEMS)
        written = items[: self.crawl.settings.max_items_per_feed]
        report = self.crawl.report(feed.source, slug, outcome, written, items_new=len(items))
        feed = replace(feed, moved_to=moved_to, new_entry_at=now if items else min(feed.new_entry_at or now, now))
        entries += self._correct(feed, result.corrections, now)
        entries += store_edits(services.stores, feed, result.edits, now)
        return Poll(report, _after_success(replace(context, feed=feed), answer), result.packed_memory, entries)

    def _read(self, feed: Feed, now: datetime) -> tuple[PollContext, SourceResult, str | None]:
        """Reads the source. Rules that name it by its title count from the poll that first shows that title."""
        rules, store = self.services.rules, self.services.stores.feeds
        context, recall = PollContext(feed, rules.for_feed(feed), self.crawl.settings, now), partial(store.memory, feed)
        answer, moved_to = read_source(SourceReader(self.services, context, recall))
        titled = replace(feed, title=answer.result.title or feed.title)
        if answer.is_source and titled != feed and rules.tell_apart(feed, titled):
            before, context = context, replace(context, feed=titled, rules=rules.for_feed(titled))
            if not context.rules.reads_like(before.rules):
                answer, moved_to = read_source(SourceReader(self.services, context, recall))
        return context, answer, moved_to

    def _may_be_list(self, feed: Feed, is_named: bool) -> bool:
        """Whether the user has just given it. Neither a list in a list nor a feed that turns into one is followed."""
        if feed.listed_by:
            return False
        return feed.success_at is None or (is_named and not self.services.stores.feeds.memory(feed).marks)

    def _as_news(self, feed: Feed, entry: NewEntry, listed: AddResult, now: datetime) -> AddResult:
        """Makes an entry news if a backfill met it before this poll did."""
        if not listed.is_backfill:
            return listed
        stores = self.services.stores
        stored = stores.texts.entry(listed.entry_id)
        row, is_withheld = stores.texts.content(listed.entry_id), bool(stored and stored.is_backfill)
        if is_withheld:  # First, so that a poll which breaks off repeats it.
            deliver_withheld(self.services, [feed], listed.entry_id)
        if stored and row:
            refetch_if_older(stores, stored, row, entry.item, now)
        stores.feeds.make_news(feed, listed.entry_id, now)
        if is_withheld and stores.texts.content(listed.entry_id) != row:  # A try may have ended in between.
            deliver_withheld(self.services, [feed], listed.entry_id)
        return replace(listed, listed_at=now, is_backfill=False)

    def _correct(self, feed: Feed, corrections: list[Correction], now: datetime) -> Stored:
        store = self.services.stores.feeds
        return [
            (_corrected_entry(correction), listed)
            for correction in corrections
            for listed in store.correct_links(feed, [correction], now)
        ]


def _corrected_entry(correction: Correction) -> NewEntry:
    item = Item(Heading(link=correction.link))
    return NewEntry(correction.story_key, item, correction.canonical_url, has_own_guid=True, shares_page=False)


def _is_news(listed: AddResult, feed: Feed, now: datetime) -> bool:
    """Whether the feed listed the entry after its last finished poll began, so that no markdown has it yet."""
    if listed.listed_at is None or feed.success_at is None:
        return listed.listed_at is not None
    was_clock_ahead = feed.success_at > now
    return listed.listed_at <= now if was_clock_ahead else listed.listed_at > feed.success_at


def _after_success(context: PollContext, answer: SourceResult) -> Feed:
    feed, result, reply, now = context.feed, answer.result, answer.reply, context.now
    assert reply is not None
    if result.outcome.items_total:
        feed = replace(feed, ttl_seconds=result.ttl_seconds, entry_gap_seconds=result.entry_gap_seconds)
    feed = replace(
        feed,
        title=result.title or feed.title,
        site_url=result.site_url or feed.site_url,
        etag=reply.etag,
        last_modified=reply.last_modified,
        body_hash=answer.body_hash,
        checked_at=now,
        success_at=now,
        due_at=schedule.due_after_success(feed, context.rules.every, reply.max_age_seconds, now),
        http_status=reply.status,
        error=None,
        failures=0,
        notice=result.notice,
    )
    # The same reply must be read again, for the rest of its news.
    return replace(feed, etag=None, last_modified=None, body_hash=None, due_at=now) if result.has_more else feed


def _after_failure(context: PollContext, answer: SourceResult) -> Feed:
    feed, reply, now = context.feed, answer.reply, context.now
    if answer.wait_until and reply is None:  # Its site wants us to wait, so we did not ask.
        return replace(feed, due_at=answer.wait_until)
    failures = feed.failures + (not answer.is_our_fault)
    due_at = schedule.due_after_failure(failures, reply is not None, context.rules.every, now)
    return replace(
        feed,
        is_active=not (reply and reply.status == HTTPStatus.GONE),
        checked_at=now,
        due_at=answer.wait_until or due_at,
        http_status=reply.status if reply else None,
        error=hide_secrets(answer.result.outcome.error, [feed]),
        failures=failures,
        notice=answer.result.notice,
    )
