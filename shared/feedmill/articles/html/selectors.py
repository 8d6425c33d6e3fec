"""Applies the rules `select` and `drop` to a page, and chooses its text with or without them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from lxml import etree

from feedmill.articles.html.body.find import Body, find_body
from feedmill.articles.html.body.measures import find_headline
from feedmill.articles.html.page import Page, PageReader
from feedmill.articles.model import FeedHints
from feedmill.model import Extractor
from feedmill.rules.values import PageRules
from feedmill.settings import MAX_HTML_DEPTH
from feedmill.text.blocks.model import BOXES, BREAK, UNSEEN, Block, Box

Element = etree._Element

# With room for the `<div>` around an inline element that is selected.
_MAX_DEPTH = MAX_HTML_DEPTH - 2


@dataclass(frozen=True)
class TreeReading:
    page: Page
    steps: dict[Block, int]
    """The step through the tree at which each block ended. It is the same in every reading of one tree."""
    elements: dict[Box, Element]


@dataclass(frozen=True)
class Tree:
    roots: list[Element]
    """What follows `</html>` gets a root of its own."""

    def matches(self, *selectors: str) -> set[Element]:
        return {found for root in self.roots for css in selectors for found in root.cssselect(css, translator="html")}

    def read(self, dropped: Collection[Element] = (), selected: Collection[Element] | None = None) -> TreeReading:
        """Reads all but what is dropped, or only what is selected, within the lists, quotes and tables around it."""
        walk = _TreeWalk(dropped, selected)
        steps: dict[Block, int] = {}
        for step, (event, element) in enumerate(self._events()):
            (walk.start if event == "start" else walk.end)(element)
            for block in walk.reader.blocks[-1:]:
                steps.setdefault(block, step)
        return TreeReading(walk.reader.page(), steps, walk.elements)

    def _events(self) -> Iterator[tuple[str, Element]]:
        for root in self.roots:
            yield from etree.iterwalk(root, ("start", "end"))


def parse_tree(source: str) -> Tree:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    root: Element | None = etree.fromstring(source.encode(errors="replace"), parser)
    return Tree([] if root is None else [root, *root.itersiblings("*")])


class _TreeWalk:
    """Tells a reader of the elements and the text that the rules leave."""

    def __init__(self, dropped: Collection[Element], selected: Collection[Element] | None) -> None:
        self.reader = PageReader(skips_menus=selected is None)
        self.elements: dict[Box, Element] = {}
        self._dropped, self._selected = dropped, selected
        self._around = _ancestors(selected or ())
        self._told: list[list[str]] = []
        self._in_dropped: Element | None = None
        self._in_selected: Element | None = None

    def start(self, element: Element) -> None:
        tags = self._tags_for(element)
        self._told.append(tags if len(self._told) < _MAX_DEPTH else [])
        for tag in self._told[-1]:
            self.reader.start(tag, dict(element.items()) if tag == element.tag else {})
            self.elements.setdefault(self.reader.box, element)
        if tags and not self._told[-1] and tags[0] in BOXES:
            self._add(BREAK * 2)
        self._add(element.text if self._told[-1] or element.tag not in UNSEEN else None)

    def end(self, element: Element) -> None:
        for tag in reversed(self._told.pop()):
            self.reader.end(tag)
        if element is self._in_dropped:
            self._in_dropped = None
        if element is self._in_selected:
            self._in_selected = None
        self._add(element.tail)
        if not self._told:
            self.reader.close()

    def _tags_for(self, element: Element) -> list[str]:
        tag = str(element.tag)
        if self._in_dropped is not None:
            return []
        if element in self._dropped:
            self._in_dropped = element
            return [tag] if tag in BOXES else []  # Empty, it still parts two paragraphs or holds a column's place.
        if self._selected is None or self._in_selected is not None:
            return [tag]
        if element in self._selected:
            self._in_selected = element
            return [tag] if tag in BOXES else ["div", tag]
        return [tag] if tag in BOXES and element in self._around else []

    def _add(self, text: str | None) -> None:
        if text and self._in_dropped is None and (self._selected is None or self._in_selected is not None):
            self.reader.data(text)


def _ancestors(elements: Iterable[Element]) -> set[Element]:
    found: set[Element] = set()
    for element in elements:
        for outer in element.iterancestors():
            if outer in found:
                break
            found.add(outer)
    return found


@dataclass(frozen=True)
class ChosenText:
    page: Page
    body: Body
    is_given: bool = False
    """By `select` or by the page's data. Every image in it belongs to the text."""

    @property
    def blocks(self) -> list[Block]:
        return [self.page.blocks[index] for index in self.body.indexes]


def found_choice(page: Page, hints: FeedHints, rules: PageRules) -> ChosenText:
    return ChosenText(page, find_body(page, hints, rules.settings) if page.blocks else Body([], None, Extractor.NONE))


def ruled_choice(tree: Tree, whole: Page, hints: FeedHints, rules: PageRules) -> tuple[ChosenText, TreeReading]:
    """Chooses the text by `select` and `drop`.

    A `select` that gives no text has missed, and the text is found as usual.
    """
    dropped = tree.matches(*rules.drop)
    if rules.select and (reading := tree.read(dropped, tree.matches(rules.select))).page.blocks:
        return given_choice(whole, reading.page, hints, Extractor.HTML_PARSER), reading
    reading = tree.read(dropped)
    return found_choice(reading.page, hints, rules), reading


def given_choice(whole: Page, text: Page, hints: FeedHints, extractor: Extractor) -> ChosenText:
    """Takes all of `text` as the article. It goes after the page's own blocks, so that their headline still counts."""
    first = len(whole.blocks)
    media = [replace(media, index=first + media.index) for media in text.media]
    page = replace(whole, blocks=whole.blocks + text.blocks, names={**whole.names, **text.names}, media=media)
    headline = find_headline(whole.blocks, hints.title)
    return ChosenText(page, Body(list(range(first, len(page.blocks))), headline, extractor), is_given=True)
