"""An entry's pages as they came: recording them during a try, choosing which copy to keep, and their stored format."""

import codecs
import contextlib
import gzip
import io
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import IntEnum
from functools import partial
from urllib.parse import unquote

from feedmill import times
from feedmill.articles.model import PageReading
from feedmill.errors import FeedmillError
from feedmill.model import Article, Extractor, Failure, FailureKind, Json, Reply, TextRow
from feedmill.rules.lookup import Feeds
from feedmill.rules.secrets import hide_secrets
from feedmill.services import TextStore

_VERSION = 1
_GZIP_LEVEL = 6
_REPLY_FIELDS = ("url", "status", "content_type", "charset", "language", "is_challenge", "had_rule_headers")


class PageValue(IntEnum):
    """What the pages gave when they were fetched."""

    WALL = 0
    NO_TEXT = 1
    TEXT = 2


@dataclass(frozen=True)
class Visit:
    """What came of asking for one URL."""

    purpose: str
    """`page`, `later` or `transcript`."""
    url: str
    replies: tuple[Reply, ...]
    """The successful ones. Each but the last is a refresh that led to the next."""
    failure: Failure | None = None
    """Why it gave no text. It stands for the reply that is lacking, if one is."""


@dataclass(frozen=True)
class StoredPages:
    visits: tuple[Visit, ...]
    fetched_at: datetime
    worth: PageValue
    text_hashes: tuple[str, ...]
    """The entry's texts that these pages stand for. Any other text came from a later fetch, which stored no page."""

    @property
    def replies(self) -> list[Reply]:
        return [reply for visit in self.visits for reply in visit.replies]

    @property
    def first_page(self) -> Reply:
        """The page at which the text starts: past any refresh or followed link, and else the transcript."""
        pages = [visit.replies[-1] for visit in self.visits if visit.replies and visit.purpose == "page"]
        return (pages or self.replies)[-1]

    def visit(self, purpose: str, url: str) -> Visit | None:
        """Finds a visit. A link in a stored page may have had its secret's mask escaped."""
        return next((it for it in self.visits if (it.purpose, unquote(it.url)) == (purpose, unquote(url))), None)

    def is_current(self, row: TextRow) -> bool:
        """Whether reading them again cannot undo a later fetch."""
        return row.text is None or row.text_hash in self.text_hashes

    def encode(self) -> bytes:
        """Writes a line of JSON and then the bodies, gzipped."""
        visits = [
            {
                "purpose": visit.purpose,
                "url": visit.url,
                "replies": [
                    {"bytes": len(reply.body), **{name: getattr(reply, name) for name in _REPLY_FIELDS}}
                    for reply in visit.replies
                ],
                "failure": visit.failure and {"error": visit.failure.error, "kind": visit.failure.kind},
            }
            for visit in self.visits
        ]
        head = {"version": _VERSION, "fetched_at": times.stamp(self.fetched_at), "worth": self.worth}
        line = json.dumps({**head, "text_hashes": self.text_hashes, "visits": visits}).encode() + b"\n"
        return gzip.compress(b"".join([line, *(reply.body for reply in self.replies)]), _GZIP_LEVEL, mtime=0)


def load_pages(texts: TextStore, entry_id: str) -> StoredPages | None:
    if (data := texts.stored_pages(entry_id)) is None:
        return None
    file = gzip.GzipFile(fileobj=io.BytesIO(data))
    head = json.loads(file.readline())
    if head["version"] > _VERSION:
        raise FeedmillError(f"a later release stored the pages of entry {entry_id}; upgrade feedmill")

    def read_visit(visit: Json) -> Visit:
        replies = (Reply(body=file.read(each.pop("bytes")), **each) for each in visit["replies"])
        failed = visit["failure"]
        failure = failed and Failure(failed["error"], kind=failed["kind"] and FailureKind(failed["kind"]))
        return Visit(visit["purpose"], visit["url"], tuple(replies), failure)

    visits, fetched_at = tuple(map(read_visit, head["visits"])), datetime.fromisoformat(head["fetched_at"])
    return StoredPages(visits, fetched_at, PageValue(head["worth"]), tuple(head["text_hashes"]))


