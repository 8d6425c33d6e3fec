"""Parses a listing page into its links, each with what its surroundings say of it: headline, prose, sidebar, date."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from functools import cache, cached_property

from lxml import etree

from feedmill.model import Reply
from feedmill.settings import MAX_TITLE_CHARS, MAX_URL_CHARS
from feedmill.text.dates import read_date
from feedmill.text.plain import one_line
from feedmill.text.to_utf8 import to_utf8
from feedmill.urls import is_web_url, resolve, without_login

Element = etree._Element

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# A shorter text is more often a label than a title.
TITLE_CHARS = 18

_SIDE_TAGS = {"nav", "aside", "footer", "header", "dialog", "menu"}
_ROLES = {"navigation": "nav", "complementary": "aside", "contentinfo": "footer", "banner": "header", "menu": "menu"}
_SIDE_NAME = re.compile(
    r"(?<![a-z])(side-?bar|aside|(?:mega|sub|main)?-?menu|nav(?:bar|igation)?|footer|masthead|dropdown|breadcrumbs?|"
    r"pager|pagination|related|popular|trending|most-?(?:read|viewed)|blogroll|social|share|tags|comments?|"
    r"widget-area|widget_\w+)(?![a-z])"
)
# Class names that tell of an element's subject or neighbours, and not of what it is.
_NOT_ITS_OWN = re.compile(r"(?<!\S)(?:(?:tags?|category|has|is|no|with|text|bg|border|btn|button)-|\S*[:\[])\S*")
_CARD_NAME = re.compile(r"(?<![a-z])(post|entry|card|story|teaser|article)(?![a-z])")
_TITLE_NAME = re.compile(r"title|headline|heading", re.IGNORECASE)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    rf"\b(?:\d{{4}}-\d\d-\d\d|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}|\d\d?(?:st|nd|rd|th)? {_MONTH},? \d{{4}})",
    re.IGNORECASE,
)
_ANY_DATE = re.compile(
    rf"\b{_MONTH} \d\d?\b|\b\d\d?\.? \w{{3,10}}\.?,? 20\d\d|\b\d\d?[./]\d\d?[./]20\d\d|\b20\d\d[-/.年]\d\d?[-/.月]\d|"
    r"\b\d+ ?\w{1,7} ago\b",
    re.IGNORECASE,
)
_ENDS_IN_DATE = re.compile(rf"{_DATE.pattern}\s*[:|»·–—-]\s*$", re.IGNORECASE)
_WEEKDAY = re.compile(r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b", re.IGNORECASE)
_DATELINE_CHARS = 100
_SHAPE_DEPTH = 4
_CARD_DEPTH = 6
_PROSE_WORDS = 6
# A box that holds more of the page's text than this is its layout, whatever it is called.
_LAYOUT_SHARE = 0.6


class _Region(IntEnum):
    MIDDLE = 0
    TOP = 1
    SIDE = 2


@dataclass(frozen=True, eq=False)
class Anchor:
    element: Element
    url: str
    text: str
    """The text of the heading inside the link if there is one, else the link's own."""
    shape: str
    """The tags and classes of the link and its nearest ancestors. The links of one list have the same."""
    is_headline: bool
    is_in_prose: bool
    is_at_the_side: bool
    """Whether it is in a menu, a sidebar, a footer or the like."""


class LinkPage:
    def __init__(self, reply: Reply) -> None:
        parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
        root = etree.fromstring(to_utf8(reply.body, reply.charset) or b" ", parser)
        self.root: Element = etree.Element("html") if root is None else root
        etree.strip_elements(self.root, "script", "style", "svg", "template", with_tail=False)
        self.url = reply.url
        self._base = resolve(reply.url, next((tag.get("href", "").strip() for tag in self.root.iter("base")), ""))
        self._chars = len(text_of(self.root))
        self._region = cache(self._region_of)

    @property
    def title(self) -> str:
        return next((text_of(title)[:MAX_TITLE_CHARS] for title in self.root.iter("title")), "")

    def url_of(self, element: Element) -> str:
        """Returns a link's absolute URL, or an empty string if it points to no web page."""
        href = element.get("href", "").strip()
        url = one_line(without_login(resolve(self._base, href))) if 0 < len(href) <= MAX_URL_CHARS else ""
        return url if is_web_url(url) else ""

    def anchors(self, elements: Iterable[Element]) -> list[Anchor]:
        return [self._anchor(element, url) for element in elements if (url := self.url_of(element))]

    def _anchor(self, element: Element, url: str) -> Anchor:
        line = [element, *ancestors(element, _SHAPE_DEPTH)]
        inner = next(element.iter(*HEADINGS), None)
        if inner is None:
            inner = next((each for each in element.iterdescendants() if is_named_title(each)), None)
        text = (inner is not None and text_of(inner)) or _title_line(element) or _without_date(element)
        is_headline = inner is not None or any(each.tag in HEADINGS or is_named_title(each) for each in line[:3])
        return Anchor(
            element,
            url,
            text[:MAX_TITLE_CHARS],
            " ".join(map(_tag_and_class, line)),
            is_headline=is_headline and bool(text),
            is_in_prose=not is_headline and _is_in_prose(element),
            # A blog may show its latest story in its header.
            is_at_the_side=self._region(element) > (_Region.TOP if is_headline else _Region.MIDDLE),
        )

    def _region_of(self, element: Element) -> _Region:
        parent = element.getparent()
        if parent is None or element.tag in ("body", "main"):
            return _Region.MIDDLE
        return max(self._region(parent), self._own_region(element))

    def _own_region(self, element: Element) -> _Region:
        tag = _ROLES.get(element.get("role", ""), str(element.tag))
        said = tag if tag in _SIDE_TAGS else (found := _SIDE_NAME.search(_classes_and_id(element))) and found[0]
        if not said or (said in ("header", "footer") and self._is_part_of_card(element)):
            return _Region.MIDDLE
        holds_the_middle = next(element.iter("main") if tag in _SIDE_TAGS else element.iter("main", "h1"), None)
        if holds_the_middle is not None or len(text_of(element)) > self._chars * _LAYOUT_SHARE:
            return _Region.MIDDLE
        # Pelican puts its newest post in such an aside.
        is_featured = tag == "aside" and _classes_and_id(element).split()[-1:] == ["featured"]
        return _Region.TOP if is_featured or said in ("header", "masthead") else _Region.SIDE

    def _is_part_of_card(self, element: Element) -> bool:
        """Whether a header or footer belongs to one story's card. The page has only one of each of its own."""
        line = [element, *ancestors(element, 3)]
        is_named = any(each.tag != "body" and _CARD_NAME.search(_classes_and_id(each)) for each in line[:2])
        return is_named or any(each.tag in ("article", "main") for each in line) or self._kinds[_kind(element)] > 2

    @cached_property
    def _kinds(self) -> Counter[str]:
        return Counter(map(_kind, self.root.iter()))


