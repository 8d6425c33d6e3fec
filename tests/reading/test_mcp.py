import asyncio
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from feedmill.mcp.server import build_server
from support.command import PROGRAM, titles_in


def call(tool, **arguments):
    async def once():
        async with Client(build_server(Path("feedmill.db"))) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(once())


def test_an_agent_searches_and_reads_over_stdio(shelf, tmp_path):
    async def visit():
        server = StdioServerParameters(
            command=PROGRAM[0], args=[*PROGRAM[1:], "mcp", "--db", str(tmp_path / "feedmill.db")]
        )
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == {"search", "show", "digest", "status"}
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


def test_a_long_text_comes_in_parts_that_add_up(shelf):
    text = "A sentence of some length.\n\n" * 2000 + "The end."
    entry_id = shelf.add("Long", text)
    first = call("show", id=entry_id).structured_content
    second = call("show", id=entry_id, offset=first["next_offset"]).structured_content
    assert (first["text"] + second["text"], second["next_offset"]) == (text, None)


def test_an_agent_is_told_what_was_wrong_with_its_call(shelf):
    result = call("search", query="otters", feed="Nowhere")
    assert (result.is_error, "no feed has" in result.content[0].text) == (True, True)


def test_without_the_extra_the_command_says_how_to_get_it(feedmill, monkeypatch):
    monkeypatch.delitem(sys.modules, "feedmill.mcp.server")
    monkeypatch.setitem(sys.modules, "mcp.server", None)
    done = feedmill("mcp")
    assert (done.code, "pip install '.[mcp]'" in done.err) == (1, True)
