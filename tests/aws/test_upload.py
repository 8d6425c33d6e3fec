"""Moving a laptop's database into a stack."""

import gzip
import itertools
import json
import shutil
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from feedmill import times, upload
from feedmill.aws import clients
from feedmill.aws.store import keys
from feedmill.aws.store.feeds import DynamoFeeds
from feedmill.aws.upload import Uploader
from feedmill.model import Source
from feedmill.rules import secrets
from support.command import sql
from support.old_tools import four_column_database, old_content, old_database, old_entry
from support.sites import Answer
from support.stack import refusal
from support.writing import item, page, paragraphs, publish, rss, story

TOKEN = "tok_9f8e7d6c5b4a39281706"
RELEASED = Path(__file__).parents[1] / "released"


def exported(feedmill, *where):
    done = feedmill("export", "--with-failed", *where)
    assert done.code == 0, done.err
    entries = [{**json.loads(line), "id": None} for line in done.out.splitlines()]
    return sorted(entries, key=lambda entry: "" if entry["got_at"] else entry["key"])  # Untried ones have no order.


def uploaded(feedmill, aws):
    done = feedmill("upload", "--stack", aws.name, "--json")
    assert done.code == 0, done.err
    return done.json


def pulled(feedmill, aws):
    assert feedmill("pull", "--stack", aws.name, "--db", "pulled.db").code == 0
    return exported(feedmill, "--db", "pulled.db")


def page_requests(site):
    return sorted(request.path for request in site.requests if request.path.startswith("/posts/"))


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_released_file_is_unchanged_and_comes_back_the_same(aws, feedmill, release):
    Path("old").mkdir()
    shutil.copy(RELEASED / release / "feedmill.sqlite", "old/feedmill.db")
    done = feedmill("upload", "--db", "old/feedmill.db", "--stack", aws.name)
    assert "The writes cost about $0.01" in done.err
    assert {path.name: path.read_bytes() for path in Path("old").iterdir()} == {
        "feedmill.db": (RELEASED / release / "feedmill.sqlite").read_bytes()
    }
    assert pulled(feedmill, aws) == exported(feedmill, "--db", "old/feedmill.db")
    for table, columns in [
        ("entry_content", "source_url, status, retry_count, next_retry_at, partial_cause, text_format, created_at"),
        ("entry_details", "story_key, is_backfill, shares_page, body_html"),
        ("feeds", "site_url, is_active, feed_title"),
    ]:
        query = f"SELECT {columns} FROM {table} ORDER BY {columns}"
        assert sql(query, db="pulled.db") == sql(query, db="old/feedmill.db")


def test_the_stack_goes_on_where_the_laptop_stopped(deploy, site, feedmill, wait, wire):
    aws = deploy(EnableEvents="true", EnableArchive="true")
    aws.push(f'[[deliver]]\nname = "hook"\nto = "{site.put("/hook", Answer(""))}"')
    stories = [story(site, name) for name in ("tides", "down")]
    site.put("/posts/down", Answer(status=503))
    feed = site.put("/feed.xml", rss(*stories, story(site, "archive", age=900)))
    links = f"<url><loc>{site.put('/posts/mapped', page('Mapped'))}</loc></url>"
    sitemap = site.put("/sitemap.xml", Answer(f"<urlset>{links}</urlset>", "application/xml"))
    removed = publish(site, "tides", path="/removed.xml")
    feedmill.run(feed.replace("://", "://ann:sesame@"), sitemap, removed, "--days", "7")
    feedmill("feeds", "remove", removed)
    uploaded(feedmill, aws)
    site.requests.clear()
    aws.tick()
    assert (page_requests(site), site.hits("/hook"), wire.named("PutEvents")) == ([], [], [])

    site.put("/feed.xml", rss(story(site, "news"), *stories, story(site, "archive", age=900)))
    site.put("/posts/down", page("Report on down"))
    wait(days=2)
    aws.tick()
    assert page_requests(site) == ["/posts/down", "/posts/news"]
    assert len(site.hits("/hook")) == 2
    assert site.hits("/feed.xml")[0].headers["Authorization"] == "Basic YW5uOnNlc2FtZQ=="
    assert (len(site.hits("/sitemap.xml")), site.hits("/removed.xml")) == (1, [])
    aws.invoke("archive", {})
    lines = b"".join(map(gzip.decompress, aws.files("archive/").values())).splitlines()
    assert sorted(json.loads(line)["key"] for line in lines) == sorted(
        each["entry_id"] for each in aws.states().values()
    )