@dataclass
class Recording:
    """Collects the replies of one try that the rule `store_pages` asks for."""

    feeds: Feeds
    """Those whose secrets are hidden."""
    is_on: bool
    """It holds for a reply whose own rules do not say, so an article is stored whole, wherever its parts are."""
    visits: list[Visit] = field(default_factory=list)
    worth: PageValue = PageValue.WALL

    def note(self, visit: Visit, rule: bool | None, reading: PageReading, read: Callable[[Reply], PageReading]) -> None:
        """Keeps a visit, with its secrets hidden. `rule` is the value of `store_pages` where it ended."""
        if not (self.is_on if rule is None else rule):
            return
        self.is_on, result = True, reading.result
        replies = [with_changed_text(each, partial(hide_secrets, feeds=self.feeds)) for each in visit.replies]
        # A PDF's compressed stream, or markup within a secret, shows it only to a reader.
        if replies and self._shows_secret(reading) and self._shows_secret(read(hide_secrets(replies[-1], self.feeds))):
            return
        self.visits.append(hide_secrets(replace(visit, replies=tuple(replies)), self.feeds))
        if replies and visit.purpose != "later":
            self.worth = _worth(result)

    def save(self, texts: TextStore, entry_id: str, result: Article | Failure, row: TextRow) -> None:
        """Stores the pages, unless the copy that is there is the better one. `row` is about to be saved."""
        is_from_page = row.text is not None and row.extractor != Extractor.FEED
        if not any(visit.replies for visit in self.visits) or (is_from_page and isinstance(result, Failure)):
            return
        worth = min(self.worth, _worth(result))
        new = StoredPages(tuple(self.visits), row.fetched_at, worth, tuple(filter(None, [row.text_hash])))
        gave_the_text = worth is PageValue.TEXT and isinstance(result, Article) and result.text == row.text
        if not gave_the_text and (old := load_pages(texts, entry_id)):
            is_noise = worth is PageValue.TEXT and old.worth is PageValue.TEXT and old.is_current(row)
            if is_noise or (worth is not PageValue.TEXT and (worth, _size(new)) < (old.worth, _size(old))):
                return
        texts.save_stored_pages(entry_id, new.encode())

    def _shows_secret(self, reading: PageReading) -> bool:
        return hide_secrets(reading.result, self.feeds) != reading.result


def _worth(result: Article | Failure) -> PageValue:
    if isinstance(result, Article):
        return PageValue.TEXT
    return PageValue.WALL if result.error.startswith("wrong_page") else PageValue.NO_TEXT


def _size(pages: StoredPages) -> int:
    return sum(len(reply.body) for reply in pages.replies)


def with_changed_text(reply: Reply, change: Callable[[str], str]) -> Reply:
    """Changes a body's text, in each encoding that it may be in, and no other byte."""
    body = reply.body
    for encoding in _encodings(reply):
        errors = "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
        with contextlib.suppress(UnicodeError):
            decoder = codecs.getincrementaldecoder(encoding)(errors)
            text = decoder.decode(body)
            if (changed := change(text)) != text:
                body = changed.encode(encoding, errors) + decoder.getstate()[0]
    return replace(reply, body=body)


def _encodings(reply: Reply) -> Sequence[str]:
    """Lists a body's possible encodings. Latin-1 is first: it keeps every byte, and finds most ASCII secrets."""
    from w3lib.encoding import html_to_unicode

    own = html_to_unicode(f"text/html; charset={reply.charset or ''}", reply.body)[0]
    return list(dict.fromkeys(["latin-1", "utf-8", own, *(["utf-16-le", "utf-16-be"] if 0 in reply.body else [])]))
