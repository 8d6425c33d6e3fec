"""Time and memory at the usual size and at ten times that, on made-up data.

python -m bench.growth [feeds] [entries] [everything] [large-feed] [database]
"""

import json
import random
import sqlite3
import sys
import time

from bench.harness import FEEDMILL, HTML, XML, Cost, measure, rss, rss_item, services, serving

HOSTS = 200
NOW = time.time()
WORDS = "tide harbour ferry marsh pilot survey council winter bridge lantern mooring gull chalk basin".split()  # noqa: SIM905


def prose(seed: str, paragraphs: int) -> str:
    pick = random.Random(seed).choices
    return "".join(f"<p>The {' '.join(pick(WORDS, k=60))}.</p>" for _ in range(paragraphs))


def run(route, feed_count: int, *flags: str) -> Cost:
    with (
        serving(HOSTS, route) as hosts,
        services([hosts.url(n % HOSTS, f"/feed/{n}") for n in range(feed_count)]) as folder,
    ):
        return measure([FEEDMILL, "run", "feeds.txt", "--json", *flags], folder, memory=True)


def with_pages(entries_per_feed: int):
    def route(_: int, path: str) -> tuple[str, bytes] | None:
        if path.startswith("/feed/"):
            links = [f"/posts{path}/{n}" for n in range(entries_per_feed)]
            return rss([rss_item(f"Report {link}", link, "", NOW) for link in links])
        if path.startswith("/posts/"):
            return HTML, f"<html><body><article><h1>Report {path}</h1>{prose(path, 12)}</article>".encode()
        return None

    return route


def feeds() -> None:
    for count in (1000, 10_000):
        report(f"{count:,} feeds of one entry", run(with_pages(1), count))


def entries() -> None:
    for count in (2000, 20_000):
        report(f"{count:,} entries in 200 feeds", run(with_pages(count // 200), 200, "--max-items-per-feed", "100"))


def everything() -> None:
    """Half of the sources are sitemaps, each source has a rule, and every entry is delivered."""
    pages = with_pages(1)

    def route(host: int, path: str) -> tuple[str, bytes] | None:
        if path.startswith("/map/"):
            url = (
                f"<url><loc>{path.partition('?')[2]}/posts/report-on-the-tides-{path[5:].partition('?')[0]}</loc></url>"
            )
            return XML, f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{url}</urlset>'.encode()
        return (HTML, b"") if path == "/hook" else pages(host, path)

    for count in (300, 3000):
        with serving(HOSTS, route) as hosts:
            origins = [hosts.url(n % HOSTS, "") for n in range(count)]
            urls = [f"{at}/map/{n}?{at}" if n % 2 else f"{at}/feed/{n}" for n, at in enumerate(origins)]
            with services(urls) as folder:
                rules = "".join(f'[[rule]]\nfeed = "{url}"\nskip = "advert"\nmin_chars = 200\n' for url in urls)
                hook = f'[[deliver]]\nname = "all"\nto = "{hosts.url(0, "/hook")}"\n'
                (folder / "feedmill.toml").write_text(rules + hook)
                cost = measure([FEEDMILL, "run", "feeds.txt", "--json"], folder, memory=True)
                status = json.loads(measure([FEEDMILL, "status", "--json"], folder).out)
        report(f"{count:,} sources with a rule each, {len(status['deliveries'])} destinations behind", cost)


def large_feed() -> None:
    for megabytes in (5, 50):
        body = rss(
            [rss_item(f"Episode {n}", f"/{n}", prose(str(n), 4), NOW - n * 3600) for n in range(megabytes * 530)]
        )
        cost = run(lambda _, path, body=body: body if path.startswith("/feed/") else None, 1)
        report(f"one feed of {len(body[1]) / 1e6:.0f} MB", cost)


def database() -> None:
    """One real entry is copied, with 2 KB of text each, and then a run finds nothing to do."""
    for count in (100_000, 1_000_000):
        with serving(1, with_pages(1)) as hosts, services([hosts.url(0, "/feed/0")]) as folder:
            measure([FEEDMILL, "run", "feeds.txt"], folder)
            with sqlite3.connect(folder / "feedmill.db") as db:
                db.execute(
                    """WITH RECURSIVE copies(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < ?)
                    INSERT INTO entries (dedupe_key, first_feed_id, last_feed_id, url, canonical_url, title, summary,
                        content_hash, first_seen_at, last_seen_at)
                    SELECT hex(randomblob(20)), 1, 1, url || n, url || n, title, printf('%400s', ''), content_hash,
                        first_seen_at, last_seen_at FROM copies, entries WHERE id = 1""",
                    [count],
                )
                db.execute(
                    """INSERT INTO entry_content (entry_id, source_url, extractor, content_text, content_length,
                        fetched_at, status, created_at, updated_at)
                    SELECT e.id, url, extractor, substr(content_text, 1, 2000), 2000, fetched_at, status, fetched_at,
                        fetched_at FROM entries e, entry_content c WHERE e.id > 1 AND c.entry_id = 1"""
                )
            db.close()
            for label in ("giving keys", "nothing to do"):  # The copies look like an old tool's, and get keys once.
                report(f"{label}, {count:,} entries", measure([FEEDMILL, "run", "--json"], folder, memory=True))


def report(label: str, cost: Cost) -> None:
    summary = json.loads(cost.out)
    print(f"{label}: {cost} ({summary['items_new']:,} new, {summary['fulltext']['ready_new']:,} ready)", flush=True)


BENCHMARKS = {
    "feeds": feeds,
    "entries": entries,
    "everything": everything,
    "large-feed": large_feed,
    "database": database,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
