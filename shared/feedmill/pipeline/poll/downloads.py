"""Makes a poll's requests, for a source and for a sitemap's files, and hands each reply to a worker."""

import hashlib
import logging
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from http import HTTPStatus
from typing import TYPE_CHECKING, TypeVar

from feedmill import times
from feedmill.feeds.bot_checks import gated_label
from feedmill.feeds.output.manifest import FeedOutcome
from feedmill.http_client.download import Download
from feedmill.http_client.errors import FetchError
from feedmill.model import Feed, Reply
from feedmill.pipeline.workers import JobFailed, WorkerBug, in_worker
from feedmill.rules.secrets import safe_message
from feedmill.services import StatelessServices
from feedmill.settings import MAX_FEED_SECONDS
from feedmill.text.plain import one_line
from feedmill.urls import address_of, is_listing, keeps_login, with_login

if TYPE_CHECKING:
    from feedmill.feeds.kinds.sitemap import SitemapScan

T = TypeVar("T")

MISSING = (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND, HTTPStatus.GONE)

# A poll of a sitemap index must fit in a function's time. The next poll goes on, and is due at once.
MAX_FILES_PER_POLL = 100
_SECONDS_FOR_FILES = 100
# After so many failures other than a missing file, this poll asks for no more files.
_MOST_FAILURES = 10


class NotRead(Exception):
    """A reply came, but gave no source. `outcome` says why."""

    def __init__(self, outcome: FeedOutcome, *, is_our_fault: bool = False) -> None:
        super().__init__(outcome.error)
        self.outcome = outcome
        self.is_our_fault = is_our_fault

    @property
    def is_missing(self) -> bool:
        return self.outcome.http_status in MISSING


def open_download(
    url: str,
    feed: Feed,
    services: StatelessServices,
    etag: str | None = None,
    last_modified: str | None = None,
    *,
    wait: timedelta | None = None,
) -> Download:
    """Prepares a download for a feed, whose password goes only to its own origin.

    robots.txt has a say if `url` starts with `page+`. `wait` is how long we may then sleep for a `Crawl-delay`.
    """
    client, address = services.client, address_of(url)
    open_page = partial(client.open_page, finish_by=times.now() + wait if wait else None, may_sleep_long=bool(wait))
    begin = open_page if is_listing(url) else client.open_feed
    address = with_login(address, feed.login) if keeps_login(feed.url, address) else address
    return begin(address, services.rules.access([feed]), etag=etag, last_modified=last_modified)


def body_hash(reply: Reply) -> str:
    return hashlib.sha256(reply.body).hexdigest()[:32]


def read(job: Callable[..., T], reply: Reply, *arguments: object) -> T:
    """Runs a job on the reply in a worker. Raises `NotRead` if the status is an error, or if the job fails."""
    outcome = FeedOutcome(reply.status, reply.content_type)
    if not reply.is_success:
        gated = gated_label(reply)
        error = gated or one_line(f"HTTPError {reply.status} {reply.reason}")
        raise NotRead(FeedOutcome(reply.status, reply.content_type, gated=gated, error=error))
    try:
        return in_worker(MAX_FEED_SECONDS, job, reply, *arguments)
    except WorkerBug as fault:
        logging.getLogger("feedmill").error(
            safe_message(f"A bug in feedmill broke off reading {reply.url}\n{fault.traceback}")
        )
        error = f"InternalError: a bug in feedmill ({fault}), and no fault of the site's"
        raise NotRead(outcome.failed(one_line(error)), is_our_fault=True) from None
    except JobFailed as failure:
        raise NotRead(outcome.failed(f"unparseable: parser gave up ({failure})")) from None


def with_children(scan: "SitemapScan", services: StatelessServices) -> "SitemapScan":
    """Fetches the files of a sitemap index into the scan, as many as one poll has time for."""
    stop_at = time.monotonic() + _SECONDS_FOR_FILES
    asked: set[str] = set()
    failures = 0
    waiting = scan.to_ask()
    # After the first round, only the files of an index within the index are left.
    while waiting:
        for url in waiting:
            if len(asked) == MAX_FILES_PER_POLL or time.monotonic() > stop_at or scan.has_more:
                needs_reading = any(file.needs_reading for name, file in scan.files.items() if name not in asked)
                scan.has_more |= needs_reading and len(scan.faults) < len(asked)
                return scan
            asked.add(url)
            try:
                scan = _with_child(scan, url, services) if url in scan.files else scan
            except (FetchError, NotRead) as error:
                scan.faults.append(f"{url}: {error}")
                failures += not (isinstance(error, NotRead) and error.is_missing)
                if failures == _MOST_FAILURES:
                    return scan
        waiting = [url for url in scan.to_ask() if url not in asked and scan.files[url].needs_reading]
    return scan


def _with_child(scan: "SitemapScan", url: str, services: StatelessServices) -> "SitemapScan":
    from feedmill.feeds.kinds.sitemap import with_file  # It loads lxml, which a poll of a feed does not need here.

    file = scan.files[url]
    file.asked_on = scan.context.now.toordinal()
    # A file may change twice within the second of its Last-Modified, so a new date in the index overrules it.
    validators = (None, None) if file.needs_reading else (file.etag, file.last_modified)
    with open_download(url, scan.context.feed, services, *validators) as download:
        reply, found_hash = download.reply, body_hash(download.reply)
        if found_hash == file.body_hash or (reply.status == HTTPStatus.NOT_MODIFIED and any(validators)):
            file.read_lastmod = file.lastmod
            return scan
        file.read_lastmod = file.body_hash = None
        scan = read(with_file, reply, scan, url)
    if not (file := scan.files[url]).needs_reading:
        file.etag, file.last_modified, file.body_hash = reply.etag, reply.last_modified, found_hash
    return scan
