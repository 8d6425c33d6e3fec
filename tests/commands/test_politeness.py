"""Politeness and safety that span runs. Those of a single request are in tests/web."""

import base64
import socket
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from support.command import column, sql
from support.old_tools import old_database, old_entry
from support.sites import Answer, redirect
from support.writing import item, page, publish, rss, story


def next_poll_in():
    (feed,) = sql("SELECT due_at, last_checked_at FROM feeds JOIN feed_state ON feed_id = id")
    return datetime.fromisoformat(feed["due_at"]) - datetime.fromisoformat(feed["last_checked_at"])


def test_validators_go_back_as_last_given(feedmill, site):
    modified = "Mon, 1 Jan 2024 00:00:00 UTC"
    answers = [
        rss(item("A"), headers={"ETag": 'W/"1"', "Last-Modified": modified}),
        Answer(status=304),
        rss(item("A"), headers={"ETag": "2"}),
        Answer(status=500),
        Answer(status=304, headers={"ETag": '"3"'}),
        rss(item("A")),
        rss(item("A")),
    ]
    statuses = [
        feedmill.run(site.put("/feed", answer)).json["per_source_outputs"][0]["crawl_status"] for answer in answers
    ]
    assert statuses == ["clean", "empty", "empty", "failed", "empty", "empty", "empty"]
    sent = [(request.headers["If-None-Match"], request.headers["If-Modified-Since"]) for request in site.requests]
    assert sent == [(None, None), *[('W/"1"', modified)] * 2, *[("2", None)] * 2, ('"3"', None), (None, None)]


@pytest.mark.parametrize(("flags", "most"), [([], 2), (["--per-host", 1], 1)])
def test_feeds_and_pages_together_keep_to_the_limit_of_a_host(feedmill, site, flags, most):
    links = [site.put(f"/{n}", Answer(page(f"T{n}"), delay=0.03)) for n in range(12)]
    feeds = [site.put(f"/feed{n}", Answer(rss(item(f"T{n}", link)).body, delay=0.03)) for n, link in enumerate(links)]
    assert feedmill.run(*feeds, *flags).json["fulltext"]["ready_new"] == 12
    assert site.most_open == most
    assert len({request.client_port for request in site.requests}) <= most


@pytest.mark.parametrize("status", [429, 503])
def test_a_pause_holds_across_runs_and_uses_up_no_try(feedmill, site, status):
    busy = Answer(status=status, headers={"Retry-After": "3600"})
    url = site.put("/feed", rss(*(item(f"T{n}", site.put(f"/{n}", busy)) for n in range(6))))
    feedmill.run(url, "--per-host", 1)
    assert len(site.requests) == 3  # The feed, robots.txt and one page.

    done = feedmill.run(url)
    feedmill("sync", "--force")
    assert (done.code, done.json["per_source_outputs"][0]["crawl_status"], len(site.requests)) == (0, "empty", 3)
    until = datetime.fromisoformat(done.manifest["feeds"][0]["error"].removeprefix("paused until "))
    assert timedelta(minutes=59) < until - datetime.now(UTC) <= timedelta(hours=1, seconds=1)
    assert sql("SELECT DISTINCT retry_count, next_retry_at FROM entry_content") == [
        {"retry_count": 0, "next_retry_at": until.strftime("%Y-%m-%dT%H:%M:%SZ")}
    ]


@pytest.mark.parametrize(
    ("answer", "wait"),
    [
        (rss(item("A"), item("B", age=1.1)), timedelta(minutes=30)),
        (rss(item("A"), item("B", age=7)), timedelta(hours=3)),
        (rss(item("A"), item("B", age=9000)), timedelta(hours=12)),
        (rss(item("A"), channel="<ttl>120</ttl>"), timedelta(hours=2)),
        (rss(item("A"), channel="<ttl>99999</ttl>"), timedelta(hours=12)),
        (rss(item("A"), headers={"Cache-Control": "max-age=14400"}), timedelta(hours=4)),
        (rss(item("A"), headers={"Cache-Control": "max-age=31536000"}), timedelta(hours=12)),
    ],
)
def test_a_feed_is_next_due_by_its_pace_and_its_wishes_within_bounds(feedmill, site, answer, wait):
    feedmill.run(site.put("/feed", answer))
    assert next_poll_in() == wait


