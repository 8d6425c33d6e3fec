"""Reads a page's title, author, date, language and canonical link from its `<meta>` tags and JSON-LD."""

import re
from collections.abc import Iterable, Iterator
from html import unescape
from itertools import chain

from feedmill.articles.html.page import Page
from feedmill.model import PageFacts
from feedmill.text.dates import read_date
from feedmill.text.plain import one_line
from feedmill.text.words import TITLE_SEPARATOR
from feedmill.urls import is_web_url, resolve, without_login

_AUTHORS = ("author", "article:author", "dc.creator", "dcterms.creator", "citation_author", "parsely-author", "byl")
_DATES = (
    *("article:published_time", "og:article:published_time", "og:published_time", "datepublished", "parsely-pub-date"),
    *("citation_publication_date", "citation_date", "dc.date.issued", "dcterms.issued", "dcterms.created", "dc.date"),
    *("pubdate", "publish-date", "publish_date", "publishdate", "sailthru.date", "date"),
)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:T[\d:.]+(?:Z|[+-]\d\d:?\d\d)?)?")
_MAX_DATES = 20
_MAX_AUTHORS = 20
_MAX_LANGUAGE_CHARS = 35
_MAX_CHARS = 500
_MAX_URL_CHARS = 2000


def page_facts(page: Page, url: str) -> PageFacts:
    declared = page.declared.get
    authors = [declared(name) for name in _AUTHORS]
    dates = [*_from_schemas(page, "datePublished")[:_MAX_DATES], *filter(None, map(declared, _DATES))]
    # Reading an odd form may load a large library. The first `<time>` may date anything, so it comes last.
    dates = [*sorted(dates, key=lambda date: not _ISO_DATE.fullmatch(date)), declared("time", "")]
    link = one_line(declared("canonical") or declared("og:url") or "")
    canonical = without_login(resolve(url, link))
    headlines = (block.text for block in page.blocks if block.box.tag == "h1")
    titles = [declared("og:title"), *_from_schemas(page, "headline"), declared("citation_title"), declared("title")]
    # Some templates give every page the site's name for a title.
    title = _first(title for title in chain(titles, headlines) if title != declared("og:site_name"))
    language = _first([declared("lang"), declared("og:locale", "").replace("_", "-")])
    return PageFacts(
        title=title and _without_site_name(title, page),
        author=_first([", ".join(_schema_authors(page)), *(name for name in authors if not is_web_url(name or ""))]),
        published_at=next(filter(None, map(read_date, dates)), None),
        language=language if len(language or "") <= _MAX_LANGUAGE_CHARS else None,
        canonical_url=canonical if link and is_web_url(canonical) and len(canonical) <= _MAX_URL_CHARS else None,
    )


def _without_site_name(title: str, page: Page) -> str:
    """Keeps the longer side of a separator, if a heading says the same or the other side is the site's name."""
    headings = {block.text for block in page.blocks if block.box.tag in ("h1", "h2")}
    if title not in headings:
        for separator in TITLE_SEPARATOR.finditer(title):
            short, long = sorted((title[: separator.start()].strip(), title[separator.end() :].strip()), key=len)
            if long in headings or short == page.declared.get("og:site_name"):
                return long
    return title


def _first(values: Iterable[str | None]) -> str | None:
    return next(filter(None, (one_line((value or "")[:_MAX_CHARS]) for value in values)), None)


def _from_schemas(page: Page, key: str) -> list[str]:
    return [unescape(schema[key]) for schema in page.schemas if isinstance(schema.get(key), str)]


def _schema_authors(page: Page) -> Iterator[str]:
    """Yields the authors in JSON-LD. Each is a name, an object with a name, or a reference to such an object."""
    named = {str(schema["@id"]): schema.get("name") for schema in page.schemas if "@id" in schema}
    authors: object = next((schema["author"] for schema in page.schemas if schema.get("author")), [])
    for author in authors[:_MAX_AUTHORS] if isinstance(authors, list) else [authors]:
        name = author.get("name") or named.get(str(author.get("@id"))) if isinstance(author, dict) else author
        if isinstance(name, str) and not is_web_url(name):
            yield unescape(name)
