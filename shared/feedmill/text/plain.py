"""Keeps a stranger's text harmless in files, tables, logs and terminals."""

import hashlib
import re

# C0 and C1 controls but for tab and newline, bidirectional overrides, lone surrogates, and what XML cannot hold.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LINE_BREAK = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")


def printable(text: str) -> str:
    """The text with `\\n` as its only line break, and no control codes."""
    if text.replace("\n", "").isprintable():  # Most text is, and this is far quicker than looking for what is not.
        return text
    return _UNSAFE.sub("", _LINE_BREAK.sub("\n", text))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
