"""A story that a second feed lists after its page was tried is news to those who follow only that feed."""

from feedmill.model import Feed, Listed
from feedmill.pipeline.deliveries.owing import owed
from feedmill.pipeline.workplace import Workplace
from feedmill.rules.index import is_for


def owe_for_listing(workplace: Workplace, feed: Feed, listed: Listed) -> None:
    """For an entry that is news in this feed. Safe to repeat while it waits."""
    stores = workplace.stores
    narrow = [
        each for each in workplace.rules.config.destinations if (each.feeds or each.folders) and is_for(each, [feed])
    ]
    if not narrow or listed.is_untried or not listed.entry_id:
        return
    entry, row = stores.texts.entry(listed.entry_id), stores.texts.content(listed.entry_id)
    if entry and row:
        others = [other for other in workplace.feeds_of(entry) if other.url != feed.url]
        unaware = [each for each in narrow if others and not is_for(each, others)]
        for delivery in owed(unaware, entry, [feed], None, row):
            stores.deliveries.save(delivery)
