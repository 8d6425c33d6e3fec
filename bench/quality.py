"""Scores what `feedmill run` stores for real pages, and exits 1 if a figure is worse than its floor.

python -m bench.quality CORPUS_FOLDER [SET ...] [--held-out] [--without-feed] [--baseline]

The floors are in `floors.toml`. They hold for whole sets, so with a flag the figures are only printed.
"""

import argparse
import contextlib
import os
import re
import sqlite3
import sys
import time
import tomllib
import zlib
from collections.abc import Iterator
from html import escape
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

from bench.corpus import read_html, read_index, read_pdf
from bench.harness import FEEDMILL, HTML, measure, rss, rss_item, services, serving
from bench.scoring import Figures, Found, Reference, fact_figures, paper_figures, text_figures

FLOORS = Path(__file__).with_name("floors.toml")
OFFLINE = Path(__file__).parents[1] / "tests" / "support" / "offline"
SCORERS = {
    "news": text_figures,
    "blogs": text_figures,
    "personal": text_figures,
    "pages": text_figures,
    "facts": fact_figures,
    "papers": paper_figures,
}
PAGES_PER_HOST = 10
MIN_CHARS = 300
REFRESH_TARGET = re.compile(rb"(?i)(<meta\b[^>]*?\d\s*[;,]\s*(?:url\s*=\s*)?['\"]?)(?:https?:)?//")
STORED = """SELECT url, content_text, page_title, page_author, page_published_at
    FROM entries JOIN entry_content ON entry_id = entries.id WHERE status = 'ready'"""

Body = tuple[str, bytes]
"""A content type and the bytes to serve."""


def read_body(corpus: Path, name: str, page: Reference) -> Body:
    """Reads a page as it will be served. A meta refresh to a real host becomes one to a missing path on ours."""
    if name == "papers":
        return "application/pdf", read_pdf(corpus, page["id"])
    html = REFRESH_TARGET.sub(rb"\1/elsewhere/", read_html(corpus, page["id"], name))
    return "text/html" if name == "facts" else HTML, html  # Those pages are in their own encodings.


def with_feedmill(pages: list[Reference], bodies: list[Body], *, bare: bool) -> tuple[list[Found], float]:
    """Runs the command on feeds of these pages, and returns what it stored and its seconds of CPU.

    A bare item has only a link. Any other has the page's title and summary too.
    """
    count = -(-len(pages) // PAGES_PER_HOST)

    def item(page: Reference, link: str) -> str:
        if bare:
            return f"<item><link>{escape(link)}</link></item>"
        return rss_item(page["title"], link, page["summary"], time.time())

    def route(host: int, path: str) -> Body | None:
        if post := re.fullmatch(r"/posts/(\d)", path):
            return next(iter(bodies[host::count][int(post[1]) :]), None)
        if path.startswith("/feed?"):
            origin = path.removeprefix("/feed?")
            return rss([item(page, f"{origin}/posts/{n}") for n, page in enumerate(pages[host::count])])
        return None

    with (
        serving(count, route) as hosts,
        services([hosts.url(host, f"/feed?{hosts.url(host, '')}") for host in range(count)]) as folder,
        loopback_only(folder / "real-hosts.txt"),
    ):
        cost = measure([FEEDMILL, "run", "feeds.txt", "--db", "scored.db"], folder)
        with contextlib.closing(sqlite3.connect(folder / "scored.db")) as db:
            stored = {url: Found(*(value or "" for value in values)) for url, *values in db.execute(STORED)}
    return [stored.get(hosts.url(n % count, f"/posts/{n // count}"), Found()) for n in range(len(pages))], cost.cpu


@contextlib.contextmanager
def loopback_only(log: Path) -> Iterator[None]:
    """Keeps child processes off the network as the tests do, and exits if one reached for a real host."""
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(OFFLINE)]))
    with mock.patch.dict(os.environ, PYTHONPATH=path, REAL_HOSTS_LOG=str(log), no_proxy="*"):
        yield
    if log.exists():
        sys.exit(f"feedmill tried to leave loopback, for {' '.join(log.read_text().split())}")


def with_trafilatura(bodies: list[Body]) -> tuple[list[Found], float]:
    """Reads the pages with plain trafilatura, and returns what it found and the seconds of CPU for the texts."""
    import trafilatura

    started = time.process_time()
    texts = [trafilatura.extract(html, include_comments=False) or "" for _, html in bodies]
    seconds = time.process_time() - started
    facts = (trafilatura.extract_metadata(html) for _, html in bodies)
    return [
        Found(text if len(text) >= MIN_CHARS else "", it.title or "", it.author or "", it.date or "")
        for text, it in zip(texts, facts, strict=True)
    ], seconds


def is_held_out(page: Reference) -> bool:
    """Picks a third of the hosts, to show whether a gain carries over to sites that it was not tuned on."""
    host = urlsplit(page.get("url") or "").hostname or page["id"]
    return zlib.crc32(host.removeprefix("www.").encode()) % 3 == 0


def report(figures: Figures, floors: dict[str, dict[str, float]] | None) -> int:
    """Prints each figure beside its floor, and returns how many are worse."""
    if floors is not None and floors.keys() != figures.keys():
        sys.exit(f"{FLOORS.name} and the scores differ in these figures: {sorted(floors.keys() ^ figures.keys())}")
    failures = 0
    for name, value in figures.items():
        line = f"  {name:20}{value:8.{5 if isinstance(value, float) else 0}f}"
        if floors is not None:
            ((side, floor),) = floors[name].items()
            holds = {"min": value >= floor, "max": value <= floor}[side]
            failures += not holds
            line += f"   {side} {floor}{'' if holds else '   FAILED'}"
        print(line, flush=True)
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("sets", nargs="*", help=f"default: {' '.join(SCORERS)}")
    parser.add_argument("--held-out", action="store_true", help="score only a fixed third of the hosts")
    parser.add_argument("--without-feed", action="store_true", help="give no title or summary, as a sitemap does")
    parser.add_argument("--baseline", action="store_true", help="score plain trafilatura, which reads no papers")
    args = parser.parse_args()
    known = [name for name in SCORERS if not (args.baseline and name == "papers")]
    for name in args.sets or known:
        if name not in known:
            parser.error(f"{name} is not among the sets: {' '.join(known)}")
        if not (args.corpus / name).is_dir():
            parser.error(f"{args.corpus} has no folder {name}")
    floors = None if args.held_out or args.without_feed or args.baseline else tomllib.loads(FLOORS.read_text())

    failures = 0
    for name in args.sets or known:
        pages = [page for page in read_index(args.corpus, name) if not args.held_out or is_held_out(page)]
        bodies = [read_body(args.corpus, name, page) for page in pages]
        bare = args.without_feed or name in ("facts", "papers")  # A feed's words would give their answers away.
        found, seconds = with_trafilatura(bodies) if args.baseline else with_feedmill(pages, bodies, bare=bare)
        print(f"{name}: {len(pages):,} pages, {1000 * seconds / len(pages):.0f} ms of CPU each")
        figures = SCORERS[name](list(zip(pages, found, strict=True)))
        failures += report(figures, None if floors is None else floors.get(name, {}))
    if failures:
        sys.exit(f"Figures worse than their floors: {failures}")


if __name__ == "__main__":
    main()
