"""Narrows a command to the entries of some feeds or hosts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from feedmill.errors import BadInput
from feedmill.model import SAVED_PAGES, Feed
from feedmill.rules import keys
from feedmill.rules.feed_names import FeedNames
from feedmill.urls import is_on_host


@dataclass(frozen=True)
class Scope:
    """The values of `--feed` and `--host`. An entry must match one value of each flag that was given."""

    feeds: tuple[str, ...]
    hosts: tuple[str, ...]

    def feed_urls(self, subscribed: Iterable[Feed]) -> set[str]:
        names = FeedNames([*subscribed, Feed("", SAVED_PAGES)])
        return {feed.url for name in self.feeds for feed in names.find(name)}

    def test(self, subscribed: Iterable[Feed]) -> Callable[[Sequence[str], str, str], bool]:
        """Returns a test of an entry, which takes the URLs of its feeds, its link, and where that link led."""
        urls = self.feed_urls(subscribed)
        return lambda feed_urls, link, final_url: (
            (not self.feeds or not urls.isdisjoint(feed_urls))
            and (not self.hosts or is_on_host(link, *self.hosts) or is_on_host(final_url, *self.hosts))
        )


def read_scope(feeds: Sequence[str], hosts: Sequence[str]) -> Scope | None:
    try:
        return Scope(tuple(feeds), keys.RULE["host"](list(hosts)) if hosts else ()) if feeds or hosts else None
    except ValueError as expected:
        raise BadInput(f"--host must be {expected}") from None
