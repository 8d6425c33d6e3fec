"""Lists an article's revisions, and what each one changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from feedmill.json_views import View, plain_title
from feedmill.local.store.database import Database
from feedmill.local.store.records import Record
from feedmill.local.store.texts import SqliteTexts
from feedmill.rules.secrets import hide_secrets
from feedmill.text.changes import changed_words
from feedmill.text.plain import printable
from feedmill.times import LONG_AGO

_CONTEXT_CHARS = 60


@dataclass(frozen=True)
class RevisionView(View):
    revision: int
    title: str
    text: str
    got_at: datetime


@dataclass(frozen=True)
class Change:
    """Some words that were replaced, with those around them."""

    before: str
    removed: str
    added: str
    after: str


def revisions_of(db: Database, record: Record) -> list[RevisionView]:
    """Returns the revisions that are kept, oldest first. An entry with no text has none."""
    if not record.text:
        return []
    past = (each for each in SqliteTexts(db).past_revisions(str(record.id)) if each.revision < record.revision)
    latest = RevisionView(record.revision, record.title, record.text, record.revised_at or record.got_at or LONG_AGO)
    views = [RevisionView(each.revision, plain_title(each.title), printable(each.text), each.got_at) for each in past]
    return [*hide_secrets(views, record.sources), latest]


def changes(old: str, new: str) -> Iterator[Change]:
    pieces = [("", "", True), *changed_words(old, new), ("", "", True)]
    for index, (removed, added, is_same) in enumerate(pieces):
        if not is_same:
            before, after = pieces[index - 1][1].rpartition("\n")[2], pieces[index + 1][1].partition("\n")[0]
            yield Change(_near_end(before), removed, added, _near_end(after[::-1])[::-1])


def _near_end(text: str) -> str:
    """Cuts a text down to its last few words."""
    near = text[-_CONTEXT_CHARS:]
    return text if near == text else f"…{near[max(near.find(' '), 0) :]}"
