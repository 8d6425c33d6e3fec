"""The sign of an Anubis gate, which may stand before a feed or a page."""

import re

_TOP_BYTES = 100_000
_SCRIPT = re.compile(rb"""<script [^<>]{0,200}(?:id=["']?anubis_challenge|/\.within\.website/x/cmd/anubis/)""")
_FEED_START = re.compile(rb"<(?:rss|feed|rdf:RDF)[\s>]|jsonfeed\.org")


def is_anubis_gate(body: bytes) -> bool:
    """By its scripts, which are the same in any language. A page that quotes them escapes them, and a feed may not."""
    script = _SCRIPT.search(body, 0, _TOP_BYTES)
    return script is not None and not _FEED_START.search(body, 0, script.start())
