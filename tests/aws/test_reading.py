"""Reading a stack from anywhere, and the other commands that act on it from a laptop."""

import asyncio
import json
import re
import shlex
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from botocore.exceptions import EndpointConnectionError
from mcp import Client

import feedmill as api
from feedmill.mcp.server import build_server
from feedmill.reading.source_database import for_reading
from support.sites import Answer
from support.stack import deployed
from support.writing import page, publish


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    return folder


def collect(aws, site, *names):
    aws.crawl(publish(site, *names))
    aws.drain()


def subjects(lines):
    return sorted(json.loads(line)["title"].split()[-1] for line in lines.splitlines())


def test_each_reader_takes_a_stack_and_leaves_only_a_private_copy(aws, site, feedmill, cache):
    collect(aws, site, "tides")
    where, key = ["--stack", aws.name], aws.states()["Report on tides"]["entry_id"]
    Path("feedmill.toml").write_text("not for a stack")
    (hit,) = feedmill("search", "tides", "--json", *where).json
    assert hit["key"] == key
    assert feedmill("show", key, "--json", *where).json["url"] == hit["url"]
    assert "Report on tides" in feedmill("digest", *where).out
    assert [entry.key for entry in api.entries(stack=aws.name)] == [key]
    assert api.digest(stack=aws.name).stories[0].key == key
    assert api.status(stack=aws.name).queues is not None
    assert [path.name for path in Path().iterdir()] == ["feedmill.toml"]
    (copy,) = cache.rglob("*.db")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (copy.parent, copy)] == [0o700, 0o600]
    with pytest.raises(api.BadInput, match="not both"):
        api.search("tides", "other.db", stack=aws.name)


def test_ask_reads_the_stack_as_it_is_now(aws, site, feedmill):
    collect(aws, site, "tides")
    assert "Report on tides" in feedmill("ask", "What of the tides?", "--stack", aws.name).out
    collect(aws, site, "zeppelins", "tides")
    assert "Report on zeppelins" in feedmill("ask", "Any zeppelins?", "--json", "--stack", aws.name).out
    assert "Report on zeppelins" in repr(api.ask("Any zeppelins?", stack=aws.name))
    assert list(Path().iterdir()) == []


def test_bookmarks_last(aws, site, feedmill):
    collect(aws, site, "tides")
    assert subjects(feedmill("export", "--since", "last", "--stack", aws.name).out) == ["tides"]
    collect(aws, site, "locks", "tides")
    assert subjects(feedmill("export", "--since", "last", "--stack", aws.name).out) == ["locks"]


def test_old_data_does_not_pass_for_new(aws, site, feedmill, wire):
    collect(aws, site, "tides")
    assert feedmill("search", "tides", "--stack", aws.name).code == 0

    def unreachable(call, send):
        if call.service == "dynamodb":
            raise EndpointConnectionError(endpoint_url="https://dynamodb.example")
        return send()

    wire.answer = unreachable
    done = feedmill("search", "tides", "--stack", aws.name)
    assert (done.code, done.out) == (1, "")
    assert "AWS could not be reached" in done.err
    with for_reading(None, None, aws.name, max_age_seconds=3600) as (db, _):
        assert len(db.rows("SELECT * FROM entries")) == 1


def test_a_stack_that_is_made_again_gets_a_new_copy(site, feedmill):
    for name in ("tides", "locks"):
        with deployed() as aws:
            collect(aws, site, name)
            assert subjects(feedmill("export", "--stack", aws.name).out) == [name]


def test_readers_may_start_at_once(aws, site):
    collect(aws, site, "tides", "locks")
    with ThreadPoolExecutor() as threads:
        found = threads.map(lambda _: len(api.search("report", stack=aws.name)), range(3))
    assert list(found) == [2, 2, 2]


def test_an_mcp_server_sees_what_comes_while_it_runs(aws, site):
    async def visit():
        async with Client(build_server(None, stack=aws.name)) as client:
            assert (await client.call_tool("search", {"query": "tides"})).structured_content["hits"] == []
            collect(aws, site, "tides")
            (hit,) = (await client.call_tool("search", {"query": "tides"})).structured_content["hits"]
            assert (await client.call_tool("show", {"id": hit["key"]})).structured_content["text"]
            assert "queues" in (await client.call_tool("status", {})).structured_content

    asyncio.run(visit())


def test_a_saved_page_is_stored_and_delivered_once(aws, site, feedmill):
    aws.push(f'[[deliver]]\nname = "hook"\nto = "{site.put("/hook", Answer(""))}"')
    url = site.put("/tides", page("Tides"))
    first, second = (feedmill("get", url, "--save", "--json", "--stack", aws.name).json for _ in range(2))
    aws.tick()
    assert first == second
    assert first["text"]
    assert first["id"] == first["key"] == aws.states()["Tides"]["entry_id"]
    assert (len(site.hits("/tides")), len(site.hits("/hook"))) == (1, 1)
    assert list(Path().iterdir()) == []


def test_a_sample_goes_to_the_stacks_destinations(aws, site, feedmill):
    assert "has no destination" in feedmill("deliver", "--test", "--stack", aws.name).err
    aws.push('[[deliver]]\nname = "hook"\nto = "${HOOK}"', HOOK=site.put("/hook", Answer("")))
    assert feedmill("deliver", "--test", "--stack", aws.name).out == "hook: 1 sent\n"
    assert feedmill("deliver", "--stack", aws.name).code == 2
    assert len(site.hits("/hook")) == 1


def test_advice_can_be_followed(aws, site, feedmill):
    feed = site.put("/gone.xml", Answer("", status=404))
    aws.crawl(feed)
    advice = " ".join(feedmill("status", "--json", "--stack", aws.name).json["advice"])
    add, remove = re.findall("`feedmill ([^`]*)`", advice)
    assert add == f"feeds add --stack {aws.name}"
    assert feedmill(*shlex.split(remove), feed).code == 0
    assert list(Path().iterdir()) == []
