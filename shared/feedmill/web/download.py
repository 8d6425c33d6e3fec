"""Reads and decompresses a body in small steps, so that no more than its limit is ever held."""

import contextlib
import io
import itertools
import zlib
from collections.abc import Iterator

from urllib3 import HTTPResponse

from feedmill.settings import MAX_ERROR_BODY_BYTES, MAX_ERROR_BODY_SECONDS
from feedmill.web import errors
from feedmill.web.budget import Budget, seconds_left
from feedmill.web.transport import as_fetch_error

_STEP_BYTES = 64 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP, _ZLIB, _BARE_DEFLATE = 16 + zlib.MAX_WBITS, zlib.MAX_WBITS, -zlib.MAX_WBITS
# Compression makes a body that does not shrink a little longer.
_PACKING_BYTES = 1024
_UNREADABLE_ENCODINGS = frozenset({"br", "zstd", "compress"})


def whole(response: HTTPResponse, limit: int) -> bytes:
    allowance = _PACKING_BYTES if "Content-Encoding" in response.headers else 0
    if (response.length_remaining or 0) > limit + allowance:
        raise errors.too_large(limit)
    body = start(response, limit + 1)
    if len(body) > limit:
        raise errors.too_large(limit)
    return body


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


def _copy(response: HTTPResponse, body: io.BytesIO, size: int) -> None:
    with as_fetch_error():
        for piece in _decoded(response):
            body.write(piece[: size - body.tell()])
            if body.tell() == size:
                return


def _decoded(response: HTTPResponse) -> Iterator[bytes]:
    """urllib3 would go by the label alone, and takes a compressed stream that stops short for a whole one."""
    encoding = response.headers.get("Content-Encoding", "").lower()
    head, pieces = _peek(iter(lambda: response.read1(_STEP_BYTES, decode_content=False), b""))
    if head and encoding in _UNREADABLE_ENCODINGS:
        raise errors.network_fault(f"the body is in an encoding that we did not ask for ({encoding})")
    if head and head != _GZIP_MAGIC and encoding == "deflate":
        has_zlib_header = head[0] & 0x0F == zlib.DEFLATED and int.from_bytes(head) % 31 == 0
        head, pieces = _peek(_inflated(pieces, _ZLIB if has_zlib_header else _BARE_DEFLATE))
    for _ in range(2):  # A server may compress a feed.xml.gz again.
        if head == _GZIP_MAGIC:
            head, pieces = _peek(_inflated(pieces, _GZIP))
    return pieces


def _peek(pieces: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first two bytes, and the stream with them still in it."""
    head = b""
    for piece in pieces:
        head += piece
        if len(head) >= 2:
            break
    return head[:2], itertools.chain([head], pieces)


def _inflated(pieces: Iterator[bytes], container: int) -> Iterator[bytes]:
    inflater = zlib.decompressobj(container)
    for piece in pieces:
        while piece:
            seconds_left()  # Nested streams can keep us busy for long without giving a byte.
            if inflater.eof:
                if not _GZIP_MAGIC.startswith(piece[:2]):
                    return  # Not a further member, but the likes of a caching plugin's comment.
                inflater = zlib.decompressobj(_GZIP)
            try:
                yield inflater.decompress(piece, _STEP_BYTES)
            except zlib.error as error:
                raise errors.network_fault("the compressed body is corrupt") from error
            piece = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    yield inflater.flush()
    if not inflater.eof:
        raise errors.network_fault("the body was cut off")
