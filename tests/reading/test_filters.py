import json
import subprocess
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from subprocess import PIPE

import pytest

from feedmill.errors import BadInput
from feedmill.local.store.database import database_path, open_database
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.reading import export
from feedmill.reading.bookmarks import Reader, move_bookmark, take_batch
from feedmill.reading.filters import Filters
from feedmill.text.periods import read_past
from support.command import PROGRAM, sql, titles_in
from support.writing import publish

NOW = datetime(2026, 12, 25, 12, tzinfo=UTC)


@pytest.fixture
def exported(feedmill):
    def titles(*flags):
        done = feedmill("export", *flags)
        assert done.code == 0, done.err
        return [json.loads(line)["title"] for line in done.out.splitlines()]

    return titles


@pytest.mark.parametrize(
    "typed",
    [
        *("36h", "36 Hours", "1.5d", "2160min", "36 hours ago", "yesterday"),
        *("2026-12-24", "2026/12/24", "20261224", "24.12.2026", "12/24/2026", "24 dec 2026", "2026-12-24T01:00+01:00"),
    ],
)
def test_a_time_may_be_spelt_in_many_ways(typed):
    assert read_past(typed, NOW, "--since") == datetime(2026, 12, 24, tzinfo=UTC)


@pytest.mark.parametrize("typed", ["", "7", "3600", "soon", "-3d", "3 parsecs", "2026-13-45"])
def test_what_is_no_time_is_refused(typed):
    with pytest.raises(BadInput, match="--since takes a span such as 24h"):
        read_past(typed, NOW, "--since")


def test_an_ambiguous_date_names_both_readings():
    with pytest.raises(BadInput, match="2026-03-04 or 2026-04-03"):
        read_past("3/4/2026", NOW, "--since")


def test_since_goes_by_when_we_got_the_text(shelf, exported):
    shelf.add("Stale", hours_ago=30)
    shelf.set_text(shelf.add("Retried", None, hours_ago=50), "Text at last.")
    shelf.add("Backdated")
    sql("UPDATE entries SET published_at = '2001-01-01T00:00:00Z'")
    assert exported("--since", "24h") == ["Retried", "Backdated"]
    assert len(exported("--since", "99999999y")) == 3
    assert shelf.found("stale OR retried", "--since", "24h") == ["Retried"]


@pytest.mark.parametrize(
    "typed", ["Daily Tide", "daily tide", "https://daily-tide.example/feed", "daily-tide.example/feed/", "tide"]
)
def test_a_feed_is_named_as_people_would_type_it(shelf, exported, typed):
    shelf.add("Other", feed="Daily Mill")
    shelf.add("Wanted", feed="Daily Tide")
    assert exported("--feed", typed) == ["Wanted"]


@pytest.mark.parametrize(
    ("flag", "typed", "message"),
    [("--feed", "weekly", "no feed has"), ("--feed", "daily", "could be any of"), ("--folder", "x", "none has one")],
)
def test_a_name_that_picks_no_feed_is_an_error(feedmill, shelf, flag, typed, message):
    shelf.feed("Daily Mill")
    shelf.feed("Daily Tide")
    done = feedmill("digest", flag, typed)
    assert (done.code, done.out) == (2, "")
    assert message in done.err


def test_a_folder_is_a_lists_third_column_and_no_login_is_shown(feedmill, new_site, tmp_path, exported):
    private = publish(new_site(), "tides").replace("://", "://ann:secret@")
    (tmp_path / "list.tsv").write_text(f"Sea\t{private}\tScience\nLand\t{publish(new_site(), 'roads')}\tlocal\n")
    feedmill.run("list.tsv")
    assert exported("--folder", "science") == exported("--feed", private) == ["Report on tides"]
    assert len(exported("--folder", "science", "--folder", "local")) == 2
    assert exported("--folder", "science", "--feed", "Land") == []
    assert "secret" not in feedmill("export").out + feedmill("digest", "--json").out


