"""Posts, and what becomes of them: they come late, are corrected, carry noise, and are removed."""

import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from support.sites import Answer
from support.writing import paragraphs

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
ALERT_WORD = "zeppelin"
_REMOVED_AFTER = 5 * DAY
_ADVERTS = ["Sponsored: Buy two kettles and save 20%!", "Sponsored: Try our mattress free for a month!"]
_NOISE = re.compile(rf"Posted \d+ hours ago|\d+ comments|{'|'.join(map(re.escape, _ADVERTS))}")
_MASK = re.compile(r"\$\{\w+\}|hidden-[0-9a-f]{6}")
_NOTICE = "This post has been removed"
_IN_ITS_PLACE = {
    "notice": "It was taken down at the request of its author, and is no longer available. " * 4,
    "wall": "Subscribe to continue reading. Already a subscriber? Sign in to read the rest of this article. " * 4,
}


@dataclass(frozen=True)
class Version:
    """What a post's item and page say from one time on."""

    since: datetime
    title: str
    summary: str
    lead: str
    """The first sentence of its page."""
    updated_at: datetime | None = None
    page_lags: bool = False
    """A cache answers the next request with the page as it was at the last one."""
    removal: str | None = None


@dataclass
class Post:
    name: str
    versions: list[Version]
    live_at: datetime
    """When its page, and its line in the sitemap, appear. That may be before or after its item."""
    is_news: bool = True
    """False if it is so old that only a backfill finds it."""
    is_forbidden: bool = False
    is_noisy: bool = False
    secret: str = ""
    """The subscriber's, which its page repeats."""
    requests: int = 0
    """For its page, since that went live."""
    _cached: Version | None = None

    @property
    def listed_at(self):
        return self.versions[0].since

    @property
    def is_skipped(self):
        return "Sponsored" in self.versions[0].title

    @property
    def is_readable(self):
        return not (self.is_skipped or self.is_forbidden)

    @cached_property
    def path(self):
        return f"/{'private' if self.is_forbidden else 'posts'}/{self.versions[0].title.lower().replace(' ', '-')}"

    @property
    def published(self):
        """The title and the words of each version but a removal, as `words_of` gives them."""
        return [(each.title, "\n".join(self._lines(each, "…"))) for each in self.versions if not each.removal]

    def version_at(self, now):
        return [self.versions[0], *(each for each in self.versions if each.since <= now)][-1]

    def page(self, now, extra=""):
        if now < self.live_at:
            return Answer(status=404)
        self.requests += 1
        latest = self.version_at(now)
        shown, self._cached = (self._cached or latest) if latest.page_lags else latest, latest
        if shown.removal == "404":
            return Answer(status=404)
        title = _NOTICE if shown.removal == "notice" else shown.title
        lines = [_IN_ITS_PLACE[shown.removal]] if shown.removal else self._lines(shown, self.secret)
        if self.is_noisy:
            hours = abs(now - self.live_at) // HOUR + 2
            lines[1:1] = [f"Posted {hours} hours ago", _ADVERTS[self.requests % 2], f"{hours * 3} comments"]
        body = "".join(f"<p>{line}</p>" for line in lines)
        return Answer(
            f'<html lang="en"><head><title>{title}</title></head><body><nav><a href="/">Home</a></nav>'
            f"<article><h1>{title}</h1>{body}{extra}</article></body></html>"
        )

    def _lines(self, version, secret):
        first, second, *rest = paragraphs(self.name)
        echo = f" The pass for the international edition is {secret} this year." if self.secret else ""
        return [f"{version.lead} {first}", second + echo, *rest]


def words_of(text):
    """A stored text without its noise, and with `…` for a hidden secret."""
    return "\n".join(line for line in _MASK.sub("…", text).splitlines() if line and not _NOISE.fullmatch(line))


def name_in(url):
    return re.search(r"s\d+p\d+", url)[0]


def first_version(chance, name, at):
    lead = _lead(chance)
    return Version(at, f"{'Sponsored report' if chance.random() < 0.05 else 'Report'} on {name}", f"{lead} …", lead)


def with_changes(chance, first, end):
    """Adds up to three changes before `end`, and at times a removal. Each shows in the item in one way."""
    versions = [first]
    while len(versions) < 4 and chance.random() < 0.55:
        last = versions[-1]
        if (at := last.since + chance.randint(5, 20) * HOUR) > end:
            break
        lead = _lead(chance)
        changes = [
            replace(last, lead=lead, title=f"{first.title}, take {len(versions) + 1}"),
            replace(last, lead=lead, summary=f"{lead} …"),
            replace(last, lead=lead, updated_at=at),
            replace(last, updated_at=at),  # It was saved again as it was.
            *versions[-2:-1],  # The last change is undone.
        ]
        change = chance.choice(changes)
        updated_at = at if change.updated_at != last.updated_at else last.updated_at
        versions.append(replace(change, since=at, updated_at=updated_at, page_lags=chance.random() < 0.4))
    if chance.random() < 0.3:
        at, how = versions[-1].since + _REMOVED_AFTER, chance.choice(["404", *_IN_ITS_PLACE])
        gone = replace(versions[-1], since=at, updated_at=at, page_lags=False, removal=how)
        versions.append(replace(gone, title=_NOTICE, summary=_NOTICE) if chance.random() < 0.3 else gone)
    return versions


def _lead(chance):
    return f"Police said that {chance.randint(2, 9999)} people saw the {chance.choice([ALERT_WORD, 'ferry', 'barge'])}."
