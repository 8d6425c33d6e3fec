"""Requests one address and reads the reply, by the rules for where the redirects end."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from http import HTTPStatus

from feedmill import times
from feedmill.articles.model import FeedHints, PageReading, http_error, wrong_page
from feedmill.articles.retries import retry_wait, rules_for
from feedmill.http_client.download import Wanted
from feedmill.http_client.errors import FetchCause, FetchError, too_many_redirects
from feedmill.model import Article, Failure, FailureKind, Notice, Reply, TextRow
from feedmill.pipeline import worker_jobs
from feedmill.pipeline.fulltext.checkpoint import Checkpoint, Redirected
from feedmill.pipeline.fulltext.stored_pages import Recording, Visit
from feedmill.pipeline.workers import JobFailed, WorkerBug, in_worker
from feedmill.rules.lookup import Feeds
from feedmill.rules.secrets import safe_message
from feedmill.rules.values import PageRules
from feedmill.services import StatelessServices
from feedmill.settings import MAX_PAGE_SECONDS, MAX_REDIRECTS
from feedmill.text.interstitials import is_anubis_gate
from feedmill.text.plain import one_line
from feedmill.urls import host_of, is_web_url, login_of, with_login

_GOOGLE_NEWS = "news.google.com"
_URL_CHARS_IN_ERRORS = 200
# For the later pages of an article that was begun just before a function's deadline.
_OVERTIME = timedelta(seconds=30)
# How long one entry may sleep for `Crawl-delay`s between its own requests.
_ONWARD_PATIENCE = timedelta(minutes=5)
TOP_BYTES = 100_000


@dataclass(frozen=True)
class FetchedPage:
    reading: PageReading
    reply: Reply | None = None
    """Only the top of its body is kept, unless `keeps_bodies` is set or it leads to another page."""


@dataclass(frozen=True)
class PageFetcher:
    """Makes the requests of one entry."""

    services: StatelessServices
    feeds: Feeds
    row: TextRow | None = None
    finish_by: datetime | None = None
    patient: bool = False
    keeps_bodies: bool = False
    given_url: str = ""
    """As the user typed it. Its credentials go to no other URL."""
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    recording: Recording | None = None
    begun_at: datetime = field(default_factory=lambda: times.now())

    def rules(self, url: str) -> PageRules:
        return rules_for(self.row, self.services.rules.for_page(self.feeds, url))

    def onward(self) -> "PageFetcher":
        """Returns a fetcher that waits a while for the `Crawl-delay` of a site just asked."""
        if self.patient:
            return self
        latest = self.begun_at + _ONWARD_PATIENCE
        return replace(self, patient=True, finish_by=min(latest, self.finish_by or latest))

    def page(self, hints: FeedHints, *, may_follow: bool) -> FetchedPage:
        def read(reply: Reply) -> PageReading:
            rules = self.rules(reply.url)
            return self.read(worker_jobs.read_reply, reply, hints, rules if may_follow else replace(rules, follow=None))

        return self._fetched("page", hints.url, read, self._page_or_pdf)

    def later_page(self, url: str, number: int, first_url: str) -> FetchedPage:
        def read(reply: Reply) -> PageReading:
            return self.read(worker_jobs.read_later_page, reply, first_url, number, self.rules(first_url))

        is_late = self.finish_by and not self.patient and times.now() > self.finish_by + _OVERTIME
        if is_late and f"later {url}" not in self.checkpoint.steps:
            return FetchedPage(PageReading(Failure("timeout", wait_until=times.now())))
        return replace(self.onward(), keeps_bodies=True)._fetched("later", url, read, lambda _: Wanted.PAGE)

    def transcript(self, url: str, rules: PageRules, known_text: str) -> FetchedPage:
        def read(reply: Reply) -> PageReading:
            return self.read(worker_jobs.read_transcript_reply, reply, rules, known_text)

        return self._fetched("transcript", url, read, lambda _: Wanted.TRANSCRIPT)

    def read(self, job: Callable[..., PageReading], reply: Reply, *arguments: object) -> PageReading:
        try:
            return in_worker(MAX_PAGE_SECONDS, job, reply, *arguments)
        except JobFailed as failed:
            return PageReading(job_failure(failed, reply.url))

    def _page_or_pdf(self, url: str) -> Wanted:
        return Wanted.PAGE_OR_PDF if self.rules(url).pdf else Wanted.PAGE

    def _fetched(
        self, purpose: str, url: str, read: Callable[[Reply], PageReading], wanted: Callable[[str], Wanted]
    ) -> FetchedPage:
        """Makes the request, or what an earlier try has left of it, and notes the result if another may follow."""
        request = f"{purpose} {url}"
        step = self.checkpoint.steps.get(request, Redirected(url, 0))
        replies: list[Reply] = []

        def read_and_keep(reply: Reply) -> PageReading:
            if self.recording and reply.body:
                replies.append(reply)
            return read(reply)

        if isinstance(step, Reply):
            fetched = FetchedPage(reading_of(step, read_and_keep), step)
        elif isinstance(step, Failure):
            fetched = FetchedPage(PageReading(step))
        else:
            fetched = self._download(request, step, read_and_keep, wanted)
            result = fetched.reading.result
            if fetched.reply and fetched.reply.is_success and self._needs_body(fetched.reading):
                self.checkpoint.note(request, fetched.reply)
            elif isinstance(result, Failure) and not result.wait_until:
                self.checkpoint.note(request, result)
        if self.recording:
            failure = fetched.reading.result if isinstance(fetched.reading.result, Failure) else None
            rule = self.rules(replies[-1].url if replies else url).store_pages
            self.recording.note(Visit(purpose, url, tuple(replies), failure), rule, fetched.reading, read)
        return fetched

    def _needs_body(self, reading: PageReading) -> bool:
        return self.keeps_bodies or bool(reading.first_page or reading.followed)

    def _download(
        self, request: str, start: Redirected, read: Callable[[Reply], PageReading], wanted: Callable[[str], Wanted]
    ) -> FetchedPage:
        url = start.url
        if refusal := _refusal(url):
            return FetchedPage(PageReading(refusal))
        if with_login(url, login_of(self.given_url)) == self.given_url:
            url = self.given_url
        client, access = self.services.client, self.services.rules.access(self.feeds)
        download = None
        try:
            download = client.open_page(
                url, access, finish_by=self.finish_by, may_sleep_long=self.patient, wanted=wanted
            )
            with download:
                while (reading := reading_of(download.reply, read)).refresh and not reading.followed:
                    download.follow(reading.refresh)
                reply, keeps_body = download.reply, self._needs_body(reading)
                return FetchedPage(reading, reply if keeps_body else replace(reply, body=reply.body[:TOP_BYTES]))
        except FetchError as fault:
            url, redirects = download.position if download else (url, 0)
            if redirects and fault.cause is FetchCause.CRAWL_DELAY:
                if start.redirects + redirects > MAX_REDIRECTS:
                    return FetchedPage(PageReading(self._failure(too_many_redirects(MAX_REDIRECTS))))
                self.checkpoint.note(request, Redirected(url, start.redirects + redirects))
            return FetchedPage(PageReading(self._failure(fault)))

    def _failure(self, fault: FetchError) -> Failure:
        later = times.now() + retry_wait(1, self.services.rules.text)
        return Failure(
            fault.code,
            is_final=fault.is_final,
            wait_until=later if fault.is_offline else fault.wait_until,
            is_unreachable=fault.is_unreachable,
            kind=FailureKind.TEMPORARY if fault.is_temporary else None,
        )


def job_failure(failed: JobFailed, url: str) -> Failure:
    if not isinstance(failed, WorkerBug):
        return Failure(f"extraction_failed:{failed}")
    logging.getLogger("feedmill").error(
        safe_message(f"A bug in feedmill broke off {one_line(url)}\n{failed.traceback}")
    )
    return Failure(f"internal_error:{failed}", kind=FailureKind.OUR_BUG)


def _refusal(url: str) -> Failure | None:
    if not is_web_url(url):
        return Failure(f"invalid_url:{one_line(url)[:_URL_CHARS_IN_ERRORS]}" if url else "missing_source_url")
    if host_of(url) == _GOOGLE_NEWS:  # Only a private API tells where its links lead.
        return Failure("hidden_target:google_news", is_final=True)
    return None


def reading_of(reply: Reply, read: Callable[[Reply], PageReading]) -> PageReading:
    if is_anubis_gate(reply.body):
        failure = wrong_page("bot_check") if reply.is_success else http_error(reply)
        return PageReading(replace(failure, notice=Notice.ANUBIS_GATE))
    reading = read(reply) if reply.is_success else PageReading(http_error(reply))
    result = reading.result
    is_shut_out = bool(result.partial) if isinstance(result, Article) else result.kind is FailureKind.LOCKED
    if reply.had_rule_headers and (is_shut_out or reply.status == HTTPStatus.FORBIDDEN):
        return replace(reading, result=replace(result, notice=Notice.HEADERS_REFUSED))
    return reading
