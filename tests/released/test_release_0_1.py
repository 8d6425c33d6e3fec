"""What release 0.1.0 stored opens whole, and work carries on from it. The files in `0.1.0/` never change."""

import base64
import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from feedmill import times
from feedmill.aws import clients
from support.command import column
from support.stack import deployed, record
from support.writing import item, page, paragraphs, rss

FROZEN = Path(__file__).parent / "0.1.0"
ORIGIN = "http://127.0.11.1"
NEXT_DAY = datetime(2026, 12, 26, 17, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _next_day(site, monkeypatch):
    """The frozen URLs have no port of ours, so a proxy answers for them."""
    monkeypatch.setenv("http_proxy", site.url(""))
    ahead = NEXT_DAY - times.now()
    monkeypatch.setattr(times, "now", lambda: datetime.now(UTC) + ahead)
    for path, names in {"feed.xml": "buoys locks ferries tides", "other.xml": "cranes"}.items():
        site.put(f"{ORIGIN}/{path}", rss(*(story(site, name) for name in names.split())))


def story(site, name):
    title, link = f"Report on {name}", f"{ORIGIN}/posts/{name}"
    site.put(link, page(title))
    return item(title, link, description=paragraphs(title)[0], pubDate="Fri, 25 Dec 2026 15:00:00 GMT")


def subjects(json_lines):
    return sorted(json.loads(line)["title"].split()[-1] for line in json_lines.splitlines())


@pytest.fixture
def database(feedmill):
    shutil.copy(FROZEN / "feedmill.sqlite", "feedmill.db")


@pytest.mark.usefixtures("database")
def test_the_database_is_read_as_it_was_left(feedmill):
    (hit,) = feedmill("search", "tides", "--folder", "sea", "--json").json
    shown = feedmill("show", hit["id"], "--json").json
    assert (shown["title"], shown["text"]) == ("Report on tides", "\n\n".join(paragraphs("Report on tides")))
    entries = feedmill("status", "--json").json["entries"]
    assert (entries["ready"], entries["failed_by_cause"]) == (2, {"http_error:500": 1})
    assert subjects(feedmill("export", "--since", "last").out) == ["locks"]
    assert subjects(feedmill("export", "--since", "last", "--match", "tides OR locks -ferries").out) == ["locks"]


@pytest.mark.usefixtures("database")
def test_a_run_carries_on_and_nothing_pruned_or_stored_comes_back(feedmill, site):
    names = ["buoys", "locks", "ferries", "tides", "lighthouses"]
    site.put(f"{ORIGIN}/feed.xml", rss(*(story(site, name) for name in names)))
    assert feedmill("run", "--json").json["items_new"] == 1
    assert column("SELECT status FROM entry_content") == ["ready"] * 4
    assert subjects(feedmill("export", "--since", "last").out) == ["buoys", "ferries", "locks"]
    assert len(feedmill("search", "report", "--json").json) == 4


def test_a_stack_carries_on_from_its_items_and_queued_messages(feedmill, site):
    with deployed() as aws:
        for stored in json.loads((FROZEN / "items.json").read_text()):
            decoded = {name: {"B": base64.b64decode(it["B"])} if "B" in it else it for name, it in stored.items()}
            clients.dynamodb().put_item(TableName=aws.config.table.name, Item=decoded)
        for function, bodies in json.loads((FROZEN / "messages.json").read_text()).items():
            assert aws.deliver(function, list(map(record, bodies))) == []
        aws.drain()
        assert [aws.states()[f"Report on {name}"]["status"] for name in ("locks", "cranes")] == ["ready"] * 2
        aws.tick()
        assert feedmill("pull", "--stack", aws.name).code == 0
    assert subjects(feedmill("export").out) == ["buoys", "cranes", "ferries", "locks", "tides"]
    assert site.hits(f"{ORIGIN}/posts/tides") == []
