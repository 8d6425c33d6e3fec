"""Asks one address for a source's news."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from http import HTTPStatus
from typing import TYPE_CHECKING

from feedmill.feeds.kinds.news import News, Visit
from feedmill.feeds.output.manifest import NO_NEW_ITEMS, CrawlStatus, Findings
from feedmill.model import Memory, Notice, Reply
from feedmill.pipeline.polling.access import NotRead, body_hash, read, trip_to
from feedmill.pipeline.source_jobs import read_news
from feedmill.pipeline.workplace import BareWorkplace
from feedmill.text.anubis import is_anubis_gate
from feedmill.text.plain import sha256
from feedmill.web.errors import FetchError

if TYPE_CHECKING:
    from feedmill.feeds.kinds.sitemap import Survey

# `Feed.body_hash` is the hash, a slash, and one of these if the same body may not mean the same news.
_INDEX = "index"


@dataclass(frozen=True)
class Answer:
    news: News
    reply: Reply | None = None
    """Without its body, and with only the validators that the next poll may send."""
    wait_until: datetime | None = None
    body_hash: str | None = None
    is_our_fault: bool = False
    survey: "Survey | None" = None
    """A sitemap whose files are still to be asked for, once this reply's body has been let go."""

    @property
    def is_source(self) -> bool:
        return self.reply is not None and self.news.findings.status is not CrawlStatus.FAILED


@dataclass(frozen=True)
class Asker:
    workplace: BareWorkplace
    visit: Visit
    recall: Callable[[], Memory] = Memory
    """Most polls end at a 304, and never need the memory."""
    job: Callable[[Reply, Visit], "News | Survey"] = read_news

    def ask(self, url: str) -> Answer:
        feed = self.visit.feed
        validators = (feed.etag, feed.last_modified) if self._knows_last_reply() else (None, None)
        try:
            with trip_to(url, feed, self.workplace, *validators) as trip:
                answer = self._answer(trip.reply, any(validators))
                while answer.news.leads and (target := answer.news.leads.refresh):
                    # The page that sent us on would take the feed's validators for its own.
                    answer = _without_validators(self._answer(trip.follow(target), any(validators)))
        except FetchError as error:
            findings = Findings(error=error.description, is_empty=error.wait_until is not None)
            return Answer(News(findings), wait_until=error.wait_until)
        if answer.survey is None:
            return answer
        from feedmill.pipeline.polling.sitemaps import with_children

        news = with_children(answer.survey, self.workplace).news()
        answer = replace(answer, news=news, survey=None)
        # No memory is kept of an index until one of its files has given something.
        return replace(_without_validators(answer), body_hash=None) if news.findings.error else answer

    def _answer(self, reply: Reply, is_conditional: bool) -> Answer:
        feed, kept = self.visit.feed, replace(reply, body=b"")
        if reply.status == HTTPStatus.NOT_MODIFIED and is_conditional:
            # A 304 need not repeat the validators.
            etag, last_modified = reply.etag or feed.etag, reply.last_modified or feed.last_modified
            return self._unchanged(replace(kept, etag=etag, last_modified=last_modified))
        found_hash = body_hash(reply)
        if reply.is_success and self._knows_last_reply() and (feed.body_hash or "").startswith(found_hash):
            return self._unchanged(kept)
        try:
            result = read(self.job, reply, self._with_memory() if reply.is_success else self.visit)
        except NotRead as failure:
            news = News(failure.findings, notice=_notice(reply, failure.findings))
            return Answer(news, kept, reply.paused_until, is_our_fault=failure.is_our_fault)
        if not isinstance(result, News):
            manner = _INDEX if result.is_index else self._manner()
            return Answer(News(result.findings), kept, body_hash=f"{found_hash}/{manner}", survey=result)
        news = replace(result, notice=_notice(reply, result.findings))
        return Answer(news, kept, body_hash=f"{found_hash}/{self._manner()}")

    def _unchanged(self, reply: Reply) -> Answer:
        feed = self.visit.feed
        notice = None if feed.error else feed.notice  # What was wrong with the body still is.
        news = News(Findings(reply.status, reply.content_type).empty(NO_NEW_ITEMS), notice=notice)
        if not (feed.body_hash or "").endswith(_INDEX):
            return Answer(news, reply, body_hash=feed.body_hash)
        from feedmill.feeds.kinds.sitemap import resumed

        return Answer(news, reply, body_hash=feed.body_hash, survey=resumed(reply, self._with_memory()))

    def _with_memory(self) -> Visit:
        return replace(self.visit, memory=self.recall())

    def _manner(self) -> str:
        """Another `links` rule finds other stories in the same page."""
        links = self.visit.rules.links
        return sha256(links)[:8] if links else ""

    def _knows_last_reply(self) -> bool:
        feed = self.visit.feed
        _, slash, manner = (feed.body_hash or "").partition("/")
        if slash:
            return manner in (_INDEX, self._manner())
        # Release 0.1 wrote no slash, and took a sitemap for an empty feed without a title.
        return not feed.body_hash or bool(feed.title or feed.site_url)


def _without_validators(answer: Answer) -> Answer:
    return replace(answer, reply=answer.reply and replace(answer.reply, etag=None, last_modified=None))


def _notice(reply: Reply, findings: Findings) -> str | None:
    if findings.status is not CrawlStatus.FAILED:
        return None
    if is_anubis_gate(reply.body):
        return Notice.ANUBIS_GATE
    is_refused = findings.gated or reply.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
    return Notice.HEADERS_REFUSED if is_refused and reply.had_rule_headers else None
