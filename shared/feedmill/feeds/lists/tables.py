"""Reads lists with a feed on each line: plain URLs, `name<TAB>url<TAB>domain`, or a spreadsheet's rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from feedmill.errors import BadInput
from feedmill.model import Source
from feedmill.text.plain import printable
from feedmill.urls import is_listing

_SCHEME = r"(?:(?:page\+)?https?|feed|itpc|pcast|podcast):(?://|http)"
_URL_START = re.compile(_SCHEME, re.IGNORECASE)
_FEED_END = re.compile(r"(/|feeds?|rss2?|atom|default|\.[a-z]{2,4})$", re.IGNORECASE)
_URL = re.compile(rf"<?({_SCHEME}[^<>]*)>?", re.IGNORECASE)
_URL_HEADER = re.compile(r"url|uri\b|link|address|^(feeds?|rss|rssfeeds?|atom|xml)$")
_SEPARATORS = "\t;,|"
_MAX_ROW_LINES = 20
# Finding the feeds' column costs rows times columns.
_MAX_COLUMNS = 256

# What a person may have meant for a URL: a mistyped scheme, or a host without one.
_NEAR_URL = re.compile(
    r"https?\W[^\s/]*+/\S*+|(?=\S*+$)(?:[\w+]+:/\S*|\S*\w\.[a-z]{2,}([:/]\S*)?|[\w.-]+:\d+/\S*)", re.IGNORECASE
)
_FEED_WORD = re.compile(r"feed|rss|atom|xml", re.IGNORECASE)
_NAME_HEADER = re.compile(r"name$|title$|^(text|label)$")
_DOMAIN_HEADER = re.compile(r"^(feed)?(domain|categor|folder|group|topic|section|tags?$)")
_USUAL_LABEL = re.compile(
    r"(feed|rss|atom|xml|site|web|html|home|page|blog|source)*(url|uri|link|ad+res+e?|name|title|)s?"
    r"|domain|category|folder|nom|nombre|nome|naam|titel|titre"
)
_SITE_HEADER = re.compile(r"site|html|home|web|page|image|icon|logo")


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def url_columns(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if _URL.fullmatch(cell)]


def _rows_of(text: str) -> list[_Row]:
    """Splits the text into rows of cells, without comments and empty rows."""
    lines = printable(text.replace("\ufeff", "").replace("\u200b", "")).split("\n")
    lines = ["" if _is_comment(line) else line for line in lines]
    return [row for row in _rows(lines, _separator(lines)) if any(row.cells)]


def _label_key(label: str) -> str:
    return re.sub(r"[\W_]", "", label.lower())


def _is_comment(line: str) -> bool:
    """Whether the line is a comment, Excel's `sep=;`, or a markdown fence or rule. `#,name,url` is a header."""
    return bool(re.match(r'\s*"?#(?![,;\t][^/]+$)|sep=.\s*$|```|[-=|: ]+$', line))


def _separator(lines: Sequence[str]) -> str | None:
    """Picks the character that stands before the most URLs, or else after them. A plain list has none."""
    starts = {number: url.start() for number, line in enumerate(lines) if (url := _URL_START.search(line))}
    if not starts:
        return None
    before = (lines[number][:start].rstrip(" \"'<")[-1:] for number, start in starts.items())
    if votes := Counter(char for char in before if char and char in _SEPARATORS):
        return votes.most_common(1)[0][0]
    feeds = [lines[number].strip() for number in starts]
    header = next((line for line in lines[: min(starts)][::-1] if line.strip()), "")
    for char in _SEPARATORS:
        is_header = char in header and any(_URL_HEADER.search(_label_key(label)) for label in header.split(char))
        if is_header and any(char in line for line in feeds):
            return char
    return next((char for char in _SEPARATORS if any(_ends_url(char, line) for line in feeds)), None)


