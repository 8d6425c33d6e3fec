"""Check feed parsing against plain feedparser on a folder of real feeds, and compare their CPU time.

    python -m bench.parsing CORPUS_FOLDER

It exits 1 if a file loses an entry, holds garbled text, or reads differently by the quick and the forgiving pass.
"""

import argparse
import io
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.corpus import read_feeds
from feedmill.feeds.identity import recognise
from feedmill.feeds.parsing.parse import ParsedFeed, parse_feed
from feedmill.model import Item, Reply

URL = "https://feeds.example/news/feed"
ROUNDS = 10
LARGE_BYTES = 100_000_000
# U+FFFD, a C1 control, or UTF-8 that was read as Windows-1252.
GARBLED = re.compile("[\ufffd\x80-\x9f]|Ã[\xa1-\xbf]|â€|(?:[ÐÑ][^\x00-\x7f]){2}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    bodies = read_feeds(parser.parse_args().corpus)

    for size in (LARGE_BYTES // 10, LARGE_BYTES):
        for form in ("well-formed", "cut-off"):
            code = f"from bench import parsing; parsing.measure_large({size}, {form!r})"
            subprocess.run([sys.executable, "-c", code], check=True)

    # Ours goes first, so that it pays for every lazy import, feedparser's too.
    ours = cpu_seconds(lambda: [read_first(body) for _ in range(ROUNDS) for body in bodies.values()]) / ROUNDS
    headings = cpu_seconds(lambda: [parse(body) for _ in range(ROUNDS) for body in bodies.values()]) / ROUNDS
    theirs = cpu_seconds(lambda: [feedparser_count(body) for body in bodies.values()])
    print(f"{len(bodies)} files, {sum(map(len, bodies.values())) / 1e6:.1f} MB")
    print(f"feedparser.parse: {theirs:.2f} s of CPU")
    print(f"all headings: {headings:.2f} s, {theirs / headings:.0f}x")
    print(f"all headings, the first item of each feed, and lazy imports: {ours:.2f} s, {theirs / ours:.0f}x")
    entries = sum(len(parse(body).headings) for body in bodies.values())
    print(f"entries: {entries}, feedparser {sum(map(feedparser_count, bodies.values()))}")
    faults = [f"{name}: {fault}" for name, body in bodies.items() for fault in faults_of(body)]
    print("\n".join(faults) or "No entry lost, no text garbled, and both passes agree.")
    return bool(faults)


def faults_of(body: bytes) -> Iterator[str]:
    feed = parse(body)
    items = all_items(feed)
    if len(items) < (expected := feedparser_count(body)):
        yield f"{len(items)} entries, where feedparser finds {expected}"
    # Anything after the root makes a feed malformed, which sends it to the forgiving pass.
    if not feed.malformed and all_items(parse(body + b"<")) != items:
        yield "the two passes differ"
    text = "\n".join([feed.title, *(f"{i.heading.title} {i.author} {i.summary} {i.body}" for i in items)])
    source = body.decode(errors="ignore")
    for found in dict.fromkeys(GARBLED.findall(text)):
        if found not in source:  # Some publishers garble their own text.
            yield f"garbled text: {found!r}"


def measure_large(size: int, form: str) -> None:
    """In a process of its own, for a true peak."""
    stream = io.BytesIO()
    stream.write(b'<rss version="2.0"><channel>')
    while (n := stream.tell()) < size:
        stream.write(
            f"<item><title>Episode {n} 🎧</title><link>https://feeds.example/{n}</link><guid>{n}</guid>"
            f"<pubDate>{time.strftime('%a, %d %b %Y %H:%M:%S GMT', time.gmtime(1e9 + n))}</pubDate>"
            f"<description><![CDATA[<p>{'Notes on the show. ' * 40}</p>]]></description></item>".encode()
        )
    stream.write(b"</channel></rss>" if form == "well-formed" else b"")
    seconds = cpu_seconds(lambda: first_poll(stream.getvalue()))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"{size // 1_000_000} MB, {form}: {seconds:.1f} s of CPU, {peak:.0f} MB at the peak")


def parse(body: bytes) -> ParsedFeed:
    return parse_feed(Reply(URL, 200, body=body))


def all_items(feed: ParsedFeed) -> list[Item]:
    return feed.items(range(len(feed.headings)))


def read_first(body: bytes) -> list[Item]:
    feed = parse(body)
    return feed.items([0] if feed.headings else [])


def first_poll(body: bytes) -> bytes:
    feed = parse(body)
    feed.items([0])
    return recognise(feed, b"", URL).packed_memory_without(())


def feedparser_count(body: bytes) -> int:
    import feedparser

    return len(feedparser.parse(io.BytesIO(body)).entries)


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


if __name__ == "__main__":
    sys.exit(main())
