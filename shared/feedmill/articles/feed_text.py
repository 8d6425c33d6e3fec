"""The text that the feed itself gives for an entry."""

import re
from collections.abc import Sequence

from feedmill.articles.witness import Witness
from feedmill.model import Article, BodySource, Extractor
from feedmill.settings import TextSettings
from feedmill.text.blocks import Block, Kind, flow, plain_text, read_blocks
from feedmill.text.writing import write
from feedmill.urls import page_of, resolve

_PARAGRAPH_CHARS = 80
_ARTICLE_CHARS = 600
_LONGEST_ABSTRACT_CHARS = 2000
_LABEL_CHARS = 40
_FOOTER_CHARS = 200
_ELLIPSIS = re.compile(r"(\.\.\.|…)[\])»›→\s]*$")


def whole_article(witness: Witness, settings: TextSettings) -> Article | None:
    """The feed's text, if it is the article and not a summary or a cut-off excerpt."""
    blocks = read_blocks(witness.body_html)
    text = plain_text(blocks)
    if not text or len(text) < settings.min_chars or _is_cut_off(blocks, witness.url):
        return None
    if not _is_more_than_a_summary(blocks, text, witness):
        return None
    return Article(write(blocks, settings.text_format, witness.url), Extractor.FEED)


def own_text(witness: Witness, settings: TextSettings) -> Article | None:
    """Whatever the feed says, unless that is only the label of a link, such as "Comments"."""
    blocks = read_blocks(witness.body_html)
    words = " ".join(block.text for block in blocks)
    is_all_links = not any(char.isalnum() for block in blocks for char in _unlinked(block))
    is_one_word = words.isascii() and words.isalpha()
    if len(words) < _LABEL_CHARS and (is_all_links or is_one_word):
        return None
    return Article(write(blocks, settings.text_format, witness.url), Extractor.FEED)


def _is_more_than_a_summary(blocks: Sequence[Block], text: str, witness: Witness) -> bool:
    """A full-content element is believed unless it repeats a short summary. A description must look the part."""
    paragraphs = sum(len(part) >= _PARAGRAPH_CHARS for block in blocks for part in _unlinked(block).splitlines())
    if witness.body_source is BodySource.CONTENT:
        return paragraphs > 1 or len(text) >= _ARTICLE_CHARS or len(text) > 1.2 * len(witness.summary)
    return len(text) >= (_ARTICLE_CHARS if paragraphs >= 3 else _LONGEST_ABSTRACT_CHARS)


def _is_cut_off(blocks: Sequence[Block], url: str) -> bool:
    """It trails off, or ends in a link to the rest. A short footer may follow either."""
    last = blocks[-1]
    ending = blocks[-2:] if len(last.text) < _FOOTER_CHARS and any(run.link for run in last.runs) else [last]
    return any(_links_to_the_rest(block, url) for block in ending) or any(
        block.kind is not Kind.CODE and (_ELLIPSIS.search(block.text[-20:]) or _ELLIPSIS.search(_unlinked(block)[-20:]))
        for block in ending
    )


def _links_to_the_rest(block: Block, url: str) -> bool:
    """The last words link to the entry's own page, as "Read more" does in any language."""
    last = next((run for run in reversed(block.runs) if any(map(str.isalnum, run.text))), None)
    if not last or not last.link or re.search("#(?!more)", last.link):
        return False
    return _page(resolve(url, last.link)) == _page(url)


def _page(url: str) -> str:
    return page_of(url).rstrip("/")


def _unlinked(block: Block) -> str:
    return flow([run for run in block.runs if run.link is None])
