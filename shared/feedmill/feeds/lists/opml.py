"""Reads and writes OPML, the format in which feed readers exchange subscriptions."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from lxml import etree

from feedmill.model import Source
from feedmill.text.plain import one_line
from feedmill.urls import without_login

# Each feed holds a copy of its folders' names.
MAX_FOLDER_CHARS = 200
MAX_FOLDER_DEPTH = 10
MAX_FOLDERS = 50

# Read as HTML, the `&reg` of `?a=1&reg-id=2` would turn into a sign.
_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")

_Path = tuple[str, ...]


@dataclass
class _Outlines:
    """Collects feeds for lxml's HTML parser, which forgives what exporters and editors do to XML."""

    names: dict[str, str] = field(default_factory=dict)
    paths: dict[str, list[_Path]] = field(default_factory=dict)
    around: list[_Path | None] = field(default_factory=lambda: [()])
    """The folder inside each open outline, or None inside a comment."""

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if not _is_outline(tag):
            return
        path, url = self.around[-1], attributes.get("xmlurl", "").strip()
        name = one_line(attributes.get("text", "")) or one_line(attributes.get("title", ""))
        kind = attributes.get("type", "").strip().lower()
        if path is None or attributes.get("iscomment", "").strip().lower() == "true":
            path = None
        elif url and kind != "source":  # That is another list.
            self.names.setdefault(url, "" if name == without_login(url) else name)
            paths = self.paths.setdefault(url, [])
            for listed in (*_categories(attributes.get("category", "")), path):
                if listed and len(paths) < MAX_FOLDERS and listed not in paths:
                    paths.append(listed)
        elif "xmlurl" not in attributes and kind not in ("link", "include"):
            path = _path([*path, name])
        self.around.append(path)

    def end(self, tag: str) -> None:
        if _is_outline(tag):
            self.around.pop()

    def close(self) -> list[Source]:
        return [
            Source(url, self.names[url], paths[0][-1] if paths else "", tuple(map("\t".join, paths)))
            for url, paths in self.paths.items()
        ]


def read_opml(text: str) -> list[Source]:
    """Returns the file's feeds. One that it lists twice comes once, with the folders of both."""
    # In pure ASCII, the file's own encoding label cannot have the text decoded a second time.
    data = _BARE_AMPERSAND.sub("&amp;", text).encode("ascii", "xmlcharrefreplace")
    outlines = _Outlines()
    parser = etree.HTMLParser(target=cast(Any, outlines), encoding="ascii", huge_tree=True)
    etree.fromstring(data, parser)
    return outlines.close()


def _is_outline(tag: str) -> bool:
    return tag.rpartition(":")[2] == "outline"


def _categories(written: str) -> Iterator[_Path]:
    """Reads OPML's other way to name folders: `/News/Local,/Sport`."""
    return (_path(map(one_line, category.split("/"))) for category in written.split(","))


def _path(names: Iterable[str]) -> _Path:
    return tuple(name[:MAX_FOLDER_CHARS] for name in names if name)[-MAX_FOLDER_DEPTH:]


def write_opml(sources: Iterable[Source]) -> bytes:
    """Writes an OPML file that lists each feed in each of its folders."""
    root = etree.Element("opml", version="2.0")
    etree.SubElement(etree.SubElement(root, "head"), "title").text = "feedmill subscriptions"
    folders: dict[_Path, etree._Element] = {(): etree.SubElement(root, "body")}

    def folder(path: _Path) -> etree._Element:
        if path not in folders:
            folders[path] = etree.SubElement(folder(path[:-1]), "outline", text=path[-1], title=path[-1])
        return folders[path]

    for source in sources:
        url = one_line(source.url)
        # OPML requires a text on every outline.
        name = one_line(source.name) or without_login(url)
        first, *others = _paths_of(source)
        outline = etree.SubElement(folder(first), "outline", type="rss", text=name, title=name, xmlUrl=url)
        if others and not re.search("[/,]", "".join(first)):
            # A reader may meet the feed in another folder first, so name the main one.
            outline.set("category", "/" + "/".join(first))
        for path in others:
            etree.SubElement(folder(path), "outline", dict(outline.attrib))
    return etree.tostring(root, encoding="utf-8", xml_declaration=True, pretty_print=True)


def _paths_of(source: Source) -> list[_Path]:
    """Returns a feed's folders. Its domain counts as one, where a table or a flag gave it."""
    paths = [_path(map(one_line, path.split("\t"))) for path in source.folders]
    domain = _path([one_line(source.domain)])
    return paths if paths and (not domain or domain in (path[-1:] for path in paths)) else [domain, *paths]