def test_the_old_tools_entries_are_not_doubled_by_the_first_poll(aws, site, feedmill):
    moved = site.put("/posts/moved", page("Moved"))
    items = [item("Moved", moved, guid="urn:1"), item("Note", None, guid="urn:2", description="A note.")]
    feed = site.put("/feed.xml", rss(story(site, "news", age=0), *items, story(site, "archive", age=900)))
    old_database(feed)
    sql("UPDATE feeds SET feed_title = 'Harbour News'")
    yesterday = times.stamp(times.now() - timedelta(days=1))
    old_content(old_entry("Moved", moved + "-before", guid="urn:1", published_at=yesterday), "Its text.")
    old_content(old_entry("Note", None, guid="urn:2", summary="<p>A note.</p>"), retry_count=3)
    sql("UPDATE entry_content SET content_hash = NULL")
    uploaded(feedmill, aws)
    assert pulled(feedmill, aws) == exported(feedmill)
    aws.tick()
    assert sorted(aws.states()) == ["Moved", "Note", "Report on news"]
    assert page_requests(site) == ["/posts/news"]


def test_entries_without_a_feed_become_saved_pages(aws, feedmill):
    four_column_database(("One", "https://harbour.example/1"))
    uploaded(feedmill, aws)
    assert [(entry["title"], entry["feeds"][0]["name"]) for entry in pulled(feedmill, aws)] == [("One", "Saved pages")]


def test_pruned_entries_do_not_come_back(aws, site, feedmill, wait):
    feed = publish(site, "tides")
    feedmill.run(feed)
    wait(minutes=5)
    assert feedmill("prune", "--older-than", "0d", "--yes").code == 0
    sql("DELETE FROM feed_memory")  # As when the feed has shown too much since.
    assert uploaded(feedmill, aws)["entries"] == 0
    aws.crawl(publish(site, "locks", "tides"), publish(site, "tides", path="/other.xml"))
    assert list(aws.states()) == ["Report on locks"]

    site.put("/feed.xml", rss(item("Another day", site.put("/posts/tides", page("Another day")), guid="urn:new")))
    aws.crawl(feed)
    assert "Another day" in aws.states()


def test_the_newer_text_stays_and_a_second_upload_changes_nothing(aws, site, feedmill, wait):
    def rewrite(name, seed):
        wait(minutes=1)
        site.put(f"/posts/{name}", page(f"Report on {name}", seed))

    feed = publish(site, "tides", "locks")
    feedmill.run(feed)
    rewrite("tides", "in the stack")
    aws.crawl(feed)
    aws.drain()
    rewrite("locks", "on the laptop")
    feedmill("fetch-entry", "--entry-id", sql("SELECT id FROM entries WHERE title LIKE '%locks'")[0]["id"])
    pulled(feedmill, aws)
    assert uploaded(feedmill, aws)["entries_updated"] == 1
    texts = {entry["title"]: entry["text"] for entry in pulled(feedmill, aws)}
    assert paragraphs("in the stack")[0] in texts["Report on tides"]
    assert paragraphs("on the laptop")[0] in texts["Report on locks"]
    feedmill("feeds", "remove", feed, "--stack", aws.name)
    before = aws.items()
    assert uploaded(feedmill, aws)["entries_updated"] == 0
    assert aws.items() == before


def test_large_texts_and_revisions_come_along_and_expire_from_now(deploy, site, feedmill, wait, monkeypatch):
    aws = deploy(TextRetentionDays=10)
    monkeypatch.setattr(keys, "MAX_INLINE_BYTES", 100)
    feedmill.run(publish(site, "tides"))
    wait(days=30)
    site.put("/posts/tides", page("Report on tides", "corrected"))
    feedmill("fetch-entry", "--entry-id", 1)
    assert "10 days from now" in feedmill("upload", "--stack", aws.name).err
    assert pulled(feedmill, aws) == exported(feedmill)
    assert sql("SELECT * FROM revisions", db="pulled.db") == sql("SELECT * FROM revisions") != []
    assert aws.files("entries/")
    expiries = [each["ttl"] for each in aws.items() if each["pk"].startswith("entry#")]
    assert {round((ttl - times.now().timestamp()) / 86400) for ttl in expiries} == {10}


def test_an_upload_that_stops_at_any_call_is_finished_by_the_next(aws, site, feedmill, wire, monkeypatch):
    def table():
        return sorted(repr(sorted({**each, "changed_at": None}.items())) for each in aws.items())

    def empty():
        for each in aws.items():
            clients.dynamodb().delete_item(
                TableName=aws.config.table.name, Key={n: {"S": each[n]} for n in ("pk", "sk")}
            )

    monkeypatch.setattr(upload, "_THREADS", 1)
    feedmill.run(publish(site, "tides"), publish(site, "tides", path="/other.xml"))
    uploaded(feedmill, aws)
    whole = table()
    for last in itertools.count():
        empty()
        calls = itertools.count()

        def stop(call, send, calls=calls, last=last):
            if next(calls) >= last:
                raise refusal()
            return send()

        wire.answer = stop
        done = feedmill("upload", "--stack", aws.name)
        wire.answer = None
        if done.code == 0:
            break
        is_polled = any(feed.is_active for feed in aws.open().subscriptions.feeds())
        assert aws.states() or not is_polled, "a poll would fetch the entry again"
        uploaded(feedmill, aws)
        assert table() == whole
    assert last > 10


