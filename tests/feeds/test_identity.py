"""Identity across polls, from a feed's bytes to story keys."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from feedmill.feeds.identity import as_another_entry, page_story_key, recognise
from feedmill.feeds.memory import MAX_TRACKED, FeedMemory, LaterFormat
from feedmill.feeds.parsing.parse import parse_feed
from feedmill.model import AddResult, Correction, Heading, Item, NewEntry, Reply

FEED, SITE = "https://a.example/feed", "https://a.example"
MONDAY, FRIDAY = "2026-12-21T09:00:00Z", "2026-12-25T09:00:00Z"


def item(title, path=None, guid=None, date=None, body=None, extra=""):
    link = path and f"{SITE}{path}"
    parts = {"title": title, "link": link, "guid": guid, "pubDate": date, "description": body}
    return "".join(f"<{name}><![CDATA[{text}]]></{name}>" for name, text in parts.items() if text) + extra


class Feed:
    def __init__(self, packed_memory=b""):
        self.packed_memory = packed_memory

    def poll(self, *items, leaving=()):
        inner = "".join(f"<item>{each}</item>" for each in items)
        feed = parse_feed(Reply(FEED, 200, body=f"<rss><channel><link>{SITE}/</link>{inner}</channel></rss>".encode()))
        found = recognise(feed, self.packed_memory, FEED)
        self.packed_memory, self.corrections = found.packed_memory_without(leaving), found.corrections
        return [new_item.as_entry(feed.items([new_item.index])[0]) for new_item in found.new_items]

    def counts(self, *replies):
        return [len(self.poll(*items)) for items in replies]


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("path", ["/notice?ref={}", "/?source={}&utm_medium=rss"])
@pytest.mark.parametrize("guid", ["g{}", ""])
@pytest.mark.parametrize("title", ["Notice {}", "Notice"])
def test_links_that_differ_in_ref_or_source_are_pages_of_their_own(together, path, guid, title):
    feed = Feed()
    items = [item(title.format(n), path.format(n), guid.format(n), MONDAY, f"Words {n}") for n in (41, 42, 43)]
    entries = feed.poll(*items) if together else [entry for each in items for entry in feed.poll(each)]
    assert len({entry.story_key for entry in entries}) == len({entry.canonical_url for entry in entries}) == 3
    # Alone, the first may be no more than the home page with a tracking parameter.
    assert [entry.shares_page for entry in entries] == [not together and path.startswith("/?"), False, False]
    assert feed.counts(items, items[1:2]) == [0, 0]


def test_an_edit_under_a_ref_of_its_own_is_no_new_entry():
    other = item("Other", "/n?ref=2", date=MONDAY)
    assert Feed().counts(*([item(title, "/n?ref=1", date=FRIDAY), other] for title in ("A", "A!"))) == [2, 0]


@pytest.mark.parametrize("date", [MONDAY, None])
def test_a_link_that_gains_changes_or_loses_a_tracking_ref_is_one_entry(date):
    paths = ["/a", "/a?ref=rss", "/a?source=feed", "/a"]
    assert Feed().counts(*([item("A", path, f"{SITE}{path}", date)] for path in paths)) == [1, 0, 0, 0]


def test_one_story_in_two_feeds_has_one_key_whatever_its_ref():
    keys = {Feed().poll(item("A", f"/a{query}"))[0].story_key for query in ("", "?ref=one", "?source=two")}
    assert keys == {page_story_key(f"{SITE}/a")}


def test_items_with_the_same_ref_share_their_page():
    entries = Feed().poll(item("A", "/log?ref=rss"), item("B", "/log?ref=rss"))
    assert [entry.shares_page for entry in entries] == [True, True]


def test_each_change_of_link_leads_once_to_the_key_that_the_entry_was_stored_under():
    feed = Feed()
    [entry] = feed.poll(item("A", "/tarm", "7"))
    for path, is_change in [("/tarm?utm_source=x", False), ("/trma", True), ("/tram", True), ("/tram", False)]:
        assert feed.poll(item("A", path, "7")) == []
        assert feed.corrections == [Correction(entry.story_key[:24], SITE + path, SITE + path)] * is_change


def test_a_change_to_the_home_page_or_to_a_shared_page_corrects_nothing():
    feed = Feed()
    feed.poll(*(item(name, f"/{name}", name) for name in "abc"))
    feed.poll(item("a", "/", "a"), item("b", "/all", "b"), item("c", "/all", "c"))
    assert feed.corrections == []


def test_a_story_whose_link_and_guid_both_change_is_one_entry():
    def story(path):
        return item("A", path, SITE + path, MONDAY, f'Words. <a href="{SITE}{path}">Read on</a>')

    feed = Feed()
    [entry] = feed.poll(story("/old"))
    assert feed.poll(story("/new")) == []
    assert [(each.story_key, each.link) for each in feed.corrections] == [(entry.story_key[:24], f"{SITE}/new")]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("A", MONDAY, "One"), ("A", MONDAY, "Two")),
        (("A", MONDAY, "One"), ("A", FRIDAY, "One")),
        (("A", MONDAY, "One"), ("B", MONDAY, "One")),
        (("A", MONDAY, " "), ("A", MONDAY, " ")),
        (("A", None, "One"), ("A", None, "One")),
        ((None, MONDAY, "One"), (None, MONDAY, "One")),
    ],
)
def test_with_another_link_and_guid_it_takes_all_of_title_date_and_body_to_be_one_entry(first, second):
    replies = [[item(title, f"/{n}", f"g{n}", date, body)] for n, (title, date, body) in enumerate([first, second])]
    assert Feed().counts(*replies) == [1, 1]


def test_alike_items_that_stand_side_by_side_stay_several():
    a, b, c = (item("Nurse wanted", f"/{town}", town, MONDAY, "Apply now") for town in "abc")
    assert Feed().counts([a], [b, a], [c]) == [1, 1, 1]


def test_what_a_poll_leaves_is_new_at_the_next_with_the_same_key():
    feed, items = Feed(), [item(f"T{n}", f"/{n // 2}" if n < 2 else f"/{n}", f"g{n}") for n in range(5)]
    entries = feed.poll(*items, leaving=[1, 3, 4])
    assert feed.poll(*items, leaving=[4]) == [entries[1], *entries[3:]]
    assert feed.counts(items, items) == [1, 0]


def test_a_short_reply_does_not_shrink_the_memory():
    archive = [item(f"T{n}", f"/{n}", f"g{n}") for n in range(600)]
    assert Feed().counts(archive, [item("New", "/new")], [], archive) == [600, 1, 0, 0]


def test_only_the_newest_entries_are_tracked():
    feed = Feed()
    feed.poll(*(item(f"T{n}", f"/{n}", f"g{n}", f"{1971 + n}-01-01") for n in range(150)))
    feed.poll(*(item(f"T{n}", f"/new/{n}", f"g{n}") for n in range(150)))
    assert {each.link for each in feed.corrections} == {f"{SITE}/new/{n}" for n in range(150 - MAX_TRACKED, 150)}


def test_a_memory_from_a_later_release_is_not_misread():
    with pytest.raises(LaterFormat):
        FeedMemory(b"\0\4")


def warning(title="Flood", guid="w2", day=25, **item_fields):
    date = day and datetime(2026, 12, day, tzinfo=UTC)
    heading = Heading(guid, f"{SITE}/warning", f"{SITE}/warning", title, date)
    return NewEntry("0" * 64, Item(heading, **item_fields), heading.link, bool(guid), shares_page=False)


@pytest.mark.parametrize(
    ("earlier", "later", "is_another"),
    [
        (warning("Storm", "w1", 1), warning(), True),
        (warning("Flood", "w1", 1), warning(), True),
        (warning("Storm", "", 1), warning(guid=""), True),
        (warning("Storm", "", None), warning(guid="", day=None), True),
        (warning("Storm", f"{SITE}/warning", 1), warning(guid=f"{SITE}/warning"), True),
        (warning(), warning(), False),
        (warning("Storm", "w2", 1), warning(), False),
        (warning(guid="w1"), warning(), False),
        (warning("Storm", ""), warning(guid=""), False),
        (warning(guid="", day=1), warning(guid=""), False),
        (warning("Storm", "", 1), warning(guid="", is_bare_link=True), False),
    ],
)
def test_a_link_that_is_used_again_much_later_is_told_from_an_edit(earlier, later, is_another):
    other = as_another_entry(later, AddResult("1", None, False, earlier.item.heading), FEED)
    assert (other is not None) == is_another
    if other:
        assert (other.item, other.story_key != later.story_key) == (later.item, True)
        assert other.has_own_guid == (later.item.heading.guid == "w2") != other.shares_page


def test_a_pruned_entrys_link_under_another_guid_is_another_entry():
    listed = AddResult("", None, False, Heading())
    assert as_another_entry(warning(), listed, FEED)
    assert not as_another_entry(warning(), replace(listed, earlier=None), FEED)
