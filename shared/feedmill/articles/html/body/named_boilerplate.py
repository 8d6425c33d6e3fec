"""Drops the boilerplate that a tag or a class names: menus, dialogs, share buttons, sign-up boxes and comments."""

from collections import Counter
from itertools import islice

from feedmill.articles.html.body.measures import INGREDIENTS, holds, indexes_in, is_data, prose, weight
from feedmill.articles.html.page import Page
from feedmill.text.blocks import HEADINGS, BlockKind, Box

_TAGS = {"aside", "button", "dialog", "fieldset", "figcaption", "footer", "form", "label", "menu", "nav", "noscript"}
_ROLES = {
    *("alertdialog", "banner", "complementary", "contentinfo", "dialog", "listbox"),
    *("menu", "menubar", "navigation", "search", "status", "tooltip"),
}
_OVERLAYS = {"alertdialog", "consent", "cookie", "cookies", "dialog", "gdpr", "modal", "popup"}
_COMMENTS = {"comment", "commentlist", "comments", "disqus", "respond"}
_NAMES = _OVERLAYS | {
    *("colophon", "copyright", "disclaimer", "foot", "footer", "masthead", "sidebar", "toolbar", "topbar"),
    *("breadcrumb", "breadcrumbs", "megamenu", "menu", "nav", "navbar", "navigation", "submenu", "subnav"),
    *("flyout", "lightbox", "offcanvas", "pager", "pagination", "popover", "tooltip"),
    *("ads", "advert", "advertisement", "cta", "login", "newsletter", "promo", "signup", "sponsor", "subscribe"),
    *("actions", "btn", "button", "buttons", "feedback", "share", "sharedaddy", "sharing", "social"),
    *("latest", "popular", "recent", "recommendations", "recommended", "related", "reviews", "trending"),
    *("author", "authors", "avatar", "badge", "badges", "bio", "byline"),
    *("caption", "credit", "date", "meta", "nocontent", "tags", "timestamp", "visually"),
}
_NEVER_TEXT = {"footer", *_OVERLAYS, *_COMMENTS}
_NOTES = {"admonition", "callout", "doc-endnotes", "doc-footnote", "footnote", "footnotes", "note", *INGREDIENTS}
_NEVER_BOILERPLATE = {"body", "main", "pre", "tr"}
_LEAST_ARTICLE_CHARS = 250
_MAX_ITEM_DEPTH = 5
_BYLINE_BLOCKS = 10
_LEAST_SHARE_WITH_HEADLINE = 0.3
_TIMES_THE_REST = 3


def without_boilerplate(page: Page, headline: int | None, opening: int | None, *, keep_comments: bool) -> list[int]:
    """Returns the indexes of the blocks that are in no such box."""
    unwanted = _NAMES | {"signature"} if keep_comments else _NAMES | _COMMENTS
    suspects = [box for box in page.boxes if _looks_like_boilerplate(box, page, unwanted)]
    spared = _holding_the_article(page, suspects, headline, opening)
    dropped = indexes_in(box for box in suspects if box not in spared)
    return [index for index in range(len(page.blocks)) if index not in dropped]


def _looks_like_boilerplate(box: Box, page: Page, unwanted: set[str]) -> bool:
    names = page.names[box]
    if box.tag in _TAGS or box.attributes.get("role") in _ROLES:
        return not (_is_part_of_the_text(box, page) and unwanted.isdisjoint(names))
    if unwanted.isdisjoint(names) or (_NEVER_TEXT.isdisjoint(names) and _is_listing(box, page)):
        return False
    # A quoted post is part of the article, though its wrapper may be named `social-embed`.
    # So is a heading whose class makes room for a bar, as `anchorWithStickyNavbar` does.
    is_exempt = "embed" in names or (box.tag in HEADINGS and "anchor" in names) or box.tag in _NEVER_BOILERPLATE
    return not is_exempt


def _is_part_of_the_text(box: Box, page: Page) -> bool:
    """Whether a tag that is mostly the theme's holds a note, a quotation's source, an item, or code and its title."""
    if box.tag in ("aside", "footer"):
        return box.quotes > 0 or not _NOTES.isdisjoint((*page.names[box], box.attributes.get("role")))
    if box.tag == "label":
        return any(INGREDIENTS & page.names[outer] for outer in islice(box.outwards(), _MAX_ITEM_DEPTH))
    if box.tag == "figcaption" and box.parent:
        beside = box.end if box.end < box.parent.end else box.start - 1
        return holds(box.parent, beside) and is_data(page.blocks[beside])
    return box.tag == "noscript" and _is_listing(box, page)


def _is_listing(box: Box, page: Page) -> bool:
    """Whether the box has code, and at most a button beside it."""
    blocks = page.blocks[box.start : box.end] if box.end - box.start <= 2 else []
    return {block.kind for block in blocks if block.box.tag != "button"} == {BlockKind.CODE}


def _holding_the_article(page: Page, suspects: list[Box], headline: int | None, opening: int | None) -> set[Box]:
    """Finds, by their prose, the suspect boxes that hold the article, as a `<form>` or a `sidebar-layout` may."""
    nearest: dict[Box | None, Box | None] = {None: None, **{box: box for box in suspects}}
    never_text: set[Box | None] = set()
    for box in page.boxes:
        if box not in nearest:
            nearest[box] = nearest[box.parent]
        elif nearest[box.parent] in never_text or (_is_never_text(box, page) and not holds(box, headline)):
            never_text.add(box)
    own_prose: Counter[Box | None] = Counter()
    for block in page.blocks:
        if size := prose(block):
            own_prose[nearest[block.box]] += size
        elif not block.linked and block.box.tag in ("p", "li") and (around := nearest[block.box]):
            own_prose[around] += weight(block) * holds(around, headline)  # A post may be all short lines.
    free_prose = own_prose[None]

    def holds_article(box: Box) -> bool:
        if holds(box, headline) or (holds(box, opening) and box not in never_text):
            return own_prose[box] > _LEAST_SHARE_WITH_HEADLINE * free_prose
        if (headline is not None and box.end <= headline) or (box in never_text and free_prose):
            return False
        follows_headline = headline is not None and box.start - headline < _BYLINE_BLOCKS and box.tag != "aside"
        return own_prose[box] > max(_LEAST_ARTICLE_CHARS, free_prose * (1 if follows_headline else _TIMES_THE_REST))

    found = set(filter(holds_article, suspects))
    # An article that is cut into sections gives them one class.
    classes = {box.attributes.get("class") for box in found} - {None}
    spared: set[Box] = set()
    for suspect in suspects:
        outer = suspect if suspect in found or suspect.attributes.get("class") in classes else None
        while outer and outer not in spared:
            spared.add(outer)
            outer = outer.parent
    return spared


def _is_never_text(box: Box, page: Page) -> bool:
    return not _NEVER_TEXT.isdisjoint((box.tag, box.attributes.get("role"), *page.names[box]))
