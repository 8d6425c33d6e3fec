"""Finds the link that the rule `follow` names, in a feed's item or on a page."""

from lxml import etree
from lxml.html import HtmlElement, HTMLParser, defs

from feedmill.urls import is_web_url, resolve, without_login

_LABEL_LETTERS = 30
_ADDRESSES = "descendant-or-self::*/@href | self::meta/@content | @src | @data"


def tree_of(html: str) -> HtmlElement:
    """Parses HTML. Empty markup has a root too, and what follows `</html>` comes inside it."""
    parser = HTMLParser(encoding="utf-8", huge_tree=True)
    root: HtmlElement | None = etree.fromstring(html.encode(errors="replace"), parser)
    if root is None:
        return parser.makeelement("html")
    root.extend(list(root.itersiblings("*")))
    return root


def html_of(root: HtmlElement) -> str:
    return etree.tostring(root, method="html", encoding="unicode")


def base_of(root: HtmlElement, url: str) -> str:
    return resolve(url, next(iter(root.xpath("//base/@href")), ""))


def unlinked_letters(element: HtmlElement) -> int:
    return sum(map(str.isalpha, "".join(element.xpath(".//text()[not(ancestor::a)]"))))


def own_address(html: str) -> str:
    """Returns the URL that a page gives as its own, or an empty string."""
    found = _selected(tree_of(html), 'link[rel="canonical"], meta[property="og:url"]', "")
    return found[0] if found else ""


def link_on_page(html: str, selector: str, url: str) -> str | None:
    found = _selected(tree_of(html), selector, url)
    return found[0] if found else None


def link_in_body(html: str, selector: str, url: str) -> tuple[str, str] | None:
    """Returns the link, and the body without the aggregator's line that holds it."""
    root = tree_of(html)
    if not (found := _selected(root, selector, url)):
        return None
    link, element = found
    for layout in element.iterancestors("td", "tr", "table"):
        layout.tag = "div"
    _drop_line(element)
    return link, html_of(root)


def _selected(root: HtmlElement, selector: str, url: str) -> tuple[str, HtmlElement] | None:
    base = base_of(root, url)
    for element in root.cssselect(selector):
        for written in filter(None, map(str.strip, element.xpath(_ADDRESSES))):
            if is_web_url(link := without_login(resolve(base, written))):
                return link, element
    return None


def _drop_line(element: HtmlElement) -> None:
    """Removes the line that holds the link, unless it is a sentence. The line is all that follows the last block."""
    box = next(element.iterancestors("body", *defs.block_tags), None)
    if box is None:
        return
    last_block = next(box.iterchildren(*defs.block_tags, reversed=True), None)
    line = list(box if last_block is None else last_block.itersiblings())
    opening = (box.text if last_block is None else last_block.tail) or ""
    loose = opening + "".join(each.tail or "" for each in line)
    letters = sum(map(str.isalpha, loose)) + sum(unlinked_letters(each) for each in line if isinstance(each.tag, str))
    if letters >= _LABEL_LETTERS or {element, *element.iterancestors()}.isdisjoint(line):
        return
    for each in line:
        box.remove(each)
    if last_block is None:
        box.text = None
    else:
        last_block.tail = None
