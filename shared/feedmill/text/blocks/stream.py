"""Parses HTML as a stream of elements, and hands each to the opener of its tag."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping
from functools import partial
from typing import Any, ClassVar

from lxml import etree

from feedmill.settings import MAX_HTML_DEPTH, MAX_HTML_ELEMENTS
from feedmill.text.blocks.code import is_token
from feedmill.text.blocks.element_roles import Sign, inline_sign
from feedmill.text.blocks.formulas import is_second_copy
from feedmill.text.blocks.line import LineBuilder
from feedmill.text.blocks.model import Attributes, Node

Closer = Callable[[], None] | None
Opener = Callable[[Any, str, Attributes], Closer]

_NO_ATTRIBUTES: Attributes = {}  # lxml's own empty mapping is slow to ask.
_MAX_NODE_DEPTH = 100


class TooDeep(Exception):
    """Elements nest further than we follow."""


class TooManyElements(Exception):
    """There are more elements than we keep in memory."""


class ElementStream(ABC):
    """Receives the events of lxml's parser."""

    openers: ClassVar[Mapping[str, Opener]]

    def __init__(self) -> None:
        self._line = LineBuilder()
        self._chars = self._line.chars
        self.data = self._chars.append
        self._openers = self.openers  # A class's attribute takes longer to find.
        self._closers: list[Closer] = []
        self._elements = 0
        self._nodes: list[Node] = []
        self._unseen_until: Container[str] | None = None
        self._unseen_from = 0

    @abstractmethod
    def open_meaning(self, tag: str, attributes: Attributes, sign: Sign) -> Closer:
        """Opens an element whose attributes say more than its tag."""

    def read(self, html: str) -> None:
        parser = etree.HTMLParser(target=self, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
        etree.fromstring(html.encode(errors="replace"), parser)

    def start(self, tag: str, attributes: Attributes) -> None:
        closers = self._closers
        self._elements = elements = self._elements + 1
        if elements > MAX_HTML_ELEMENTS or len(closers) >= MAX_HTML_DEPTH:
            raise TooManyElements if elements > MAX_HTML_ELEMENTS else TooDeep
        if self._unseen_until is not None:
            if tag not in self._unseen_until:
                closers.append(None)
                return
            self._end_unseen()
        if type(attributes) is not dict:
            attributes = _NO_ATTRIBUTES
        if self._nodes:
            closers.append(self._open_node(tag, attributes))
        elif opener := self._openers.get(tag):
            closers.append(opener(self, tag, attributes))
        elif attributes and (sign := inline_sign(attributes)):
            closers.append(self.open_meaning(tag, attributes, sign))
        else:
            closers.append(None)

    def end(self, tag: str) -> None:
        if closer := self._closers.pop():
            closer()

    def skip(self, until: Container[str] = ()) -> Closer:
        """Leaves out the element, up to a tag that shows that it was left open by mistake."""
        self._unseen_until, self._unseen_from = until, len(self._chars)
        return self._end_unseen

    def take_unseen(self) -> str:
        """Ends a `skip`, and gives the text that it left out."""
        text = "".join(self._chars[self._unseen_from :])
        self._end_unseen()
        return text

    def _end_unseen(self) -> None:
        if self._unseen_until is not None:
            self._unseen_until = None
            del self._chars[self._unseen_from :]

    def gather(self, tag: str, attributes: Attributes, use: Callable[[Node], None]) -> Closer:
        """Builds the element's tree, for use at its end."""
        self._line.end_run()
        self._nodes.append(node := Node(tag, attributes, []))
        return both(partial(use, node), self._close_node)

    def _open_node(self, tag: str, attributes: Attributes) -> Closer:
        nodes = self._nodes
        if len(nodes) >= _MAX_NODE_DEPTH or (
            tag == "span" and nodes[0].tag in ("pre", "table") and is_token(attributes)
        ):
            return None
        if is_second_copy(attributes, nodes[-1]):
            return self.skip()
        children = self._nodes[-1].children
        children += self._chars
        self._chars.clear()
        children.append(node := Node(tag, attributes, []))
        self._nodes.append(node)
        return self._close_node

    def _close_node(self) -> None:
        self._nodes.pop().children += self._chars
        self._chars.clear()


def both(outer: Closer, inner: Callable[[], object] | None) -> Closer:
    def close() -> None:
        for closer in (inner, outer):
            if closer:
                closer()

    return close
