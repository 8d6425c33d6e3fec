"""Downloads one feed or page, from its first URL until its caller is done with the body.

A body is read in small steps, so that no more than its limit is ever in memory.
"""

import codecs
import contextlib
import io
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from enum import Enum, auto
from typing import Self

from urllib3 import HTTPResponse

from feedmill.http_client import errors
from feedmill.http_client.decompression import STEP_BYTES, decompressed, peek
from feedmill.http_client.errors import FetchCause, FetchError
from feedmill.http_client.memory_budget import BodyBuffer, NoDisk, with_shared_bandwidth
from feedmill.http_client.redirects import RedirectChain
from feedmill.http_client.time_budget import TimeBudget, seconds_left
from feedmill.http_client.transport import as_fetch_error
from feedmill.model import Reply
from feedmill.settings import MAX_ERROR_BODY_BYTES, MAX_ERROR_BODY_SECONDS

# Compression makes a body that does not shrink a little longer.
_COMPRESSION_OVERHEAD_BYTES = 1024
_NEVER_TEXT = ("application/zip", "application/ogg", "image/", "audio/", "video/")
_PDF, _UNTYPED = "application/pdf", "application/octet-stream"
_SNIFFED_BYTES = 16

BodyReader = Callable[[HTTPResponse, Reply], bytes]
Send = Callable[[RedirectChain, BodyReader], Reply | None]
"""Sends one request. None if the answer was a redirect, which the chain has then followed."""


class Wanted(Enum):
    """Which bodies are worth downloading."""

    PAGE = auto()
    PAGE_OR_PDF = auto()
    TRANSCRIPT = auto()
    ANYTHING = auto()


def _wanted_body(response: HTTPResponse, content_type: str, wanted: Wanted, limit: int) -> Iterator[bytes]:
    """Yields the body in pieces, or nothing if it is not of the wanted kind. Raises if it is over the limit."""
    if not _may_be(wanted, content_type):
        return
    pieces = _pieces(response)
    if content_type == _UNTYPED and wanted is not Wanted.ANYTHING:
        head, pieces = peek(pieces, _SNIFFED_BYTES)
        if not (_is_text(head) if wanted is Wanted.TRANSCRIPT else head.lstrip().startswith(b"%PDF-")):
            return
    allowance = _COMPRESSION_OVERHEAD_BYTES if "Content-Encoding" in response.headers else 0
    if (response.length_remaining or 0) > limit + allowance:
        raise errors.too_large(limit)
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > limit:
            raise errors.too_large(limit)
        yield piece


def read_start(response: HTTPResponse, size: int) -> bytes:
    """Reads the first `size` bytes, or all if there are fewer."""
    body = io.BytesIO()
    _copy(response, body, size)
    return body.getvalue()


def read_error_body(response: HTTPResponse) -> bytes:
    """Reads what comes quickly of an error's or a redirect's body. A failure here is ignored: the status stands."""
    body = io.BytesIO()
    with (
        contextlib.suppress(errors.FetchError, TimeoutError),
        TimeBudget(min(seconds_left() / 2, MAX_ERROR_BODY_SECONDS)).running(),
    ):
        _copy(response, body, MAX_ERROR_BODY_BYTES)
    return body.getvalue()


def _may_be(wanted: Wanted, content_type: str) -> bool:
    if wanted is Wanted.ANYTHING:
        return True
    if content_type == _PDF:
        return wanted is Wanted.PAGE_OR_PDF
    return wanted is not Wanted.PAGE if content_type == _UNTYPED else not content_type.startswith(_NEVER_TEXT)


def _is_text(head: bytes) -> bool:
    """Whether the bytes start a text. Audio and video have a control byte among their first few, or MPEG's 0xFF."""
    is_binary = head.startswith(b"\xff") or any(byte < 0x20 and byte not in b"\t\r\n" for byte in head)
    return head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or not is_binary


def _copy(response: HTTPResponse, body: io.BytesIO, size: int) -> None:
    for piece in _pieces(response):
        body.write(piece[: size - body.tell()])
        if body.tell() == size:
            return


def _pieces(response: HTTPResponse) -> Iterator[bytes]:
    with as_fetch_error():
        packed = iter(lambda: response.read1(STEP_BYTES, decode_content=False), b"")
        yield from decompressed(packed, response.headers.get("Content-Encoding", ""))


class Download:
    """Sends the request when it is entered. Until it is left, its body counts against the shared memory budget."""

    reply: Reply

    def __init__(self, chain: RedirectChain, send: Send, wanted: Callable[[str], Wanted], limit: int) -> None:
        self._chain = chain
        self._send = send
        self._wanted = wanted
        self._limit = limit
        self._buffer = BodyBuffer()

    def __enter__(self) -> Self:
        self._ask()
        return self

    def __exit__(self, *_: object) -> None:
        self.reply = replace(self.reply, body=b"")
        self._buffer.release()

    @property
    def position(self) -> tuple[str, int]:
        """The URL that it has come to, and after how many redirects."""
        return self._chain.url, self._chain.redirects

    def follow(self, location: str) -> Reply:
        """Follows a redirect that the body asked for, as if it had been a temporary one."""
        self.__exit__()
        self._chain.follow(location)
        self._ask()
        return self.reply

    def _ask(self) -> None:
        try:
            try:
                reply = follow_redirects(self._chain, self._send, self._read)
            except NoDisk:
                self._buffer.reserve(self._limit)
                reply = follow_redirects(self._chain, self._send, self._read)
            self.reply = replace(reply, body=self._buffer.body()) if reply.is_success else reply
        except BaseException:
            self._buffer.release()
            raise

    def _read(self, response: HTTPResponse, reply: Reply) -> bytes:
        pieces = _wanted_body(response, reply.content_type, self._wanted(reply.url), self._limit)
        with closing(with_shared_bandwidth(pieces)) as shared:
            self._buffer.download(shared)
        return b""


def follow_redirects(chain: RedirectChain, send: Send, read: BodyReader) -> Reply:
    """Sends requests along the redirects until one gets a reply. Secrets are hidden in any error."""
    try:
        while True:
            if reply := send(chain, read):
                return reply
    except FetchError as fault:
        error = fault.copy(chain.hide)
        if chain.redirects:  # A server has answered, so our own network works.
            error.is_unreachable = False
            error.cause = FetchCause.NETWORK if error.is_offline else error.cause
        raise error from None
