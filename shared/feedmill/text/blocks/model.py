"""The records that HTML is read into. A page makes thousands, and a frozen class takes three times as long to fill."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

Attributes = Mapping[str, str]

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
BOXES = HEADINGS | {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog"),
    *("div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "li"),
    *("main", "menu", "nav", "ol", "p", "pre", "section", "summary", "table", "td", "th", "tr", "ul"),
}
UNSEEN = frozenset(
    {
        *("annotation", "audio", "canvas", "iframe", "noembed", "noframes", "rp", "rt"),
        *("script", "select", "style", "svg", "template", "textarea", "title", "video"),
    }
)
# Stands for a `<br>`, since a line break in the source is only a space.
BREAK = "\u2028"
# The style of a run whose signs are the same in both formats: a formula, or the tildes around struck-out words.
VERBATIM = "verbatim"


class BlockKind(Enum):
    PARAGRAPH = auto()
    HEADING = auto()
    ROW = auto()
    CODE = auto()
    IMAGE = auto()
    """Never read, only put in for markdown. Its one run has the description and the address."""


@dataclass(slots=True)
class Run:
    """Characters that share one link and one style. The style is its markdown sign, or `VERBATIM`."""

    text: str
    link: str | None = None
    style: str = ""


@dataclass(slots=True, eq=False)
class Box:
    """A block-level element. It holds `blocks[start:end]`."""

    tag: str
    attributes: Attributes
    parent: "Box | None"
    start: int
    end: int = 0
    indent: str = ""
    quotes: int = 0
    list_box: "Box | None" = None
    """The outermost list that it is in."""
    next_number: int = 1

    def outwards(self) -> Iterator["Box"]:
        """Yields the box, and then each box around it."""
        box: Box | None = self
        while box:
            yield box
            box = box.parent


@dataclass(slots=True, eq=False)
class Block:
    kind: BlockKind
    text: str
    runs: list[Run]
    box: Box
    linked: int
    """How many of its characters are in links."""
    bullet: str = ""
    cells: Sequence[list[Run]] = ()
    language: str = ""
    """Of code."""

    @property
    def unlinked_text(self) -> str:
        return "".join([run.text for run in self.runs if run.link is None])

    @property
    def closing_link(self) -> str | None:
        """The link on its last words, if they have one."""
        return next((run.link for run in reversed(self.runs) if any(map(str.isalnum, run.text))), None)


@dataclass(slots=True, eq=False)
class Media:
    """An image, a player or a frame."""

    tag: str
    """`img`, `video`, `audio` or `iframe`."""
    attributes: Attributes
    index: int
    """How many blocks end before it."""
    parent: Box
    """The box that it is in, which may hold no text."""
    is_in_block: bool = False
    """The block at its index began before it, with words or a bullet."""

    @property
    def box(self) -> Box:
        """The smallest box around it that holds text."""
        box = self.parent
        while box.parent and box.start == box.end:
            box = box.parent
        return box


@dataclass(slots=True, eq=False)
class Node:
    tag: str
    attributes: Attributes
    children: list["Node | str"]

    @property
    def classes(self) -> list[str]:
        return self.attributes.get("class", "").split()

    @property
    def elements(self) -> list["Node"]:
        return [child for child in self.children if isinstance(child, Node)]

    @property
    def text(self) -> str:
        return "".join([child if isinstance(child, str) else child.text for child in self.children])

    def walk(self) -> Iterator["Node"]:
        """Yields the node and all below it, in page order."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.elements)
