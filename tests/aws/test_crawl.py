import json
from dataclasses import replace

import pytest

from feedmill import times
from feedmill.aws import clients
from feedmill.aws.store import entries
from feedmill.errors import BadInput
from feedmill.model import Source
from support.sites import Answer, redirect
from support.stack import Context, bodies, record, refusal
from support.writing import item, page, publish, rss, story


def feeds(aws):
    return list(aws.open().subscriptions.feeds())


def test_a_direct_call_subscribes_writes_the_crawl_and_sends_one_event_for_each_new_entry(aws, site):
    url = publish(site, "tides", "ferries")

    summary = aws.crawl(url, site.url("/gone.xml"))

    files = aws.files()
    good, bad = summary["per_source_outputs"]
    assert (summary["crawl_status"], summary["item_count"], summary["window_days"]) == ("partial", 2, None)
    assert set(files) == {summary["manifest_path"], good["raw_output_path"]}
    assert good["char_count"] == len(files[good["raw_output_path"]])
    assert b"## Report on tides" in files[good["raw_output_path"]]
    assert bad["diagnostic"] == "HTTPError 404 Not Found"
    assert json.loads(files[summary["manifest_path"]])["feeds"][0]["out_file"] == good["raw_output_path"]
    records = aws.take("fulltext")
    assert {event["entry_id"] for event in bodies(records)} == {state["entry_id"] for state in aws.states().values()}
    assert [(event["version"], event["feed_url"]) for event in bodies(records)] == [(1, url)] * 2
    assert {record["attributes"]["MessageGroupId"] for record in records} == {site.host}
    assert len(feeds(aws)) == 2


def test_a_later_crawl_takes_only_what_is_unseen(aws, site):
    url = publish(site, "tides")
    aws.crawl(url)
    aws.take("fulltext")
    assert aws.crawl(url)["per_source_outputs"][0]["crawl_status"] == "empty"

    publish(site, "ferries", "tides")
    assert aws.crawl(url)["items_new"] == 1
    assert [event["url"] for event in bodies(aws.take("fulltext"))] == [site.url("/posts/ferries")]


def test_the_options_of_a_call_bound_its_first_crawl(aws, site):
    url = site.put("/feed.xml", rss(story(site, "a"), story(site, "b", age=2), story(site, "old", age=100)))

    summary = aws.crawl(url, days=2, max_items_per_feed=1, max_body_chars=20)

    assert list(aws.states()) == ["Report on a"]
    assert b"window_days:2 cap:1 max_body:20" in aws.files()[summary["per_source_outputs"][0]["raw_output_path"]]


def test_single_pages_are_saved_once_and_take_their_titles_from_the_page(aws, site):
    url = site.put("/posts/tides", page("Report on tides"))
    first = aws.invoke("crawl", {"page_urls": [url, f"{url}?utm_source=x"]})
    aws.drain()

    assert first == {
        "entry_ids": [aws.states()["Report on tides"]["entry_id"]],
        "pages_queued": 1,
        "pages_due_later": 0,
    }
    assert aws.invoke("crawl", {"page_urls": [url]}) == {**first, "pages_queued": 0}
    assert aws.deliver("crawl", [record({"page_urls": [url, "ftp://a.test/"]})]) == []
    assert (len(aws.dead_letters("crawl")), feeds(aws), len(site.hits("/posts/tides"))) == (1, [], 1)


def test_a_listing_page_can_be_one_of_the_first_feeds(deploy, site):
    publish(site, *(names := ["tides", "locks", "buoys"]))
    links = "".join(f"<article><h2><a href='/posts/{name}'>Report on {name}</a></h2></article>" for name in names)
    aws = deploy(FeedUrls=f"{site.url('/gone.xml')},page+{site.put('/news', f'<main>{links}</main>')}")
    aws.tick()
    assert [state["status"] for state in aws.states().values()] == ["ready"] * 3


def test_a_snapshot_has_a_window_of_one_day_and_no_memory(aws, site):
    url = site.put("/feed.xml", rss(story(site, "new"), story(site, "old", age=30)))

    first, second = aws.crawl(url, snapshot=True), aws.crawl(url, snapshot=True)

    assert (first["item_count"], second["item_count"], first["window_days"]) == (1, 1, 1)
    assert len(aws.files()) == 4
    assert aws.items() == aws.take("fulltext") == []


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({}, "feed-urls-malformed"),
        ([], "feed-urls-malformed"),
        ({"page_urls": "http://a.test/"}, "page-urls-malformed"),
        ({"page_urls": ["http://a.test/"], "snapshot": True}, "page-urls-malformed"),
        ({"feed_urls": []}, "feed-urls-malformed"),
        ({"feed_urls": ["http://a.test/", "ftp://b.test/"]}, "feed-urls-malformed.*ftp://b.test/"),
        ({"feed_urls": ["http://a.test/", "http://b.test/" + "x" * 20_000]}, "feed-urls-malformed.*bytes"),
        ({"feed_urls": ["http://a.test/"] * 5001}, "feed-urls-malformed.*5,000"),
        ({"feed_urls": ["http://a.test/"], "max_items_per_feed": 0}, "max-items-zero"),
        ({"feed_urls": ["http://a.test/"], "days": "2"}, "days"),
        ({"feed_urls": ["http://a.test/"], "max_body_chars": 0}, "max_body_chars"),
        ({"feed_urls": ["http://a.test/"], "snapshot": "yes"}, "snapshot"),
        ({"feed_urls": ["http://a.test/"], "version": 2}, "version 1"),
    ],
)
def test_a_bad_call_gets_its_error_code_and_touches_nothing(aws, wire, event, message):
    with pytest.raises(BadInput, match=message):
        aws.invoke("crawl", event)
    assert wire.calls == []


