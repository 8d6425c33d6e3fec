"""Reads a page's title, author, date, language and canonical link: from its head if it can, else from its byline."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from html import escape, unescape
from itertools import chain

from feedmill import times
from feedmill.articles.facts.language import language_tag
from feedmill.articles.facts.site_names import SiteNames, site_names
from feedmill.articles.facts.title import Headline
from feedmill.articles.html.page import AUTHOR_TAGS, Page
from feedmill.articles.model import FeedHints
from feedmill.model import PageFacts
from feedmill.text.dates import read_date
from feedmill.text.plain import one_line
from feedmill.urls import is_web_url, resolve, without_login

_DATES = (
    *("article:published_time", "og:article:published_time", "og:published_time", "datepublished", "parsely-pub-date"),
    *("citation_publication_date", "citation_date", "dc.date.issued", "dcterms.issued", "dcterms.created", "dc.date"),
    *("pubdate", "publish-date", "publish_date", "publishdate", "sailthru.date", "date"),
)
_LANGUAGES = ("lang", "og:locale", "citation_language", "dc.language", "content-language")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:T[\d:.]+(?:Z|[+-]\d\d:?\d\d)?)?")
_NO_NAME = re.compile(r"://|@|\[at\]|^www\.|\w\.(?:com|org|net)\b|^\W*$|^\d+$|\{\{")
_NO_ARTICLE = re.compile("Comment|Image|WebSite|Answer")
_DAY = re.compile(r"(?:19|20)\d\d[-/]?[01]\d[-/]?[0-3]\d")
_NO_PUBLICATION = re.compile("modif|updat|image|expir|revis", re.IGNORECASE)
_MICRODATA_DATE = re.compile(r"""date(?:Published|Created)["' ](?!\s*:)""")
_MICRODATA_AUTHOR = re.compile(
    r"""itemprop=["']author["'][^<>]{0,200}>(?:\s*<(?:meta|link)\s[^<>]{0,400}>){0,3}?"""
    r"""\s*(<meta\s[^<>]{0,400}?itemprop=["']name["'][^<>]{0,400}>)"""
)
_CONTENT = re.compile(r"""\scontent=(["'])(.+?)\1""")
_VALUE = re.compile(r"""\s(?:content|datetime|title)=["']([^"']+)""")
_COMMENTS = re.compile(r"""schema\.org/(?:User)?Comment|id=["']?comments?\b""")
_MAX_TAG_CHARS = 600
_MAX_DATES = 20
_MAX_AUTHORS = 20
_MAX_CHARS = 500
_MAX_URL_CHARS = 2000


def page_facts(
    page: Page, url: str, headline: Headline, body: Sequence[int], source: str, hints: FeedHints
) -> PageFacts:
    """Reads the facts of the text at the indexes `body`. What the feed has told is not looked for beyond the head."""
    declared, site = page.declared.get, site_names(page, url)
    author, date = _declared_author(page, site), _declared_date(page)
    lacks_author, lacks_date = not (author or hints.has_author), not (date or hints.has_date)
    if lacks_author or lacks_date:
        from feedmill.articles.facts import byline  # Its patterns take a while to compile.

        lines = byline.byline_indexes(page, body, headline.at)
        if lacks_author:
            names = chain(byline.byline_authors(page, lines, source), _microdata_author(source))
            author = next((name for name in names if name not in site), None)
        if lacks_date:
            date = (
                byline.byline_date(page, lines)
                or byline.kicker_date(page, headline)
                or _microdata_date(source)
                or _by_htmldate(page, url)
            )
    link = one_line(declared("canonical") or declared("og:url") or "")
    canonical = without_login(resolve(url, link))
    languages = (language_tag(declared(name, "")) for name in _LANGUAGES)
    return PageFacts(
        title=headline.text,
        author=author and one_line(author[:_MAX_CHARS]),
        published_at=date,
        language=next(filter(None, languages), None),
        canonical_url=canonical if link and is_web_url(canonical) and len(canonical) <= _MAX_URL_CHARS else None,
    )


