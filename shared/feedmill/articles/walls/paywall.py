"""Detects a paid page, and whether it shows only the opening of its text."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from feedmill.articles.html.body.links import asks_for_an_account
from feedmill.articles.html.body.measures import chars_at, holds, prose
from feedmill.articles.html.page import Page
from feedmill.articles.walls.signs import SHORT_CHARS
from feedmill.text.blocks import Block, Box
from feedmill.text.similarity import words

PAID_PREVIEW = "paid_preview"

# Each starts with plain letters, which are found quickly.
_WALL_NAME = re.compile("paywall|regwall|post-upgrade-cta")
_NOT_FREE = re.compile(r"isaccessibleforfree\W{1,12}false")
_IN_CLASS_OR_ID = re.compile(r"""(?:class|id)=["']?[\w -]*\Z""")
_MAX_NAMES_CHARS = 210
_GATES = {
    *("paywall", "paywalled", "regwall"),
    *("abo", "barrier", "gate", "gated", "locked", "members", "offer", "paid", "piano", "premium", "restricted"),
    *("subscribe", "subscriber", "subscribers", "subscription", "upgrade", "wall"),
}
# Ghost puts this in the place of what it withholds, and says nothing else.
_GHOSTS_GATE = {"post", "upgrade", "cta"}
_ELLIPSIS = re.compile(r"(\.\.\.|…)[\])»”\"\s]*$")
_SURE_GATES = {"barrier", "gate", "paywall", "regwall", "premium"}
_OFFER = re.compile(
    r"(subscribe|subscribers?|members?|log ?in|sign (in|up))\b.{0,40}\b(read|continue|unlock|only)"
    r"|réservée? aux abonnés|suscr[ií]b\w+ para (seguir|continuar|leer)|有料会員限定",
    re.IGNORECASE,
)
# A whole post may end in an ellipsis too, above the site's usual links.
_NO_OFFERS = {"comment", "comments", "footer", "modal", "nav", "newsletter", "respond", "sidebar"}
_FREE_OFFER = re.compile(r"newsletter|\brss\b|\bfeed\b|e-?mail|comment", re.IGNORECASE)
_OFFER_BLOCKS = 3
# A page's own word count may take in captions and notes, so a whole text can fall somewhat short of it.
_LEAST_SHOWN_SHARE = 0.6
_LEAST_COUNTED_WORDS = 20
_LONG_CHARS = 20_000
# Many paid pages show the whole article. Only a short text is in doubt, and only a very short one needs no other sign.
_OPENING_CHARS = 2000
_FEW_LINES_CHARS = 1000
_PITCH_CHARS = 300
_GATE_DISTANCE = 6


def may_be_paid(page: Page, source: str) -> bool:
    """Whether the page has any sign of a paywall, even an empty box. If so, we do not look for hidden text."""
    return _tier(page) in ("locked", "metered") or _says_paid(page) or _marks_a_wall(source.lower())


def _marks_a_wall(source: str) -> bool:
    starts = (found.start() for found in _WALL_NAME.finditer(source))
    is_named = any(_IN_CLASS_OR_ID.search(source, max(0, start - _MAX_NAMES_CHARS), start) for start in starts)
    return is_named or bool(_NOT_FREE.search(source))


def is_preview(page: Page, shown: Sequence[Block]) -> bool:
    """Whether the text is only a paid article's opening. Many paid pages show it all, so it takes a second sign."""
    if any(map(_GHOSTS_GATE.issubset, page.names.values())) or _trails_off_into_an_offer(page, shown):
        return True
    text = " ".join(block.text for block in shown) if _says_paid(page) else ""
    if not 0 < len(text) < _LONG_CHARS:
        return False
    length = len(words(text))
    if counted := _declared_word_count(page):
        return length < _LEAST_SHOWN_SHARE * counted
    declared = max((len(words(re.sub("<[^<>]*>", " ", str(body)))) for body in _values(page, "articleBody")), default=0)
    if length < _LEAST_SHOWN_SHARE * declared or any(_ELLIPSIS.search(block.text[-20:]) for block in shown[-1:]):
        return True
    return len(text) < _OPENING_CHARS and _stops_early(page, shown, has_declared_text=bool(declared))


