"""The rules of the storage protocols, held for SQLite and files and for DynamoDB and S3 alike."""

from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from feedmill.aws.crawl import new_crawl
from feedmill.aws.store.table import Table
from feedmill.local.store.crawls import DiskFolder
from feedmill.local.store.database import open_database
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.local.store.sites import SqliteSites
from feedmill.local.store.texts import SqliteTexts
from feedmill.model import (
    SAVED_PAGES,
    BodySource,
    Correction,
    Effects,
    Heading,
    Item,
    Memory,
    NewEntry,
    PageFacts,
    PageOverrides,
    Robots,
    Source,
    Status,
    TextRow,
)
from feedmill.settings import CrawlSettings, TextFormat
from feedmill.text.plain import sha256
from support.stack import deployed
from support.writing import STARTED

URL = "https://a.example/feed"
LATER = STARTED + timedelta(hours=1)


@pytest.fixture(params=["local", "aws"])
def store(request, tmp_path):
    if request.param == "local":
        with open_database(tmp_path / "test.db", for_crawling=True) as db:
            yield SimpleNamespace(
                feeds=SqliteFeeds(db), texts=SqliteTexts(db), sites=SqliteSites(db), folder=DiskFolder(tmp_path)
            )
    else:
        with deployed() as aws:
            stack, folder = aws.open(), new_crawl(aws.config, CrawlSettings()).folder
            yield SimpleNamespace(feeds=stack.subscriptions, texts=stack.texts, sites=stack.sites, folder=folder)


def new_entry(name):
    link = f"https://a.example/{name}"
    heading = Heading(name, f"{link}?utm_source=x", link, f"Title {name}", STARTED)
    item = Item(heading, name, summary="Sum", body_html="<p>Body</p>", body_source=BodySource.CONTENT)
    return NewEntry(sha256(name), item, link, has_own_guid=True, shares_page=False)


def added(store, name):
    (listed,) = store.feeds.add_entries(store.feeds.subscribe(Source(URL), STARTED), [new_entry(name)], STARTED)
    return listed.entry_id


def ready(text, at=STARTED):
    facts = PageFacts("Page", "Ann", STARTED, "en", "https://a.example/canonical")
    return TextRow(Status.READY, URL, at, STARTED, at, "trafilatura", URL, 200, text, sha256(text), facts=facts)


def test_subscribing_again_keeps_what_the_source_lacks(store):
    first = store.feeds.subscribe(Source("https://ann:pw@a.example/feed", "Name", "sea"), STARTED)
    assert store.feeds.unsubscribe(URL, STARTED)
    assert not store.feeds.unsubscribe(URL, STARTED)
    again = store.feeds.subscribe(Source(URL), STARTED)
    assert (again.id, again.url, again.login, again.name, again.domain) == (first.id, URL, "ann:pw", "Name", "sea")
    assert [feed.is_active for feed in store.feeds.feeds()] == [True]


@pytest.mark.parametrize("marks", [b"\0\1", bytes(range(256)) * 4000], ids=["small", "past an item's limit"])
def test_a_poll_and_its_memory_read_back_as_saved(store, marks):
    feed = store.feeds.subscribe(Source(URL), STARTED)
    assert store.feeds.memory(feed) == Memory()
    polled = replace(feed, title="T", moved_to=f"{URL}2", etag='W/"1"', body_hash="h", ttl_seconds=60, failures=2)
    polled = replace(polled, checked_at=STARTED, success_at=STARTED, due_at=LATER, http_status=200, error="E")
    store.feeds.save_poll(polled, marks)
    store.feeds.save_poll(polled, None)
    assert (list(store.feeds.feeds()), store.feeds.memory(feed)) == ([polled], Memory(marks))
    assert store.feeds.subscribe(Source(polled.moved_to), STARTED).id == feed.id


def test_a_poll_that_ends_late_does_not_revive_a_removed_feed(store):
    feed = store.feeds.subscribe(Source(URL), STARTED)
    store.feeds.unsubscribe(URL, STARTED)
    store.feeds.save_poll(replace(feed, checked_at=STARTED), None)
    assert [feed.is_active for feed in store.feeds.feeds()] == [False]


