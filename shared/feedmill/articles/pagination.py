"""Finds the next page of an article, and joins its pages into one text.

A page's address is the first page's with a number added or changed. Blogs mark the next post `rel="next"` too, so
that alone tells nothing.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from html import unescape
from itertools import chain, groupby
from urllib.parse import unquote

from lxml import etree
from lxml.html import HtmlElement

from feedmill.articles.follow import base_of, html_of, tree_of, unlinked_letters
from feedmill.articles.html.body.measures import is_data
from feedmill.articles.model import NextPage
from feedmill.articles.verdict import Draft
from feedmill.model import Article
from feedmill.settings import TextFormat
from feedmill.text.block_writer import without_images, write
from feedmill.text.blocks import Block
from feedmill.urls import have_same_host, is_web_url, page_of, resolve, without_login

_PAGE_WORD = "(?:page(?:d|_?n[a-z]*)?|p[aá]gina|pag|pg|seite|strona|sayfa|sida|sivu|oldal|halaman)"
_NUMBER_IN_TITLE = re.compile(rf"\W{{0,5}}\b{_PAGE_WORD} \d{{1,3}}\b(?: ?(?:/|\w{{1,3}}) ?\d{{1,3}})?[)\]]?")
_ENDING = r"(?:\.[a-z]{3,5})?(?=$|[?&])"
_NAMED_NUMBER = re.compile(rf"(?<!comment)[-_/,.?&]{_PAGE_WORD}[-_/=]?(\d{{1,3}})(?=$|[?&.])")
_BARE_NUMBER = re.compile(rf"(/|[-_,.~]p?|/p|[?&][a-z_]{{1,12}}=)(\d{{1,3}})(?={_ENDING})")
_LABEL = re.compile(rf"\W*(?:{_PAGE_WORD}|第)?\W*(\d{{1,3}})\W*(?:页|頁|ページ目?)?\W*", re.IGNORECASE)
_NEXT_PAGE = re.compile(
    r"\W*(?:next page|nächste seite|page suivante|p[aá]gina (?:siguiente|successiva|seguinte)|próxima página|"
    r"volgende pagina|następna strona|следующая страница|下一[页頁]|次のページへ?|다음 페이지)\W*",
    re.IGNORECASE,
)
# Where pages are counted from 0, the second is `page=1`.
_HREF_WITH_A_TWO = re.compile(r"""href=["']?+([^"'\s>2]{0,2000}+(?:2[^"'\s>]{0,2000}|(?<=page=1)))""")
_TWO = re.compile(r"2(?<![1-9%]2)(?:/?(?:$|[?&#])|\.[a-z])")
_SMALL_NUMBER = re.compile(r"(?<![\d%])\d{1,3}(?:/?(?:$|[?&#])|\.[a-z])")
_NEXT_IS_TWO = re.compile(r"""next["' ][^<>]{0,300}>2</a>""")
_LABEL_CHARS = 30
_PAGER_LETTERS = 25
_PAGER_CHARS = 200
_PAGER_TAG = "feedmill-pager"
# A shorter paragraph, such as "Ingredients", may well come again.
_REPEAT_CHARS = 40


def read_pager(html: str, url: str, first_url: str, number: int) -> tuple[str, NextPage | None]:
    """Returns the markup of page `number` without its pager, and the link to the page after it."""
    if number == 1 and not _may_have_a_second(html, url):
        return html, None
    root, first = tree_of(html), _address(first_url)
    base = base_of(root, url)
    name = _name(_stems(first))
    pages: list[NextPage] = []
    pager: list[HtmlElement] = []
    for element in root.xpath("//*[@href][self::a or self::link[@rel='next']]"):
        written = element.get("href").strip()
        if not (_SMALL_NUMBER.search(written) or name in written.lower() or element.get("rel") or written[:1] in ".?"):
            continue
        link = without_login(resolve(base, written)).partition("#")[0]
        if not is_web_url(link) or not have_same_host(link, first_url):
            continue
        index, is_sure = _page_number(_address(link), first, element, number)
        if index == number + 1 and _address(link) != _address(url):
            pages.append(NextPage(link, is_sure))
        if index and not written.startswith("#"):
            pager.append(element)
    if number == 1 and not pages:
        return html, None
    for box in _pagers_around(pager):
        box.tag = _PAGER_TAG
    etree.strip_elements(root, _PAGER_TAG, with_tail=False)  # Dropping each in turn would copy the text between them.
    return html_of(root), max(pages, key=lambda page: page.is_sure, default=None)


def _may_have_a_second(html: str, url: str) -> bool:
    """Looks for a link to a second page without parsing, which would double the cost of nearly every page."""
    stems = _stems(_address(url))
    name = _name(stems)
    written = [unescape(link) for link in _HREF_WITH_A_TWO.findall(html) if _TWO.search(link) or link[-6:] == "page=1"]
    near = {link for link in written if not link.startswith(("/", "http")) or name in unquote(link).lower()}
    links = (_address(resolve(url, link)) for link in near)
    is_numbered = any(_without(found, link) in stems for link in links for found in _numbers(link))
    return is_numbered or (">2</a>" in html and bool(_NEXT_IS_TWO.search(html)))


def _stems(first: str) -> set[str]:
    """Returns the first page's address, with and without its number."""
    return {first, *(_without(found, first) for found in _numbers(first) if int(found.groups()[-1]) <= 1)}


def _name(stems: set[str]) -> str:
    """Returns the end of the path, which every page of the article has. At the root of a site there is none."""
    return min(stems, key=len).partition("?")[0].partition("/")[2].rpartition("/")[2]


