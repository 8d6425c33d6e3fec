"""The first and last pieces of an article. They are often short, and an extractor takes them for furniture."""

from collections import Counter
from itertools import takewhile

from feedmill.articles.choosing.measures import SENTENCE_ENDS, chars, holds, prose
from feedmill.articles.page import Page
from feedmill.text.blocks import HEADINGS, Block, Box, Kind

_WRITING_TAGS = HEADINGS | {"blockquote", "dd", "dl", "dt", "li", "ol", "p", "pre", "table", "tbody", "tr", "ul"}
_MAX_NESTING = 12


def short_edges(page: Page, places: list[int]) -> list[int]:
    """Lines, lists and headings that run on from the first and last paragraphs, in the same box."""
    homes = {place: _written_in(page.blocks[place]) for place in places}
    sizes: Counter[Box | None] = Counter()
    for place, box in homes.items():
        sizes[box] += prose(page.blocks[place])
    home = max(sizes, key=sizes.__getitem__, default=None)
    if not home or not sizes[home]:
        return []
    paragraphs = [place for place in places if homes[place] is home and prose(page.blocks[place])]
    usual_class = page.blocks[paragraphs[-1]].box.attributes.get("class")

    def runs_on(place: int) -> bool:
        if place not in homes or _is_pointer(block := page.blocks[place]):
            return False
        is_alike = homes[place] is home and block.box.attributes.get("class") in (None, usual_class)
        return is_alike or block.kind in (Kind.CODE, Kind.ROW)

    def leads_in(place: int) -> bool:
        """A short line up there is more often a byline."""
        return runs_on(place) and (page.blocks[place].kind is not Kind.PARAGRAPH or bool(page.blocks[place].bullet))

    ending = list(takewhile(runs_on, range(paragraphs[-1] + 1, home.end)))
    while ending and (page.blocks[ending[-1]].kind is Kind.HEADING or page.blocks[ending[-1]].text.endswith(":")):
        ending.pop()
    return [*takewhile(leads_in, reversed(range(home.start, paragraphs[0]))), *ending]


def paragraphs_beside(page: Page, places: list[int], core: Box, headline: int | None) -> list[int]:
    """Bare paragraphs that share a box with the headline and the main text."""
    if not core.parent or not holds(core.parent, headline):
        return []
    beside = (place for place in places if page.blocks[place].box.parent is core.parent and prose(page.blocks[place]))
    return [place for place in beside if page.blocks[place].box.tag == "p" and not page.blocks[place].box.attributes]


def _written_in(block: Block) -> Box | None:
    """The box around it, past the tags that an author writes."""
    box: Box | None = block.box
    for _ in range(_MAX_NESTING):
        if not box or box.tag not in _WRITING_TAGS:
            break
        box = box.parent
    return None if box is block.box else box


def _is_pointer(block: Block) -> bool:
    """It is there for its link. A sentence or a list item may have one among its words."""
    if not block.linked or block.text.endswith(SENTENCE_ENDS):
        return block.linked > 0.8 * chars(block)
    last = next(run for run in reversed(block.runs) if run.text.strip())
    return not block.bullet or last.link is not None