def test_an_entry_keeps_the_time_of_its_first_listing(store):
    feed, entries = store.feeds.subscribe(Source(URL), STARTED), [new_entry("a"), new_entry("b")]
    first = store.feeds.add_entries(feed, entries, STARTED)
    assert [(listed.listed_at, listed.is_untried) for listed in first] == [(STARTED, True)] * 2
    assert store.feeds.add_entries(feed, entries, LATER) == first
    store.texts.save_content(first[0].entry_id, ready("Text"))
    polled = replace(feed, success_at=STARTED)
    again = store.feeds.add_entries(polled, entries, LATER)
    assert [(listed.listed_at, listed.is_untried) for listed in again] == [(STARTED, False), (STARTED, True)]


def test_one_story_in_two_feeds_is_one_entry(store):
    entry_id, other = added(store, "a"), store.feeds.subscribe(Source("https://b.example/"), STARTED)
    (listed,) = store.feeds.add_entries(replace(other, success_at=STARTED), [new_entry("a")], LATER)
    link = "https://a.example/a"
    assert (listed.entry_id, listed.listed_at) == (entry_id, LATER)
    entry = store.texts.entry(entry_id)
    assert (entry.url, entry.canonical_url, entry.title) == (f"{link}?utm_source=x", link, "Title a")
    assert (entry.item.summary, entry.item.body_html, entry.item.body_source) == ("Sum", "<p>Body</p>", "content")
    assert (entry.feed_urls, entry.published_at, entry.first_seen_at) == ((URL, other.url), STARTED, STARTED)
    assert store.texts.entry("no such id") is None


@pytest.mark.parametrize("text", ["Text", "潮" * 200_000], ids=["small", "past an item's limit"])
def test_a_row_reads_back_as_saved(store, text):
    entry_id = added(store, "a")
    assert store.texts.content(entry_id) is None
    failed = TextRow(Status.FAILED, URL, STARTED, STARTED, STARTED, last_error="E", retry_count=1, next_retry_at=LATER)
    for row in (failed, replace(failed, next_retry_at=None, is_final=True), ready(text)):
        store.texts.save_content(entry_id, row)
        assert store.texts.content(entry_id) == row


def test_a_row_keeps_its_format_its_notices_and_a_link_blogs_words(store):
    entry_id = added(store, "a")
    row = replace(ready("Text"), text_format=TextFormat.MARKDOWN, partial="paid_preview", notice="select_missed:.a")
    row = replace(row, commentary="Quite so", commentary_author="Bea")
    store.texts.save_content(entry_id, row, Effects(PageOverrides("Better title", "Ann", LATER)))
    entry = store.texts.entry(entry_id)
    assert store.texts.content(entry_id) == row
    assert (entry.title, entry.published_at, entry.author) == ("Better title", LATER, "Ann")
    assert (entry.item.heading.title, entry.item.heading.date, entry.item.author) == ("Title a", STARTED, "")
    assert [line.title for line in store.texts.content_lines(None, 0)] == ["Better title"]


def test_of_two_feeds_that_bring_one_story_at_once_the_later_does_not_overwrite_the_item(store, monkeypatch):
    entry_id, other = added(store, "a"), store.feeds.subscribe(Source("https://b.example/"), STARTED)
    monkeypatch.setattr(Table, "get_many", lambda *_: {})  # A stack looked before the first feed had written.
    bare = replace(new_entry("a"), item=Item(Heading(link="https://a.example/a", title="Other")))
    (listed,) = store.feeds.add_entries(other, [bare], LATER)
    entry = store.texts.entry(entry_id)
    assert (entry.item.body_html, entry.feed_urls, listed.is_replaceable) == ("<p>Body</p>", (URL, other.url), True)


def test_a_request_for_a_refetch_outlives_a_try_that_began_before_it(store):
    entry_id = added(store, "a")
    entry = store.texts.entry(entry_id)
    store.feeds.replace_item(replace(entry, item_feed_url="https://b.example/", refetch_at=LATER))
    store.texts.save_content(entry_id, ready("Opening"))
    assert store.texts.entry(entry_id).refetch_at == LATER
    store.texts.save_content(entry_id, ready("Opening"), Effects(refetch_seen=LATER, refetch_at=STARTED))
    assert store.texts.entry(entry_id).refetch_at == STARTED
    store.texts.save_content(entry_id, ready("Text"), Effects(refetch_seen=STARTED))
    assert store.texts.entry(entry_id).refetch_at is None


