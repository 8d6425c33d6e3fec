"""Reads one RSS or Atom item whole. feedparser decodes its text and categories, one element at a time.

It is handed tags and text, never a document, so it has nothing to open, fetch or expand. And since it sees each
element alone, it cannot take a second summary, or a photo's caption, for the item's full content.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from feedparser.api import StrictFeedParser

from feedmill.feeds.parsing.channel import Channel, authors_of, language_in
from feedmill.feeds.parsing.fields import Fields, guid_of, is_page_kind, is_permalink, rebased, title_of, updated_at
from feedmill.feeds.parsing.model import MediaFile, byline, enclosure_of, transcript_of
from feedmill.feeds.parsing.text import (
    ItemText,
    absolute_url,
    distinct_lines,
    from_html,
    from_plain,
    longest,
    with_text,
    written_url,
)
from feedmill.feeds.parsing.tokenizer import End, Start, Token, children, text_of
from feedmill.model import Heading, Item
from feedmill.urls import resolve

_SUMMARIES = frozenset({"description", "summary", "abstract", "dc:description", "itunes:summary"})
_CAPTIONS = frozenset({"media:description"})
_CONTENTS = frozenset({"content", "content:encoded", "body", "xhtml:body", "fullitem"})
_OTHER_CONTENT = re.compile(
    r"(?:[^:]+:)?(?:full[-_]?(?:text|content|body|story|article)|encoded)"
    r"|(?:[^:]+:)?(?:content|article|story)[-_]?(?:encoded|body|text|html)|(?!media:)[^:]+:(?:content|body)"
)
_CATEGORIES = frozenset({"category", "dc:subject", "itunes:keywords", "media:keywords", "media:category", "tags"})
_SIGNS_OF_MEDIA = frozenset({"yt:videoid", "itunes:summary", "podcast:transcript"})
_GROUPS = frozenset({"media:group", "media:content", "categories"})
# feedparser's time grows with the square of the number of keywords in one element.
_MAX_KEYWORDS_CHARS = 5000
# The ways in which feedparser's handlers fail on values that they do not expect. A method that has been renamed, or
# takes other arguments, fails in neither.
_HANDLER_FAULTS = (LookupError, ValueError)

_Element = tuple[Start, Sequence[Token]]


def item_of(
    heading: Heading, tokens: Sequence[Token], attributes: Mapping[str, str], fields: Fields, channel: Channel
) -> Item:
    """Reads an item's body, authors, categories and media. `tokens` are those after the item's own tag."""
    base, guid, elements = rebased(channel.base, attributes), guid_of(attributes, fields), list(_elements(tokens))

    def read(names: frozenset[str]) -> Iterator[Any]:
        return (_entry(element, channel) for tag, element in elements if tag.name in names)

    tags = [tag for tag, _ in elements]
    enclosure = enclosure_of(
        _files(tags, base, _is_enclosure), _files(tags, base, lambda tag: tag.name == "media:content")
    )
    item = Item(
        replace(heading, title=title_of(fields, channel.is_atom)),
        resolved_guid=resolve(base, guid.text) if guid.text and is_permalink(guid) else guid.text,
        author=byline(authors_of(tokens) or _authors_of_source(elements)) or channel.author,
        updated_at=updated_at(fields),
        categories=distinct_lines(
            tag["term"] or tag["label"] or "" for entry in read(_CATEGORIES) for tag in entry.get("tags", ())
        ),
        enclosure_url=enclosure.url,
        is_media=enclosure.is_playable or any(tag.name in _SIGNS_OF_MEDIA for tag in tags),
        transcript_url=transcript_of(_files(tags, base, lambda tag: tag.name == "podcast:transcript")),
        language=language_in(tokens, *(tag.attributes for tag in tags if _is_content(tag)), attributes)
        or channel.language,
    )
    summary = longest(map(_item_text, read(_SUMMARIES)))
    if not summary.text:
        summary = longest(map(_item_text, read(_CAPTIONS)))
    contents = [_item_text(_entry(tokens, channel)) for tag, tokens in elements if _is_content(tag)]
    # Such an element may hold no more than a flag or an address.
    others = (_item_text(_entry(tokens, channel)) for tokens in _other_contents(elements))
    return with_text(
        item, summary, longest([*contents, *(text for text in others if len(text.text) > len(summary.text))])
    )


def _is_content(tag: Start) -> bool:
    return tag.name in _CONTENTS and "src" not in tag.attributes


def _other_contents(elements: Sequence[_Element]) -> Iterator[Sequence[Token]]:
    """Yields the non-standard elements that may hold full text, under a name that feedparser knows."""
    for tag, tokens in elements:
        if tag.length and tag.name not in _CONTENTS and _OTHER_CONTENT.fullmatch(tag.name):
            yield [Start("content:encoded", {}, tag.written, tag.length), *tokens[1:-1], End("content:encoded")]


def _elements(tokens: Sequence[Token]) -> Iterator[_Element]:
    """Yields the item's children, and those of its groups, each with its tokens."""
    for tag, index in children(tokens, _GROUPS):
        if tag.name in _GROUPS:
            yield tag, [Start(tag.name, tag.attributes, "")]
        elif tag.name not in _CATEGORIES or len(text_of(tokens, tag, index)) < _MAX_KEYWORDS_CHARS:
            yield tag, tokens[index : index + tag.length + 1]


