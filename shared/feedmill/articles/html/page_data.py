"""Finds an article that is only in a page's data: its JSON-LD, or what a framework has left for its scripts."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from html import escape, unescape
from typing import Any

from feedmill.articles.html.page import Page, parse
from feedmill.articles.model import FeedHints
from feedmill.text.blocks import BlockKind, TooManyElements
from feedmill.text.similarity import keywords, phrases, share, words

_JSON_START = re.compile(r"""(?:\A|[=(])\s*+(?=\{\s*+"|\[\s*+[\[{"\d]|"[\[{])""")
# Inertia and the React helpers of Rails leave it in an attribute.
_JSON_ATTRIBUTE = re.compile(r'data-(?:page|props|react-props)="(\{[^"]*+)"')
_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?')
# Next.js streams numbered rows, each of them JSON or a text with its length.
_ROW = re.compile(r"(?:\A|\n|(?<=>))[0-9a-f]{1,6}:(?:T[0-9a-f]{1,8},)?")
_PAID = re.compile(
    r"""\b(?:(?:is|has)?_?(?:paid|premium|paywall(?:ed)?|locked|gated|restricted|(?:subscribers?|members?)_?only)"""
    r"""(?:_?content)?\\*["']?\s*+:\s*+(?:true|!0|1\b)|(?:is_?)?(?:AccessibleFor)?Free\\*["']?\s*+:\s*+\\*"?(?:false|!1)"""
    r"""|(?:access|audience|visibility|tier|code|level|paywall)\w{0,8}\\*["']?\s*+:\s*+\\*["']"""
    r"""(?:only_)?(?:paid|premium|locked|members|subscri))""",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"</(?:p|div|h[1-6]|li|a|b|em|strong)>|<br\b|<p[ >]", re.IGNORECASE)
_TITLES = ("headline", "title", "name")
_NO_TEXT = re.compile("description|summary|excerpt|teaser|abstract|comment|related|recommend", re.IGNORECASE)
_TEXT_KEYS = ("html", "text", "value", "content", "children")
_HEADING = re.compile(r"head|h[1-6]", re.IGNORECASE)
_NO_PARAGRAPH = re.compile("image|photo|video|embed|promo|advert|related|^ad$", re.IGNORECASE)
_LEAST_CHARS = 200
_MAX_CANDIDATES = 20
_MAX_VALUES_A_SCRIPT = 50
_MAX_DEPTH = 40
_MAX_FLAG_CHARS = 20
_SUMMARY_CHARS = 400
_LEAST_SUMMARY_WORDS = 8
_MAX_CODE_SIGNS_A_CHAR = 0.002
_QUOTED_SHARE = 0.6
_SAME_TITLE_SHARE = 0.8
_SAME_SUBJECT_SHARE = 0.3


@dataclass(frozen=True)
class _DataText:
    html: str
    title: str
    """Of the record that holds it."""


def text_in_data(page: Page, source: str, hints: FeedHints) -> Page | None:
    """Returns the longest text that matches the entry, unless the data says that anything is paid."""
    # A page that was asked for by its address alone has no feed, and must agree with its own head.
    title = hints.title or page.declared.get("og:title") or page.declared["title"]
    summary = (hints.summary if hints.title else page.declared.get("description", ""))[:_SUMMARY_CHARS]
    scripts = [*page.scripts, *map(unescape, _JSON_ATTRIBUTE.findall(source))]
    values = [*page.schemas, *(value for script in scripts for value in _values(script))]
    found = dict.fromkeys(candidate for value in values for candidate in _candidates(value, "", 0))
    ranked = sorted(found, key=lambda found: (_is_same_title(found.title, title), len(found.html)), reverse=True)
    for candidate in ranked[:_MAX_CANDIDATES]:
        with suppress(TooManyElements):
            text = parse(candidate.html)
            prose = " ".join(block.text for block in text.blocks if block.kind is not BlockKind.CODE)
            if not _is_program(prose) and _is_borne_out(prose, candidate.title, title, summary):
                return None if any(map(_says_paid, scripts)) else text
    return None


def _says_paid(script: str) -> bool:
    """Whether the data marks anything as paid. Nuxt's is one flat list, in which a record's values are indexes."""
    flat = next(_values(script), None) if script.startswith("[") else None
    if isinstance(flat, list):
        fields = [field for record in flat if isinstance(record, dict) for field in record.items()]
        if fields and all(isinstance(index, int) and index < len(flat) for _, index in fields):
            flags = (
                (name, flat[index]) for name, index in fields if index >= 0 and isinstance(flat[index], bool | str)
            )
            script = json.dumps(
                [{name: flag[:_MAX_FLAG_CHARS] if isinstance(flag, str) else flag} for name, flag in flags]
            )
    return bool(_PAID.search(script))


def _is_program(text: str) -> bool:
    """Whether the text is a script. Data may hold one, and it may quote the whole article."""
    return text.count('":') + text.count("};") > _MAX_CODE_SIGNS_A_CHAR * len(text)


def _is_borne_out(text: str, own_title: str, title: str, summary: str) -> bool:
    has_summary = len(words(summary)) >= _LEAST_SUMMARY_WORDS
    if has_summary and len(text) < 2 * len(summary):
        return False
    if own_title and not _is_same_title(own_title, title):
        return has_summary and share(phrases(summary), phrases(text[: 2 * len(summary)])) > _QUOTED_SHARE
    if has_summary and share(phrases(summary), phrases(text)) > _QUOTED_SHARE:
        return True
    subject = keywords(summary if has_summary else title)
    return bool(own_title) and share(subject, keywords(text)) >= _SAME_SUBJECT_SHARE


def _is_same_title(one: str, other: str) -> bool:
    """Whether two titles match, though either may have the site's name too."""
    shorter, longer = sorted((set(words(one)), set(words(other))), key=len)
    return share(shorter, longer) >= _SAME_TITLE_SHARE and 2 * len(shorter) >= len(longer)


def _values(script: str) -> Iterator[Any]:
    """Yields the JSON in a script or, if it has none, the long strings."""
    decoder, end, has_json = json.JSONDecoder(strict=False), 0, False
    for _ in range(_MAX_VALUES_A_SCRIPT):
        if not (start := _JSON_START.search(script, end)):
            break
        end = start.end() + 1
        with suppress(ValueError, RecursionError):
            value, end = decoder.raw_decode(script, start.end())
            has_json = has_json or end - start.end() > len(script) / 2
            yield value
    for string in () if has_json else _STRING.findall(script):
        if len(string) > _LEAST_CHARS:
            with suppress(ValueError):
                yield decoder.decode(string.replace("\\'", "'").replace("\\x", "\\u00"))


def _candidates(value: Any, title: str, depth: int) -> Iterator[_DataText]:
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, dict):
        title = _title_of(value) or title
        for key, inner in value.items():
            if not _NO_TEXT.search(key):
                yield from _candidates(inner, title, depth + 1)
    elif isinstance(value, list):
        if len(html := _from_list(value)) > _LEAST_CHARS:
            yield _DataText(html, title)
        for inner in value:
            yield from _candidates(inner, title, depth + 1)
    elif isinstance(value, str) and len(value) > _LEAST_CHARS:
        for row in _ROW.split(value) if _ROW.match(value) else [value]:
            try:
                yield from _candidates(json.loads(row, strict=False), title, depth + 1)
            except (ValueError, RecursionError):
                yield _DataText(_as_html(row), title)


