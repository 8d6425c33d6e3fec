"""What interrupts an article's paragraphs: captions, teasers, pitches and labels. Each is known by its shape."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

from feedmill.articles.choosing.flow import WRITING_TAGS, Flow
from feedmill.articles.choosing.links import is_all_link, is_other_story, makes_an_offer, names_a_page
from feedmill.articles.choosing.measures import DATA_KINDS, SENTENCE_ENDS, Tally, chars, holds, is_sentence
from feedmill.articles.page import Page
from feedmill.text.blocks import Block, Box, Kind

_MAX_CHARS_PER_TEASER = 400
_MAX_CHARS_PER_PICTURE = 350
_MAX_CAPTION_BLOCKS = 2
_MAX_NOTICE_CHARS = 600
_MAX_FORM_CHARS = 2500
_MAX_LABEL_CHARS = 40
_MAX_LISTED_STORIES = 6
_MAX_POINTER_SHARE = 1 / 3
# Too loose to condemn a box anywhere on a page, but telling between an article's paragraphs.
_NAMES = {
    *("ad", "advertising", "banner", "job", "jobs", "placeholder", "pullquote", "teaser", "toc", "visually"),
    *("gallery", "player", "slideshow", "video"),
}
_FORMULA = re.compile(r"[$=\\]")


def without_insets(page: Page, places: list[int], flow: Flow, headline: int | None) -> list[int]:
    shapes = _Shapes(page, places, flow)
    dropped = set(_pointers(page, [place for place in places if holds(flow.box, place)]))
    end = 0
    for box in page.boxes:
        if box.start >= end and box.start < flow.box.end and shapes.stands_apart(box) and not holds(box, headline):
            invites = shapes.is_teaser(box) or shapes.is_pitch(box)
            if invites or shapes.is_caption(box) or shapes.is_label(box):
                is_titled = invites and box.start and _is_short_heading(page.blocks[box.start - 1])
                dropped.update(range(box.start - bool(is_titled), end := box.end))
    return [place for place in places if place not in dropped]


class _Shapes:
    """What each box holds besides the article's own blocks."""

    def __init__(self, page: Page, places: list[int], flow: Flow) -> None:
        others = [place for place in places if place not in flow.places]
        self._page, self._flow = page, flow
        self._own = Tally(page, flow.places, bool)
        self._chars = Tally(page, others, chars)
        self._blocks = Tally(page, others, bool)
        self._data = Tally(
            page, others, lambda block: block.kind in DATA_KINDS or (block.box.quotes > 0 and not block.linked)
        )
        self._stories = Tally(
            page,
            others,
            lambda block: (
                names_a_page(block) and (is_all_link(block) or not block.bullet or block.kind is Kind.HEADING)
            ),
        )
        self._outline = Tally(page, others, lambda block: block.kind is Kind.HEADING or bool(block.bullet))
        self._sentences = Tally(
            page, others, lambda block: block.box.tag == "p" and flow.looks_alike(block) and is_sentence(block)
        )
        self._offers = Tally(
            page, range(flow.box.end), lambda block: block.box.tag in ("button", "label") or makes_an_offer(block)
        )
        self._pictures = _counted(page, (media.box for media in page.media))
        self._fields = _counted(page, page.email_boxes)

    def stands_apart(self, box: Box) -> bool:
        """Code, tables and quotations are the article's, whatever box they come in."""
        return bool(self._chars[box]) and not (self._own[box] or self._data[box] or box.tag in WRITING_TAGS)

    def is_teaser(self, box: Box) -> bool:
        """Linked headlines, each with a few lines at most."""
        return self._chars[box] <= _MAX_CHARS_PER_TEASER * self._stories[box]

    def is_pitch(self, box: Box) -> bool:
        """It asks for an address, a click or consent."""
        return self._chars[box] <= (
            _MAX_FORM_CHARS if self._fields[box] else _MAX_NOTICE_CHARS if self._offers[box] else 0
        )

    def is_caption(self, box: Box) -> bool:
        """A few lines for each picture or player. A section with a picture has a heading, a list or paragraphs."""
        is_section = self._outline[box] or (
            self._sentences[box] and self._blocks[box] > _MAX_CAPTION_BLOCKS * self._pictures[box]
        )
        return not is_section and self._chars[box] <= _MAX_CHARS_PER_PICTURE * self._pictures[box]

    def is_label(self, box: Box) -> bool:
        if box.start < self._flow.box.start or not box.parent:
            return False
        if not _NAMES.isdisjoint(self._page.names[box]):
            return self._chars[box] <= _MAX_NOTICE_CHARS
        is_short = self._own[box.parent] > 0 and self._chars[box] <= _MAX_LABEL_CHARS
        return is_short and all(map(_is_bare_words, self._page.blocks[box.start : box.end]))


def _counted(page: Page, boxes: Iterable[Box]) -> Counter[Box | None]:
    """How many of the boxes each box is or holds."""
    counts: Counter[Box | None] = Counter(boxes)
    for box in reversed(page.boxes) if counts else ():
        if box in counts:
            counts[box.parent] += counts[box]
    return counts


def _is_bare_words(block: Block) -> bool:
    """Not a sentence, a formula or a bold line that serves as a heading."""
    is_writing = block.text.endswith((*SENTENCE_ENDS, ":")) or _FORMULA.search(block.text) or block.runs[0].style
    return block.box.tag == "div" and not block.box.indent and not is_writing


def _is_short_heading(block: Block) -> bool:
    return block.kind is Kind.HEADING and chars(block) <= _MAX_LABEL_CHARS


def _pointers(page: Page, places: list[int]) -> list[int]:
    """Links to the site's other stories, set as the article's own lines. Where there are many, they are the story."""
    runs = groupby(places, lambda place: is_other_story(page.blocks[place], page))
    found = [place for are_stories, run in runs if are_stories for place in _pointers_in(page, list(run))]
    return found if len(found) <= _MAX_POINTER_SHARE * len(places) else []


def _pointers_in(page: Page, run: list[int]) -> Iterator[int]:
    """A linked heading may head a section, and a list that a sentence introduces is the author's."""
    before = page.blocks[run[0] - 1]
    is_introduced = before.text.endswith(":") and chars(before) > _MAX_LABEL_CHARS / 2
    for place in run:
        block = page.blocks[place]
        if items := block.box.list_box:
            is_pointer = (
                run[0] <= items.start
                and items.end <= run[-1] + 1
                and len(run) <= _MAX_LISTED_STORIES
                and not is_introduced
            )
        else:
            is_pointer = (len(run) > 1 or not is_all_link(block)) if block.kind is Kind.HEADING else not is_introduced
        if is_pointer:
            yield place
