"""What a poll does about rules, pages in place of feeds, trouble and time."""

from datetime import timedelta

import pytest

from feedmill import times
from feedmill.feeds import schedule
from feedmill.feeds.kinds import feed as feed_kind
from feedmill.pipeline.workers import WorkerBug
from feedmill.settings import MAX_EVERY, MAX_POLL_INTERVAL, MAX_WAIT
from support.command import column, sql, titles_in
from support.pdfs import pdf
from support.sites import Answer, redirect
from support.sources import listing, urlset
from support.writing import STARTED, hours_ago, item, page, publish, rss, story


@pytest.fixture
def rule(tmp_path):
    return lambda text: (tmp_path / "feedmill.toml").write_text(f"[[rule]]\n{text}")


def refresh(url):
    return f'<html><head><meta http-equiv="refresh" content="0; url={url}"></head><body>Moved</body></html>'


def wait_until_due():
    (row,) = sql("SELECT due_at, last_checked_at FROM feeds JOIN feed_state ON feed_id = id")
    return times.read_stamp(row["due_at"]) - times.read_stamp(row["last_checked_at"])


def test_a_skipped_entry_is_counted_before_the_cap_and_is_never_new(feedmill, site, rule):
    rule('skip = "title:sponsored OR category:advert"')
    adverts = [story(site, "sponsored"), story(site, "socks", category="Advert", age=9)]
    items = [*adverts, *(story(site, name, age=age) for age, name in enumerate(["tides", "ferries", "gulls"], 2))]
    url = site.put("/feed.xml", rss(*items))
    manifest = feedmill.run(url, "--max-items-per-feed", 2).manifest
    assert (manifest["feeds"][0]["items_skipped"], manifest["totals"]["items_skipped"]) == (2, 2)
    assert (manifest["totals"]["items_left"], site.hits("/posts/sponsored")) == (1, [])
    (record,) = feedmill("ingest", "--url", url, "--max-items", 2).json["feeds"]
    assert (record["items_emitted"], record["items_skipped"]) == (2, 2)
    rule('skip = ""')
    site.put("/feed.xml", rss(*items, title="Changed"))
    feedmill.run(url)
    assert sorted(column("SELECT title FROM entries")) == ["Report on ferries", "Report on tides"]


def test_every_wins_over_the_feeds_word_and_hurries_no_failing_feed(feedmill, site, rule):
    rule('every = "10m"')
    feedmill.run(site.put("/f", rss(channel="<ttl>600</ttl>", headers={"Cache-Control": "max-age=9000"})))
    assert wait_until_due() == timedelta(minutes=9, seconds=30)
    feedmill.run(site.put("/f", Answer(status=500)))
    assert wait_until_due() == timedelta(minutes=30)
    rule('every = "2d"')
    feedmill.run()
    assert wait_until_due() == timedelta(days=2)


def test_a_feed_that_we_cannot_reach_waits_no_longer_than_a_healthy_one(feedmill, site):
    feedmill.run(site.put("/f", lambda _: None))
    sql("UPDATE feed_state SET failures = 40")
    feedmill.run()
    assert wait_until_due() == MAX_POLL_INTERVAL
    feedmill.run(site.put("/f", Answer(status=500)))
    assert wait_until_due() == timedelta(days=3)
    assert schedule.due_after_failure(99, True, MAX_EVERY, STARTED) < STARTED + MAX_WAIT


def test_notices_tell_of_refused_headers_and_of_anubis_until_a_poll_succeeds(feedmill, site, rule):
    def notice_after(answer):
        feedmill.run(site.put("/f", answer))
        return column("SELECT notice FROM feed_state")[0]

    assert notice_after(Answer(status=401)) is None
    assert notice_after('<html><script id="anubis_challenge">{}</script></html>') == "anubis_gate"
    rule(f'host = "{site.host}"\nheaders = {{ X-Token = "stale" }}')
    assert [notice_after(each) for each in (Answer(status=500), Answer(status=401), rss())] == [
        None,
        "headers_refused",
        None,
    ]


def test_a_new_home_page_that_advertises_nothing_leads_to_a_feed_at_a_usual_path(feedmill, site):
    site.put("/feed", page("Not found, says a 200"))
    found = publish(site, "tides", path="/atom.xml")
    url = site.put("/", listing(site, [1]))
    assert feedmill("ingest", "--url", url).json["feeds"][0]["error"] == "not a feed (got text/html)"
    assert (feedmill.run(url).json["items_new"], column("SELECT moved_to FROM feed_state")) == (1, [found])


@pytest.mark.parametrize(("status", "entries"), [(404, 1), (500, 0)])
def test_the_usual_paths_are_tried_if_the_advertised_feed_is_gone_but_not_if_it_is_down(
    feedmill, site, status, entries
):
    publish(site, "tides", path="/rss.xml")
    link = f'<link rel="alternate" type="application/rss+xml" href="{site.put("/old", Answer(status=status))}">'
    home = site.put("/", listing(site, [1]).replace("</head>", f"{link}</head>"))
    assert feedmill.run(home).json["items_new"] == entries


