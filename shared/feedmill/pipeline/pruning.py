"""Decides what `prune` takes, on a laptop and on a stack: entries, and their parts of crawls' markdown."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from feedmill.feeds.output.markdown import Section
from feedmill.model import Feed
from feedmill.pipeline.scope import Scope
from feedmill.rules.feed_names import normalized
from feedmill.text.escaping import markdown_line
from feedmill.text.plain import one_line
from feedmill.urls import is_on_host, page_of


@dataclass(frozen=True, slots=True)
class PruneFacts:
    """What decides whether an entry is pruned."""

    key: str
    feed_urls: Sequence[str]
    url: str
    final_url: str
    title: str
    first_seen_at: datetime | None
    """None if its age is not known."""
    has_messages: bool = False
    id: int = 0
    """A laptop's."""


@dataclass(frozen=True)
class PruneFlags:
    """The flags of `prune`. An entry must match each one that was given."""

    before: datetime | None = None
    feed_urls: frozenset[str] = frozenset()
    hosts: tuple[str, ...] = ()

    @property
    def is_erasing(self) -> bool:
        return bool(self.feed_urls or self.hosts)

    def matches(self, entry: PruneFacts) -> bool:
        return (
            (not self.before or (entry.first_seen_at is not None and entry.first_seen_at <= self.before))
            and (not self.feed_urls or not self.feed_urls.isdisjoint(entry.feed_urls))
            and (not self.hosts or is_on_host(entry.url, *self.hosts) or is_on_host(entry.final_url, *self.hosts))
        )

    def is_shared(self, entry: PruneFacts) -> bool:
        """Whether a feed that was not named lists it too."""
        return bool(self.feed_urls) and not self.feed_urls.issuperset(entry.feed_urls)

    def takes(self, entry: PruneFacts) -> bool:
        return self.matches(entry) and not self.is_shared(entry) and (self.is_erasing or not entry.has_messages)

    def takes_as_shown(self, entry: PruneFacts) -> bool:
        """Judges an entry by what we have written of it, where a key in a feed's URL is hidden."""
        return self._shown.takes(replace(entry, feed_urls=list(map(normalized, entry.feed_urls))))

    @cached_property
    def _shown(self) -> "PruneFlags":
        return replace(self, feed_urls=frozenset(map(normalized, self.feed_urls)))


def read_choice(before: datetime | None, scope: Scope | None, feeds: Iterable[Feed]) -> PruneFlags:
    return PruneFlags(before, frozenset(scope.feed_urls(feeds)), scope.hosts) if scope else PruneFlags(before)


@dataclass
class PruneSelection:
    """Sorts a store's entries into those that go and those that stay."""

    choice: PruneFlags
    entries: list[PruneFacts] = field(default_factory=list)
    kept: int = 0
    shared: int = 0
    """Those that stay only because another feed lists them."""
    crawls: list[str] = field(default_factory=list)
    """Where the crawl folders are that go, or that lose a part."""
    takes_orphans: bool = True
    """Whether the choice also applies to markdown that has no entry: a snapshot's, or a pruned entry's."""
    _by_name: defaultdict[tuple[str, str], list[tuple[str, bool]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, entry: PruneFacts, goes: bool) -> None:
        if goes:
            self.entries.append(entry)
        else:
            self.kept += 1
            self.shared += self.choice.is_shared(entry) and self.choice.matches(entry)
        if self.choice.is_erasing:
            title = markdown_line(one_line(entry.title))
            for feed_url in set(map(normalized, entry.feed_urls)):
                for name in (page_of(markdown_line(entry.url)), f"## {title}"):
                    self._by_name[feed_url, name].append((title, goes))

    def takes_section(self, section: Section) -> bool:
        """Whether a part of a markdown file goes. Its entry has its link or, if that was corrected, its title."""
        feed_url = normalized(section.feed_url)
        if found := self._by_name.get((feed_url, page_of(section.link))):
            return any([goes for title, goes in found if title == section.title] or [goes for _, goes in found])
        if (found := self._by_name.get((feed_url, f"## {section.title}"))) and all(goes for _, goes in found):
            return True
        orphan = PruneFacts("", [section.feed_url], section.link, "", section.title, section.fetched_at)
        return self.takes_orphans and self.choice.takes_as_shown(orphan)
