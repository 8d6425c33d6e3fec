"""A request for a feed or a page, from its first URL until its caller is done with the body."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Self

from urllib3 import HTTPResponse

from feedmill.model import Reply
from feedmill.web import download
from feedmill.web.bandwidth import at_its_share
from feedmill.web.chain import Chain
from feedmill.web.download import Wanted
from feedmill.web.errors import Cause, FetchError
from feedmill.web.room import Hold, NoDisk

BodyReader = Callable[[HTTPResponse, Reply], bytes]
Hop = Callable[[Chain, BodyReader], Reply | None]
"""Sends one request. None if the answer was a redirect, which the chain has then followed."""


class Trip:
    """Entering it asks. Until it is left, its body counts against the memory that all bodies share."""

    reply: Reply

    def __init__(self, chain: Chain, hop: Hop, wanted: Callable[[str], Wanted], limit: int) -> None:
        self._chain = chain
        self._hop = hop
        self._wanted = wanted
        self._limit = limit
        self._hold = Hold()

    def __enter__(self) -> Self:
        self._ask()
        return self

    def __exit__(self, *_: object) -> None:
        self.reply = replace(self.reply, body=b"")
        self._hold.release()

    def follow(self, location: str) -> Reply:
        """Go where the body leads, as if the reply had been a temporary redirect."""
        self.__exit__()
        self._chain.follow(location)
        self._ask()
        return self.reply

    def _ask(self) -> None:
        try:
            try:
                reply = to_end(self._chain, self._hop, self._read)
            except NoDisk:
                self._hold.reserve(self._limit)
                reply = to_end(self._chain, self._hop, self._read)
            self.reply = replace(reply, body=self._hold.body()) if reply.is_success else reply
        except BaseException:
            self._hold.release()
            raise

    def _read(self, response: HTTPResponse, reply: Reply) -> bytes:
        pieces = download.whole(response, reply.content_type, self._wanted(reply.url), self._limit)
        with closing(at_its_share(pieces)) as shared:
            self._hold.download(shared)
        return b""


def to_end(chain: Chain, hop: Hop, read: BodyReader) -> Reply:
    try:
        while True:
            if reply := hop(chain, read):
                return reply
    except FetchError as fault:
        error = fault.copy(chain.hide)
        if chain.redirects:  # A server has answered, so our own network works.
            error.is_unreachable = False
            error.cause = Cause.NETWORK if error.is_offline else error.cause
        raise error from None
