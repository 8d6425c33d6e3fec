"""Finds the rules for a feed or a URL. Flags beat rules, later rules beat earlier ones, and rules the top level."""

import dataclasses
import ipaddress
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

from feedmill.model import Feed, Source
from feedmill.rules.config import UNSET, Config, Rule, built_in_rules
from feedmill.rules.feed_names import addresses, folders_of, is_in_folder, is_named, named_url, names_of, normalized
from feedmill.rules.secrets import hide_secrets
from feedmill.rules.values import Access, AccessTo, Destination, FeedRules, ItemFilter, PageRules
from feedmill.settings import CrawlSettings, Selection, TextSettings, WebSettings
from feedmill.urls import address_of, ascii_host, is_on_host, keeps_login

Record = TypeVar("Record", CrawlSettings, Selection, TextSettings, WebSettings, FeedRules, PageRules)

Feeds = Sequence[Feed | Source]

_MAX_HOST_CHARS = 255


@dataclass(frozen=True)
class Rules:
    """The config, flags and defaults of one call, from which each feed, page and request gets its values."""

    config: Config = field(default_factory=Config)
    flags: Mapping[str, Any] = field(default_factory=dict)
    """Those that were given, by the names of the settings' fields."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """A command's or a stack's own, which give way to the config."""
    trusts_feed_hosts: bool = False
    """True on a laptop, whose user named them."""

    @cached_property
    def web(self) -> WebSettings:
        return self.settings(WebSettings)

    @cached_property
    def text(self) -> TextSettings:
        """The text settings that hold where no rule applies."""
        return self.settings(TextSettings)

    @cached_property
    def items(self) -> CrawlSettings:
        return self.settings(CrawlSettings)

    @property
    def asks_for_retries(self) -> bool:
        return "max_retries" in self._values()

    @cached_property
    def needs_whole_feeds(self) -> bool:
        """Whether any rule or destination names a feed or a folder. If none does, feeds need not be loaded."""
        return any(table.feeds or table.folders for table in self._tables)

    @cached_property
    def stores_pages(self) -> bool:
        """Whether any rule turns `store_pages` on."""
        return any(rule.values.get("store_pages") for rule in self.config.rules)

    @property
    def _tables(self) -> list[Rule | Destination]:
        return [*self.config.rules, *self.config.destinations]

    def check(self) -> None:
        """Raises `BadInput` for a setting that is out of range."""
        _ = self.web, self.text, self.items, self.settings(Selection)

    def settings(self, kind: type[Record]) -> Record:
        return _filled(kind, self._values())

    def for_feed(self, feed: Feed | Source) -> FeedRules:
        own = self._index.matching([feed], *addresses(feed))
        item_filters = tuple(
            ItemFilter(rule.values.get("skip"), rule.values.get("keep"), () if rule in own else rule.hosts)
            for rule in self._filter_rules(feed, own)
        )
        return _filled(FeedRules, {**self._values(own), "item_filters": item_filters})

    def for_page(self, feeds: Feeds, url: str) -> PageRules:
        """Returns the rules for a page. `feeds` are those that list its entry, if it has one."""
        rules = self._index.matching(feeds, url)
        return self._page_rules(rules) if rules else self._plain_page_rules

    @cached_property
    def _plain_page_rules(self) -> PageRules:
        return self._page_rules([])

    def _page_rules(self, rules: Sequence[Rule]) -> PageRules:
        values = self._values(rules)
        asked = [self.flags, self.config.settings, *(rule.values for rule in rules)]
        return replace(
            _filled(PageRules, values),
            settings=_filled(TextSettings, values),
            asks_for_format=any("text_format" in each for each in asked),
            asks_for_retries=self.asks_for_retries,
            applied=tuple(f"{rule.label}: {', '.join(rule.values)}" for rule in rules),
        )

    def tell_apart(self, one: Feed, other: Feed) -> bool:
        """Whether some rule or destination is for only one of the two feeds."""
        tables: list[Rule | Destination] = [
            *self._index.naming(one),
            *self._index.naming(other),
            *self.config.destinations,
        ]
        return any(is_for(table, [one]) != is_for(table, [other]) for table in tables)

    def access(self, feeds: Feeds) -> AccessTo:
        """Returns the access for each URL that these feeds lead to. A URL that the user gave counts as a feed."""
        return partial(self._access, feeds)

    def for_untrusted_urls(self) -> "Rules":
        """Returns rules for URLs that an agent chose, perhaps misled by a page: public addresses, and no headers."""
        rules = tuple(
            replace(rule, values={key: value for key, value in rule.values.items() if key != "headers"})
            for rule in self.config.rules
        )
        flags = {**self.flags, "allow_private_hosts": False}
        return Rules(replace(self.config, rules=rules), flags, self.defaults, trusts_feed_hosts=False)

    def unused(self, feeds: Feeds) -> list[Rule]:
        """Returns the user's rules whose feed, folder or host matches none of these feeds."""
        index = self._index
        used = {
            rule.label for feed in feeds for rule in (*index.naming(feed), *index.matching([feed], *addresses(feed)))
        }
        return [rule for rule in self.config.rules if rule.label not in used and _has_known_targets(rule)]

    def _values(self, rules: Iterable[Rule] = ()) -> dict[str, Any]:
        layers = [self.defaults, self.config.settings, *(rule.values for rule in rules), self.flags]
        return {key: value for layer in layers for key, value in layer.items()}

    @cached_property
    def _index(self) -> "RuleIndex":
        return RuleIndex([*built_in_rules(), *self.config.rules])

    @cached_property
    def _host_filter_rules(self) -> list[Rule]:
        """The `skip` and `keep` rules with a host. They apply to any feed's items that link there."""
        return [rule for rule in self.config.rules if rule.hosts and _has_queries(rule)]

    def _filter_rules(self, feed: Feed | Source, own: list[Rule]) -> list[Rule]:
        found = [*filter(_has_queries, own), *(rule for rule in self._host_filter_rules if is_for(rule, [feed]))]
        return sorted({rule.number: rule for rule in found}.values(), key=lambda rule: rule.number)

    def _access(self, feeds: Feeds, url: str) -> Access:
        rules = self._index.matching(feeds, url)
        values = self._values(rules)
        headers = {
            name.lower(): (name, value)
            for rule in rules
            if "headers" in rule.values and _may_carry_headers(rule, feeds, url)
            for name, value in rule.values["headers"].items()
        }
        if "user_agent" in self.flags:
            headers.pop("user-agent", None)
        named_hosts = {ascii_host(feed.listed_by or feed.url) for feed in feeds}
        is_feed_host = self.trusts_feed_hosts and ascii_host(url) in named_hosts
        return Access(
            is_trusted=self.web.allow_private_hosts or is_feed_host,
            user_agent=values.get("user_agent", self.web.user_agent),
            ignore_robots=values.get("ignore_robots", False),
            headers=tuple(pair for pair in headers.values() if pair[1]),
            hide=partial(hide_secrets, feeds=feeds),
        )


