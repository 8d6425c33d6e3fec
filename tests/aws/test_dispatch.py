from collections import Counter

import pytest

from feedmill import times
from feedmill.aws import dispatch, queues
from feedmill.aws.clients import Unfinished
from feedmill.aws.store import due
from feedmill.model import Heading, Item, NewEntry, Source, Status, TextRow
from feedmill.text.plain import sha256
from feedmill.version import VERSION
from support.sites import Answer
from support.stack import Context, bodies
from support.writing import publish


def subscribe(aws, urls):
    subscriptions = aws.open().subscriptions
    for url in urls:
        subscriptions.subscribe(Source(url), times.now())


def queued_urls(aws):
    return [url for body in bodies(aws.take("crawl")) for url in body["feed_urls"]]


def test_the_first_feeds_are_subscribed_once_so_a_removal_lasts(deploy, wait, logs):
    urls = ["https://a.test/feed?tags=x,y", "https://b.test/feed", "http://c.test/"]
    aws = deploy(FeedUrls=f" {urls[0]},{urls[1]}, {urls[2]} d.test,")
    aws.dispatch()
    assert sorted(queued_urls(aws)) == sorted(urls)
    assert [line["feed_url"] for line in logs if line["level"] == "WARNING"] == ["d.test"]

    aws.open().subscriptions.unsubscribe(urls[0], times.now())
    wait(days=1)
    aws.dispatch()
    assert sorted(queued_urls(aws)) == sorted(urls[1:])


def test_feeds_go_in_batches_grouped_by_their_registrable_domain(aws):
    subscribe(aws, [*(f"https://blog{n}.example.com/feed" for n in range(25)), "https://example.org/feed"])

    assert aws.dispatch() == {"feeds_queued": 26, "entries_queued": 0}

    records = aws.take("crawl")
    sizes = [
        (r["attributes"]["MessageGroupId"], len(b["feed_urls"])) for r, b in zip(records, bodies(records), strict=True)
    ]
    assert sorted(sizes) == [("example.com", 5), ("example.com", 20), ("example.org", 1)]


def test_dispatch_pages_through_the_index_and_never_scans(aws, wire):
    urls = [f"https://site{n}.test/feed" for n in range(40)]
    subscribe(aws, urls)
    wire.calls.clear()
    wire.answer = lambda call, send: send(Limit=2) if call.operation == "Query" else send()

    aws.dispatch()

    assert {call.operation for call in wire.calls} == {
        "Query",
        "GetItem",
        "BatchGetItem",
        "PutItem",
        "SendMessageBatch",
    }
    assert {call.request["IndexName"] for call in wire.named("Query")} == {"due"}
    assert sorted(queued_urls(aws)) == sorted(urls)
    assert len({item["due_shard"] for item in aws.items() if "url" in item}) > 4


def test_work_that_waits_in_a_backlog_is_sent_again_ever_more_rarely(aws, wait):
    subscribe(aws, ["https://a.test/feed"])
    sent_at = []
    for hour in range(9):
        sent_at += [hour] * aws.dispatch()["feeds_queued"]
        wait(hours=1)
    assert sent_at == [0, 1, 3, 7]


def test_a_feed_gets_a_lease_only_if_the_next_tick_finds_it_unpolled(aws, site, wait, wire):
    subscribe(aws, [publish(site, "tides"), "https://a.test/feed"])
    wire.calls.clear()
    aws.dispatch()
    assert wire.named("UpdateItem") == []
    aws.deliver("crawl", [record for record in aws.take("crawl") if site.host in record["body"]])

    sent = []
    for minutes in (5, 5, 45, 6):
        wait(minutes=minutes)
        aws.dispatch()
        sent.append(queued_urls(aws).count("https://a.test/feed"))
    assert sent == [0, 0, 0, 1]


@pytest.mark.parametrize("many", [1, 25], ids=["large shards", "small shards"])
def test_work_that_a_clock_far_ahead_put_off_is_due_now(aws, site, wait, monkeypatch, many):
    monkeypatch.setattr(due, "_MANY", many)
    url = publish(site, "dead")
    site.put("/posts/dead", Answer(status=500))
    wait(days=365)
    aws.crawl(url)
    aws.drain()
    wait(days=-365)
    publish(site, "tides", "dead")

    aws.tick()

    assert [state["status"] for state in aws.states().values()] == ["ready"] * 2
    assert aws.dispatch() == {"feeds_queued": 0, "entries_queued": 0}


def test_a_feeds_past_is_sent_in_shares_behind_its_news(aws, site, monkeypatch):
    monkeypatch.setattr(dispatch, "_BACKFILL_PER_SITE", 2)
    monkeypatch.setattr(dispatch, "_BACKFILL_PER_TICK", 3)
    store = aws.open().subscriptions
    feed = store.subscribe(Source(publish(site, "news")), times.now())
    links = [site.url(f"/old/{n}") for n in range(5)]
    past = [NewEntry(sha256(link), Item(Heading(link=link)), link, False, False, is_backfill=True) for link in links]
    store.add_entries(feed, past, times.now())

    assert [aws.dispatch()["entries_queued"] for _ in range(3)] == [2, 1, 0]
    aws.take("fulltext")
    assert aws.dispatch()["entries_queued"] == 2
    assert len(list(aws.open().untried())) == 5


