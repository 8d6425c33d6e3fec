"""Chooses the images that are worth keeping, their addresses, and where they stand among the blocks."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from feedmill.text.blocks.element_roles import Sign, inline_sign
from feedmill.text.blocks.layout import collapsed, in_one_table
from feedmill.text.blocks.model import Attributes, Block, BlockKind, Media, Run

# Best first. Where a script loads an image late, `src` holds a stand-in.
_SOURCES = (
    *("data-src", "data-lazy-src", "data-original", "data-original-src", "data-actualsrc", "data-lazy", "data-url"),
    *("data-srcset", "data-lazy-srcset", "srcset", "src", "source"),
)
_CANDIDATE = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|\s*+(\d{1,5}(?:\.\d{1,5})?)?[^,]*+)")
_NO_PICTURE = re.compile(
    r"^(?!https?:)[a-z]+:|[{}]|gravatar\.com/|/emoji/|/~r/|/~ff/|stats\.wordpress\.com|/_/stat\?"
    r"|/(?:1x1|beacon|blank|clear|gr[ae]y|lazy(?:load)?|loading|pixel|spacer|track(?:ing)?|transparent)(?:\.gif|\.png|\.svg|\?|$)"
    r"|placeholder[^/]*$|(?:icon|logo)[^/]*\.svg",
    re.IGNORECASE,
)
_DECORATIVE = re.compile(r"(?<![a-z])(?:avatar|emoji|emoticon|icon|logo|smiley)", re.IGNORECASE)
_SIZE = re.compile(r"(?<![\w-])(?:width|height)\s*+:\s*+(\d{1,5})px")
_MAX_ICON_PIXELS = 48
_MAX_ADDRESS_CHARS = 4000
_MAX_DESCRIPTION_CHARS = 500
_MAX_IMAGES = 500


def pictures(media: Iterable[Media]) -> dict[Media, Block]:
    """Makes a block for each image, but for icons, tracking pixels and the copy in a `<noscript>`."""
    found: dict[Media, Block] = {}
    seen: set[object] = set()
    last = None
    for image in media:
        if image.tag != "img" or _is_decorative(image.attributes) or not (address := _address(image.attributes)):
            continue
        description = collapsed(image.attributes.get("alt", "")[:_MAX_DESCRIPTION_CHARS])
        is_copy = last and image.parent.tag == "noscript" != last.parent.tag and last.index == image.index
        if not is_copy and address not in seen and len(found) < _MAX_IMAGES:
            found[image] = Block(BlockKind.IMAGE, "", [Run(description, address)], image.parent, 0)
        seen.add(address)
        last = image
    return found


def with_pictures(blocks: Mapping[int, Block], images: Mapping[Media, Block]) -> Iterator[Block]:
    """Yields the blocks, which are given by index, with the images among them. A table is not cut in two."""
    before: defaultdict[int, list[Block]] = defaultdict(list)
    for media, image in images.items():
        before[media.index + media.is_in_block].append(image)
    waiting: list[Block] = []
    last = None
    for index in sorted({*blocks, *before}):
        waiting += before.get(index, ())
        if block := blocks.get(index):
            if not (last and in_one_table(last, block)):
                yield from waiting
                waiting.clear()
            yield (last := block)
    yield from waiting


def _address(attributes: Attributes) -> str | None:
    for name in _SOURCES:
        value = attributes.get(name, "").strip()[:_MAX_ADDRESS_CHARS]
        address = _largest(value) if name.endswith(("set", "source")) else value
        if address and not _NO_PICTURE.search(address):
            return address
    return None


def _largest(srcset: str) -> str:
    """Returns the largest image's address in a `srcset`. An address may have commas of its own."""
    address, _ = max(_CANDIDATE.findall(srcset), key=lambda found: float(found[1] or 1), default=("", ""))
    return str(address).rstrip(",")


def _is_decorative(attributes: Attributes) -> bool:
    """Whether it is an icon or a tracking pixel. A lazy-loaded image may start hidden, or a pixel wide."""
    if _DECORATIVE.search(attributes.get("class", "")):
        return True
    sizes = [attributes.get(side, "").removesuffix("px") for side in ("width", "height")]
    pixels = [int(size[:6]) for size in sizes + _SIZE.findall(attributes.get("style", "")) if size.isdecimal()]
    if any(name.startswith("data-") and name in attributes for name in _SOURCES):
        return bool(pixels) and 1 < max(pixels) <= _MAX_ICON_PIXELS
    is_tiny = bool(pixels) and (min(pixels) <= 1 or max(pixels) <= _MAX_ICON_PIXELS)
    return is_tiny or inline_sign(attributes) is Sign.HIDDEN
