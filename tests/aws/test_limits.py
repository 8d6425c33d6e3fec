"""moto lets through much that AWS refuses, so these tests check each request against AWS's limits themselves."""

import random
import re

import pytest

from feedmill import times
from feedmill.aws.store import keys
from feedmill.model import Robots, Source
from support.sites import Answer
from support.writing import item, rss


def size(value):
    if isinstance(value, dict):
        return sum(len(name) + size(inner) for name, inner in value.items())
    return len(value if isinstance(value, bytes) else str(value).encode())


@pytest.fixture
def strict(aws, wire):
    yield aws
    for call in wire.named("PutItem", "UpdateItem", "GetItem"):
        key = call.request.get("Key") or call.request["Item"]
        assert size(key["pk"]["S"]) <= 2048
        assert size(key["sk"]["S"]) <= 1024
    assert max(map(size, aws.items())) <= 400 * 1024
    for call in wire.named("SendMessageBatch"):
        entries = call.request["Entries"]
        assert len(entries) <= 10
        assert sum(size(entry["MessageBody"]) for entry in entries) <= 256 * 1024
        assert all(re.fullmatch("[!-~]{1,128}", entry["MessageGroupId"]) for entry in entries)
        assert all(entry["MessageBody"].isascii() for entry in entries)
    assert all(size(call.request["Key"]) <= 1024 for call in wire.named("PutObject"))


def noise(length, seed=1):
    return random.Random(seed).randbytes(length // 2).hex()


def test_text_too_large_for_an_item_goes_to_the_bucket_and_reads_back_whole(strict, site):
    text = "Ledger\n\n" + "\n\n".join(f"港の記録 {noise(200, n)}" for n in range(2500))
    link = site.put("/ledger.txt", Answer(text, "text/plain; charset=utf-8"))
    strict.crawl(site.put("/feed.xml", rss(item("Ledger", link))))
    strict.drain()

    state = strict.states()["Ledger"]
    assert strict.open().texts.content(state["entry_id"]).text == text
    assert (state["content_length"], len(strict.files("entries/"))) == (len(text), 1)


def test_nothing_that_a_feed_says_outgrows_an_item_a_key_or_a_message(strict, site):
    body = f"<p>{noise(900_000)}</p>"
    items = [
        item("𝕏" * 5000, site.url("/" + "é" * 300_000), author=noise(500_000)),
        item("Long host", f"http://{'ü' * 3000}.{'a' * 200}/page"),
        item("Odd host", "http://[::1/page"),
        item("Long body", guid=noise(100_000), content=body),
    ]
    strict.crawl(
        site.put("/feed.xml", rss(*items, title=noise(500_000), channel=f"<link>{site.url(noise(500_000))}</link>"))
    )

    assert len(strict.take("fulltext")) == len(strict.states()) == 4
    assert strict.open().texts.entry(strict.states()["Long body"]["entry_id"]).item.body_html == body


def test_the_longest_feed_urls_fit_in_messages(strict):
    subscriptions = strict.open().subscriptions
    for n in range(12):
        subscriptions.subscribe(Source(f"https://{'ß' * 60}.test/{n}" + "𝕏" * 3900, noise(500_000)), times.now())
    assert strict.dispatch()["feeds_queued"] == len(strict.take("crawl")) == 12


def test_a_huge_memory_and_a_huge_robots_txt_go_to_the_bucket(strict, site):
    stack, marks = strict.open(), random.Random(1).randbytes(1_200_000)
    strict.crawl(site.put("/feed.xml", rss(item("One"))))
    (feed,) = stack.subscriptions.feeds()
    robots, origin = Robots(noise(700_000), times.now().replace(microsecond=0)), f"https://{'a' * 3000}"

    stack.subscriptions.save_poll(feed, marks)
    stack.sites.save_robots(origin, robots)

    assert stack.subscriptions.memory(feed).marks == marks
    assert stack.sites.robots(origin) == robots


def test_the_state_of_a_usual_entry_costs_one_write_unit(strict, site):
    link = site.put(f"/2026/12/25/{'harbour-news-' * 5}", Answer(noise(500), "text/plain"))
    strict.crawl(site.put("/feed.xml", rss(item("Tide tables " * 7, link))))
    strict.drain()
    assert max(size(item) for item in strict.items() if item["sk"] == keys.STATE) <= 1024
