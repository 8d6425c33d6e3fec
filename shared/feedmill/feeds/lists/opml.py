"""Subscriptions as OPML, the format in which feed readers exchange them. A folder is a domain."""

import re
from collections.abc import Iterable

from lxml import etree

from feedmill.model import Source
from feedmill.text.plain import one_line
from feedmill.urls import without_login

# listparser reads OPML as HTML, in which the `&reg` of `?a=1&reg-id=2` would turn into a sign.
_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")


def read_opml(text: str) -> list[Source]:
    """A feed that the file lists twice comes once, in its first folder."""
    import listparser

    # In pure ASCII, the file's own encoding label cannot have the text decoded a second time.
    found = listparser.parse(_BARE_AMPERSAND.sub("&amp;", text).encode("ascii", "xmlcharrefreplace"))
    return [
        Source(
            url=feed["url"],
            name="" if feed["title"] == without_login(feed["url"]) else one_line(feed["title"]),
            domain=_innermost(feed.get("categories", [])),
        )
        for feed in found["feeds"]
    ]


def _innermost(folder_paths: list[list[str]]) -> str:
    return next((one_line(folder) for path in folder_paths for folder in reversed(path) if folder), "")


def write_opml(sources: Iterable[Source]) -> bytes:
    root = etree.Element("opml", version="2.0")
    etree.SubElement(etree.SubElement(root, "head"), "title").text = "feedmill subscriptions"
    folders = {"": etree.SubElement(root, "body")}
    for source in sources:
        domain, url = one_line(source.domain), one_line(source.url)
        if domain not in folders:
            folders[domain] = etree.SubElement(folders[""], "outline", text=domain, title=domain)
        # OPML requires a text on every outline.
        name = one_line(source.name) or without_login(url)
        etree.SubElement(folders[domain], "outline", type="rss", text=name, title=name, xmlUrl=url)
    return etree.tostring(root, encoding="utf-8", xml_declaration=True, pretty_print=True)
