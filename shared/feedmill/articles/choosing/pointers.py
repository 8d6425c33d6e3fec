"""Links to the site's other stories that are set as the article's own lines."""

from itertools import groupby

from feedmill.articles.choosing.links import is_all_link, is_other_story
from feedmill.articles.choosing.measures import COLONS, chars
from feedmill.articles.page import Page
from feedmill.text.blocks import Block, Kind

_MAX_SHARE = 1 / 3
_MAX_LISTED_STORIES = 6
_MAX_LABEL_CHARS = 20


def without_pointers(page: Page, places: list[int]) -> list[int]:
    """Where there are many, they are the story."""
    found: set[int] = set()
    for are_stories, same in groupby(places, lambda place: is_other_story(page.blocks[place], page)):
        run = list(same)
        if are_stories and not _introduces(page.blocks[run[0] - 1]):
            found.update(place for place in run if _is_pointer(page.blocks[place], run))
    return places if len(found) > _MAX_SHARE * len(places) else [place for place in places if place not in found]


def _introduces(block: Block) -> bool:
    """What a sentence leads up to is the author's."""
    return block.text.endswith(COLONS) and chars(block) > _MAX_LABEL_CHARS


def _is_pointer(block: Block, run: list[int]) -> bool:
    """A linked sentence is the author's. So is one linked heading, or a linked item among plain ones."""
    if items := block.box.list_box:
        return run[0] <= items.start and items.end <= run[-1] + 1 and len(run) <= _MAX_LISTED_STORIES
    if block.kind is Kind.HEADING:
        return len(run) > 1 or not is_all_link(block)
    return not (is_all_link(block) and block.text.endswith((".", "。")))
