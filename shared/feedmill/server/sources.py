"""The Sources page, and the changes that it makes."""

import math
import re
import threading
import time
from datetime import date
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.responses import RedirectResponse

from feedmill import times
from feedmill.errors import BadInput, FeedmillError
from feedmill.feeds.lists.opml import write_opml
from feedmill.feeds.lists.read import read_list
from feedmill.json_views import feed_view
from feedmill.local.subscriptions import shareable, with_lists_read
from feedmill.model import Source
from feedmill.reading.status.advice import for_feed
from feedmill.reading.status.health import health_of, is_of_interest
from feedmill.reading.status.report import StatusReport
from feedmill.reading.status.stack_advice import for_a_stack
from feedmill.rules.config import Use
from feedmill.rules.secrets import hide_secrets, refuse_hidden_key
from feedmill.server.backends import Side
from feedmill.server.endpoints import side_of
from feedmill.server.pages import PageNumber
from feedmill.server.templating import page
from feedmill.text.humanize import counted
from feedmill.text.plain import cut, one_line
from feedmill.urls import is_source_url

Field = Annotated[str, Form()]

_FEEDS_PER_PAGE = 50
_SECONDS_TO_WAIT = 0.1
# Counting takes at most this share of the time, however often the page is loaded.
_SHARE_OF_TIME = 0.1

router = APIRouter()


class LatestStatus:
    """Counts every entry in the background. Where that is slow, the page shows the count before."""

    def __init__(self, side: Side) -> None:
        self.report: StatusReport | None = None
        self.error: str | None = None
        self._side, self._began_at, self._took = side, -math.inf, 0.0
        self._thread = threading.Thread()

    def refresh(self, changed_at: float) -> bool:
        """Starts a count if the last is old, or is from before a change. Returns whether one is still under way."""
        is_quick = self._took < _SECONDS_TO_WAIT
        is_old = changed_at > self._began_at or time.monotonic() > self._began_at + self._took / _SHARE_OF_TIME
        if (is_quick or is_old) and not self._thread.is_alive():
            self._began_at = time.monotonic()
            self._thread = thread = threading.Thread(target=self._count, daemon=True)
            thread.start()
            thread.join(_SECONDS_TO_WAIT if is_quick else 0)
        return self._thread.is_alive()

    def _count(self) -> None:
        try:
            self.report, self.error = self._side.status(), None
        except (FeedmillError, OSError) as error:
            self.error = hide_secrets(str(error))
        self._took = time.monotonic() - self._began_at


@router.get("/sources")
def sources(request: Request, number: PageNumber = 1) -> Response:
    side, now, status = side_of(request), times.now(), request.app.state.status
    with side.reading() as (db, _), side.subscriptions() as subscriptions:
        feeds = [feed for feed in subscriptions.feeds() if is_of_interest(feed, now)]
        feeds.sort(key=lambda feed: (not feed.error, (feed.name or feed.title or feed.url).casefold()))
        rows = []
        for feed in feeds[(number - 1) * _FEEDS_PER_PAGE : number * _FEEDS_PER_PAGE]:
            health = health_of(feed, side.latest_entry_at(db, feed), now)
            advice = for_feed(feed) if health.health in ("failing", "gated") else ""
            row = {"id": feed.id, "health": health.health, "why": hide_secrets(health.why, [feed])}
            row |= {"advice": for_a_stack(advice, side.stack) if side.stack else advice}
            rows.append({**row, "view": feed_view(feed), "checked_at": feed.checked_at, "is_active": feed.is_active})
    is_counting = status.refresh(request.app.state.jobs.changed_at)
    report = status.report
    return page(
        request,
        "sources.html",
        rows=rows,
        total=len(feeds),
        number=number,
        has_more=len(feeds) > number * _FEEDS_PER_PAGE,
        report=report,
        error=status.error,
        is_waiting=is_counting,
        days=[(date.fromisoformat(day), count) for day, count in report.entries.per_day.items()] if report else [],
    )


@router.get("/sources.opml")
def export(request: Request) -> Response:
    with side_of(request).reading(), side_of(request).subscriptions() as subscriptions:
        opml = write_opml([shareable(feed) for feed in subscriptions.feeds() if feed.is_active])
    saved_as = {"Content-Disposition": 'attachment; filename="subscriptions.opml"'}
    return Response(opml, media_type="text/x-opml; charset=utf-8", headers=saved_as)


@router.post("/sources/add")
def add(request: Request, url: Field = "", folder: Field = "", back: Field = "") -> Response:
    """Takes only addresses. The command would read a file of that name."""
    typed, folder = url.strip(), one_line(folder)
    if re.fullmatch(r"[\w-]+(\.[\w-]+)+(:\d+)?([/?]\S*)?", typed):
        typed = f"https://{typed}"
    elif typed.lower().startswith("feed:"):
        typed = read_list(typed.encode(), "The address")[0].url
    if not is_source_url(typed):
        problem = "That is not a web address. Paste the URL of a feed or a site, such as https://example.org/feed.xml."
        return _back(request, back, problem, is_failure=True)
    return _subscribe(request, [Source(typed, domain=folder)], back)


@router.post("/sources/import")
def import_list(request: Request, file: UploadFile, back: Field = "") -> Response:
    try:
        return _subscribe(request, read_list(file.file.read(), file.filename or "The file"), back)
    except BadInput as error:
        return _back(request, back, str(error), is_failure=True)


@router.post("/sources/remove")
def remove(request: Request, id: Field) -> Response:
    with side_of(request).subscriptions(writes=True) as subscriptions:
        feed = next((feed for feed in subscriptions.feeds() if feed.id == id), None)
        if not (feed and subscriptions.unsubscribe(feed.url, times.now())):
            return _back(request, "", "That source was removed already.")
    return _back(request, "", f"Removed {feed_view(feed).name}. Its articles are kept.")


@router.post("/sources/poll")
def poll(request: Request, id: Field = "") -> Response:
    """Polls one feed, or all."""
    with side_of(request).subscriptions() as subscriptions:
        _poll(request, {feed.id for feed in subscriptions.feeds() if feed.is_active and id in ("", feed.id)})
    return _back(request, "")


def _subscribe(request: Request, listed: list[Source], back: str) -> Response:
    side = side_of(request)
    try:
        for source in listed:
            refuse_hidden_key(source.url)
        with side.subscriptions(writes=True) as subscriptions:
            listed = with_lists_read(listed, subscriptions, partial(side.rules, [Use.REQUESTS]))
            ids = {subscriptions.subscribe(source, times.now()).id for source in listed if is_source_url(source.url)}
    except BadInput as error:
        return _back(request, back, str(error), is_failure=True)
    if others := [one_line(source.url) for source in listed if not is_source_url(source.url)]:
        left_out = f"Left out {counted(len(others), 'line')} with no http(s) URL: {cut(', '.join(others), 300)}"
        request.app.state.jobs.tell(left_out, is_failure=True)
    _poll(request, ids)
    return _back(request, back, f"Subscribed to {counted(len(ids), 'source')}.")


def _poll(request: Request, ids: set[str]) -> None:
    request.app.state.jobs.start("Polling", partial(side_of(request).poll, ids), frozenset(ids))


def _back(request: Request, back: str, notice: str = "", *, is_failure: bool = False) -> Response:
    if notice:
        request.app.state.jobs.tell(notice, is_failure=is_failure)
    return RedirectResponse("/" if back == "/" else "/sources", 303)
