"""Knows the names that a page's site goes by, which are neither its title nor its author."""

import re
from dataclasses import dataclass

from feedmill.articles.html.page import Page
from feedmill.urls import host_of

_NO_LETTERS = re.compile(r"^www\.|\(.*|[\W_]+")
_MAX_CHARS = 200


@dataclass(frozen=True)
class SiteNames:
    keys: frozenset[str]

    def __contains__(self, text: str) -> bool:
        return _key(text) in self.keys


def site_names(page: Page, url: str) -> SiteNames:
    named = [schema.get("publisher") for schema in page.schemas]
    named += [schema for schema in page.schemas if re.search("WebSite|Organization", str(schema.get("@type")))]
    names = [name for each in named if isinstance(each, dict) and isinstance(name := each.get("name"), str)]
    names.append(page.declared.get("og:site_name", ""))
    for host in {host_of(url), host_of(page.declared.get("canonical", ""))}:
        labels = host.removeprefix("www.").split(".")
        names += [".".join(labels), ".".join(labels[-2:]), max(labels[:-1], key=len, default="")]
    return SiteNames(frozenset(filter(None, map(_key, names))))


def _key(name: str) -> str:
    return _NO_LETTERS.sub("", name[:_MAX_CHARS].casefold())