def test_a_users_message_subscribes_and_a_bad_one_is_a_dead_letter_at_once(aws, site):
    bad = ["not jsön", '{"feed_urls": "x"}']
    for body in [bad[0], json.dumps({"feed_urls": [publish(site, "tides")]}), bad[1]]:
        clients.sqs().send_message(QueueUrl=aws.config.feed_queue.url, MessageBody=body, MessageGroupId=site.host)

    assert aws.deliver("crawl", aws.take("crawl")) == []

    assert (list(aws.states()), aws.dead_letters("crawl")) == (["Report on tides"], bad)


def test_a_bad_message_fails_if_it_cannot_be_set_aside(aws, wire):
    def refuse(call, send):
        raise refusal()

    wire.answer, bad = refuse, [record("{")]
    assert aws.deliver("crawl", bad) == bad


def test_scheduled_crawls_take_settings_from_parameters_under_the_pushed_file(deploy, site):
    aws = deploy(FeedUrls=publish(site, *"abc"), Days=9, MaxItemsPerFeed=1, MaxBodyChars=30)
    aws.push("max_items_per_feed = 2")
    aws.tick()

    assert len(aws.states()) == 2
    assert any(b"window_days:9 cap:2 max_body:30" in data for data in aws.files().values())
    assert aws.crawl(publish(site, *"defg", path="/other.xml"), max_items_per_feed=3)["item_count"] == 3


def test_a_scheduled_batch_with_nothing_new_writes_nothing_to_the_bucket(aws, site, wait, wire):
    aws.crawl(publish(site, "tides"))
    aws.drain()
    wait(days=1)
    wire.calls.clear()

    aws.tick()

    assert len(site.hits("/feed.xml")) == 2
    assert wire.named("PutObject") == []


def test_a_scheduled_batch_with_a_failure_writes_its_manifest(deploy, site):
    aws = deploy(FeedUrls=site.url("/gone.xml"))
    aws.tick()
    (manifest,) = aws.files().values()
    assert json.loads(manifest)["feeds"][0]["error"] == "HTTPError 404 Not Found"


def test_a_queued_batch_neither_revives_a_removed_feed_nor_polls_twice(deploy, site):
    kept, removed = publish(site, "a", path="/kept.xml"), publish(site, "b", path="/removed.xml")
    aws = deploy(FeedUrls=f"{kept},{removed}")
    aws.dispatch()
    records = aws.take("crawl")
    aws.open().subscriptions.unsubscribe(removed, times.now())

    assert aws.deliver("crawl", records) == aws.deliver("crawl", records) == []

    assert (len(site.hits("/kept.xml")), len(site.hits("/removed.xml"))) == (1, 0)
    assert [feed.url for feed in feeds(aws) if feed.is_active] == [kept]


def test_a_feed_removed_during_its_poll_stays_removed(aws, site, wait):
    def remove_then_answer(_):
        aws.open().subscriptions.unsubscribe(url, times.now())
        return rss(item("Last words"))

    url = site.put("/feed.xml", remove_then_answer)
    aws.crawl(url)
    wait(days=1)

    assert aws.dispatch()["feeds_queued"] == 0
    assert not feeds(aws)[0].is_active


def test_a_gone_feed_is_retired(aws, site, wait):
    aws.crawl(site.put("/feed.xml", Answer(status=410)))
    wait(days=30)
    assert aws.dispatch()["feeds_queued"] == 0


def test_a_moved_feed_is_one_subscription_by_either_url(aws, site):
    new = publish(site, "tides", path="/new.xml")
    old = site.put("/old.xml", redirect(new, 301))
    aws.crawl(old)

    assert aws.crawl(new)["items_new"] == 0
    assert [(feed.url, feed.moved_to) for feed in feeds(aws)] == [(old, new)]
    assert aws.open().subscriptions.unsubscribe(new, times.now())


def test_one_story_in_two_feeds_is_one_entry_that_both_list(aws, site):
    link = site.url("/posts/tides")
    first = site.put("/a.xml", rss(story(site, "tides")))
    second = site.put("/b.xml", rss(item("Report on tides", f"{link}?utm_source=b")))

    summary = aws.crawl(first, second)

    assert [output["item_count"] for output in summary["per_source_outputs"]] == [1, 1]
    (event,) = bodies(aws.take("fulltext"))
    assert set(aws.open().texts.entry(event["entry_id"]).feed_urls) == {first, second}


