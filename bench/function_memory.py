"""Peak memory of the built functions in the Lambda emulator, at the limits on feed and page size.

python -m bench.function_memory
"""

import contextlib
import random
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from bench.harness import HTML, rss, rss_item, serving
from dev import emulator, template
from feedmill.aws import clients
from feedmill.settings import MAX_FEED_BYTES, WebSettings

BATCH = 10
WORDS = ["harbour", "tide", "ferry", "marsh", "pier", "the", "of", "and", "survey", "night", "copper", "signal"]


def prose(size: int) -> str:
    return " ".join(random.Random(size).choices(WORDS, k=size // 4))[:size]


def main() -> None:
    emulator.use_no_account()
    built = emulator.build()
    text, now = prose(1800), time.time()
    largest_feed = rss([rss_item(f"Story {n}", f"/old/{n}", text, now - n) for n in range(MAX_FEED_BYTES // 1990)])
    paragraphs = f"<p>{prose(493)}</p>" * (WebSettings.max_bytes // 500 - 1)
    assert 0.95 * MAX_FEED_BYTES < len(largest_feed[1]) <= MAX_FEED_BYTES

    def route(host: int, path: str) -> tuple[str, bytes] | None:
        if path == "/largest.xml":
            return largest_feed
        if path == "/feed.xml":
            return rss([rss_item(f"Story {host}", "/page", "", now)])
        return (HTML, f"<title>Story {host}</title><article>{paragraphs}".encode()) if path == "/page" else None

    with serving(BATCH, route) as hosts, emulator.moto_stack({"AllowPrivateHosts": "true"}) as environments:

        def measure(name: str, work: str, event: object) -> None:
            with emulator.emulated(built, name, environments[name]) as function:
                megabytes, reply = peak_megabytes(function, event)
            assert reply.get("crawl_status", "clean") == "clean", reply["diagnostic"]
            assert not reply.get("batchItemFailures")
            print(f"{name:9}{work}: {megabytes:.0f} of {template.properties(name)['MemorySize']} MB")

        measure("crawl", f"{BATCH} small feeds", {"feed_urls": [hosts.url(n, "/feed.xml") for n in range(BATCH)]})
        records = template.take_batch(clients.sqs(), environments["fulltext"]["ENTRY_QUEUE_URL"])
        measure("fulltext", f"{len(records)} pages of 10 MB", {"Records": records})
        measure("crawl", "one feed of 100 MB", {"feed_urls": [hosts.url(0, "/largest.xml")]})
        measure("crawl", "four feeds of 100 MB", {"feed_urls": [hosts.url(n, "/largest.xml") for n in range(1, 5)]})
        measure("dispatch", "a usual tick", {})


def peak_megabytes(function: emulator.Function, event: object) -> tuple[float, dict]:
    """Of all the function's processes together, sampled every 10 ms."""
    peak = 0
    with ThreadPoolExecutor(1) as thread:
        reply = thread.submit(function.invoke, event)
        while not reply.done():
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in function.process.children(recursive=True)))
            time.sleep(0.01)
    return peak / 2**20, reply.result()


if __name__ == "__main__":
    main()