def test_a_feed_that_has_gone_quiet_is_polled_less(feedmill, site):
    feedmill.run(site.put("/feed", rss(item("A"))))
    sql("UPDATE feed_state SET new_entry_at = '2020-01-01T00:00:00Z'")
    feedmill.run()
    assert next_poll_in() == timedelta(hours=12)


def test_a_failing_feed_backs_off_until_it_works_again(feedmill, site):
    waits = []
    for answer in [Answer(status=500)] * 9 + [rss(item("A"))]:
        feedmill.run(site.put("/feed", answer))
        waits.append(next_poll_in() / timedelta(hours=1))
    assert waits == [0.5, 1, 2, 4, 8, 16, 32, 64, 72, 0.5]


def test_410_retires_a_feed_and_keeps_its_text(feedmill, site):
    feedmill.run(publish(site, "tides"))
    site.put("/feed.xml", Answer(status=410))
    feedmill.run()
    feedmill.run()
    assert (len(site.hits("/feed.xml")), column("SELECT is_active FROM feeds")) == (2, [0])
    assert column("SELECT status FROM entry_content") == ["ready"]


def test_a_temporary_redirect_is_not_remembered(feedmill, site):
    url = site.put("/old", redirect(publish(site, "tides")))
    feedmill.run(url)
    feedmill.run()
    assert len(site.hits("/old")) == 2


def test_robots_txt_binds_pages_not_feeds_and_its_refusal_is_final(feedmill, site):
    site.put("/robots.txt", Answer("User-agent: *\nDisallow: /\nAllow: /posts/open", "text/plain"))
    feedmill.run(publish(site, "open", "shut"), "--retry-backoff-minutes", 0)
    feedmill.run(publish(site, "open-too", "open", "shut"))
    assert sql("SELECT last_error, retry_count, next_retry_at FROM entry_content WHERE status = 'failed'") == [
        {"last_error": "robots_disallowed", "retry_count": 1, "next_retry_at": None}
    ]
    assert (len(site.hits("/robots.txt")), site.hits("/posts/shut")) == (1, [])
    feedmill("sync", "--force", "--ignore-robots")
    assert column("SELECT DISTINCT status FROM entry_content") == ["ready"]


def test_a_feeds_own_host_is_trusted_and_no_other(feedmill, site, new_site):
    other = new_site()
    bounced = item("Bounced", site.put("/bounce", redirect(other.put("/b", page("Bounced")))))
    feedmill.run(
        site.put("/feed", rss(story(site, "own"), story(other, "foreign"), bounced)), "--retry-backoff-minutes", 0
    )
    assert column("SELECT last_error FROM entry_content ORDER BY 1") == [None, *[f"private_address:{other.host}"] * 2]
    assert (feedmill("sync").fields["checked"], other.requests) == ("0", [])
    assert feedmill("sync", "--force", "--allow-private-hosts").fields["ready_updated"] == "2"


