"""Tells news from what `digest --since last` has told before, of which its bookmark keeps only hashes."""

import json
from array import array
from dataclasses import dataclass, field, replace

from feedmill.local.store.database import Database
from feedmill.local.store.records import Record, read_records
from feedmill.reading.bookmarks import Batch, told_before
from feedmill.reading.digest.copies import Copy, copy_of, fullness, group_copies
from feedmill.text.plain import sha256

_HASH_DIGITS = 16
# A text of this many times the sentences says mostly what its shortened copy did not.
_MUCH_LONGER = 2


@dataclass(frozen=True)
class News:
    """The entries of a batch, sorted by what the reader has been told."""

    entry_ids: list[int]
    passed_over: list[int] = field(default_factory=list)
    """Copies of what was told."""
    corrected: set[int] = field(default_factory=set)
    completed: set[int] = field(default_factory=set)
    """Those that were told as a summary or in part, and now have more."""
    fingerprints: dict[int, tuple[str, str]] = field(default_factory=dict)
    """Each entry's key, and what to remember of it."""


@dataclass(frozen=True)
class _ToldText:
    copy: Copy
    text_hash: str
    revision: int
    fullness: int

    def as_json(self) -> str:
        copy = self.copy
        parts = [
            sorted(copy.feeds),
            copy.title,
            copy.page,
            copy.declared_page,
            list(copy.sentences),
            list(copy.summary),
        ]
        return json.dumps(
            [self.text_hash, self.revision, self.fullness, copy.is_too_short, *parts], separators=(",", ":")
        )

    def covers(self, later: "_ToldText") -> bool:
        """Whether a later copy adds nothing. A feed's next issue may differ in one figure, so it must be exact."""
        is_next_issue = self.copy.feeds & later.copy.feeds and self.copy.page != later.copy.page
        is_much_longer = len(later.copy.sentences) > _MUCH_LONGER * len(self.copy.sentences)
        is_other_text = is_next_issue and later.copy.has_text and self.text_hash != later.text_hash
        return self.fullness >= later.fullness and not is_much_longer and not is_other_text


def find_news(db: Database, batch: Batch) -> News:
    if batch.reader is None:
        return News(batch.entry_ids)
    fresh = {record.id: (record.key, _fingerprint(record)) for record in read_records(db, batch.entry_ids)}
    stored = told_before(db, batch.reader) if fresh else {}
    told = {key: _from_json(-number, each) for number, (key, each) in enumerate(stored.items(), 1)}
    by_id = {each.copy.entry_id: each for each in [*told.values(), *(each for _, each in fresh.values())]}
    news = News([], fingerprints={entry_id: (key, each.as_json()) for entry_id, (key, each) in fresh.items()})
    passed_over = set()
    for ids in group_copies(each.copy for each in by_id.values()):
        copies = [by_id[each] for each in ids if each not in fresh]
        for entry_id in filter(fresh.__contains__, ids):
            key, entry = fresh[entry_id]
            before = told.get(key)
            if before and entry.revision > before.revision:
                news.corrected.add(entry_id)
            elif before and entry.fullness <= before.fullness:
                continue  # Its own text has changed in another way, as when another tool wrote it.
            elif any(each.covers(entry) for each in copies):
                passed_over.add(entry_id)
            elif (earlier := [before] if before else copies) and all(
                each.fullness < entry.fullness for each in earlier
            ):
                news.completed.add(entry_id)
    return replace(news, entry_ids=[each for each in fresh if each not in passed_over], passed_over=sorted(passed_over))


def _fingerprint(record: Record) -> _ToldText:
    copy = copy_of(record)
    hashed = replace(
        copy,
        feeds=frozenset(map(_hash, copy.feeds)),
        title=_hash(copy.title),
        page=_page_hash(copy.page),
        declared_page=_page_hash(copy.declared_page),
    )
    return _ToldText(hashed, _hash(record.body), record.revision, fullness(record))


def _from_json(entry_id: int, stored: str) -> _ToldText:
    text_hash, revision, how_full, is_too_short, feeds, title, page, declared, sentences, summary = json.loads(stored)
    copy = Copy(
        entry_id,
        frozenset(feeds),
        title,
        page,
        declared,
        array("L", sentences),
        array("L", summary),
        how_full > 0,
        is_too_short,
    )
    return _ToldText(copy, text_hash, revision, how_full)


def _hash(text: str) -> str:
    return text and sha256(text)[:_HASH_DIGITS]


def _page_hash(page: str) -> str:
    """Hashes the host apart, since copies are judged by whether they are on one."""
    return page and f"{_hash(page.partition('/')[0])}/{_hash(page)}"
