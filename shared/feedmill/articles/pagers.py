"""Finding the next page of an article, which the next post is not.

A page's address is the first page's with a number added or changed. Blogs mark the next post `rel="next"` too, so
that alone tells nothing.
"""

import re
from html import unescape
from urllib.parse import unquote

from lxml.html import HtmlElement

from feedmill.articles.follow import base_of, html_of, tree_of, unlinked_letters
from feedmill.articles.joining import PAGE_WORD
from feedmill.articles.model import NextPage
from feedmill.urls import have_same_host, is_web_url, page_of, resolve, without_login

_ENDING = r"(?:\.[a-z]{3,5})?(?=$|[?&])"
_NAMED_NUMBER = re.compile(rf"(?<!comment)[-_/,.?&]{PAGE_WORD}[-_/=]?(\d{{1,3}})(?=$|[?&.])")
_BARE_NUMBER = re.compile(rf"(/|[-_,.~]p?|/p|[?&][a-z_]{{1,12}}=)(\d{{1,3}})(?={_ENDING})")
_LABEL = re.compile(rf"\W*(?:{PAGE_WORD}|第)?\W*(\d{{1,3}})\W*(?:页|頁|ページ目?)?\W*", re.IGNORECASE)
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


def read_pager(html: str, url: str, first_url: str, number: int) -> tuple[str, NextPage | None]:
    """For page `number` of the article at `first_url`: its markup without the pager, and the page after it."""
    if number == 1 and not _may_have_a_second(html, url):
        return html, None
    root, first = tree_of(html), _address(first_url)
    base = base_of(root, url)
    name = _name(_stems(first))
    pages: list[NextPage] = []
    pager: list[HtmlElement] = []
    for element in root.xpath("//a[@href] | //link[@rel='next'][@href]"):
        written = element.get("href").strip()
        if not (_SMALL_NUMBER.search(written) or name in written.lower() or element.get("rel") or written[:1] in ".?"):
            continue
        link = without_login(resolve(base, written)).partition("#")[0]
        if not is_web_url(link) or not have_same_host(link, first_url):
            continue
        index, is_sure = _place(_address(link), first, element, number)
        if index == number + 1 and _address(link) != _address(url):
            pages.append(NextPage(link, is_sure))
        if index and not written.startswith("#"):
            pager.append(element)
    if number == 1 and not pages:
        return html, None
    for box in {box for box in map(_pager_around, pager) if box is not None}:
        box.drop_tree()
    return html_of(root), max(pages, key=lambda page: page.is_sure, default=None)


def _may_have_a_second(html: str, url: str) -> bool:
    """Spares nearly every page a second parse, which would double its cost."""
    stems = _stems(_address(url))
    name = _name(stems)
    written = [unescape(link) for link in _HREF_WITH_A_TWO.findall(html) if _TWO.search(link) or link[-6:] == "page=1"]
    near = {link for link in written if not link.startswith(("/", "http")) or name in unquote(link).lower()}
    links = (_address(resolve(url, link)) for link in near)
    is_numbered = any(_without(found, link) in stems for link in links for found in _numbers(link))
    return is_numbered or (">2</a>" in html and bool(_NEXT_IS_TWO.search(html)))


def _stems(first: str) -> set[str]:
    """The first page's address, with and without its number."""
    return {first, *(_without(found, first) for found in _numbers(first) if int(found.groups()[-1]) <= 1)}


def _name(stems: set[str]) -> str:
    """The end of the path, which every page of the article has. At the root of a site there is none."""
    return min(stems, key=len).partition("?")[0].partition("/")[2].rpartition("/")[2]


def _place(link: str, first: str, element: HtmlElement, number: int) -> tuple[int | None, bool]:
    """Which page of the article a link on page `number` leads to, if any, and whether that is beyond doubt."""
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


def _pager_around(link: HtmlElement) -> HtmlElement | None:
    """The largest element around it that holds only links and labels. A headline may link to its own page."""
    found = None
    for box in (link, *link.iterancestors()):
        if box.tag in ("h1", "h2") or box.xpath(".//h1 | .//h2"):
            return None if box.tag in ("h1", "h2") else found
        if box.tag in ("body", "head") or len(" ".join(box.text_content().split())) > _PAGER_CHARS:
            break
        if unlinked_letters(box) > _PAGER_LETTERS:
            return None if found is link else found
        found = box
    return found
