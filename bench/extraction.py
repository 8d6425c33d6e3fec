"""Text quality and CPU of `read_page`, beside plain trafilatura, on pages with reference texts.

python -m bench.extraction CORPUS_FOLDER [--pages news] [--without-feed]
"""

import argparse
import re
import time
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from statistics import mean

import trafilatura

from bench.corpus import read_html, read_index
from feedmill.articles.model import FeedHints
from feedmill.articles.read import read_page
from feedmill.model import Article, BodySource, Reply
from feedmill.rules.values import PageRules
from feedmill.settings import TextSettings
from feedmill.urls import host_of

# The same for every page, so that its real address gives nothing away.
URL = "http://127.0.1.5/posts/3"
SETTINGS = TextSettings()
BAD_F1 = 0.7
FLAWED_F1 = 0.9
# In scripts without spaces, each character counts as a word.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")

Record = dict[str, str]


@dataclass(frozen=True)
class Score:
    f1: float
    is_ready: bool
    cpu_seconds: float


def with_feedmill(html: bytes, record: Record) -> str:
    reply = Reply(URL, 200, body=html, content_type="text/html", charset="utf-8")
    hints = FeedHints(URL, record["title"], record["summary"], escape(record["summary"]), BodySource.SUMMARY)
    result = read_page(reply, hints, PageRules(SETTINGS))
    return result.text if isinstance(result, Article) else ""


def with_trafilatura(html: bytes, _: Record) -> str:
    text = trafilatura.extract(html, include_comments=False) or ""
    return text if len(text) >= SETTINGS.min_chars else ""


def score(extract: Callable[[bytes, Record], str], html: bytes, record: Record) -> Score:
    started = time.process_time()
    text = extract(html, record)
    seconds = time.process_time() - started
    texts = (text, record["text"], record.get("optional", ""))
    found, wanted, optional = (Counter(WORD.findall(words.lower())) for words in texts)
    found -= (found - wanted) & optional
    return Score(2 * (found & wanted).total() / (found.total() + wanted.total()), bool(text), seconds)


def groups_of(record: Record) -> list[str]:
    """A third of the hosts are held out, to show whether a gain carries over to other sites."""
    host = (host_of(record["url"]) or record["id"]).removeprefix("www.")
    part = "tuning" if zlib.crc32(host.encode()) % 3 else "held out"
    return ["all", f"hosts: {part}", f"source: {record['id'].partition('-')[0]}", f"kind: {record['kind']}"]


def line(group: str, name: str, scored: list[tuple[Record, Score]]) -> str:
    scores = [result for _, result in scored]
    articles = [result.f1 for record, result in scored if record["kind"] == "article"]
    article_f1 = f"{mean(articles):.3f}" if articles else "-"
    return (
        f"{group:20}{name:12}{len(scores):6}{article_f1:>12}{mean(s.f1 for s in scores):13.3f}"
        f"{sum(f1 < FLAWED_F1 for f1 in articles):8}"
        f"{sum(s.f1 < BAD_F1 for s in scores):6}{sum(not s.is_ready for s in scores):11}"
        f"{mean(s.cpu_seconds for s in scores) * 1000:8.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--pages", choices=("news", "blogs", "pages"), default="news")
    parser.add_argument("--without-feed", action="store_true", help="give no title or summary, as a sitemap does")
    args = parser.parse_args()
    records = read_index(args.corpus, args.pages)
    if args.without_feed:
        records = [{**record, "title": "", "summary": ""} for record in records]

    extractors = {"trafilatura": with_trafilatura, "feedmill": with_feedmill}
    scored: dict[str, list[tuple[Record, Score]]] = {name: [] for name in extractors}
    for record in records:  # Turn about, so that a busy spell on the machine slows both alike.
        html = read_html(args.corpus, record["id"], args.pages)
        for name, extract in extractors.items():
            scored[name].append((record, score(extract, html, record)))

    print(f"{'pages':>38}{'article F1':>12}{'all-page F1':>13}{'flawed':>8}{'bad':>6}{'not ready':>11}{'CPU ms':>8}")
    for group in sorted({group for record in records for group in groups_of(record)}):
        for name, pairs in scored.items():
            print(line(group, name, [pair for pair in pairs if group in groups_of(pair[0])]))


if __name__ == "__main__":
    main()
