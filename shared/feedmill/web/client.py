"""The HTTP client. Any status is a `Reply`; anything else that a server or a URL does is a `FetchError`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Self

from urllib3 import HTTPResponse

from feedmill import times
from feedmill.model import Reply
from feedmill.rules.values import AccessTo
from feedmill.settings import MAX_FEED_BYTES, MAX_REDIRECTS, MAX_ROBOTS_BYTES, WebSettings
from feedmill.web import download, errors, headers
from feedmill.web.decompression import ACCEPT_ENCODING
from feedmill.web.download import BodyReader, Download, Wanted, to_end
from feedmill.web.errors import FetchError
from feedmill.web.rate_limits import CrawlDelays, Pauses, SleepLimit, request_slot
from feedmill.web.redirects import Chain
from feedmill.web.robots import RobotsCache
from feedmill.web.sites import SiteStore, Slots
from feedmill.web.time_budget import TimeBudget
from feedmill.web.transport import Transport

_ACCEPT_FEED = "application/atom+xml,application/rss+xml,application/xml;q=0.9,text/xml;q=0.9,*/*;q=0.8"
_ACCEPT_PAGE = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_ACCEPT_ROBOTS = "text/plain,*/*;q=0.8"


class Client:
    """Safe to share between threads. Without `sites`, no site is paused and nothing outlives the client."""

    def __init__(self, settings: WebSettings, sites: SiteStore | None) -> None:
        self._settings = settings
        self._sites = sites
        self._transport = Transport()
        self._slots = Slots(settings.per_host)
        self._pauses = Pauses(sites) if sites is not None else None
        self._robots = RobotsCache(sites)
        self._delays = CrawlDelays(sites)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._delays.close()
        self._transport.close()

    def open_feed(
        self, url: str, access: AccessTo, *, etag: str | None = None, last_modified: str | None = None
    ) -> Download:
        """`url` may hold credentials. robots.txt has no say: the user asked for this feed."""
        chain = Chain(url, _accepting(_ACCEPT_FEED, etag, last_modified), access, TimeBudget(self._settings.timeout))
        return Download(chain, self._hop, lambda _: Wanted.ANYTHING, MAX_FEED_BYTES)

    def open_page(
        self,
        url: str,
        access: AccessTo,
        *,
        finish_by: datetime | None = None,
        may_sleep_long: bool = False,
        wanted: Callable[[str], Wanted] = lambda _: Wanted.PAGE,
        etag: str | None = None,
        last_modified: str | None = None,
    ) -> Download:
        """No sleep for a `Crawl-delay` runs past `finish_by`, and only a patient one is long.

        `wanted` is asked with the URL that answers. The body is empty if it is not of that kind.
        """
        chain = Chain(url, _accepting(_ACCEPT_PAGE, etag, last_modified), access, TimeBudget(self._settings.timeout))
        hop = partial(self._hop_as_robots_says, sleep_limit=SleepLimit(finish_by, may_sleep_long))
        return Download(chain, hop, wanted, self._settings.max_bytes)

    def post(self, url: str, access: AccessTo, body: bytes, sent_headers: dict[str, str], seconds: float) -> Reply:
        """Follows no redirect. A receiver shares neither slots nor pauses with the crawl of its site."""
        chain = Chain(url, sent_headers, access, TimeBudget(seconds))
        return to_end(chain, partial(self._post, body=body), lambda response, _: download.glimpse(response))

    def _post(self, chain: Chain, read: BodyReader, body: bytes) -> Reply:
        with (
            chain.budget.running(),
            self._transport.ask(chain.target, chain.headers(), body, is_trusted=chain.access.is_trusted) as response,
        ):
            reply, now = headers.reply_without_body(chain.url, response, chain.hide), times.now()
            pause = headers.pause_asked(response, now)
            return replace(reply, body=read(response, reply), paused_until=now + pause if pause else None)

    def _hop_as_robots_says(self, chain: Chain, read: BodyReader, sleep_limit: SleepLimit) -> Reply | None:
        if chain.access.ignore_robots:
            return self._hop(chain, read)
        self._refuse_if_paused(chain)
        origin = str(chain.target.origin)
        rules = self._robots.rules(origin, partial(self._get_robots, chain))
        if not rules.allow(chain.target.wire_url):
            raise errors.robots_disallowed()
        # One turn covers a page's redirects, or a delay too long to sleep would never let us reach their end.
        if not rules.crawl_delay or chain.target.origin in chain.visited:
            return self._hop(chain, read)
        with self._delays.turn(origin, rules.crawl_delay, sleep_limit, partial(self._slot, chain.target.site)):
            return self._send(chain, read)

    def _get_robots(self, page: Chain) -> Reply | None:
        """None if it redirects without end, or to where we may not go: that counts as having no such file."""
        url = f"{page.target.origin}/robots.txt"
        chain = Chain(
            url, _accepting(_ACCEPT_ROBOTS), lambda url: replace(page.access_to(url), headers=()), page.budget
        )
        try:
            return to_end(chain, self._hop, _read_robots)
        except FetchError as error:
            if chain.redirects > MAX_REDIRECTS or (chain.redirects and error.is_final):
                return None
            raise

    def _hop(self, chain: Chain, read: BodyReader) -> Reply | None:
        with self._slot(chain.target.site):
            return self._send(chain, read)

    @contextmanager
    def _slot(self, site: str) -> Iterator[None]:
        with self._slots.hold(site), request_slot(self._sites, site, self._settings.per_host):
            yield

    def _send(self, chain: Chain, read: BodyReader) -> Reply | None:
        self._refuse_if_paused(chain)
        with (
            chain.budget.running(),
            self._transport.ask(chain.target, chain.headers(), is_trusted=chain.access.is_trusted) as response,
        ):
            chain.note(response)
            if location := headers.redirect_location(response):
                download.glimpse(response)  # A connection can be used again only once its body is read.
                chain.follow(location)
                return None
            reply = headers.reply_without_body(chain.url, response, chain.hide)
            paused_until = self._pause_if_asked(chain.target.site, response)
            return replace(
                reply,
                body=read(response, reply) if reply.is_success else download.glimpse(response),
                moved_to=chain.moved_to,
                paused_until=paused_until,
                had_rule_headers=bool(chain.access.headers),
            )

    def _refuse_if_paused(self, chain: Chain) -> None:
        if self._pauses:
            self._pauses.refuse_if_paused(chain.target.site)

    def _pause_if_asked(self, site: str, response: HTTPResponse) -> datetime | None:
        length = headers.pause_asked(response, times.now())
        return self._pauses.pause(site, length) if self._pauses and length else None


def _accepting(types: str, etag: str | None = None, last_modified: str | None = None) -> dict[str, str]:
    validators = {"If-None-Match": etag, "If-Modified-Since": last_modified}
    conditions = {name: sent for name, value in validators.items() if (sent := headers.sendable(value))}
    return {"Accept-Encoding": ACCEPT_ENCODING, "Accept": types, **conditions}


def _read_robots(response: HTTPResponse, _: Reply) -> bytes:
    """One byte more than we parse shows that the last line was cut."""
    return download.start(response, MAX_ROBOTS_BYTES + 1)
