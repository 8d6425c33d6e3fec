"""The JSON API and the feed."""

import json

import feedparser

from support.command import sql
from support.writing import item, publish, rss


def test_the_api_gives_the_commands_json(owner, feedmill):
    for path, command in {
        "/api/entries/2": ["show", 2],
        "/api/search?q=report&limit=2&exclude=title:tides": ["search", "report", "--limit=2", "--exclude=title:tides"],
        "/api/ask?q=who+measured+the+pier": ["ask", "who measured the pier"],
        "/api/digest?since=2020-01-01&max_tokens=500": ["digest", "--since=2020-01-01", "--max-tokens=500"],
        "/api/status": ["status"],
    }.items():
        assert owner.get(path).json() == feedmill(*command, "--json").json, path
    exported = [json.loads(line) for line in feedmill("export").out.splitlines()]
    assert owner.get("/api/entries").json() == exported[::-1]
    assert owner.get(f"/api/entries/{exported[0]['key']}").json() == exported[0]


def test_pages_of_entries_miss_none_and_may_hold_those_without_text(owner, feedmill, site):
    feedmill.run(site.put("/dead.xml", rss(item("Gone", site.url("/gone")))))
    sql("DELETE FROM entry_content WHERE entry_id = 1")
    for flag, wanted in [("false", [2, 3]), ("true", [1, 2, 3, 4])]:
        ids, path = [], f"/api/entries?limit=1&with_failed={flag}"
        while path:
            reply = owner.get(path)
            ids += [each["id"] for each in reply.json()]
            path = reply.links.get("next", {}).get("url")
        assert sorted(ids) == wanted


def test_a_large_feed_is_filtered_as_a_small_one_is(owner, feedmill, site, monkeypatch):
    feedmill.run(publish(site, "tides", "storms", path="/other.xml"))
    monkeypatch.setattr("feedmill.reading.filters._MOST_LISTINGS", 0)
    wanted, feed = {"Report on tides", "Report on storms"}, site.url("/other.xml")
    assert set(owner.texts("/", ".story h3", feed=feed)) == wanted
    for path in ("/api/entries?with_failed=1", "/api/search", "/api/search?q=report", "/api/ask?q=report"):
        assert {each["title"] for each in owner.get(path, params={"feed": feed}).json()} == wanted
    assert {each["title"] for each in owner.get("/api/digest", params={"feed": feed}).json()["stories"]} == wanted


def test_a_bad_parameter_is_named(owner):
    bad = [
        "since=soonish",
        "since=",
        "until=x",
        "since=1d&until=2d",
        "feed=nobody",
        "folder=none",
        "language=english!",
        "feeds=a",
    ]
    bad += ["limit=-1", "limit=many", f"limit={10**30}", "match=" + "a+" * 1500]
    asked = [
        f"{path}{query}" for path in ("/api/entries?", "/api/search?", "/api/ask?q=a&", "/feed.xml?") for query in bad
    ]
    asked += ["/api/ask?q=", "/api/search?q=" + "a+" * 1500, "/api/digest?max_tokens=1", "/api/status?db=other.db"]
    for path in [*asked, "/api/ask?q=pier&max_tokens=1"]:
        name, reply = path.replace("&", "?").rpartition("?")[2].partition("=")[0], owner.get(path)
        assert (reply.status_code, reply.json()["parameter"]) == (422, name), path[:60]
        assert reply.json()["error"].startswith(name)
    assert [owner.get(f"/api/entries/{name}").status_code for name in (99, "f" * 24, 10**30, "x")] == [404] * 4


def test_nothing_moves_a_bookmark(owner, feedmill):
    for path in ("/api/entries", "/api/digest", "/api/search", "/feed.xml") * 2:
        assert "Report on tides" in owner.get(path, params={"since": "last"}).text
    assert sql("SELECT * FROM bookmarks") == []
    feedmill("export", "--since", "last")
    assert owner.get("/api/entries?since=last").json() == []


def test_the_feed_has_the_full_text_and_takes_filters(owner):
    feed = feedparser.parse(owner.get("/feed.xml?match=title:tides").content)
    assert (feed.bozo, [each.title for each in feed.entries]) == (False, ["Report on tides"])
    assert feed.entries[0].content[0].value.count("<p>") == 4
    assert owner.head("/feed.xml").status_code == 200


def test_openapi_describes_the_endpoints_and_their_filters(owner):
    paths = owner.get("/openapi.json").json()["paths"]
    assert set(paths) == {
        "/feed.xml",
        *(f"/api/{it}" for it in ["entries", "entries/{id}", "search", "ask", "digest", "status"]),
    }
    assert {"q", "since", "feed", "limit"} <= {each["name"] for each in paths["/api/search"]["get"]["parameters"]}