def test_credentials_reach_their_host_and_show_nowhere(feedmill, site, new_site, tmp_path):
    other = new_site()
    feed = rss(item("Tides", "/1"), story(other, "foreign"))
    expected = "Basic " + base64.b64encode(b"ann:s3cr@t").decode()
    site.put("/feed", lambda request: feed if request.headers["Authorization"] == expected else Answer(status=401))
    url, lost = (site.url(path).replace("//", "//ann:s3cr%40t@") for path in ("/feed", "/lost"))
    calls = [
        feedmill.run(url, lost, "--allow-private-hosts"),
        feedmill.run(),
        feedmill.run(site.url("/feed")),
        feedmill("ingest", "--url", url, "--name", url),
        feedmill("crawl", "--feed-urls", f"[{url}]", "--raw-output-dir", tmp_path / "o", "--max-items-per-feed", 1),
        *(feedmill(*command) for command in (["feeds", "list"], ["feeds", "export"], ["list-content"], ["sync", url])),
    ]
    assert [request.headers["Authorization"] for request in site.hits("/feed")] == [expected] * 5
    assert {request.headers["Authorization"] for request in other.requests} == {None}
    files = [path for path in Path().rglob("*") if path.is_file() and "feedmill.db" not in path.name]
    shown = [*(done.out + done.err for done in calls), *map(str, files), *(path.read_text() for path in files)]
    assert not [text for text in shown if "s3cr" in text]


@pytest.mark.parametrize(
    "lead_to",
    [
        pytest.param(lambda url: redirect(url, 301), id="moved"),
        pytest.param(
            lambda url: f'<html><link rel="alternate" type="application/rss+xml" href="{url}">', id="advertised"
        ),
    ],
)
def test_a_password_does_not_follow_its_feed_to_another_host(feedmill, site, new_site, lead_to):
    other = new_site()
    url = site.put("/old", lead_to(publish(other, "tides"))).replace("//", "//ann:s3cret@")
    for sources in ([url], ["--all"]):
        assert feedmill.run(*sources, "--allow-private-hosts").code == 0
    assert ["Authorization" in request.headers for request in site.hits("/old")] == [True]
    assert len(other.hits("/feed.xml")) == 2
    assert not [request.path for request in other.requests if "Authorization" in request.headers]


@pytest.mark.parametrize(("dead", "alive", "tries"), [(5, 0, 0), (5, 1, 1), (4, 0, 1)])
def test_when_many_sites_are_tried_and_none_answers_no_try_is_used_up(feedmill, site, dead, alive, tries):
    old_database(site.url("/feed"))
    with ExitStack() as stack:
        for n in range(dead):
            closed = stack.enter_context(socket.socket())
            closed.bind((f"127.0.1.{n + 1}", 0))
            old_entry("Dead", "http://{}:{}/".format(*closed.getsockname()))
        for _ in range(alive):
            old_entry("Alive", site.put("/alive", page("Alive")))
        feedmill("sync", "--allow-private-hosts")
    assert column("SELECT retry_count FROM entry_content WHERE next_retry_at > updated_at") == [tries] * dead


def test_feeds_that_give_no_reply_count_towards_an_outage(feedmill):
    with ExitStack() as stack:
        urls = []
        for n in range(5):
            closed = stack.enter_context(socket.socket())
            closed.bind((f"127.0.1.{n + 1}", 0))
            urls.append("http://{}:{}/".format(*closed.getsockname()))
        old_database(urls[0])
        old_entry("Dead", f"{urls[0]}page")
        feedmill.run(*urls)
    assert column("SELECT retry_count FROM entry_content") == [0]


@pytest.mark.parametrize("url", ["http://ann:s3/cr@a.example/", "http://ann:s3#cr@a.example/", "ann:s3cr@a.example/"])
def test_a_password_in_a_broken_url_shows_nowhere(feedmill, site, url):
    Path("list.tsv").write_text(f"Good\t{publish(site, 'a')}\nBroken\t{url}\n")
    calls = [
        *(
            feedmill(*command, source)
            for command in (["run", "--json"], ["feeds", "add"])
            for source in (url, "list.tsv")
        ),
        feedmill("ingest", "--feeds-file", "list.tsv"),
        feedmill("crawl", "--feed-urls", f"[{url}]", "--raw-output-dir", Path.cwd(), "--max-items-per-feed", 1),
    ]
    for done in calls:
        assert "a.example/" in done.out + done.err
        assert "ann:s3" not in done.out + done.err
