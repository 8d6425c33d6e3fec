"""How many of a listing page's stories we find, beside taking the links in headings.

python -m bench.listings CORPUS_FOLDER [--each]
"""

import gzip
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean
from urllib.parse import urlsplit

from bench.corpus import read_html, read_index
from feedmill.feeds.kinds.listing_anchors import HEADINGS, LinkPage, text_of
from feedmill.feeds.kinds.listing_stories import guessed_stories
from feedmill.feeds.kinds.seen_links import page_name
from feedmill.feeds.parsing.parse import parse_feed
from feedmill.model import Reply
from feedmill.urls import resolve

NEWEST = 10
TITLE_WORDS = 4
LEAST_STORIES = 5

Case = tuple[str, LinkPage, set[str], set[str]]
"""A name, a page, the pages that must be found, and those that may be."""


def ours(page: LinkPage) -> set[str]:
    return {page_name(story.heading.link) for story in guessed_stories(page)}


def in_headings(page: LinkPage) -> set[str]:
    return {page_name(page.url_of(link)) for heading in page.root.iter(*HEADINGS) for link in heading.iter("a")}


def reply(url: str, path: Path) -> Reply:
    return Reply(url, 200, body=gzip.decompress(path.read_bytes()))


def blogs(corpus: Path) -> Iterator[Case]:
    """A blog's own feed says which posts are its newest."""
    for folder in sorted((corpus / "sites").iterdir()):
        url = f"https://{folder.name}.apache.org/blog/"
        page = LinkPage(reply(url, folder / "listing.html.gz"))
        headings = parse_feed(reply(url, folder / "feed.xml.gz")).headings
        posts = [page_name(resolve(url, urlsplit(heading.link).path)) for heading in headings]
        linked = {page_name(page.url_of(link)) for link in page.root.iter("a")}
        folder_of_posts = page_name(url) + "/20"
        older = {name for name in linked if name.startswith(folder_of_posts)}
        yield folder.name, page, set(posts[:NEWEST]) & linked, {*posts, *older}


def listings(corpus: Path) -> Iterator[Case]:
    """A link counts as a story if a line of the reference text starts with its words, or with its heading's."""
    for record in read_index(corpus):
        if record["kind"] == "listing":
            page = LinkPage(Reply(record["url"], 200, body=read_html(corpus, record["id"])))
            lines = [line.lstrip("-#0123456789. ") for line in record["text"].splitlines()]
            stories = {
                page_name(page.url_of(link))
                for link in page.root.iter("a")
                if len((title := text_of(next(link.iter(*HEADINGS), link))).split()) >= TITLE_WORDS
                and any(line.startswith(title) for line in lines)
            } - {"", page_name(page.url)}
            if len(stories) >= LEAST_STORIES:
                yield record["url"], page, stories, stories


def report(name: str, cases: list[Case], find: Callable[[LinkPage], set[str]]) -> None:
    found, right = [], []
    for case, page, needed, allowed in cases:
        taken = find(page)
        found.append(len(taken & needed) / len(needed))
        right.append(len(taken & allowed) / max(len(taken), 1))
        if "--each" in sys.argv and find is ours:
            print(f"  {found[-1]:.2f} of {len(needed):3}, {right[-1]:.2f} of {len(taken):3}  {case[:80]}")
    print(f"{name}, {len(cases)} pages, {find.__name__}: {fmean(found):.3f} found, {fmean(right):.3f} of those taken")


if __name__ == "__main__":
    for gather in (blogs, listings):
        gathered = list(gather(Path(sys.argv[1])))
        for finder in (ours, in_headings):
            report(gather.__name__, gathered, finder)
