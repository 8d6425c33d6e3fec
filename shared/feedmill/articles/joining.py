"""An article of several pages, as one text."""

import re
from dataclasses import replace

from feedmill.model import Article, Failure, FailureKind

MAX_PAGES = 10
MAX_TEXT_CHARS = 10_000_000
PAGE_WORD = "(?:page(?:d|_?n[a-z]*)?|p[aá]gina|pag|pg|seite|strona|sayfa|sida|sivu|oldal|halaman)"

# A shorter paragraph, such as "Ingredients", may well come again.
_REPEAT_CHARS = 40
_PAGE_NUMBER = re.compile(rf"\W{{0,5}}\b{PAGE_WORD} \d{{1,3}}\b(?: ?(?:/|\w{{1,3}}) ?\d{{1,3}})?[)\]]?")


def joined(article: Article, page: Article) -> Article:
    """Without what the later page repeats, such as the headline and the standfirst."""
    known = article.text.split("\n\n")
    repeats = {paragraph for paragraph in known if len(paragraph) >= _REPEAT_CHARS}
    added = page.text.split("\n\n")
    headlines = {_letters(title) for title in (known[0], article.facts.title, page.facts.title) if title}
    if added[0].startswith("# ") or _letters(added[0]) in headlines:
        del added[0]
    return replace(article, text="\n\n".join([*known, *(each for each in added if each not in repeats)]))


def has_same_title(article: Article, page: Article) -> bool:
    """But for a page number, which may come with a word. "Part 1" and "Part 2" are two posts."""
    first, later = (_PAGE_NUMBER.sub("", (each.facts.title or "").casefold()) for each in (article, page))
    return first in later and not later.partition(first or " ")[2][:1].isdigit() if first else not later


def lacking(article: Article, part: str, failure: Failure) -> Article:
    may_pass = failure.kind is FailureKind.TEMPORARY or failure.wait_until is not None
    return replace(article, partial=f"missing_{part}:{failure.error}", may_be_completed=may_pass)


def within_limit(article: Article) -> Article:
    if len(article.text) <= MAX_TEXT_CHARS:
        return article
    return replace(article, text=article.text[:MAX_TEXT_CHARS], partial=f"too_long:{MAX_TEXT_CHARS}")


def _letters(text: str) -> str:
    return re.sub(r"[\W\d]+", "", text).casefold()
