"""An article from paragraphs that have no markup."""

import re
from collections.abc import Iterable
from html import escape

from feedmill.model import Article, Extractor, Failure, PageFacts
from feedmill.settings import TextSettings
from feedmill.text.blocks import read_blocks
from feedmill.text.writing import is_garbled, write

_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uff60]{2}")


def run_on(text: str, line: str) -> str:
    """The text with its next line. Chinese and Japanese take no space between them."""
    return text + ("" if not text or _UNSPACED.match(text[-1] + line[:1]) else " ") + line


def article_of(
    paragraphs: Iterable[str], extractor: Extractor, settings: TextSettings, facts: PageFacts = PageFacts()
) -> Article | Failure:
    html = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
    text = write(read_blocks(html), settings.text_format, "")
    if not text:
        return Failure("empty_extracted_text")
    if is_garbled(text):
        return Failure("undecodable_text", extractor)
    if len(text) < settings.min_chars:
        return Failure(f"text_too_short:{len(text)}", extractor)
    return Article(text, extractor, facts)
