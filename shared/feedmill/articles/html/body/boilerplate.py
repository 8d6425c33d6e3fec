"""Drops the boilerplate that a tag or a class names: menus, dialogs, share buttons, sign-up boxes and comments."""

from collections import Counter

from feedmill.articles.html.body.measures import holds, indexes_in, prose
from feedmill.articles.html.page import Page
from feedmill.text.blocks import HEADINGS, Box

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
    *("author", "authors", "avatar", "badge", "badges", "bio", "byline", "signature"),
    *("caption", "credit", "date", "meta", "nocontent", "tags", "timestamp", "visually"),
}
_NEVER_TEXT = {"footer", *_OVERLAYS, *_COMMENTS}
_FOOTNOTES = {"doc-endnotes", "doc-footnote", "footnote", "footnotes"}
_NEVER_BOILERPLATE = {"body", "main", "pre", "tr"}
_LEAST_ARTICLE_CHARS = 250
_BYLINE_BLOCKS = 10
_LEAST_SHARE_WITH_HEADLINE = 0.3
_TIMES_THE_REST = 3


def without_boilerplate(page: Page, headline: int | None, opening: int | None, *, keep_comments: bool) -> list[int]:
    """Returns the indexes of the blocks that are in no such box."""
    unwanted = _NAMES if keep_comments else _NAMES | _COMMENTS
    suspects = [box for box in page.boxes if _looks_like_boilerplate(box, page.names[box], unwanted)]
    spared = _holding_the_article(page, suspects, headline, opening)
    dropped = indexes_in(box for box in suspects if box not in spared)
    return [index for index in range(len(page.blocks)) if index not in dropped]


def _looks_like_boilerplate(box: Box, names: frozenset[str], unwanted: set[str]) -> bool:
    if box.tag == "aside" and not _FOOTNOTES.isdisjoint((*names, box.attributes.get("role"))):
        return False
    if box.tag in _TAGS or box.attributes.get("role") in _ROLES:
        return True
    if unwanted.isdisjoint(names):
        return False
    # A quoted post is part of the article, though its wrapper may be named `social-embed`.
    # So is a heading whose class makes room for a bar, as `anchorWithStickyNavbar` does.
    is_exempt = "embed" in names or (box.tag in HEADINGS and "anchor" in names) or box.tag in _NEVER_BOILERPLATE
    return not is_exempt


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
    for block in filter(prose, page.blocks):
        own_prose[nearest[block.box]] += prose(block)
    free_prose = own_prose[None]

    def holds_article(box: Box) -> bool:
        if holds(box, headline) or (holds(box, opening) and box not in never_text):
            return own_prose[box] > _LEAST_SHARE_WITH_HEADLINE * free_prose
        if (headline is not None and box.end <= headline) or (box in never_text and free_prose):
            return False
        follows_headline = headline is not None and box.start - headline < _BYLINE_BLOCKS and box.tag != "aside"
        return own_prose[box] > max(
            _LEAST_ARTICLE_CHARS, free_prose if follows_headline else _TIMES_THE_REST * free_prose
        )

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
