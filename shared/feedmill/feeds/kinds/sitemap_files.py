"""What we remember of a sitemap's files, and which of them a poll asks for."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from feedmill.times import read_stamp

_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_LIVELIEST = 2
_MOST_UNDATED = 10
_DAY_CHARS = len("2026-12-25")
# A day has ended everywhere by then.
_DAY_SLACK = timedelta(days=1, hours=12)


@dataclass
class File:
    """It is stored as it is, so a field may only be added, at the end and with a default."""

    parent: str = ""
    lastmod: str = ""
    """As its index says."""
    is_archive: bool = True
    """It was there when we came, and we have not read it whole. What it holds is no news."""
    read_lastmod: str | None = None
    """The `lastmod` that it had when we last dealt with all of it."""
    asked_on: int = 0
    """A day's ordinal. Anything finer would change the memory at every poll."""
    newest: str = ""
    """When it last had news, or the date of its newest URL."""
    etag: str | None = None
    last_modified: str | None = None
    body_hash: str | None = None

    @property
    def is_owed(self) -> bool:
        return self.read_lastmod != self.lastmod


def to_ask(children: dict[str, File], now: datetime) -> list[str]:
    """Most urgent first. An index need not date its files, and some date them by the day or forget to."""
    owed = sorted(children.items(), key=lambda child: read_stamp(child[1].lastmod) or _LONG_AGO, reverse=True)
    owed = [child for child in owed if child[1].is_owed]
    owed.sort(key=lambda child: child[1].asked_on if child[1].is_archive else -1)
    read = {url: file for url, file in reversed(children.items()) if not file.is_owed}
    liveliest = sorted(read, key=lambda url: read[url].newest, reverse=True)[:_LIVELIEST]
    undated = [url for url, file in read.items() if not file.lastmod]
    random.Random(now.timestamp()).shuffle(undated)
    undated.sort(key=lambda url: read[url].asked_on)
    changed = [url for url, file in owed if not file.is_archive]
    doubted = [url for url in liveliest if _may_have_changed(read[url], now)]
    return list(dict.fromkeys([*changed, *doubted, *undated[:_MOST_UNDATED], *(url for url, _ in owed)]))


def _may_have_changed(file: File, now: datetime) -> bool:
    date = read_stamp(file.lastmod)
    is_todays = date is not None and len(file.lastmod) <= _DAY_CHARS and now < date + _DAY_SLACK
    return date is None or is_todays or file.asked_on != now.toordinal()
