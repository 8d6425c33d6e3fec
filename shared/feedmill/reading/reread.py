"""Rereads, explains and hands out stored pages, in a database or in a stack. A stack's copy holds none."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from feedmill.chunks import chunks
from feedmill.errors import FeedmillError, Note, ignore_note
from feedmill.local.config import GivenPath, database_of, local_rules
from feedmill.local.fulltext import fetch_entries, in_scope
from feedmill.local.services import Progress, local_services, local_stores
from feedmill.local.store.database import Database, open_database
from feedmill.local.store.records import Record, find_record
from feedmill.local.store.texts import SqliteTexts
from feedmill.model import Reply
from feedmill.pipeline.fulltext.entry_fetch import FetchResult
from feedmill.pipeline.fulltext.reread import Reread, Rereader
from feedmill.pipeline.fulltext.stored_pages import StoredPages, load_pages
from feedmill.pipeline.scope import Scope
from feedmill.reading.search.index import catch_up_if_built
from feedmill.reading.source_database import for_reading, reach_stack, refuse_config
from feedmill.rules.config import Use
from feedmill.rules.lookup import Rules
from feedmill.services import Services, open_services
from feedmill.urls import is_web_url

_THREADS = 8
_AT_ONCE = 100
_ENTRIES_BETWEEN_NOTES = 1000


@dataclass(frozen=True)
class RereadResult:
    """Counts of entries. The attributes are the JSON's keys."""

    changed: int
    unchanged: int
    failed: int
    """Their pages gave no text, and they keep what they had."""
    no_stored_page: int


def reread(
    db: GivenPath, config: GivenPath, stack: str | None, scope: Scope | None = None, note: Note = ignore_note
) -> RereadResult:
    """Replaces the texts of the entries in the scope by a new reading of their stored pages."""
    counts = Counter[Reread]()
    with _opened(db, config, stack, scope, note) as (services, entry_ids), ThreadPoolExecutor(_THREADS) as threads:
        rereader = Rereader(services)
        for some in chunks(entry_ids, _AT_ONCE):
            counts.update(threads.map(rereader.reread, some))
            if counts.total() % _ENTRIES_BETWEEN_NOTES == 0:
                note(f"{counts.total():,} entries done")
    return RereadResult(**{each.value: counts[each] for each in Reread})


def read_anew(path: Path, rules: Rules, scope: Scope, progress: Progress) -> RereadResult:
    """Rereads the entries in the scope that have stored pages, and fetches the others again."""
    with open_database(path, for_writing=True) as db:
        with local_services(db, rules) as services:
            rereader = Rereader(services)
            done = {entry_id: rereader.reread(entry_id) for entry_id in _entry_ids(db, scope)}
        counts, unstored = Counter(done.values()), [entry_id for entry_id in done if done[entry_id] is Reread.NO_PAGE]
        fetched = fetch_entries(db, rules, unstored, progress, is_forced=True)
        catch_up_if_built(db)
    changed = counts[Reread.CHANGED] + fetched.ready_new + fetched.ready_updated
    unchanged = counts[Reread.UNCHANGED] + fetched.ready_unchanged
    return RereadResult(changed, unchanged, len(done) - changed - unchanged, 0)


def stored_first_page(db: Database, record: Record, stack: str | None = None) -> Reply | None:
    """Returns the page at which an entry's text starts. Its body is a stranger's HTML, a PDF or a transcript."""
    with page_source(db, stack) as pages_of:
        return pages.first_page if (pages := pages_of(record)) else None


@contextlib.contextmanager
def page_source(db: Database, stack: str | None) -> Iterator[Callable[[Record], StoredPages | None]]:
    """Gives a function that loads an entry's pages. With a stack, `db` is its copy."""
    if stack is None:
        yield lambda record: load_pages(SqliteTexts(db), str(record.id))
    else:
        with reach_stack(stack) as remote:
            yield lambda record: load_pages(remote.texts, record.key)


def read_stored(name: str, db: GivenPath, stack: str | None, rules: Rules, note: Note) -> FetchResult | None:
    """Reads the stored pages of the entry with this id, key or URL, and saves nothing. None for a URL that has none."""
    with contextlib.ExitStack() as held:
        if stack is None:
            database = held.enter_context(open_database(database_of(db, rules)))
            services = held.enter_context(open_services(rules, local_stores(database)))
        else:
            database, _ = held.enter_context(for_reading(None, None, stack, note))
            services = held.enter_context(held.enter_context(reach_stack(stack)).services(rules.flags))
        try:
            record = find_record(database, name)
        except FeedmillError:
            if is_web_url(name):
                return None
            raise
        texts, entry_id = services.stores.texts, record.key if stack else str(record.id)
        if (pages := load_pages(texts, entry_id)) and (entry := texts.entry(entry_id)):
            note(f"Reading the page that was stored on {pages.fetched_at.date()}, with no request.")
            return Rereader(services).read(entry, texts.content(entry_id), pages)
        if is_web_url(name):
            return None
        raise FeedmillError(f"entry {name} has no stored page; give its URL, or see the rule store_pages")


@contextlib.contextmanager
def _opened(
    db: GivenPath, config: GivenPath, stack: str | None, scope: Scope | None, note: Note
) -> Iterator[tuple[Services, Iterator[str]]]:
    """Opens a side's services, and lists its entries that are in the scope."""
    if stack is not None:
        refuse_config(config)
        with reach_stack(stack, db) as remote, remote.services({}, tuple(Use)) as services:
            yield services, remote.entry_ids(scope)
        return
    rules = local_rules(config, db, {}, tuple(Use), warn=note)
    rules.check()
    with open_database(database_of(db, rules), for_writing=True) as opened:
        with local_services(opened, rules, note) as services:
            yield services, _entry_ids(opened, scope)
        catch_up_if_built(opened, note)


def _entry_ids(db: Database, scope: Scope | None) -> Iterator[str]:
    return map(str, in_scope(db, scope, (row[0] for row in db.rows("SELECT id FROM entries ORDER BY id"))))
