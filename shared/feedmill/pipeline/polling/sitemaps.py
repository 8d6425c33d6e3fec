"""Asks for the files that a sitemap's index lists."""

import time
from http import HTTPStatus

from feedmill.feeds.kinds.sitemap import Survey, with_file
from feedmill.pipeline.polling.access import NotRead, body_hash, read, trip_to
from feedmill.pipeline.workplace import BareWorkplace
from feedmill.web.errors import FetchError

MAX_FILES_PER_POLL = 100
_SECONDS_FOR_FILES = 100
# After so many failures other than a missing file, the site is left in peace.
_MOST_SETBACKS = 10


def with_children(survey: Survey, workplace: BareWorkplace) -> Survey:
    stop_at = time.monotonic() + _SECONDS_FOR_FILES
    asked: set[str] = set()
    setbacks = 0
    waiting = survey.to_ask()
    # After the first round, only the files of an index within the index are left.
    while waiting:
        for url in waiting:
            if len(asked) == MAX_FILES_PER_POLL or time.monotonic() > stop_at or survey.has_more:
                is_owed = any(file.is_owed for name, file in survey.files.items() if name not in asked)
                survey.has_more |= is_owed and len(survey.faults) < len(asked)
                return survey
            asked.add(url)
            try:
                survey = _with_child(survey, url, workplace) if url in survey.files else survey
            except (FetchError, NotRead) as error:
                survey.faults.append(f"{url}: {error}")
                setbacks += not (isinstance(error, NotRead) and error.is_missing)
                if setbacks == _MOST_SETBACKS:
                    return survey
        waiting = [url for url in survey.to_ask() if url not in asked and survey.files[url].is_owed]
    return survey


def _with_child(survey: Survey, url: str, workplace: BareWorkplace) -> Survey:
    file = survey.files[url]
    file.asked_on = survey.visit.now.toordinal()
    # A file may change twice within the second of its Last-Modified, so the index's word comes first.
    validators = (None, None) if file.is_owed else (file.etag, file.last_modified)
    with trip_to(url, survey.visit.feed, workplace, *validators) as trip:
        reply, found_hash = trip.reply, body_hash(trip.reply)
        if found_hash == file.body_hash or (reply.status == HTTPStatus.NOT_MODIFIED and any(validators)):
            file.read_lastmod = file.lastmod
            return survey
        file.read_lastmod = file.body_hash = None
        survey = read(with_file, reply, survey, url)
    if not (file := survey.files[url]).is_owed:
        file.etag, file.last_modified, file.body_hash = reply.etag, reply.last_modified, found_hash
    return survey
