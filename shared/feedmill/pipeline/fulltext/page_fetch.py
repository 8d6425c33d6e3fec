"""Asking for one address and reading what comes, by the rules for where the redirects end."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from http import HTTPStatus

from feedmill import times
from feedmill.articles.model import Survey, Witness, http_error, wrong_page
from feedmill.articles.retries import retry_wait, rules_for
from feedmill.model import Article, Content, Failure, Notice, Reply, Setback
from feedmill.pipeline import jobs
from feedmill.pipeline.workers import JobFailed, OurFault, in_worker
from feedmill.rules.lookup import Feeds
from feedmill.rules.values import PageRules
from feedmill.services import BareWorkplace
from feedmill.settings import MAX_PAGE_SECONDS
from feedmill.text.interstitials import is_anubis_gate
from feedmill.text.plain import one_line
from feedmill.urls import host_of, is_web_url, login_of, with_login
from feedmill.web.download import Wanted
from feedmill.web.errors import FetchError

_GOOGLE_NEWS = "news.google.com"
_URL_CHARS_IN_ERRORS = 200
# For the later pages of an article that was begun just before a function's deadline.
_OVERTIME = timedelta(seconds=30)
_ONWARD_PATIENCE = timedelta(minutes=5)
_TOP_BYTES = 100_000


@dataclass(frozen=True)
class Visit:
    survey: Survey
    reply: Reply | None = None
    """With only the top of its body, unless the visitor keeps bodies."""


@dataclass(frozen=True)
class Visitor:
    """Makes the requests of one entry."""

    workplace: BareWorkplace
    feeds: Feeds
    row: Content | None = None
    finish_by: datetime | None = None
    patient: bool = False
    keeps_bodies: bool = False
    given_url: str = ""
    """As the user typed it. Its credentials go to no other URL."""
    begun_at: datetime = field(default_factory=lambda: times.now())

    def rules(self, url: str) -> PageRules:
        return rules_for(self.row, self.workplace.rules.for_page(self.feeds, url))

    def onward(self) -> "Visitor":
        """For a site that this entry has just asked. Put off, it would begin again and meet the same `Crawl-delay`."""
        if self.patient:
            return self
        latest = self.begun_at + _ONWARD_PATIENCE
        return replace(self, patient=True, finish_by=min(latest, self.finish_by or latest))

    def page(self, witness: Witness, *, may_follow: bool) -> Visit:
        def read(reply: Reply) -> Survey:
            rules = self.rules(reply.url)
            return self.read(jobs.survey, reply, witness, rules if may_follow else replace(rules, follow=None))

        return self._visit(witness.url, read, self._page_or_pdf)

    def later_page(self, url: str, number: int, first_url: str) -> Visit:
        if self.finish_by and not self.patient and times.now() > self.finish_by + _OVERTIME:
            return Visit(Survey(Failure("timeout")))
        rules = replace(self.rules(first_url), follow=None)
        return self.onward()._visit(
            url, lambda reply: self.read(jobs.survey, reply, Witness(first_url), rules, number), lambda _: Wanted.PAGE
        )

    def transcript(self, url: str, rules: PageRules) -> Visit:
        return self._visit(
            url, lambda reply: self.read(jobs.survey_transcript, reply, rules), lambda _: Wanted.TRANSCRIPT
        )

    def read(self, job: Callable[..., Survey], reply: Reply, *arguments: object) -> Survey:
        try:
            return in_worker(MAX_PAGE_SECONDS, job, reply, *arguments)
        except JobFailed as failed:
            return Survey(job_failure(failed, reply.url, self.workplace.rules.hide))

    def _page_or_pdf(self, url: str) -> Wanted:
        return Wanted.PAGE_OR_PDF if self.rules(url).pdf else Wanted.PAGE

    def _visit(self, url: str, read: Callable[[Reply], Survey], wanted: Callable[[str], Wanted]) -> Visit:
        if refusal := _refusal(url):
            return Visit(Survey(refusal))
        if with_login(url, login_of(self.given_url)) == self.given_url:
            url = self.given_url
        client, access = self.workplace.client, self.workplace.rules.access(self.feeds)
        try:
            with client.open_page(url, access, finish_by=self.finish_by, patient=self.patient, wanted=wanted) as trip:
                while (survey := _surveyed(trip.reply, read)).refresh and not survey.followed:
                    trip.follow(survey.refresh)
                body = trip.reply.body
                return Visit(survey, replace(trip.reply, body=body if self.keeps_bodies else body[:_TOP_BYTES]))
        except FetchError as fault:
            return Visit(Survey(self._failure(fault)))

    def _failure(self, fault: FetchError) -> Failure:
        later = times.now() + retry_wait(1, self.workplace.rules.text)
        return Failure(
            fault.code,
            is_final=fault.is_final,
            wait_until=later if fault.is_offline else fault.wait_until,
            is_unreachable=fault.is_unreachable,
            setback=Setback.PASSING if fault.may_pass else None,
        )


def job_failure(failed: JobFailed, url: str, hide: Callable[[str], str]) -> Failure:
    if not isinstance(failed, OurFault):
        return Failure(f"extraction_failed:{failed}")
    logging.getLogger("feedmill").error("A bug in feedmill broke off %s\n%s", one_line(url), hide(failed.traceback))
    return Failure(f"internal_error:{failed}", setback=Setback.OUR_BUG)


def _refusal(url: str) -> Failure | None:
    if not is_web_url(url):
        return Failure(f"invalid_url:{one_line(url)[:_URL_CHARS_IN_ERRORS]}" if url else "missing_source_url")
    if host_of(url) == _GOOGLE_NEWS:  # Only a private API tells where its links lead.
        return Failure("hidden_target:google_news", is_final=True)
    return None


def _surveyed(reply: Reply, read: Callable[[Reply], Survey]) -> Survey:
    if is_anubis_gate(reply.body):
        failure = wrong_page("bot_check") if reply.is_success else http_error(reply)
        return Survey(replace(failure, notice=Notice.ANUBIS_GATE))
    survey = read(reply) if reply.is_success else Survey(http_error(reply))
    result = survey.result
    is_shut_out = bool(result.partial) if isinstance(result, Article) else result.setback is Setback.LOCKED
    if reply.had_rule_headers and (is_shut_out or reply.status == HTTPStatus.FORBIDDEN):
        return replace(survey, result=replace(result, notice=Notice.HEADERS_REFUSED))
    return survey
