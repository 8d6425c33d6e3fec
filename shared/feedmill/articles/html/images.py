"""Finds which of a page's images belong to its text, and which blocks are their captions."""

from collections.abc import Sequence

from feedmill.articles.html.body.measures import count_in
from feedmill.articles.html.page import Page, names_of
from feedmill.articles.html.selectors import ChosenText
from feedmill.text.blocks import Block, BlockKind, Box, Media
from feedmill.text.blocks.images import pictures, with_pictures

_BOILERPLATE = {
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


def blocks_with_images(choice: ChosenText, indexes: Sequence[int]) -> list[Block]:
    """Returns the blocks at these indexes, with the images and captions among them."""
    page, kept = choice.page, set(indexes)
    images = pictures(media for media in page.media if choice.is_given or _belongs(media, page, indexes))
    if not choice.is_given:
        kept.update(index for media in images for index in _caption(media, page, indexes))
    return list(with_pictures({index: page.blocks[index] for index in kept}, images))


def _belongs(media: Media, page: Page, indexes: Sequence[int]) -> bool:
    """Whether an image is among the text or touches it within the text's own box, and is in no boilerplate."""
    holder, start, end = media.parent, media.index, media.index
    for _ in range(_MAX_WRAPPERS):
        if _holds_any(holder, indexes) or not holder.parent:
            break
        if holder.tag in _BOILERPLATE or _BOILERPLATE & names_of(holder):
            return False
        holder, start, end = holder.parent, holder.start, holder.end
    if not (_holds_any(media.box, indexes) or _is_caption(media.box, page)):
        return False
    if indexes[0] < media.index + media.is_in_block and media.index <= indexes[-1]:
        return True
    touches = end >= indexes[0] - _NEAR_BLOCKS if media.index <= indexes[0] else start <= indexes[-1] + 1
    return touches and holder.tag not in ("html", "body") and _is_mostly_text(holder, indexes)


def _caption(media: Media, page: Page, indexes: Sequence[int]) -> range:
    if not _holds_any(box := media.box, indexes):
        return range(box.start, box.end)
    for block in page.blocks[(index := media.index + media.is_in_block) : index + 1]:
        if block.box.tag in _CAPTIONS or _CAPTIONS & names_of(block.box):
            return range(index, index + 1)
    return range(0)


def _is_caption(box: Box, page: Page) -> bool:
    """Whether the box is a caption. A teaser's picture has a heading or a link beside it."""
    blocks = page.blocks[box.start : min(box.end, box.start + _MAX_CAPTION_BLOCKS + 1)]
    size = sum(len(block.text) for block in blocks)
    if len(blocks) > _MAX_CAPTION_BLOCKS or size > _MAX_CAPTION_CHARS:
        return False
    is_named = any(block.box.tag in _CAPTIONS for block in blocks)
    is_teaser = (
        any(block.kind is BlockKind.HEADING for block in blocks) or sum(block.linked for block in blocks) > size / 2
    )
    return is_named or not is_teaser


def _holds_any(box: Box, indexes: Sequence[int]) -> bool:
    return count_in(box, indexes) > 0


def _is_mostly_text(box: Box, indexes: Sequence[int]) -> bool:
    return box.tag == "article" or 2 * count_in(box, indexes) >= box.end - box.start
