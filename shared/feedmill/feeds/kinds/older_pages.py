"""The way to a source's older pages."""

import re
from urllib.parse import urlsplit

from feedmill.feeds.kinds.anchors import Element, LinkPage, text_of
from feedmill.feeds.kinds.bare_links import page_name
from feedmill.urls import host_of

_PAGED = re.compile(r"(?:^|&)paged=(\d{1,6})(?=&|$)")
_PAGE_NUMBER = re.compile(r"(?:[/?&_-](?:paged?|pg|seite|pagina)[/=_-]?|/index|[?&]p=)(\d{1,6})\b", re.IGNORECASE)
_OLDER = re.compile(r"\b(older|earlier|ältere|anciens|antiguas)\b", re.IGNORECASE)
_ONWARD = re.compile(r"(next|more|(load|show|view) more|weiter|nächste|suivante?|siguiente)( \w+)?", re.IGNORECASE)
_LABEL_CHARS = 30


def next_paged(url: str) -> str:
    """WordPress numbers the pages of a feed, and links to none."""
    parts = urlsplit(url)
    number = int(found[1]) if (found := _PAGED.search(parts.query)) else 1
    return parts._replace(query=f"{_PAGED.sub('', parts.query)}&paged={number + 1}".lstrip("&"), fragment="").geturl()


def older_listing(document: LinkPage, stories: frozenset[str]) -> str:
    """Empty on the last page."""
    number = _number(document.url) or 1
    links = [
        (_promise(link, url, number), url)
        for link in document.root.iter("a", "link")
        if host_of(url := document.url_of(link)) == host_of(document.url)
        and page_name(url) not in stories
        and page_name(url) != page_name(document.url)
    ]
    promise, url = max(links, key=lambda link: link[0], default=((), ""))
    return url if any(promise) else ""


def _promise(link: Element, url: str, number: int) -> tuple[bool, ...]:
    """Signs that it leads to older stories, the surest first: some sites call their newer page the next."""
    label = (text_of(link) or link.get("aria-label", "")).strip(" <>«»‹›←→.…")
    label = label if len(label) <= _LABEL_CHARS else ""
    # A manual's "next" is its next chapter, whose address has no number.
    is_numbered = bool(re.search(r"\d|\?", url.split("/", 3)[-1]))
    return (
        bool(_OLDER.search(label)),
        "next" in link.get("rel", "").lower().split() and is_numbered,
        _number(url) == number + 1 and link.tag == "a",
        bool(_ONWARD.fullmatch(label) or "next" in link.get("class", "")) and is_numbered,
    )


def _number(url: str) -> int | None:
    return int(found[1]) if (found := _PAGE_NUMBER.search(url)) else None
