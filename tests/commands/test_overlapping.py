"""Runs that overlap on one database."""

import contextlib
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import feedmill as api
from feedmill.local import locks as locking
from feedmill.local.locks import RUNNING, Locks
from feedmill.local.store import database
from feedmill.local.store.database import open_database
from feedmill.local.store.due import untried
from feedmill.local.store.feeds import SqliteFeeds
from support.command import PROGRAM, column, sql
from support.old_tools import old_database, old_entry
from support.sites import Answer
from support.writing import page, publish


def ready_titles():
    return column("SELECT title FROM entries JOIN entry_content ON entry_id = entries.id WHERE status = 'ready'")


def test_a_slow_site_holds_up_no_later_run(feedmill, new_site):
    slow, quick, is_stuck, may_answer = new_site(), new_site(), threading.Event(), threading.Event()
    slow_feed = publish(slow, *"abcdef")
    for name in "abcdef":
        slow.put(
            f"/posts/{name}", lambda _, name=name: is_stuck.set() or (may_answer.wait() and page(f"Report on {name}"))
        )
    with subprocess.Popen([*PROGRAM, "run", slow_feed, "--timeout", "300"], stdout=subprocess.DEVNULL) as first:
        try:
            assert is_stuck.wait(120)
            assert feedmill("run", publish(quick, "news")).code == 0
            assert ready_titles() == ["Report on news"]
            assert column("SELECT count(*) FROM entry_content") == [1], "what had to wait is still untried"
        finally:
            may_answer.set()
    assert (first.returncode, len(ready_titles())) == (0, 7)
    assert [len(slow.hits(f"/posts/{name}")) for name in "abcdef"] == [1] * 6
    assert len(list(Path().glob("crawls/*/manifest.json"))) == 2


def test_runs_at_once_do_each_thing_once_and_keep_a_sites_manners(feedmill, site):
    names = [f"{feed}{number}" for feed in "xyz" for number in range(4)]
    urls = [publish(site, *names[start : start + 4], path=f"/{start}.xml") for start in (0, 4, 8)]
    for name in names:
        site.put(f"/posts/{name}", Answer(page(f"Report on {name}"), delay=0.05))
    feedmill("feeds", "add", *urls)
    runs = [threading.Thread(target=api.run, args=[sources]) for sources in ([], [], urls[:1], urls[1:])]
    for run in runs:
        run.start()
    for run in runs:
        run.join()
    assert len(ready_titles()) == 12
    assert [len(site.hits(f"/posts/{name}")) for name in names] == [1] * 12
    assert site.most_open <= 2
    assert sum(file.read_text().count("\n## ") for file in Path().glob("crawls/*/*.md")) == 12
    assert sql("SELECT * FROM open_crawls") == []


def test_sync_waits_for_a_site_that_another_run_has(feedmill, site):
    feedmill.run(publish(site, "tides"))
    locks, lane = Locks(Path("feedmill.db")), f"pages at {site.host}"
    assert locks.take(lane)
    released = []
    threading.Timer(0.3, lambda: (released.append(time.time()), locks.release(lane))).start()
    assert feedmill("sync", "--force").fields["ready_unchanged"] == "1"
    assert site.hits("/posts/tides")[1].at > released[0]


