"""Finds a page's headline, by comparing the headings above its text with the titles in its head."""

import re
from collections.abc import Sequence
from html import unescape
from typing import NamedTuple

from feedmill.articles.facts.site_names import SiteNames
from feedmill.articles.html.body.measures import MAX_HEADLINE_CHARS, prose
from feedmill.articles.html.page import Page
from feedmill.text.blocks import Block, BlockKind
from feedmill.text.plain import one_line
from feedmill.text.similarity import TITLE_SEPARATOR, keywords, likeness, words

_SEPARATOR = re.compile(rf"{TITLE_SEPARATOR.pattern}|\s(?:«|::|//?)\s")
_KICKER_END = re.compile(rf"{_SEPARATOR.pattern}|: ")
_HOME = re.compile(r"(?:(?:https?:)?//[^/?#]+/?|/)(?:index\.\w+)?")
_LOGOS = {"logo", "brand", "branding"}
_TITLE_NAMES = {"title", "headline", "heading"}
_MAX_CHARS = 500
_MAX_TITLES = 6
_MAX_CANDIDATES = 60
_NEAR_BLOCKS = 15
_OPENING_BLOCKS = 12
_LEAST_UNRELATED_WORDS = 3
# The likeness to a title that an `h1` or the nearest heading needs, and that any other line needs.
_ALIKE, _SAME = 0.4, 0.8


class Headline(NamedTuple):
    text: str | None
    at: int | None = None
    """The index of its block, if the page shows it."""


def read_headline(page: Page, body: Sequence[int], site: SiteNames, guess: str = "") -> Headline:
    """Finds the headline over the blocks in `body`. `guess` is a title from elsewhere, such as a link's words."""
    titles = _titles(page, site)
    index = _find(page, body, site, titles, guess)
    if index is None:
        is_unlike_guess = titles and keywords(guess).isdisjoint(keywords(titles[0]))
        if not titles or (is_unlike_guess and _subject_lead(guess, titles, page, body) > 0):  # It is the site's title.
            return Headline(None)
        return Headline(max(re.split("[|｜]", titles[0]), key=len).strip())
    heading = one_line(page.blocks[index].text).removesuffix("¶").removesuffix(" #").strip()
    # A heading may begin with a kicker or a date, which only its styling sets apart.
    for rest in [*(title[cut.end() :] for title in titles for cut in _KICKER_END.finditer(title)), *titles]:
        kicker = heading.removesuffix(rest).rstrip()
        if kicker != heading and len(kicker) < 1.5 * len(rest) and kicker[-1:].isalnum() and len(words(rest)) > 3:
            return Headline(rest, index)
    return Headline(next((title for title in titles if words(title) == words(heading)), heading), index)


