import gzip
import random
import sys
import tracemalloc
import zlib
from functools import partial

import brotli
import pytest

from feedmill.http_client.download import Wanted
from feedmill.settings import MAX_ERROR_BODY_BYTES, MAX_FEED_BYTES
from support.sites import Answer

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXT = random.Random(1).randbytes(100_000).hex().encode()
PACKED = gzip.compress(TEXT)
BROTLI = brotli.compress(TEXT, quality=1)
ZSTD = zstd.compress(TEXT)
OK = b"HTTP/1.1 200 OK\r\n"


@pytest.mark.parametrize(
    ("body", "label"),
    [
        pytest.param(PACKED, "gzip", id="gzip"),
        pytest.param(PACKED, None, id="gzip without a label"),
        pytest.param(TEXT, "gzip", id="a label without gzip"),
        pytest.param(TEXT, "UTF-8", id="a label that is no encoding"),
        pytest.param(gzip.compress(PACKED), "gzip", id="gzip twice"),
        pytest.param(gzip.compress(TEXT[:9]) + gzip.compress(TEXT[9:]), "gzip", id="two members"),
        pytest.param(PACKED + b"<!-- cached -->", "gzip", id="a comment after gzip"),
        pytest.param(zlib.compress(TEXT), "deflate", id="deflate"),
        pytest.param(zlib.compress(TEXT, wbits=-15), "Deflate", id="bare deflate"),
        pytest.param(BROTLI, "br", id="brotli"),
        pytest.param(brotli.compress(PACKED, quality=1), "gzip, br", id="gzip in brotli"),
        pytest.param(ZSTD, "zstd", id="zstandard"),
        pytest.param(ZSTD, None, id="zstandard without a label"),
        pytest.param(zstd.compress(TEXT[:9]) + zstd.compress(TEXT[9:]), "zstd", id="two frames"),
        pytest.param(b"\x50\x2a\x4d\x18\x01\0\0\0x" + ZSTD, "zstd", id="a skippable frame"),
    ],
)
def test_a_body_is_read_however_it_is_packed_and_labelled(site, pages, body, label):
    assert pages.feed(site.put("/", Answer(body, headers={"Content-Encoding": label}))).body == TEXT


def test_gzip_is_known_when_it_comes_a_byte_at_a_time(site, pages, raw):
    chunks = b"".join(b"1\r\n%c\r\n" % byte for byte in gzip.compress(b"fe") + gzip.compress(b"ed"))
    url = site.put("/", raw(OK + b"Transfer-Encoding: chunked\r\n\r\n" + chunks + b"0\r\n\r\n"))
    assert pages.feed(url).body == b"feed"


def test_a_body_that_we_cannot_unpack_is_not_passed_on(site, pages):
    unknown = site.put("/lzw", Answer(b"\x1f\x9d\x90", headers={"Content-Encoding": "compress"}))
    corrupt = site.put("/corrupt", PACKED[:-8] + bytes(8))
    assert pages.feed_error(unknown).code == "url_error:the body is in an encoding that we did not ask for (compress)"
    assert pages.feed_error(corrupt).code == "url_error:the compressed body is corrupt"


