"""Calls the `feedmill` command in an empty folder, and looks at what it left there."""

import contextlib
import ctypes
import json
import os
import sqlite3
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from feedmill.cli.main import main

PROGRAM = [sys.executable, "-m", "feedmill"]
"""For tests that need a process of its own."""
_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, _CAP_DAC_READ_SEARCH = 24, 1, 2


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def manifest(self):
        """Of a call that printed a summary."""
        return json.loads(Path(self.json["manifest_path"]).read_text())

    def markdown(self, index=0):
        return Path(self.json["per_source_outputs"][index]["raw_output_path"]).read_text()

    @property
    def fields(self):
        """Of an `FT_..._OK name=value ...` line."""
        return dict(pair.split("=", 1) for pair in self.out.split()[1:] if "=" in pair)


class Command:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return Done(code, *self._capsys.readouterr())

    def run(self, *arguments):
        """`feedmill run --json`. With no source, it polls every subscription."""
        return self("run", "--json", *(arguments or ["--all"]))


def sql(statement, *parameters, db="feedmill.db"):
    """Run one statement as another tool would, and return its rows as dicts. An insert gives the new id."""
    with contextlib.closing(sqlite3.connect(db)) as connection, connection:
        connection.row_factory = sqlite3.Row
        cursor = connection.execute(statement, parameters)
        return [{"id": cursor.lastrowid}] if statement.startswith("INSERT") else [dict(row) for row in cursor]


def column(statement, *parameters, db="feedmill.db"):
    return [next(iter(row.values())) for row in sql(statement, *parameters, db=db)]


def titles_in(markdown):
    return [line.removeprefix("## ") for line in markdown.splitlines() if line.startswith("## ")]


def bound_by_modes(*arguments):
    """The command in a process that file modes bind, even if it is root's."""

    def forgo_override():
        for capability in (_CAP_DAC_OVERRIDE, _CAP_DAC_READ_SEARCH) if os.geteuid() == 0 else ():
            assert ctypes.CDLL(None).prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0) == 0

    done = subprocess.run(
        [*PROGRAM, *map(str, arguments)], preexec_fn=forgo_override, capture_output=True, text=True, check=False
    )
    return Done(done.returncode, done.stdout, done.stderr)
