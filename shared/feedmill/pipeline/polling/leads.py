"""What a web page leads to, when it was given in place of a feed."""

from dataclasses import replace

from feedmill.feeds import discovery
from feedmill.feeds.kinds.sitemap_xml import is_sitemap
from feedmill.model import Feed
from feedmill.pipeline.polling.access import MISSING, trip_to
from feedmill.pipeline.polling.asking import Answer, Asker
from feedmill.pipeline.workplace import BareWorkplace
from feedmill.urls import resolve
from feedmill.web.errors import FetchError

_ADVERTISED_FEEDS_TRIED = 3


def site_sitemaps(site_url: str, feed: Feed, workplace: BareWorkplace) -> list[str]:
    """Those that robots.txt names, else the first that is at a usual path."""
    try:
        with trip_to(resolve(site_url, "/robots.txt"), feed, workplace) as trip:
            if named := discovery.named_sitemaps(trip.reply) if trip.reply.is_success else []:
                return named
        for url in discovery.usual_sitemaps(site_url):
            with trip_to(url, feed, workplace) as trip:
                if trip.reply.is_success and is_sitemap(trip.reply.body):
                    return [url]
    except FetchError:
        pass
    return []


def led_on(asker: Asker, url: str, page: Answer) -> tuple[str, Answer]:
    leads, feed = page.news.leads, asker.visit.feed
    if leads is None or page.reply is None:
        return url, page
    may_guess = not leads.is_article
    for lead in leads.feeds[:_ADVERTISED_FEEDS_TRIED]:
        if (found := asker.ask(lead)).is_source:
            return lead, found
        may_guess &= found.news.findings.http_status in MISSING  # A guess would outlast a feed that is only down.
    for lead in discovery.usual_feeds(page.reply.url) if may_guess else []:
        if (found := asker.ask(lead)).is_source and found.news.findings.feed_type:
            return lead, found
        if found.reply is None or found.wait_until:
            break
    sitemaps = [] if leads.is_article else site_sitemaps(page.reply.url, feed, asker.workplace)
    findings = page.news.findings
    findings = findings.failed(f"{findings.error}; {discovery.advice(feed.url, leads, sitemaps)}")
    return url, replace(page, news=replace(page.news, findings=findings))
