"""Score and time the grouping of reports into stories.

    python -m bench.stories CORPUS_FOLDER

Each line of `stories/*.jsonl.gz` has a `title`, a `text`, a `source` and a `story`, which starts with a topic number.
Precision and recall are over pairs of reports. Every third topic is held out: choose no threshold by it. It exits 1 if
a figure of the held-out topics misses its goal.
"""

import argparse
import gzip
import json
import random
import re
import sys
import time
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from bench.corpus import read_index
from feedmill.local.store.records import Record
from feedmill.reading.digest.grouping import group_entries
from feedmill.urls import host_of

GOAL_PRECISION = 0.95
GOAL_RECALL = 0.5
Article = dict[str, Any]


def records(articles: Iterable[Article]) -> list[Record]:
    """Makes entries of one day, so that dates give no help."""
    empty: Any = dict.fromkeys(field.name for field in fields(Record)) | {"feeds": (), "page_urls": ("", "")}
    return [
        Record(**empty | {"id": number, "title": each["title"] or "", "text": each["text"], "cited_url": url})
        for number, each in enumerate(articles)
        for url in [f"https://{each['source']}.example/{number}"]
    ]


def pairs(labels: Iterable[Hashable]) -> int:
    return sum(count * (count - 1) // 2 for count in Counter(labels).values())


def score(batches: Iterable[list[Article]]) -> tuple[float, float]:
    right = found = wanted = 0
    for batch in batches:
        for story in group_entries(records(batch)):
            right += pairs(batch[number]["story"] for number in story.ids + story.related)
            found += pairs(0 for _ in story.ids + story.related)
        wanted += pairs(each["story"] for each in batch)
    return right / found if found else 1, right / wanted


def topic_of(article: Article) -> int:
    return int(re.split(r"\D", article["story"])[0])


def ways(articles: list[Article]) -> dict[str, list[list[Article]]]:
    """Returns the batches of each way to score. One topic's two events are the hardest to tell apart."""
    strangers = [each | {"source": number} for number, each in enumerate(articles)]
    topics = [[each for each in strangers if topic_of(each) == topic] for topic in sorted(set(map(topic_of, articles)))]
    sample = random.Random(1).sample
    return {
        "all at once": [articles],
        "each from its own publisher": [strangers],
        "ten of one topic at a time": [sample(topic, min(10, len(topic))) for topic in topics for _ in range(10)],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    files = sorted((corpus / "stories").glob("*.jsonl.gz"))
    articles = [json.loads(line) for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]
    held_out = sorted(set(map(topic_of, articles)))[2::3]
    is_missed = False
    for is_held_out in (False, True):
        for way, batches in ways([each for each in articles if (topic_of(each) in held_out) == is_held_out]).items():
            precision, recall = score(batches)
            print(f"{'held out' if is_held_out else 'tuned on'}, {way}: precision {precision:.3f}, recall {recall:.3f}")
            is_missed |= is_held_out and (precision < GOAL_PRECISION or recall < GOAL_RECALL)

    news = [each | {"source": host_of(each["url"]).replace(".", "-")} for each in read_index(corpus, "news")]
    print(f"Stories among {len(news)} news pages, to judge by eye:")
    for story in group_entries(records(news)):
        if story.related:
            print("  " + " | ".join(news[number]["title"] for number in story.ids + story.related))

    # Each text gives several entries, which start at different places in it.
    texts = [each["text"] for each in articles + news + read_index(corpus)]
    parts = [text[start : start + 5000] for start in range(0, 9000, 1500) for text in texts if text[start + 300 :]]
    for count in (100, 5000):
        batch = records({"title": text[:70], "text": text, "source": n % 300} for n, text in enumerate(parts[:count]))
        started = time.process_time()
        group_entries(batch)
        print(f"{len(batch):,} entries: {time.process_time() - started:.3f} s of CPU")
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main())
