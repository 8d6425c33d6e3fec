"""What a page says of itself in its `<meta>` tags and JSON-LD."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from html import unescape

from feedmill.articles.page import Page
from feedmill.model import PageFacts
from feedmill.text.plain import one_line
from feedmill.text.words import TITLE_SEPARATOR
from feedmill.times import read_stamp
from feedmill.urls import is_web_url, resolve, without_login

_AUTHORS = ("author", "article:author", "dc.creator", "citation_author")
_DATES = ("article:published_time", "datepublished", "date", "dc.date", "dcterms.created", "citation_publication_date")
_MAX_CHARS = 500
_MAX_URL_CHARS = 2000


def page_facts(page: Page, url: str) -> PageFacts:
    declared = page.declared.get
    authors = [declared(name) for name in _AUTHORS]
    dates = [*_from_schemas(page, "datePublished"), *map(declared, _DATES), declared("time")]
    link = one_line(declared("canonical") or declared("og:url") or "")
    canonical = without_login(resolve(url, link))
    title = _first([declared("og:title"), *_from_schemas(page, "headline"), declared("title")])
    return PageFacts(
        title=title and _without_site_name(title, page),
        author=_first([", ".join(_schema_authors(page)), *(name for name in authors if not is_web_url(name or ""))]),
        published_at=next(filter(None, map(_time, dates)), None),
        language=_first([declared("lang"), declared("og:locale", "").replace("_", "-")]),
        canonical_url=canonical if link and is_web_url(canonical) and len(canonical) <= _MAX_URL_CHARS else None,
    )


def _without_site_name(title: str, page: Page) -> str:
    """The longer side of a separator, if a heading says the same or the other side is the site's declared name."""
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
    """An author is a name, an object with a name, or a reference to such an object."""
    named = {str(schema["@id"]): schema.get("name") for schema in page.schemas if "@id" in schema}
    authors: object = next((schema["author"] for schema in page.schemas if schema.get("author")), [])
    for author in authors if isinstance(authors, list) else [authors]:
        name = author.get("name") or named.get(str(author.get("@id"))) if isinstance(author, dict) else author
        if isinstance(name, str) and not is_web_url(name):
            yield unescape(name)


def _time(text: str | None) -> datetime | None:
    if text and not (time := read_stamp(text.strip().replace("/", "-"))):
        with suppress(ValueError, OverflowError):
            time = parsedate_to_datetime(text)
            time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return time if text and time and time.year > 1970 else None
