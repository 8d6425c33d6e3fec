import json
import logging
import time
from dataclasses import replace

import pytest

from feedmill import times
from feedmill.articles.retries import after_attempt
from feedmill.aws import clients
from feedmill.http_client.client import Client
from feedmill.model import Article, Attempt, Extractor, Failure
from feedmill.settings import TextSettings
from support.sites import Answer
from support.stack import Context, Death, again, record, refusal
from support.writing import page, paragraphs, publish


def events_of(aws, site, *names):
    aws.crawl(publish(site, *names))
    return aws.take("fulltext")


def text_of(aws, name):
    return aws.open().texts.content(aws.states()[f"Report on {name}"]["entry_id"]).text


def progress(aws, name):
    state = aws.states()[f"Report on {name}"]
    return state.get("status"), state.get("retry_count"), state.get("last_error")


def test_a_repeated_event_fetches_nothing(aws, site):
    records = events_of(aws, site, "tides", "dead")
    site.put("/posts/dead", Answer(status=404))

    assert aws.deliver("fulltext", records * 2) == aws.deliver("fulltext", records) == []

    assert paragraphs("Report on tides")[-1] in text_of(aws, "tides")
    assert (len(site.hits("/posts/tides")), len(site.hits("/posts/dead"))) == (1, 1)


def test_the_stack_can_keep_markdown(deploy, site):
    aws = deploy(TextFormat="markdown")
    records = events_of(aws, site, "tides")
    site.put("/posts/tides", page("Report on tides").replace("</p>", "</p><h2>Next week</h2>", 1))
    aws.deliver("fulltext", records)
    assert "## Next week" in text_of(aws, "tides")


def test_a_failed_page_is_retried_through_dispatch_until_its_tries_are_used(deploy, site, wait):
    aws = deploy(MaxRetries=3)
    records = events_of(aws, site, "dead")
    site.put("/posts/dead", Answer(status=500))
    assert aws.deliver("fulltext", records) == []

    tries = []
    for minutes in (29, 2, 58, 3, 10_000):
        wait(minutes=minutes)
        aws.tick()
        tries.append(len(site.hits("/posts/dead")))

    assert tries == [1, 2, 2, 3, 3]
    assert progress(aws, "dead") == ("failed", 3, "http_error:500")
    assert "due_at" not in aws.states()["Report on dead"]


def test_a_paused_site_costs_no_try_and_blocks_no_group(aws, site, wait):
    records = events_of(aws, site, "a", "b")
    site.put("/posts/a", Answer(status=429, headers={"Retry-After": "600"}))

    assert aws.deliver("fulltext", records[:1]) == aws.deliver("fulltext", records[1:]) == []

    assert site.hits("/posts/b") == []
    assert [progress(aws, name)[1] for name in "ab"] == [0, 0]
    publish(site, "a", "b")
    wait(minutes=11)
    aws.tick()
    assert [progress(aws, name)[0] for name in "ab"] == ["ready", "ready"]


def test_robots_txt_is_read_once_for_all_invocations(aws, site):
    site.put("/robots.txt", Answer("User-agent: *\nDisallow: /posts/b", "text/plain"))
    for each in events_of(aws, site, "a", "b"):
        aws.deliver("fulltext", [each])

    assert len(site.hits("/robots.txt")) == 1
    assert progress(aws, "b") == ("failed", 1, "robots_disallowed")
    assert "due_at" not in aws.states()["Report on b"]


def test_only_a_storage_fault_fails_a_message_and_it_costs_no_try(aws, site, wire):
    good, unlucky = events_of(aws, site, "a", "b")
    unlucky_id = json.loads(unlucky["body"])["entry_id"]
    bad = [record("{"), record({"entry_id": "x" * 5000}), record({"version": 2, "entry_id": unlucky_id})]
    unknown = record({"version": 1, "entry_id": "0" * 24})

    def refuse_one_text(call, send):
        if call.operation == "PutItem" and unlucky_id in str(call):
            raise refusal()
        return send()

    wire.answer = refuse_one_text
    assert aws.deliver("fulltext", [*bad, unlucky, unknown, good]) == [unlucky]
    assert aws.dead_letters("fulltext") == [each["body"] for each in bad]
    for _ in range(3):
        (unlucky,) = again([unlucky])
        assert aws.deliver("fulltext", [unlucky]) == [unlucky]
    assert [call.request["VisibilityTimeout"] for call in wire.named("ChangeMessageVisibility")] == [10, 30, 60, 120]
    wire.answer = None
    assert aws.deliver("fulltext", [unlucky]) == []
    assert progress(aws, "a") == progress(aws, "b") == ("ready", 0, None)


def test_near_its_deadline_the_function_leaves_the_rest_due_at_once(aws, site):
    records = events_of(aws, site, "a", "b")

    assert aws.deliver("fulltext", records, Context(3)) == []

    assert site.hits("/posts/a") == []
    aws.tick()
    assert progress(aws, "a") == progress(aws, "b") == ("ready", 0, None)


