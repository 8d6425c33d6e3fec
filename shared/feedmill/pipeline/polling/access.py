"""The requests that one source leads to, and what their failures come to."""

import hashlib
import logging
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from http import HTTPStatus
from typing import TypeVar

from feedmill import times
from feedmill.feeds.gates import gate_of
from feedmill.feeds.output.manifest import Findings
from feedmill.model import Feed, Reply
from feedmill.pipeline.workers import JobFailed, OurFault, in_worker
from feedmill.pipeline.workplace import BareWorkplace
from feedmill.settings import MAX_FEED_SECONDS
from feedmill.text.plain import one_line
from feedmill.urls import address_of, is_listing, keeps_login, with_login
from feedmill.web.trip import Trip

T = TypeVar("T")

MISSING = (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND, HTTPStatus.GONE)


class NotRead(Exception):
    def __init__(self, findings: Findings, *, is_our_fault: bool = False) -> None:
        super().__init__(findings.error)
        self.findings = findings
        self.is_our_fault = is_our_fault

    @property
    def is_missing(self) -> bool:
        return self.findings.http_status in MISSING


def trip_to(
    url: str,
    feed: Feed,
    workplace: BareWorkplace,
    etag: str | None = None,
    last_modified: str | None = None,
    *,
    wait: timedelta | None = None,
) -> Trip:
    """robots.txt has a say if `url` starts with `page+`. The feed's password goes only to the feed's own origin.

    `wait` is how long a page's `Crawl-delay` may be slept.
    """
    client, address = workplace.client, address_of(url)
    open_page = partial(client.open_page, finish_by=times.now() + wait if wait else None, patient=bool(wait))
    begin = open_page if is_listing(url) else client.open_feed
    address = with_login(address, feed.login) if keeps_login(feed.url, address) else address
    return begin(address, workplace.rules.access([feed]), etag=etag, last_modified=last_modified)


def body_hash(reply: Reply) -> str:
    return hashlib.sha256(reply.body).hexdigest()[:32]


def read(job: Callable[..., T], reply: Reply, *arguments: object) -> T:
    """Raises `NotRead` if the reply's status says that it holds no source, or if the job does not end well."""
    findings = Findings(reply.status, reply.content_type)
    if not reply.is_success:
        gate = gate_of(reply)
        error = gate or one_line(f"HTTPError {reply.status} {reply.reason}")
        raise NotRead(Findings(reply.status, reply.content_type, gated=gate, error=error))
    try:
        return in_worker(MAX_FEED_SECONDS, job, reply, *arguments)
    except OurFault as fault:
        logging.getLogger("feedmill").error("A bug in feedmill broke off reading %s\n%s", reply.url, fault.traceback)
        error = f"InternalError: a bug in feedmill ({fault}), and no fault of the site's"
        raise NotRead(findings.failed(one_line(error)), is_our_fault=True) from None
    except JobFailed as failure:
        raise NotRead(findings.failed(f"unparseable: parser gave up ({failure})")) from None
