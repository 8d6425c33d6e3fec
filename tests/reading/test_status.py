from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from feedmill import times
from feedmill.aws import clients
from feedmill.local.store.database import database_path, open_database
from feedmill.local.store.deliveries import SqliteDeliveries
from feedmill.model import PAUSED_UNTIL, Delivery, DeliveryType, Message, Status
from feedmill.version import VERSION
from support.command import sql
from support.old_tools import old_entry
from support.sites import Answer
from support.stack import deployed
from support.writing import item, page, publish, rss, story


@pytest.fixture
def feeds(new_site):
    good, bad = new_site(), new_site()
    dead = [item(f"Dead {number}", bad.url(f"/dead/{number}")) for number in range(2)]
    return {
        "healthy": publish(good, "tides"),
        "quiet": good.put("/quiet", rss(story(good, "long-ago", age=24 * 400))),
        "with dead links": bad.put("/feed", rss(story(bad, "ferries"), *dead)),
        "failing": bad.url("/missing"),
        "gated": bad.put("/gate", Answer("<title>Just a moment...</title>", status=403)),
    }


def test_status_says_what_works_what_does_not_and_what_to_do(feedmill, feeds):
    feedmill.run(*feeds.values())
    status = feedmill("status", "--json").json
    assert status["feeds"].items() >= {"total": 5, "healthy": 2, "quiet": 1, "failing": 1, "gated": 1}.items()
    problems = status["feeds"]["problems"]
    assert [(each["state"], each["url"]) for each in problems] == [(x, feeds[x]) for x in ("failing", "gated", "quiet")]
    assert "404" in problems[0]["why"]
    assert "13 months ago" in problems[2]["why"]

    entries = status["entries"]
    assert entries.items() >= {"total": 5, "ready": 3, "waiting": 0, "failed": 2, "to_be_retried": 2}.items()
    assert entries["by_host"] == [
        {"host": "127.0.0.3", "ready": 1, "waiting": 0, "failed": 2, "failed_by_cause": {"http_error:404": 2}}
    ]
    assert sum(entries["per_day"].values()) == 5
    moved, gate, pages = status["advice"]
    assert ("moved" in moved, "gates" in gate, "2 of 3 entries failed" in pages) == (True, True, True)

    shown = feedmill("status").out
    assert all(part in shown for part in [feeds["failing"], "3 ready, 0 waiting, 2 failed", "█", *status["advice"]])


def test_a_database_in_good_health_has_nothing_to_do(feedmill, site):
    feedmill.run(publish(site, "tides"), site.url("/removed"))
    feedmill("feeds", "remove", site.url("/removed"))
    assert feedmill("status").out.endswith("To do      nothing\n")


def test_a_feed_that_its_site_retired_is_still_reported(feedmill, site):
    feedmill.run(site.put("/feed", Answer(status=410)).replace("://", "://ann:secret@"))
    shown = feedmill("status").out
    assert ("no longer polled" in shown, "secret" in shown) == (True, False)


def test_an_entry_whose_site_asked_for_patience_is_waiting(feedmill, site, new_site):
    busy = new_site().put("/busy", Answer(status=429, headers={"Retry-After": "3600"}))
    feedmill.run(site.put("/feed", rss(item("Busy", busy))), "--allow-private-hosts")
    entries = feedmill("status", "--json").json["entries"]
    assert (entries["failed"], entries["waiting_by_cause"]) == (0, {"http_error:429": 1})


def test_status_notices_that_nothing_is_being_run(feedmill, shelf):
    old_entry("Untried", None)
    sql("UPDATE feeds SET last_checked_at = ?", shelf.stamp(hours_ago=73))
    stopped, untried = feedmill("status", "--json").json["advice"]
    assert stopped.startswith("The last poll was 3 days ago: run `feedmill run`")
    assert untried.startswith("1 entry has not been tried")


def test_a_stack_also_shows_its_queues_and_dead_letters(feedmill, feeds):
    with deployed(FeedUrls=",".join(feeds.values())) as aws:
        aws.tick()
        outputs = clients.cloudformation().describe_stacks(StackName=aws.name)["Stacks"][0]["Outputs"]
        (queue,) = (each["OutputValue"] for each in outputs if each["OutputKey"] == "EntryDeadLetterQueueUrl")
        clients.sqs().send_message(QueueUrl=queue, MessageBody="{}", MessageGroupId="a", MessageDeduplicationId="a")
        status = feedmill("status", "--stack", aws.name, "--json").json
        shown = feedmill("status", "--stack", aws.name).out
    assert status["queues"] == {"feeds": 0, "entries": 0, "feed_dead_letters": 0, "entry_dead_letters": 1}
    assert (status["feeds"]["failing"], status["feeds"]["gated"]) == (1, 1)
    assert status["entries"].items() >= {"ready": 3, "failed_by_cause": {"http_error:404": 2}}.items()
    assert "1 message went to a dead-letter queue" in shown


def test_a_day_counts_the_entries_first_seen_on_it(side, site):
    late = site.put("/late", Answer(status=500))
    side.run(site.put("/feed", rss(story(site, "tides"), item("Late report", late))))
    first_day = str(times.now().date())
    site.put("/late", page("Late report"))
    side.wait(days=1)
    side.run()
    entries = side("status", "--json").json["entries"]
    assert (entries["ready"], {day: count for day, count in entries["per_day"].items() if count}) == (2, {first_day: 2})


