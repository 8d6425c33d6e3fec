"""A page's text, as the user's selectors or our own choosing give it."""

from dataclasses import dataclass, replace

from feedmill.articles.choosing.body import Body, find_body
from feedmill.articles.choosing.measures import find_headline
from feedmill.articles.page import Page
from feedmill.articles.selecting import Reading, Tree
from feedmill.articles.witness import Witness
from feedmill.model import Extractor
from feedmill.rules.values import PageRules
from feedmill.text.blocks import Block


@dataclass(frozen=True)
class Choice:
    page: Page
    body: Body
    is_given: bool = False
    """By `select` or by the page's data. Every image in it belongs to the text."""

    @property
    def blocks(self) -> list[Block]:
        return [self.page.blocks[place] for place in self.body.places]


def found_choice(page: Page, witness: Witness, rules: PageRules) -> Choice:
    return Choice(page, find_body(page, witness, rules.settings) if page.blocks else Body([], None, Extractor.NONE))


def ruled_choice(tree: Tree, whole: Page, witness: Witness, rules: PageRules) -> tuple[Choice, Reading]:
    """A `select` that gives no text has missed, and the text is found as usual."""
    dropped = tree.matches(*rules.drop)
    if rules.select and (reading := tree.read(dropped, tree.matches(rules.select))).page.blocks:
        return given_choice(whole, reading.page, witness, Extractor.HTML_PARSER), reading
    reading = tree.read(dropped)
    return found_choice(reading.page, witness, rules), reading


def given_choice(whole: Page, text: Page, witness: Witness, extractor: Extractor) -> Choice:
    """The text is put after the page's own blocks. Their headline speaks for it, and no box of theirs against it."""
    first = len(whole.blocks)
    media = [replace(media, place=first + media.place) for media in text.media]
    page = replace(whole, blocks=whole.blocks + text.blocks, names={**whole.names, **text.names}, media=media)
    headline = find_headline(whole.blocks, witness.title)
    return Choice(page, Body(list(range(first, len(page.blocks))), headline, extractor), is_given=True)
