"""Decides which feeds a name means, for commands, Python functions, rules and destinations alike.

A feed is named by its URL, the address that it has moved to, its name in the user's list, or its title.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from feedmill.errors import BadInput
from feedmill.model import SAVED_PAGES, Feed, Source
from feedmill.rules.secrets import hide_keys, safe_message
from feedmill.text.plain import one_line
from feedmill.urls import address_of, hide_logins, is_source_url, url_to_ask, without_login, without_scheme

_MOST_LISTED = 8
_HOST_AND_PATH = re.compile(r"[\w.-]+\.[\w:-]+/\S+")


class UnknownFeed(BadInput):
    """No feed has the name."""


class FeedNames:
    """Looks up names among the subscriptions."""

    def __init__(self, feeds: Iterable[Feed]) -> None:
        self._feeds = list(feeds)
        self._by_name: defaultdict[str, list[Feed]] = defaultdict(list)
        for feed in self._feeds:
            for name in names_of(feed):
                self._by_name[name].append(feed)

    def find(self, name: str) -> list[Feed]:
        """Returns every feed that has the name, or else the only one whose names contain its words."""
        if found := self._with_whole_name(name):
            return found
        part = _spaced_words(name)
        found = [feed for feed in self._feeds if any(part in _spaced_words(each) for each in names_of(feed))]
        return [_only(name, found if part.strip() else [])]

    def find_one(self, name: str) -> Feed:
        """Returns the one feed that is meant. What the user chose beats a title, and a full URL must match whole."""
        found = self._with_whole_name(name) if is_source_url(name.strip()) else self.find(name)
        found = [feed for feed in found if feed.url == without_login(name.strip())] or found
        found = [feed for feed in found if feed.name == name.strip()] or found
        found = [feed for feed in found if named_url(feed, [name])] or found
        return _only(name, [feed for feed in found if feed.is_active] or found)

    def in_folder(self, folder: str) -> list[Feed]:
        if found := [feed for feed in self._feeds if is_in_folder(feed, [folder])]:
            return found
        known = sorted({name for feed in self._feeds for name in feed.source.folder_names})
        others = f"the folders are {_listed(known)}" if known else "none has one"
        raise BadInput(f"no feed has the folder {folder!r} (a list's third column, or an OPML folder); {others}")

    def _with_whole_name(self, name: str) -> list[Feed]:
        """Prefers an address as it was typed to other spellings of it, and those to names and titles."""
        found = self._by_name.get(normalized(name), [])
        found = [feed for feed in found if normalized(name) in map(normalized, addresses(feed))] or found
        return [feed for feed in found if without_login(name.strip()) in addresses(feed)] or found


def is_named(feed: Feed | Source, names: Collection[str], *, by_title: bool) -> bool:
    """Whether a rule's or a destination's `feed` means this feed. A title cannot pose as another feed's URL."""
    if named_url(feed, names):
        return True
    titles = {normalized(name) for name in names if not (is_source_url(name) or _HOST_AND_PATH.fullmatch(name))}
    return by_title and not titles.isdisjoint(names_of(feed))


def named_url(feed: Feed | Source, names: Iterable[str]) -> str | None:
    """Returns the feed's address that one of the names means. Titles do not count, since publishers choose them."""
    wanted = set(map(normalized, names)) - {""}
    if normalized(feed.name) in wanted:
        return feed.url
    return next((url for url in addresses(feed) if normalized(url) in wanted), None)


def is_in_folder(feed: Feed | Source, folders: Iterable[str]) -> bool:
    return not folders_of(feed).isdisjoint(map(normalized, folders))


def addresses(feed: Feed | Source) -> list[str]:
    return [feed.url, *([feed.moved_to] if isinstance(feed, Feed) and feed.moved_to else [])]


def names_of(feed: Feed | Source) -> set[str]:
    title = "Saved pages" if feed.url == SAVED_PAGES else feed.title if isinstance(feed, Feed) else None
    return set(map(normalized, [*addresses(feed), feed.name, title or ""])) - {""}


def folders_of(feed: Feed | Source) -> set[str]:
    return set(map(normalized, (feed.source if isinstance(feed, Feed) else feed).folder_names))


@lru_cache(maxsize=4096)
def normalized(name: str) -> str:
    """Drops what does not tell names apart: case, spacing, credentials, `page+`, the scheme, `www.` and a final `/`.

    A key becomes its tag, so a URL names its feed as we show it, too.
    """
    bare = without_scheme(url_to_ask(address_of(hide_keys(hide_logins(one_line(name).strip())))))
    return " ".join(unicodedata.normalize("NFC", bare.casefold()).split()).removeprefix("www.").rstrip("/")


def _spaced_words(name: str) -> str:
    from feedmill.text.folding import words  # Only commands need it.

    return f" {' '.join(words(normalized(name)))} "


def _only(name: str, found: Sequence[Feed]) -> Feed:
    shown = safe_message(name.strip())
    if not found:
        raise UnknownFeed(f"no feed has the URL, name or title {shown!r}; `feedmill feeds list` shows them")
    if len(found) > 1:
        raise BadInput(
            f"{shown!r} could be any of {_listed([safe_message(feed.url) for feed in found])}; give the URL of one"
        )
    return found[0]


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")
