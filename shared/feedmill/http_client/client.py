"""Fetches feeds and pages. Any status is a `Reply`; anything else that a server or a URL does is a `FetchError`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Self

from urllib3 import HTTPResponse

from feedmill import times
from feedmill.http_client import download, errors, headers
from feedmill.http_client.decompression import ACCEPT_ENCODING
from feedmill.http_client.download import BodyReader, Download, Wanted, follow_redirects
from feedmill.http_client.errors import FetchError
from feedmill.http_client.rate_limits import CrawlDelays, Pauses, SleepLimit, request_slot
from feedmill.http_client.redirects import RedirectChain
from feedmill.http_client.robots import RobotsCache
from feedmill.http_client.sites import SiteStore, Slots
from feedmill.http_client.time_budget import TimeBudget
from feedmill.http_client.transport import Transport
from feedmill.model import Reply
from feedmill.rules.values import AccessTo
from feedmill.settings import MAX_FEED_BYTES, MAX_REDIRECTS, MAX_ROBOTS_BYTES, WebSettings

_ACCEPT_FEED = "application/atom+xml,application/rss+xml,application/xml;q=0.9,text/xml;q=0.9,*/*;q=0.8"
_ACCEPT_PAGE = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_ACCEPT_ROBOTS = "text/plain,*/*;q=0.8"


class Client:
    """The HTTP client, which threads can share. Without `sites`, no site is paused and nothing outlives the client."""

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
        """Prepares a feed's download. `url` may hold credentials. robots.txt has no say: the user asked for it."""
        chain = RedirectChain(
            url, _request_headers(_ACCEPT_FEED, etag, last_modified), access, TimeBudget(self._settings.timeout)
        )
        return Download(chain, self._send_in_slot, lambda _: Wanted.ANYTHING, MAX_FEED_BYTES)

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
        """Prepares a page's download, as robots.txt allows. No sleep for a `Crawl-delay` runs past `finish_by`.

        `wanted` is asked with the URL that answers. The body is empty if it is not of that kind.
        """
        chain = RedirectChain(
            url, _request_headers(_ACCEPT_PAGE, etag, last_modified), access, TimeBudget(self._settings.timeout)
        )
        send = partial(self._send_as_robots_allows, sleep_limit=SleepLimit(finish_by, may_sleep_long))
        return Download(chain, send, wanted, self._settings.max_bytes)

    def post(self, url: str, access: AccessTo, body: bytes, sent_headers: dict[str, str], seconds: float) -> Reply:
        """Sends a POST, and follows no redirect. It shares neither slots nor pauses with the crawl of the same site."""
        chain = RedirectChain(url, sent_headers, access, TimeBudget(seconds))
        return follow_redirects(
            chain, partial(self._post, body=body), lambda response, _: download.read_error_body(response)
        )

    def _post(self, chain: RedirectChain, read: BodyReader, body: bytes) -> Reply:
        with (
            chain.budget.running(),
            self._transport.ask(chain.target, chain.headers(), body, is_trusted=chain.access.is_trusted) as response,
        ):
            reply, now = headers.reply_without_body(chain.url, response, chain.hide), times.now()
            pause = headers.pause_asked(response, now)
            return replace(reply, body=read(response, reply), paused_until=now + pause if pause else None)

    def _send_as_robots_allows(self, chain: RedirectChain, read: BodyReader, sleep_limit: SleepLimit) -> Reply | None:
        if chain.access.ignore_robots:
            return self._send_in_slot(chain, read)
        self._refuse_if_paused(chain)
        origin = str(chain.target.origin)
        rules = self._robots.rules(origin, partial(self._get_robots, chain))
        if not rules.allow(chain.target.wire_url):
            raise errors.robots_disallowed()
        # One turn covers a page's redirects, or a delay too long to sleep would never let us reach their end.
        if not rules.crawl_delay or chain.target.origin in chain.visited:
            return self._send_in_slot(chain, read)
        with self._delays.turn(origin, rules.crawl_delay, sleep_limit, partial(self._slot, chain.target.site)):
            return self._send(chain, read)

    def _get_robots(self, page: RedirectChain) -> Reply | None:
        """Fetches robots.txt. Returns None, as for no file, if it redirects without end or to where we may not go."""
        url = f"{page.target.origin}/robots.txt"
        chain = RedirectChain(
            url, _request_headers(_ACCEPT_ROBOTS), lambda url: replace(page.access_to(url), headers=()), page.budget
        )
        try:
            return follow_redirects(chain, self._send_in_slot, _read_robots)
        except FetchError as error:
            if chain.redirects > MAX_REDIRECTS or (chain.redirects and error.is_final):
                return None
            raise

    def _send_in_slot(self, chain: RedirectChain, read: BodyReader) -> Reply | None:
        with self._slot(chain.target.site):
            return self._send(chain, read)

    @contextmanager
    def _slot(self, site: str) -> Iterator[None]:
        with self._slots.hold(site), request_slot(self._sites, site, self._settings.per_host):
            yield

    def _send(self, chain: RedirectChain, read: BodyReader) -> Reply | None:
        """Sends one request. Returns None if the answer was a redirect, which the chain has then followed."""
        self._refuse_if_paused(chain)
        with (
            chain.budget.running(),
            self._transport.ask(chain.target, chain.headers(), is_trusted=chain.access.is_trusted) as response,
        ):
            chain.note(response)
            if location := headers.redirect_location(response):
                download.read_error_body(response)  # A connection can be used again only once its body is read.
                chain.follow(location)
                return None
            reply = headers.reply_without_body(chain.url, response, chain.hide)
            paused_until = self._pause_if_asked(chain.target.site, response)
            return replace(
                reply,
                body=read(response, reply) if reply.is_success else download.read_error_body(response),
                moved_to=chain.moved_to,
                paused_until=paused_until,
                had_rule_headers=bool(chain.access.headers),
            )

    def _refuse_if_paused(self, chain: RedirectChain) -> None:
        if self._pauses:
            self._pauses.refuse_if_paused(chain.target.site)

    def _pause_if_asked(self, site: str, response: HTTPResponse) -> datetime | None:
        length = headers.pause_asked(response, times.now())
        return self._pauses.pause(site, length) if self._pauses and length else None


def _request_headers(types: str, etag: str | None = None, last_modified: str | None = None) -> dict[str, str]:
    validators = {"If-None-Match": etag, "If-Modified-Since": last_modified}
    conditions = {name: sent for name, value in validators.items() if (sent := headers.sendable(value))}
    return {"Accept-Encoding": ACCEPT_ENCODING, "Accept": types, **conditions}


def _read_robots(response: HTTPResponse, _: Reply) -> bytes:
    """Reads one byte more than we parse, which shows whether the last line was cut."""
    return download.read_start(response, MAX_ROBOTS_BYTES + 1)
