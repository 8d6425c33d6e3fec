import asyncio
import os
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from feedmill.http_client import guard
from feedmill.mcp.server import build_server
from support.command import PROGRAM, titles_in
from support.writing import page, paragraphs


def call(tool, **arguments):
    async def once():
        async with Client(build_server(Path("feedmill.db"))) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(once())


def test_an_agent_searches_and_reads_over_stdio(shelf, tmp_path):
    async def visit():
        server = StdioServerParameters(
            command=PROGRAM[0], args=[*PROGRAM[1:], "mcp", "--db", str(tmp_path / "feedmill.db")], env=dict(os.environ)
        )
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == {"search", "ask", "show", "digest", "status", "feeds", "get"}
            assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
            shelf.add("Otters", "They swim at dusk.")
            (hit,) = (await client.call_tool("search", {"query": "dusk"})).structured_content["hits"]
            assert (await client.call_tool("show", {"id": hit["id"]})).structured_content[
                "text"
            ] == "They swim at dusk."
            assert (await client.call_tool("status", {})).structured_content["entries"]["ready"] == 1

    asyncio.run(visit())


def test_an_agents_digest_leaves_the_users_last_alone(feedmill, shelf):
    shelf.add("Otters")
    assert titles_in(call("digest", since="last", max_tokens=500).content[0].text) == ["Otters"]
    assert titles_in(feedmill("digest", "--since", "last").out) == ["Otters"]


def test_an_agent_asks_a_question(shelf):
    shelf.add("River", "Otters swim at dusk.")
    (passage,) = call("ask", question="when does an otter swim?", language="").structured_content["passages"]
    assert passage["text"] == "Otters swim at dusk."


def test_a_long_text_comes_in_parts_that_add_up(shelf):
    text = "A sentence of some length.\n\n" * 2000 + "The end."
    entry_id = shelf.add("Long", text)
    first = call("show", id=entry_id).structured_content
    second = call("show", id=entry_id, offset=first["next_offset"]).structured_content
    assert (first["text"] + second["text"], second["next_offset"]) == (text, None)


def test_an_agent_is_told_what_was_wrong_with_its_call(shelf):
    result = call("search", query="otters", feed="Nowhere")
    assert (result.is_error, "no feed has" in result.content[0].text) == (True, True)


@pytest.mark.parametrize("tool", ["search", "ask", "show", "get", "digest", "status", "feeds"])
def test_an_unknown_argument_is_an_error(shelf, tool):
    result = call(tool, langauge="en")
    assert (result.is_error, "no argument 'langauge'" in result.content[0].text) == (True, True)


def test_without_the_extra_the_command_says_how_to_get_it(feedmill, monkeypatch):
    monkeypatch.delitem(sys.modules, "feedmill.mcp.server")
    monkeypatch.setitem(sys.modules, "mcp.server", None)
    done = feedmill("mcp")
    assert (done.code, "pip install '.[mcp]'" in done.err) == (1, True)


def test_a_question_falls_back_on_any_word_and_says_so(shelf):
    shelf.add("Talks", "China made one demand on tariffs.")
    found = call("search", query="what did China demand about tariffs in the trade deal?").structured_content
    assert ([hit["title"] for hit in found["hits"]], "any of them" in found["note"]) == (["Talks"], True)
    assert "note" not in call("search", query="china tariffs").structured_content


def test_feeds_lists_the_subscriptions_without_their_logins(feedmill):
    Path("list.tsv").write_text("Harbour\thttps://ann:secret@harbour.example/feed\tSea\n")
    feedmill("feeds", "add", "list.tsv")
    harbour = {"name": "Harbour", "url": "https://harbour.example/feed", "domain": "Sea", "folders": ["Sea"]}
    assert call("feeds").structured_content == {"feeds": [harbour]}


def test_get_reads_only_public_pages_and_sends_no_rules_headers(shelf, site, monkeypatch):
    url = site.put("/tides", page("Tides"))
    Path("saved.html").write_text(page("Saved"))
    rule = f'[[rule]]\nhost = "{site.host}"\nheaders = {{ Cookie = "secret" }}\n'
    Path("feedmill.toml").write_text(f"allow_private_hosts = true\n{rule}")
    assert "private_address" in call("get", url=url).content[0].text
    assert all(call("get", url=name).is_error for name in ("saved.html", Path("saved.html").absolute().as_uri()))
    assert site.requests == []
    monkeypatch.setattr(guard, "is_public", lambda address: address == site.host)
    assert call("get", url=url).structured_content["text"] == "\n\n".join(paragraphs("Tides"))
    assert [request.headers["Cookie"] for request in site.hits("/tides")] == [None]


def test_the_server_keeps_the_config_that_named_its_database(feedmill, shelf):
    Path("data").mkdir()
    Path("feedmill.db").rename("data/news.db")
    Path("feedmill.toml").write_text('db_path = "data/news.db"\n[[rule]]\nfeed = "Nowhere"\nweight = 2')

    async def visit():
        async with Client(StdioServerParameters(command=PROGRAM[0], args=[*PROGRAM[1:], "mcp"])) as client:
            return (await client.call_tool("status", {})).structured_content["advice"]

    assert asyncio.run(visit()) == feedmill("status", "--json").json["advice"]
