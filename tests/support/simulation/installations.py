"""A laptop under cron and a stack on its schedule, each with a user who reads what it collects."""

import contextlib
import gzip
import io
import json
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import starmap
from typing import NamedTuple
from unittest import mock

from botocore.client import BaseClient
from moto.core import DEFAULT_ACCOUNT_ID
from moto.dynamodb import dynamodb_backends

from dev import template
from feedmill.aws import clients, telemetry
from feedmill.aws.store.keys import text_key
from feedmill.chunks import chunks
from feedmill.cli.main import main
from feedmill.local.store.database import Database
from feedmill.rules import secrets
from feedmill.settings import ExportFormat
from support.simulation.quicker_moto import quicker_moto
from support.stack import again, deployed

KEPT = timedelta(days=10)
_TICK = timedelta(minutes=5)
_MOST_TICKS_IN_A_ROW = 8
_GZIP_MARK = b"\x1f\x8b"


class StoredEntry(NamedTuple):
    id: object
    url: str
    title: str
    text: str | None
    revision: int


class Installation:
    def __init__(self, folder):
        self._folder, self._db, self._out = folder, folder / "feedmill.db", folder / "out"
        self._out.mkdir()
        self._printed = []
        self.digested = []
        """Each story of each `digest --since last`."""
        self.exported = []
        """Each entry of each `export --since last`."""

    def read(self):
        with _without_config():
            digest = json.loads(self._command("digest", "--since", "last", "--max-tokens", 10**7, "--json"))
            self.digested += digest["stories"]
            self.exported += map(json.loads, self._command("export", "--since", "last").splitlines())

    def look_around(self):
        """Has the other commands say what they know, so that a secret can be looked for there."""
        with _without_config():
            for form in ExportFormat:
                self._command("export", "--with-failed", "--format", form.value, "--out", self._out / form.value)
            for command in ("status", "feeds list", "feeds export", "search international", "ask international"):
                self._command(*command.split())
            for line in self._command("export").splitlines()[-3:]:
                self._command("show", json.loads(line)["key"], "--revisions")

    def take_outputs(self):
        """Returns what was printed since the last call, and each file that is there with its name."""
        printed, self._printed = self._printed, []
        return [*printed, *(_as_output(path, path.read_bytes()) for path in self._out.rglob("*") if path.is_file())]

    def archived(self):
        """The archive's entries, oldest first, or None if there is no archive."""

    def _command(self, *arguments):
        (code,), out, err = self._at_once([*arguments, "--db", self._db])
        assert code == 0, err
        return out

    def _at_once(self, *commands):
        with (
            contextlib.redirect_stdout(io.StringIO()) as out,
            contextlib.redirect_stderr(io.StringIO()) as err,
            ThreadPoolExecutor() as threads,
        ):
            try:
                codes = list(threads.map(main, [list(map(str, command)) for command in commands]))
            finally:
                self._printed += [out.getvalue(), err.getvalue()]
        return codes, out.getvalue(), err.getvalue()

    def _backfill(self, source, *where):
        """Says whether it read all of the source's past."""
        _, out, _ = self._at_once(["backfill", source, "--json", *where])
        return json.loads(out or "{}").get("faults") == []


class Laptop(Installation):
    has_own_clock = True

    @contextlib.contextmanager
    def installed(self, machine, sources, config, variables):
        (self._folder / "rules.toml").write_text(config)
        self._where = ["--db", self._db, "--config", self._folder / "rules.toml"]
        self._command("feeds", "add", *sources)
        with (
            mock.patch.dict(os.environ, variables),
            _counted(machine, Database, "rows"),
            _counted(machine, Database, "transaction"),
        ):
            yield

    def work(self, runs):
        codes, _, err = self._at_once(*[["run", "--out-dir", self._out, *self._where]] * runs)
        assert not any(codes) or "feed failed" in err, err

    def backfill(self, source):
        return self._backfill(source, *self._where)

    def prune(self):
        self._command("prune", "--older-than", f"{KEPT.days}d", "--yes", "--out-dir", self._out)

    def entries(self):
        with contextlib.closing(sqlite3.connect(self._db)) as db:
            rows = db.execute(
                """SELECT e.id, url, title, content_text, revision
                FROM entries e LEFT JOIN entry_content ON entry_id = e.id"""
            )
            return [StoredEntry(*row) for row in rows]

    def stored_bytes(self):
        return sum(path.stat().st_size for path in [self._db, *self._out.glob("2*/*")])