def _entry(tokens: Sequence[Token], channel: Channel) -> Any:
    """Returns what feedparser makes of an item that holds just these tokens."""
    parser = StrictFeedParser("", None, "utf-8")
    parser.version = channel.feed_type or ""
    parser.sanitize_html = parser.resolve_relative_uris = False
    parser.unknown_starttag("item", [])
    for token in tokens:
        with suppress(*_HANDLER_FAULTS):
            _send(parser, token)
    return parser.entries[0]


def _send(parser: Any, token: Token) -> None:
    if isinstance(token, str):
        parser.handle_data(token)
    elif isinstance(token, End):
        _close(parser, token.name)
    else:
        parser.unknown_starttag(token.name, list(token.attributes.items()))
        if not token.length:
            _close(parser, token.name)


def _close(parser: Any, name: str) -> None:
    # Inside a body, feedparser would take the end of an inner `<title>` or `<summary>` for the end of the body.
    if parser.incontent and parser.depth > 2:
        parser.depth -= 1
        if name != "br" and parser.contentparams.get("type") == "application/xhtml+xml":
            parser.handle_data(f"</{name.rpartition(':')[2]}>", escape=False)
    else:
        parser.unknown_endtag(name)


def _item_text(entry: Any) -> ItemText:
    detail = entry["content"][0] if "content" in entry else entry.get("summary_detail", {})
    kind, value = detail.get("type", "text/html"), detail.get("value", "")
    if "html" in kind or kind.endswith("xml"):
        return from_html(value)
    return from_plain(value) if kind.startswith("text") else ItemText()


def _authors_of_source(elements: Sequence[_Element]) -> list[str]:
    """Returns the authors of the feed that an Atom entry was copied from."""
    return next((authors_of(tokens[1:]) for tag, tokens in elements if tag.name == "source"), [])


def _is_enclosure(tag: Start) -> bool:
    if tag.name == "content":
        return not is_page_kind(tag.attributes)
    return tag.name == "enclosure" or (tag.name == "link" and tag.attributes.get("rel", "").lower() == "enclosure")


def _files(tags: Sequence[Start], base: str, is_wanted: Callable[[Start], bool]) -> list[MediaFile]:
    def file(attributes: Mapping[str, str]) -> MediaFile:
        url = next(filter(None, map(attributes.get, ("url", "uri", "href", "src"))), "")
        kind = attributes.get("medium") or attributes.get("type", "")
        return MediaFile(absolute_url(rebased(base, attributes), written_url(url)), kind)

    return [file(tag.attributes) for tag in tags if is_wanted(tag)]
