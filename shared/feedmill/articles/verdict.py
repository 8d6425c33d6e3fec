"""Accepts or refuses a text, whatever kind of page it is from. An article of several pages is judged as a whole."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import accumulate

from feedmill.articles.model import wrong_page
from feedmill.articles.walls.detection import is_unrelated, shares_subject
from feedmill.articles.walls.evidence import MOST_OF_A_SUMMARY, Evidence
from feedmill.articles.walls.signs import SHORT_CHARS, WallKind
from feedmill.model import Article, Extractor, Failure, PageFacts
from feedmill.settings import TextFormat
from feedmill.text.block_writer import LINK_ADDRESS, is_garbled, without_images, write
from feedmill.text.blocks import Block, plain_text, read_blocks
from feedmill.text.similarity import phrases, share

_OPENING_CHARS = 200
# Shares of phrases.
_MUCH_OF_THE_OLD_TEXT = 0.4
_MOST_OF_THE_NEW_TEXT = 0.5
_SAME_OPENING = 0.6
_STILL_SHOWN = 0.6
# Shares of letters.
_MOST_THAT_AN_EDIT_CUTS = 0.35
_NEARLY_ALL = 0.8
_NO_LETTERS = re.compile(r"[\W\d_]+")


@dataclass(frozen=True)
class Draft:
    """A text that has been extracted, and not yet judged."""

    article: Article
    text: str
    """The article's text without images, whose addresses may outweigh the words."""
    evidence: Evidence | None = None
    """How well the first page matches the entry. A PDF or a transcript has none."""
    blocks: Sequence[Block] = ()
    """What the article was written from, if it is one HTML page."""
    base_url: str = ""
    shown: Sequence[Block] = ()
    """All that its HTML pages show, in the article or not."""
    is_selected: bool = False
    """The rule `select` or `drop` applies to it."""
    may_be_short: bool = False
    is_first_page: bool = False
    """It lacks a page that its pager names, or that the stored text had."""


def draft_of(
    paragraphs: Iterable[str], extractor: Extractor, text_format: TextFormat, facts: PageFacts = PageFacts()
) -> Draft:
    """Makes a draft from paragraphs that have no markup."""
    text = write(read_blocks("".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)), text_format, "")
    return Draft(Article(text, extractor, facts), text)


def judge(draft: Draft | Failure, min_chars: int, stored_text: str = "") -> Article | Failure:
    """Returns the article, or why it is not fit to be stored in place of `stored_text`."""
    if isinstance(draft, Failure):
        return draft
    article, evidence = draft.article, draft.evidence
    seen = evidence.text if evidence else draft.text
    if not seen:
        return Failure("empty_extracted_text", notice=article.notice)
    if is_garbled(seen):
        return Failure("undecodable_text", article.extractor, notice=article.notice)
    if len(draft.text) < min_chars and not draft.may_be_short:
        return Failure(f"text_too_short:{len(draft.text)}", article.extractor, notice=article.notice)
    cause = WallKind.UNRELATED if evidence and is_unrelated(evidence) else _loss(draft, without_images(stored_text))
    return wrong_page(cause, article.extractor, article.notice) if cause else article


def _loss(draft: Draft, stored: str) -> WallKind | None:
    """Says why the draft is no edit of the stored text. An edit keeps much of it, or still matches the entry."""
    text, evidence = draft.text, draft.evidence
    if not stored or text == stored:
        return None
    if _lacks_the_end(draft, stored):
        return WallKind.TEASER
    old, new = phrases(stored), phrases(text)
    if draft.is_selected and share(old, phrases(plain_text(draft.shown))) > _STILL_SHOWN:
        return None  # A new rule may cut away most of a text.
    is_stub = len(text) < min(SHORT_CHARS, len(stored) / 2)
    if is_stub and share(phrases(stored[:_OPENING_CHARS]), new) > _SAME_OPENING:
        return WallKind.TEASER
    if share(old, new) > _MUCH_OF_THE_OLD_TEXT or share(new, old) > _MOST_OF_THE_NEW_TEXT:
        return None
    if not evidence:
        return WallKind.UNRELATED if is_stub else None
    if evidence.quotes_summary:
        return None
    if evidence.is_confirmed:
        return WallKind.UNRELATED if is_stub and not shares_subject(evidence) else None
    # The old text may itself be a wall that got through. Then a longer text on the entry's subject is welcome.
    matched = any(share(phrases(said), old) > MOST_OF_A_SUMMARY for said in (evidence.summary, evidence.hints.title))
    return WallKind.UNRELATED if matched or len(text) < len(stored) or not shares_subject(evidence) else None


def _lacks_the_end(draft: Draft, stored: str) -> bool:
    """Whether the draft is the stored text's opening, with the rest gone from the page and little in its place."""
    old, new = _lines(stored), _lines(draft.text)
    shown = new | _lines(plain_text(draft.shown))
    kept = sum(len(line) for line in old if line in shown)
    gone = sum(map(len, old)) - kept
    ends = accumulate(map(len, old))
    gone_at_the_end = sum(len(line) for line, end in zip(old, ends, strict=True) if end > kept and line not in shown)
    added = sum(len(line) for line in new if line not in old)
    is_much = draft.is_first_page or gone > _MOST_THAT_AN_EDIT_CUTS * (kept + gone)
    return is_much and gone_at_the_end > _NEARLY_ALL * gone and added < min(kept, gone) / 2


def _lines(text: str) -> dict[str, None]:
    """Returns the letters of each distinct line, in order. They are the same in both formats."""
    return dict.fromkeys(_NO_LETTERS.sub("", line) for line in LINK_ADDRESS.sub("", text).splitlines())
