"""The commands that take --stack."""

import json
from unittest.mock import Mock

import pytest
from botocore import exceptions

from feedmill.aws import clients
from feedmill.reading import pull as local_pull
from support.command import sql
from support.sites import Answer
from support.stack import refusal
from support.writing import item, page, paragraphs, prose_html, publish, rss, story

COMPARED = "title, source_url, final_url, status, extractor, content_text, c.content_hash, last_error, retry_count"


def rows(path, statement):
    return [tuple(row.values()) for row in sql(statement, db=path)]


def texts(path):
    return rows(path, f"SELECT {COMPARED} FROM entries e JOIN entry_content c ON entry_id = e.id ORDER BY title")


def pull(feedmill, aws):
    result = feedmill("pull", "--stack", aws.name, "--db", "pulled.db", "--json")
    assert result.code == 0, result.err
    return result.json["entries_new"], result.json["texts"]


@pytest.mark.parametrize("text_format", ["text", "markdown"])
def test_the_same_input_leaves_the_same_text_in_sqlite_and_in_dynamodb(deploy, site, feedmill, text_format):
    japanese = page("港の記録").replace("<head>", '<head><meta charset="shift_jis">').encode("shift_jis")
    url = site.put(
        "/feed.xml",
        rss(
            story(site, "tides"),
            item("港の記録", site.put("/ja", Answer(japanese, "text/html"))),
            item("Only in the feed", site.url("/dead"), content=prose_html("feed")),
            item("Dead", site.url("/also-dead")),
            item("A leaflet", site.put("/leaflet", Answer(b"%PDF", "application/pdf"))),
            item("Version 1", site.url("/changes#1"), description="Fixes the tide table for the east pier."),
            item("Version 2", site.url("/changes#2"), description="Adds the night ferry to the timetable."),
        ),
    )
    aws = deploy(FeedUrls=url, TextFormat=text_format)
    aws.tick()
    feedmill("run", url, "--db", "laptop.db", "--text-format", text_format)

    store = aws.open().texts
    in_dynamodb = {title: store.content(state["entry_id"]).text for title, state in aws.states().items()}
    assert in_dynamodb == {row[0]: row[5] for row in texts("laptop.db")}
    assert sum(map(bool, in_dynamodb.values())) == 5
    pull(feedmill, aws)
    assert texts("pulled.db") == texts("laptop.db")


def test_pull_copies_only_what_is_new(aws, site, feedmill, wait, wire):
    aws.crawl(publish(site, "a"))
    aws.drain()
    wait(hours=1)
    aws.crawl(publish(site, "b", "a"))
    aws.drain()
    assert [pull(feedmill, aws), pull(feedmill, aws)] == [(2, 2), (0, 0)]

    aws.crawl(publish(site, "c", "b", "a"))
    assert pull(feedmill, aws) == (1, 0)
    aws.drain()
    wire.calls.clear()
    assert pull(feedmill, aws) == (0, 1)
    assert aws.states()["Report on a"]["entry_id"] not in str(wire.calls)
    assert len(texts("pulled.db")) == 3


def test_pull_gets_an_entry_that_reached_the_index_late(aws, site, feedmill, wait, wire):
    aws.crawl(publish(site, "slow"))
    aws.drain()
    wait(minutes=2)
    aws.crawl(publish(site, "quick", "slow"))
    aws.drain()

    def hide_one(call, send):
        reply = send()
        if call.request.get("IndexName") == "changed":
            reply["Items"] = [each for each in reply["Items"] if each["title"]["S"] != "Report on slow"]
        return reply

    wire.answer = hide_one
    assert pull(feedmill, aws) == (1, 1)
    wire.answer = None
    assert pull(feedmill, aws) == (1, 1)


def test_a_pull_that_broke_off_resumes(aws, site, feedmill, wait, wire, monkeypatch):
    monkeypatch.setattr(local_pull, "_ENTRIES_AT_ONCE", 1)
    for names in ("a", "ba", "cba"):
        aws.crawl(publish(site, *names))
        aws.drain()
        wait(hours=1)
    ids = {title[-1]: state["entry_id"] for title, state in aws.states().items()}

    def refuse_the_last(call, send):
        if ids["c"] in str(call):
            raise refusal()
        return send()

    wire.answer = refuse_the_last
    assert feedmill("pull", "--stack", aws.name, "--db", "pulled.db").code == 1
    wire.answer = None
    wire.calls.clear()
    assert pull(feedmill, aws) == (1, 1)
    assert ids["a"] not in str(wire.calls)


def test_pull_brings_feeds_listings_and_summaries_but_no_credentials(aws, site, feedmill, wait):
    dead = item("Dead", site.url("/dead"), description="All that we know of it.")
    aws.crawl(site.put("/a.xml", rss(dead)).replace("://", "://anna:hunter2@"), site.url("/gone.xml"))
    aws.drain()
    pull(feedmill, aws)
    wait(minutes=20)
    aws.crawl(site.put("/b.xml", rss(dead)))
    feedmill("feeds", "remove", site.url("/a.xml"), "--stack", aws.name)
    pull(feedmill, aws)

    assert rows("pulled.db", "SELECT summary, status FROM entries JOIN entry_content") == [
        ("All that we know of it.", "failed")
    ]
    assert rows("pulled.db", "SELECT count(*) FROM feed_entries") == [(2,)]
    assert rows("pulled.db", "SELECT feed_url, is_active, last_error FROM feeds ORDER BY 1") == [
        (site.url("/a.xml"), 0, None),
        (site.url("/b.xml"), 1, None),
        (site.url("/gone.xml"), 1, "HTTPError 404 Not Found"),
    ]