def test_an_entry_that_met_a_bug_is_tried_again_by_another_release(aws, site, monkeypatch):
    aws.crawl(publish(site, "tides"))
    records, now = aws.take("fulltext"), times.now()
    broken = TextRow(Status.FAILED, site.url("/posts/tides"), now, now, now, faulty_release=VERSION)
    aws.open().texts.save_content(bodies(records)[0]["entry_id"], broken)
    aws.deliver("fulltext", records)
    aws.tick()
    assert site.hits("/posts/tides") == []

    for module in ("aws.store.due", "pipeline.due"):
        monkeypatch.setattr(f"feedmill.{module}.VERSION", "9.0")
    aws.tick()
    assert aws.states()["Report on tides"]["status"] == "ready"


def test_an_index_that_lags_makes_nothing_be_sent_twice(aws, wire):
    subscribe(aws, ["https://a.test/feed"])
    pages = {}
    wire.answer = lambda call, send: (
        pages.setdefault(
            str(call.request["ExpressionAttributeValues"][":v0"]) + call.request["KeyConditionExpression"], send()
        )
        if call.operation == "Query"
        else send()
    )
    assert [aws.dispatch()["feeds_queued"] for _ in range(2)] == [1, 0]


def test_a_crowded_site_does_not_starve_the_others_when_time_runs_out(aws, wait, wire, monkeypatch):
    monkeypatch.setattr(dispatch, "_LEASES_AT_ONCE", 25)
    subscribe(aws, (f"https://video.test/channel/{n}" for n in range(60)))
    wait(minutes=1)
    subscribe(aws, ["https://small.test/feed"])
    context = Context(240)

    def run_out_after_one_send(call, send):
        context.seconds_left = 1 if call.operation == "SendMessageBatch" else context.seconds_left
        return send()

    wire.answer = run_out_after_one_send
    assert aws.dispatch(context)["feeds_queued"] == 25
    assert "https://small.test/feed" in queued_urls(aws)
    assert aws.dispatch()["feeds_queued"] == 36


def test_no_site_adds_more_than_a_trickle_to_a_deep_queue(aws, new_site, wait, monkeypatch):
    monkeypatch.setattr(queues, "_DEEP", 0)
    monkeypatch.setattr(queues, "_SITE_SHARE_WHEN_DEEP", 2)
    large, small = new_site(), new_site()

    def sent():
        return Counter(record["attributes"]["MessageGroupId"] for record in aws.take("fulltext"))

    aws.crawl(publish(large, *"abcde"), publish(small, "f"))
    assert sent() == {large.host: 2, small.host: 1}
    wait(hours=1)
    aws.dispatch()
    assert sent() == {large.host: 2, small.host: 1}
    aws.dispatch()
    assert sent() == {large.host: 2}


def test_an_entry_whose_event_was_lost_is_sent_again(aws, site, wait):
    aws.crawl(publish(site, "tides"))
    aws.take("fulltext")
    assert aws.dispatch()["entries_queued"] == 0

    wait(hours=1)
    aws.tick()
    assert aws.states()["Report on tides"]["status"] == "ready"


def test_messages_that_a_batch_call_refused_are_sent_again(aws, wire):
    urls = [f"https://site{n}.test/feed" for n in range(12)]
    subscribe(aws, urls)

    def accept_one(call, send):
        if call.operation != "SendMessageBatch":
            return send()
        first, *rest = call.request["Entries"]
        return {**send(Entries=[first]), "Failed": [{"Id": entry["Id"], "SenderFault": False} for entry in rest]}

    wire.answer = accept_one
    aws.dispatch()
    assert sorted(queued_urls(aws)) == sorted(urls)


def test_a_queue_that_keeps_refusing_is_an_error_and_the_work_comes_back(aws, wire, wait):
    subscribe(aws, ["https://a.test/feed"])
    wire.answer = lambda call, send: {"Failed": [{"Id": "0"}]} if call.operation == "SendMessageBatch" else send()
    with pytest.raises(Unfinished):
        aws.dispatch()

    wire.answer = None
    wait(hours=1)
    assert aws.dispatch()["feeds_queued"] == 1


def test_keys_that_a_batch_read_left_out_are_read_again(deploy, site, wire):
    aws = deploy(FeedUrls=" ".join(publish(site, name, path=f"/{name}.xml") for name in "abc"))

    def read_one(call, send):
        if call.operation != "BatchGetItem":
            return send()
        ((table, wanted),) = call.request["RequestItems"].items()
        first, *rest = wanted["Keys"]
        reply = send(RequestItems={table: {**wanted, "Keys": [first]}})
        return {**reply, "UnprocessedKeys": {table: {"Keys": rest}} if rest else {}}

    wire.answer = read_one
    aws.tick()
    assert len(aws.states()) == 3


def test_a_script_can_call_the_handlers_without_a_lambda_context(deploy, site):
    aws = deploy(FeedUrls=publish(site, "tides"))
    aws.dispatch(object())
    for function in ("crawl", "fulltext"):
        assert aws.deliver(function, aws.take(function), object()) == []
    assert [line.status for line in aws.open().texts.content_lines(None, 0)] == ["ready"]
