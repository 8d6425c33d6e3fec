"""Where a source is: at its own address, where it has moved to, or where its home page leads."""

from feedmill.pipeline.polling.asking import Answer, Asker
from feedmill.urls import LISTING_PREFIX, is_listing


def find(asker: Asker) -> tuple[Answer, str | None]:
    """The source's answer, and where to ask next time if not at its own URL."""
    feed = asker.visit.feed
    url = feed.moved_to or feed.url
    answer = asker.ask(url)
    if feed.moved_to and not answer.is_source and not answer.wait_until:  # The move may have been taken back.
        at_home = asker.ask(feed.url)
        url, answer = (feed.url, at_home) if at_home.is_source else (url, answer)
    # A page that stands in for a working feed may advertise quite another one, so only a new feed is led on.
    if answer.news.leads and feed.success_at is None and not is_listing(feed.url):
        from feedmill.pipeline.polling.leads import led_on

        url, answer = led_on(asker, url, answer)
    if answer.reply and answer.reply.moved_to:
        url = LISTING_PREFIX * is_listing(url) + answer.reply.moved_to
    return answer, url if url != feed.url else None
