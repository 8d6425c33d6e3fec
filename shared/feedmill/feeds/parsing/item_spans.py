"""Finds where a feed's root and its items lie in its bytes, so that a broken item spoils no other."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from feedmill.feeds.parsing.fields import standard_name
from feedmill.feeds.parsing.tokenizer import SECTION_ENDS
from feedmill.settings import MAX_ENTITY_BYTES, MAX_FEED_ITEMS

_PROLOG = re.compile(
    rb"""(?: \s++ | <\?[^>]*+> | <!--.*?-->
           | <!DOCTYPE (?:"[^"]*+"|'[^']*+'|[^\[>])*+ (?:\[ (?:<!--.*?-->|"[^"]*+"|'[^']*+'|[^\]])*+ \])? \s*+>
         )*+""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_MAX_PROLOG_BYTES = 20_000
_ROOT = re.compile(rb"<(?:\w{1,20}:)?(?:rss|feed|rdf)[\s>]", re.IGNORECASE)
_ROOT_END = re.compile(rb"</(?:\w{1,20}:)?(?:rss|feed|rdf)\s*>", re.IGNORECASE)
_CLOSING = re.compile(rb"</(?:[\w.-]{1,20}:)?(?:item|entry|channel|rss|feed|rdf)\s*>", re.IGNORECASE)
_IDENTIFYING_FIELDS = [re.compile(end) for end in (rb"</(guid|id)>", rb"</title>", rb"</link>|<link\s[^<>]*+>")]
# Plain text and numbered characters only: no other entity, no markup, and no file or URL to be read.
_PLAIN_ENTITY = re.compile(rb"""<!ENTITY\s+([\w.-]+)\s+(["'])((?:&#\w+;|&amp;|(?!\2)[^&<%])*+)\2""")
_ENTITY_USE = re.compile(rb"&([\w.-]{1,64});")
_ITEM_OR_SECTION = re.compile(
    rb"<(?:!\[CDATA\[|!--|(?P<slash>/?)(?:(?P<prefix>[\w.-]{1,20}+):)?"
    rb"(?P<name>(?i:item|entry|content))(?![\w.:-])(?P<attributes>[^<>]*+)>?)"
)
_NAMESPACE = re.compile(rb"""xmlns:([\w.-]+)\s*=\s*["']([^"']*)""")


@dataclass(frozen=True)
class FeedSpans:
    data: bytes
    """The feed, with the plain entities of its DTD written out."""
    start: int
    """Where its root element starts. No parser is shown what lies before, so none ever meets a DTD."""
    items: list[slice]
    has_root: bool
    has_more_items: bool
    fault: str | None

    @property
    def is_cut_off(self) -> bool:
        return self.has_root and not _ROOT_END.search(self.data, self.items[-1].start if self.items else self.start)

    @property
    def has_half_an_item(self) -> bool:
        if not self.items or self.items[-1].stop < len(self.data):
            return False
        last = self.data[self.items[-1]]
        return not (_CLOSING.search(last) or all(field.search(last) for field in _IDENTIFYING_FIELDS))

    def frame(self) -> bytes:
        """Returns the feed without its items."""
        starts = [self.start, *(item.stop for item in self.items)]
        stops = [*(item.start for item in self.items), self.items[-1].stop if self.has_more_items else None]
        return b"".join(self.data[start:stop] for start, stop in zip(starts, stops, strict=True))


def spans_of(data: bytes) -> FeedSpans:
    prolog = found[0] if (found := _PROLOG.match(data, 0, _MAX_PROLOG_BYTES)) else b""
    data, fault = _with_entities(data, prolog)
    root = _ROOT.search(data, len(prolog))
    start = root.start() if root else len(prolog)
    if start > len(prolog) or prolog.rfind(b"<?xml ") > 0:
        fault = fault or "other text comes before the feed"
    items = _items(data, start)
    return FeedSpans(data, start, items[:MAX_FEED_ITEMS], bool(root), len(items) > MAX_FEED_ITEMS, fault)


def _with_entities(data: bytes, prolog: bytes) -> tuple[bytes, str | None]:
    values = {name: value for name, _, value in _PLAIN_ENTITY.findall(prolog)}
    if not values:
        return data, None
    written, index, bytes_left = bytearray(prolog), len(prolog), MAX_ENTITY_BYTES
    for use in _ENTITY_USE.finditer(data, index):
        if use[1] in values:
            bytes_left -= len(values[use[1]])
            if bytes_left < 0:
                break
            written += data[index : use.start()] + values[use[1]]
            index = use.end()
    written += memoryview(data)[index:]
    return bytes(written), f"entities expand to over {MAX_ENTITY_BYTES:,} bytes" if bytes_left < 0 else None


def _items(data: bytes, index: int) -> list[slice]:
    """Finds each item's span. One that is never closed runs to the next, and a closed one holds all that is in it."""
    starts: list[int] = []
    stops: list[int | None] = []
    opened: list[int] = []
    name, last_end = b"", index
    for tag in _item_tags(data, index):
        if opened and tag["name"].lower() != name:
            continue
        if not tag["slash"]:
            name = tag["name"].lower()
            opened += [] if tag[0].endswith(b"/>") else [len(starts)]
            starts.append(tag.start())
            stops.append(None)
        elif opened:
            number = opened.pop()
            # Some feeds put off all their end tags to the end, and that nests nothing.
            if number == len(starts) - 1 or data[last_end : tag.start()].strip():
                del starts[number + 1 :]
                stops[number:] = [tag.end()]
        last_end = tag.end()
        if len(starts) > MAX_FEED_ITEMS:
            break
    following = [*starts[1:], len(data)]
    return [slice(start, stop or limit) for start, stop, limit in zip(starts, stops, following, strict=False)]


def _item_tags(data: bytes, index: int) -> Iterator[re.Match[bytes]]:
    namespaces = dict(_NAMESPACE.findall(data, index, index + _MAX_PROLOG_BYTES))
    missing: set[bytes] = set()
    while tag := _ITEM_OR_SECTION.search(data, index):
        index = tag.end()
        if terminator := _end_of_opaque(tag):
            end = -1 if terminator in missing else data.find(terminator, index)
            if end < 0:
                missing.add(terminator)
            index = max(index, end)
        elif _is_item(tag, namespaces):
            yield tag


def _end_of_opaque(tag: re.Match[bytes]) -> bytes | None:
    """Returns what ends the comment, CDATA or inline XML that this tag opens. In those, `<entry>` starts no item."""
    if not tag["name"]:
        return SECTION_ENDS[tag[0]]
    is_inline = tag["name"] == b"content" and not tag["prefix"] and re.search(rb"xhtml|[/+]xml", tag["attributes"])
    return b"</content>" if is_inline and not tag[0].endswith(b"/>") else None


def _is_item(tag: re.Match[bytes], namespaces: dict[bytes, bytes]) -> bool:
    if tag["name"].lower() == b"content":
        return False
    if not tag["prefix"]:
        return True
    namespaces.update(_NAMESPACE.findall(tag["attributes"]))
    namespace = namespaces.get(tag["prefix"], b"").decode(errors="replace")
    return standard_name(tag["prefix"].decode(), "item", namespace) == "item"
