"""Text that a page shows more than once."""

from feedmill.articles.choosing.measures import chars, is_data
from feedmill.articles.page import Page
from feedmill.text.blocks import Block, Box

LEAST_SENTENCE_CHARS = 40


def without_repeats(page: Page, places: list[int], least_chars: int = 0) -> list[int]:
    """A template repeats a label in each card, or a paragraph for each screen size. An author's refrain stays."""
    first: dict[str, Box | None] = {}

    def is_repeat(block: Block) -> bool:
        if is_data(block) or chars(block) < least_chars:
            return False
        is_bare_item = block.box.tag == "li" and not block.box.attributes and not block.linked
        around = block.box.list_box.parent if block.box.list_box and is_bare_item else block.box.parent
        return first.setdefault(block.text, around) is not around

    return [place for place in places if not is_repeat(page.blocks[place])]