def test_pull_keeps_text_that_the_laptop_got_and_the_stack_did_not(aws, site, feedmill, wait):
    url = publish(site, "tides")
    feedmill("run", url, "--db", "pulled.db")
    site.put("/posts/tides", Answer(status=403))
    wait(minutes=1)
    aws.crawl(url)
    aws.drain()

    assert pull(feedmill, aws) == (0, 0)
    assert [row[3] for row in texts("pulled.db")] == ["ready"]


def test_a_pulled_database_serves_the_reading_commands(aws, site, feedmill):
    dead = item("Lifeboat day", site.url("/dead"), description="The station opens on Sunday.")
    aws.crawl(site.put("/feed.xml", rss(story(site, "tides"), dead)))
    aws.drain()
    feedmill("pull", "--stack", aws.name)

    assert [hit["title"] for hit in feedmill("search", "tides", "--json").json] == ["Report on tides"]
    assert "The station opens on Sunday." in feedmill("digest", "--max-tokens", 2000).out
    assert paragraphs("Report on tides")[-1] in feedmill("export", "--format", "jsonl").out
    assert (
        feedmill("status", "--json").json["entries"]
        == feedmill("status", "--json", "--stack", aws.name).json["entries"]
    )


def test_fetch_entry_and_list_content_work_on_a_stack(aws, site, feedmill):
    aws.crawl(publish(site, "tides"))
    entry_id = aws.states()["Report on tides"]["entry_id"]

    assert "state=ready_new" in feedmill("fetch-entry", "--stack", aws.name, "--entry-id", entry_id).out
    assert feedmill("list-content", "--stack", aws.name).out.splitlines()[1].startswith(f"{entry_id}\tready\t")
    assert "entry_not_found" in feedmill("fetch-entry", "--stack", aws.name, "--entry-id", "7").err
    aws.drain()
    assert len(site.hits("/posts/tides")) == 1


def test_sync_queues_the_failures_that_are_due_and_have_tries_left(deploy, site, feedmill):
    aws = deploy(MaxRetries=1)
    site.put("/robots.txt", Answer("User-agent: *\nDisallow: /posts/forbidden", "text/plain"))
    aws.crawl(publish(site, "good", "flaky", "forbidden"))
    site.put("/posts/flaky", Answer(status=500))
    aws.drain()
    publish(site, "flaky")

    assert "queued=0" in feedmill("sync", "--stack", aws.name, "--only-failed").out
    assert "queued=1" in feedmill("sync", "--stack", aws.name, "--only-failed", "--max-retries", "2").out
    assert aws.open().queue_depths() == {"feeds": 0, "entries": 1, "feed_dead_letters": 0, "entry_dead_letters": 0}
    aws.drain()
    assert aws.states()["Report on flaky"]["status"] == "ready"


def test_the_stack_lists_untried_entries_too(aws, site):
    aws.crawl(publish(site, "a", "b"))
    site.put("/posts/a", Answer(status=404))
    aws.deliver("fulltext", aws.take("fulltext")[:1])

    states = sorted(aws.open().entry_states(aws.open().rules()), key=lambda state: state.url)
    assert [state.row and state.row.last_error for state in states] == ["http_error:404", None]


def test_a_name_that_is_no_feedmill_stack_is_a_bad_call(aws, feedmill):
    other = {"Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}}
    clients.cloudformation().create_stack(StackName="other", TemplateBody=json.dumps(other))
    for name, message in (("nope", "no stack named nope in us-east-1"), ("other", "not a feedmill stack")):
        result = feedmill("feeds", "list", "--stack", name)
        assert result.code == 2
        assert message in result.err


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (exceptions.NoCredentialsError(), "aws configure"),
        (exceptions.NoRegionError(), "AWS_DEFAULT_REGION"),
        (exceptions.EndpointConnectionError(endpoint_url="http://127.0.0.1:1"), "AWS_ENDPOINT_URL"),
        (refusal("AccessDenied"), "permissions"),
        (refusal("ExpiredToken"), "sign in again"),
    ],
)
def test_an_error_of_aws_is_one_line_with_advice(wire, feedmill, error, advice):
    def fail(*_):
        raise error

    wire.answer = fail
    result = feedmill("pull", "--stack", "any")
    assert result.code
    assert advice in result.err
    assert result.err.count("\n") == 1


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (exceptions.MissingDependencyException(msg="for the login provider"), "pip install 'botocore[crt]'"),
        (exceptions.LoginRefreshRequired(), "Sign in again"),
        (exceptions.UnauthorizedSSOTokenError(), "Sign in again"),
    ],
)
def test_a_sign_in_that_fails_is_not_blamed_on_the_network(aws, feedmill, wire, error, advice):
    wire.answer = Mock(side_effect=error)
    done = feedmill("status", "--stack", aws.name)
    assert advice in done.err
    assert "network" not in done.err


@pytest.mark.parametrize(
    "command",
    [
        "feeds add http://127.0.0.1:9/feed.xml",
        "sync",
        "backfill news",
        "list-content",
        "prune --host a.example",
        "pull",
    ],
)
def test_an_empty_stack_name_is_refused_and_no_database_stands_in(feedmill, tmp_path, command):
    done = feedmill(*command.split(), "--stack", "")
    assert done.code == 2
    assert "the stack's name is empty" in done.err
    assert not list(tmp_path.glob("*.db"))
