"""Time the command beside its yardsticks.

python -m bench.speed CORPUS_FOLDER [pages] [ingest] [unchanged] [help]
"""

import argparse
import io
import json
import re
import statistics
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import feedparser

from bench.corpus import read_feeds, read_html, read_index
from bench.harness import FEEDMILL, HTML, XML, measure, rss, rss_item, services, serving

PAGES_PER_HOST = 10
FRESH = "Fresh for the benchmark"


def pages(corpus: Path) -> None:
    """`run` on every page, ten to a host, each reply after 0.1 s."""
    index = read_index(corpus)
    bodies = [read_html(corpus, page["id"]) for page in index]
    count = -(-len(index) // PAGES_PER_HOST)

    def route(host: int, path: str) -> tuple[str, bytes] | None:
        if post := re.fullmatch(r"/posts/(\d+)", path):
            return HTML, bodies[int(post[1])]
        if path.startswith("/feed?"):
            origin, now = path.removeprefix("/feed?"), time.time()
            numbers = range(host, len(index), count)
            return rss(
                [rss_item(index[n]["title"], f"{origin}/posts/{n}", index[n]["summary"] or "", now) for n in numbers]
            )
        return None

    with (
        serving(count, route, latency=0.1) as hosts,
        services([hosts.url(host, f"/feed?{hosts.url(host, '')}") for host in range(count)]) as folder,
    ):
        ours = measure([FEEDMILL, "run", "feeds.txt", "--json"], folder, memory=True)
        most_open = hosts.most_open.value
        theirs = measure([sys.executable, str(Path(__file__).with_name("plain_script.py").absolute())], folder)
    ready = json.loads(ours.out)["fulltext"]["ready_new"]
    print(f"pages: {ready} of {len(index)} ready, at most {most_open} requests open to a host")
    print(f"  feedmill {ours}; plain script {theirs}; {theirs.wall / ours.wall:.2f}x")


def ingest(corpus: Path) -> None:
    """`ingest --days 1` on the feeds ten times over, from 50 hosts, each with a fresh item."""
    feeds = _fresh_feeds(corpus) * 10
    with (
        serving(50, lambda _, path: (XML, feeds[int(path[1:])])) as hosts,
        services([hosts.url(n % 50, f"/{n}") for n in range(len(feeds))]) as folder,
    ):
        ours = measure([FEEDMILL, "ingest", "--feeds-file", "feeds.txt", "--days", "1"], folder)
        fresh = sum(f"## {FRESH}" in file.read_text() for file in folder.glob("rss-out/*.md"))
    started = time.monotonic()
    for body in feeds:
        feedparser.parse(io.BytesIO(body))
    theirs = time.monotonic() - started
    print(f"ingest: {len(feeds)} feeds, {sum(map(len, feeds)) / 1e6:.0f} MB, {fresh} fresh items written")
    print(f"  feedmill {ours}; feedparser.parse {theirs:.2f} s; {theirs / ours.wall:.1f}x")


def unchanged(_: Path) -> None:
    """2,000 feeds of 15 entries and no validators, polled twice. No link is a web page, so no page is fetched."""
    now, words = time.time(), "<p>The tide came in over the marsh, and went out again.</p>"

    def feed(number: int) -> tuple[str, bytes]:
        return rss([rss_item(f"Entry {n}", f"urn:entry:{number}:{n}", words, now - n * 3600) for n in range(15)])

    feeds = [feed(number) for number in range(2000)]
    with (
        serving(100, lambda _, path: feeds[int(path[1:])]) as hosts,
        services([hosts.url(n % 100, f"/{n}") for n in range(len(feeds))]) as folder,
    ):
        first, second = (measure([FEEDMILL, "run", "feeds.txt", "--json"], folder) for _ in range(2))
    print(f"unchanged: {json.loads(first.out)['items_new']} entries, then {json.loads(second.out)['items_new']}")
    print(f"  first crawl {first}; next poll {second}; {second.cpu / first.cpu:.2f} of the CPU")


def help_(_: Path) -> None:
    """The median of 21 calls of each."""
    ours, bare = (
        statistics.median(measure(command, Path.cwd()).wall for _ in range(21))
        for command in ([FEEDMILL, "--help"], [sys.executable, "-c", "pass"])
    )
    print(f"help: feedmill --help {ours:.3f} s; python -c pass {bare:.3f} s; {ours - bare:.3f} s more")


def _fresh_feeds(corpus: Path) -> list[bytes]:
    """The corpus's RSS and Atom files, each with an item of this hour before its first."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    fresh = {
        b"item": rss_item(FRESH, "http://bench.example/fresh", "Some words.", time.time()),
        b"entry": f"<entry><title>{FRESH}</title><id>fresh</id><updated>{now}</updated></entry>",
    }
    feeds = []
    for name, body in read_feeds(corpus).items():
        if ".html" not in name and (first := re.search(rb"<(item|entry)[\s>]", body)):
            feeds.append(body[: first.start()] + fresh[first[1]].encode() + body[first.start() :])
    return feeds


BENCHMARKS = {"pages": pages, "ingest": ingest, "unchanged": unchanged, "help": help_}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(BENCHMARKS)}")
    call = parser.parse_args()
    for name in call.names or BENCHMARKS:
        BENCHMARKS[name](call.corpus)