def test_a_reader_reads_no_entry_twice(aws, site, feedmill, wire):
    feedmill.run(publish(site, "tides"))
    old_entry("Untried", "https://harbour.example/1")
    uploaded(feedmill, aws)
    assert len(pulled(feedmill, aws)) == 2
    wire.calls.clear()
    pulled(feedmill, aws)
    reads = [call for call in wire.named("Query") if "IndexName" not in call.request]
    assert [call for call in reads if "entry#" in str(call)] == []


def test_a_feed_that_a_list_on_the_web_named_still_meets_the_guard(deploy, site, new_site, feedmill):
    aws, other = deploy(AllowPrivateHosts="false"), new_site()
    feedmill.run(site.put("/roll", f'<opml><body><outline xmlUrl="{publish(other, "tides")}"/></body></opml>'))
    sql("UPDATE feed_state SET due_at = NULL")
    uploaded(feedmill, aws)
    aws.tick()
    (feed,) = (each for each in aws.open().subscriptions.feeds() if each.is_active)
    assert (feed.error_code, other.requests) == ("PrivateAddress", [])


@pytest.mark.parametrize("is_there", [False, True])
def test_what_a_feed_repeats_is_hidden_while_the_upload_goes_on(deploy, site, feedmill, monkeypatch, is_there):
    aws, put_feed = deploy(EnableArchive="true"), Uploader.put_feed
    Path("feedmill.toml").write_text(f'[[rule]]\nhost = "{site.host}"\nheaders = {{ X-Token = "{TOKEN}" }}')
    links = {name: site.put(f"/{TOKEN}/{name}", page(name)) for name in ("Tides", "Locks")}
    feedmill.run(url := site.put("/feed", rss(*(item(name, link) for name, link in links.items()))))
    sql("DELETE FROM entry_content WHERE entry_id = (SELECT id FROM entries WHERE title = 'Locks')")
    Path("feedmill.toml").unlink()
    secrets._of_configs.clear()
    if is_there:
        feed = aws.open().subscriptions.subscribe(Source(url), times.now())
        DynamoFeeds(aws.config).save_names(
            replace(feed, title="Harbour News", echoed=(("an0ther5ecret9", "${OLD}", ""),))
        )

    def archive_first(*arguments):
        secrets._of_configs.clear()
        aws.invoke("archive", {})
        return put_feed(*arguments)

    monkeypatch.setattr(Uploader, "put_feed", archive_first)
    uploaded(feedmill, aws)
    (line,) = [gzip.decompress(data).decode() for data in aws.files("archive/").values()]
    assert TOKEN not in line
    assert json.loads(line)["feeds"][0]["name"] == "Harbour News"
    assert TOKEN not in aws.states()["Locks"]["source_url"]
    assert [len(feed.echoed) for feed in aws.open().subscriptions.feeds()] == [1 + is_there]


def test_a_later_upload_brings_a_correction_with_its_item(aws, site, feedmill, wait):
    def report(title):
        wait(minutes=1)
        feedmill.run(site.put("/feed", rss(item(title, site.put("/ferry", page(title))))))
        uploaded(feedmill, aws)

    report("Ferry crash injures 12")
    report("Ferry crash injures 21")
    assert pulled(feedmill, aws) == exported(feedmill)
    feedmill("sync", "--force", "--stack", aws.name)
    aws.tick()
    assert [(each["title"], each["revision"]) for each in pulled(feedmill, aws)] == [("Ferry crash injures 21", 2)]


def test_a_file_that_polls_the_feed_too_learns_what_it_repeated_to_the_stack(aws, site, feedmill, wait):
    aws.push(f'[[rule]]\nhost = "{site.host}"\nheaders = {{ X-Token = "{TOKEN}" }}')
    aws.crawl(url := site.put("/feed", rss(item("Tides", site.put(f"/{TOKEN}/tides", page("Tides"))))))
    aws.drain()
    secrets._of_configs.clear()
    wait(minutes=1)
    site.put("/feed", rss(story(site, "locks")))
    feedmill.run(url, "--db", "pulled.db")
    entries = pulled(feedmill, aws)
    assert (len(entries), TOKEN in repr(entries)) == (2, False)
