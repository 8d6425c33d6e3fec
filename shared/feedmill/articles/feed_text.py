"""Reads the text that the feed itself gives for an entry, and compares it with the page's."""

import re
from collections.abc import Sequence
from html import escape, unescape

from feedmill.articles.model import Extent, FeedHints, FeedText
from feedmill.model import Article, BodySource, Extractor
from feedmill.rules.values import PageRules
from feedmill.settings import TextFormat
from feedmill.text.block_writer import LINK_ADDRESS, is_garbled, write_html
from feedmill.text.blocks import Block, BlockKind, plain_text, read_blocks
from feedmill.text.blocks.layout import collapsed
from feedmill.text.similarity import phrases, share, words
from feedmill.urls import page_of, resolve

_PARAGRAPH_CHARS = 80
# A summary is short or has few paragraphs. An abstract is one long paragraph, so that needs a higher bound.
_ARTICLE_CHARS = 600
_ARTICLE_PARAGRAPHS = 3
_LONGEST_ABSTRACT_CHARS = 2000
_MORE_THAN_A_SUMMARY = 1.2
_LABEL_CHARS = 40
_FOOTER_CHARS = 200
_NOTICE_CHARS = 1000
_OPENING_CHARS = 200
_MOST = 0.6
_REMARK_WORDS = 6
# A remark shares a subject with its article, and so many a phrase, but no passage of this many words.
_PASSAGE_WORDS = 12
_LEAST_REPEATED = 0.3
_COMPARED_PASSAGES = 50
_ELLIPSIS = re.compile(r"(\.\.\.|…)[\])»›→\s]*$")
_EDITORS_CUT = re.compile(r"\[(\.\.\.|…)\]")


def read_feed_text(hints: FeedHints, rules: PageRules, page_text: str = "", page_top: bytes = b"") -> FeedText | None:
    """Returns the feed's text, or None if it has no words. `page_top` is markup that may hold the page's summary."""
    html, blocks = hints.body_html, read_blocks(hints.body_html)
    if hints.is_self_post and not blocks:  # A picture's title is all its words.
        blocks = read_blocks(html := escape(hints.title))
    text, page_text = plain_text(blocks), LINK_ADDRESS.sub("", page_text)
    if not text or is_garbled(text):
        return None
    is_plain = rules.settings.text_format is TextFormat.TEXT
    written = text if is_plain else write_html(html, TextFormat.MARKDOWN, hints.url, images=rules.images)
    is_on_page = bool(page_text) and share(phrases(text), phrases(page_text)) > _MOST
    is_all_of_page = is_on_page and len(page_text) <= _MORE_THAN_A_SUMMARY * len(text) + len(hints.title)
    extent = _extent(blocks, text, hints, rules, is_all_of_page)
    return FeedText(
        Article(written, Extractor.FEED),
        extent,
        is_fuller=bool(page_text) and _is_teaser_of(page_text, text),
        is_on_page=is_on_page,
        is_remark=bool(page_text) and not hints.is_media and _is_remark(blocks, page_text, page_top),
    )


def _extent(blocks: Sequence[Block], text: str, hints: FeedHints, rules: PageRules, is_all_of_page: bool) -> Extent:
    if _is_label(blocks) and not (hints.is_self_post or is_all_of_page):
        return Extent.LABEL
    is_cut_off = _is_cut_off(blocks, hints.url)
    if not is_cut_off and len(text) >= rules.settings.min_chars and _is_more_than_a_summary(blocks, text, hints):
        return Extent.ARTICLE
    is_content = hints.body_source is BodySource.CONTENT and words(text) != words(hints.summary)
    is_whole = not is_cut_off and (is_content or is_all_of_page or _is_untitled(text, hints.title))
    # An episode's notes often end in a link to its page, and a microblog's post may well trail off.
    is_short_post = not hints.title and len(text) < _FOOTER_CHARS and not _links_to_the_rest(blocks[-1], hints.url)
    is_notes = (hints.is_media or is_short_post) and not _EDITORS_CUT.search(text[-_FOOTER_CHARS:])
    return Extent.POST if is_whole or is_notes else Extent.EXCERPT


