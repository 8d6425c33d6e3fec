"""Searches the bytes that feedmill has stored, compressed or not."""

import contextlib
import sqlite3
import zlib
from pathlib import Path

from support.writing import item, page


def marked(site, word, *, edition="", **elements):
    """An item with the word in its title, summary, body and page, but not in its link."""
    title, path = f"Report on {word}", f"/posts/{zlib.crc32(word.encode())}"
    text = f"<p>Nobody in the harbour office could say where the {word} had gone. {edition}</p>"
    link = site.put(path, page(title).replace("</article>", f"{text}</article>"))
    return item(title, link, **{"description": f"All about {word}. {edition}", **elements})


def _readable(data):
    with contextlib.suppress(zlib.error):
        data += zlib.decompress(data, zlib.MAX_WBITS | 32)
    return data.lower()


def on_disk(word, folder="."):
    """The files that hold the word. An index stores a word without the start that it shares with the one before."""
    found = set()
    for file in filter(Path.is_file, Path(folder).rglob("*")):
        if word[2:].encode() in _readable(file.read_bytes()):
            found.add(file.name)
    for file in Path(folder).rglob("*.db"):
        with contextlib.closing(sqlite3.connect(file)) as db:
            for table in ("checkpoints", "stored_pages"):
                if any(word.encode() in _readable(data) for (data,) in db.execute(f"SELECT data FROM {table}")):
                    found.add(table)
    return found


def in_stack(word, aws):
    """The kinds of item and object that hold the word."""
    found = {uri.split("/")[3] for uri, data in aws.files().items() if word.encode() in _readable(data)}
    for row in aws.items():
        values = (value if isinstance(value, bytes) else str(value).encode() for value in row.values())
        if any(word.encode() in _readable(value) for value in values):
            found.add((row["sk"] if row["pk"].startswith("entry#") else row["pk"]).partition("#")[0])
    return found
