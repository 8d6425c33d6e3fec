"""Fetches the text of stored entries, saves each result, and counts the results."""

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from feedmill import times
from feedmill.articles import retries, revisions
from feedmill.articles.model import page_url
from feedmill.deliveries.triggers import deliver_missed, messages_for_try, with_latest_listings
from feedmill.errors import FeedmillError
from feedmill.http_client.sites import site_of
from feedmill.model import SAVED_PAGES, Article, Attempt, Effects, Entry, Failure, PageOverrides, Source, State, TextRow
from feedmill.pipeline.fulltext.checkpoint import read_checkpoint
from feedmill.pipeline.fulltext.entry_fetch import EntryFetch, FetchResult
from feedmill.pipeline.fulltext.page_fetch import PageFetcher
from feedmill.pipeline.fulltext.stored_pages import Recording
from feedmill.pipeline.poll.entries import home_sites
from feedmill.rules.secrets import hide_secrets
from feedmill.rules.values import PageRules
from feedmill.services import Services
from feedmill.settings import OUTAGE_SITES
from feedmill.text.plain import sha256
from feedmill.urls import without_login

_FAILED = (State.FAILED_NEW, State.FAILED_UPDATED)

REPEATED_TEXT = Failure("wrong_page:same_text_as_another_entry")


@dataclass(frozen=True)
class Outcome:
    entry_id: str
    attempt: Attempt
    state: State
    is_taken_back: bool = False
    """This was no try: the text from an earlier one has turned out to be a wall."""

    @property
    def is_postponed(self) -> bool:
        """Whether the site told this try to come back later, which is no failure."""
        result = self.attempt.result
        return isinstance(result, Failure) and result.wait_until is not None and not result.is_unreachable


class OutcomeCounts:
    """Counts each entry once. Safe to share between threads."""

    def __init__(self) -> None:
        self._settled: Counter[State] = Counter()
        self._unsettled: dict[str, tuple[State, bool]] = {}  # These may get a second outcome in the same run.
        self._lock = threading.Lock()

    def add(self, outcome: Outcome) -> None:
        state, result = outcome.state, outcome.attempt.result
        with self._lock:
            earlier, _ = self._unsettled.pop(outcome.entry_id, (None, False))
            if earlier is State.READY_NEW or earlier is State.FAILED_NEW:
                state = State.FAILED_NEW if state in _FAILED else State.READY_NEW
            if isinstance(result, Article) and result.is_confirmed and not result.partial:
                self._settled[state] += 1
            else:
                self._unsettled[outcome.entry_id] = state, outcome.is_postponed and state in _FAILED

    @property
    def states(self) -> Counter[State]:
        """Counts the entries by state. A postponed one has a failed row."""
        with self._lock:
            return self._settled + Counter(state for state, _ in self._unsettled.values())

    @property
    def ready(self) -> int:
        """Counts the entries that have a text which they did not have before."""
        return self.states[State.READY_NEW] + self.states[State.READY_UPDATED]

    @property
    def failed(self) -> int:
        with self._lock:
            return sum(state in _FAILED and not is_postponed for state, is_postponed in self._unsettled.values())


def fetch_now(services: Services, entry_id: str) -> Outcome:
    """Tries one entry, whatever its state."""
    entry, outcomes = services.stores.texts.entry(entry_id), list[Outcome]()
    if entry is None:
        raise FeedmillError(f"there is no entry with entry_id={entry_id}", "entry_not_found")
    fetcher = Fetcher(services, outcomes.append)
    fetcher.fetch(entry)
    fetcher.finish()
    return outcomes[-1]