def _filled(kind: type[Record], values: Mapping[str, Any]) -> Record:
    return kind(**{each.name: values[each.name] for each in dataclasses.fields(kind) if each.name in values})


def _has_known_targets(rule: Rule) -> bool:
    targets = (*rule.feeds, *rule.folders, *rule.hosts)
    return bool(targets) and UNSET not in targets


def _has_queries(rule: Rule) -> bool:
    return "skip" in rule.values or "keep" in rule.values


def _may_carry_headers(rule: Rule, feeds: Feeds, url: str) -> bool:
    if not (url.lower().startswith("https:") or is_on_host(url, *rule.http_hosts) or _is_loopback(ascii_host(url))):
        return False
    origins = (named_url(feed, rule.feeds) for feed in feeds)
    return bool(rule.hosts) or any(keeps_login(address_of(origin), url) for origin in origins if origin)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class RuleIndex:
    """Finds rules by feed, folder and host, without trying each rule of a long config."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules = list(rules)
        self._indexes: defaultdict[str, list[int]] = defaultdict(list)
        for index, rule in enumerate(self._rules):
            for name in list(map(normalized, rule.feeds or rule.folders)) or rule.hosts or [""]:
                self._indexes[name].append(index)

    def matching(self, feeds: Feeds, *urls: str) -> list[Rule]:
        """Returns the rules that match one of these feeds and one of these URLs, in the file's order."""
        names = {
            "",
            *(name for feed in feeds for name in _names_of(feed)),
            *(it for url in urls for it in _hosts_of(url)),
        }
        return [
            rule
            for index in sorted({index for name in names for index in self._indexes.get(name, ())})
            if is_for(rule := self._rules[index], feeds)
            and (not rule.hosts or any(is_on_host(url, *rule.hosts) for url in urls))
        ]

    def naming(self, feed: Feed | Source) -> list[Rule]:
        """Returns the rules that name the feed or its folder, whatever their host."""
        found = (self._rules[index] for name in _names_of(feed) for index in self._indexes.get(name, ()))
        return [rule for rule in found if (rule.feeds or rule.folders) and is_for(rule, [feed])]


def is_for(table: Rule | Destination, feeds: Feeds) -> bool:
    """Whether one of the feeds passes the table's `feed` and `folder`. A table with neither is for everything."""
    by_title = not (isinstance(table, Rule) and table.has_secrets)
    return not (table.feeds or table.folders) or any(
        (not table.feeds or is_named(feed, table.feeds, by_title=by_title))
        and (not table.folders or is_in_folder(feed, table.folders))
        for feed in feeds
    )


def _names_of(feed: Feed | Source) -> set[str]:
    return names_of(feed) | folders_of(feed)


def _hosts_of(url: str) -> Iterator[str]:
    """Yields the URL's host and each of its parent domains."""
    labels = ascii_host(url)[-_MAX_HOST_CHARS:].split(".")
    return (".".join(labels[start:]) for start in range(len(labels)))
