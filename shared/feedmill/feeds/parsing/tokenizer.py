"""Splits a piece of XML into tags and text, however broken it is, in one pass and with no recursion."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Container, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from itertools import islice

from feedmill.feeds.parsing.fields import Fields, XmlField, standard_name
from feedmill.feeds.parsing.text import unescape
from feedmill.settings import MAX_ELEMENT_CHARS, MAX_ITEM_TAGS

_TOKEN = re.compile(
    rb"""<(?:
        (?P<section> !\[CDATA\[ | !-- )
      | [?!][a-zA-Z][^<>]*+>
      | (?P<slash>/?) (?P<name>[a-zA-Z_\x80-\xff][\w.:\x80-\xff-]*+)
        (?P<attributes> \s(?:"[^"<]*+"|'[^'<]*+'|[^<>])*+ | /? ) >
    )""",
    re.VERBOSE,
)
_ATTRIBUTE = re.compile(r"""([^\s=]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""")
_BREAK = re.compile("[\t\n]")
MAX_ATTRIBUTES = 200
SECTION_ENDS = {b"<![CDATA[": b"]]>", b"<!--": b"-->"}


@dataclass(slots=True)
class Start:
    name: str
    attributes: dict[str, str]
    written: str
    """The whole tag, or nothing if it closes itself."""
    length: int = 0
    """How many tokens further on its `End` is. A tag that is never closed has none, and holds nothing."""


@dataclass(slots=True)
class End:
    name: str


Token = Start | End | str


def read_tokens(data: bytes, outer_namespaces: dict[str, str]) -> list[Token]:
    """Returns tags and text in order. `outer_namespaces` maps the prefixes that were declared outside this piece."""
    tokens: list[Token] = []
    namespaces = ChainMap({}, outer_namespaces)
    open_tags: list[tuple[bytes, Start, int]] = []
    open_counts: defaultdict[bytes, int] = defaultdict(int)
    for piece in islice(_pieces(data), 2 * MAX_ITEM_TAGS):
        if isinstance(piece, str):
            tokens.append(piece)
            continue
        name = piece["name"].lower()
        if not piece["slash"]:
            start = _start(piece, namespaces)
            tokens.append(start)
            if start.written:
                open_tags.append((name, start, len(tokens) - 1))
                open_counts[name] += 1
        elif open_counts[name]:
            inner = None
            while inner != name:
                inner, start, index = open_tags.pop()
                open_counts[inner] -= 1
            start.length = len(tokens) - index
            tokens.append(End(start.name))
    return tokens


def children(tokens: Sequence[Token], within: Container[str]) -> Iterator[tuple[Start, int]]:
    """Yields the top-level elements with their indexes, looking inside only those named in `within`."""
    index = 0
    while index < len(tokens):
        token = tokens[index]
        if isinstance(token, Start):
            yield token, index
            if token.name not in within:
                index += token.length
        index += 1


def fields_in(tokens: Sequence[Token], names: Container[str], within: Container[str]) -> Fields:
    fields: Fields = {}
    for tag, index in children(tokens, within):
        if tag.name in names:
            fields.setdefault(tag.name, []).append(XmlField(tag.attributes, text_of(tokens, tag, index)))
    return fields


def text_of(tokens: Sequence[Token], tag: Start, index: int) -> str:
    if tag.length:
        # An inner tag that is never closed was meant as text, like the `<T>` of `Vec<T>`.
        inner = tokens[index + 1 : index + tag.length]
        return "".join(
            t if isinstance(t, str) else t.written if isinstance(t, Start) and not t.length else "" for t in inner
        )
    # With no end tag, it runs to the next tag. At the very end it was cut off, and half a link is worse than none.
    end = next((end for end in range(index + 1, len(tokens)) if not isinstance(tokens[end], str)), index)
    return "".join(map(str, tokens[index + 1 : end])) if tag.written else ""


def _pieces(data: bytes) -> Iterator[str | re.Match[bytes]]:
    """Yields the tags, and the unescaped text between them."""
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    index, endless = 0, set()

    def text_until(end: int) -> str:
        return data[index : min(end, index + MAX_ELEMENT_CHARS)].decode(errors="ignore")

    while token := _TOKEN.search(data, index):
        if token.start() > index:
            yield unescape(text_until(token.start()))
        index = token.end()
        if token["name"]:
            yield token
        elif token["section"] and token[0] not in endless:
            end = data.find(SECTION_ENDS[token[0]], index)
            if end < 0:
                endless.add(token[0])
                continue
            yield text_until(end) if token[0] == b"<![CDATA[" else ""
            index = end + len(SECTION_ENDS[token[0]])
    yield unescape(text_until(len(data)))


def _start(tag: re.Match[bytes], namespaces: MutableMapping[str, str]) -> Start:
    written = tag["attributes"].decode()
    attributes = {}
    if len(written) > 1:
        pairs = [
            (found[1], unescape(_BREAK.sub(" ", found[2] or found[3] or found[4] or "")))
            for found in islice(_ATTRIBUTE.finditer(written.removesuffix("/")), MAX_ATTRIBUTES)
        ]
        namespaces.update((name[6:], value) for name, value in pairs if name.startswith("xmlns:"))
        attributes = {name if name.startswith("xmlns") else _name(name, namespaces): value for name, value in pairs}
    return Start(_name(tag["name"].decode(), namespaces), attributes, "" if written.endswith("/") else tag[0].decode())


def _name(written: str, namespaces: Mapping[str, str]) -> str:
    if ":" not in written:
        return written.lower()
    prefix, _, local_name = written.rpartition(":")
    return standard_name(prefix, local_name, namespaces.get(prefix) if prefix else None)
