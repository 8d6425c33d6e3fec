"""Takes the values of `${NAME}` variables out of what a server echoes."""

import re
from collections.abc import Mapping

# A shorter value may stand in any text by chance.
_LEAST_CHARS = 6
# A server may echo only a cookie's own value, or the token after "Bearer".
_PART = re.compile(r"(?<=[= ])[\w.~%+/|-]{12,}(?==*(?:;|$))")
_NEVER_ESCAPED = re.compile(r"[A-Za-z0-9]*")


class Secrets:
    def __init__(self, values: Mapping[str, str]) -> None:
        names = {
            part: name
            for name, value in values.items()
            if len(value) >= _LEAST_CHARS
            for part in (value, *_PART.findall(value))
        }
        self._longest_first = [
            (names[part], max(_NEVER_ESCAPED.findall(part), key=len), "".join(map(_however_escaped, part)))
            for part in sorted(names, key=len, reverse=True)
        ]

    def hide(self, text: str) -> str:
        """With each variable's name in place of its value."""
        for name, clue, pattern in self._longest_first:
            if clue in text:  # Spares us compiling a pattern for each of a long file's secrets.
                text = f"${{{name}}}".join(re.split(pattern, text))
        return text


def _however_escaped(char: str) -> str:
    """As it stands, in a URL, or in a URL within a URL."""
    if _NEVER_ESCAPED.fullmatch(char):
        return char
    escaped = "".join(f"%(?:25)?{byte:02x}" for byte in char.encode(errors="replace"))
    return f"(?:(?i:{escaped})|{re.escape(char)}{'|[+]|%2[Bb]' * (char == ' ')})"