def test_a_thread_that_cannot_start_ends_the_run_and_frees_its_locks(feedmill, site, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    url = publish(site, "tides")
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", refuse)
        done = feedmill("run", url)
    assert (done.code, "would not start a thread" in done.err) == (1, True)
    assert feedmill("prune", "--older-than", "9d", "--yes").code == 0
    assert feedmill.run(url).json["fulltext"]["ready_new"] == 1


@pytest.mark.parametrize("read", [untried, lambda db: SqliteFeeds(db).feeds()], ids=["entries", "feeds"])
def test_a_run_can_write_while_it_reads_though_another_has_written(feedmill, site, read):
    old_database(site.url("/feed"))
    for number in range(300):
        old_entry(f"Story {number}", site.url(f"/{number}"))
    feedmill("feeds", "add", *(site.url(f"/feed/{n}") for n in range(299)))
    with open_database(Path("feedmill.db")) as db:
        rows = read(db)
        next(rows)
        sql("UPDATE feeds SET feed_title = 'Theirs'")
        db.rows("UPDATE feeds SET feed_title = 'Ours'")
        assert len(list(rows)) == 299


def test_a_limit_per_host_may_be_of_any_size(feedmill, site):
    feedmill.run(publish(site, "tides"), "--per-host", 2**62)
    assert ready_titles() == ["Report on tides"]


@pytest.fixture
def suspend(monkeypatch):
    """Has another process take some locks, and then suspends it as Ctrl-Z does."""
    monkeypatch.setattr(locking, "_SILENT_SECONDS", 0.3)
    monkeypatch.setattr(locking, "_SECONDS_BETWEEN_BEATS", 0.02)
    script = """import pathlib, sys
from feedmill.local.locks import Locks
print(all(map(Locks(pathlib.Path("feedmill.db")).take, sys.argv[1:])), flush=True)
input()"""
    with contextlib.ExitStack() as holders:

        def start(*names):
            call = [sys.executable, "-c", script, *names]
            holder = holders.enter_context(subprocess.Popen(call, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            holders.callback(holder.kill)
            assert holder.stdout.readline() == b"True\n"
            holder.send_signal(signal.SIGSTOP)
            return holder

        yield start


def test_a_suspended_runs_requests_hold_up_no_others(feedmill, site, suspend):
    suspend(*(f"request to {site.host} {slot}" for slot in ("gate", 0, 1)))
    feedmill.run(publish(site, "tides"))
    assert ready_titles() == ["Report on tides"]


def test_what_a_suspended_run_holds_stays_due(feedmill, site, suspend):
    Path("feedmill.toml").write_text(f'[[deliver]]\nname = "hook"\nto = "{site.put("/in", Answer())}"')
    feedmill("feeds", "add", url := publish(site, "tides"))
    holder = suspend("feed 1", f"pages at {site.host}", "deliver hook")
    feedmill.run(publish(site, "locks", path="/other"))
    for call, code in [(["run", url], 1), (["sync"], 0), (["deliver"], 1)]:
        done = feedmill(*call)
        assert (done.code, "suspended" in done.out + done.err) == (code, True)
    holder.kill()
    holder.wait()
    feedmill("run")
    assert (len(ready_titles()), len(site.hits("/in"))) == (2, 2)


@pytest.mark.parametrize("lock", ["feeds at {}", "pages at {}", "deliver hook"])
def test_a_plain_run_says_that_it_left_work_to_a_suspended_one(feedmill, site, suspend, lock):
    Path("feedmill.toml").write_text(f'[[deliver]]\nname = "hook"\nto = "{site.put("/in", Answer())}"')
    feedmill("feeds", "add", publish(site, "tides"))
    suspend(lock.format(site.host))
    done = feedmill("run")
    assert (done.code, "suspended" in done.err) == (0, True)


def test_a_run_that_is_awake_is_not_called_suspended(feedmill, site):
    feedmill("feeds", "add", publish(site, "tides"))
    with Locks(Path("feedmill.db")).hold(f"pages at {site.host}"):
        done = feedmill("run")
    assert ("1 waiting" in done.out, "suspended" in done.err) == (True, False)


def test_pruning_and_running_do_not_wait_for_each_other_when_suspended(feedmill, site, suspend):
    feedmill.run(publish(site, "tides"))
    suspend(RUNNING)
    for done in (feedmill("run"), feedmill("prune", "--older-than", "9d", "--yes")):
        assert (done.code, "suspended" in done.err) == (1, True)


@pytest.mark.parametrize(("longest_wait", "code"), [(60, 0), (0.2, 1)])
def test_prune_waits_for_a_run_that_is_awake_but_not_for_ever(feedmill, site, monkeypatch, longest_wait, code):
    feedmill.run(publish(site, "tides"))
    monkeypatch.setattr(locking, "_SILENT_SECONDS", 1.5)
    monkeypatch.setattr(locking, "_MAX_WAIT_SECONDS", longest_wait)
    locks = Locks(Path("feedmill.db"))
    assert locks.take(RUNNING, is_shared=True)
    (run := threading.Timer(3, locks.release, [RUNNING])).start()
    done = feedmill("prune", "--older-than", "9d", "--yes")
    run.join()
    assert (done.code, "Waiting for another run" in done.err) == (code, True)


def test_a_writer_that_never_ends_is_waited_for_once(feedmill, site, monkeypatch):
    feedmill.run(publish(site, "tides"))
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0.1)
    with open_database(Path("feedmill.db")) as db, contextlib.closing(sqlite3.connect("feedmill.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        done = feedmill("run")
        with pytest.raises(sqlite3.OperationalError):
            db.rows("DELETE FROM origins")
        assert db.row("PRAGMA busy_timeout")[0] == 0
    assert (done.code, "suspended" in done.err) == (1, True)
