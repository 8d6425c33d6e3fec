"""Recognises pages that stand before a feed or an article: an Anubis gate, or a meta refresh."""

import re

from feedmill.urls import is_web_url, resolve, without_login

_TOP_BYTES = 100_000
_SCRIPT = re.compile(rb"""<script [^<>]{0,200}(?:id=["']?anubis_challenge|/\.within\.website/x/cmd/anubis/)""")
_FEED_START = re.compile(rb"<(?:rss|feed|rdf:RDF)[\s>]|jsonfeed\.org")

# Of `http-equiv`. A rare letter at the start is found many times faster than one in either case.
_MAY_REFRESH = [re.compile(rf"""{q}(?i:uiv\s*+=\s*+["']?\s*+refresh)""") for q in "qQ"]
# After the HTML standard's "shared declarative refresh steps".
_CONTENT = re.compile(r"""\s*+(\d*+)[\d.]*+[\s;,]++(?:url\s*+=\s*+)?(?:'([^']*)|"([^"]*)|(.*))""", re.I | re.DOTALL)
# A later one ends a session or reloads the news.
_MAX_DELAY_SECONDS = 30
_NOTICE_CHARS = 1000
_PROSE = "//body//text()[not(ancestor::script or ancestor::style or ancestor::a or ancestor::template)]"


def is_anubis_gate(body: bytes) -> bool:
    """Whether the page has Anubis's scripts. A page that quotes them escapes them, and a feed may not."""
    script = _SCRIPT.search(body, 0, _TOP_BYTES)
    return script is not None and not _FEED_START.search(body, 0, script.start())


def refresh_target(html: str, url: str) -> str | None:
    """Returns where a page with nothing else to offer sends the browser, with scripts on or off."""
    if not any(sign.search(html) for sign in _MAY_REFRESH):
        return None
    from lxml import etree

    data = html.encode(errors="replace")
    root = etree.fromstring(data, etree.HTMLParser(encoding="utf-8"))
    if root is None or is_anubis_gate(data):  # To follow its refresh would be to work around a bot check.
        return None
    if sum(len(text.strip()) for text in root.xpath(_PROSE)) > _NOTICE_CHARS:
        return None
    base = resolve(url, next(iter(root.xpath("//base/@href")), ""))
    refreshes = (meta for meta in root.iter("meta") if meta.get("http-equiv", "").strip().lower() == "refresh")
    for found in filter(None, (_CONTENT.match(meta.get("content", "")) for meta in refreshes)):
        link = (found[2] or found[3] or found[4] or "").strip()
        target = without_login(resolve(base, link))
        is_reload = not link or target.partition("#")[0] == url.partition("#")[0]
        if float(found[1] or 0) <= _MAX_DELAY_SECONDS and is_web_url(target) and not is_reload:
            return target
    return None