def text_of(element: Element) -> str:
    text = "".join(map(str, element.itertext())) if len(element) < 2 else " ".join(map(str, element.itertext()))
    return one_line(text)


def ancestors(element: Element, most: int = _CARD_DEPTH) -> Iterator[Element]:
    return (each for each, _ in zip(element.iterancestors(), range(most), strict=False))


def is_named_title(element: Element) -> bool:
    return bool(_TITLE_NAME.search(element.get("class", "") + element.get("itemprop", "")))


def is_date(text: str) -> bool:
    rest, dates = _ANY_DATE.subn("", text)
    return bool(dates) and not any(map(str.isalpha, rest))


def is_day_heading(element: Element) -> bool:
    return is_date(_WEEKDAY.sub("", text_of(element)))


def shows_date(card: Element) -> bool:
    return next(card.iter("time"), None) is not None or any(map(_ANY_DATE.search, _datelines(card)))


def date_in(card: Element) -> datetime | None:
    written = (time.get("datetime", "") for time in card.iter("time"))
    said = (found[0] for line in _datelines(card) if (found := _DATE.search(line)))
    return read_date(next(written, "")) or read_date(next(said, ""))


def _title_line(link: Element) -> str:
    """Finds the title in a link that wraps a whole card with no heading: after short labels, before the teaser."""
    lines = (text_of(box) for box in link.iter("div", "p") if next(box.iterdescendants("div", "p"), None) is None)
    return next((line for line in lines if len(line) >= TITLE_CHARS and not _ANY_DATE.search(line)), "")


def _without_date(link: Element) -> str:
    """Returns a link's text, less a date that stands apart at either end."""
    text = text_of(link)
    for line in map(one_line, _datelines(link)) if len(link) else ():
        if line != text and is_date(line):
            return text.removeprefix(line).removesuffix(line).strip(" :|·–—-")
    return text


def _datelines(card: Element) -> Iterator[str]:
    return (line for text in card.itertext() if len(line := str(text).strip()) <= _DATELINE_CHARS)


def _classes_and_id(element: Element) -> str:
    """Returns an element's classes and id. A heading's or article's id is left out, as it is made from the title."""
    its_id = "" if element.tag in (*HEADINGS, "article") else element.get("id", "")
    name = _NOT_ITS_OWN.sub("", f"{element.get('class', '')[:500]} {its_id[:500]}")
    return re.sub("(?<=[a-z])(?=[A-Z])", "-", name).lower()


def _tag_and_class(element: Element) -> str:
    """Returns the tag and its first class, without digits. The other classes often differ from post to post."""
    first_class = next(iter(element.get("class", "").split()), "")
    return f"{element.tag!s}.{re.sub('[0-9]+', '', first_class)}"


def _kind(element: Element) -> str:
    return " ".join(map(_tag_and_class, [element, *ancestors(element, 1)]))


def _is_in_prose(element: Element) -> bool:
    """Whether the link is inside a sentence: words come before it in its line, or go on after it."""
    previous, parent = element.getprevious(), element.getparent()
    before = (previous.tail if previous is not None else parent is not None and parent.text) or ""
    before = "" if len(before) <= _DATELINE_CHARS and _ENDS_IN_DATE.search(before) else before
    words_before, after = len(re.findall(r"[^\W\d]{2,}", _ANY_DATE.sub("", before))), (element.tail or "").split()
    return words_before > 1 or (len(after) >= _PROSE_WORDS and after[0][0].islower() and after[0] != "by")
