"""An entry's key, and finding an entry by it or by its URL."""

import json
import re

import pytest

from support.command import sql
from support.old_tools import four_column_database, old_content, old_database, old_entry
from support.writing import publish

FEED = "https://harbour.example/feed"


def keys(feedmill, *where):
    lines = feedmill("export", "--with-failed", *where).out.splitlines()
    return {entry["title"]: entry["key"] for entry in map(json.loads, lines)}


def test_an_entry_has_one_key_whoever_stored_it(feedmill, site):
    feed = publish(site, "tides")
    feedmill.run(feed)
    (entry,) = feedmill("search", "tides", "--json").json
    old_database(feed, db="old.db")
    old_entry(entry["title"], entry["url"] + "?utm_source=rss", db="old.db")
    assert re.fullmatch("[0-9a-f]{24}", entry["key"])
    assert keys(feedmill, "--db", "old.db") == {entry["title"]: entry["key"]}
    assert feedmill("digest", "--json").json["stories"][0]["key"] == entry["key"]
    assert feedmill("get", entry["url"], "--save", "--json").json["key"] == entry["key"]
    assert feedmill("show", entry["key"].upper(), "--json").json["id"] == entry["id"]


def test_old_entries_that_share_a_page_or_have_none_get_keys_of_their_own_that_last(feedmill):
    old_database(FEED)
    first = old_entry("First", "https://harbour.example/today", guid="1")
    keys(feedmill)
    old_entry("Second", "https://harbour.example/today", guid="2")
    old_entry("Third", "http://harbour.example/today")
    old_entry("Fourth", None)
    before = keys(feedmill)
    assert len(set(before.values())) == 4
    assert [feedmill("show", key, "--json").json["title"] for key in before.values()] == list(before)
    sql("DELETE FROM entries WHERE id = ?", first)
    assert feedmill("show", before.pop("First")).code == 1
    assert keys(feedmill) == before


def test_a_table_of_four_columns_has_keys_too(feedmill):
    four_column_database(("One", "https://harbour.example/1"), ("Two", "https://harbour.example/1"))
    assert feedmill("show", keys(feedmill)["Two"], "--json").json["title"] == "Two"


@pytest.mark.parametrize(
    ("url", "title"),
    [
        ("https://harbour.example/tides", "Tides"),
        (" http://HARBOUR.example/tides?utm_medium=mail#top ", "Tides"),
        ("https://harbour.example/log#monday", "Monday"),
        ("https://harbour.example/log#tuesday", "Tuesday"),
        ("https://paper.example/2026/tides", "Tides"),
        ("https://paper.example/2026/tide", None),
    ],
)
def test_show_takes_a_url(feedmill, url, title):
    old_database(FEED)
    old_content(old_entry("Tides", "https://harbour.example/tides"), "High water is at noon.")
    sql("UPDATE entry_content SET final_url = 'https://paper.example/2026/tides?utm_source=feed'")
    old_entry("Monday", "https://harbour.example/log#monday", guid="1")
    old_entry("Tuesday", "https://harbour.example/log#tuesday", guid="2")
    done = feedmill("show", url, "--json")
    assert done.json["title"] == title if title else "there is no entry with the URL" in done.err
