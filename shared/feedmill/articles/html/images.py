"""Which of a page's images belong to its text, and which blocks are their captions."""

from collections.abc import Sequence

from feedmill.articles.html.body.measures import count_in
from feedmill.articles.html.page import Page, names_of
from feedmill.articles.html.selectors import Choice
from feedmill.text.blocks import Block, Box, Kind, Media
from feedmill.text.blocks.images import pictures, with_pictures

_FURNITURE = {
    *("aside", "dialog", "footer", "form", "menu", "modal", "nav", "popup", "sidebar"),
    *("ad", "ads", "advert", "advertisement", "cta", "newsletter", "promo", "sponsor", "sponsored", "subscribe"),
    *("author", "avatar", "bio", "byline", "comment", "comments", "logo", "share", "sharing", "social"),
    *("popular", "recommended", "related", "teaser", "trending"),
}
_CAPTIONS = {"caption", "credit", "figcaption"}
_MAX_CAPTION_BLOCKS = 4
_MAX_CAPTION_CHARS = 1000
_MAX_WRAPPERS = 30
_NEAR_BLOCKS = 2


def illustrated(choice: Choice, places: Sequence[int]) -> list[Block]:
    """The blocks at these places, with the images and captions among them."""
    page, kept = choice.page, set(places)
    images = pictures(media for media in page.media if choice.is_given or _belongs(media, page, places))
    if not choice.is_given:
        kept.update(place for media in images for place in _caption(media, page, places))
    return list(with_pictures({place: page.blocks[place] for place in kept}, images))


def _belongs(media: Media, page: Page, places: Sequence[int]) -> bool:
    """It stands among the text, or touches it within the text's own box, and nothing around it is furniture."""
    holder, start, end = media.parent, media.place, media.place
    for _ in range(_MAX_WRAPPERS):
        if _holds_any(holder, places) or not holder.parent:
            break
        if holder.tag in _FURNITURE or _FURNITURE & names_of(holder):
            return False
        holder, start, end = holder.parent, holder.start, holder.end
    if not (_holds_any(media.box, places) or _is_caption(media.box, page)):
        return False
    if places[0] < media.place + media.is_in_block and media.place <= places[-1]:
        return True
    touches = end >= places[0] - _NEAR_BLOCKS if media.place <= places[0] else start <= places[-1] + 1
    return touches and holder.tag not in ("html", "body") and _is_mostly_text(holder, places)


def _caption(media: Media, page: Page, places: Sequence[int]) -> range:
    if not _holds_any(box := media.box, places):
        return range(box.start, box.end)
    for block in page.blocks[(place := media.place + media.is_in_block) : place + 1]:
        if block.box.tag in _CAPTIONS or _CAPTIONS & names_of(block.box):
            return range(place, place + 1)
    return range(0)


def _is_caption(box: Box, page: Page) -> bool:
    """A teaser's picture has a heading or a link beside it."""
    blocks = page.blocks[box.start : min(box.end, box.start + _MAX_CAPTION_BLOCKS + 1)]
    size = sum(len(block.text) for block in blocks)
    if len(blocks) > _MAX_CAPTION_BLOCKS or size > _MAX_CAPTION_CHARS:
        return False
    is_named = any(block.box.tag in _CAPTIONS for block in blocks)
    is_teaser = any(block.kind is Kind.HEADING for block in blocks) or sum(block.linked for block in blocks) > size / 2
    return is_named or not is_teaser


def _holds_any(box: Box, places: Sequence[int]) -> bool:
    return count_in(box, places) > 0


def _is_mostly_text(box: Box, places: Sequence[int]) -> bool:
    return box.tag == "article" or 2 * count_in(box, places) >= box.end - box.start
