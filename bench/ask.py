"""Time `ask` beside a plain FTS5 query on the same passages, and the list of the newest entries.

    python -m bench.ask CORPUS_FOLDER [--articles 100000] [--db FILE]

The articles are those of `bench.search`. The plain query is an OR of the question's words, ordered by BM25, on a table
with SQLite's Porter stemmer. Our times are whole calls of the Python API. It exits 1 if the median CPU time of a
question is over twice the plain query's, or if building or asking takes over 200 MB.
"""

import re
import resource
import sqlite3
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import feedmill
from bench.search import articles, database_from_flags, fill
from feedmill.local.store.database import open_database
from feedmill.local.store.records import read_records
from feedmill.reading.passages import passages_of
from feedmill.reading.search.index import catch_up_passages

GOAL_RATIO = 2
GOAL_MB = 200
ROUNDS = 3
QUESTIONS = [
    "who won at the Brit Awards?",
    "what did the president say about tariffs on China?",
    "how many people were killed in the attack?",
    "why are house prices rising?",
    "what is the best way to learn a new language?",
    "what does the government plan to do about climate change this year?",
    "what is it?",
    "wildfire",
]


def main() -> int:
    with database_from_flags(__doc__, build) as path:
        with closing(sqlite3.connect(path.with_suffix(".plain"))) as plain:
            ours = [milliseconds(partial(feedmill.ask, question, path)) for question in QUESTIONS]
            theirs = [milliseconds(partial(plain_query, plain, question)) for question in QUESTIONS]
        for question, our_time, their_time in zip(QUESTIONS, ours, theirs, strict=True):
            print(f"{our_time:6.0f} ms, plain {their_time:6.0f} ms  {question}")
        for options in ({"feed": "Feed 7"}, {"since": "7d"}):
            print(f"{milliseconds(partial(feedmill.ask, QUESTIONS[1], path, **options)):6.0f} ms  ask, {options}")
        for options in ({}, {"offset": 1000}, {"feed": "Feed 7"}, {"until": "7d"}, {"language": "en"}):
            print(f"{milliseconds(partial(feedmill.search, '', path, **options)):6.0f} ms  newest, {options}")
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"Median: {statistics.median(ours):.0f} ms, plain {statistics.median(theirs):.0f} ms. Peak: {peak_mb:.0f} MB")
    return int(statistics.median(ours) > GOAL_RATIO * statistics.median(theirs) or peak_mb > GOAL_MB)


def build(path: Path, corpus: Path, count: int) -> None:
    with open_database(path, for_crawling=True) as db, closing(sqlite3.connect(path.with_suffix(".plain"))) as plain:
        fill(db, articles(corpus, count), count)
        db.rows("UPDATE entry_content SET page_language = iif(entry_id % 20 = 1, 'zh', 'en'), text_format = 'text'")
        started = time.process_time()
        catch_up_passages(db, print)
        each = (time.process_time() - started) / count * 1000
        ((size,),) = db.rows("SELECT sum(length(block)) FROM search_passages_data")
        ((passages,),) = db.rows("SELECT passages FROM search_passages_state")
        print(f"{passages:,} passages in {size / 1e6:.0f} MB. Both indexes took {each:.2f} ms an article")

        plain.execute("CREATE VIRTUAL TABLE passages USING fts5(body, content='', tokenize='porter unicode61')")
        with plain:
            for record in read_records(db, range(1, count + 1)):
                rows = [[f"{record.title} {passage.text}"] for passage in passages_of(record)]
                plain.executemany("INSERT INTO passages VALUES (?)", rows)


def plain_query(db: sqlite3.Connection, question: str) -> None:
    query = " OR ".join(f'"{word}"' for word in set(re.findall(r"\w+", question.lower())))
    db.execute("SELECT rowid FROM passages WHERE passages MATCH ? ORDER BY rank LIMIT 10", [query]).fetchall()


def milliseconds(call: Callable[[], object]) -> float:
    spent = []
    for _ in range(ROUNDS):
        started = time.process_time()
        call()
        spent.append((time.process_time() - started) * 1000)
    return statistics.median(spent)


if __name__ == "__main__":
    raise SystemExit(main())
