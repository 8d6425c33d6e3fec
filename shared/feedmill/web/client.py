"""The HTTP client. Any status is a `Reply`; anything else that a server or a URL does is a `FetchError`."""

from collections.abc import Callable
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
from feedmill.web.budget import Budget
from feedmill.web.chain import Chain
from feedmill.web.errors import FetchError
from feedmill.web.keyed import Slots
from feedmill.web.ports import SiteStore
from feedmill.web.robots import RobotsCache
from feedmill.web.transport import Transport
from feedmill.web.waits import CrawlDelays, Pauses

_ACCEPT_FEED = "application/atom+xml,application/rss+xml,application/xml;q=0.9,text/xml;q=0.9,*/*;q=0.8"
_ACCEPT_PAGE = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_ACCEPT_ROBOTS = "text/plain,*/*;q=0.8"
_NOT_PAGES = (
    "application/pdf",
    "application/zip",
    "application/octet-stream",
    "image/",
    "audio/",
    "video/",
)

_BodyReader = Callable[[HTTPResponse, Reply], bytes]


class Client:
    """Safe to share between threads. Without `sites`, no site is paused and nothing outlives the client."""

    def __init__(self, settings: WebSettings, sites: SiteStore | None) -> None:
        self._settings = settings
        self._headers = {"Accept-Encoding": "gzip, deflate"}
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

    def get_feed(
        self, url: str, access: AccessTo, *, etag: str | None = None, last_modified: str | None = None
    ) -> Reply:
        """`url` may hold credentials. robots.txt has no say: the user asked for this feed."""
        validators = {"If-None-Match": etag, "If-Modified-Since": last_modified}
        conditions = {name: sent for name, value in validators.items() if (sent := headers.sendable(value))}
        sent_headers = {**self._headers, "Accept": _ACCEPT_FEED, **conditions}
        chain = Chain(url, sent_headers, access, Budget(self._settings.timeout))
        return _follow(chain, partial(self._hop, read=_read_feed))

    def get_page(self, url: str, access: AccessTo, *, finish_by: datetime | None = None) -> Reply:
        """The body is empty if its type cannot be a page. No sleep for a `Crawl-delay` runs past `finish_by`."""
        chain = Chain(url, {**self._headers, "Accept": _ACCEPT_PAGE}, access, Budget(self._settings.timeout))
        return _follow(chain, partial(self._hop_as_robots_says, finish_by=finish_by))

    def _hop_as_robots_says(self, chain: Chain, finish_by: datetime | None) -> Reply | None:
        if chain.access.ignore_robots:
            return self._hop(chain, self._read_page)
        self._refuse_if_paused(chain)
        origin = str(chain.target.origin)
        rules = self._robots.rules(origin, partial(self._get_robots, chain))
        if not rules.allow(chain.target.wire_url):
            raise errors.robots_disallowed()
        # One turn covers a page's redirects, or a delay too long to sleep would never let us reach their end.
        if not rules.crawl_delay or chain.target.origin in chain.visited:
            return self._hop(chain, self._read_page)
        self._delays.wait_for_turn(origin, rules.crawl_delay, finish_by)
        keep_distance = partial(self._delays.keep_distance, origin, rules.crawl_delay, finish_by)
        return self._hop(chain, self._read_page, before_sending=keep_distance)

    def _read_page(self, response: HTTPResponse, reply: Reply) -> bytes:
        return b"" if reply.content_type.startswith(_NOT_PAGES) else download.whole(response, self._settings.max_bytes)

    def _get_robots(self, page: Chain) -> Reply | None:
        """None if it redirects without end, or to where we may not go: that counts as having no such file."""
        url = f"{page.target.origin}/robots.txt"
        chain = Chain(url, {**self._headers, "Accept": _ACCEPT_ROBOTS}, page.access_to, page.budget)
        try:
            return _follow(chain, partial(self._hop, read=_read_robots))
        except FetchError as error:
            if chain.redirects > MAX_REDIRECTS or (chain.redirects and error.is_final):
                return None
            raise

    def _hop(self, chain: Chain, read: _BodyReader, before_sending: Callable[[], None] | None = None) -> Reply | None:
        """Sends one request. None if the answer was a redirect, which the chain has then followed."""
        target = chain.target
        is_trusted = chain.access.is_trusted
        with self._slots.hold(target.site):
            if before_sending:
                before_sending()
            self._refuse_if_paused(chain)
            with (
                chain.budget.running(),
                self._transport.get(target, chain.headers(), is_trusted=is_trusted) as response,
            ):
                if location := headers.redirect_location(response):
                    download.glimpse(response)  # A connection can be used again only once its body is read.
                    chain.follow(response, location)
                    return None
                reply = headers.reply_without_body(target.url, response)
                paused_until = self._pause_if_asked(target.site, response)
                content = read(response, reply) if 200 <= reply.status < 300 else download.glimpse(response)
                return replace(reply, body=content, moved_to=chain.moved_to, paused_until=paused_until)

    def _refuse_if_paused(self, chain: Chain) -> None:
        if self._pauses:
            self._pauses.refuse_if_paused(chain.target.site)

    def _pause_if_asked(self, site: str, response: HTTPResponse) -> datetime | None:
        length = headers.pause_asked(response, times.now())
        return self._pauses.pause(site, length) if self._pauses and length else None


def _follow(chain: Chain, hop: Callable[[Chain], Reply | None]) -> Reply:
    try:
        while True:
            if reply := hop(chain):
                return reply
    except FetchError as error:
        if chain.redirects:
            error.is_unreachable = False  # A server has answered, so our own network works.
        raise


def _read_feed(response: HTTPResponse, _: Reply) -> bytes:
    return download.whole(response, MAX_FEED_BYTES)


def _read_robots(response: HTTPResponse, _: Reply) -> bytes:
    """One byte more than we parse shows that the last line was cut."""
    return download.start(response, MAX_ROBOTS_BYTES + 1)
