"""Single articles, which a call to the crawl function saves as entries."""

from collections.abc import Sequence

from feedmill import times
from feedmill.aws.config import Config
from feedmill.aws.deadline import Deadline, OutOfTime
from feedmill.aws.polls import send_events
from feedmill.aws.store.entries import introduction
from feedmill.aws.workplace import stack_workplace
from feedmill.errors import FeedmillError
from feedmill.model import SAVED_PAGES, Json
from feedmill.pipeline.saving import save_pages
from feedmill.rules.book import Rules


def save_and_queue(urls: Sequence[str], rules: Rules, config: Config, deadline: Deadline) -> Json:
    try:
        with stack_workplace(config, rules, deadline) as workplace:
            saved = save_pages(workplace, urls, times.now())
    except OutOfTime:
        raise FeedmillError("There was no time to save all the pages. Call again: none is saved twice.") from None
    untried = [introduction(SAVED_PAGES, entry) for entry, listed in saved if listed.is_untried]
    send_events(config, untried, None)
    return {"entry_ids": [listed.entry_id for _, listed in saved], "pages_queued": len(untried)}
