"""Cleans up titles, bodies and links as feeds write them."""

import html
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from html.entities import html5

from feedmill.model import BodySource, Item
from feedmill.settings import MAX_ELEMENT_CHARS, MAX_TITLE_CHARS
from feedmill.text.blocks import html_to_text
from feedmill.text.plain import one_line, printable
from feedmill.urls import resolve, without_login

_REFERENCE = re.compile(r"&(#[0-9]{1,8};|#[xX][0-9a-fA-F]{1,8};|\w{1,32};)")
_TITLE_TAGS = (
    "a|abbr|b|big|br|cite|code|del|div|em|font|h[1-6]|i|img|ins|kbd|mark|p|q|s|script|small|span|strike|strong|"
    "style|sub|sup|time|tt|u|var|wbr"
)
_SURELY_MARKUP = re.compile(rf"</(?:{_TITLE_TAGS})>|<br ?/?>|<img [^<>]*src=", re.IGNORECASE)
_NOT_A_TAG = re.compile(rf"<(?!/?(?:{_TITLE_TAGS})(?:\s[^<>]*+|/)?>)", re.IGNORECASE)
_ANY_TAG = re.compile(r"<(?:/?[a-zA-Z][\w:-]*+(?:\s[^<>]*+|/)?>|!--)")
_C1_CONTROLS = re.compile("[\x80-\x9f]")


@dataclass(frozen=True)
class ItemText:
    """A summary or a body, as plain text and as HTML."""

    text: str = ""
    html: str = ""


def unescape(text: str) -> str:
    """Decodes entities. Unlike `html.unescape`, it needs the semicolon, so that `?a=1&copy=2` stays whole."""
    if "&" not in text:
        return text
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", '"')
    return _REFERENCE.sub(lambda ref: html.unescape(ref[0]) if ref[1][0] == "#" else html5.get(ref[1], ref[0]), text)


def without_mojibake(text: str) -> str:
    """Repairs text that was once misread as Latin-1: `Ã©` for `é`, and control codes for curly quotes."""
    if text.isascii():
        return text
    try:
        return text.encode("latin-1").decode()
    except UnicodeError:
        return _C1_CONTROLS.sub(lambda control: control[0].encode("latin-1").decode("cp1252", "ignore"), text)


def plain_title(text: str) -> str:
    return one_line(without_mojibake(text.strip()[:MAX_TITLE_CHARS]))


def html_title(text: str, to_text: Callable[[str], str] = html_to_text) -> str:
    """Returns the text of a title that may be HTML. `Vec<T>` and `The <div> element` are not."""
    text = without_mojibake(text.strip()[:MAX_TITLE_CHARS])
    if "<" in text and _SURELY_MARKUP.search(text):
        return one_line(to_text(_NOT_A_TAG.sub("&lt;", text)))
    return one_line(unescape(text))


def written_url(text: str) -> str:
    """Strips the line breaks that templates and editors put into a URL."""
    text = text.strip()
    return text if text.isprintable() else "".join(map(one_line, text.splitlines()))


def absolute_url(base: str, link: str) -> str:
    if not link:
        return ""
    return without_login(link if link.startswith(("https://", "http://")) else resolve(base, link))


def from_plain(text: str) -> ItemText:
    text = re.sub(
        r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in printable(text[:MAX_ELEMENT_CHARS]).split("\n"))
    ).strip()
    paragraphs = html.escape(text, quote=False).split("\n\n") if text else []
    return ItemText(text, "".join("<p>{}</p>".format(paragraph.replace("\n", "<br>")) for paragraph in paragraphs))


def from_html(markup: str) -> ItemText:
    """Reads a body that claims to be HTML. Many have no tags, and then blank lines part the paragraphs."""
    markup = markup[:MAX_ELEMENT_CHARS]
    if _ANY_TAG.search(markup):
        return ItemText(html_to_text(markup), markup.encode(errors="replace").decode().replace("\0", ""))
    return from_plain("\n".join(" ".join(line.split()) for line in unescape(markup).splitlines()))


def longest(texts: Iterable[ItemText]) -> ItemText:
    return max(texts, key=lambda each: len(each.text), default=ItemText())


def with_text(item: Item, summary: ItemText, content: ItemText) -> Item:
    """Sets an item's summary and body. The body is the content if that has any words, else the summary."""
    for source, body in ((BodySource.CONTENT, content), (BodySource.SUMMARY, summary)):
        if body.text:
            return replace(item, summary=summary.text, body=body.text, body_html=body.html, body_source=source)
    return item


def distinct_lines(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(line for text in texts if (line := html_title(text))))
