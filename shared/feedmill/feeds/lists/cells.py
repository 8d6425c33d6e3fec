"""Cut a list into rows and cells, whichever separator and quoting it was saved with."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from feedmill.text.plain import printable
from feedmill.urls import is_listing

_SCHEME = r"(?:(?:page\+)?https?|feed|itpc|pcast|podcast):(?://|http)"
_URL_START = re.compile(_SCHEME, re.IGNORECASE)
_FEED_END = re.compile(r"(/|feeds?|rss2?|atom|default|\.[a-z]{2,4})$", re.IGNORECASE)
URL = re.compile(rf"<?({_SCHEME}[^<>]*)>?", re.IGNORECASE)
URL_HEADER = re.compile(r"url|uri\b|link|address|^(feeds?|rss|rssfeeds?|atom|xml)$")
_SEPARATORS = "\t;,|"
_MAX_ROW_LINES = 20
# Finding the feeds' column costs rows times columns.
_MAX_COLUMNS = 256


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def url_columns(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if URL.fullmatch(cell)]


def rows_of(text: str) -> list[Row]:
    """Without comments and empty rows."""
    lines = printable(text.replace("\ufeff", "").replace("\u200b", "")).split("\n")
    lines = ["" if _is_comment(line) else line for line in lines]
    return [row for row in _rows(lines, _separator(lines)) if any(row.cells)]


def label_key(label: str) -> str:
    return re.sub(r"[\W_]", "", label.lower())


def _is_comment(line: str) -> bool:
    """Also Excel's `sep=;`, and markdown's fences and rules. But `#,name,url` is a header over numbered rows."""
    return bool(re.match(r'\s*"?#(?![,;\t][^/]+$)|sep=.\s*$|```|[-=|: ]+$', line))


def _separator(lines: Sequence[str]) -> str | None:
    """The sign that stands before the most URLs, or else after them. None for a plain list, as URLs hold commas too."""
    starts = {number: url.start() for number, line in enumerate(lines) if (url := _URL_START.search(line))}
    if not starts:
        return None
    before = (lines[number][:start].rstrip(" \"'<")[-1:] for number, start in starts.items())
    if votes := Counter(sign for sign in before if sign and sign in _SEPARATORS):
        return votes.most_common(1)[0][0]
    feeds = [lines[number].strip() for number in starts]
    header = next((line for line in lines[: min(starts)][::-1] if line.strip()), "")
    for sign in _SEPARATORS:
        is_header = sign in header and any(URL_HEADER.search(label_key(label)) for label in header.split(sign))
        if is_header and any(sign in line for line in feeds):
            return sign
    return next((sign for sign in _SEPARATORS if any(_ends_url(sign, line) for line in feeds)), None)


def _ends_url(sign: str, line: str) -> bool:
    """In `?tags=a,b` and in `/0,1234,.xml` the comma is the URL's own."""
    url, found, rest = line.partition(sign)
    if not found or sign == "\t" or url.endswith(('"', " ")) or rest.startswith((" ", '"')) or _URL_START.match(rest):
        return bool(found)
    is_whole = is_listing(url) or bool(_FEED_END.search(url))
    return "?" not in url and is_whole and not re.search("[/=]", rest.partition(sign)[0])


def _rows(lines: Sequence[str], separator: str | None) -> Iterator[Row]:
    number = 0
    while number < len(lines):
        line, length = lines[number], 1
        if separator and (separator in line or line.count('"') == 1):
            cells, length = _quoted_cells(lines, number, separator)
        elif "\t" in line:
            cells = line.split("\t")
        else:
            cells = _spaced_cells(line)
        yield Row(number + 1, [re.sub(r"\s", " ", printable(cell)).strip() for cell in cells[:_MAX_COLUMNS]])
        number += length


def _quoted_cells(lines: Sequence[str], first: int, separator: str) -> tuple[list[str], int]:
    """A row's cells, and how many lines it takes. A quote that is not a spreadsheet's is part of its cell."""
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
    """A line with no separator, or with spaces where an editor replaced its tabs."""
    line = re.sub(r"\s#\s.*", "", line).strip().strip("\"'").rstrip(",;")
    url = re.search(rf"(?<!\S)<?{_SCHEME}\S*", line, re.IGNORECASE)
    if not url or not url.start():
        return re.split(r"\s{2,}", line)
    return [line[: url.start()].rstrip(" :-*"), url[0], line[url.end() :]]
