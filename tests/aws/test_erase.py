"""Erasing in a stack: the archive, copies, work that is under way, and calls that fail."""

import gzip
import json

import pytest

from feedmill.aws.store.table import key_of
from feedmill.pipeline.pruning import PruneFlags
from support.command import column
from support.sites import Answer
from support.stack import Death, again, refusal
from support.traces import in_stack, marked, on_disk
from support.writing import rss

GONE, KEPT = "zugzwang", "quokka"


@pytest.fixture
def aws(deploy):
    return deploy(EnableArchive="true")


@pytest.fixture
def other(new_site):
    return new_site()


@pytest.fixture
def feed(site, other):
    return site.put("/feed", rss(marked(other, GONE), marked(site, KEPT)))


def erase(aws, site):
    return aws.open().prune(PruneFlags(hosts=(site.host,)), lambda _: None, deletes=True)


def archived(aws):
    lines = (line for data in aws.files("archive/").values() for line in gzip.decompress(data).splitlines())
    return [json.loads(line)["title"] for line in lines]


def fill(aws, feed):
    aws.crawl(feed)
    aws.drain()
    aws.invoke("archive", {})


@pytest.mark.parametrize("has_expired", [False, True])
def test_the_archive_and_all_copies_drop_it(aws, feed, other, feedmill, monkeypatch, tmp_path, has_expired):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    fill(aws, feed)
    feedmill("pull", "--stack", aws.name)
    for where in ([], ["--stack", aws.name]):
        assert GONE in feedmill("ask", GONE, *where).out
    assert len(on_disk(GONE)) == 2
    its_partition = aws.states()[f"Report on {GONE}"]["pk"]
    for row in aws.items() if has_expired else ():
        if row["pk"] == its_partition:
            aws.config.table.delete(key_of(row))

    erase(aws, other)
    assert (in_stack(GONE, aws), archived(aws)) == (set(), [f"Report on {KEPT}"])
    feedmill("pull", "--stack", aws.name)
    assert KEPT in feedmill("search", KEPT, "--stack", aws.name).out
    assert on_disk(GONE) == set()
    assert column("SELECT title FROM entries") == [f"Report on {KEPT}"]


