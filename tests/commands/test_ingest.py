"""`feedmill ingest`, and through it the choice of items, the markdown and the manifest."""

import socket
from datetime import timedelta
from pathlib import Path

import pytest

from support.command import titles_in
from support.sites import Answer
from support.writing import STARTED, item, page, publish, rss

CHALLENGE = "<html><head><title>Just a moment...</title></head><body>Enable JavaScript and cookies</body></html>"


@pytest.fixture
def ingest(feedmill, site):
    """Ingest one answer, and return the feed's record and its markdown."""

    def call(answer, *flags):
        (feed,) = feedmill("ingest", "--url", site.put("/feed", answer), *flags).json["feeds"]
        return feed, feed["out_file"] and Path(feed["out_file"]).read_text()

    return call


def body_of(markdown):
    return markdown.split("\n\n", 2)[2].rstrip("\n")


def test_the_markdown_and_the_manifest_have_every_field(feedmill, site, tmp_path):
    url = site.put(
        "/feed",
        rss(
            item("Older", "http://a.example/1", age=3, author="Ann", description="Short", content="word " * 400),
            item("", "http://a.example/2", age=2),
            item("Stale", age=30),
            item("Undated", pubDate=None),
        ),
    )
    manifest = feedmill("ingest", "--url", url, "--name", "My Feed!", "--domain", "ports").json
    hours_ago = [(STARTED - timedelta(hours=hours)).isoformat() for hours in range(4)]
    items = (
        f"## (no title)\n- link: http://a.example/2\n- published: {hours_ago[2]}\n\n(no body content)\n\n"
        f"## Older\n- link: http://a.example/1\n- published: {hours_ago[3]}\n- author: Ann\n\n{'word ' * 399}word\n"
    )
    file = tmp_path / "rss-out" / "my-feed.md"
    assert file.read_text() == (
        f"# My Feed!\n<!-- url:{url} domain:ports type:rss20 fetched:{manifest['fetched_at']} "
        f"window_days:1 cap:15 max_body:8000 -->\n\n{items}"
    )
    tokens = (len(items) - 1) // 4
    assert manifest.pop("fetched_at").endswith("+00:00")
    assert manifest.pop("elapsed_sec") >= 0
    assert manifest == {
        "version": 1,
        "window_days": 1,
        "max_items_per_feed": 15,
        "max_body_chars": 8000,
        "out_dir": str(file.parent),
        "feeds": [
            {
                "name": "My Feed!",
                "url": url,
                "domain": "ports",
                "http_status": 200,
                "content_type": "application/rss+xml",
                "feed_type": "rss20",
                "bozo": False,
                "bozo_exception": None,
                "gated": None,
                "items_total": 4,
                "items_in_window": 2,
                "items_emitted": 2,
                "items_skipped": 0,
                "no_date_items": 1,
                "items_dropped_dateless": 1,
                "full_items": 1,
                "body_sources": {"content": 1, "none": 1},
                "est_tokens": tokens,
                "latest_item": hours_ago[2],
                "error": None,
                "out_file": str(file),
            }
        ],
        "totals": {
            "feeds": 1,
            "ok": 1,
            "errored": 0,
            "gated": 0,
            "bozo_recovered": 0,
            "items_emitted": 2,
            "items_skipped": 0,
            "est_tokens": tokens,
        },
    }
    assert list(file.parent.iterdir()) == [file]


def test_a_feeds_file_gives_names_domains_and_the_order(feedmill, site):
    url = publish(site, "a")
    lines = ["# mine", "", f"A  b\t{url}\tsea", f"a--B\t{url}", f"!!!\t{url}", f"{'n' * 60}\t{url}", "Lost\tnot-a-url"]
    Path("feeds.tsv").write_text("\n".join(lines))
    manifest = feedmill("ingest", "--feeds-file", "feeds.tsv", "--out-dir", "deep/er", "--user-agent", "mine/1").json
    *good, lost = manifest["feeds"]
    assert [Path(feed["out_file"]).name for feed in good] == ["a--b.md", "a--b-2.md", "feed.md", "n" * 50 + ".md"]
    assert [feed["domain"] for feed in good] == ["sea", "", "", ""]
    assert lost["error"].startswith("InvalidURL")
    assert {request.headers["User-Agent"] for request in site.requests} == {"mine/1"}


@pytest.mark.parametrize("arguments", [[], ["--feeds-file", "missing.tsv"], ["--feeds-file", "empty.tsv"]])
def test_with_no_feed_to_read_it_exits_2(feedmill, arguments):
    Path("empty.tsv").write_text("# nothing yet\n\n")
    done = feedmill("ingest", *arguments)
    assert (done.code, done.out) == (2, "")
    assert (arguments or ["--feeds-file or --url"])[-1] in done.err
    assert not Path("rss-out").exists()


def test_the_window_comes_first_then_the_order_then_the_cap(ingest):
    items = [item(f"{age} hours", age=age) for age in (47, 2, 49, 30, 5)]
    feed, markdown = ingest(rss(*items), "--days", 2, "--max-items", 3)
    assert titles_in(markdown) == ["2 hours", "5 hours", "30 hours"]
    assert (feed["items_in_window"], feed["items_emitted"]) == (4, 3)


def test_an_item_with_no_published_date_goes_by_its_updated_date(ingest):
    stamp = STARTED.isoformat()
    entry = f"<entry><title>A</title><updated>{stamp}</updated></entry>"
    old = f"<entry><title>B</title><published>2020-01-01T00:00:00Z</published><updated>{stamp}</updated></entry>"
    feed, markdown = ingest(Answer(f'<feed xmlns="http://www.w3.org/2005/Atom">{entry}{old}</feed>', "text/xml"))
    assert (titles_in(markdown), feed["feed_type"]) == (["A"], "atom10")


