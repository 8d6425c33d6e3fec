"""Time search on a database of many articles, which it makes from real text.

    python -m bench.search CORPUS_FOLDER [--articles 100000] [--db FILE]

Each article is a run of paragraphs from the corpus's reference texts, so words are as common as they really are.
Every twentieth is made-up Chinese. A query's time is all of `search`: filters, ranking, records and snippets, on a
new connection. It exits 1 if the median CPU time of any query is over 100 ms.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import accumulate
from pathlib import Path

from bench.corpus import read_index
from feedmill import times
from feedmill.local.store.database import Database, open_database
from feedmill.reading.filters import Filters
from feedmill.reading.search.index import catch_up
from feedmill.reading.search.ranking import search
from feedmill.settings import SEARCH_LIMIT

GOAL_MS = 100
ROUNDS = 7
FEEDS = 200
ARTICLE_CHARS = 5000
HAN = [chr(0x4E00 + index) for index in range(3000)]
HAN_WEIGHTS = list(accumulate(1 / (index + 5) for index in range(len(HAN))))
QUERIES = [
    ("kubernetes", Filters()),
    ("climate change", Filters()),
    ("people", Filters()),
    ("the", Filters()),
    ("what is the best way to learn", Filters()),
    ('"machine learning"', Filters()),
    ('"of the"', Filters()),
    ('"the of"', Filters()),
    ('"the end of the day"', Filters()),
    ("market OR price -stock", Filters()),
    ("comput*", Filters()),
    ("title:the (market OR price) -url:7", Filters()),
    (HAN[0], Filters()),
    (HAN[0] + HAN[1], Filters()),
    ("the", Filters(feeds=("Feed 7",))),
    ("people", Filters(since=times.now() - timedelta(days=7))),
]


def main() -> int:
    with database_from_flags(__doc__, build) as path:
        slowest = max([measure(path, query, filters) for query, filters in QUERIES])
    return int(slowest > GOAL_MS)


@contextmanager
def database_from_flags(description: str, build: Callable[[Path, Path, int], None]) -> Iterator[Path]:
    """Reads a benchmark's flags, and yields its database, which is built unless `--db` names one that exists."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--articles", type=int, default=100_000)
    parser.add_argument("--db", type=Path, help="keep the database here, and use it again if it is there")
    call = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = call.db or Path(folder, "articles.db")
        if not path.exists():
            build(path, call.corpus, call.articles)
        yield path


def build(path: Path, corpus: Path, count: int) -> None:
    with open_database(path, for_crawling=True) as db:
        fill(db, articles(corpus, count), count)
        ((before,),) = db.rows("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        started = time.process_time()
        catch_up(db)
        each = (time.process_time() - started) / count * 1000
        ((after,),) = db.rows("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    print(
        f"{count:,} articles, {before / 1e6:.0f} MB. Index: {(after - before) / 1e6:.0f} MB, {each:.2f} ms an article"
    )


def articles(corpus: Path, count: int, chars: int = ARTICLE_CHARS) -> Iterator[tuple[str, str]]:
    pages = read_index(corpus)
    text = "\n\n".join(page["text"] for page in pages)
    pick = random.Random(0)
    for number in range(count):
        if number % 20:
            start = pick.randrange(len(text) - chars)
            yield pick.choice(pages)["title"], text[start : start + chars]
        else:
            sentences = ["".join(pick.choices(HAN, cum_weights=HAN_WEIGHTS, k=20)) for _ in range(80)]
            yield sentences[0], "。".join(sentences)


def fill(db: Database, texts: Iterator[tuple[str, str]], count: int) -> None:
    """Over a year."""
    now = times.now()
    with db.transaction() as connection:
        connection.executemany(
            "INSERT INTO feeds (feed_url, feed_title, created_at, updated_at) VALUES (?, ?, '', '')",
            [(f"https://{number}.example/feed", f"Feed {number}") for number in range(FEEDS)],
        )
        for number, (title, text) in enumerate(texts, start=1):
            url = f"https://{number % FEEDS}.example/{number}"
            got_at = times.stamp(now - timedelta(days=365) * (1 - number / count))
            connection.execute(
                """INSERT INTO entries (dedupe_key, first_feed_id, last_feed_id, url, canonical_url, title,
                    content_hash, first_seen_at, last_seen_at) VALUES (?1, ?2, ?2, ?1, ?1, ?3, '', ?4, ?4)""",
                [url, number % FEEDS + 1, title, got_at],
            )
            connection.execute(
                """INSERT INTO entry_content (entry_id, source_url, extractor, content_text, fetched_at, status,
                    created_at, updated_at) VALUES (?1, ?2, 'feed', ?3, ?4, 'ready', ?4, ?4)""",
                [number, url, text, got_at],
            )


def measure(path: Path, query: str, filters: Filters) -> float:
    spent = []
    for _ in range(ROUNDS):
        with open_database(path) as db:
            started = time.process_time()
            results = search(db, query, filters, SEARCH_LIMIT, print)
            spent.append((time.process_time() - started) * 1000)
    label = query + " --feed" * bool(filters.feeds) + " --since" * bool(filters.since)
    print(f"{statistics.median(spent):6.0f} ms  {len(results.hits):2} hits  {label}")
    return statistics.median(spent)


if __name__ == "__main__":
    raise SystemExit(main())