def test_match_and_exclude_are_search_queries(shelf, exported):
    for title in ("Otters", "Otters and eels", "Herons"):
        shelf.add(title)
    assert exported("--match", "otters", "--exclude", "eels") == ["Otters"]
    assert exported("--match", "eels", "--match", "herons") == ["Otters and eels", "Herons"]
    assert exported("--match", "-otters") == ["Herons"]


def test_last_has_no_gap_and_no_repeat_even_within_a_second(shelf, exported):
    shelf.add("First")
    failed = shelf.add("Retried", None)
    assert exported("--since", "last") == ["First"]
    shelf.add("Backdated", hours_ago=500)
    shelf.set_text(failed, "Text at last.")
    assert exported("--since", "last") == ["Backdated", "Retried"]
    assert exported("--since", "last") == []


def test_each_command_and_set_of_filters_has_its_own_last(feedmill, shelf, exported):
    shelf.add("Otters")
    assert exported("--since", "last", "--feed", "Harbour", "--match", "otters") == ["Otters"]
    assert exported("--since", "last", "--match", "Otters", "--feed", "harbour") == []
    assert exported("--since", "last") == ["Otters"]
    assert titles_in(feedmill("digest", "--since", "last").out) == ["Otters"]


@pytest.mark.parametrize("command", ["export", "digest"])
@pytest.mark.parametrize("look", [[], ["--since", "24h"]])
def test_only_since_last_moves_a_bookmark(feedmill, shelf, command, look):
    for title in ("Otters", "Herons"):
        shelf.add(title)
        assert title in feedmill(command, *look).out
        assert title in feedmill(command, "--since", "last").out
        assert title not in feedmill(command, "--since", "last").out


def test_an_export_that_breaks_off_moves_nothing_and_leaves_the_old_file(feedmill, shelf, tmp_path, monkeypatch):
    def full_disk(records, out):
        out.write("half")
        raise OSError(28, "No space left on device")

    shelf.add("Story")
    (tmp_path / "out.jsonl").write_text("old")
    with monkeypatch.context() as patch:
        patch.setattr(export, "_write_jsonl", full_disk)
        done = feedmill("export", "--since", "last", "--out", "out.jsonl")
    assert (done.code, "out.jsonl: No space left" in done.err) == (1, True)
    assert (tmp_path / "out.jsonl").read_text() == "old"
    assert not list(tmp_path.glob("*partial"))
    assert "Story" in feedmill("export", "--since", "last").out


def test_a_folder_takes_in_those_within_it(feedmill, site, new_site, exported):
    inner = f'<outline text="Sea"><outline type="rss" xmlUrl="{publish(site, "tides")}"/></outline>'
    beside = f'<outline type="rss" xmlUrl="{publish(new_site(), "moons")}"/>'
    Path("list.opml").write_text(f'<opml><body><outline text="Science">{inner}{beside}</outline></body></opml>')
    feedmill.run("list.opml")
    assert feedmill("export", "--folder", "sea").json["feeds"][0]["folders"] == ["Science", "Sea"]
    assert len(exported("--folder", "science", "--since", "last")) == 2
    assert exported("--folder", "Science", "--since", "last") == []


def test_saved_pages_are_a_feed_to_filter_by_but_no_subscription(feedmill, shelf):
    shelf.add("Other")
    entry_id = shelf.add("Saved")
    with open_database(database_path(None)) as db:
        saved = SqliteFeeds(db).saved_pages(NOW)
    sql("UPDATE entries SET first_feed_id = ?1, last_feed_id = ?1 WHERE id = ?2", saved.id, entry_id)
    assert feedmill("export", "--feed", "saved").json["feeds"][0]["name"] == "Saved pages"
    assert feedmill("status", "--json").json["feeds"]["total"] == 1