def _find(page: Page, body: Sequence[int], site: SiteNames, titles: list[str], guess: str) -> int | None:
    """Returns the heading most like a title, or else the one just above the text if it tells the subject better."""
    blocks = page.blocks
    paragraphs = [index for index in body if prose(blocks[index])] or body or range(len(blocks))[-1:]
    if not paragraphs:
        return None
    opening, end = paragraphs[0], paragraphs[len(paragraphs) // 3] + 3
    forms = {form for title in [*titles, guess] for form in _forms(title)}
    wanted = [set(words(form)) for form in forms]
    near = range(max(opening - _NEAR_BLOCKS, 0), opening)
    # Most pages repeat a title just above their text, and then nothing else need be compared.
    plain = [index for index in near if blocks[index].box.tag == "h1" and blocks[index].text in titles]
    candidates = [
        index for index in (plain and near) or range(len(blocks))[:end] if _may_be_it(page, blocks[index], forms, site)
    ]
    tags = {index: blocks[index].box.tag for index in candidates[-_MAX_CANDIDATES:]}
    shown = {index: set(words(blocks[index].text)) for index in tags}
    scores = {index: max(likeness(shown[index], each) for each in wanted) for index in tags}
    section_tags = {blocks[index].box.tag for index in body if index > opening and _is_heading(blocks[index])}
    # What stands just above the text and does not open its first section, the highest and nearest first.
    above = [index for index in tags if index in near]
    above = [index for index in above if tags[index] not in section_tags or index not in body]
    above.sort(key=lambda index: (tags[index] if _is_heading(blocks[index]) else "p", -index))

    def rank(index: int) -> float:
        return scores[index] + 0.4 * (tags[index] == "h1") + 0.2 * (abs(opening - index) <= _NEAR_BLOCKS)

    def beats_titles(index: int) -> bool:
        lead, count = _subject_lead(blocks[index].text, titles, page, paragraphs), len(words(blocks[index].text))
        if tags[index] == "h1":
            return lead > 0 or scores[index] > 0 or count >= _LEAST_UNRELATED_WORDS
        return lead > 0 and count > 1 and tags[index] not in section_tags

    alike = [i for i in tags if scores[i] >= (_ALIKE if tags[i] == "h1" or i in above[:1] else _SAME)]
    alike = [index for index in alike if index <= opening or _is_heading(blocks[index])]
    best = max(alike, key=rank, default=None)
    if best is None:
        return next((index for index in above[:1] if not titles or beats_titles(index)), None)
    if titles == [one_line(page.declared["title"])] == [blocks[best].text] and "og:site_name" not in page.declared:
        # A site that gives all its pages one title may show it too, above the box with the article's own heading.
        start = next((box.start for box in blocks[opening].box.outwards() if box.tag in ("article", "main")), 0)
        inside = [index for index in above if best < start <= index and _is_heading(blocks[index])]
        return next(filter(beats_titles, inside[:1]), best)
    return best


def _subject_lead(text: str, titles: list[str], page: Page, body: Sequence[int]) -> int:
    """Counts how many more of the subject's words a text has than the titles. Either may be the site's name."""
    subject = keywords(" ".join(page.blocks[index].text for index in body[:_OPENING_BLOCKS]))
    return len(keywords(text) & subject) - max(len(keywords(title) & subject) for title in titles)


def _forms(title: str) -> set[str]:
    """Returns the title, and those of its parts that may be the headline."""
    parts = [part.strip() for part in _SEPARATOR.split(title)]
    return {title, parts[0], max(parts, key=len)}


def _titles(page: Page, site: SiteNames) -> list[str]:
    """Returns the titles in the head, the best first, and without the site's name."""
    declared = page.declared.get
    headlines = [unescape(each) for schema in page.schemas if isinstance(each := schema.get("headline"), str)]
    found = [declared("citation_title"), declared("og:title"), *headlines[:_MAX_TITLES], declared("title")]
    titles = (_without_site(one_line(title[:_MAX_CHARS].replace("\xad", "")), site) for title in found if title)
    return list(dict.fromkeys(filter(None, titles)))


def _without_site(title: str, site: SiteNames) -> str:
    """Cuts the site's name from either end, with all that is beyond it."""
    for separator in _SEPARATOR.finditer(title):
        before, after = title[: separator.start()].strip(), title[separator.end() :].strip()
        if before in site:
            return _without_site(after, site)
        if after in site or _SEPARATOR.split(after)[0] in site:
            return before
    return "" if title in site else title


def _is_heading(block: Block) -> bool:
    return block.kind is BlockKind.HEADING


def _may_be_it(page: Page, block: Block, forms: set[str], site: SiteNames) -> bool:
    box, names = block.box, page.names[block.box]
    is_styled = box.end - box.start == 1 and not names.isdisjoint(_TITLE_NAMES)
    if not (block.kind is BlockKind.HEADING or is_styled or (block.text in forms and not block.bullet)):
        return False
    is_logo = {"site", "title"} <= names or (names | page.names[box.parent or box]) & _LOGOS
    leads_home = any(run.link and _HOME.fullmatch(run.link) for run in block.runs)
    return len(block.text) <= MAX_HEADLINE_CHARS and not (is_logo or leads_home or block.text in site)
