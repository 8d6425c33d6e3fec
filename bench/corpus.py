"""The folder of real data that benchmarks take as their argument.

It has gzipped feeds anywhere below `feeds/`. In `pages/` are `{id}.html.gz` and `index.jsonl.gz`, which has a line for
each page: `id`, `url`, `kind`, `title`, `summary` and the reference `text`. `news/`, `blogs/` and `personal/` have the
same form, and may add an `optional` text, whose words count neither way.

The index of `facts/` gives each page's `title`, `author` (a list) and `published_at`, and lists snippets that its text
should be `with` and `without`. That of `papers/` gives the `title`, `author` and `paragraphs` of each `{id}.pdf`.
"""

import gzip
import json
from pathlib import Path
from typing import Any


def read_feeds(corpus: Path) -> dict[str, bytes]:
    """By file name."""
    feeds = {path.name: gzip.decompress(path.read_bytes()) for path in sorted((corpus / "feeds").rglob("*.gz"))}
    if not feeds:
        raise SystemExit(f"no .gz file below {corpus / 'feeds'}")
    return feeds


def read_index(corpus: Path, pages: str = "pages") -> list[dict[str, Any]]:
    with gzip.open(corpus / pages / "index.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_html(corpus: Path, page_id: str, pages: str = "pages") -> bytes:
    return gzip.decompress((corpus / pages / f"{page_id}.html.gz").read_bytes())


def read_pdf(corpus: Path, paper_id: str) -> bytes:
    return (corpus / "papers" / f"{paper_id}.pdf").read_bytes()
