"""The functions that run in a worker. Each imports its parser there, which spares the main process."""

from typing import TYPE_CHECKING

from feedmill.articles.model import FeedText, Survey, Witness
from feedmill.feeds.kinds.model import News, Visit
from feedmill.model import Reply
from feedmill.rules.values import PageRules

if TYPE_CHECKING:
    from feedmill.feeds.kinds.sitemap import SitemapScan


def read_news(reply: Reply, visit: Visit) -> "News | SitemapScan":
    from feedmill.feeds.read import read_news

    return read_news(reply, visit)


def read_snapshot(reply: Reply, visit: Visit) -> "News | SitemapScan":
    from feedmill.feeds.read import read_snapshot

    return read_snapshot(reply, visit)


def survey(reply: Reply, witness: Witness, rules: PageRules, number: int = 1) -> Survey:
    from feedmill.articles.read import survey

    return survey(reply, witness, rules, number)


def survey_transcript(reply: Reply, rules: PageRules) -> Survey:
    from feedmill.articles.read import survey_transcript

    return survey_transcript(reply, rules)


def read_feed_text(witness: Witness, rules: PageRules, page_text: str, page_top: bytes) -> FeedText | None:
    from feedmill.articles import feed_text

    return feed_text.read_feed_text(witness, rules, page_text, page_top)


def link_in_body(html: str, selector: str, url: str) -> tuple[str, str] | None:
    from feedmill.articles import follow

    return follow.link_in_body(html, selector, url)


def own_address(reply: Reply) -> str:
    from feedmill.articles import follow
    from feedmill.articles.read import kind_of

    return follow.own_address(kind_of(reply)[1])


def explain(reply: Reply, rules: PageRules) -> list[tuple[str, bool, str]]:
    """Each block's text, whether it is kept, and a selector for it."""
    from feedmill.articles.html.explain import explain
    from feedmill.articles.read import Kind, kind_of

    kind, source = kind_of(reply)
    blocks = explain(source, Witness(reply.url), rules) if kind is Kind.HTML else []
    return [(block.text, block.is_kept, block.selector) for block in blocks]