class Fetcher:
    """Fetches entries' text, from any number of threads. Call `finish` when they are done."""

    def __init__(self, services: Services, on_outcome: Callable[[Outcome], None]) -> None:
        self._services = services
        self._store = services.stores.texts
        self._on_outcome = on_outcome
        self._network_works = False
        self._silent_sites: set[str] = set()
        self._unreached: dict[str, tuple[datetime | None, Attempt]] = {}
        self._home_sites: dict[str, set[str]] = {}
        self._comparing = threading.Lock()

    def fetch(self, entry: Entry, finish_by: datetime | None = None, patient: bool = False) -> None:
        """Tries an entry and saves the result. Only a patient try sleeps long for its turn, none past `finish_by`."""
        self._unreached.pop(entry.id, None)
        row = self._store.content(entry.id)
        recording = self._recording(entry) if self._services.rules.stores_pages else None
        found = self._resume(entry, row, finish_by, patient, recording)
        attempt, result = found.attempt, found.attempt.result
        is_unreachable = isinstance(result, Failure) and result.is_unreachable
        if attempt.http_status or is_unreachable:
            self.note_request(attempt.source_url, was_answered=not is_unreachable)
        if isinstance(result, Failure) and row and self._network_works:
            attempt = replace(attempt, result=retries.slower_if_name_is_dead(result, row, times.now()))
        if isinstance(result, Failure) and is_unreachable and not (self._network_works or result.wait_until):
            self._unreached[entry.id] = entry.refetch_at, attempt
        elif isinstance(result, Article) and not result.is_confirmed:
            with self._comparing:  # The first entry to claim a text must have stored it before the second looks.
                found = self._unless_repeated(entry, row, found, result)
                self._save(entry, row, found.attempt, found.rules, recording)
        else:
            self._save(entry, row, attempt, found.rules, recording)

    def note_request(self, url: str, *, was_answered: bool) -> None:
        """Notes what a request, a feed's too, tells of our network. It works once any site has answered."""
        if was_answered:
            self._network_works = True
        elif len(self._silent_sites) < OUTAGE_SITES:
            self._silent_sites.add(site_of(url))

    def finish(self) -> None:
        """Saves the entries whose sites gave no reply. If many were tried and none answered, they lose no try."""
        unreached, self._unreached = self._unreached, {}
        is_outage = not self._network_works and len(self._silent_sites) >= OUTAGE_SITES
        later = times.now() + retries.retry_wait(1, self._services.rules.text)
        for entry_id, (refetch_at, attempt) in unreached.items():
            assert isinstance(attempt.result, Failure)
            result = replace(attempt.result, wait_until=later) if is_outage else attempt.result
            if entry := self._store.entry(entry_id):
                self.record(replace(entry, refetch_at=refetch_at), replace(attempt, result=result))

    def record(self, entry: Entry, attempt: Attempt) -> None:
        """Saves a failure that is known only after `fetch` has ended."""
        rules = self._services.rules.for_page(self._services.feeds_of(entry), attempt.source_url)
        self._save(entry, self._store.content(entry.id), attempt, rules)

    def _recording(self, entry: Entry) -> Recording:
        feeds = self._services.feeds_of(entry)
        rules = self._services.rules.for_page(feeds, page_url(entry.canonical_url, entry.url))
        return Recording([feed for feed in feeds if feed.url in entry.feed_urls], bool(rules.store_pages))

    def _resume(
        self, entry: Entry, row: TextRow | None, finish_by: datetime | None, patient: bool, recording: Recording | None
    ) -> FetchResult:
        """Fetches from where the last try stopped, and stores how far this one came if it must wait too."""
        stored = self._store.checkpoint(entry.id) if row and (row.last_error or row.partial) else None
        feeds = self._services.feeds_of(entry)
        checkpoint = read_checkpoint(stored, feeds)
        pages = PageFetcher(self._services, feeds, row, finish_by, patient, checkpoint=checkpoint, recording=recording)
        found = self.entry_fetch(entry, row, pages).find()
        must_wait = found.attempt.result.wait_until is not None
        if checkpoint.has_advanced if must_wait else stored:
            self._store.save_checkpoint(entry.id, checkpoint.encode(feeds) if must_wait else None)
        return found

    def entry_fetch(self, entry: Entry, row: TextRow | None, pages: PageFetcher | None = None) -> EntryFetch:
        pages = pages or PageFetcher(self._services, self._services.feeds_of(entry), row)
        return EntryFetch(revisions.with_latest_title(entry), pages, partial(self._is_home, entry))

    def _is_home(self, entry: Entry, url: str) -> bool:
        """Whether a URL is on the site of the feed that gave the entry's item."""
        feed_url = entry.item_source_url or SAVED_PAGES
        if feed_url == SAVED_PAGES or site_of(url) in home_sites(Source(feed_url)):
            return True
        if feed_url in self._home_sites:
            return site_of(url) in self._home_sites[feed_url]
        feed = self._services.stores.feeds.feed(feed_url)
        if feed and feed.success_at:  # Until its first poll is saved, it may not have named its site.
            self._home_sites[feed_url] = home_sites(feed)
        return feed is not None and site_of(url) in home_sites(feed)

    def _save(
        self,
        entry: Entry,
        row: TextRow | None,
        attempt: Attempt,
        rules: PageRules,
        recording: Recording | None = None,
        *,
        is_taken_back: bool = False,
    ) -> None:
        before = retries.without_text(row) if row and is_taken_back else row
        now, result = times.now(), revisions.unless_removed(attempt.result, before, rules)
        attempt, temporary = replace(attempt, result=result), retries.temporary_failures(entry, row, rules, now)
        content, state = retries.after_attempt(before, attempt, rules.settings, now, temporary)
        overrides = retries.overrides_from(result, entry) if isinstance(result, Article) else PageOverrides()
        found = revisions.compare(entry, before, content, overrides.title, rules)
        if isinstance(result, Failure) and result.wait_until:  # The new title waits for the new text.
            found = revisions.Comparison(content, None)
        content, refetch_at, edit_sign = revisions.after_refetch(entry, found, result)
        if state in (State.READY_UPDATED, State.READY_UNCHANGED) and before:
            state = State.READY_UPDATED if found.past or content.text != before.text else State.READY_UNCHANGED
        content, overrides = retries.with_commentator(content, row, entry), replace(overrides, title=found.title)
        entry = with_latest_listings(self._services, entry)
        content, messages = messages_for_try(
            self._services, entry, overrides, row, content, is_taken_back=is_taken_back
        )
        past = [found.past] if found.past else []
        effects = Effects(overrides, messages, past, None if is_taken_back else entry.refetch_at, refetch_at, edit_sign)
        if recording:  # First, so that a try which breaks off between the two is made again.
            recording.save(self._store, entry.id, result, content)
        self._store.save_content(entry.id, content, effects)
        deliver_missed(self._services, entry)
        self._on_outcome(Outcome(entry.id, attempt, state, is_taken_back))

    def other_with_text(self, entry: Entry, attempt: Attempt, article: Article) -> Entry | None:
        """Claims a text for the entry, and returns another story of its feed that has claimed it too."""
        is_listed = entry.feed_urls and entry.feed_urls[0] != SAVED_PAGES
        scope = entry.feed_urls[0] if is_listed else site_of(attempt.source_url)
        other_id = self._store.claim_text(sha256(f"{scope}\n{article.text}"), entry.id)
        other = self._store.entry(other_id) if other_id else None
        return None if other and entry.title and other.title == entry.title else other

    def _unless_repeated(self, entry: Entry, row: TextRow | None, found: FetchResult, article: Article) -> FetchResult:
        """Refuses a text that two entries of a feed got and that fits neither. It is a wall, so both lose it."""
        attempt = found.attempt
        if (other := self.other_with_text(entry, attempt, article)) is None:
            return found
        other_url = hide_secrets(
            without_login(page_url(other.canonical_url, other.url)), self._services.feeds_of(other)
        )
        if other_url in (attempt.source_url, attempt.final_url):  # Two links to one article.
            return found
        held = self._store.content(other.id)
        if held and held.text == article.text:
            if held.final_url == attempt.source_url or (article.is_linked and held.final_url == attempt.final_url):
                return found
            refused = Attempt(other_url, REPEATED_TEXT, held.final_url, held.http_status)
            instead = self.entry_fetch(other, retries.without_text(held)).find_without_page(refused)
            self._save(other, held, instead.attempt, instead.rules, is_taken_back=True)
        return self.entry_fetch(entry, row).find_without_page(replace(attempt, result=REPEATED_TEXT))
