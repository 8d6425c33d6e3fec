"""Texts that leave the table: for a receiver, for EventBridge and for the archive."""

import dataclasses
import gzip
import json
import random
import re

import duckdb
import pytest
from botocore.exceptions import ClientError

from dev.listener import listen_for_events
from dev.template import ROOT, read_template
from feedmill import times
from feedmill.aws import archive
from feedmill.aws.store.keys import ARCHIVE_KEY
from feedmill.json_views import EntryView
from support.sites import Answer
from support.stack import Death, refusal
from support.writing import item, page, paragraphs, prose_html, publish, rss


def hook(name, receiver):
    return f'[[deliver]]\nname = "{name}"\nto = "{receiver.url("/in")}"\n'


def titles(receiver):
    return sorted(json.loads(hit.body)["data"]["title"][-1] for hit in receiver.hits("/in"))


def owed(aws):
    return [item["destination"] for item in aws.items() if item["pk"].startswith("deliveries#")]


def test_a_receiver_that_is_down_misses_nothing_and_holds_up_no_other(aws, new_site, wait):
    site, up, down = new_site(), new_site(), new_site()
    up.put("/in", "")
    down.put("/in", Answer(status=500))
    aws.push(hook("up", up) + hook("down", down))
    aws.crawl(publish(site, "a", "b"))
    aws.drain()
    assert (titles(up), owed(aws)) == (["a", "b"], ["down"] * 2)

    down.put("/in", "")
    down.requests.clear()
    wait(days=2)
    aws.tick()
    assert (titles(up), titles(down), owed(aws)) == (["a", "b"], ["a", "b"], [])


@pytest.mark.parametrize("operation", ["TransactWriteItems", "SendMessageBatch"])
@pytest.mark.parametrize("takes_effect", [False, True])
def test_a_death_never_leaves_a_text_without_its_delivery(aws, site, wire, wait, operation, takes_effect):
    site.put("/in", "")
    aws.push(hook("hook", site))
    aws.crawl(publish(site, "a"))

    def die(call, send):
        if call.operation == operation:
            if takes_effect:
                send()
            raise Death
        return send()

    wire.answer = die
    with pytest.raises(Death):
        aws.drain()
    wire.answer = None
    wait(hours=1)
    aws.tick()
    assert titles(site) == ["a"]


def test_each_ready_text_gives_one_event_though_the_bus_refuses_at_first(deploy, site, wire, wait):
    aws, received = deploy(EnableEvents="true"), listen_for_events()
    aws.crawl(publish(site, "tides", "dead"))
    site.put("/posts/dead", Answer(status=404))
    refused = {"FailedEntryCount": 1, "Entries": [{"ErrorCode": "ThrottlingException"}]}
    wire.answer = lambda call, send: refused if call.operation == "PutEvents" else send()
    aws.drain()
    assert '"EventsFailed":[1' in aws.printed.getvalue()

    wire.answer = None
    wait(minutes=5)
    aws.tick()
    aws.tick()

    (detail,) = [event["detail"] for event in received()]
    (text,) = [item for item in aws.items() if detail["text_key"].items() <= item.items()]
    assert (detail["version"], detail["stack"], detail["title"]) == (1, aws.name, "Report on tides")
    assert paragraphs("Report on tides")[-1] in text["content_text"]


def test_a_correction_is_an_event_and_a_row_of_the_archive(deploy, site, wire, wait):
    aws, received = deploy(EnableEvents="true", EnableArchive="true"), listen_for_events()
    refused = {"FailedEntryCount": 1, "Entries": [{"ErrorCode": "ThrottlingException"}]}
    for title, is_refused in [("Report on tides", True), ("Report on spring tides", False), ("On neap tides", False)]:
        wire.answer = lambda call, send, no=is_refused: refused if no and call.operation == "PutEvents" else send()
        wait(minutes=10)
        aws.crawl(site.put("/feed", rss(item(title, site.put("/tides", page("Report on tides"))))))
        aws.drain()
        aws.invoke("archive", {})

    events = [(event["detail-type"], event["detail"]["title"]) for event in received()]
    assert events == [("entry.ready", "Report on spring tides"), ("entry.updated", "On neap tides")]
    rows = [json.loads(gzip.decompress(data)) for data in aws.files("archive/").values()]
    assert sorted(row["revision"] for row in rows) == [1, 2, 3]


def test_a_large_message_waits_in_the_bucket_until_it_is_delivered(aws, site, new_site, wait):
    receiver, noise = new_site(), random.Random(1).randbytes(40_000).hex(" ", 4)
    receiver.put("/in", Answer(status=500))
    aws.push(hook("hook", receiver))
    feed = publish(site, "a")
    site.put("/posts/a", page("Report on a").replace("</article>", f"<p>{noise}.</p></article>"))
    aws.crawl(feed)
    aws.drain()
    assert len(aws.files("entries/")) == 1

    receiver.put("/in", "")
    wait(hours=1)
    aws.tick()
    assert noise in json.loads(receiver.hits("/in")[-1].body)["data"]["text"]
    assert aws.files("entries/") == {}


def test_a_stack_without_the_options_pays_nothing_for_them(aws, site, wire):
    aws.crawl(publish(site, "tides"))
    aws.tick()
    assert {call.service for call in wire.calls} == {"dynamodb", "s3", "sqs"}
    assert wire.named("TransactWriteItems") == []


