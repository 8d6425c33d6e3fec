"""A database that we may not write to, with the file modes that say so."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from support.command import bound_by_modes
from support.writing import publish


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("was_indexed", [False, True])
@pytest.mark.parametrize("copied", [[], ["-wal"], ["-wal", "-shm"]], ids=["closed", "log", "log and index"])
def test_a_backup_in_a_read_only_folder_is_read_whole_and_left_alone(feedmill, site, copied, was_indexed):
    feedmill.run(publish(site, "herons"))
    if was_indexed:
        feedmill("search", "herons")
    (backup := Path("backup")).mkdir()
    with contextlib.closing(sqlite3.connect("feedmill.db")) as other:
        if copied:
            other.execute("SELECT count(*) FROM entries").fetchall()  # What follows now stays in the log.
        feedmill.run(publish(site, "otters", "herons"))
        for suffix in ["", *copied]:
            Path(shutil.copy(f"feedmill.db{suffix}", backup)).chmod(0o444)
    backup.chmod(0o555)
    before = contents(backup)

    for call in (["search", "otters"], ["show", 2], ["digest"], ["list-content"], ["status"]):
        done = bound_by_modes(*call, "--db", backup)
        assert (done.code, done.err, "Report on otters" in done.out or "2 ready" in done.out) == (0, "", True)
    done = bound_by_modes("export", "--since", "last", "--db", backup)
    assert (done.code, done.out.count("\n"), "bookmark cannot move" in done.err) == (0, 2, True)
    assert contents(backup) == before


@pytest.mark.parametrize("call", [["run"], ["prune", "--older-than", "0d", "--yes"], ["deliver"]])
def test_a_refused_write_leaves_nothing_that_blocks_the_next(feedmill, site, call):
    feedmill.run(publish(site, "herons"))
    Path("feedmill.db").chmod(0o444)
    done = bound_by_modes(*call)
    assert (done.code, "is read-only" in done.err) == (1, True)
    Path("feedmill.db").chmod(0o644)
    assert bound_by_modes(*call).code == 0
