"""What release 0.2.0 stored opens whole, and work carries on from it. The files in `0.2.0/` never change.

That release made them on 30 December 2026, on a laptop and on a stack. An article is named by the end of its URL.

1. The first crawl took tides from a feed, kilns from a sitemap and nets from a listing. It left buoys and dredgers,
   mills, and ropes and sails. Then dredgers was backfilled, and anchors was saved.
2. All that was delivered. The laptop read it with `--since last`, and the stack archived it.
3. The receivers and EventBridge went down. The feed brought locks, members (a paid preview), ferries (a 500), quinces
   and zebras (one wall), barges and tugs (a 429), and on the stack almanacs (a text in the bucket).
4. The stack stopped with cranes, a poll and deliveries queued. Winches and a call to crawl were dead letters.

`exported.jsonl`, `pulled.jsonl` and `feeds.json` are what it then printed. Later releases may add fields to those.
"""

import base64
import gzip
import json
import shutil
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import boto3
import pytest
from standardwebhooks import Webhook

from dev.listener import listen_for_events
from feedmill import times
from support.command import sql
from support.release_0_2 import ALMANAC, CHAT, ETAG, FEED, HOOK, NEWS, VARIABLES, World
from support.stack import deployed, record
from support.writing import paragraphs

FROZEN = Path(__file__).parent / "0.2.0"
NEXT_DAY = datetime(2026, 12, 31, 9, tzinfo=UTC)
IN_THE_FEED = ["zebras", "barges", "tugs", "locks", "ferries", "members", "quinces", "tides", "dredgers", "buoys"]
UNFINISHED = ["barges", "ferries", "quinces", "tugs", "zebras"]
NEW = ["floats", "lighthouses", "ovens"]
WAITING = [
    *[("entry.failed", name) for name in UNFINISHED],
    *[("entry.ready", name) for name in ("locks", "members")],
    ("entry.retracted", "quinces"),
]


@pytest.fixture(autouse=True)
def world(site, monkeypatch):
    """Serves the sites on the next day, when every page works and each source has one new story."""
    monkeypatch.setenv("http_proxy", site.url(""))
    ahead = NEXT_DAY - times.now()
    monkeypatch.setattr(times, "now", lambda: datetime.now(UTC) + ahead)
    world = World(site)
    world.feed("lighthouses", "adverts", *IN_THE_FEED)
    world.sitemap(ovens="2026-12-31T08:00:00Z", kilns="2026-12-30T09:00:00Z", mills="2026-12-30T08:00:00Z")
    world.listing("floats", "nets", "ropes", "sails")
    return world


@pytest.fixture
def laptop(feedmill, monkeypatch):
    """Gives the command, in a folder with the frozen database and its config."""
    shutil.copy(FROZEN / "feedmill.sqlite", "feedmill.db")
    shutil.copy(FROZEN / "feedmill.toml", "feedmill.toml")
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)
    return feedmill


@pytest.fixture
def aws(world):
    """Deploys today's stack over the frozen table, bucket and parameters. Its queues are empty."""
    world.feed("cranes", "winches", url=f"{NEWS}/other.xml")
    with deployed(EnableEvents="true", EnableArchive="true") as aws:
        dynamodb, s3, ssm = map(boto3.client, ["dynamodb", "s3", "ssm"])
        for stored in frozen_lines("items.jsonl"):
            decoded = {name: {"B": base64.b64decode(it["B"])} if "B" in it else it for name, it in stored.items()}
            dynamodb.put_item(TableName=aws.config.table.name, Item=decoded)
        with zipfile.ZipFile(FROZEN / "bucket.zip") as files:
            for key in files.namelist():
                s3.put_object(Bucket=aws.config.bucket.name, Key=key, Body=files.read(key))
        for parameter in frozen("parameters.json"):
            ssm.put_parameter(**parameter)
        yield aws


def frozen(name):
    return json.loads((FROZEN / name).read_text())


def frozen_lines(name):
    return lines((FROZEN / name).read_text())


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def name_of(entry):
    return entry["url"].rpartition("/")[2]


