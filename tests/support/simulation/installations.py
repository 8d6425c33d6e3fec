"""A laptop under cron, and a stack on its schedule."""

import contextlib
import io
import sqlite3
from datetime import timedelta
from unittest import mock

from botocore.client import BaseClient

from feedmill.aws import clients
from feedmill.cli.main import main
from feedmill.local.store.database import Database
from support.stack import deployed

KEPT = timedelta(days=10)
_TICK = timedelta(minutes=5)
_MOST_TICKS_IN_A_ROW = 8


def _counted(machine, owner, name):
    call = getattr(owner, name)
    return mock.patch.object(owner, name, lambda *given, **named: machine.use_storage() or call(*given, **named))


class Laptop:
    has_own_clock = True

    def __init__(self, folder):
        self._db, self._crawls = folder / "feedmill.db", folder / "crawls"

    @contextlib.contextmanager
    def installed(self, machine):
        self._command("feeds", "add", *(site.feed_url for site in machine.sites.values()))
        with _counted(machine, Database, "rows"), _counted(machine, Database, "transaction"):
            yield

    def work(self):
        self._command("run", "--out-dir", self._crawls)

    def prune(self):
        self._command("prune", "--older-than", f"{KEPT.days}d", "--yes", "--out-dir", self._crawls)

    def entries(self):
        with contextlib.closing(sqlite3.connect(self._db)) as db:
            return db.execute(
                "SELECT e.id, url, c.content_hash FROM entries e LEFT JOIN entry_content c ON entry_id = e.id"
            ).fetchall()

    def stored_bytes(self):
        return sum(path.stat().st_size for path in [self._db, *self._crawls.glob("*/*")])

    def _command(self, *arguments):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as said:
            assert main([*map(str, arguments), "--db", str(self._db)]) == 0 or "feed failed" in said.getvalue()


class Stack:
    has_own_clock = False

    @contextlib.contextmanager
    def installed(self, machine):
        self._machine = machine
        urls = " ".join(site.feed_url for site in machine.sites.values())
        with (
            deployed(FeedUrls=urls, TextRetentionDays=KEPT.days) as self._aws,
            _counted(machine, BaseClient, "_make_api_call"),
        ):
            yield

    def work(self):
        """Ticks that would find nothing due are left out. A function that dies takes its messages with it."""
        for _ in range(_MOST_TICKS_IN_A_ROW):
            self._aws.tick()
            self._machine.now += _TICK
            soon = f"{self._machine.now:%Y-%m-%dT%H:%M:%SZ}"
            if not any(item.get("due_at", "never") <= soon for item in self._aws.items()):
                return

    def prune(self):
        """As DynamoDB does with items whose time to live is over."""
        for item in self._aws.items():
            if item.get("ttl", float("inf")) < self._machine.now.timestamp():
                key = {name: {"S": item[name]} for name in ("pk", "sk")}
                clients.dynamodb().delete_item(TableName=self._aws.config.table.name, Key=key)

    def entries(self):
        states = (item for item in self._aws.items() if item["sk"] == "state")
        return [
            ((each["entry_id"], each["first_seen_at"]), each["source_url"], each.get("content_hash")) for each in states
        ]

    def stored_bytes(self):
        return len(repr(self._aws.items()))