def _trails_off_into_an_offer(page: Page, shown: Sequence[Block]) -> bool:
    """Whether a short text breaks off, and the next thing is an offer of the rest. The text may have the offer too."""
    if not 0 < sum(len(block.text) for block in shown) < SHORT_CHARS:
        return False
    texts = {block.text for block in shown}
    end = max((index for index, block in enumerate(page.blocks) if block.text == shown[-1].text), default=0)
    for index in range(max(0, end + 1 - _OFFER_BLOCKS), min(end + 2, len(page.blocks))):
        cut = page.blocks[index]
        own_words = cut.unlinked_text.rstrip()
        has_ellipsis = bool(_ELLIPSIS.search(own_words[-20:]))
        ends_in_link = has_ellipsis and not own_words.endswith(cut.text[-3:])
        if ends_in_link and (asks_for_an_account(cut) or _OFFER.search(cut.runs[-1].text)):
            return True
        if cut.text not in texts or not (has_ellipsis or (prose(cut) and cut.text[-1].islower())):
            continue
        for block in page.blocks[index + 1 : index + 1 + _OFFER_BLOCKS]:
            names = {name for box in block.box.outwards() if box.start > index for name in (box.tag, *page.names[box])}
            if names & _NO_OFFERS or _FREE_OFFER.search(block.text):
                break
            if _OFFER.search(block.text) or (has_ellipsis and (names & _SURE_GATES or asks_for_an_account(block))):
                return True
            if prose(block) and block.text in texts:
                break
    return False


def _stops_early(page: Page, shown: Sequence[Block], *, has_declared_text: bool) -> bool:
    texts = {block.text for block in shown}
    indexes = [index for index, block in enumerate(page.blocks) if block.text in texts]

    def shown_in(box: Box) -> int:
        return chars_at(page, (index for index in indexes if holds(box, index)))

    if paid_parts := _paid_classes(page):
        parts = (box for box in page.boxes if not paid_parts.isdisjoint(box.attributes.get("class", "").split()))
        return sum(map(shown_in, parts)) < min(_PITCH_CHARS, sum(map(len, texts)) / 2)
    end = indexes[-1] if indexes else len(page.blocks)
    gates = (box for box in page.boxes if end < box.end and box.start <= end + _GATE_DISTANCE)
    if any(_GATES & page.names[box] and shown_in(box) < _PITCH_CHARS for box in gates):
        return True
    return sum(map(len, texts)) < _FEW_LINES_CHARS and _tier(page) != "metered" and not has_declared_text


def _says_paid(page: Page) -> bool:
    said = [*_values(page, "isAccessibleForFree"), *(part.get("isAccessibleForFree") for part in _parts(page))]
    answers = {str(value).lower().rpartition("/")[2] for value in (*said, page.declared.get("isaccessibleforfree"))}
    return "false" in answers or (_tier(page) == "locked" and "true" not in answers)


def _tier(page: Page) -> str:
    return page.declared.get("article:content_tier", "").lower()


def _declared_word_count(page: Page) -> int:
    counts = (str(count)[:7] for count in (*_values(page, "wordCount"), page.declared.get("wordcount")))
    return next((int(count) for count in counts if count.isdecimal() and int(count) >= _LEAST_COUNTED_WORDS), 0)


def _paid_classes(page: Page) -> set[str]:
    """Returns the classes that schema.org's `hasPart` names as paid."""
    paid = (part for part in _parts(page) if str(part.get("isAccessibleForFree")).lower().endswith("false"))
    return {name for part in paid for name in re.findall(r"\.([\w-]+)", str(part.get("cssSelector")))}


def _parts(page: Page) -> Iterator[dict[str, Any]]:
    for parts in _values(page, "hasPart"):
        yield from (part for part in (parts if isinstance(parts, list) else [parts]) if isinstance(part, dict))


def _values(page: Page, key: str) -> list[Any]:
    records = (record for schema in page.schemas for record in (schema, schema.get("mainEntity")))
    return [record[key] for record in records if isinstance(record, dict) and key in record]
