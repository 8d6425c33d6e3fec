"""What is in the bucket under entries/ lives as long as its entry, whatever TextRetentionDays has become."""

import pytest

from dev.template import read_template
from feedmill import times
from feedmill.aws.store.table import key_of
from support.sites import Answer
from support.writing import publish


@pytest.fixture(autouse=True)
def _everything_is_large(monkeypatch):
    monkeypatch.setattr("feedmill.aws.store.bucket.MAX_INLINE_BYTES", 0)
    monkeypatch.setattr("feedmill.aws.store.keys.MAX_INLINE_BYTES", 0)
    monkeypatch.setattr("feedmill.aws.store.deliveries._MAX_INLINE_BYTES", 1)


def change_retention(aws, days):
    for variables in aws.environments.values():
        if "TEXT_RETENTION_DAYS" in variables:
            variables["TEXT_RETENTION_DAYS"] = str(days)


def expire(aws):
    """As DynamoDB does."""
    for item in aws.items():
        if item.get("ttl", float("inf")) < times.now().timestamp():
            aws.config.table.delete(key_of(item))


def sweep(aws):
    """A pass ends with a run that finds no more objects, and the next starts a day later."""
    aws.dispatch()
    aws.dispatch()


def stored(aws):
    return {uri.split("/", 3)[3] for uri in aws.files("entries/")}


def named(aws):
    return {item["s3_key"] for item in aws.items() if item.get("s3_key", "").startswith("entries/")}


def test_no_lifecycle_rule_reaches_entries():
    rules = read_template()["Resources"]["Bucket"]["Properties"]["LifecycleConfiguration"]["Rules"]
    prefixes = [(rule["Fn::If"][1] if "Fn::If" in rule else rule)["Prefix"] for rule in rules]
    assert prefixes == ["robots/", "crawls/"]


@pytest.mark.parametrize(("before", "after", "left"), [(30, 1, 0), (30, 90, 0), (30, 0, 0), (0, 1, 2)])
def test_objects_go_with_their_entry_and_not_before(deploy, site, wait, before, after, left):
    aws = deploy(TextRetentionDays=before)
    aws.crawl(publish(site, "tides"))
    aws.tick()
    change_retention(aws, after)

    wait(days=29)
    expire(aws)
    sweep(aws)
    assert len(stored(aws)) == 2
    assert stored(aws) == named(aws)

    wait(days=2)
    expire(aws)
    sweep(aws)
    assert len(stored(aws)) == left
    assert stored(aws) == named(aws)


def test_a_waiting_message_outlives_its_entry(deploy, site, wait):
    aws = deploy(TextRetentionDays=1)
    aws.push(f'[[deliver]]\nname = "hook"\nto = "{site.put("/hook", Answer(status=503))}"')
    aws.crawl(publish(site, "tides"))
    aws.drain()

    wait(days=2)
    expire(aws)
    sweep(aws)

    (message,) = stored(aws)
    assert "/msg_" in message
    assert named(aws) == {message}


def test_an_object_whose_item_may_yet_be_written_stays_and_so_does_a_strangers(deploy, wait):
    aws = deploy(TextRetentionDays=1)
    keys = {f"entries/{'a' * 24}/item", "entries/notes.txt"}
    for key in keys:
        aws.config.bucket.write(key, b"data")

    sweep(aws)
    assert stored(aws) == keys

    wait(days=2)
    sweep(aws)
    assert stored(aws) == {"entries/notes.txt"}


def test_a_pass_goes_on_where_it_stopped_and_then_rests(deploy, wait, wire, monkeypatch):
    monkeypatch.setattr("feedmill.aws.store.sweep._OBJECTS_PER_RUN", 2)
    aws = deploy(TextRetentionDays=1)
    for key in ["0-mine", "1-mine", *(f"{digit * 24}/item" for digit in "abc")]:
        aws.config.bucket.write(f"entries/{key}", b"data")
    wait(days=2)

    def run_out_of_time(call, send):
        if call.operation == "DeleteObject":
            aws.context.seconds_left = 0
        return send()

    wire.answer = run_out_of_time
    for _ in range(7):
        aws.dispatch()

    assert len(wire.named("ListObjectsV2")) == 5
    assert stored(aws) == {"entries/0-mine", "entries/1-mine"}


def test_a_stack_that_never_let_entries_expire_is_not_swept(aws, wait):
    aws.config.bucket.write(key := f"entries/{'a' * 24}/item", b"for a restored table")
    wait(days=2)

    sweep(aws)

    assert stored(aws) == {key}
