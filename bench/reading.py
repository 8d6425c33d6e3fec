"""The CPU time and memory of `export` and of the first `search`, each beside a plain script over the same rows.

    python -m bench.reading CORPUS_FOLDER [--articles 20000]

The articles are those of `bench.search`, at 3,500 characters. All four are whole processes, and the best of three
counts. It exits 1 if `export` takes over twice as long as its script, or `search` over three times.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from bench.harness import FEEDMILL, measure
from bench.search import articles, fill
from feedmill.local.store.database import open_database

ROUNDS = 3
ARTICLE_CHARS = 3500
PLAIN_EXPORT = """import json, sqlite3
db = sqlite3.connect("copy.db")
db.row_factory = sqlite3.Row
with open("out.jsonl", "w", encoding="utf-8") as out:
    for row in db.execute('''SELECT e.id, title, url, feed_title, feed_url, author, published_at, fetched_at,
            page_language, categories, status, final_url, c.content_hash, summary, content_text
            FROM entries e JOIN entry_content c ON entry_id = e.id JOIN feeds f ON f.id = first_feed_id'''):
        out.write(json.dumps(dict(row), ensure_ascii=False) + "\\n")"""
PLAIN_INDEX = """import sqlite3
with sqlite3.connect("copy.db") as db:
    db.execute("CREATE VIRTUAL TABLE plain USING fts5(title, body)")
    db.execute("INSERT INTO plain SELECT title, content_text FROM entries e JOIN entry_content ON entry_id = e.id")"""
RACES = [(["export", "--out", "out.jsonl"], PLAIN_EXPORT, 2), (["search", "climate"], PLAIN_INDEX, 3)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--articles", type=int, default=20_000)
    call, is_slow = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as name:
        build(Path(name, "articles.db"), call.corpus, call.articles)
        for arguments, script, goal in RACES:
            commands = [FEEDMILL, *arguments, "--db", "copy.db"], [sys.executable, "-c", script]
            rounds = [[on_a_copy(command, Path(name)) for command in commands] for _ in range(ROUNDS)]
            (ours, megabytes), (plain, _) = map(min, zip(*rounds, strict=True))
            print(f"{arguments[0]}: {ours:.2f} s of CPU, {megabytes:.0f} MB; plain {plain:.2f} s; {ours / plain:.1f}x")
            is_slow |= ours > goal * plain
    return int(is_slow)


def build(path: Path, corpus: Path, count: int) -> None:
    """Stores the articles with the fields that a run gives them."""
    with open_database(path, for_crawling=True) as db:
        fill(db, articles(corpus, count, ARTICLE_CHARS), count)
        db.rows(
            """UPDATE entry_content SET final_url = source_url, content_hash = printf('%064x', entry_id),
                page_language = iif(entry_id % 20 = 1, 'zh', 'en'), text_format = 'text'"""
        )
        db.rows(
            """UPDATE entries SET author = 'Ann Author', published_at = first_seen_at, categories = '["News"]',
                summary = (SELECT substr(content_text, 1, 200) FROM entry_content WHERE entry_id = entries.id)"""
        )
        db.rows(
            """INSERT INTO entry_details (entry_id, story_key, shares_page, body_source)
                SELECT id, lower(hex(randomblob(32))), false, 'summary' FROM entries"""
        )
        db.rows("INSERT INTO feed_entries (entry_id, feed_id, listed_at) SELECT id, first_feed_id, '' FROM entries")
    with open_database(path):  # Takes in the feeds.
        pass


def on_a_copy(command: list[str], folder: Path) -> tuple[float, float]:
    shutil.copy(folder / "articles.db", folder / "copy.db")
    cost = measure(command, folder, memory=True)
    return cost.cpu, cost.megabytes


if __name__ == "__main__":
    raise SystemExit(main())
