"""A database that the old tools made, and go on using."""

import json
import re
import sqlite3
from datetime import timedelta

import pytest

from support.command import column, sql, titles_in
from support.old_tools import old_content, old_database, old_entry
from support.writing import STARTED, item, page, publish, rss, story

OLD_TABLES = ("feeds", "entries", "entry_identities", "entry_content")


def stamp(age):
    return (STARTED - timedelta(hours=age)).strftime("%Y-%m-%dT%H:%M:%SZ")


def table(name):
    return sql('SELECT name, type, "notnull" FROM pragma_table_info(?)', name)


@pytest.fixture
def old(feedmill, site):
    """Stories 50 and 51 hours old: one ready and one untried."""
    url = site.url("/feed")
    old_database(url)
    old_content(old_entry("Report on a", site.url("/posts/a"), guid=site.url("/a"), published_at=stamp(51)), "Old text")
    old_entry("Report on b", site.url("/posts/b"), published_at=stamp(50))
    site.put("/feed", rss(story(site, "b", age=50, guid=None), story(site, "a", age=51, guid="a")))
    return url


def test_no_statement_needs_a_later_sqlite_than_debian_11_has(feedmill, site, monkeypatch):
    statements, connect = [], sqlite3.connect

    def traced(*arguments, **options):
        (connection := connect(*arguments, **options)).set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    for call in (["run", publish(site, "tides")], ["search", "tides"], ["status"], ["export"], ["digest"]):
        assert feedmill(*call).code == 0
    since_3_35 = re.compile(r"\b(RETURNING|MATERIALIZED|DROP COLUMN|STRICT|unixepoch|(RIGHT|FULL) JOIN)\b|->>")
    assert len(statements) > 100
    assert list(filter(since_3_35.search, statements)) == []


def test_ids_stay_nothing_is_doubled_and_ready_text_is_not_fetched_again(feedmill, site, old):
    before = sql("SELECT * FROM entries")
    assert feedmill("run", "--json").json["items_new"] == 0
    assert sql("SELECT * FROM entries") == before
    assert (site.hits("/posts/a"), len(site.hits("/posts/b"))) == ([], 1)
    assert column("SELECT content_text FROM entry_content WHERE entry_id = 1") == ["Old text"]


def test_an_adopted_feed_takes_all_that_is_newer_and_none_of_the_archive(feedmill, site, old):
    newer = [item(f"New {n}", age=n) for n in range(1, 21)]
    site.put("/feed", rss(*newer, story(site, "b", age=50, guid=None), item("Archive", age=900)))
    assert feedmill("run", "--json").json["items_new"] == 20
    assert "Archive" not in column("SELECT title FROM entries")


def test_an_entry_that_another_tool_inserts_later_is_picked_up_once(feedmill, site, old):
    feedmill("run")
    old_entry("Report on c", site.url("/posts/c"), guid=site.url("/c"))
    site.put("/feed", rss(story(site, "d"), story(site, "c", guid="c")))
    assert titles_in(feedmill.run().markdown()) == ["Report on d"]
    assert column("SELECT title FROM entries") == [f"Report on {name}" for name in "abcd"]
    assert column("SELECT status FROM entry_content") == ["ready"] * 4


def test_our_rows_fill_the_old_columns_with_the_old_keys(feedmill, site):
    link = site.put("/1?a=1", page("Tides"))
    items = [
        item("Tides", f"{link}&utm_source=x#top", guid="one", description="<p>Sum</p>", category="sea", author="Ann"),
        item("Opaque", guid=None, age=2, extra='<guid isPermaLink="false">two</guid>'),
        item("No guid", site.url("/3"), guid=None, age=3),
        item("Nothing", age=4),
    ]
    url = site.put("/feed", rss(*items, headers={"ETag": "e"}))
    feedmill.run(url)
    tides, *others = sql("SELECT * FROM entries ORDER BY id DESC")
    assert [row["dedupe_key"] for row in others[:2]] == [f"guid:{url}:two", f"url:{site.url('/3')}"]
    assert others[2]["dedupe_key"].startswith("hash:")
    assert None not in tides.values()
    assert (tides["dedupe_key"], tides["canonical_url"]) == (f"guid:{url}:{site.url('/one')}", link)
    assert (tides["summary"], json.loads(tides["categories"]), tides["published_at"]) == ("Sum", ["sea"], stamp(1))
    assert column("SELECT key_value FROM entry_identities WHERE entry_id = ? ORDER BY key_type", tides["id"]) == [
        *(link, f"{url}:{site.url('/one')}", f"guid:{site.url('/one')}")
    ]
    assert sql(
        "SELECT feed_title, etag, last_status, last_error FROM feeds WHERE last_success_at = last_checked_at"
    ) == [{"feed_title": "Harbour News", "etag": "e", "last_status": 200, "last_error": None}]


def test_old_tables_only_gain_nullable_columns_that_a_join_can_tell_apart(feedmill, site, old):
    sql("ALTER TABLE entry_content DROP COLUMN next_retry_at")
    before = {name: table(name) for name in OLD_TABLES}
    feedmill("run")
    added = {name: table(name)[len(before[name]) :] for name in OLD_TABLES}
    assert all(table(name)[: len(before[name])] == before[name] for name in OLD_TABLES)
    assert not any(each["notnull"] for columns in added.values() for each in columns)
    assert "next_retry_at" in [each["name"] for each in added["entry_content"]]
    assert not {each["name"] for each in added["entry_content"]} & {each["name"] for each in table("entries")}


def test_a_file_of_ours_has_the_old_tools_columns(feedmill, site):
    old_database("http://a.example/", db="old.db")
    feedmill.run(publish(site, "a"))
    for name in OLD_TABLES:
        theirs = sql('SELECT name, type, "notnull" FROM pragma_table_info(?)', name, db="old.db")
        assert table(name)[: len(theirs)] == theirs


def test_the_old_tools_can_go_on_writing_and_deleting(feedmill, site):
    feedmill.run(publish(site, "a"))
    old_content(1, "Rewritten")
    old_content(old_entry("Theirs", site.url("/theirs")), "Their text")
    assert feedmill("list-content").out.count("\tready\t") == 2
    sql("DELETE FROM entries WHERE id = 1")
    assert (feedmill("sync", "--force").fields["checked"], feedmill.run().code) == ("1", 0)


def test_the_markup_in_an_old_summary_is_no_evidence_against_a_page(feedmill, site):
    old_database(site.url("/feed"))
    summary = '<a href="https://aggregator.example/threads/item" class="external discussion">Comments</a>'
    old_entry("Quite another wording", site.put("/1", page("Tides")), summary=summary)
    assert feedmill("sync").fields["ready_new"] == "1"


@pytest.mark.parametrize("statement", ["DELETE FROM entry_content", "DROP TABLE entry_content"])
def test_an_entry_whose_row_another_tool_removes_is_untried_again(feedmill, site, statement):
    feedmill.run(publish(site, "a", "b"))
    sql(statement)
    assert feedmill("sync").fields["ready_new"] == "2"
    sql("INSERT OR REPLACE INTO entries SELECT * FROM entries")
    assert feedmill("sync").fields["checked"] == "0"
