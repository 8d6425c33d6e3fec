"""Takes items out of a crawl's markdown file, and keeps its manifest true."""

import json
from collections.abc import Callable
from pathlib import PureWindowsPath

from feedmill.feeds.output import manifest
from feedmill.feeds.output.markdown import FULL_ITEM_CHARS, Section, joined, read_sections
from feedmill.settings import CHARS_PER_TOKEN


def without_sections(data: bytes, is_erased: Callable[[Section], bool]) -> bytes | None:
    """Returns the file less those sections, which is nothing if none is left. None means that it stays as it is."""
    header, sections = read_sections(data)
    kept = [section.text for section in sections if not is_erased(section)]
    if len(kept) == len(sections):
        return None
    return joined(header, kept) if kept else b""


def recounted(manifest_data: bytes | None, name: str, data: bytes) -> bytes | None:
    """Returns the manifest with the counts of the file's new content, or None if there is no manifest of ours."""
    _, sections = read_sections(data)
    try:
        document = json.loads(manifest_data or b"")
        for feed in document["feeds"]:
            if PureWindowsPath(feed["out_file"] or "").name == name:  # It splits at either kind of slash.
                kinds = feed["body_sources"]
                feed |= {
                    "items_emitted": len(sections),
                    "full_items": sum(len(section.body) > FULL_ITEM_CHARS for section in sections),
                    # The markdown does not say which item had which.
                    "body_sources": dict.fromkeys(kinds, len(sections)) if sections and len(kinds) == 1 else {},
                    "est_tokens": sum(len(section.text) for section in sections) // CHARS_PER_TOKEN,
                    "out_file": feed["out_file"] if sections else None,
                }
        feeds, totals = document["feeds"], document["totals"]
        totals |= {count: sum(feed[count] for feed in feeds) for count in ("items_emitted", "est_tokens")}
        totals["bozo_recovered"] = sum(bool(feed["bozo"] and feed["items_emitted"]) for feed in feeds)
    except (ValueError, LookupError, TypeError):
        return None
    return manifest.encode(document).encode()