@pytest.mark.parametrize("call", [["search", "x"], ["show", 1], ["digest"], ["export"], ["status"], ["mcp"]])
def test_every_reading_command_checks_its_config(feedmill, shelf, call):
    Path("bad.toml").write_text("[[rule]]\nwieght = 2\n")
    done = feedmill(*call, "--config", "bad.toml")
    assert (done.code, "weight" in done.err) == (2, True)


@pytest.mark.parametrize("call", [["export"], ["digest", "--max-tokens", "900000"]])
@pytest.mark.parametrize("is_killed", [False, True])
def test_overlapping_calls_give_each_entry_once_and_a_killed_one_loses_nothing(shelf, call, is_killed):
    for number in range(3):
        shelf.add(f"Story {number}", f"Word{number} " * 40_000)

    def start():
        return subprocess.Popen([*PROGRAM, *call, "--since", "last"], bufsize=0, stdout=PIPE, stderr=PIPE)

    with start() as first:
        assert first.stdout.read(1)  # It now waits for us to read on.
        with start() as second:
            assert second.stderr.readline().startswith(b"Waiting for another")
            if is_killed:
                first.kill()
            counts = [each.communicate()[0].count(b"Story ") for each in (first, second)]
    assert counts[1] == 3 if is_killed else counts == [3, 0]


def test_a_slow_reader_does_not_set_the_bookmark_back(shelf, exported):
    shelf.add("First")
    with open_database(database_path(None)) as db:
        slow = take_batch(db, Reader.EXPORT, Filters(since_last=True))
        shelf.add("Second")
        assert exported("--since", "last") == ["First", "Second"]
        move_bookmark(db, replace(slow, entry_ids=[]))
    assert exported("--since", "last") == []


@pytest.mark.parametrize(
    "call",
    [
        ["search", "tides", "--domain", "science"],
        ["search", "--max_tokens", "5", "tides"],
        ["search", "tides", "--Since=7d"],
        ["search", "--langauge=en"],
        ["ask", "why?", "--langauge", "en"],
        ["digest", "--langauge", "en"],
        ["export", "--langauge", "en"],
    ],
)
def test_an_unknown_flag_is_an_error_and_no_part_of_the_query(feedmill, shelf, call):
    done = feedmill(*call)
    assert done.code == 2
    assert next(each for each in call if each.startswith("--")) in done.err


def test_until_goes_by_the_same_time_as_since(feedmill, shelf, exported):
    for title, hours_ago in (("Old otters", 100), ("Middle otters", 60), ("New otters", 1)):
        shelf.add(title, hours_ago=hours_ago)
    assert exported("--until", "2d") == ["Old otters", "Middle otters"]
    assert shelf.found("otters", "--since", "3d", "--until", "2d") == ["Middle otters"]
    assert {each["title"] for each in feedmill("ask", "otter", "--until", "3d", "--json").json} == {"Old otters"}
    assert titles_in(feedmill("digest", "--until", "2d").out) == ["Middle otters"]
    assert feedmill("export", "--since", "2d", "--until", "3d").code == 2


def test_what_until_leaves_out_comes_in_the_next_batch(shelf, exported):
    shelf.add("New")
    shelf.add("Old", hours_ago=100)
    assert exported("--since", "last", "--until", "2d") == ["Old"]
    assert exported("--since", "last") == ["New"]


def test_language_goes_by_what_an_entry_states_or_else_by_its_words(feedmill, shelf, exported):
    shelf.add("English")
    shelf.add("Told", "Die Fähre fährt im Winter nur noch zweimal am Tag, weil der Hafen umgebaut wird. " * 4)
    stated = shelf.add("Stated", "Kurz.")
    feedmill("status")
    sql("UPDATE entry_content SET page_language = 'de-AT' WHERE entry_id = ?", stated)
    assert exported("--language", "DE", "--since", "last") == ["Told", "Stated"]
    assert len(exported("--since", "last")) == 3
    assert shelf.found("fahre", "--language", "en", "--language", "fr") == []
    assert feedmill("search", "--language", "German").code == 2
