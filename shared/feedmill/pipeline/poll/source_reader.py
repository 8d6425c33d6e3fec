"""Reads a source: at its own address, where it has moved to, or where its home page leads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from http import HTTPStatus
from typing import TYPE_CHECKING

from feedmill.feeds.kinds.model import PollContext, PollResult
from feedmill.feeds.output.manifest import NO_NEW_ITEMS, CrawlStatus, FeedOutcome
from feedmill.http_client.errors import FetchError
from feedmill.model import Feed, Memory, Notice, Reply
from feedmill.pipeline.poll.downloads import MISSING, NotRead, body_hash, open_download, read, with_children
from feedmill.pipeline.worker_jobs import read_poll
from feedmill.services import StatelessServices
from feedmill.text.interstitials import is_anubis_gate
from feedmill.text.plain import sha256
from feedmill.urls import LISTING_PREFIX, is_listing, resolve

if TYPE_CHECKING:
    from feedmill.feeds.kinds.sitemap import SitemapScan

# `Feed.body_hash` is the hash, a slash, and then this for a sitemap index, or else the hash of the rule `links`.
_INDEX = "index"
_NO_RULE = "-"

_ADVERTISED_FEEDS_TRIED = 3


@dataclass(frozen=True)
class SourceResult:
    result: PollResult
    reply: Reply | None = None
    """The reply without its body, and with only the validators that the next poll may send."""
    wait_until: datetime | None = None
    body_hash: str | None = None
    is_our_fault: bool = False
    scan: "SitemapScan | None" = None
    """A sitemap whose files are still to be asked for, once this reply's body has been let go."""

    @property
    def is_source(self) -> bool:
        return self.reply is not None and self.result.outcome.status is not CrawlStatus.FAILED


@dataclass(frozen=True)
class SourceReader:
    services: StatelessServices
    context: PollContext
    load_memory: Callable[[], Memory] = Memory
    """Loads the memory on demand, since most polls end at a 304 and never need it."""
    job: Callable[[Reply, PollContext], "PollResult | SitemapScan"] = read_poll

    def ask(self, url: str) -> SourceResult:
        """Fetches and reads the source at this URL, with a meta refresh and a sitemap's files."""
        feed = self.context.feed
        validators = (feed.etag, feed.last_modified) if self._knows_last_reply() else (None, None)
        try:
            with open_download(url, feed, self.services, *validators) as download:
                answer = self._answer(download.reply, any(validators))
                while answer.result.page_links and (target := answer.result.page_links.refresh):
                    # The page with the meta refresh would take the feed's validators for its own.
                    answer = _without_validators(self._answer(download.follow(target), any(validators)))
        except FetchError as error:
            outcome = FeedOutcome(error=error.description, is_empty=error.wait_until is not None)
            return SourceResult(PollResult(outcome), wait_until=error.wait_until)
        if answer.scan is None:
            return answer
        result = with_children(answer.scan, self.services).result()
        answer = replace(answer, result=result, scan=None)
        # No memory is kept of an index until one of its files has given something.
        return replace(_without_validators(answer), body_hash=None) if result.outcome.error else answer

    def _answer(self, reply: Reply, is_conditional: bool) -> SourceResult:
        feed, kept = self.context.feed, replace(reply, body=b"")
        if reply.status == HTTPStatus.NOT_MODIFIED and is_conditional:
            # A 304 need not repeat the validators.
            etag, last_modified = reply.etag or feed.etag, reply.last_modified or feed.last_modified
            return self._unchanged(replace(kept, etag=etag, last_modified=last_modified))
        found_hash = body_hash(reply)
        if reply.is_success and self._knows_last_reply() and (feed.body_hash or "").startswith(found_hash):
            return self._unchanged(kept)
        try:
            parsed = read(self.job, reply, self._with_memory() if reply.is_success else self.context)
        except NotRead as failure:
            result = PollResult(failure.outcome, notice=_notice(reply, failure.outcome))
            return SourceResult(result, kept, reply.paused_until, is_our_fault=failure.is_our_fault)
        if not isinstance(parsed, PollResult):
            suffix = _INDEX if parsed.is_index else self._rule_hash()
            return SourceResult(PollResult(parsed.outcome), kept, body_hash=f"{found_hash}/{suffix}", scan=parsed)
        result = replace(parsed, notice=_notice(reply, parsed.outcome))
        return SourceResult(result, kept, body_hash=f"{found_hash}/{self._rule_hash()}")

    def _unchanged(self, reply: Reply) -> SourceResult:
        feed = self.context.feed
        notice = None if feed.error else feed.notice  # The body is unchanged, so its last error still holds.
        result = PollResult(FeedOutcome(reply.status, reply.content_type).empty(NO_NEW_ITEMS), notice=notice)
        if not (feed.body_hash or "").endswith(_INDEX):
            return SourceResult(result, reply, body_hash=feed.body_hash)
        from feedmill.feeds.kinds.sitemap import resumed

        return SourceResult(result, reply, body_hash=feed.body_hash, scan=resumed(reply, self._with_memory()))

    def _with_memory(self) -> PollContext:
        return replace(self.context, memory=self.load_memory())

    def _rule_hash(self) -> str:
        """Hashes the rule `links`, since another one finds other stories in the same page."""
        links = self.context.rules.links
        return sha256(links)[:8] if links else _NO_RULE

    def _knows_last_reply(self) -> bool:
        """Whether the last reply was read as we would read it now, so that an unchanged one needs no reading."""
        feed = self.context.feed
        if suffix := (feed.body_hash or "").partition("/")[2]:
            return suffix in (_INDEX, self._rule_hash())
        # Earlier releases wrote no suffix, and took a list, or in 0.1 a sitemap, for an empty feed without a title.
        return not feed.body_hash or (bool(feed.title or feed.site_url) and not self.context.rules.links)


