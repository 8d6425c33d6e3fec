"""The functions that run in a worker. Each imports its parser there, which spares the main process."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from feedmill.articles.model import FeedHints, FeedText, NextPage, PageReading
from feedmill.model import Article, Reply
from feedmill.rules.values import PageRules

if TYPE_CHECKING:
    from feedmill.feeds.kinds.model import PollContext, PollResult
    from feedmill.feeds.kinds.sitemap import SitemapScan


def read_poll(reply: Reply, context: "PollContext") -> "PollResult | SitemapScan":
    from feedmill.feeds.read import read_poll

    return read_poll(reply, context)


def read_snapshot(reply: Reply, context: "PollContext") -> "PollResult | SitemapScan":
    from feedmill.feeds.read import read_snapshot

    return read_snapshot(reply, context)


def read_reply(reply: Reply, hints: FeedHints, rules: PageRules, later: Sequence[Reply] = ()) -> PageReading:
    from feedmill.articles.read import read_reply

    return read_reply(reply, hints, rules, later)


def read_later_page(reply: Reply, first_url: str, number: int, rules: PageRules) -> PageReading:
    from feedmill.articles.read import read_later_page

    return read_later_page(reply, first_url, number, rules)


def continues(pages: Sequence[Article], page: Article, link: NextPage) -> bool:
    from feedmill.articles.pagination import continues

    return continues(pages, page, link)


def read_transcript_reply(reply: Reply, rules: PageRules, known_text: str) -> PageReading:
    from feedmill.articles.read import read_transcript_reply

    return read_transcript_reply(reply, rules, known_text)


def read_feed_text(hints: FeedHints, rules: PageRules, page_text: str, page_top: bytes) -> FeedText | None:
    from feedmill.articles import feed_text

    return feed_text.read_feed_text(hints, rules, page_text, page_top)


def link_in_body(html: str, selector: str, url: str) -> tuple[str, str] | None:
    from feedmill.articles import follow

    return follow.link_in_body(html, selector, url)


def own_address(reply: Reply) -> str:
    from feedmill.articles import follow
    from feedmill.articles.read import kind_of

    return follow.own_address(kind_of(reply)[1])


def explain(reply: Reply, rules: PageRules) -> list[tuple[str, bool, str]]:
    """Returns each block's text, whether it is kept, and a selector for it."""
    from feedmill.articles.html.explain import explain
    from feedmill.articles.read import PageKind, kind_of

    kind, source = kind_of(reply)
    blocks = explain(source, FeedHints(reply.url), rules) if kind is PageKind.HTML else []
    return [(block.text, block.is_kept, block.selector) for block in blocks]