def test_plain_pruning_leaves_the_archive_and_a_pulled_file(aws, feed, feedmill, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    fill(aws, feed)
    feedmill("pull", "--stack", aws.name)
    assert len(feedmill("export", "--stack", aws.name).out.splitlines()) == 2
    feedmill("prune", "--older-than", "0d", "--stack", aws.name, "--yes")
    feedmill("pull", "--stack", aws.name)
    assert in_stack(GONE, aws) == {"archive"}
    assert feedmill("export", "--stack", aws.name).out == ""
    assert column("SELECT count(*) FROM entries") == [2]


def test_an_upload_does_not_bring_it_back_but_saving_the_page_does(aws, feed, other, feedmill):
    feedmill.run(feed, "--allow-private-hosts")
    feedmill("upload", "--stack", aws.name)
    erase(aws, other)
    assert feedmill("upload", "--stack", aws.name).code == 0
    assert in_stack(GONE, aws) == set()
    (link,) = column("SELECT url FROM entries WHERE title LIKE ?", f"%{GONE}")
    feedmill("pull", "--stack", aws.name)
    assert on_disk(GONE) == set()

    assert feedmill("get", link, "--save", "--stack", aws.name).code == 0
    feedmill("prune", "--host", "unrelated.example", "--stack", aws.name, "--yes")
    feedmill("pull", "--stack", aws.name)
    assert GONE in feedmill("export").out


def test_queued_work_is_dropped_on_receipt(aws, feed, other):
    aws.crawl(feed)
    erase(aws, other)
    aws.drain()
    assert (other.requests, in_stack(GONE, aws)) == ([], set())


def test_a_message_that_a_poll_stores_late_is_not_sent(aws, feed, other, new_site, wait):
    receiver = new_site()
    aws.push(f'[[deliver]]\nname = "a"\nto = "{receiver.put("/in", Answer(status=500))}"')
    fill(aws, feed)
    messages = [row for row in aws.items() if row["pk"].startswith("deliveries#")]
    erase(aws, other)
    for row in messages:
        aws.config.table.put(key_of(row), row)
    receiver.put("/in", "")
    receiver.requests.clear()

    wait(hours=2)
    aws.tick()
    assert [json.loads(hit.body)["data"]["title"] for hit in receiver.requests] == [f"Report on {KEPT}"]
    assert in_stack(GONE, aws) == set()


@pytest.mark.parametrize("save", ["save_stored_pages", "save_checkpoint"])
def test_pages_that_are_written_just_after_it_do_not_stay(aws, feed, other, save):
    fill(aws, feed)
    (entry_id,) = (state["entry_id"] for title, state in aws.states().items() if GONE in title)
    erase(aws, other)
    getattr(aws.open().texts, save)(entry_id, gzip.compress(GONE.encode()))
    assert aws.files(f"entries/{entry_id}/") == {}
    assert [each for each in aws.items() if each["pk"] == f"entry#{entry_id}"] == []


@pytest.mark.parametrize("dies", [False, True])
def test_a_fetch_that_is_under_way_leaves_nothing(aws, other, new_site, wire, dies):
    aws.push(f'[[rule]]\nstore_pages = true\n[[deliver]]\nname = "a"\nto = "{(receiver := new_site()).put("/in", "")}"')
    aws.crawl(other.put("/feed", rss(marked(other, GONE))))
    records = aws.take("fulltext")

    def erase_before_the_first_write(call, send):
        if call.operation == "PutObject" and call.request["Key"].startswith("entries/"):
            wire.answer = None
            erase(aws, other)
            wire.answer = fail_to_clear_up if dies else None
        return send()

    def fail_to_clear_up(call, send):
        if call.operation == "DeleteItem":
            raise refusal()
        return send()

    wire.answer = erase_before_the_first_write
    failed = aws.deliver("fulltext", records)
    wire.answer = None
    assert bool(failed) == bool(in_stack(GONE, aws)) == dies
    if dies:
        aws.deliver("fulltext", again(failed))
    aws.tick()
    assert (in_stack(GONE, aws), receiver.requests) == (set(), [])


@pytest.mark.parametrize("dies", [False, True])
def test_an_archive_run_at_the_same_time_leaves_nothing(aws, feed, other, wire, dies):
    aws.crawl(feed)
    aws.drain()

    def erase_before_the_file(call, send):
        if call.operation != "PutObject":
            return send()
        wire.answer = None
        erase(aws, other)
        reply = send()
        if dies:
            raise Death
        return reply

    wire.answer = erase_before_the_file
    if dies:
        with pytest.raises(Death):
            aws.invoke("archive", {})
    aws.invoke("archive", {})
    assert archived(aws) == [f"Report on {KEPT}"]


def test_a_file_that_is_rewritten_meanwhile_loses_no_row(aws, feed, other, wire):
    fill(aws, feed)
    ((uri, data),) = aws.files("archive/").items()
    longer = data + gzip.compress(gzip.decompress(data).replace(KEPT.encode(), b"more"))

    def write_first(call, send):
        if call.operation == "PutObject" and call.request["Key"].startswith("archive/"):
            wire.answer = None
            aws.config.bucket.write(uri.split("/", 3)[3], longer)
        return send()

    wire.answer = write_first
    erase(aws, other)
    assert archived(aws) == [f"Report on {KEPT}", "Report on more"]


def test_it_is_finished_by_a_second_call_whichever_call_to_aws_fails(aws, site, other, new_site, wire):
    aws.push(f'[[deliver]]\nname = "a"\nto = "{new_site().put("/in", Answer(status=500))}"')
    fill(aws, site.put("/feed", rss(marked(other, GONE), marked(site, KEPT))))
    stack, files, items = aws.open(), aws.files(), aws.items()
    choice = PruneFlags(hosts=(other.host,))
    wire.calls.clear()
    stack.prune(choice, print, deletes=True)
    calls, finished = len(wire.calls), aws.files("crawls/")

    for failing in range(1, calls + 1):
        for row in aws.items():
            if row["pk"].startswith(("prun", "known")):
                aws.config.table.delete(key_of(row))
        for row in items:
            aws.config.table.put(key_of(row), row)
        for uri, data in files.items():
            aws.config.bucket.write(uri.split("/", 3)[3], data)
        wire.calls.clear()

        def fail(call, send, failing=failing):
            if len(wire.calls) >= failing:
                raise refusal()
            return send()

        wire.answer = fail
        with pytest.raises(Exception, match="made up by a test"):
            stack.prune(choice, print, deletes=True)
        wire.answer = None
        stack.prune(choice, print, deletes=True)
        assert (in_stack(GONE, aws), archived(aws)) == (set(), [f"Report on {KEPT}"])
        assert aws.files("crawls/") == finished
        assert list(stack.tombstones().values()) == ["erased"]
