"""Names for a crawl's markdown files."""

import re
import unicodedata
from collections.abc import Iterable

from feedmill.urls import address_of, hide_logins, without_scheme

MAX_SLUG_CHARS = 50


def url_slug(url: str) -> str:
    return _trimmed(re.sub(r"[\W_]+", "-", without_scheme(hide_logins(address_of(url))).lower()))


def name_slug(name: str) -> str:
    return _trimmed(re.sub(r"[\W_]", "-", hide_logins(name).lower()))


def unique(slugs: Iterable[str]) -> list[str]:
    """A slug that is taken gets its 1-based place in the list added."""
    taken: dict[str, str] = {}
    for place, slug in enumerate(slugs, start=1):
        while _as_a_disk_sees_it(slug) in taken:
            slug = f"{slug}-{place}"
        taken[_as_a_disk_sees_it(slug)] = slug
    return list(taken.values())


def _trimmed(slug: str) -> str:
    return slug.strip("-")[:MAX_SLUG_CHARS] or "feed"


def _as_a_disk_sees_it(slug: str) -> str:
    return unicodedata.normalize("NFD", slug).casefold()
