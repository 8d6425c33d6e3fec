"""Work for `in_worker` whose library is too heavy to load in the process that only hands it out."""

from feedmill.articles.candidates import FeedText, Survey
from feedmill.articles.witness import Witness
from feedmill.model import Reply
from feedmill.rules.values import PageRules


def survey(reply: Reply, witness: Witness, rules: PageRules, number: int = 1) -> Survey:
    from feedmill.articles import extraction

    return extraction.survey(reply, witness, rules, number)


def survey_transcript(reply: Reply, rules: PageRules) -> Survey:
    from feedmill.articles import extraction

    return extraction.survey_transcript(reply, rules)


def read_feed_text(witness: Witness, rules: PageRules, page_text: str, page_top: bytes) -> FeedText | None:
    from feedmill.articles import feed_text

    return feed_text.read_feed_text(witness, rules, page_text, page_top)


def link_in_body(html: str, selector: str, url: str) -> tuple[str, str] | None:
    from feedmill.articles import following

    return following.link_in_body(html, selector, url)


def own_address(reply: Reply) -> str:
    from feedmill.articles import extraction, following

    return following.own_address(extraction.kind_of(reply)[1])


def explain(reply: Reply, rules: PageRules) -> list[tuple[str, bool, str]]:
    """Each block's text, whether it is kept, and a selector for it."""
    from feedmill.articles import explaining, extraction

    kind, source = extraction.kind_of(reply)
    blocks = explaining.explain(source, Witness(reply.url), rules) if kind is extraction.Kind.HTML else []
    return [(block.text, block.is_kept, block.selector) for block in blocks]
