"""Work for `in_worker` whose library is too heavy to load in the process that only hands it out."""

from feedmill.articles.witness import Witness
from feedmill.model import Article, Failure, Reply
from feedmill.rules.values import PageRules


def read_page(reply: Reply, witness: Witness, rules: PageRules) -> Article | Failure:
    from feedmill.articles import extraction

    return extraction.read_page(reply, witness, rules)