@pytest.mark.parametrize(
    "rest",
    [
        pytest.param(b"Content-Length: 10\r\n\r\nhalf", id="by length"),
        pytest.param(b"Transfer-Encoding: chunked\r\n\r\n9\r\nhalf", id="in a chunk"),
        pytest.param(b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n", id="between chunks"),
        pytest.param(b"Content-Encoding: gzip\r\n\r\n" + PACKED[:5000], id="in gzip"),
        pytest.param(b"Content-Encoding: br\r\n\r\n" + BROTLI[:-1], id="in brotli"),
        pytest.param(b"Content-Encoding: zstd\r\n\r\n" + ZSTD[:-1], id="in zstandard"),
    ],
)
def test_a_body_that_is_cut_off_is_an_error(site, pages, raw, rest):
    assert pages.page_error(site.put("/a", raw(OK + rest))).code == "url_error:the body was cut off"


@pytest.mark.parametrize("headers", [{}, {"Content-Encoding": "gzip"}, {"Content-Length": None, "Connection": "close"}])
def test_a_page_may_fill_its_limit_but_not_pass_it(site, new_visitor, headers):
    page = random.Random(2).randbytes(1000)
    url = site.put("/a", Answer(gzip.compress(page) if "Content-Encoding" in headers else page, headers=headers))
    assert new_visitor(max_bytes=1000).page(url).body == page
    assert new_visitor(max_bytes=999).page_error(url).code == "too_large"


def test_a_feed_has_a_limit_of_its_own_and_is_refused_by_its_stated_length(site, new_visitor, raw):
    pages = new_visitor(max_bytes=10)
    assert pages.feed(site.put("/feed", TEXT)).body == TEXT
    huge = site.put("/huge", raw(OK + b"Content-Length: %d\r\n\r\n" % (MAX_FEED_BYTES + 1), drip=b"x"))
    assert pages.feed_error(huge).code == "too_large"


@pytest.mark.parametrize(("label", "pack"), [("br", partial(brotli.compress, quality=1)), ("zstd", zstd.compress)])
def test_a_body_that_shrinks_to_almost_nothing_comes_out_whole(site, pages, label, pack):
    url = site.put("/", Answer(pack(b"ab" * 1_500_000), headers={"Content-Encoding": label}))
    assert pages.feed(url).body == b"ab" * 1_500_000
    assert label in site.requests[0].headers["Accept-Encoding"]


@pytest.mark.parametrize(
    ("label", "bomb"),
    [
        ("gzip", lambda: gzip.compress(gzip.compress(bytes(10_000_000)) * 100)),
        ("br", lambda: brotli.compress(bytes(50_000_000), quality=3)),
        ("zstd", lambda: zstd.compress(bytes(50_000_000)) * 100),
    ],
)
def test_a_bomb_is_never_unpacked_past_the_limit(site, new_visitor, label, bomb):
    url = site.put("/a", Answer(bomb(), headers={"Content-Encoding": label}))
    pages = new_visitor(max_bytes=1_000_000)
    tracemalloc.start()
    try:
        assert pages.page_error(url).code == "too_large"
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "kind", ["application/pdf", "application/zip", "application/octet-stream", "image/png", "audio/mpeg", "video/mp4"]
)
def test_a_file_that_is_no_page_is_not_downloaded(site, pages, raw, kind):
    head = OK + b"Content-Type: %s\r\nContent-Length: 999999999\r\n\r\n" % kind.encode()
    reply = pages.page(site.put("/file", raw(head, drip=b"x")))
    assert (reply.status, reply.content_type, reply.body) == (200, kind, b"")
    assert pages.page(site.put("/a", "page")).body == b"page"


@pytest.mark.parametrize(
    ("wanted", "kind", "body", "is_read"),
    [
        (Wanted.PAGE_OR_PDF, "application/pdf", b"%PDF-1.7", True),
        (Wanted.PAGE_OR_PDF, "application/octet-stream", b"\n%PDF-1.7", True),
        (Wanted.PAGE_OR_PDF, "application/octet-stream", b"PK\3\4", False),
        (Wanted.TRANSCRIPT, "application/x-subrip", b"1\n00:00", True),
        (Wanted.TRANSCRIPT, "application/octet-stream", b"WEBVTT\r\n", True),
        (Wanted.TRANSCRIPT, "application/octet-stream", "WEBVTT".encode("utf-16"), True),
        (Wanted.TRANSCRIPT, "application/octet-stream", b"ID3\4\0", False),
        (Wanted.TRANSCRIPT, "audio/mpeg", b"WEBVTT", False),
    ],
)
def test_a_pdf_or_a_transcript_is_read_when_it_is_wanted(site, pages, wanted, kind, body, is_read):
    reply = pages.page(site.put("/file", Answer(body, kind)), wanted=lambda _: wanted)
    assert reply.body == (body if is_read else b"")


def test_a_feed_is_read_whatever_its_type(site, pages):
    assert pages.feed(site.put("/", Answer("<rss/>", "application/octet-stream"))).body == b"<rss/>"


def test_only_the_start_of_an_error_page_is_read(site, new_visitor):
    reply = new_visitor(max_bytes=10).page(site.put("/a", Answer(PACKED, status=403)))
    assert (reply.status, reply.body) == (403, TEXT[:MAX_ERROR_BODY_BYTES])


@pytest.mark.parametrize("drip", [b"", b"."])
def test_an_error_status_stands_when_its_body_fails(site, new_visitor, raw, drip):
    url = site.put("/", raw(b"HTTP/1.1 410 Gone\r\nContent-Length: 9999\r\n\r\nGone", drip))
    reply = new_visitor(timeout=1).feed(url)
    assert (reply.status, reply.body[:4]) == (410, b"Gone")
