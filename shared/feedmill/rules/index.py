"""Finds the rules for a feed or a URL without a look at each, since a long list of feeds may have as many rules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from feedmill.model import Feed, Source
from feedmill.rules.config import Rule, is_chosen, plain_name
from feedmill.rules.values import Destination
from feedmill.urls import ascii_host, is_on_host

Feeds = Sequence[Feed | Source]

_MAX_HOST_CHARS = 255


class RuleIndex:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules = list(rules)
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for place, rule in enumerate(self._rules):
            for name in list(map(plain_name, rule.feeds or rule.folders)) or rule.hosts or [""]:
                self._places[name].append(place)

    def at(self, feeds: Feeds, *urls: str) -> list[Rule]:
        """In the file's order, those for any of these feeds that name no host, or the host of one of these URLs."""
        names = {
            "",
            *(name for feed in feeds for name in _names_of(feed)),
            *(it for url in urls for it in _hosts_of(url)),
        }
        return [
            rule
            for place in sorted({place for name in names for place in self._places.get(name, ())})
            if is_for(rule := self._rules[place], feeds)
            and (not rule.hosts or any(is_on_host(url, *rule.hosts) for url in urls))
        ]

    def naming(self, feed: Feed | Source) -> list[Rule]:
        """Those that name it or its folder, whatever their host."""
        found = (self._rules[place] for name in _names_of(feed) for place in self._places.get(name, ()))
        return [rule for rule in found if (rule.feeds or rule.folders) and is_for(rule, [feed])]


def is_for(rule: Rule | Destination, feeds: Feeds) -> bool:
    return not (rule.feeds or rule.folders) or any(is_chosen(feed, rule.feeds, rule.folders) for feed in feeds)


def addresses(feed: Feed | Source) -> list[str]:
    return [feed.url, *([feed.moved_to] if isinstance(feed, Feed) and feed.moved_to else [])]


def _names_of(feed: Feed | Source) -> Iterator[str]:
    source = feed.source if isinstance(feed, Feed) else feed
    return map(plain_name, [*addresses(feed), feed.name, *source.folder_names])


def _hosts_of(url: str) -> Iterator[str]:
    """Its host, and each that it is a subdomain of."""
    labels = ascii_host(url)[-_MAX_HOST_CHARS:].split(".")
    return (".".join(labels[start:]) for start in range(len(labels)))