def names(entries):
    return sorted(map(name_of, entries))


def by_name(entries):
    found = {name_of(entry): entry for entry in entries}
    assert len(found) == len(entries), "an entry is doubled"
    return found


def known_fields(new, old):
    """Drops from `new`, at any depth, the fields that `old` lacks."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: known_fields(value, old[key]) for key, value in new.items() if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(known_fields, new, old))
    return new


def assert_same_entries(entries, frozen_name):
    found, old = by_name(entries), by_name(frozen_lines(frozen_name))
    assert found.keys() == old.keys()
    assert known_fields(found, old) == old


def assert_signed_with_ids(requests, ids):
    assert sorted(request.headers["webhook-id"] for request in requests) == sorted(ids)
    for request in requests:
        sent_at = datetime.fromtimestamp(int(request.headers["webhook-timestamp"]), UTC)
        signature = Webhook(VARIABLES["HOOK_SECRET"]).sign(
            request.headers["webhook-id"], sent_at, request.body.decode()
        )
        assert request.headers["webhook-signature"] == signature


def work_messages(aws, which):
    for function, bodies in frozen("messages.json")[which].items():
        assert aws.deliver(function, list(map(record, bodies))) == []
    aws.drain()


def waiting_ids(destination):
    return [it["sk"]["S"] for it in frozen_lines("items.jsonl") if it["pk"]["S"] == f"deliveries#{destination}"]


def test_the_databases_entries_and_feeds_are_read_as_they_were_left(laptop):
    assert_same_entries(lines(laptop("export", "--with-failed").out), "exported.jsonl")
    assert known_fields(laptop("feeds", "list", "--json").json, frozen("feeds.json")) == frozen("feeds.json")


def test_status_counts_what_the_database_holds(laptop):
    status = laptop("status", "--json").json
    counts = {"ready": 7, "partial": 1, "failed": 3, "waiting": 2, "to_be_retried": 3}
    assert known_fields(status["entries"], counts) == counts
    assert {each["name"]: each["waiting"] for each in status["deliveries"]} == {"chat": 2, "hook": 8}


def test_search_finds_old_and_new_entries_by_word_and_folder(laptop):
    assert names(laptop("search", "tides OR kilns OR anchors", "--json").json) == ["anchors", "kilns", "tides"]
    laptop("run")
    assert names(laptop("search", "report", "--folder", "land", "--json").json) == ["kilns", "ovens"]


@pytest.mark.parametrize(
    ("filters", "unread"),
    [
        ([], ["locks", "members"]),
        (["--folder", "sea"], ["locks", "members"]),
        (["--match", "tides OR locks"], ["locks"]),
    ],
    ids=["all", "folder", "match"],
)
def test_each_export_goes_on_from_its_bookmark(laptop, filters, unread):
    assert names(lines(laptop("export", "--since", "last", *filters).out)) == unread
    assert laptop("export", "--since", "last", *filters).out == ""


def test_the_digest_goes_on_from_its_bookmark(laptop):
    stories = laptop("digest", "--since", "last", "--json").json["stories"]
    assert names(stories) == sorted(["locks", "members", *UNFINISHED])


def test_the_backfilled_entry_stays_out_of_digests(laptop):
    told = names(laptop("digest", "--since", "7d", "--json").json["stories"])
    assert "tides" in told
    assert "dredgers" not in told


def test_the_databases_waiting_deliveries_arrive_once_under_their_ids(laptop, world, site):
    ids = [row["id"] for row in sql("SELECT id FROM deliveries WHERE destination = 'hook'")]  # Before any migration.
    assert [laptop("deliver").code for _ in range(2)] == [0, 0]
    assert sorted(world.hooked()) == WAITING
    assert [kind for kind, name in world.hooked() if name == "quinces"] == ["entry.retracted", "entry.failed"]
    assert_signed_with_ids(site.hits(HOOK), ids)
    assert sorted(json.loads(hit.body)["title"] for hit in site.hits(CHAT)) == ["Report on ferries", "Report on locks"]


def test_a_run_fetches_and_delivers_only_what_is_new_or_unfinished(laptop, world, site):
    laptop("deliver")
    site.requests.clear()
    assert laptop("run", "--json").json["items_new"] == len(NEW)
    assert laptop("run", "--all", "--json").json["items_new"] == 0
    assert site.hits(FEED)[0].headers["If-None-Match"] == ETAG
    assert world.fetched() == sorted(NEW + UNFINISHED)
    assert sorted(world.hooked()) == [("entry.ready", name) for name in sorted(NEW + UNFINISHED)]


def test_backfill_takes_only_what_the_first_crawl_left(laptop, world):
    world.feed(*IN_THE_FEED)
    assert laptop("backfill", FEED, "--json").json["entries_new"] == 1
    assert "buoys" in world.fetched()
    assert "dredgers" not in world.fetched()


def test_the_saved_page_is_not_saved_again(laptop, world):
    assert laptop("get", "--save", world.article(NEWS, "anchors")).code == 0
    assert names(lines(laptop("export").out)).count("anchors") == 1


def test_pull_copies_the_stack_whole(aws, feedmill):
    assert feedmill("pull", "--stack", aws.name).code == 0
    entries = lines(feedmill("export", "--with-failed").out)
    assert_same_entries(entries, "pulled.jsonl")
    assert by_name(entries)["almanacs"]["text"] == "\n\n".join(ALMANAC)


@pytest.mark.parametrize(
    ("which", "feed", "entry"), [("queued", "fourth.xml", "cranes"), ("dead", "third.xml", "winches")]
)
def test_queued_messages_and_redriven_dead_letters_are_worked(aws, world, which, feed, entry):
    world.feed("yachts", url=f"{NEWS}/{feed}")
    work_messages(aws, which)
    assert world.fetched() == [entry, "yachts"]
    assert [aws.states()[f"Report on {name}"]["status"] for name in (entry, "yachts")] == ["ready"] * 2


def test_the_stacks_waiting_deliveries_arrive_once_under_their_ids(aws, world, site):
    calls = [record(body) for body in frozen("messages.json")["queued"]["fulltext"] if "deliver" in json.loads(body)]
    events = listen_for_events()
    assert [aws.deliver("fulltext", calls) for _ in range(2)] == [[], []]
    assert sorted(world.hooked()) == sorted([*WAITING, ("entry.ready", "almanacs")])
    assert_signed_with_ids(site.hits(HOOK), waiting_ids("hook"))
    details = [event["detail"] for event in events()]
    assert names(details) == ["almanacs", "locks", "members"]  # The text of quinces was taken back.
    assert {detail["id"] for detail in details} < set(waiting_ids(":events"))


def test_a_tick_fetches_and_delivers_only_what_is_new_or_unfinished(aws, world, site):
    for _ in range(2):
        aws.tick()
    due = sorted([*NEW, *UNFINISHED, "cranes", "winches"])
    assert site.hits(FEED)[0].headers["If-None-Match"] == ETAG
    assert world.fetched() == due
    ready = sorted(name for kind, name in world.hooked() if kind == "entry.ready")
    assert ready == sorted([*due, "almanacs", "locks", "members"])


def test_the_pushed_rules_and_their_secrets_apply(aws, site):
    aws.tick()
    states = aws.states()
    assert site.hits(FEED)[0].headers["Cookie"] == VARIABLES["COOKIE"]
    assert "Report on adverts" not in states
    assert [states[f"Report on {name}"]["text_format"] for name in ("ovens", "floats")] == ["markdown", "text"]


def test_the_archive_goes_on_with_the_texts_that_it_lacks(aws):
    before = aws.files("archive/")
    assert [aws.invoke("archive", {})["rows"] for _ in range(2)] == [3, 0]
    after = aws.files("archive/")
    assert before.items() < after.items()
    rows = by_name([row for data in after.values() for row in lines(gzip.decompress(data))])
    assert sorted(rows) == ["almanacs", "anchors", "dredgers", "kilns", "locks", "members", "nets", "tides"]
    assert rows["locks"]["text"] == "\n\n".join(paragraphs("Report on locks"))