def _is_untitled(text: str, title: str) -> bool:
    """Whether the post has no title of its own.

    Some microblogs make a title by cutting the post's own opening short.
    """
    opening, cuts = _ELLIPSIS.subn("", title)
    return not title or bool(cuts and len(text) > len(title) and " ".join(text.split()).startswith(opening.strip()))


def _is_label(blocks: Sequence[Block]) -> bool:
    text = " ".join(block.text for block in blocks)
    is_all_links = not any(char.isalnum() for block in blocks for char in _unlinked(block))
    return len(text) < _LABEL_CHARS and (is_all_links or (text.isascii() and text.isalpha()))


def _is_teaser_of(text: str, whole: str) -> bool:
    """Whether the page gives the article's opening or a mere notice, and lacks much of the rest."""
    if len(text) >= len(whole) or (len(text) >= _MOST * len(whole) and share(phrases(whole), phrases(text)) >= _MOST):
        return False
    return len(text) < _NOTICE_CHARS or share(phrases(whole[:_OPENING_CHARS]), phrases(text)) > _MOST


def _is_remark(blocks: Sequence[Block], page_text: str, page_top: bytes) -> bool:
    """Whether the feed says in its own words what the page does not. Quotations and lines of links do not count."""
    own = [block for block in blocks if not block.box.quotes and len(words(_unlinked(block))) >= _REMARK_WORDS]
    said = [words(block.text) for block in own]
    if not said:
        return False
    page = " ".join(words(page_text))
    top = unescape(page_top.decode(errors="replace"))
    if re.search(r"\W+".join(re.findall(r"\w+", own[0].text)[:_PASSAGE_WORDS]), top):
        return False
    passages = [
        " ".join(each[start : start + _PASSAGE_WORDS])
        for each in said
        for start in range(0, max(len(each) - _PASSAGE_WORDS, 0) + 1, _PASSAGE_WORDS)
    ][:_COMPARED_PASSAGES]
    return sum(passage in page for passage in passages) < _LEAST_REPEATED * len(passages)


def _is_more_than_a_summary(blocks: Sequence[Block], text: str, hints: FeedHints) -> bool:
    """Whether the text looks like a whole article. Full content does, unless it repeats a short summary."""
    paragraphs = sum(len(part) >= _PARAGRAPH_CHARS for block in blocks for part in _unlinked(block).splitlines())
    if hints.body_source is BodySource.CONTENT:
        return paragraphs > 1 or len(text) >= _ARTICLE_CHARS or len(text) > _MORE_THAN_A_SUMMARY * len(hints.summary)
    return len(text) >= (_ARTICLE_CHARS if paragraphs >= _ARTICLE_PARAGRAPHS else _LONGEST_ABSTRACT_CHARS)


def _is_cut_off(blocks: Sequence[Block], url: str) -> bool:
    """Whether the text trails off, or ends in a link to the rest. A short footer may follow either."""
    last = blocks[-1]
    ending = blocks[-2:] if len(last.text) < _FOOTER_CHARS and any(run.link for run in last.runs) else [last]
    return any(_links_to_the_rest(block, url) for block in ending) or any(
        block.kind is not BlockKind.CODE
        and (_ELLIPSIS.search(block.text[-20:]) or _ELLIPSIS.search(_unlinked(block)[-20:]))
        for block in ending
    )


def _links_to_the_rest(block: Block, url: str) -> bool:
    """Whether the last words link to the entry's own page, as "Read more" does in any language."""
    link = block.closing_link
    if not link or re.search("#(?!more)", link):
        return False
    return page_of(resolve(url, link)).rstrip("/") == page_of(url).rstrip("/")


def _unlinked(block: Block) -> str:
    return collapsed(block.unlinked_text)
