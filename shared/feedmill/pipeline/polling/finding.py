"""Where a source is: at its own address, where it has moved to, or where its home page leads."""

from dataclasses import replace

from feedmill.feeds import discovery
from feedmill.feeds.kinds.sitemap_xml import is_sitemap
from feedmill.model import Feed
from feedmill.pipeline.polling.access import is_success, trip_to
from feedmill.pipeline.polling.asking import Answer, Asker
from feedmill.pipeline.workplace import BareWorkplace
from feedmill.urls import LISTING_PREFIX, is_listing, resolve
from feedmill.web.errors import FetchError

_ADVERTISED_FEEDS_TRIED = 3


def find(asker: Asker) -> tuple[Answer, str | None]:
    """The source's answer, and where to ask next time if not at its own URL."""
    feed = asker.visit.feed
    url = feed.moved_to or feed.url
    answer = asker.ask(url)
    if feed.moved_to and not answer.is_source and not answer.wait_until:  # The move may have been taken back.
        at_home = asker.ask(feed.url)
        url, answer = (feed.url, at_home) if at_home.is_source else (url, answer)
    # A page that stands in for a working feed may advertise quite another one, so only a new feed is led on.
    if feed.success_at is None and not is_listing(feed.url):
        url, answer = _led_on(asker, url, answer)
    if answer.reply and answer.reply.moved_to:
        url = LISTING_PREFIX * is_listing(url) + answer.reply.moved_to
    return answer, url if url != feed.url else None


def site_sitemaps(site_url: str, feed: Feed, workplace: BareWorkplace) -> list[str]:
    """Those that robots.txt names, else the first that is at a usual path."""
    try:
        with trip_to(resolve(site_url, "/robots.txt"), feed, workplace) as trip:
            if named := discovery.named_sitemaps(trip.reply) if is_success(trip.reply) else []:
                return named
        for url in discovery.usual_sitemaps(site_url):
            with trip_to(url, feed, workplace) as trip:
                if is_success(trip.reply) and is_sitemap(trip.reply.body):
                    return [url]
    except FetchError:
        pass
    return []


def _led_on(asker: Asker, url: str, page: Answer) -> tuple[str, Answer]:
    leads, feed = page.news.leads, asker.visit.feed
    if leads is None or page.reply is None:
        return url, page
    guesses = [] if leads.feeds or leads.is_article else discovery.usual_feeds(page.reply.url)
    for lead in leads.feeds[:_ADVERTISED_FEEDS_TRIED] or guesses:
        found = asker.ask(lead)
        if found.is_source and (leads.feeds or found.news.findings.feed_type):
            return lead, found
        if guesses and (found.reply is None or found.wait_until):
            break
    sitemaps = [] if leads.is_article else site_sitemaps(page.reply.url, feed, asker.workplace)
    findings = page.news.findings
    findings = findings.failed(f"{findings.error}; {discovery.advice(feed.url, leads, sitemaps)}")
    return url, replace(page, news=replace(page.news, findings=findings))