def query(aws, folder, sql):
    """On a copy of the archive, by the manual's own view of it."""
    for uri, data in aws.files("archive/").items():
        (path := folder / uri.split("/", 3)[3]).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    view = re.search("CREATE VIEW.*?;", (ROOT / "docs/deploying.md").read_text(), re.DOTALL)[0]
    with duckdb.connect() as db:
        return db.execute(view.replace("s3://BUCKET", str(folder)) + sql).fetchall()


def test_the_archive_has_exports_lines_in_a_folder_for_each_day(deploy, site, wait, feedmill, tmp_path):
    aws = deploy(EnableArchive="true")
    for names in ("ab", "cab"):
        aws.crawl(publish(site, *names, "dead"))
        site.put("/posts/dead", Answer(status=404))
        aws.drain()
        wait(days=1)

    assert aws.invoke("archive", {}) == {"files": 2, "rows": 3}

    assert query(aws, tmp_path, "SELECT count(*) FROM entries GROUP BY day ORDER BY day") == [(2,), (1,)]
    feedmill("pull", "--stack", aws.name)
    exported = {line["title"]: line for line in map(json.loads, feedmill("export").out.splitlines())}
    lines = [line for data in aws.files("archive/").values() for line in gzip.decompress(data).splitlines()]
    for line in map(json.loads, lines):
        assert line == {**exported.pop(line["title"]), "id": aws.states()[line["title"]]["entry_id"]}
    assert not exported


def test_a_text_that_the_index_shows_late_is_still_archived(deploy, site, wait, monkeypatch):
    aws = deploy(EnableArchive="true")
    aws.crawl(publish(site, "late"))
    aws.drain()
    wait(minutes=2)
    aws.crawl(publish(site, "prompt", "late"))
    aws.drain()
    late, listed = aws.states()["Report on late"]["entry_id"], archive.changed_states
    with monkeypatch.context() as lagging:
        lagging.setattr(archive, "changed_states", lambda *it: (row for row in listed(*it) if row["entry_id"] != late))
        assert aws.invoke("archive", {})["rows"] == 1
    assert [aws.invoke("archive", {})["rows"] for _ in range(2)] == [1, 0]


def test_only_a_new_text_is_archived_again(deploy, site, feedmill, tmp_path):
    aws = deploy(EnableArchive="true")
    aws.crawl(publish(site, "a", "b"))
    aws.drain()
    aws.invoke("archive", {})
    site.put("/posts/a", page("Report on a").replace("</p>", " And one thing more.</p>", 1))
    for state in aws.states().values():
        feedmill("fetch-entry", "--stack", aws.name, "--entry-id", state["entry_id"])

    assert [aws.invoke("archive", {})["rows"] for _ in range(2)] == [1, 0]
    assert query(aws, tmp_path, "SELECT count(*) FROM entries GROUP BY title ORDER BY title") == [(2,), (1,)]


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_the_manuals_query_gives_latest_revisions_and_no_wall(deploy, site, wait, tmp_path, is_upgraded):
    aws, received = deploy(EnableEvents="true", EnableArchive="true"), listen_for_events()
    manual = re.search(r"SELECT title, url.*?;", (ROOT / "docs/deploying.md").read_text(), re.DOTALL)[0]
    wall = f"<html><body><article>{prose_html('wall')}</article></body></html>"
    quinces, zebras = (item(title, site.put(f"/{title}", wall)) for title in ("Quinces", "Zebras"))
    tides = site.put("/tides", page("Report on tides"))

    def crawl(*items):
        aws.crawl(site.put("/feed", rss(*items)))
        aws.drain()

    def found():
        aws.invoke("archive", {})
        sql = manual.replace("2026-12-01", "2020-01-01").replace("%tide%", "%")
        return sorted(title for title, _ in query(aws, tmp_path, sql))

    crawl(quinces, item("Report on tides", tides))
    assert found() == ["Quinces", "Report on tides"]
    crawl(zebras, quinces, item("Report on spring tides", tides))
    if is_upgraded:  # Release 0.2 went past the wall.
        wait(hours=2)
        aws.config.table.update(ARCHIVE_KEY, {"version": 1, "until": times.stamp(times.now())})

    assert found() == ["Report on spring tides"]
    assert aws.invoke("archive", {})["rows"] == 0
    events = [event["detail-type"] for event in received() if event["detail"]["title"] == "Quinces"]
    assert events == ["entry.ready", "entry.retracted"]


def test_no_row_is_lost_or_doubled_wherever_a_run_breaks_off(deploy, site, wire, monkeypatch, tmp_path):
    monkeypatch.setattr(archive, "_ROWS_PER_FILE", 2)
    aws, count = deploy(EnableArchive="true"), 0
    for writes in range(1, 7):
        for takes_effect in (False, True):
            names = [f"n{count + n}" for n in range(3)]
            aws.crawl(publish(site, *names, path=f"/{count}.xml"))
            aws.drain()
            count += len(names)
            wire.calls.clear()

            def break_off(call, send, writes=writes, takes_effect=takes_effect):
                made = wire.named("PutItem", "UpdateItem", "PutObject")
                if len(made) < writes:
                    return send()
                if takes_effect and call is made[writes - 1]:
                    send()
                raise refusal()

            wire.answer = break_off
            with pytest.raises(ClientError):
                aws.invoke("archive", {})
            wire.answer = None
            aws.invoke("archive", {})
    assert query(aws, tmp_path, "SELECT count(*), count(DISTINCT id) FROM entries") == [(count, count)]


def test_the_glue_table_has_exports_fields():
    table = read_template()["Resources"]["ArchiveTable"]["Properties"]["TableInput"]
    columns = [column["Name"] for column in table["StorageDescriptor"]["Columns"]]
    assert columns == [field.name for field in dataclasses.fields(EntryView)]
