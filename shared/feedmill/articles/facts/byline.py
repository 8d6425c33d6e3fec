"""Reads the author and the date from the short lines around an article's headline, and just after its text."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from html import unescape
from itertools import chain, islice, takewhile

from feedmill import times
from feedmill.articles.facts.title import Headline
from feedmill.articles.html.body.measures import holds, prose
from feedmill.articles.html.page import Page
from feedmill.text.blocks import Block, BlockKind
from feedmill.text.blocks.model import BREAK
from feedmill.text.dates import read_date
from feedmill.text.plain import one_line

_ELSEWHERE = {
    *("comment", "comments", "commentlist", "respond", "reply", "related", "recommended", "sidebar", "nav"),
    *("caption", "figcaption", "credit", "blockquote", "pre", "form", "menu"),
}
# How many blocks are searched: above the headline, below it, after the text, and below it for a bare date.
_ABOVE, _BELOW, _AFTER, _FAR = 3, 10, 6, 25
_MAX_LABEL_CHARS = 25
_MAX_AUTHOR_BOX_BLOCKS = 3
_MAX_TIMES = 4
_MAX_LINE_CHARS = 200

_DATE = re.compile(
    r"""(?<![\d./-])(?: [12]\d{3}\ ?(?P<sign>[-/.])\ ?\d\d?\ ?(?P=sign)\ ?\d\d?
        | \d\d?(?:\.\ ?\d\d?\.\ ?|[/-]\d\d?[/-])[12]\d{3}
        | [12]\d{3}\ ?[年년]\ ?\d\d?\ ?[月월]\ ?\d\d?\ ?[日일] | \d\d\.\d\d\.\d\d(?![\d.])
        | \d\d?(?:\.|st|nd|rd|th|er|º)?\ ?(?:de\ |of\ )?[^\s\d,.:/|-]{3,12}[.,]?\ (?:de\ )?[12]\d{3}(?!\d)
        | [12]\d{3}\.\ [^\W\d]{3,10}\.?\ \d\d?\.
        | [A-Z][a-z]{2,8}\.?\ \d\d?(?:st|nd|rd|th)?,?\ [12]\d{3}(?!\d) )""",
    re.VERBOSE,
)
_UPDATED = re.compile(
    "updat|modifi|edited|aktualis|geändert|mis à jour|actualiz|atualiz|aggiorn|обновл|更新|수정", re.IGNORECASE
)
_BY = re.compile(
    r"(?:^|[\d|·•/,–—]\s*|\s-\s|(?i:posted|written|published|words|story|text|eingestellt|geschrieben|verfasst"
    r"|veröffentlicht|écrit|publié|escrito|publicado|scritto|uhr|[ap]m)\s)"
    r"(?:(?i:by|von|par|por|door|av|af|di)[:|\s]|By(?=[A-Z])"
    r"|(?i:authors?|autor(?:in|en|a)?|auteure?|autore|автор|(?:本文|文章)?作者|著者|撰文|글쓴이|작성자)\s*[:：]\s*)"
)
_NAME_END = re.compile(
    r"\s(?:(?i:on|in|at|for|(?:last )?updated:?|published:?|posted:?)|am|um|le|el|il|für|[-–—]|//?)(?![^\s|])"
    r"|[|·•(\[@:]|\s\d"
    r"|,\s(?:\w+\s){0,3}(?i:writer|reporter|editor|correspondent|columnist|contributor)\b(?!.*(?:\band\b|&))"
)
_GLUED = re.compile(r"(?<=\w)\0+(?=\w)")
_AUTHOR_PAGE = re.compile(
    r"/(?:authors?|autor(?:en|es|in)?|auteurs?|autore|writers?|contributors?|by)/[^/?#]|[?&]author="
)
_AUTHOR_MARK = re.compile(
    r"""<(?![^<>]{0,400}?(?i:button|follow))\w+\s[^<>]{0,200}?"""
    r"""(?:class|rel|itemprop)=["']?[\w -]{0,100}?(?:[Aa]uthor|[Bb]yline)"""
)
_MARKED_CHARS = 600
_MAX_MARKS = 200
_AUTHOR_BOXES = {"author", "authors", "byline", "autor", "auteur", "writer"}
_JOINT = re.compile(r",|&|\s(?:and|und|et|y|e|en|og|och)\s")
_PARTICLES = {"von", "van", "de", "der", "den", "da", "di", "del", "la", "le", "du", "dos", "bin", "al", "zu"}
_MAX_NAME_WORDS = 5


