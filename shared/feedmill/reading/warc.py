"""Writes stored pages as WARC 1.1, with each record gzipped by itself."""

import base64
import gzip
import hashlib
import uuid
from collections.abc import Iterable, Mapping
from datetime import datetime
from http.client import responses
from typing import BinaryIO
from urllib.parse import quote

from feedmill import times
from feedmill.model import Reply
from feedmill.pipeline.fulltext.stored_pages import StoredPages
from feedmill.text.plain import one_line
from feedmill.version import VERSION

_GZIP_LEVEL = 6


def write_warc(entries: Iterable[StoredPages], out: BinaryIO) -> int:
    """Writes the entries' pages, and returns the number of entries."""
    about = _fields({"software": f"feedmill/{VERSION}", "format": "WARC File Format 1.1"})
    out.write(_record("warcinfo", times.now(), {"Content-Type": "application/warc-fields"}, about))
    count = 0
    for pages in entries:
        out.writelines(_response(reply, pages.fetched_at) for reply in pages.replies)
        count += 1
    return count


def _response(reply: Reply, fetched_at: datetime) -> bytes:
    """Makes a reply's record. Its HTTP headers are only those that we store, and describe the decompressed body."""
    charset = f"; charset={reply.charset}" if reply.content_type and reply.charset else ""
    headers = {"Content-Type": reply.content_type + charset, "Content-Language": reply.language}
    head = f"HTTP/1.1 {reply.status} {responses.get(reply.status, '')}\r\n".encode()
    head += _fields({**headers, "Content-Length": str(len(reply.body))})
    fields = {
        "WARC-Target-URI": quote(reply.url, safe="%/:?#[]@!$&'()*+,;="),
        "WARC-Payload-Digest": _digest(reply.body),
        "Content-Type": "application/http; msgtype=response",
    }
    return _record("response", fetched_at, fields, b"\r\n".join([head, reply.body]))


def _record(kind: str, date: datetime, fields: Mapping[str, str], block: bytes) -> bytes:
    head = {"WARC-Type": kind, "WARC-Record-ID": f"<{uuid.uuid4().urn}>", "WARC-Date": times.stamp(date), **fields}
    head |= {"WARC-Block-Digest": _digest(block), "Content-Length": str(len(block))}
    return gzip.compress(b"".join([b"WARC/1.1\r\n", _fields(head), b"\r\n", block, b"\r\n\r\n"]), _GZIP_LEVEL)


def _fields(fields: Mapping[str, str]) -> bytes:
    return "".join(f"{name}: {one_line(value)}\r\n" for name, value in fields.items() if value).encode()


def _digest(data: bytes) -> str:
    return "sha1:" + base64.b32encode(hashlib.sha1(data, usedforsecurity=False).digest()).decode()
