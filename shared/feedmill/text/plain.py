"""Cleans, cuts and hashes plain text. Cleaned text is harmless in files, tables, logs and terminals."""

import hashlib
import re

# C0 and C1 controls but for tab and newline, bidirectional overrides, lone surrogates, and what XML cannot hold.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LINE_BREAK = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_UNPRINTABLE = re.compile(_UNSAFE.pattern.replace("]", "\u2028\u2029]"))
_USUAL_BYTES = b"\n" + bytes(range(0x20, 0x7F))
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uff60]{2}")

# A break before this share of the limit would waste too much of the room.
_EARLIEST_CUT = 0.6
# A paragraph, a sentence, a line, a word. The cut falls where a match ends.
_BOUNDARIES = [re.compile(pattern) for pattern in (r"(?=\n\n)", r"[.!?][\"'”’)]*(?=\s)|[。！？]", r"(?=\n)", r"(?=\s)")]


def unusual_chars(text: str) -> str:
    """Returns the text without newlines and printable ASCII. Of most texts that leaves little, and it is quick."""
    return text.encode(errors="surrogatepass").translate(None, _USUAL_BYTES).decode(errors="surrogatepass")


def printable(text: str) -> str:
    """Removes control codes, and makes every line break a newline."""
    if text.isprintable() or not _UNPRINTABLE.search(unusual_chars(text)):  # Far quicker than a search of it all.
        return text
    return _UNSAFE.sub("", _LINE_BREAK.sub("\n", text))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def run_on(text: str, line: str) -> str:
    """Appends the next line to a paragraph. Chinese and Japanese take no space between them."""
    return text + ("" if not text or _UNSPACED.match(text[-1] + line[:1]) else " ") + line


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def cut(text: str, limit: int) -> str:
    """Shortens a text to `limit` characters, at the best boundary in the last 40% of them."""
    if len(text) <= limit:
        return text
    earliest = int(limit * _EARLIEST_CUT)
    for boundary in _BOUNDARIES:
        ends = [found.end() for found in boundary.finditer(text, earliest, limit + 2) if 0 < found.end() <= limit]
        if ends:
            return text[: ends[-1]].rstrip()
    return text[:limit]