def test_a_pdf_given_as_a_feed_is_pointed_to_get(feedmill, site):
    url = site.put("/paper", Answer(pdf([]), "application/pdf"))
    assert f"`feedmill get {url}`" in feedmill("run", url).err


def test_a_page_without_a_feed_is_told_what_would_work(feedmill, site):
    home, sitemap = site.put("/", listing(site, [1])), site.put("/sitemap.xml", urlset([]))
    said = feedmill("run", home).err
    assert all(part in said for part in ("not a feed (got text/html)", sitemap, f"page+{home}"))
    publish(site, "tides")
    assert f"`feedmill get {site.url('/posts/story-1')}`" in feedmill("run", site.url("/posts/story-1")).err
    assert column("SELECT url FROM entries") == []


def test_a_meta_refresh_is_a_redirect_whose_page_gets_none_of_the_feeds_validators(feedmill, site):
    site.put("/new.xml", rss(story(site, "tides"), headers={"Last-Modified": hours_ago(1)}))
    url = site.put("/f", lambda it: Answer(status=304) if it.headers["If-Modified-Since"] else refresh("/new.xml"))
    feedmill.run(url)
    publish(site, "gulls", "tides", path="/new.xml")
    assert titles_in(feedmill.run(url).markdown()) == ["Report on gulls"]
    site.put("/a", refresh("/b")), site.put("/b", refresh("/a"))
    assert feedmill.run(site.url("/a")).manifest["feeds"][0]["error"].startswith("TooManyRedirects")


@pytest.mark.parametrize("way", ["moved", "advertised", "refreshed"])
def test_a_feeds_password_goes_to_no_other_host(feedmill, site, new_site, way):
    other = new_site()
    there = publish(other, "tides")
    advert = f'<html><head><link rel="alternate" type="application/rss+xml" href="{there}"></head></html>'
    answer = {"moved": redirect(there, 301), "advertised": advert, "refreshed": refresh(there)}[way]
    url = site.put("/f", answer).replace("://", "://ann:secret@")
    for _ in range(2):
        feedmill.run(url, "--allow-private-hosts")
    assert site.requests[0].headers["Authorization"]
    assert [request.headers["Authorization"] for request in other.hits("/feed.xml")] == [None, None]


def test_cut_off_first_replies_open_no_archive_however_many_and_hide_no_news(feedmill, site):
    def poll(items, share):
        body = rss(*items).body
        feedmill.run(site.put("/f", Answer(body[: int(len(body) * share)], "text/xml")), "--max-items-per-feed", 3)
        return len(column("SELECT id FROM entries"))

    old = [item(f"Old {n}", guid=f"old-{n}", age=24 * n + 24) for n in range(40)]
    assert [poll(old, share) for share in (0.2, 0.4, 0.6)] == [3, 3, 3]
    new = [item(f"New {n}", guid=f"new-{n}", age=2) for n in range(5)]
    assert [poll(new + old, share) for share in (0.7, 1)] == [8, 8]
    assert poll([*new, *old, item("Backdated", guid="b", age=9000)], 1) == 9


def test_too_much_news_is_worked_off_over_several_polls(feedmill, site, monkeypatch):
    monkeypatch.setattr("feedmill.pipeline.poll.downloads.in_worker", lambda _, job, *arguments: job(*arguments))
    monkeypatch.setattr(feed_kind, "_READING_CHARS", 20)
    feedmill.run(site.put("/f", rss(item("First", guid="first"))))
    many = rss(*(item(f"S{n}", guid=f"s{n}", description="Tide") for n in range(5)), headers={"ETag": '"2"'})
    site.put("/f", lambda request: Answer(status=304) if request.headers["If-None-Match"] else many)
    counts = [feedmill.run().json["items_new"], *(feedmill("run", "--json").json["items_new"] for _ in range(3))]
    assert (counts, len(site.hits("/f"))) == ([2, 2, 1, 0], 4)


def test_a_bug_of_ours_is_logged_and_is_not_the_feeds_failure(feedmill, site, monkeypatch, caplog):
    def broken(*_):
        raise WorkerBug("KeyError", "Traceback (most recent call last): here")

    url = publish(site, "tides")
    with monkeypatch.context() as patch:
        patch.setattr("feedmill.pipeline.poll.downloads.in_worker", broken)
        done = feedmill.run(url)
    assert done.manifest["feeds"][0]["error"].startswith("InternalError: a bug in feedmill (KeyError)")
    assert "Traceback (most recent call last): here" in caplog.text + done.err
    assert (column("SELECT failures FROM feed_state"), feedmill.run(url).json["items_new"]) == ([0], 1)


def test_a_last_success_in_the_future_hides_no_news(feedmill, site):
    feedmill.run(publish(site, "tides"))
    sql("UPDATE feed_state SET success_at = ?", times.stamp(STARTED + timedelta(days=365)))
    assert titles_in(feedmill.run(publish(site, "gulls", "tides")).markdown()) == ["Report on gulls"]


def test_a_corrected_link_is_fetched_at_once_on_both_sides(side, site):
    for link in (site.url("/tarm"), site.put("/tram", page("Tram line approved"))):
        side.run(site.put("/f", rss(item("Tram line approved", link, guid="post-7"))))
    assert side.rows()["Tram line approved"].status == "ready"
