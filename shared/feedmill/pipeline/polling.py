"""The crawl with a memory: what is new in one subscribed feed."""

import hashlib
from dataclasses import dataclass, field, replace
from datetime import datetime
from http import HTTPStatus

from feedmill import times
from feedmill.feeds import schedule
from feedmill.feeds.output.manifest import NO_NEW_ITEMS, CrawlStatus, FeedReport, Findings
from feedmill.feeds.replies import News, read_news
from feedmill.model import Feed, Listed, NewEntry, Reply
from feedmill.pipeline.crawl import Crawl, refusal, unreadable
from feedmill.pipeline.workers import JobFailed, in_worker
from feedmill.pipeline.workplace import Workplace
from feedmill.settings import MAX_FEED_SECONDS
from feedmill.urls import keeps_login, with_login
from feedmill.web.errors import FetchError

_ADVERTISED_FEEDS_TRIED = 3


@dataclass(frozen=True)
class Poll:
    """Entries and markdown are stored. `feed` and `marks` are not: pass them to `save_poll` last of all."""

    report: FeedReport
    feed: Feed
    marks: bytes | None = None
    entries: list[tuple[NewEntry, Listed]] = field(default_factory=list)


@dataclass(frozen=True)
class _Answer:
    news: News
    reply: Reply | None = None
    wait_until: datetime | None = None
    body_hash: str | None = None

    @property
    def is_feed(self) -> bool:
        return self.reply is not None and self.news.findings.status is not CrawlStatus.FAILED


@dataclass(frozen=True)
class Poller:
    crawl: Crawl
    workplace: Workplace

    def poll(self, feed: Feed, slug: str) -> Poll:
        now = times.now()
        source = feed.source
        answer, moved_to = self._find(feed, now)
        news = answer.news
        if not answer.is_feed:
            report = self.crawl.report(source, slug, news.findings, items_new=0)
            return Poll(report, _after_failure(feed, answer, now))

        listed = self.workplace.stores.feeds.add_entries(feed, news.entries, now) if news.entries else []
        entries = list(zip(news.entries, listed, strict=True))
        items = [entry.item for entry, listing in entries if is_news(listing, feed)]
        findings = news.findings if items or news.findings.error else replace(news.findings, error=NO_NEW_ITEMS)
        written = items[: self.crawl.settings.max_items_per_feed]
        report = self.crawl.report(source, slug, findings, written, items_new=len(items))
        feed = replace(feed, moved_to=moved_to, new_entry_at=now if items else feed.new_entry_at or now)
        return Poll(report, _after_success(feed, answer, now), news.marks, entries)

    def _find(self, feed: Feed, now: datetime) -> tuple[_Answer, str | None]:
        """The feed's answer, and where to ask next time if not at its own URL."""
        url = feed.moved_to or feed.url
        answer = self._ask(feed, url, now)
        if feed.moved_to and not answer.is_feed and not answer.wait_until:  # The move may have been taken back.
            at_home = self._ask(feed, feed.url, now)
            url, answer = (feed.url, at_home) if at_home.is_feed else (url, answer)
        # A page that stands in for a working feed may advertise quite another one, so only a new feed is led on.
        for advertised in answer.news.advertised_feeds[:_ADVERTISED_FEEDS_TRIED] if feed.success_at is None else []:
            found = self._ask(feed, advertised, now)
            if found.is_feed:
                url, answer = advertised, found
                break
        url = (answer.reply and answer.reply.moved_to) or url
        return answer, url if url != feed.url else None

    def _ask(self, feed: Feed, url: str, now: datetime) -> _Answer:
        try:
            reply = self.workplace.client.get_feed(
                with_login(url, feed.login) if keeps_login(feed.url, url) else url,
                self.workplace.rules.access([feed]),
                etag=feed.etag,
                last_modified=feed.last_modified,
            )
        except FetchError as error:
            return _Answer(News(Findings(error=error.description)), wait_until=error.wait_until)
        unchanged = News(Findings(reply.status, reply.content_type, error=NO_NEW_ITEMS))
        if reply.status == HTTPStatus.NOT_MODIFIED and (feed.etag or feed.last_modified):
            # A 304 need not repeat the validators.
            reply = replace(
                reply, etag=reply.etag or feed.etag, last_modified=reply.last_modified or feed.last_modified
            )
            return _Answer(unchanged, reply, body_hash=feed.body_hash)
        if refused := refusal(reply):
            return _Answer(News(refused), reply, reply.paused_until)
        body_hash = hashlib.sha256(reply.body).hexdigest()[:32]
        if body_hash == feed.body_hash:
            return _Answer(unchanged, reply, body_hash=body_hash)
        try:
            news = in_worker(
                MAX_FEED_SECONDS,
                read_news,
                reply,
                feed,
                self.workplace.stores.feeds.memory(feed),
                self.crawl.settings,
                now,
            )
        except JobFailed as failure:
            news = News(unreadable(reply, failure))
        return _Answer(news, reply, body_hash=body_hash)


def is_news(listed: Listed, feed: Feed) -> bool:
    """A poll's start becomes `success_at` if it ends well. So a later listing is from a poll that has not ended."""
    return listed.listed_at is not None and (feed.success_at is None or listed.listed_at > feed.success_at)


def _after_success(feed: Feed, answer: _Answer, now: datetime) -> Feed:
    news, reply = answer.news, answer.reply
    assert reply is not None
    if news.findings.items_total:
        feed = replace(feed, ttl_seconds=news.ttl_seconds, entry_gap_seconds=news.entry_gap_seconds)
    return replace(
        feed,
        title=news.title or feed.title,
        site_url=news.site_url or feed.site_url,
        etag=reply.etag,
        last_modified=reply.last_modified,
        body_hash=answer.body_hash,
        checked_at=now,
        success_at=now,
        due_at=schedule.due_after_success(feed, reply.max_age_seconds, now),
        http_status=reply.status,
        error=None,
        failures=0,
    )


def _after_failure(feed: Feed, answer: _Answer, now: datetime) -> Feed:
    reply = answer.reply
    if answer.wait_until and reply is None:  # Its site is paused, so we did not ask.
        return replace(feed, due_at=answer.wait_until)
    failures = feed.failures + 1
    due_at = schedule.due_after_failure(failures, reply is not None, now)
    return replace(
        feed,
        is_active=not (reply and reply.status == HTTPStatus.GONE),
        checked_at=now,
        due_at=answer.wait_until or due_at,
        http_status=reply.status if reply else None,
        error=answer.news.findings.error,
        failures=failures,
    )
