"""Prepares sources to be subscribed, and subscriptions to be shared, for the command and the server."""

import re
from collections.abc import Callable

from feedmill import times
from feedmill.feeds.kinds.model import LIST_OF_FEEDS, PollResult
from feedmill.model import Feed, Source
from feedmill.rules.lookup import Rules
from feedmill.rules.secrets import hide_secrets, without_keys
from feedmill.services import Subscriptions
from feedmill.urls import LISTING_PREFIX, address_of, is_listing, is_source_url, is_web_url, without_login

_NAMES_A_LIST = re.compile(r"opml|\.(?:txt|[ct]sv)(?:$|\?)", re.IGNORECASE)


def with_lists_read(sources: list[Source], subscriptions: Subscriptions, rules: Callable[[], Rules]) -> list[Source]:
    """Puts its feeds in the place of each URL that is plainly a list's. Any other list is found by its first poll."""
    known = {feed.url for feed in subscriptions.feeds() if (feed.error or "").startswith(LIST_OF_FEEDS)}
    found = []
    for source in sources:
        is_list = is_web_url(source.url) and (_NAMES_A_LIST.search(source.url) or without_login(source.url) in known)
        if is_list and (result := _read_once(rules(), source)).listed:
            subscriptions.unsubscribe(source.url, times.now())
            found += [*result.listed, *(Source(text) for text in result.unusable if not is_source_url(text))]
        else:
            found.append(source)
    return found


def _read_once(rules: Rules, source: Source) -> PollResult:
    from feedmill.pipeline.snapshot import read_once
    from feedmill.services import stateless_services

    with stateless_services(rules) as services:
        return read_once(services, rules.items, source, times.now())


def shareable(feed: Feed) -> Source:
    """Returns a subscription for an OPML file, without its key or password."""
    name = feed.name or feed.title or ""
    return hide_secrets(Source(without_keys(latest_url(feed)), name, feed.domain, feed.folders), [feed])


def latest_url(feed: Feed) -> str:
    return LISTING_PREFIX * is_listing(feed.url) + address_of(feed.moved_to or feed.url)
