"""`feedmill run`: sources, what is new, and what it says."""

import json
import re
from pathlib import Path

import pytest

from support.command import column, sql, titles_in
from support.sites import Answer
from support.writing import item, page, paragraphs, publish, rss, story


def stored_titles():
    return sorted(column("SELECT title FROM entries"))


def test_feeds_go_in_and_text_comes_out(feedmill, site):
    done = feedmill("run", publish(site, "tides", "ferries"))
    (folder,) = Path("crawls").iterdir()
    texts = sql(
        "SELECT title, content_text FROM entries JOIN entry_content ON entry_id = entries.id WHERE status = 'ready'"
    )
    assert (done.code, len(texts)) == (0, 2)
    assert all(paragraphs(row["title"])[-1] in row["content_text"] for row in texts)
    assert done.out.splitlines() == [
        "Feeds     1 with news, 0 without, 0 failed",
        "Entries   2 new entries",
        "Text      2 ready, 0 failed",
        f"Database  {Path('feedmill.db').absolute()}",
        f"Markdown  {folder.absolute()}",
    ]
    (feed,) = json.loads((folder / "manifest.json").read_text())["feeds"]
    assert titles_in(Path(feed["out_file"]).read_text()) == ["Report on tides", "Report on ferries"]


def test_a_second_run_has_a_folder_of_its_own_and_fetches_no_page_again(feedmill, site):
    url = publish(site, "tides")
    first, second = feedmill.run(url), feedmill.run(url)
    (feed,) = second.manifest["feeds"]
    assert (feed["error"], feed["items_new"], second.manifest["window_days"]) == ("no new items", 0, None)
    assert (second.code, second.json["per_source_outputs"][0]["crawl_status"]) == (0, "empty")
    assert first.json["raw_output_dir"] < second.json["raw_output_dir"]
    assert len(site.hits("/posts/tides")) == 1


def test_with_nothing_due_it_says_when_and_makes_no_folder(feedmill, site):
    feedmill.run(publish(site, "tides"))
    done = feedmill("run")
    assert done.code == 0
    assert re.fullmatch(r"No feed is due until \d{4}-\d\d-\d\d \d\d:\d\d UTC; --all polls them now.\n", done.out)
    assert feedmill("run", "--json").json["manifest_path"] is None
    assert (len(list(Path("crawls").iterdir())), len(site.hits("/feed.xml"))) == (1, 1)
    feedmill("run", "--all")
    sql("UPDATE feed_state SET due_at = '2020-01-01T00:00:00Z'")
    feedmill("run")
    assert len(site.hits("/feed.xml")) == 3


def test_text_that_is_due_is_fetched_though_no_feed_is(feedmill, site):
    url = site.put("/feed", rss(item("Late", site.url("/late"))))
    feedmill.run(url, "--retry-backoff-minutes", 0)
    assert len(site.hits("/late")) == 1
    site.put("/late", page("Late"))
    assert feedmill("run", "--json").json["fulltext"]["ready_updated"] == 1


@pytest.mark.parametrize(
    "listing",
    [
        "{0}\r\n{1}\r\n{0}\r\n",
        "\ufeffMy feeds;;\nName;URL;Domain\n\nOne; {0} ;sea\nTwo;{1};sea\n",
        '<opml><body><outline text="Sea & sky"><outline xmlUrl="{0}"/><outline xmlUrl="{1}"/></outline></body></opml>',
    ],
)
def test_a_source_may_be_a_list(feedmill, site, listing):
    urls = [publish(site, "one"), publish(site, "two", path="/two.xml")]
    Path("list").write_text(listing.format(*urls))
    assert [feed["url"] for feed in feedmill.run("list").manifest["feeds"]] == urls
    assert column("SELECT feed_url FROM feeds") == urls


def test_one_bad_feed_page_or_line_never_stops_the_rest(feedmill, site):
    good = site.put("/good", rss(item("Lost", site.url("/lost")), story(site, "found")))
    Path("list").write_text(f"{site.url('/gone')}\nhttp://[broken\n{good}\n")
    done = feedmill.run("list")
    assert (done.code, done.json["crawl_status"]) == (0, "partial")
    assert [output["crawl_status"] for output in done.json["per_source_outputs"]] == ["failed", "failed", "clean"]
    assert (done.json["fulltext"]["ready_new"], done.json["fulltext"]["failed_new"]) == (1, 1)
    assert f"feed failed: {site.url('/gone')}: HTTPError 404 Not Found" in done.err
    assert len(column("SELECT 1 FROM feeds")) == 2


def test_it_exits_1_if_every_feed_failed(feedmill, site):
    assert feedmill("run", site.url("/a"), site.url("/b")).code == 1


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "name a feed"),
        (["example.org/feed"], "starts with http://"),
        (["ftp://me:secret@example.org/"], "ftp://example.org/ is not"),
        (["http://127.0.0.2:9/", "--days", 0], "--days"),
        (["http://127.0.0.2:9/", "--per-host", 0], "per_host"),
    ],
)
def test_a_bad_call_exits_2_and_writes_nothing(feedmill, arguments, named):
    done = feedmill("run", *arguments)
    assert (done.code, list(Path().iterdir())) == (2, [])
    assert named in done.err


def numbered(numbers, **elements):
    return [item(f"No. {n:03}", guid=f"n{n}", age=n * 10, **elements) for n in numbers]


def test_a_first_crawl_leaves_the_archive_and_later_ones_take_all_that_is_unseen(feedmill, site):
    url = site.put("/feed", rss(*numbered(range(1, 41))))
    assert feedmill.run(url).json["items_new"] == 15
    assert stored_titles() == [f"No. {n:03}" for n in range(1, 16)]
    site.put("/feed", rss(*numbered(range(1, 41)), *numbered(range(500, 530))))
    done = feedmill.run(url, "--days", 1)
    (feed,) = done.manifest["feeds"]
    assert (feed["items_new"], feed["items_emitted"], len(stored_titles())) == (30, 15, 45)
    assert titles_in(done.markdown())[0] == "No. 500"