def test_a_feed_keeps_its_folders_until_it_is_given_others(store):
    store.feeds.subscribe(Source(URL, domain="Ports", folders=("Sea\tPorts", "Daily")), STARTED)
    assert store.feeds.subscribe(Source(URL), STARTED).source.folder_names == {"Sea", "Ports", "Daily"}
    assert store.feeds.subscribe(Source(URL, domain="Land"), STARTED).source.folder_names == {"Land"}
    assert store.feeds.feed(URL).domain == "Land"
    assert store.feeds.feed("https://b.example/") is None


def test_saved_pages_have_a_feed_that_is_no_subscription(store):
    feed = store.feeds.saved_pages(STARTED)
    (listed,) = store.feeds.add_entries(feed, [new_entry("a")], STARTED)
    assert store.texts.entry(listed.entry_id).feed_urls == (SAVED_PAGES,)
    assert (store.feeds.saved_pages(LATER).id, feed.is_active, list(store.feeds.feeds())) == (feed.id, False, [])


def test_only_an_entry_without_text_takes_a_corrected_link(store):
    failed, good = added(store, "a"), added(store, "b")
    store.texts.save_content(failed, TextRow(Status.FAILED, URL, STARTED, STARTED, STARTED, retry_count=3))
    store.texts.save_content(good, ready("Text"))
    corrections = [Correction(sha256(name)[:24], f"{URL}/{name}", f"{URL}/{name}") for name in "abc"]
    (listed,) = store.feeds.correct_links(store.feeds.feed(URL), corrections, LATER)
    assert (listed.entry_id, listed.is_untried, store.texts.content(failed)) == (failed, True, None)
    assert [store.texts.entry(each).canonical_url for each in (failed, good)] == [f"{URL}/a", "https://a.example/b"]


def test_a_feed_learns_what_it_gave_before_at_the_same_address(store):
    added(store, "a")
    polled = replace(store.feeds.feed(URL), success_at=STARTED)
    (listed,) = store.feeds.add_entries(polled, [new_entry("a")], LATER)
    assert listed.earlier == Heading("a", title="Title a", date=STARTED)


def test_lines_come_latest_first(store):
    ids = [added(store, name) for name in "abc"]
    for entry_id, hours in zip(ids, (1, 2, 0), strict=True):
        store.texts.save_content(entry_id, ready("Text", STARTED + timedelta(hours=hours)))
    assert [line.title for line in store.texts.content_lines(None, 0)] == ["Title b", "Title a", "Title c"]
    assert [line.chars for line in store.texts.content_lines(Status.READY, 1)] == [4]
    assert list(store.texts.content_lines(Status.FAILED, 0)) == []


def test_a_claim_to_a_text_learns_of_another(store):
    a, b, c = (added(store, name) for name in "abc")
    assert [store.texts.claim_text(sha256("wall"), entry_id) for entry_id in (a, a, b, c, a)] == [None, None, a, a, b]


def test_a_site_is_remembered_and_its_pause_never_shortened(store):
    sites, origin, robots = store.sites, "https://a.example", Robots("Disallow: /x\n" * 40_000, LATER)
    assert (sites.paused_until("a.example"), sites.robots(origin), sites.next_page_at(origin)) == (None, None, None)
    for until in (LATER, STARTED):
        sites.pause("a.example", until)
    sites.save_next_page_at(origin, STARTED)
    sites.save_robots(origin, robots)
    assert (sites.paused_until("a.example"), sites.robots(origin), sites.next_page_at(origin)) == (
        LATER,
        robots,
        STARTED,
    )


def test_a_file_reads_back_from_where_it_is_said_to_be(store):
    assert store.folder.read("a.md") is None
    assert store.folder.write("a.md", b"text") == f"{store.folder.location.rstrip('/')}/a.md"
    assert store.folder.read("a.md") == b"text"
