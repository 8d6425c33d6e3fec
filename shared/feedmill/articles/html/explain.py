"""Lists each block of a page as kept or dropped, with a selector that a rule could use for it."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from feedmill.articles.html.page import parse
from feedmill.articles.html.selectors import Element, TreeReading, parse_tree, ruled_choice
from feedmill.articles.model import FeedHints
from feedmill.rules.values import PageRules
from feedmill.text.blocks import HEADINGS, Block, TooManyElements

_LANDMARKS = {"article", "aside", "body", "figure", "footer", "form", "header", "html", "main", "nav"}
# One that needs no escaping, in CSS or in TOML.
_NAME = re.compile(r"-?[^\W\d][\w-]{0,60}")
_SERIAL = re.compile(r"\d\d")
_MAX_STEPS = 3
_MAX_SEARCHED_STEPS = 20
_MAX_CLASSES = 20


@dataclass(frozen=True)
class ExplainedBlock:
    text: str
    is_kept: bool
    selector: str


def explain(source: str, hints: FeedHints, rules: PageRules) -> list[ExplainedBlock]:
    """Returns the page's blocks, in order."""
    try:
        whole = parse(source)
    except TooManyElements:
        return []
    tree = parse_tree(source)
    choice, ruled = ruled_choice(tree, whole, hints, rules)
    uses = Counter(name for root in tree.roots for element in root.iter() for name in _classes(element))

    def by_step(reading: TreeReading, blocks: list[Block], *, is_kept: bool) -> dict[int, ExplainedBlock]:
        selectors = {box: _selector(reading.elements[box], uses) for box in {block.box for block in blocks}}
        return {reading.steps[block]: ExplainedBlock(block.text, is_kept, selectors[block.box]) for block in blocks}

    unruled = tree.read()
    found = by_step(unruled, unruled.page.blocks, is_kept=False) | by_step(ruled, choice.blocks, is_kept=True)
    return [found[step] for step in sorted(found)]


def _selector(element: Element, uses: Counter[str]) -> str:
    """Builds a selector from the nearest element with a name of its own, to fit the site's other pages too."""
    path: list[str] = []
    for outer in (element, *islice(element.iterancestors(), _MAX_SEARCHED_STEPS)):
        name = _own_name(outer, uses)
        path.insert(0, (str(outer.tag) if _NAME.fullmatch(str(outer.tag)) else "*") + name)
        if name or outer.tag in _LANDMARKS:
            break
    return " > ".join(path) if len(path) <= _MAX_STEPS else f"{path[0]} {path[-1]}"


def _own_name(element: Element, uses: Counter[str]) -> str:
    """Returns the element's rarest class, else its id. A name with a number in it is often made for one page."""
    if element.tag in ("body", "html"):
        return ""
    if classes := [name for name in _classes(element) if _NAME.fullmatch(name)]:
        return "." + min(classes, key=lambda name: (any(map(str.isdigit, name)), uses[name]))
    anchor = element.get("id", "")
    is_made_from_its_words = element.tag in HEADINGS or element.tag == "section"
    return f"#{anchor}" if _NAME.fullmatch(anchor) and not _SERIAL.search(anchor) and not is_made_from_its_words else ""


def _classes(element: Element) -> list[str]:
    """Splits the classes as cssselect does, which is not at a no-break space."""
    return re.findall(r"[^ \t\r\n]+", element.get("class", ""))[:_MAX_CLASSES]
