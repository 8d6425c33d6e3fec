"""What the server does to a database, and to a stack. Each call reads the config anew, since it may have changed."""

import contextlib
import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from feedmill import api, times
from feedmill.errors import FeedmillError
from feedmill.local.config import config_path, database_of, local_rules
from feedmill.local.run import is_poll_due, run
from feedmill.local.services import Progress, local_services
from feedmill.local.store.database import Database, open_database
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.local.store.records import Record
from feedmill.model import Failure, Feed
from feedmill.pipeline.fulltext.fetcher import fetch_now
from feedmill.pipeline.scope import Scope
from feedmill.reading.reread import read_anew
from feedmill.reading.search.index import catch_up, catch_up_if_built, catch_up_passages
from feedmill.reading.source_database import for_reading
from feedmill.reading.status.counts import latest_entry_at
from feedmill.reading.status.report import StatusReport
from feedmill.rules.config import Use
from feedmill.rules.lookup import Rules
from feedmill.rules.secrets import hide_secrets
from feedmill.services import Services, Subscriptions
from feedmill.text.humanize import counted

if TYPE_CHECKING:
    from feedmill.aws.stack import Stack


class NotReady(FeedmillError):
    """The stack's first copy is still being made."""


@dataclass(frozen=True)
class Laptop:
    """The methods that take a `Progress` are jobs."""

    db: str | None
    config: str | None
    flags: Mapping[str, object]
    out_dir: Path
    stack: ClassVar[None] = None

    def rules(self, uses: Collection[Use] = ()) -> Rules:
        rules = local_rules(self.config, self.db, self.flags, uses)
        rules.check()
        return rules

    @property
    def path(self) -> Path:
        return database_of(self.db, self.rules())

    @property
    def config_path(self) -> Path:
        return config_path(self.config, self.db)

    def reading(self) -> AbstractContextManager[tuple[Database, Rules]]:
        return for_reading(self.db, self.config)

    @contextlib.contextmanager
    def subscriptions(self, *, writes: bool = False) -> Iterator[Subscriptions]:
        with open_database(self.path, for_crawling=writes) as db:
            yield SqliteFeeds(db)

    @contextlib.contextmanager
    def services(self) -> Iterator[Services]:
        with open_database(self.path, for_writing=True) as db, local_services(db, self.rules([Use.REQUESTS])) as opened:
            yield opened

    def entry_id(self, record: Record) -> str:
        return str(record.id)

    def latest_entry_at(self, db: Database, feed: Feed) -> datetime | None:
        return latest_entry_at(db, feed.id)

    def status(self) -> StatusReport:
        return api.status(self.db, config=self.config)

    def is_due(self) -> bool:
        with self.reading() as (db, rules):
            return is_poll_due(db, rules)

    def keep_up(self, progress: Progress) -> str:
        return self.poll(None, progress)

    def poll(self, feed_ids: Collection[str] | None, progress: Progress) -> str:
        """Polls these feeds, or with None those that are due."""
        with self.subscriptions() as subscriptions:
            feeds = [feed for feed in subscriptions.feeds() if feed.is_active and feed.id in (feed_ids or ())]
        if feed_ids is not None and not feeds:
            return ""
        sources, rules = [feed.source for feed in feeds], self.rules(tuple(Use))
        result = run(self.path, sources, poll_all=False, out_dir=self.out_dir, rules=rules, progress=progress)
        self._update_index()
        if not result.crawl:
            return ""
        polled, new = result.crawl.summary["per_source_outputs"], result.crawl.summary["items_new"]
        failed = sum(each["crawl_status"] == "failed" for each in polled)
        why = f" {counted(failed, 'source')} failed, and Sources says why." if failed else ""
        return f"Polled {counted(len(polled), 'source')}: {counted(new, 'new entry', 'new entries')}.{why}"

    def retry(self, entry_id: str, progress: Progress) -> str:
        said = _retry(self, entry_id)
        self._update_index()
        return said

    def apply(self, host: str, progress: Progress) -> str:
        done = read_anew(self.path, self.rules(tuple(Use)), Scope((), (host,)), progress)
        entries = counted(done.changed + done.unchanged + done.failed, "entry", "entries")
        kept = f" {done.failed:,} gave no text, and kept what they had." if done.failed else ""
        return f"Applied the rule to {entries}: {done.changed:,} changed.{kept}"

    def _update_index(self) -> None:
        with self.reading() as (db, _):
            catch_up_if_built(db)


@dataclass
class OnStack:
    stack: str
    remote: "Stack"
    config: str | None
    flags: Mapping[str, object]
    has_copy: bool = False

    def rules(self, uses: Collection[Use] = ()) -> Rules:
        with self._reached() as remote:
            return replace(remote.rules(uses), flags=self.flags)

    def reading(self) -> AbstractContextManager[tuple[Database, Rules]]:
        if not self.has_copy:
            raise NotReady("The stack is being copied to this machine. A large one takes some minutes the first time.")
        return for_reading(None, self.config, self.stack, max_age_seconds=math.inf)

    @contextlib.contextmanager
    def subscriptions(self, *, writes: bool = False) -> Iterator[Subscriptions]:
        with self._reached() as remote:
            yield remote.subscriptions

    @contextlib.contextmanager
    def services(self) -> Iterator[Services]:
        with self._reached() as remote, remote.services(self.flags) as opened:
            yield opened

    def entry_id(self, record: Record) -> str:
        return record.key

    def latest_entry_at(self, db: Database, feed: Feed) -> datetime | None:
        return feed.new_entry_at

    def status(self) -> StatusReport:
        return api.status(stack=self.stack, config=self.config)

    def keep_up(self, progress: Progress) -> str:
        with for_reading(None, self.config, self.stack) as (db, _):
            self.has_copy = True
            catch_up_if_built(db)
        return ""

    def poll(self, feed_ids: Collection[str], progress: Progress) -> str:
        with self._reached() as remote:
            feeds = [feed for feed in remote.subscriptions.feeds() if feed.is_active and feed.id in feed_ids]
            for feed in feeds:
                remote.subscriptions.reschedule(feed, times.now())
        return f"The stack will poll {counted(len(feeds), 'source')} on its schedule's next turn."

    def retry(self, entry_id: str, progress: Progress) -> str:
        said = _retry(self, entry_id)
        self.keep_up(progress)
        return said

    @contextlib.contextmanager
    def _reached(self) -> Iterator["Stack"]:
        from feedmill.aws.stack import explained

        with explained():
            yield self.remote


Side = Laptop | OnStack


def index(side: Side, with_passages: bool, progress: Progress) -> str:
    with side.reading() as (db, _):
        (catch_up_passages if with_passages else catch_up)(db)
    return ""


def _retry(side: Side, entry_id: str) -> str:
    with side.services() as services:
        result = fetch_now(services, entry_id).attempt.result
        if isinstance(result, Failure):
            raise FeedmillError(hide_secrets(result.error, services.stores.feeds.feeds()))
    return "The text is here, but it is partial." if result.partial else "The text is here."