def _ends_url(char: str, line: str) -> bool:
    """Whether this character ends the line's URL. In `?tags=a,b` and in `/0,1234,.xml` the comma is part of it."""
    url, found, rest = line.partition(char)
    if not found or char == "\t" or url.endswith(('"', " ")) or rest.startswith((" ", '"')) or _URL_START.match(rest):
        return bool(found)
    is_whole = is_listing(url) or bool(_FEED_END.search(url))
    return "?" not in url and is_whole and not re.search("[/=]", rest.partition(char)[0])


def _rows(lines: Sequence[str], separator: str | None) -> Iterator[_Row]:
    number = 0
    while number < len(lines):
        line, length = lines[number], 1
        if separator and (separator in line or line.count('"') == 1):
            cells, length = _quoted_cells(lines, number, separator)
        elif "\t" in line:
            cells = line.split("\t")
        else:
            cells = _spaced_cells(line)
        yield _Row(number + 1, [re.sub(r"\s", " ", printable(cell)).strip() for cell in cells[:_MAX_COLUMNS]])
        number += length


def _quoted_cells(lines: Sequence[str], first: int, separator: str) -> tuple[list[str], int]:
    """Returns a row's cells, and how many lines it takes. A quote that is not a spreadsheet's is part of its cell."""
    padding = re.compile(rf'" +(?=[{separator}]|$)')
    following = (padding.sub('"', line) + "\n" for line in lines[first : first + _MAX_ROW_LINES])
    reader = csv.reader(following, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
        if not any("\n" in cell and "://" in cell and separator in cell for cell in cells):
            return cells, reader.line_num
    except csv.Error:
        pass
    return lines[first].split(separator), 1


def _spaced_cells(line: str) -> list[str]:
    """Splits a line that has no separator, or spaces where an editor replaced its tabs."""
    line = re.sub(r"\s#\s.*", "", line).strip().strip("\"'").rstrip(",;")
    url = re.search(rf"(?<!\S)<?{_SCHEME}\S*", line, re.IGNORECASE)
    if not url or not url.start():
        return re.split(r"\s{2,}", line)
    return [line[: url.start()].rstrip(" :-*"), url[0], line[url.end() :]]


@dataclass(frozen=True)
class _Columns:
    url: int
    name: int | None = None
    domain: int | None = None


def read_table(text: str, file_name: str) -> list[Source]:
    rows = _rows_of(text)
    first = next((index for index, row in enumerate(rows) if row.url_columns()), None)
    if first is None:
        return []
    filled = {column for row in rows for column in row.url_columns()}
    header = next((row for row in rows[:first][::-1] if _is_header(row, rows[first], filled)), None)
    if header:
        body = [row for row in rows if row.line > header.line and row.cells != header.cells]
        columns = _named_columns(header, body, filled, file_name)
        sources = [_under_header(row, columns) for row in body]
    else:
        feed_column = _feed_column(rows, file_name)
        body = [row for row in rows[:first] if not _is_title(row, feed_column)] + rows[first:]
        sources = [_by_position(row, feed_column) for row in body]
    return [source for source in sources if source]


def _is_header(row: _Row, first_feed: _Row, url_columns: set[int]) -> bool:
    """Whether it has a label for URLs over a column of them. `My links` above a table is its title."""
    if len(row.filled()) < 2 <= len(first_feed.filled()) or not _has_usual_label(row):
        return False
    labels = [row.cell(column) for column in url_columns]
    return any(_URL_HEADER.search(_label_key(label)) and not _NEAR_URL.fullmatch(label) for label in labels)


def _is_title(row: _Row, feed_column: int) -> bool:
    """Whether a row above the first URL is a title, and not a feed whose URL was mistyped."""
    return not _NEAR_URL.fullmatch(row.cell(feed_column)) and (len(row.filled()) < 2 or _has_usual_label(row))


def _has_usual_label(row: _Row) -> bool:
    return any(_USUAL_LABEL.fullmatch(key) for cell in row.cells if len(key := _label_key(cell)) > 2)


def _named_columns(header: _Row, rows: Sequence[_Row], filled: set[int], file_name: str) -> _Columns:
    keys = [_label_key(label) for label in header.cells]
    urls = [column for column, key in enumerate(keys) if column in filled and _URL_HEADER.search(key)]
    not_sites = [column for column in urls if not _SITE_HEADER.search(keys[column])]
    urls = [column for column in urls if _FEED_WORD.search(keys[column])] or not_sites or urls
    if len(urls) > 1:
        raise _two_url_columns(file_name, header.line, urls)
    others = [column for column in range(len(keys)) if column != urls[0]]
    domain = next((column for column in others if _DOMAIN_HEADER.search(keys[column])), None)
    others = [column for column in others if column != domain and column not in filled]
    name = next((column for column in others if _NAME_HEADER.search(keys[column])), None)
    if name is None:
        name = next((column for column in others if _has_words(rows, column)), None)
    return _Columns(urls[0], name, domain)


def _feed_column(rows: Sequence[_Row], file_name: str) -> int:
    """Finds the feeds' column in a table without a header. Of two, it is the one whose URLs look like feeds."""
    ambiguous = [row for row in rows if len({row.cells[column] for column in row.url_columns()}) > 1]
    if not ambiguous:
        return Counter(column for row in rows for column in row.url_columns()[-1:]).most_common(1)[0][0]
    columns = sorted({column for row in ambiguous for column in row.url_columns()})
    feeds = [c for c in columns if 2 * sum(bool(_FEED_WORD.search(row.cell(c))) for row in ambiguous) > len(ambiguous)]
    if len(feeds) != 1:
        raise _two_url_columns(file_name, ambiguous[0].line, columns)
    return feeds[0]


def _under_header(row: _Row, columns: _Columns) -> Source | None:
    url = row.cell(columns.url)
    if _URL.fullmatch(url) or (url and not row.url_columns()):
        return Source(_without_brackets(url), row.cell(columns.name), row.cell(columns.domain))
    source = _by_position(row, columns.url)
    if source and len(row.cells) > columns.url and not url:
        # With no feed's URL, the site's own will do: a home page leads to its feed.
        return Source(source.url, row.cell(columns.name), row.cell(columns.domain))
    return source


def _by_position(row: _Row, usual_column: int) -> Source | None:
    """Reads a row without a header: name, URL, domain. If the URL comes first, the name and the domain follow it."""
    urls = row.url_columns() or [column for column, cell in enumerate(row.cells) if _NEAR_URL.fullmatch(cell)]
    column = urls[-1] if urls and usual_column not in urls else usual_column
    if not urls and len(row.cells) > 1 and (row.cell(column) or len(row.filled()) > 1):
        urls = [column]
    if not urls:
        # A line of words between the feeds is a heading, unless it holds something like a URL.
        text = " ".join(row.filled())
        return Source(text) if any(map(_NEAR_URL.fullmatch, text.split())) else None
    before = [cell for cell in row.cells[:column] if cell and not _URL.fullmatch(cell)]
    after = [cell for cell in row.cells[column + 1 :] if not _URL.fullmatch(cell)]
    name, domain, *_ = [*(before[-1:] or [""] * bool(column)), *after, "", ""]
    return Source(_without_brackets(row.cell(column)) or name, name, domain)


def _without_brackets(cell: str) -> str:
    return url[1].strip() if (url := _URL.fullmatch(cell)) else cell


def _two_url_columns(file_name: str, line: int, columns: Sequence[int]) -> BadInput:
    return BadInput(
        f"{file_name}, line {line}: columns {columns[0] + 1} and {columns[1] + 1} both hold URLs. "
        "Put one feed on each line, or add a header row that calls the feeds' column feed_url."
    )


def _has_words(rows: Sequence[_Row], column: int) -> bool:
    return any(re.search(r"[^\W\d]", row.cell(column)) for row in rows)
