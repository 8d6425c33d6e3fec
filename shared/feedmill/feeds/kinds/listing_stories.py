"""Picks the links of a listing page that are its stories, by guessing or by the rule `links`.

Links that have the same shape make a list. The list whose links look most like stories is the page's main one, and
it shows what a story's address looks like on this site.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from feedmill.feeds.kinds import article_urls
from feedmill.feeds.kinds.listing_anchors import (
    HEADINGS,
    TITLE_CHARS,
    Anchor,
    Element,
    LinkPage,
    ancestors,
    date_in,
    is_date,
    is_day_heading,
    is_named_title,
    shows_date,
    text_of,
)
from feedmill.feeds.kinds.seen_links import page_name
from feedmill.model import Heading
from feedmill.settings import MAX_TITLE_CHARS
from feedmill.text.plain import one_line
from feedmill.urls import have_same_host, host_of

_NOT_STORIES = {"tag", "category", "author", "next", "prev", "me", "license"}
# Each sign of a story counts 1. A list needs this many on average to be the main one, or to stand beside it.
_LEAST_FOR_MAIN = 1.5
_LEAST_FOR_LIKE = 2.5
_LEAST_FOR_UNLIKE = 4.0
_LONE_LINK_PENALTY = 0.5
_PROSE_PENALTY = 2.0
# Past this many links, a longer list is no likelier to be the main one.
_LONG_LIST = 20
# The cards of each list may cover the whole page.
_MOST_LISTS = 200


@dataclass(frozen=True)
class StoryLink:
    heading: Heading
    shape: str


@dataclass(frozen=True, eq=False)
class _Link:
    anchor: Anchor
    card: Element
    """The largest box around it that holds no other link of its list."""
    title: str


def guessed_stories(document: LinkPage) -> list[StoryLink]:
    anchors = _candidates(document)
    lists = [(_list_score(links, document.url), links) for links in _lists(anchors, _MOST_LISTS)]
    lists = [each for each in lists if each[0] >= _LEAST_FOR_MAIN]
    if not lists:
        return []
    best, main = max(lists, key=lambda each: each[0] ** 3 * math.log(1 + min(len(each[1]), _LONG_LIST)))
    patterns = {_url_pattern(link.anchor.url) for link in main}
    cards = {link.card for link in main} if len(main) > 1 else set()
    hosts = {host_of(link.anchor.url) for link in main} | {host_of(document.url)}
    others = [
        link
        for score, links in lists
        for link in links
        if links is not main
        and score >= (min(best, _LEAST_FOR_LIKE) if _url_pattern(link.anchor.url) in patterns else _LEAST_FOR_UNLIKE)
        and host_of(link.anchor.url) in hosts
        and not link.anchor.is_in_prose
        and cards.isdisjoint(link.anchor.element.iterancestors())
    ]
    return _stories(anchors, [*main, *others])


def _candidates(document: LinkPage) -> list[Anchor]:
    anchors = [
        anchor
        for anchor in _to_other_pages(document, document.root.iter("a"))
        if not anchor.is_at_the_side and _NOT_STORIES.isdisjoint(anchor.element.get("rel", "").lower().split())
    ]
    articles = article_urls.articles_among(anchor.url for anchor in anchors)
    shapes = Counter(anchor.shape for anchor in anchors if anchor.url in articles)
    # A headline among stories is one too, though its address may look like an index's.
    return [
        anchor
        for anchor in anchors
        if anchor.url in articles
        or (
            anchor.is_headline
            and (len(anchor.text) >= TITLE_CHARS or article_urls.date_of(anchor.url, None))
            and (shapes[anchor.shape] > 1 or article_urls.names_a_day(anchor.url))
        )
    ]


def selected_stories(document: LinkPage, selector: str) -> list[StoryLink]:
    """Returns the stories that a CSS selector picks. It may match the links, what holds them, or what is in them."""
    from lxml.cssselect import CSSSelector

    chosen = CSSSelector(selector, translator="html")(document.root)
    anchors = _to_other_pages(document, (link for element in chosen for link in _link_at(element)))
    return _stories(anchors, [link for links in _lists(anchors) for link in links])


def _link_at(element: Element) -> list[Element]:
    if element.get("href"):
        return [element]
    inner = element.findall(".//a[@href]")
    headlines = [link for link in inner if [*link.iter(*HEADINGS), *link.iterancestors(*HEADINGS)]]
    return headlines or inner or list(element.iterancestors("a"))[:1]


def _to_other_pages(document: LinkPage, elements: Iterable[Element]) -> list[Anchor]:
    here = page_name(document.url)
    return [anchor for anchor in document.anchors(elements) if page_name(anchor.url) != here]


def _lists(anchors: list[Anchor], most: int | None = None) -> list[list[_Link]]:
    by_shape: defaultdict[tuple[str, bool], dict[str, Anchor]] = defaultdict(dict)
    for anchor in anchors:
        by_shape[anchor.shape, anchor.is_in_prose].setdefault(page_name(anchor.url), anchor)
    longest = sorted(by_shape.values(), key=len, reverse=True)[:most]
    return [_links(list(alike.values())) for alike in longest]


def _links(alike: list[Anchor]) -> list[_Link]:
    links_in_box = Counter(box for anchor in alike for box in ancestors(anchor.element))
    repeats = Counter(anchor.text for anchor in alike)
    links = []
    for anchor in alike:
        # A link that is alone of its kind has no neighbour to show where its card ends.
        boxes = [box for box in ancestors(anchor.element) if links_in_box[box] == 1][: None if len(alike) > 1 else 2]
        card = next((box for box in boxes if box.tag == "article"), boxes[-1] if boxes else anchor.element)
        says_its_title = anchor.is_headline or (len(anchor.text) >= TITLE_CHARS and repeats[anchor.text] == 1)
        links.append(_Link(anchor, card, anchor.text if says_its_title else _title_beside(anchor, card)))
    return links


def _title_beside(anchor: Anchor, card: Element) -> str:
    """Finds the title for a picture or a "Read more" link. A headline that is itself a link belongs to that link."""
    headlines = (each for each in card.iter() if each.tag in HEADINGS or is_named_title(each))
    headline = next((each for each in headlines if not is_day_heading(each)), None)
    if headline is not None and headline.find(".//a") is None and next(headline.iterancestors("a"), None) is None:
        return text_of(headline)[:MAX_TITLE_CHARS]
    return anchor.text or one_line(anchor.element.get("aria-label") or anchor.element.get("title") or "")


def _list_score(links: list[_Link], page_url: str) -> float:
    return fmean(_score(link, page_url) for link in links) - (len(links) == 1) * _LONE_LINK_PENALTY


def _score(link: _Link, page_url: str) -> float:
    """Scores how much a link looks like a story."""
    anchor, section = link.anchor, article_urls.folders_of(page_url)
    folders = article_urls.folders_of(anchor.url)
    is_on_site = have_same_host(anchor.url, page_url)
    return sum(
        [
            anchor.is_headline or (link.title != anchor.text and any(map(str.isalpha, link.title))),
            len(link.title.encode()) >= TITLE_CHARS,
            article_urls.looks_like_story(anchor.url),
            shows_date(link.card) or article_urls.date_of(anchor.url, None) is not None,
            is_on_site,
            (link.card.tag == "article") / 2,
            (is_on_site and bool(section) and folders[: len(section)] == section) / 2,
            -(not any(map(str.isalpha, link.title)) or is_date(link.title)),
            -anchor.is_in_prose * _PROSE_PENALTY,
        ]
    )


def _url_pattern(url: str) -> tuple[str, int, str]:
    """Returns what the URLs of one site's stories have in common: host, depth and first folder."""
    folders = article_urls.folders_of(url)
    return host_of(url), len(folders), re.sub("[0-9]+", "0", folders[0]) if len(folders) > 1 else ""


def _stories(anchors: list[Anchor], links: list[_Link]) -> list[StoryLink]:
    """Returns each story once, in the page's order."""
    best: dict[str, _Link] = {}
    for link in sorted(links, key=lambda link: not link.anchor.is_headline):
        best.setdefault(page_name(link.anchor.url), link)
    chosen = {link.anchor for link in links}
    names = dict.fromkeys(page_name(anchor.url) for anchor in anchors if anchor in chosen)
    repeats = Counter(link.title for link in best.values())
    return [_story(best[name], repeats) for name in names]


def _story(link: _Link, repeats: Counter[str]) -> StoryLink:
    url, anchor = link.anchor.url.partition("#")[0], link.anchor
    # The page is checked against its title, so "Read more" must not pass for one.
    is_label = is_date(link.title) or (repeats[link.title] > 1 and link.title == anchor.text and not anchor.is_headline)
    title = "" if is_label else link.title[:MAX_TITLE_CHARS]
    return StoryLink(Heading(url, url, url, title, article_urls.date_of(url, date_in(link.card))), anchor.shape)