def test_what_a_user_could_mend_in_a_row_is_told_alike_on_both_sides(side, site):
    soon = times.now() + timedelta(hours=1)
    failed = {"status": Status.FAILED, "text": None}
    changes = {
        "paid": {"partial": "paid_preview"},
        "picked": {"notice": "select_missed:div.story > p"},
        "refused": {**failed, "last_error": "http_error:403", "retry_count": 1, "notice": "headers_refused"},
        "hidden": {**failed, "last_error": "hidden_target:google_news", "retry_count": 1, "is_final": True},
        "buggy": {**failed, "last_error": "internal_error:KeyError", "faulty_release": VERSION},
        "delayed": {**failed, "last_error": "crawl_delay:soon", "retry_count": 1, "next_retry_at": soon},
    }
    side.run(publish(site, *changes))
    with side.stores() as (_, texts):
        for line in list(texts.content_lines(None, 0)):
            texts.save_content(line.entry_id, replace(texts.content(line.entry_id), **changes[line.title.split()[-1]]))
    status = side("status", "--json").json
    counts = {"total": 6, "ready": 2, "partial": 1, "failed": 3, "waiting_by_cause": {"crawl_delay": 1}}
    assert status["entries"].items() >= {**counts, "partial_by_host": {"127.0.0.2": 1}}.items()
    for words in ("`div.story > p` matched nothing", "refuses the headers", "Google News", "bug in feedmill", "cookie"):
        assert [line for line in status["advice"] if words in line and line.startswith("127.0.0.2")], words
    assert "  partial  1 127.0.0.2\n" in side("status").out


def test_only_a_rule_that_is_for_nothing_is_named(feedmill, shelf):
    shelf.add("Linked", url="https://www.paper.example/1")
    targets = ['host = "harbour.example"', 'host = "paper.example"', 'feed = "https://harbour.example/feed"']
    targets += ['host = "habour.example"', 'feed = "https://paper.example/"', 'folder = "Sea"']
    Path("rules.toml").write_text("".join(f"[[rule]]\n{target}\nmin_chars = 9\n" for target in targets))
    unused = [line for line in feedmill("status", "--json", "--config", "rules.toml").json["advice"] if "rule" in line]
    assert len(unused) == 3
    for line, name in zip(unused, ["habour.example", "https://paper.example/", "Sea"], strict=True):
        assert (name in line, "matches no feed" in line) == (True, True)


@pytest.mark.parametrize(
    ("error", "http_status", "notice", "advice"),
    [
        ("gated:cloudflare-js-challenge", 200, "anubis_gate", "a plain user_agent"),
        ("HTTPError 401 Unauthorized", 401, "headers_refused", "refuses the headers"),
        ("HTTPError 401 Unauthorized", 401, None, "wants a login"),
        ("HTTPError 503 Not Found in 404 places", 503, None, "in trouble"),
        ("URLError: no route to 404.example", None, None, "could not be reached"),
        ("not a feed (got text/html); subscribe to its sitemap", 200, None, "never been a feed"),
        ("InternalError: KeyError", 200, None, "bug in feedmill"),
        (None, 200, "partly_read:2 of its files could not be read", "2 of its files could not be read"),
    ],
)
def test_a_feeds_advice_goes_by_its_cause(feedmill, shelf, error, http_status, notice, advice):
    feedmill("status")
    sql("UPDATE feeds SET last_error = ?, last_status = ?, last_checked_at = ?", error, http_status, shelf.stamp(0))
    sql("UPDATE feed_state SET notice = ?", notice)
    (line,) = feedmill("status", "--json").json["advice"]
    assert (line.startswith("Harbour: "), advice in line) == (True, True)


def test_a_listing_page_that_gives_no_links_is_named(feedmill, site):
    url = site.put("/news", "<html><body><p>Nothing here but words, and not one link among them.</p></body></html>")
    feedmill.run(f"page+{url}")
    (line,) = feedmill("status", "--json").json["advice"]
    assert (url in line, "`links` selector" in line) == (True, True)


def test_a_feed_whose_site_is_paused_is_waiting(feedmill, shelf):
    sql("UPDATE feeds SET last_error = ?, last_checked_at = ?", f"{PAUSED_UNTIL}{shelf.stamp(-1)}", shelf.stamp(0))
    status = feedmill("status", "--json").json
    assert (status["feeds"]["waiting"], status["feeds"]["failing"], status["advice"]) == (1, 0, [])


def test_a_clock_that_jumped_is_noticed(feedmill, shelf):
    sql("UPDATE feeds SET last_checked_at = ?", shelf.stamp(hours_ago=-24 * 365))
    assert "check the clock" in feedmill("status", "--json").json["advice"][0]


def test_a_destination_that_is_behind_is_named(feedmill, shelf):
    now, entry_id = times.now(), str(shelf.add("Story"))
    with open_database(database_path(None)) as db:
        delivery = Delivery("1", "alerts", entry_id, DeliveryType.READY, now, now, 1, "http_error:500")
        SqliteDeliveries(db).add(Message(delivery, {}))
        SqliteDeliveries(db).postpone(delivery)
    (behind,) = feedmill("status", "--json").json["deliveries"]
    assert behind == {"name": "alerts", "waiting": 1, "oldest_at": times.stamp(now), "error": "http_error:500"}
    assert "alerts is 1 delivery behind (http_error:500)" in feedmill("status").out


@pytest.mark.parametrize(
    ("partial", "can_help"),
    [
        ("missing_page:broken_pdf", False),
        ("missing_page:robots_disallowed", False),
        ("missing_page:http_error:500", True),
    ],
)
def test_a_refetch_is_advised_only_where_it_can_help(feedmill, site, partial, can_help):
    feedmill.run(publish(site, "tides"))
    sql("UPDATE entry_content SET partial_cause = ?", partial)
    (line,) = feedmill("status", "--json").json["advice"]
    assert ("sync --force" in line, "--status failed" in line) == (can_help, False)