def _page_number(link: str, first: str, element: HtmlElement, number: int) -> tuple[int | None, bool]:
    """Returns the page that a link on page `number` leads to, if any, and whether that is beyond doubt."""
    text = " ".join(element.text_content().split())[:_LABEL_CHARS]
    labelled = int(label[1]) if (label := _LABEL.fullmatch(text)) else None
    is_next = "next" in element.get("rel", "").lower().split()
    says_next_page = bool(_NEXT_PAGE.fullmatch(text))
    said = labelled or (number + 1 if is_next or says_next_page else None)
    stems = _stems(first)
    if link in stems:
        return 1, False
    for found in _NAMED_NUMBER.finditer(link):
        if _without(found, link) in stems:
            index = int(found[1])
            return (said if said == index + 1 else index), True  # Some sites count from 0.
    for found in _BARE_NUMBER.finditer(link):
        sign, index, rest = found[1], int(found[2]), _without(found, link)
        # After `/story`, `/story/2` is a page. But `/story-2` may be a namesake, and `/posts/2` follows `/posts/1`.
        if rest == first and sign == "/" and "/" in first:
            return index, True
        if rest in stems and (labelled == index or says_next_page or (is_next and rest == first and sign != "-")):
            return index, rest == first and sign != "-" and labelled == index
    return (labelled if is_next else None), False


def _numbers(address: str) -> list[re.Match[str]]:
    return [*_NAMED_NUMBER.finditer(address), *_BARE_NUMBER.finditer(address)]


def _without(found: re.Match[str], address: str) -> str:
    rest = address[: found.start()] + address[found.end() :]
    return _plain(rest if "?" in rest else rest.replace("&", "?", 1))


def _address(url: str) -> str:
    return _plain(unquote(page_of(url)).lower().removeprefix("www."))


def _plain(address: str) -> str:
    return re.sub(r"(?:/|/index\.\w+|\.s?html?)(?=$|\?)", "", address)


def _pagers_around(links: list[HtmlElement]) -> set[HtmlElement]:
    """Finds the largest element around each link that holds only links and labels."""

    @cache  # Thousands of links may share a box.
    def is_too_large(box: HtmlElement) -> bool:
        is_page = box.tag in ("html", "body", "head") or next(box.iter("h1", "h2"), None) is not None
        return is_page or len(" ".join(box.text_content().split())) > _PAGER_CHARS

    letters = cache(unlinked_letters)

    def around(link: HtmlElement) -> HtmlElement | None:
        found = None
        for box in chain([link], link.iterancestors()):
            if is_too_large(box):
                return None if box.tag in ("h1", "h2") else found  # A headline may link to its own page.
            if letters(box) > _PAGER_LETTERS:
                return None if found is link else found
            found = box
        return found

    return {box for box in map(around, links) if box is not None}


def continues(pages: Sequence[Article], page: Article, link: NextPage) -> bool:
    """Whether `page` is more of the article. It may be another post, or the same text above other comments."""
    seen = {line for each in pages for line in each.text.splitlines()}
    headlines = {_letters(each.facts.title) for each in (*pages, page) if each.facts.title}
    is_new = any(line not in seen and _letters(line) not in headlines for line in page.text.splitlines())
    return is_new and (link.is_sure or _has_same_title(pages[0], page))


def _has_same_title(article: Article, page: Article) -> bool:
    """Compares titles without their page numbers. "Part 1" and "Part 2" are two posts."""
    first, later = (_NUMBER_IN_TITLE.sub("", (each.facts.title or "").casefold()) for each in (article, page))
    return first in later and not later.partition(first or " ")[2][:1].isdigit() if first else not later


def join_pages(pages: Sequence[Draft], text_format: TextFormat) -> Draft:
    """Joins the pages' blocks, without the headline and the long paragraphs that a later page repeats."""
    first = pages[0]
    seen: set[str] = set()
    texts = []
    for page in pages:
        blocks = page.blocks if page is first else _without_headline(page, first, text_format)
        # A list is a repeat only as a whole.
        parts = [list(part) for _, part in groupby(blocks, lambda block: block.box.list_box or block)]
        written = [write(part, text_format, page.base_url) for part in parts]
        kept = (part for part, text in zip(parts, written, strict=True) if text not in seen or any(map(is_data, part)))
        texts.append(write(list(chain(*kept)), text_format, page.base_url) if page.blocks else page.article.text)
        seen.update(text for text in written if len(text) >= _REPEAT_CHARS)
    text = "\n\n".join(filter(None, texts))
    article = replace(first.article, text=text, partial=pages[-1].article.partial)
    shown = [block for page in pages for block in page.shown]
    return replace(first, article=article, text=without_images(text), blocks=(), shown=shown, is_first_page=False)


def _without_headline(page: Draft, first: Draft, text_format: TextFormat) -> Sequence[Block]:
    if not page.blocks or is_data(top := page.blocks[0]):
        return page.blocks
    titles = [first.article.facts.title, page.article.facts.title]
    if first.evidence and first.evidence.body.headline is not None:
        titles.append(first.evidence.page.blocks[first.evidence.body.headline].text)
    is_repeat = top.text == first.blocks[0].text or _letters(top.text) in {_letters(each) for each in titles if each}
    is_headline = is_repeat or (top.box.tag == "h1" and text_format is TextFormat.MARKDOWN)
    return page.blocks[1:] if is_headline else page.blocks


def _letters(text: str) -> str:
    return re.sub(r"[\W\d]+", "", text).casefold()
