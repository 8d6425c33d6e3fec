"""What a poll and an article take in the built functions, and what that would cost on AWS.

    python -m bench.cost CORPUS_FOLDER [--events]

The real feeds' entries are stored, but their events are thrown away: they link to real hosts.
"""

import argparse
import contextlib
import json
import multiprocessing
import time
from collections import Counter
from pathlib import Path

from bench.corpus import read_feeds, read_html, read_index
from bench.harness import HTML, XML, rss, rss_item, serving
from bench.metering import Meter
from dev import emulator, template
from feedmill import times
from feedmill.aws import clients
from feedmill.aws.config import read_config
from feedmill.aws.stack import open_stack
from feedmill.aws.store.deliveries import DynamoDeliveries
from feedmill.aws.store.keys import ARCHIVE_KEY, feed_key
from feedmill.aws.store.table import key_of
from feedmill.aws.store.texts import changed_states
from feedmill.aws.telemetry import Metric
from feedmill.deliveries.kinds import EVENT_BUS
from feedmill.feeds.memory import HASH_BYTES, SPARE_HASHES
from feedmill.feeds.parsing.parse import parse_feed
from feedmill.model import Feed, Reply, Source

PAGES = 200
PAGE_HOSTS = 20
EDITED_HOSTS = 4

# Dollars in us-east-1, with no free tier.
PRICES = {
    "write_units": 0.625e-6,
    "read_units": 0.125e-6,
    "sqs_requests": 0.5e-6,
    "s3_puts": 5e-6,
    "s3_gets": 0.4e-6,
    "events": 1e-6,
    "invocations": 0.2e-6,
    "gb_seconds": 0.0000166667,
    "log_bytes": 0.5 / 2**30,
}
TABLE_GB_MONTH, BUCKET_GB_MONTH, METRIC_MONTH, ALARM_METRIC_MONTH = 0.25 + 0.20, 0.023, 0.30, 0.10

OPTIONAL_METRICS = {Metric.EVENTS_FAILED, Metric.ENTRIES_ARCHIVED}

# What cannot be measured here.
WAIT_SECONDS = 1.5
"""For sites and for AWS, in each invocation."""
CALL_SECONDS = 0.01
"""For each call that a scheduled function makes to AWS."""
BATCH = 10
POLLS_A_DAY, ARTICLES_A_DAY = 4, 1
MB_PER_CPU = 1769
POLLERS, POLLS_A_MINUTE = 5, 3
DAYS, TICKS = 30, 30 * 24 * 12


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--events", action="store_true", help="on a stack with EnableEvents")
    call = parser.parse_args()
    usage = measure(call.corpus, call.events)
    for name, each in usage.items():
        print(f"{name}: " + ", ".join(f"{what} {amount:,.3f}" for what, amount in sorted(each.items()) if amount))
    print()
    for name in ("unchanged poll", "poll with news", "article", "revision"):
        parts = {what: 1e6 * PRICES[what] * amount for what, amount in billed(name, usage[name], BATCH).items()}
        shown = ", ".join(f"{what} {dollars:.2f}" for what, dollars in parts.items())
        print(f"a million of {name}: ${sum(parts.values()):.2f} ({shown})")
    print(f"a million of archived text: ${1e6 * archiving(usage['archived text']):.2f}")
    print(f"idle: ${idle(usage['tick']):.2f} a month")
    for feeds in (100, 10_000, 1_000_000):
        print(month(usage, feeds))


