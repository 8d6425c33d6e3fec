"""Which items get past a feed's `skip` and `keep`."""

from feedmill.model import Item
from feedmill.rules.values import FeedRules
from feedmill.text.matching import Document
from feedmill.text.query import read_query


def is_skipped(item: Item, rules: FeedRules) -> bool:
    if not rules.sieves:
        return False
    heading = item.heading
    skip, keep = map(read_query, rules.queries_for(heading.link))
    body = item.body if item.summary in (item.body, "") else f"{item.summary}\n\n{item.body}"
    document = Document(heading.title, body, item.author, item.categories, heading.link)
    return skip.matches(document) or (bool(keep) and not keep.matches(document))
