"""Decompresses a stream in small steps, so that a bomb is never unpacked further than it is read."""

import itertools
import sys
import zlib
from collections.abc import Iterator

from feedmill.http_client import errors
from feedmill.http_client.time_budget import seconds_left

ACCEPT_ENCODING = "gzip, deflate, br, zstd"
STEP_BYTES = 64 * 1024

_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_ZSTD_SKIPPABLE_MAGIC = b"\x2a\x4d\x18"  # After one byte that varies.
_GZIP, _ZLIB, _RAW_DEFLATE = 16 + zlib.MAX_WBITS, zlib.MAX_WBITS, -zlib.MAX_WBITS
# RFC 9659 allows HTTP a window of 8 MB.
_ZSTD_WINDOW_BITS = 23
_CORRUPT = "the compressed body is corrupt"
_CUT_OFF = "the body was cut off"


def decompressed(pieces: Iterator[bytes], label: str) -> Iterator[bytes]:
    """Decompresses a body by its label and its first bytes. urllib3 would take a cut-off stream for a whole one."""
    encoding = label.rpartition(",")[2].strip().lower()
    head, pieces = peek(pieces, len(_ZSTD_MAGIC))
    if not head:
        return pieces
    if encoding == "compress":
        raise errors.network_fault(f"the body is in an encoding that we did not ask for ({encoding})")
    if encoding == "br":
        pieces = _from_brotli(pieces)
    elif encoding == "deflate" and not head.startswith(_GZIP_MAGIC):
        has_zlib_header = head[0] & 0x0F == zlib.DEFLATED and int.from_bytes(head[:2]) % 31 == 0
        pieces = _inflated(pieces, _ZLIB if has_zlib_header else _RAW_DEFLATE)
    for _ in range(2):  # A server may compress a feed.xml.gz again.
        head, pieces = peek(pieces, len(_ZSTD_MAGIC))
        if head.startswith(_GZIP_MAGIC):
            pieces = _inflated(pieces, _GZIP)
        elif _is_zstd(head):
            pieces = _from_zstd(pieces)
    return pieces


def peek(pieces: Iterator[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """Returns the first bytes, and the stream with them still in it."""
    head = b""
    for piece in pieces:
        head += piece
        if len(head) >= size:
            break
    return head[:size], itertools.chain([head], pieces)


def _is_zstd(head: bytes) -> bool:
    return head == _ZSTD_MAGIC or head[1:] == _ZSTD_SKIPPABLE_MAGIC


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
                yield inflater.decompress(piece, STEP_BYTES)
            except zlib.error as error:
                raise errors.network_fault(_CORRUPT) from error
            piece = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    yield inflater.flush()
    if not inflater.eof:
        raise errors.network_fault(_CUT_OFF)


def _from_brotli(pieces: Iterator[bytes]) -> Iterator[bytes]:
    import brotli

    decoder = brotli.Decompressor()
    try:
        for piece in pieces:
            while (
                plain := decoder.process(piece, output_buffer_limit=STEP_BYTES)
            ) or not decoder.can_accept_more_data():
                seconds_left()
                yield plain
                piece = b""
    except brotli.error as error:
        raise errors.network_fault(_CORRUPT) from error
    if not decoder.is_finished():
        raise errors.network_fault(_CUT_OFF)


def _from_zstd(pieces: Iterator[bytes]) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_BITS}
    frame = zstd.ZstdDecompressor(options=options)
    try:
        for piece in pieces:
            while piece or not (frame.eof or frame.needs_input):
                seconds_left()
                if frame.eof:
                    frame = zstd.ZstdDecompressor(options=options)
                yield frame.decompress(piece, STEP_BYTES)
                piece = frame.unused_data if frame.eof else b""
    except zstd.ZstdError as error:
        raise errors.network_fault(_CORRUPT) from error
    if not frame.eof:
        raise errors.network_fault(_CUT_OFF)