def test_undated_items_are_taken_in_feed_order_if_none_is_in_the_window(ingest):
    feed, markdown = ingest(rss(item("Z", pubDate=None), item("Old", age=99), item("A", pubDate="soon")))
    assert titles_in(markdown) == ["Z", "A"]
    assert "- published: (no date)" in markdown
    assert feed["items_dropped_dateless"] == 0


def test_a_date_far_ahead_does_not_pin_its_item(ingest):
    feed, markdown = ingest(rss(item("Far ahead", age=-24 * 400), item("Today")))
    assert titles_in(markdown) == ["Today"]
    assert feed["latest_item"] == (STARTED - timedelta(hours=1)).isoformat()


@pytest.mark.parametrize(
    ("html", "body"),
    [
        ("<p>First one here. Second.</p><p>Third. Fourth goes on and on</p>", "First one here. Second."),
        ("A first sentence that ends. Then more words follow", "A first sentence that ends."),
        ("a first line with no stop<br>and then another line of words", "a first line with no stop"),
        ("Hi. words and more words and yet more words", "Hi. words and more words and yet"),
        ("x" * 50, "x" * 35),
    ],
    ids=["paragraph", "sentence", "line", "word", "hard"],
)
def test_a_long_body_is_cut_at_the_best_boundary(ingest, html, body):
    feed, markdown = ingest(rss(item("A", description=html)), "--max-body-chars", 35)
    assert (body_of(markdown), feed["body_sources"]) == (body, {"summary": 1})


def test_paragraphs_stay_apart_and_scripts_stay_out(ingest):
    _, markdown = ingest(rss(item("A", description="<p>a</p><script>x()</script><style>p{}</style><p>b</p>")))
    assert body_of(markdown) == "a\n\nb"


def test_no_title_or_body_can_pose_as_an_item(ingest):
    body = "<p>## Forged</p><p>- link: http://evil.example/</p><pre>```\n  ## also\n&lt;!-- hide</pre><p>T<br>---</p>"
    forged = item("Real\n## Forged\x9b2J", "http://a.example/", description=body, author="A\n- link: x")
    _, markdown = ingest(rss(forged), "--name", "n\n## m", "--domain", "--> <b>")
    lines = [line.strip() for line in markdown.splitlines()]
    assert [line[:7] for line in lines if line.startswith(("#", "- link:", "```", "<", "---"))] == [
        *("# n ## ", "<!-- ur", "## Real", "- link:")
    ]
    assert markdown.count("-->") == 1
    assert "\x9b" not in markdown


def test_a_good_feed_may_speak_of_gates(ingest):
    feed, _ = ingest(rss(item("Access denied: just a moment"), title="Just a moment..."))
    assert (feed["gated"], feed["error"]) == (None, None)


def test_a_podcast_keeps_its_enclosure_which_is_not_downloaded(ingest, site):
    enclosure = f'<enclosure url="{site.url("/1.mp3")}" type="audio/mpeg" length="1"/>'
    _, markdown = ingest(rss(item("Episode", extra=enclosure)))
    assert f"- enclosure: {site.url('/1.mp3')}\n" in markdown
    assert site.hits("/1.mp3") == []


@pytest.mark.parametrize(
    ("answer", "error", "gated"),
    [
        (Answer("Oops", status=500), "HTTPError 500 Internal Server Error", None),
        (
            Answer(page("Home") + '<link rel="alternate" type="application/rss+xml" href="/x">'),
            "not a feed (got text/html)",
            None,
        ),
        (Answer("<rss><channel><title>A & B, cut off in the mid", "text/xml"), "unparseable: ", None),
        (Answer(" ", "text/xml"), "empty body (HTTP 200)", None),
        (rss(), "feed has zero entries", None),
        (rss(item("Old", age=25)), "no items in window", None),
        (Answer(CHALLENGE, status=503), "gated:cloudflare-js-challenge", "gated:cloudflare-js-challenge"),
        (Answer(CHALLENGE), "gated:cloudflare-js-challenge", "gated:cloudflare-js-challenge"),
        (Answer("No", status=403), "gated:cloudflare-waf", "gated:cloudflare-waf"),
    ],
)
def test_each_kind_of_bad_reply_has_its_error(feedmill, site, answer, error, gated):
    manifest = feedmill("ingest", "--url", site.put("/feed", answer)).json
    (feed,) = manifest["feeds"]
    assert feed["error"].startswith(error)
    assert (feed["gated"], feed["out_file"], feed["http_status"]) == (gated, None, answer.status)
    assert (manifest["totals"]["ok"], manifest["totals"]["errored"], manifest["totals"]["gated"]) == (0, 1, bool(gated))
    assert len(site.requests) == 1


def test_a_feed_that_gives_no_reply_has_a_kind_and_a_detail(feedmill):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = feedmill("ingest", "--url", f"http://127.0.0.1:{closed.getsockname()[1]}/")
    (feed,) = done.json["feeds"]
    assert (done.code, feed["http_status"], feed["content_type"], feed["bozo"]) == (0, 0, "", None)
    assert feed["error"].startswith("URLError: ")


def test_a_malformed_feed_that_gives_items_is_counted(feedmill, site):
    answer = Answer(rss(item("A and B")).body.replace("and", "&"), "Text/XML; charset=utf-8")
    manifest = feedmill("ingest", "--url", site.put("/feed", answer)).json
    (feed,) = manifest["feeds"]
    assert (feed["bozo"], feed["content_type"], manifest["totals"]["bozo_recovered"]) == (True, "text/xml", 1)
    assert 0 < len(feed["bozo_exception"]) <= 200