def test_credentials_reach_their_feed_and_no_message_file_or_log(aws, site, wait, wire, logs):
    url = publish(site, "tides").replace("://", "://anna:hunter2@")
    aws.open().subscriptions.subscribe(Source(url), times.now())
    aws.tick()
    summary = aws.crawl(url)

    assert all("Authorization" in hit.headers for hit in site.hits("/feed.xml"))
    sent = wire.named("SendMessageBatch", "PutObject")
    assert len(sent) >= 4
    assert "hunter2" not in str([sent, logs, summary])


def test_nothing_private_is_reachable_unless_the_stack_says_so(deploy, site):
    aws = deploy(AllowPrivateHosts="false")
    for options in ({}, {"snapshot": True}):
        assert "PrivateAddress" in aws.crawl(publish(site, "tides"), **options)["diagnostic"]
    assert site.requests == []


def test_a_pause_holds_for_every_later_invocation(aws, site):
    url = site.put("/feed.xml", Answer(status=429, headers={"Retry-After": "600"}))
    aws.crawl(url)

    summary = aws.crawl(publish(site, "tides", path="/other.xml"))

    assert summary["per_source_outputs"][0]["crawl_status"] == "empty"
    assert len(site.requests) == 1


def test_near_its_deadline_a_crawl_leaves_the_rest_due_at_once(deploy, site):
    context = Context(300)

    def use_up_the_time(_):
        context.seconds_left = 5
        return rss()

    urls = [site.put(f"/{n}.xml", use_up_the_time) for n in range(8)]
    aws = deploy(FeedUrls=",".join(urls))
    aws.dispatch()

    assert aws.deliver("crawl", aws.take("crawl"), context) == []

    polled = len(site.requests)
    assert 1 <= polled <= 3
    assert aws.dispatch()["feeds_queued"] == 8 - polled


@pytest.mark.parametrize("options", [{}, {"snapshot": True}])
def test_a_direct_call_that_runs_out_of_time_says_so_for_each_feed(aws, site, options):
    summary = aws.invoke("crawl", {"feed_urls": [publish(site, "tides")], **options}, Context(3))
    assert "OutOfTime" in summary["per_source_outputs"][0]["diagnostic"]
    assert site.requests == []


def test_a_storage_fault_fails_only_the_message_of_its_feed(deploy, new_site, wire):
    good, bad = new_site(), new_site()
    aws = deploy(FeedUrls=f"{publish(good, 'tides')} {publish(bad, 'ferries')}")
    aws.dispatch()
    records = aws.take("crawl")

    def refuse_one_entry(call, send):
        if call.operation == "PutItem" and "Report on ferries" in str(call):
            raise refusal()
        return send()

    wire.answer = refuse_one_entry
    assert bodies(aws.deliver("crawl", records))[0]["feed_urls"] == [bad.url("/feed.xml")]
    assert list(aws.states()) == ["Report on tides"]


@pytest.mark.parametrize("lost", [".md", "manifest.json"])
def test_a_feed_is_not_saved_unless_its_file_and_the_manifest_read_back(aws, site, wire, wait, lost):
    aws.crawl(publish(site, "older"))
    publish(site, "tides", "older")
    wait(days=1)
    aws.dispatch()
    records = aws.take("crawl")
    before = feeds(aws)
    wire.answer = lambda call, send: (
        send(Body=b"") if call.operation == "PutObject" and call.request["Key"].endswith(lost) else send()
    )
    assert aws.deliver("crawl", records) == records
    assert feeds(aws) == before

    wire.answer = None
    assert aws.deliver("crawl", records) == []
    files = aws.files()
    manifests = [json.loads(data) for uri, data in files.items() if uri.endswith(".json") and data]
    named = [feed["out_file"] for manifest in manifests for feed in manifest["feeds"] if feed["out_file"]]
    assert sum(b"## Report on tides" in files[uri] for uri in named) == 1


def test_a_burst_too_large_for_one_invocation_is_finished_by_the_next(deploy, site, wire, monkeypatch):
    monkeypatch.setattr(entries, "_ENTRIES_AT_ONCE", 2)
    aws, context = deploy(FeedUrls=publish(site, *"abcde")), Context(300)
    aws.dispatch()

    def run_out_while_storing(call, send):
        context.seconds_left = 5 if call.operation == "PutItem" else context.seconds_left
        return send()

    wire.answer = run_out_while_storing
    assert aws.deliver("crawl", aws.take("crawl"), context) == []
    assert (len(aws.states()), aws.files()) == (2, {})

    aws.tick()
    assert [state["status"] for state in aws.states().values()] == ["ready"] * 5
    assert sum(data.count(b"\n## ") for data in aws.files().values()) == 5


def test_the_feeds_of_a_message_that_comes_again_are_polled_one_at_a_time(deploy, site):
    urls = [site.put(f"/{n}.xml", replace(rss(), delay=0.05)) for n in range(3)]
    aws = deploy(FeedUrls=",".join(urls))
    aws.dispatch()
    (body,) = bodies(aws.take("crawl"))

    aws.deliver("crawl", [record(body, deliveries=2)])

    assert (len(site.requests), site.most_open) == (3, 1)