def test_days_bound_a_first_crawl_and_what_it_skipped_stays_skipped(feedmill, site):
    url = site.put("/feed", rss(*numbered([3, 4])))
    assert feedmill.run(url, "--days", 1).json["items_new"] == 0
    site.put("/feed", rss(*numbered([1, 3, 4])))
    feedmill.run(url)
    assert stored_titles() == ["No. 001"]


def test_what_a_feed_publishes_after_an_empty_first_crawl_is_no_archive(feedmill, site):
    url = site.put("/feed", rss())
    feedmill.run(url)
    site.put("/feed", rss(*(item(f"Fresh {n}", age=-1) for n in range(4)), *numbered(range(1, 9))))
    assert feedmill.run(url, "--max-items-per-feed", 2).json["items_new"] == 4


@pytest.mark.parametrize("lapse", ["empty", "cut off", "blank", "error"])
def test_a_bad_reply_does_not_make_the_archive_new(feedmill, site, lapse):
    whole = rss(*numbered(range(1, 600)))
    url = site.put("/feed", whole)
    feedmill.run(url)
    cut_off = Answer(whole.body[: whole.body.index("</item>") + 40], "text/xml")
    site.put("/feed", {"empty": rss(), "cut off": cut_off, "blank": Answer(""), "error": Answer(status=500)}[lapse])
    assert feedmill.run(url).json["items_new"] == 0
    site.put("/feed", rss(*numbered(range(600))))
    assert titles_in(feedmill.run(url).markdown()) == ["No. 000"]
    assert len(stored_titles()) == 16


def test_a_home_page_leads_to_its_feed(feedmill, site):
    publish(site, "tides")
    home = site.put("/", '<html><head><link rel="alternate" type="application/rss+xml" href="/feed.xml"></head></html>')
    assert feedmill.run(home).json["fulltext"]["ready_new"] == 1
    feedmill.run()
    feedmill.run(site.url("/feed.xml"))
    assert (len(site.hits("/")), len(site.hits("/feed.xml")), len(column("SELECT 1 FROM feeds"))) == (1, 3, 1)


def test_a_page_in_place_of_a_working_feed_leads_nowhere(feedmill, site):
    url = publish(site, "tides")
    feedmill.run(url)
    publish(site, "other", path="/all.xml")
    site.put("/feed.xml", '<html><head><link rel="alternate" type="application/rss+xml" href="/all.xml"></head></html>')
    assert feedmill.run(url).manifest["feeds"][0]["error"] == "not a feed (got text/html)"


def test_a_json_feed_goes_through(feedmill, site):
    entry = {"id": "1", "url": site.put("/1", page("Tides")), "title": "Tides"}
    url = site.put(
        "/feed",
        Answer(json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": [entry]}), "application/json"),
    )
    assert feedmill.run(url).json["fulltext"]["ready_new"] == 1


def test_dates_that_are_oddly_written_are_stored_right(feedmill, site):
    dates = {
        "2016/6/29 15:07:41": "2016-06-29T15:07:41Z",
        "Tue, 22 Dec 2020 10:00:00 JST": "2020-12-22T01:00:00Z",
        "Tue, 22 Dec 2020 03:04 PM EST": "2020-12-22T20:04:00Z",
        "Thu, 4 May 2017 19:40:17": "2017-05-04T19:40:17Z",
        "Ter, 22 Dez 2020 10:00:00 -0300": "2020-12-22T13:00:00Z",
        "Tuesday, December 22, 2020 - 10:00": "2020-12-22T10:00:00Z",
        "1608631200": "2020-12-22T10:00:00Z",
        "Thu, 01 Jan 1970 00:00:00 GMT": None,
        "Tue, 01 Jan 2999 00:00:00 GMT": None,
    }
    feedmill.run(site.put("/feed", rss(*(item(written, pubDate=written) for written in dates))))
    assert {row["title"]: row["published_at"] for row in sql("SELECT * FROM entries")} == dates


def test_a_later_format_is_refused_and_left_alone(feedmill, site):
    feedmill.run(publish(site, "tides"))
    sql("UPDATE feedmill_format SET version = 99")
    done = feedmill.run()
    assert (done.code, len(site.hits("/feed.xml"))) == (1, 1)
    assert "upgrade feedmill" in done.err


def test_a_first_reply_that_is_cut_off_does_not_let_the_archive_in(feedmill, site):
    whole = rss(*numbered(range(1, 100))).body
    for body in (whole[: whole.index("No. 005")], whole, whole.replace("Harbour", "Port")):
        feedmill.run(site.put("/feed", Answer(body, "text/xml")))
    assert stored_titles() == [f"No. {n:03}" for n in range(1, 16)]


def test_a_memory_of_a_later_format_fails_its_feed_and_is_kept(feedmill, site):
    feedmill.run(publish(site, "a"))
    sql("UPDATE feed_memory SET marks = x'006300000000'")
    assert "LaterFormat" in feedmill.run(publish(site, "b", "a")).json["diagnostic"]
    assert column("SELECT hex(marks) FROM feed_memory") == ["006300000000"]


def test_odd_names_give_no_traceback(feedmill, site):
    assert feedmill("run", publish(site, "a"), "--db", "~no-such-user.db", "--out-dir", "~nor-this").code == 0
    done = feedmill("run", site.url("/\udcff"))
    assert (done.code, done.err.endswith("is not valid UTF-8\n")) == (2, True)
