"""What AWS does and moto does not: conflicts with transactions, Lambda's loop detection, and deep queues."""

import pytest
from botocore.exceptions import ClientError

from feedmill.aws import clients, queues
from feedmill.aws.store.table import ABSENT, Key
from support.sites import Answer
from support.stack import refusal
from support.writing import page, publish

KEY, OTHER = Key("test", "one"), Key("test", "other")


def cancellation(*codes):
    error = refusal("TransactionCanceledException")
    error.response["CancellationReasons"] = [{"Code": code} for code in codes]
    return error


def refuse(wire, *errors):
    waiting = list(errors)

    def answer(call, send):
        if waiting:
            raise waiting.pop()
        return send()

    wire.answer = answer


def test_a_write_that_meets_a_transaction_is_repeated(aws, wire):
    table, conflict = aws.config.table, refusal("TransactionConflictException")
    refuse(wire, conflict, conflict)
    assert table.put(KEY, {"n": 1}, ABSENT)
    refuse(wire, conflict)
    assert table.update(KEY, {"n": 2})["n"] == 2
    refuse(wire, conflict)
    assert table.delete(KEY)["n"] == 2
    refuse(wire, *[conflict] * 20)
    with pytest.raises(clients.Unfinished):
        table.put(KEY, {"n": 3})


def test_a_transaction_is_repeated_only_for_a_passing_reason(aws, wire):
    def write():
        return aws.config.table.update_and_put(KEY, {"n": 1}, ABSENT, {OTHER: {"n": 2}})

    refuse(wire, cancellation("ConditionalCheckFailed", "TransactionConflict"))
    assert not write()
    refuse(wire, cancellation("None", "ValidationError"))
    with pytest.raises(ClientError):
        write()
    refuse(wire, cancellation("TransactionConflict", "None"), cancellation("None", "ThrottlingError"))
    assert write()
    assert aws.config.table.get(OTHER)["n"] == 2


def test_a_busy_queue_makes_no_chain_that_lambda_takes_for_a_loop(aws, site):
    aws.push(f'[[deliver]]\nname = "hook"\nto = "{site.put("/hook", Answer(""))}"')
    aws.crawl(publish(site, *(f"ship{n}" for n in range(10))))
    own, chains = [], [0]
    for record in aws.take("fulltext"):  # Each batch has a new entry, and what the batch before it sent.
        assert aws.deliver("fulltext", [*own, record]) == []
        own = aws.take("fulltext")
        chains.append(chains[-1] + 1 if own else 0)
    assert chains == [0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 1]
    aws.tick()
    assert len(site.hits("/hook")) == 10


def test_pages_beyond_a_sites_share_are_counted_apart_and_fetched_later(aws, site, wait, monkeypatch):
    monkeypatch.setattr(queues, "_SITE_SHARE", 2)
    monkeypatch.setattr(queues, "_SITE_SHARE_WHEN_DEEP", 1)
    reply = aws.invoke("crawl", {"page_urls": [site.put(f"/{name}", page(name)) for name in ("Oak", "Ash", "Elm")]})
    assert (reply["pages_queued"], reply["pages_due_later"], aws.config.entry_queue.depth()) == (2, 1, 2)
    aws.drain()
    wait(minutes=61)
    aws.tick()
    assert [state["status"] for state in aws.states().values()] == ["ready"] * 3