def _title_of(record: dict[str, Any]) -> str:
    for title in map(record.get, _TITLES):
        if isinstance(title := title.get("rendered") if isinstance(title, dict) else title, str):
            return unescape(title[:_SUMMARY_CHARS])
    return ""


def _from_list(items: list[Any]) -> str:
    """Joins a list of paragraphs, each a string or a record, into HTML. A record with a title is another story."""
    if all(isinstance(item, str) and " " in item for item in items):
        return "".join(map(_as_html, items))
    if not all(isinstance(item, dict) and not {"title", "headline", "author"} & item.keys() for item in items):
        return ""
    parts = []
    for item in items:
        kind = " ".join(str(item[key]) for key in ("type", "_type", "nodeType", "__typename", "style") if key in item)
        if not _NO_PARAGRAPH.search(kind):
            text = _words_in(item, _MAX_DEPTH // 4)
            parts.append(f"<h2>{escape(unescape(text))}</h2>" if _HEADING.search(kind) else _as_html(text))
    return "".join(parts)


def _words_in(value: Any, depth: int) -> str:
    if isinstance(value, str) or not depth:
        return value if isinstance(value, str) else ""
    if isinstance(value, list):
        return "".join(_words_in(inner, depth - 1) for inner in value)
    if not isinstance(value, dict):
        return ""
    text = next(filter(None, (_words_in(value.get(key), depth - 1) for key in (*_TEXT_KEYS, "data"))), "")
    return f"{text}\n" if "paragraph" in (value.get("type"), value.get("nodeType")) else text


def _as_html(text: str) -> str:
    if _MARKUP.search(text) or _MARKUP.search(text := unescape(text)):
        return f"<div>{text}</div>"
    return "".join(f"<p>{escape(line)}</p>" for line in text.splitlines())
