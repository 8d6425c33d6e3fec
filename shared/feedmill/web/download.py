"""Reads a body in small steps, so that no more than its limit is ever held."""

import codecs
import contextlib
import io
from collections.abc import Iterator
from enum import Enum, auto

from urllib3 import HTTPResponse

from feedmill.settings import MAX_ERROR_BODY_BYTES, MAX_ERROR_BODY_SECONDS
from feedmill.web import errors
from feedmill.web.budget import Budget, seconds_left
from feedmill.web.transport import as_fetch_error
from feedmill.web.unpacking import STEP_BYTES, peek, unpacked

# Compression makes a body that does not shrink a little longer.
_PACKING_BYTES = 1024
_NEVER_TEXT = ("application/zip", "application/ogg", "image/", "audio/", "video/")
_PDF, _UNTYPED = "application/pdf", "application/octet-stream"
_SNIFFED_BYTES = 16


class Wanted(Enum):
    """Which bodies are worth downloading."""

    PAGE = auto()
    PAGE_OR_PDF = auto()
    TRANSCRIPT = auto()
    ANYTHING = auto()


def whole(response: HTTPResponse, content_type: str, wanted: Wanted, limit: int) -> Iterator[bytes]:
    """Nothing, if it is not what is wanted."""
    if not _may_be(wanted, content_type):
        return
    pieces = _pieces(response)
    if content_type == _UNTYPED and wanted is not Wanted.ANYTHING:
        head, pieces = peek(pieces, _SNIFFED_BYTES)
        if not (_is_text(head) if wanted is Wanted.TRANSCRIPT else head.lstrip().startswith(b"%PDF-")):
            return
    allowance = _PACKING_BYTES if "Content-Encoding" in response.headers else 0
    if (response.length_remaining or 0) > limit + allowance:
        raise errors.too_large(limit)
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > limit:
            raise errors.too_large(limit)
        yield piece


def start(response: HTTPResponse, size: int) -> bytes:
    """The first `size` bytes, or all if there are fewer."""
    body = io.BytesIO()
    _copy(response, body, size)
    return body.getvalue()


def glimpse(response: HTTPResponse) -> bytes:
    """What comes quickly of a body that is not what we asked for. The status stands whatever becomes of it."""
    body = io.BytesIO()
    with (
        contextlib.suppress(errors.FetchError, TimeoutError),
        Budget(min(seconds_left() / 2, MAX_ERROR_BODY_SECONDS)).running(),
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
    """Audio and video files start with a control byte among their first few, or with MPEG's 0xFF."""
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
        yield from unpacked(packed, response.headers.get("Content-Encoding", ""))
