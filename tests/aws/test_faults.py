"""Nothing lost and nothing doubled, whichever call fails and whatever the queues do."""

import contextlib
import json
import random
import re
from collections import Counter

import pytest
from botocore.exceptions import ClientError

from feedmill.aws import clients
from feedmill.aws.store import keys
from feedmill.aws.store.texts import DynamoTexts
from support.sites import Answer
from support.stack import Death, again, refusal
from support.writing import paragraphs, rss, story

READS = ("GetItem", "BatchGetItem", "Query", "GetObject")


@pytest.fixture
def parameters(site, monkeypatch):
    """Two feeds that share a story, and a dead link."""
    monkeypatch.setattr(keys, "SHARDS", range(2))  # More would only add queries of the same kind.
    shared, dead = story(site, "shared"), story(site, "dead")
    site.put("/posts/dead", Answer(status=404))
    urls = [site.put("/a.xml", rss(shared, dead)), site.put("/b.xml", rss(shared))]
    return {"FeedUrls": ",".join(urls), "MaxRetries": 2, "RetryBackoffMinutes": 0}


def kind_of(call):
    """Threads make calls in no fixed order, so a call is known by what it does and how often that was done before."""
    request = call.request
    key = request.get("Item") or request.get("Key") or request.get("QueueUrl", "").rpartition("-")[2]
    subject = f"{key['pk']['S']} {key['sk']['S']}" if isinstance(key, dict) else key.rpartition(".")[2]
    return call.operation, request.get("IndexName") or re.sub(r"#\S*| [0-9a-f]{24}", "", subject)


class Saboteur:
    """Fails one call. A death also fails whatever the function's other threads then try."""

    def __init__(self, aws, target=None, takes_effect=False, fault=None):
        self.aws, self.target, self.takes_effect, self.fault = aws, target, takes_effect, fault
        self.seen = Counter()
        self.has_struck = False
        self.killed = None

    def __call__(self, call, send):
        if not self.aws.running:
            return send()
        if self.killed is self.aws.context:
            raise Death
        kind = (self.aws.running, *kind_of(call))
        self.seen[kind] += 1
        if (*kind, self.seen[kind]) != self.target:
            return send()
        self.has_struck = True
        self.killed = self.aws.context if isinstance(self.fault, Death) else None
        if self.takes_effect:
            with contextlib.suppress(ClientError):
                send()
        raise self.fault


def run_until_settled(aws, wait, shuffle=lambda records: records):
    """A failed message comes back once, and then stands for a dead letter."""
    for _ in range(12):
        with contextlib.suppress(ClientError, Death):
            aws.dispatch()
        for function in ("crawl", "fulltext"):
            records = shuffle(aws.take(function))
            for _ in range(2):
                with contextlib.suppress(Death):
                    records = records and aws.deliver(function, records)
                records = again(records)
        items = aws.items()
        feeds = [item for item in items if item["pk"].startswith("feed#")]
        is_open = any("due_at" in item for item in items if item["sk"] == "state")
        if len(feeds) == 2 and all("success_at" in feed for feed in feeds) and not is_open:
            return
        wait(hours=17)
    pytest.fail("the stack does not settle")


def empty(aws):
    """Quicker than deploying again. A settled stack has no messages."""
    keys = [{name: {"S": item[name]} for name in ("pk", "sk")} for item in aws.items()]
    deletions = [{"DeleteRequest": {"Key": key}} for key in keys]
    clients.dynamodb().batch_write_item(RequestItems={aws.config.table.name: deletions})
    objects = [{"Key": uri.split("/", 3)[3]} for uri in aws.files()]
    clients.s3().delete_objects(Bucket=aws.config.bucket.name, Delete={"Objects": objects})


def check(aws, tries):
    states, files, texts = aws.states(), aws.files(), DynamoTexts(aws.config)
    rows = {title: (state["status"], state["retry_count"]) for title, state in states.items()}
    assert rows == {"Report on shared": ("ready", 0), "Report on dead": ("failed", tries)}
    shared_id = states["Report on shared"]["entry_id"]
    assert paragraphs("Report on shared")[-1] in texts.content(shared_id).text
    assert len(texts.entry(shared_id).feed_urls) == 2
    assert sum("content_text" in item for item in aws.items()) == 1
    headings = set()
    for uri, data in files.items():
        for feed in json.loads(data)["feeds"] if uri.endswith("manifest.json") else []:
            markdown = files[feed["out_file"]].decode() if feed["out_file"] else ""
            headings |= {(feed["url"][-5:], name) for name in re.findall("^## Report on (.*)", markdown, re.MULTILINE)}
    assert headings == {("a.xml", "shared"), ("a.xml", "dead"), ("b.xml", "shared")}


@pytest.mark.parametrize("function", ["dispatch", "crawl", "fulltext"])
def test_every_call_may_fail_before_or_after_it_takes_effect(function, parameters, deploy, wire, wait):
    tries = parameters["MaxRetries"] = 1 if function == "crawl" else 2  # A retry does not pass through crawl.
    aws = deploy(**parameters)
    wire.answer = observer = Saboteur(aws)
    for _ in range(tries):
        aws.tick()
    targets = [
        (*kind, n + 1) for kind, count in sorted(observer.seen.items()) for n in range(count) if kind[0] == function
    ]
    pick, struck = random.Random(function).choice, []
    for target in targets:
        for takes_effect in [False] if target[1] in READS else [False, True]:
            fault = pick([refusal(), Death()])
            print(target, "after" if takes_effect else "before", repr(fault))
            empty(aws)
            wire.answer = saboteur = Saboteur(aws, target, takes_effect, fault)
            run_until_settled(aws, wait)
            check(aws, tries)
            struck.append(saboteur.has_struck)
    # Two feeds race for the shared story, so a few calls are not made in every run.
    assert sum(struck) >= max(8, 0.8 * len(struck))


@pytest.mark.parametrize("seed", range(4))
def test_messages_may_be_repeated_reordered_dropped_and_late(seed, parameters, deploy, wait):
    aws, chance, late = deploy(**parameters), random.Random(seed), {True: [], False: []}

    def shuffle(records):
        if not records:
            return []
        earlier = late["feed_urls" in records[0]["body"]]
        copies = [record for record in records for _ in range(chance.choice([0, 1, 1, 3]))] + earlier
        earlier += records
        return chance.sample(copies, len(copies))

    run_until_settled(aws, wait, shuffle)
    check(aws, tries=2)
