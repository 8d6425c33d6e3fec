"""What a person reads says what happened in words."""

import re
from pathlib import Path

import pytest

from feedmill.text.error_wording import explained, in_words
from support.writing import item, page, rss

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def feed(site):
    return site.put("/feed", rss(item("Tides", site.put("/1", page("Tides"))), item("Lost", site.url("/lost"))))


def test_each_command_says_what_a_failure_means(feedmill, site, feed):
    lost, words = site.url("/lost"), "http_error:404 (the site says that the page does not exist)"
    assert words in feedmill("run", feed).err
    assert words in feedmill("status").out
    assert words in feedmill("show", lost).out
    assert words in feedmill("get", lost).err


def test_each_documented_error_has_words():
    table = (DOCS / "formats.md").read_text().partition("| `last_error` |")[2].partition("\n\n")[0]
    codes = [code for row in table.splitlines()[1:] for code in re.findall(r"`([^`]+)`", row.split("|")[1])]
    assert len(codes) > 20
    assert [code for code in codes if not in_words(code)] == []


def test_an_error_that_another_tool_stored_is_shown_as_it_is():
    assert explained("Connection reset") == "Connection reset"


def test_sync_adds_a_sentence_for_a_person_and_none_for_a_script(feedmill, site, feed):
    feedmill("run", feed)
    done = feedmill("sync", "--force", "--host", site.host)
    assert done.err.endswith("Tried 2 entries: 1 did not change, 1 failed.\n")
    assert re.fullmatch(r"FT_SYNC_OK checked=2 .*\n", done.out)
    assert "Tried" not in feedmill("sync", "--force").err


def test_a_missing_database_is_called_missing(feedmill):
    assert "feedmill.db does not exist yet" in feedmill("status").err


def test_a_call_without_a_command_says_where_they_are_listed(feedmill):
    done = feedmill()
    assert (done.code, "`feedmill --help` lists the commands" in done.err) == (2, True)
