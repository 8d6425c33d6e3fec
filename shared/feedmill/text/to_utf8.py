"""Converts a feed's or a list's bytes to UTF-8, which is what the parsers here read."""

import codecs

_CHUNK_BYTES = 1 << 16
_ISO_2022_SHIFT = b"\x1b$"  # That encoding keeps to seven bits, and so passes for UTF-8.


def to_utf8(body: bytes, charset: str | None) -> bytes:
    """Decodes bytes as a browser would. Those that are UTF-8 already are left so, whatever their labels."""
    # A search for one byte is many times as quick as for two.
    is_iso_2022 = _ISO_2022_SHIFT[0] in body and _ISO_2022_SHIFT in body
    if not is_iso_2022 and (body.isascii() or _is_utf8(body)):
        return body.removeprefix(codecs.BOM_UTF8)
    from w3lib.encoding import html_to_unicode

    # Servers say UTF-8 of everything, and here it is not true.
    label = "" if (charset or "").lower() == "utf-8" else charset
    return html_to_unicode(f"text/xml; charset={label or ''}", body)[1].encode()


def _is_utf8(body: bytes) -> bool:
    """Checks the bytes in chunks. As one string, a large feed with a single emoji would take four times its size."""
    chunks = (body[start : start + _CHUNK_BYTES] for start in range(0, len(body), _CHUNK_BYTES))
    try:
        for _ in codecs.iterdecode(chunks, "utf-8"):
            pass
    except UnicodeError:
        return False
    return True