def _without_validators(answer: SourceResult) -> SourceResult:
    return replace(answer, reply=answer.reply and replace(answer.reply, etag=None, last_modified=None))


def _notice(reply: Reply, outcome: FeedOutcome) -> str | None:
    if outcome.status is not CrawlStatus.FAILED:
        return None
    if is_anubis_gate(reply.body):
        return Notice.ANUBIS_GATE
    is_refused = outcome.gated or reply.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
    return Notice.HEADERS_REFUSED if is_refused and reply.had_rule_headers else None


def read_source(reader: SourceReader) -> tuple[SourceResult, str | None]:
    """Reads a source, and returns the result with the URL to ask next time, if that is not its own."""
    feed = reader.context.feed
    url = feed.moved_to or feed.url
    answer = reader.ask(url)
    if feed.moved_to and not answer.is_source and not answer.wait_until:  # The move may have been taken back.
        at_own_url = reader.ask(feed.url)
        url, answer = (feed.url, at_own_url) if at_own_url.is_source else (url, answer)
    # A page that stands in for a working feed may advertise quite another one, so only a new feed is looked for.
    if answer.result.page_links and feed.success_at is None and not is_listing(feed.url):
        url, answer = _discover(reader, url, answer)
    if answer.reply and answer.reply.moved_to:
        url = LISTING_PREFIX * is_listing(url) + answer.reply.moved_to
    return answer, url if url != feed.url else None


def site_sitemaps(site_url: str, feed: Feed, services: StatelessServices) -> list[str]:
    """Finds a site's sitemaps: those that robots.txt names, else the first that is at a usual path."""
    from feedmill.feeds import discovery  # These load lxml, which most polls need only in a worker.
    from feedmill.feeds.kinds.sitemap_xml import is_sitemap

    try:
        with open_download(resolve(site_url, "/robots.txt"), feed, services) as download:
            if named := discovery.named_sitemaps(download.reply) if download.reply.is_success else []:
                return named
        for url in discovery.usual_sitemaps(site_url):
            with open_download(url, feed, services) as download:
                if download.reply.is_success and is_sitemap(download.reply.body):
                    return [url]
    except FetchError:
        pass
    return []


def _discover(reader: SourceReader, url: str, page: SourceResult) -> tuple[str, SourceResult]:
    """Looks for the feed of a web page. Returns its URL and result, or else the page's, with advice in the error."""
    from feedmill.feeds import discovery

    page_links, feed = page.result.page_links, reader.context.feed
    if page_links is None or page.reply is None:
        return url, page
    may_guess = not page_links.is_article
    for candidate in page_links.feeds[:_ADVERTISED_FEEDS_TRIED]:
        if (found := reader.ask(candidate)).is_source:
            return candidate, found
        may_guess &= found.result.outcome.http_status in MISSING  # A guess would outlast a feed that is only down.
    for candidate in discovery.usual_feeds(page.reply.url) if may_guess else []:
        if (found := reader.ask(candidate)).is_source and found.result.outcome.feed_type:
            return candidate, found
        if found.reply is None or found.wait_until:
            break
    sitemaps = [] if page_links.is_article else site_sitemaps(page.reply.url, feed, reader.services)
    outcome = page.result.outcome
    outcome = outcome.failed(f"{outcome.error}; {discovery.advice(feed.url, page_links, sitemaps)}")
    return url, replace(page, result=replace(page.result, outcome=outcome))