def byline_indexes(page: Page, body: Sequence[int], headline: int | None) -> list[int]:
    """Returns the blocks that may tell who wrote the article and when, the likeliest first."""
    if not body:
        return []
    blocks, top = page.blocks, body[0] if headline is None else headline
    first = next((index for index in body if index > top and prose(blocks[index])), body[-1])
    around = {*blocks[top].box.outwards(), *blocks[body[len(body) // 2]].box.outwards()}
    # Beyond the article's own box is the site's header, which may show today's date.
    outer = [box for box in blocks[top].box.outwards() if box.tag != "body" and box.parent]
    shared = next((box.start for box in outer if holds(box, first)), top)
    marked = next((box.start for box in outer if box.tag in ("article", "main")), top)
    start = min(shared, marked, top - (top > 0 and blocks[top - 1].kind is BlockKind.HEADING))

    def is_own(index: int) -> bool:
        block = blocks[index]
        boxes = takewhile(lambda box: box not in around, block.box.outwards())
        return len(block.text) <= _MAX_LINE_CHARS and not any(
            box.tag in _ELSEWHERE or box.tag == "article" or page.names.get(box, set()) & _ELSEWHERE for box in boxes
        )

    def is_before_other_things(index: int) -> bool:
        return index < len(blocks) and (index <= max(top, body[-1]) or blocks[index].kind is not BlockKind.HEADING)

    below = list(takewhile(is_before_other_things, range(top + (headline is not None), top + _BELOW)))
    above = range(top - 1, max(top - _ABOVE, start) - 1, -1)
    after = takewhile(is_before_other_things, range(max(body[-1] - 1, top + 1), body[-1] + _AFTER))
    near = [*below[:_ABOVE], *above, *below[_ABOVE:], *range(max(first - _ABOVE, top + 1), first), *after]
    # Farther off, only a line that is little more than a date will do.
    far = [*range(top - 1, max(top - _BELOW, start) - 1, -1), *range(top + 1, min(top + _FAR, body[-1]))]
    near += [index for index in far if _is_dateline(blocks[index])]
    return [index for index in dict.fromkeys(near) if is_own(index) and not _is_sentence(blocks[index])]


def _is_dateline(block: Block) -> bool:
    found = block.kind is BlockKind.PARAGRAPH and len(block.text) < _MAX_LINE_CHARS and _DATE.search(block.text)
    return bool(found and len(block.text) - len(found[0]) <= _MAX_LABEL_CHARS)


def _is_sentence(block: Block) -> bool:
    return bool(prose(block)) and block.text.endswith((".", "!", "?", "。", ":", "”", '"'))


def byline_date(page: Page, indexes: Sequence[int]) -> datetime | None:
    """Returns the first date in the lines. That of an update counts only if there is no other."""
    updated = None
    for date, is_update in chain.from_iterable(_dates_in(page, index) for index in indexes):
        if date and date < times.now() + timedelta(days=1):  # A later one is an event's.
            if not is_update:
                return date
            updated = updated or date
    return updated


def kicker_date(page: Page, headline: Headline) -> datetime | None:
    """Returns a date that stands in the heading's own element, before the headline."""
    kicker = "" if headline.at is None else page.blocks[headline.at].text.removesuffix(headline.text or "")
    found = _DATE.fullmatch(kicker.strip())
    return _read_written_date(found[0], page) if found else None


def _dates_in(page: Page, index: int) -> Iterator[tuple[datetime | None, bool]]:
    text = page.blocks[index].text
    is_update = bool(_UPDATED.search(re.split(r"\d", text)[0]))
    for time in [time for at, time in page.times if at == index][:_MAX_TIMES]:
        yield read_date(time), is_update
    label_start = 0
    for found in _DATE.finditer(text):
        yield _read_written_date(found[0], page), bool(_UPDATED.search(text, label_start, found.start()))
        label_start = found.end()


def _read_written_date(written: str, page: Page) -> datetime | None:
    """Reads a date. If it is in figures, the page's language tells whether the day comes first."""
    figures, language = re.findall(r"\d+", written), page.declared.get("lang", "").lower()
    if len(figures) == 3 and len(figures[0]) == 4:
        written = "{}-{:0>2}-{:0>2}".format(*figures)
    elif len(figures) == 3 and ("." in written or language not in ("", "en", "en-us", "en-ca", "en-ph")):
        written = "{}.{}.{}".format(*figures[:2], f"20{figures[2]}"[-4:])
    return read_date(written)


def byline_authors(page: Page, indexes: Sequence[int], source: str) -> Iterator[str]:
    """Yields what each line gives as the author: links to authors' pages, the words after "by", or a box so named."""
    for block in (page.blocks[index] for index in indexes):
        linked = [run.text.strip(" ,") for run in block.runs if run.link and _AUTHOR_PAGE.search(run.link)]
        if names := [name for name in map(one_line, linked) if _is_name(name, is_marked=True)]:
            yield ", ".join(dict.fromkeys(names))
        # Styling may be all that parts a name from the words beside it.
        line = _DATE.sub("|", _GLUED.sub("|", "\0".join(run.text for run in block.runs)).replace("\0", ""))
        line = " ".join(line.replace(BREAK, "|").split())
        by = _BY.search(line)
        name = _NAME_END.split(line[by.end() if by else 0 :].lstrip("| "))[0].strip(" ,;*")
        follows_by = by and "©" not in line and _is_name(name, is_marked=not line.endswith("."))
        if block.kind is BlockKind.HEADING and name.startswith("The "):  # As in "By The Numbers".
            continue
        is_full_name = " " in name and not name.isupper() and _is_name(name)
        if follows_by or (is_full_name and not by and _is_in_author_box(page, block)):
            yield name
    yield from _by_trafilatura(source, [page.blocks[index].text for index in indexes])


def _by_trafilatura(source: str, lines: Sequence[str]) -> Iterator[str]:
    """Yields the author that trafilatura finds in the markup of the byline. On a whole page it may take a commenter."""
    shown = " ".join(lines)
    for mark in islice(chain(re.finditer("uthor", source), re.finditer("yline", source)), _MAX_MARKS) if lines else ():
        start = source.rfind("<", max(mark.start() - _MARKED_CHARS, 0), mark.start())
        if start < 0 or not _AUTHOR_MARK.match(markup := source[start : start + _MARKED_CHARS]):
            continue
        first_words = unescape(re.sub("<[^<>]*>?", "\n", markup)).strip().partition("\n")[0].strip()
        if len(first_words) > 2 and first_words in shown and _is_name(first_words, is_marked=True):
            from trafilatura import extract_metadata

            found = extract_metadata(f"<html><body>{markup}</body></html>", extensive=False).author or ""
            if found.casefold() == first_words.casefold():
                yield first_words
            return


def _is_in_author_box(page: Page, block: Block) -> bool:
    boxes = takewhile(lambda box: box.end - box.start <= _MAX_AUTHOR_BOX_BLOCKS, block.box.outwards())
    return any(page.names[box] & _AUTHOR_BOXES or "author" in box.attributes.get("itemprop", "") for box in boxes)


def _is_name(text: str, *, is_marked: bool = False) -> bool:
    """Whether the text looks like one or more names. One that is marked as a name may be a nickname in lower case."""
    names = [name.split() for name in _JOINT.split(text)]
    if sum(map(str.isalpha, text)) < 2 or _UPDATED.search(text) or any(len(name) > _MAX_NAME_WORDS for name in names):
        return False
    return all(
        (is_marked and len(name) == 1) or word in _PARTICLES or (word[0].isalpha() and not word[0].islower())
        for name in names
        for word in name
    )