def _declared_date(page: Page) -> datetime | None:
    dates = [date for schema in page.schemas if isinstance(date := schema.get("datePublished"), str)][:_MAX_DATES]
    in_text = {time for _, time in page.times}  # It may be a comment's.
    in_tags = ((name, page.declared.get(name)) for name in _DATES)
    dates += [date for name, date in in_tags if date and (name != "datepublished" or date not in in_text)]
    dates.sort(key=lambda date: not _ISO_DATE.fullmatch(date))  # Reading an odd form may load a large library.
    return next(filter(None, map(read_date, map(unescape, dates))), None)


def _microdata_date(source: str) -> datetime | None:
    """Reads the date that microdata or RDFa gives above the comments, on an element of any kind."""
    found = _MICRODATA_DATE.search(source)
    if not found or _COMMENTS.search(source, 0, found.start()):
        return None
    start = max(source.rfind("<", 0, found.start()), 0)
    value = _VALUE.search(source[start : start + _MAX_TAG_CHARS].partition(">")[0])
    return read_date(value[1]) if value else None


def _microdata_author(source: str) -> Iterator[str]:
    """Yields the name that microdata gives the first author in a `<meta>`, if that is above the comments."""
    found = _MICRODATA_AUTHOR.search(source)
    content = found and not _COMMENTS.search(source, 0, found.start()) and _CONTENT.search(found[1])
    if content and not _NO_NAME.search(name := unescape(content[2])):
        yield name


def _declared_author(page: Page, site: SiteNames) -> str | None:
    """Returns the authors in the head. The site's name is none, unless it is said to be a person's."""
    in_tags = [[name for name in page.authors.get(tag, [])[:_MAX_AUTHORS] if name not in site] for tag in AUTHOR_TAGS]
    for found in (in_tags[0], _schema_authors(page, site), *in_tags[1:]):
        names = [re.sub("^[Bb]y ", "", name) for name in map(one_line, found) if not _NO_NAME.search(name)]
        if names:
            return ("; " if any("," in name for name in names) else ", ").join(dict.fromkeys(names))
    return None


def _schema_authors(page: Page, site: SiteNames) -> Iterator[str]:
    """Yields the authors in JSON-LD. Each is a name, an object with a name, or a reference to such an object."""
    by_id = {str(schema["@id"]): schema for schema in page.schemas if "@id" in schema}
    articles = (schema for schema in page.schemas if not _NO_ARTICLE.search(str(schema.get("@type"))))
    authors: object = next((schema["author"] for schema in articles if schema.get("author")), [])
    for given in authors[:_MAX_AUTHORS] if isinstance(authors, list) else [authors]:
        author = {**by_id.get(str(given.get("@id")), {}), **given} if isinstance(given, dict) else {"name": given}
        if isinstance(name := author.get("name"), str):
            is_person = "Person" in str(author.get("@type")) and " " in name
            if is_person or name not in site:
                yield unescape(name)


def _by_htmldate(page: Page, url: str) -> datetime | None:
    """Asks htmldate of the address and the head. In the rest of a page it may take a comment's date, or today's."""
    in_text = {time for _, time in page.times}
    tags = [(name, value) for name, value in page.declared.items() if _DAY.match(value) and value not in in_text]
    head = "".join(
        f'<meta {kind}="{escape(name)}" content="{escape(value)}">'
        for name, value in tags
        for kind in ("name", "property", "itemprop")
        if not _NO_PUBLICATION.search(name)
    )
    if "datePublished" in (data := json.dumps(page.schemas)):
        head += f'<script type="application/ld+json">{data}</script>'
    if not (head or _DAY.search(url)):
        return None
    from htmldate import find_date

    html = f"<html><head>{head}</head><body><p>.</p></body></html>"
    tonight = times.iso(times.now())[:10] + "T23:59"
    return read_date(find_date(html, extensive_search=False, original_date=True, url=url, max_date=tonight) or "")
