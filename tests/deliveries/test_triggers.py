from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from feedmill.deliveries.kinds import EVENT_BUS
from feedmill.deliveries.triggers import news_for
from feedmill.model import Entry, Heading, Item, Source, Status, TextRow
from feedmill.rules.values import Destination
from feedmill.settings import TextFormat

NOW = datetime(2026, 3, 1, tzinfo=UTC)
ENTRY = Entry("", Item(Heading(link="https://news.example/1", title="Tides"), summary="A spring tide"), id="1")
FEEDS = [Source("https://news.example/feed", domain="Coast")]
FAILED = TextRow(Status.FAILED, ENTRY.url, NOW, NOW, NOW, last_error="timeout", retry_count=1)
PUT_OFF = replace(FAILED, retry_count=0, next_retry_at=NOW + timedelta(hours=1))
READY = TextRow(Status.READY, ENTRY.url, NOW, NOW, NOW, text="High water at noon")
EDITED = replace(READY, text="High water at one")


def types(before, after, entry=ENTRY, is_taken_back=False, **table):
    destination = Destination("hook", "https://hooks.example", **table)
    news = news_for([destination], entry, FEEDS, before, after, is_taken_back=is_taken_back)
    return " ".join(kind.removeprefix("entry.") for each in news for kind in each.types)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (None, READY, "ready"),
        (None, FAILED, "failed"),
        (None, PUT_OFF, ""),
        (PUT_OFF, FAILED, "failed"),
        (FAILED, replace(FAILED, retry_count=2), ""),
        (FAILED, READY, "ready"),
        (READY, READY, ""),
        (READY, EDITED, ""),
        (READY, replace(EDITED, revision=2), "updated"),
        (READY, replace(READY, last_error="timeout", retry_count=1), ""),
        (replace(READY, partial="timeout"), EDITED, "ready"),
        (READY, FAILED, "retracted failed"),
    ],
)
def test_what_a_change_of_row_is_worth(before, after, expected):
    assert types(before, after) == expected


def test_a_wall_that_gives_way_to_the_feeds_text_is_retracted_first():
    assert types(READY, EDITED, is_taken_back=True) == "retracted ready"


def test_backfill_is_no_news():
    assert types(None, READY, replace(ENTRY, is_backfill=True)) == ""


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (None, READY, ["entry.ready"]),
        (READY, EDITED, ["entry.ready"]),
        (READY, FAILED, ["entry.retracted"]),
        (None, FAILED, []),
        (READY, READY, []),
    ],
)
def test_the_event_bus_hears_of_every_change_of_text_even_in_backfill(before, after, expected):
    (news,) = news_for([EVENT_BUS], replace(ENTRY, is_backfill=True), FEEDS, before, after)
    assert news.types == expected


def test_a_match_is_on_the_text_or_else_the_summary():
    assert [types(None, row, match="noon") for row in (READY, EDITED, FAILED)] == ["ready", "", ""]
    assert types(None, FAILED, match="spring") == "failed"
    assert [types(EDITED, replace(READY, revision=number), match="noon") for number in (1, 2)] == ["", "ready"]
    assert [types(row, FAILED, match="noon") for row in (READY, EDITED)] == ["retracted", ""]


def test_a_match_does_not_see_markdowns_addresses():
    row = replace(READY, text="It [said so](https://a.example/zeppelin) before.", text_format=TextFormat.MARKDOWN)
    assert [types(None, row, match=query) for query in ("zeppelin", '"so before"')] == ["", "ready"]


def test_an_alert_says_which_words_matched_and_where():
    destination = Destination("hook", "https://hooks.example", match='tide* ("at noon" OR dusk) url:news -moon')
    (news,) = news_for([destination], ENTRY, FEEDS, None, READY)
    places = {term["words"]: term["in"] for term in news.matched["terms"]}
    assert places == {"tide*": ["title"], "at noon": ["text"], "news": ["url"]}
    assert news.matched["snippet"] == "High water at noon"


def test_a_feed_or_a_folder_narrows_it():
    assert [types(None, READY, folders=(name,)) for name in ("coast", "Hills")] == ["ready", ""]
    assert [types(None, READY, feeds=(url,)) for url in (FEEDS[0].url, "https://other.example")] == ["ready", ""]
