"""Single articles as entries, listed by a feed that is never polled."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from feedmill.errors import BadInput
from feedmill.feeds.identity import address_story_key, page_story_key
from feedmill.model import Heading, Item, Listed, NewEntry
from feedmill.pipeline.workplace import Workplace
from feedmill.settings import MAX_URL_CHARS
from feedmill.text.plain import one_line
from feedmill.urls import canonical, hide_logins, is_web_url, login_of, url_to_ask, without_scheme

MAX_SAVED_AT_ONCE = 10_000

_SHOWN_CHARS = 200
_BATCH = 500


def save_pages(workplace: Workplace, urls: Sequence[str], now: datetime) -> list[tuple[NewEntry, Listed]]:
    """Each page once, in order. One that is stored already, by a feed too, stays one entry."""
    entries, feeds = page_entries(urls), workplace.stores.feeds
    feed = feeds.saved_pages(now)
    batches = (entries[start : start + _BATCH] for start in range(0, len(entries), _BATCH))
    return [pair for batch in batches for pair in zip(batch, feeds.add_entries(feed, batch, now), strict=True)]


def page_entries(urls: Iterable[str]) -> list[NewEntry]:
    """Raises `BadInput` for a list that we would not save."""
    entries: dict[str, NewEntry] = {}
    for url in map(checked_url, urls):
        if login_of(url):
            raise BadInput(f"{hide_logins(url)} has a password, which is not stored; send it by a rule's headers")
        key, address = page_story_key(url), canonical(url)
        if key in entries and _is_named_apart(url, entries[key].item.heading.link):
            address = url_to_ask(url)
            key = address_story_key(without_scheme(address))
        item = Item(Heading(link=url, written_link=url), is_bare_link=True)
        entries.setdefault(key, NewEntry(key, item, address, has_own_guid=False, shares_page=False))
        if len(entries) > MAX_SAVED_AT_ONCE:
            raise BadInput(f"over the limit of {MAX_SAVED_AT_ONCE:,} pages to save at once; split the list")
    return list(entries.values())


def checked_url(url: str) -> str:
    if len(url) > MAX_URL_CHARS or not is_web_url(url.strip()):
        raise BadInput(f"{hide_logins(one_line(url))[:_SHOWN_CHARS]!r} is not a valid http(s) URL")
    return url.strip()


def _is_named_apart(*urls: str) -> bool:
    """Each has a `ref` or `source` parameter of its own, which may name the page."""
    are_tagged = all(url_to_ask(url) != canonical(url) for url in urls)
    return are_tagged and len({without_scheme(url_to_ask(url)) for url in urls}) > 1
