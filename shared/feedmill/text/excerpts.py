"""Cutting text to a length."""

import re

_EARLIEST_CUT = 0.6
# A paragraph, a sentence, a line, a word. The cut falls where a match ends.
_BOUNDARIES = [re.compile(pattern) for pattern in (r"(?=\n\n)", r"[.!?][\"'”’)]*(?=\s)|[。！？]", r"(?=\n)", r"(?=\s)")]


def cut(text: str, limit: int) -> str:
    """At most `limit` characters, ending at the best boundary in the last 40% of them."""
    if len(text) <= limit:
        return text
    earliest = int(limit * _EARLIEST_CUT)
    for boundary in _BOUNDARIES:
        ends = [found.end() for found in boundary.finditer(text, earliest, limit + 2) if 0 < found.end() <= limit]
        if ends:
            return text[: ends[-1]].rstrip()
    return text[:limit]