class Stack(Installation):
    has_own_clock = False

    @contextlib.contextmanager
    def installed(self, machine, sources, config, variables):
        self._machine = machine
        with deployed(FeedUrls=" ".join(sources), TextRetentionDays=KEPT.days, EnableArchive="true") as self._aws:
            self._aws.push(config, **variables)
            with (
                _counted(machine, BaseClient, "_make_api_call"),
                mock.patch.object(telemetry.log.registered_handler, "stream", self._aws.printed),
                quicker_moto(),
            ):
                yield

    def work(self, runs):
        """Ticks that would find nothing due are left out. A function that dies takes its messages with it.

        Here runs overlap as SQS makes them: each message comes more than once.
        """
        for _ in range(_MOST_TICKS_IN_A_ROW):
            self._aws.dispatch()
            for function in template.QUEUES:
                while records := self._aws.take(function):
                    self._printed += [record["body"] for record in records if function == "fulltext"]
                    for batch in chunks(records, 10):
                        for copy in [batch, again(batch)][:runs]:
                            assert self._aws.deliver(function, copy) == []
            self._machine.now += _TICK
            soon = f"{self._machine.now:%FT%TZ}"
            if not any(item.get("due_at", "never") <= soon for item in self._items()):
                return

    def backfill(self, source):
        return self._backfill(source, "--stack", self._aws.name)

    def read(self):
        self._aws.invoke("archive", {})
        with _without_config():
            self._command("pull", "--stack", self._aws.name)
        super().read()

    def look_around(self):
        super().look_around()
        with _without_config():
            self._at_once(["status", "--stack", self._aws.name], ["feeds", "list", "--stack", self._aws.name])
        self._printed += [self._aws.printed.getvalue(), *starmap(_as_output, self._aws.files().items())]

    def archived(self):
        files = sorted(self._aws.files("archive/").items())
        return [json.loads(line) for _, data in files for line in gzip.decompress(data).splitlines()]

    def prune(self):
        """As DynamoDB does with items whose time to live is over."""
        for item in self._items():
            if float(item.get("ttl", "inf")) < self._machine.now.timestamp():
                key = {name: {"S": item[name]} for name in ("pk", "sk")}
                clients.dynamodb().delete_item(TableName=self._aws.config.table.name, Key=key)

    def entries(self):
        items = self._items()
        texts = {(item["pk"], item["sk"]): item["content_text"] for item in items if "content_text" in item}
        return [
            StoredEntry(
                (state["entry_id"], state["ttl"]),
                state["source_url"],
                state.get("title"),
                texts[text_key(state["entry_id"], state["content_hash"])] if "content_hash" in state else None,
                int(state.get("text_revision", 1)),
            )
            for state in items
            if state["sk"] == "state"
        ]

    def stored_bytes(self):
        return len(repr(self._items()))

    def _items(self):
        """Looks into moto, since a scan after every tick would take longer than the tick."""
        table = dynamodb_backends[DEFAULT_ACCOUNT_ID]["us-east-1"].get_table(self._aws.config.table.name)
        return [{name: typed.value for name, typed in item.attrs.items()} for item in table.all_items()]


def _as_output(name, data):
    return f"{name}\n{(gzip.decompress(data) if data.startswith(_GZIP_MARK) else data).decode()}"


def _counted(machine, owner, name):
    call = getattr(owner, name)
    return mock.patch.object(owner, name, lambda *given, **named: machine.use_storage() or call(*given, **named))


def _without_config():
    """A reader is a process of its own, which has not seen the config's secrets."""
    return mock.patch.dict(secrets._of_configs, clear=True)