def test_a_page_that_kills_the_function_uses_up_its_own_tries_and_no_others(deploy, site, wait, wire, monkeypatch):
    aws = deploy(MaxRetries=3)
    records = events_of(aws, site, "a", "poison", "b", "c")
    open_page, deaths, dying = Client.open_page, [], []

    def die_on_poison(client, url, access, **options):
        if url.endswith("poison"):
            deaths.append(url)
            dying.append(True)
            raise Death
        time.sleep(0.05)  # So that the others are under way.
        return open_page(client, url, access, **options)

    def nothing_after_death(call, send):
        if dying:
            raise Death
        return send()

    monkeypatch.setattr(Client, "open_page", die_on_poison)
    wire.answer = nothing_after_death

    def deliveries_needed(records):
        for delivery in range(1, 6):
            try:
                assert aws.deliver("fulltext", records) == []
                return delivery
            except Death:
                dying.clear()
                records = again(records)
        pytest.fail("the batch would be a dead letter")

    assert deliveries_needed(records) == 3
    assert {progress(aws, name) for name in "abc"} == {("ready", 0, None)}
    assert progress(aws, "poison") == ("failed", 1, "function_crashed")
    for _ in range(3):
        wait(days=1)
        aws.dispatch()
        deliveries_needed(aws.take("fulltext"))
    assert progress(aws, "poison") == ("failed", 3, "function_crashed")
    assert len(deaths) == 4


@pytest.mark.parametrize(
    ("first", "late", "kept"),
    [
        (Article("newer", Extractor.TRAFILATURA), Failure("timeout"), "newer"),
        (Article("newer", Extractor.TRAFILATURA), Article("older", Extractor.TRAFILATURA), "newer"),
        (Failure("timeout"), Article("welcome", Extractor.TRAFILATURA), "welcome"),
    ],
)
def test_a_late_result_does_not_undo_text_that_came_since_its_row_was_read(aws, site, first, late, kept):
    events_of(aws, site, "tides")
    entry_id = aws.states()["Report on tides"]["entry_id"]
    slow, quick = aws.open().texts, aws.open().texts
    rows = {store: store.content(entry_id) for store in (slow, quick)}

    for store, result in ((quick, first), (slow, late)):
        store.save_content(entry_id, after_attempt(rows[store], Attempt("u", result), TextSettings(), times.now())[0])

    assert text_of(aws, "tides") == kept
    assert [item["content_text"] for item in aws.items() if "content_text" in item] == [kept]


def test_a_late_poll_does_not_undo_a_newer_one(aws, site):
    url = publish(site, "a")
    aws.crawl(url)
    store = aws.open().subscriptions
    (older,) = store.feeds()
    publish(site, "b", "a")
    aws.crawl(url)
    (newer,), memory = store.feeds(), store.memory(older)

    store.save_poll(replace(older, error="late"), b"stale!")

    assert (list(store.feeds()), store.memory(older)) == ([newer], memory)


def test_retention_gives_every_item_of_an_entry_the_same_end(deploy, site):
    aws = deploy(TextRetentionDays=10)
    aws.crawl(publish(site, "tides"), publish(site, "tides", path="/other.xml"))
    aws.drain()

    ends = [item["ttl"] for item in aws.items() if item["pk"].startswith("entry#")]
    assert len(ends) == 4
    assert ends == [pytest.approx(time.time() + 10 * 86400, abs=60)] * 4
    assert not any("ttl" in item for item in aws.items() if item["pk"].startswith(("feed#", "memory#")))


def test_a_write_that_botocore_had_to_repeat_is_no_lost_race(aws, site, wait):
    events_of(aws, site, "tides")
    wait(hours=1)

    def lose_the_first_answer(attempts, **_):
        return 0 if attempts == 1 else None  # The seconds to wait before another attempt.

    hooks, event = clients.dynamodb().meta.events, "needs-retry.dynamodb.UpdateItem"
    hooks.register_first(event, lose_the_first_answer)
    try:
        aws.tick()
    finally:
        hooks.unregister(event, lose_the_first_answer)
    assert progress(aws, "tides") == ("ready", 0, None)


def test_what_the_library_logs_is_a_json_line_with_its_traceback_and_no_secret(aws, site, logs):
    aws.push(f'[[rule]]\nhost = "{site.host}"\nheaders = {{ Cookie = "${{PASS}}" }}', PASS='open"sesame')
    aws.crawl(publish(site, "tides"))
    try:
        raise KeyError('open"sesame')
    except KeyError:
        logging.getLogger("feedmill.pipeline").exception("a bug")

    assert (logs[-1]["level"], logs[-1]["service"]) == ("ERROR", aws.name)
    assert logs[-1]["exception"].startswith("Traceback")
    assert "sesame" not in str(logs)


def test_logs_name_the_crawl_the_feed_and_the_entry(aws, site, logs):
    url = publish(site, "tides")
    crawl_id = aws.crawl(url)["raw_output_dir"].rpartition("/")[2]
    aws.drain()

    polled, tried = logs
    assert (polled["crawl_id"], polled["feed_url"], polled["items_new"]) == (crawl_id, url, 1)
    assert (tried["crawl_id"], tried["feed_url"], tried["state"]) == (crawl_id, url, "ready_new")
    assert tried["entry_id"] == aws.states()["Report on tides"]["entry_id"]
