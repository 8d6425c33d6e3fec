"""A hash of an item's body as it is written. It needs no parsing, so every item of a large feed can have one."""

import re
from hashlib import blake2b

_BODY_START = re.compile(rb"<((?:\w{1,20}+:)?(?:description|summary|content|encoded))(?:\s[^<>]*+)?(?<!/)>")
# A body may link to its own page, whose address may change.
_ADDRESS = re.compile(rb"h(?:ttps?:|ref=\S)[^\s\"'<>\]]*+")
_EMPTY_BODY = re.compile(rb"\s*+(?:<!\[CDATA\[\s*+\]\]>\s*+)?")
_DIGEST_BYTES = 8


def xml_body_digest(data: bytes, item: slice) -> str:
    bodies, place = [], item.start
    while (start := _BODY_START.search(data, place, item.stop)) and (
        (place := data.find(b"</" + start[1] + b">", start.end(), item.stop)) >= 0
    ):
        bodies.append(data[start.end() : place])
    return digest_of(*bodies)


def digest_of(*bodies: bytes) -> str:
    """Empty if they say nothing."""
    said = [text for body in bodies if not _EMPTY_BODY.fullmatch(text := _ADDRESS.sub(b"", body))]
    return blake2b(b"\0".join(said), digest_size=_DIGEST_BYTES).hexdigest() if said else ""