def measure(corpus: Path, has_events: bool) -> dict[str, Counter[str]]:
    feeds = list(read_feeds(corpus).values())
    # A crawl would follow a home page to the real host that it advertises.
    feeds = [body for body in feeds if parse_feed(Reply("http://feed.test/", 200, body=body)).headings]
    articles = [page for page in read_index(corpus) if page["kind"] == "article"]
    articles = articles[:: len(articles) // PAGES][:PAGES]
    is_edited = multiprocessing.Value("b", False)

    def route(host: int, path: str) -> tuple[str, bytes] | None:
        if path == "/real.xml":
            return XML, feeds[host]
        if path == "/pages.xml":
            own, added = articles[host::PAGE_HOSTS], " This was corrected." * is_edited.value
            return rss(
                [rss_item(it["title"] or "", f"/{it['id']}", (it["summary"] or "") + added, time.time()) for it in own]
            )
        if path == "/robots.txt":
            return None
        html = read_html(corpus, path.removeprefix("/"))
        return HTML, html.replace(b" and ", b" or ") if is_edited.value else html

    emulator.use_no_account()
    built, meter, usage = emulator.build(), Meter(), {}
    with contextlib.ExitStack() as running:
        hosts = running.enter_context(serving(len(feeds), route))
        parameters = {"AllowPrivateHosts": "true", "EnableArchive": "true", "EnableEvents": str(has_events).lower()}
        environments = running.enter_context(emulator.moto_stack(parameters, meter))
        functions = {n: running.enter_context(emulator.emulated(built, n, e)) for n, e in environments.items()}
        config, subscriptions = read_config(environments["crawl"]), open_stack(emulator.STACK_NAME).subscriptions

        def metered(name: str) -> tuple[Counter[str], Counter[str]]:
            """Run a function once, or until its queue is empty. Returns what went to entries, and the rest."""
            function, queue = functions[name], template.QUEUES.get(name)
            meter.take()
            cpu, logged = function.cpu_seconds(), log_bytes(function)
            while records := queue and template.take_batch(clients.sqs(), environments[name][queue]):
                assert not function.invoke({"Records": records})["batchItemFailures"]
            if not queue:
                function.invoke({})
            meter.rest.update(cpu_seconds=function.cpu_seconds() - cpu, log_bytes=log_bytes(function) - logged)
            return meter.take()

        def poll(active: list[Feed]) -> tuple[Counter[str], Counter[str], Counter[str]]:
            for feed in active:
                config.table.update(feed_key(feed.id), {"due_at": times.stamp(times.now())})
            sending = metered("dispatch")[1]
            sending.subtract(usage["tick"])
            sending["dispatch_cpu_seconds"] = sending.pop("cpu_seconds")
            sending["dispatch_requests"] = sending["requests"]
            return sending, *metered("crawl")

        # Pages first, so that fulltext never sees a real feed's entry. Each function is warmed up before it counts.
        functions["dispatch"].invoke({})
        usage["tick"] = metered("dispatch")[1]
        functions["crawl"].invoke({"feed_urls": [hosts.url(host, "/pages.xml") for host in range(PAGE_HOSTS)]})
        first = template.take_batch(clients.sqs(), config.entry_queue.url)
        functions["fulltext"].invoke({"Records": first})
        owed = DynamoDeliveries(config.table, config.bucket)
        for delivery in list(owed.waiting(EVENT_BUS.name)):  # Or the next articles would pay for these events.
            owed.remove(delivery)
        fetching = per(len(articles) - len(first), *metered("fulltext"))
        statuses = Counter(line.status for line in open_stack(emulator.STACK_NAME).texts.content_lines(None, 0))
        functions["archive"].invoke({})
        config.table.delete(ARCHIVE_KEY)
        for state in changed_states(config.table):
            config.table.update(key_of(state), {"archived_hash": None})
        usage["archived text"] = per(statuses["ready"], *metered("archive"))

        is_edited.value = True
        functions["crawl"].invoke({"feed_urls": [hosts.url(host, "/pages.xml") for host in range(EDITED_HOSTS)]})
        spent, texts = (meter.take()[0], *metered("fulltext")), open_stack(emulator.STACK_NAME).texts
        revised = sum(texts.content(line.entry_id).revision > 1 for line in texts.content_lines(None, 0))
        usage["revision"] = per(revised, *spent)

        real = [subscriptions.subscribe(Source(hosts.url(n, "/real.xml")), times.now()) for n in range(len(feeds))]
        sending, storing, crawling = poll(real)
        usage["article"] = fetching + per(storing["messages"], storing)
        usage["poll with news"] = per(len(real), sending, crawling)
        usage["poll with news"]["write_units"] += SPARE_HASHES * HASH_BYTES / 1024  # A memory grows by this much.
        sending, _, crawling = poll(real)
        usage["unchanged poll"] = per(len(real), sending, crawling)
    print(f"{len(feeds)} feeds, with {storing['messages']} entries stored")
    print(
        f"{len(articles)} pages: {revised} revised, "
        + ", ".join(f"{count} {status}" for status, count in statuses.items())
    )
    return usage


def log_bytes(function: emulator.Function) -> int:
    return sum(len(line) for line in function.log.read_text().splitlines() if line.startswith("{"))


def per(count: int, *totals: Counter[str]) -> Counter[str]:
    return Counter({name: amount / count for name, amount in sum(totals, Counter()).items()})


def seconds(function: str, cpu_seconds: float) -> float:
    """Lambda gives a share of a core that grows with the memory."""
    return cpu_seconds * max(1, MB_PER_CPU / template.properties(function)["MemorySize"])


def gigabytes(function: str) -> float:
    return template.properties(function)["MemorySize"] / 1024


def dispatch_seconds(usage: Counter[str]) -> float:
    return seconds("dispatch", usage["dispatch_cpu_seconds"]) + CALL_SECONDS * usage["dispatch_requests"]


def archiving(usage: Counter[str]) -> float:
    gb_seconds = gigabytes("archive") * (seconds("archive", usage["cpu_seconds"]) + CALL_SECONDS * usage["requests"])
    return dollars({**usage, "gb_seconds": gb_seconds})


def billed(name: str, usage: Counter[str], batch: float) -> dict[str, float]:
    function = "crawl" if "poll" in name else "fulltext"
    gb_seconds = gigabytes(function) * (seconds(function, usage["cpu_seconds"]) + WAIT_SECONDS / batch)
    gb_seconds += gigabytes("dispatch") * dispatch_seconds(usage)
    # A batch of messages is sent, received and deleted.
    modelled = {"gb_seconds": gb_seconds, "invocations": 1 / batch, "sqs_requests": 3 / batch}
    return {what: modelled.get(what, usage[what]) for what in PRICES}


def idle(tick: Counter[str]) -> float:
    resources = json.dumps([each for each in template.read_template()["Resources"].values() if "Condition" not in each])
    gb_seconds = gigabytes("dispatch") * (seconds("dispatch", tick["cpu_seconds"]) + CALL_SECONDS * tick["requests"])
    ticks = TICKS * dollars({**tick, "gb_seconds": gb_seconds, "invocations": 1})
    empty_receives = len(template.QUEUES) * POLLERS * POLLS_A_MINUTE * 60 * 24 * DAYS
    return (
        ticks
        + empty_receives * PRICES["sqs_requests"]
        + ALARM_METRIC_MONTH * resources.count('"MetricName"')
        + METRIC_MONTH
    )


def month(usage: dict[str, Counter[str]], feeds: int) -> str:
    """Each article comes with a poll of its own, and a tick that finds little work makes small batches."""
    a_day = {
        "article": ARTICLES_A_DAY,
        "poll with news": ARTICLES_A_DAY,
        "unchanged poll": POLLS_A_DAY - ARTICLES_A_DAY,
    }
    work = table = bucket = 0.0
    busy: Counter[str] = Counter()
    for name, rate in a_day.items():
        count, function = feeds * rate * DAYS, "fulltext" if name == "article" else "crawl"
        batch = min(BATCH, max(1, feeds * (rate if name == "article" else POLLS_A_DAY) * DAYS / TICKS))
        work += count * dollars(billed(name, usage[name], batch))
        table += count * usage[name]["table_bytes"] / 2**30 * (name == "article")
        bucket += count * usage[name]["s3_bytes"] / 2**30
        busy[function] += count * (seconds(function, usage[name]["cpu_seconds"]) + WAIT_SECONDS / batch)
        busy["dispatch"] += count * dispatch_seconds(usage[name])
    fixed = idle(usage["tick"]) + (len(set(Metric) - OPTIONAL_METRICS) - 1) * METRIC_MONTH
    storage = table * TABLE_GB_MONTH + bucket * BUCKET_GB_MONTH
    at_once = ", ".join(f"{busy[name] / (DAYS * 86400):.2f} {name}" for name in template.QUEUES)
    return (
        f"{feeds:,} feeds: ${fixed + work + storage:,.2f} a month (fixed {fixed:.2f}, work {work:,.2f}, a month's data "
        f"{storage:,.2f}); running at once: {at_once}; dispatch takes {busy['dispatch'] / TICKS:.1f} s a tick"
    )


def dollars(amounts: dict[str, float]) -> float:
    return sum(price * amounts.get(what, 0) for what, price in PRICES.items())


if __name__ == "__main__":
    main()
