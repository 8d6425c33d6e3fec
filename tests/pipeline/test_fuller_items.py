"""One story in two feeds, of which the first says little."""

import json

import pytest

from support.sites import Answer
from support.sources import urlset
from support.writing import item, page, paragraphs, prose_html, rss

TITLE = "Report on tides"


@pytest.fixture
def link(site):
    return site.put("/tides", Answer(status=403))


@pytest.fixture
def publisher(site, link):
    full = item(TITLE, link, description=paragraphs(TITLE)[0], content=prose_html(TITLE), author="Ann Reed")
    return site.put("/feed", rss(full))


@pytest.fixture
def aggregator(new_site, link):
    return new_site().put("/links", rss(item("Tides!", link, guid="item-1", description="Comments", author="someone")))


def exported(side):
    (entry,) = map(json.loads, side.exported())
    return entry


def test_the_publishers_item_replaces_an_aggregators(side, aggregator, publisher):
    side.run(aggregator)
    side.exported()
    side.run(publisher)
    entry = exported(side)
    assert (entry["title"], entry["author"], len(entry["feeds"])) == (TITLE, "Ann Reed", 2)
    assert paragraphs(TITLE)[-1] in entry["text"]


def test_it_does_so_within_one_run(side, aggregator, publisher):
    side.run(aggregator, publisher)
    assert paragraphs(TITLE)[-1] in side.texts()[TITLE]


def test_it_does_so_after_the_entry_was_given_up(side, aggregator, publisher):
    side.configure("max_retries = 1")
    side.run(aggregator)
    side.run(publisher)
    assert paragraphs(TITLE)[-1] in side.texts()[TITLE]


def test_it_replaces_a_sitemaps_bare_link(side, site, link, publisher):
    side.run(site.put("/sitemap.xml", urlset({link: None})))
    side.run(publisher)
    assert paragraphs(TITLE)[-1] in side.texts()[TITLE]


def test_an_entry_with_text_keeps_its_item(side, site, aggregator, publisher):
    side.configure("allow_private_hosts = true")
    site.put("/tides", page("Tides!"))
    side.run(aggregator)
    side.run(publisher)
    assert (list(side.texts()), len(site.hits("/tides"))) == (["Tides!"], 1)


def test_a_link_blogs_long_remarks_do_not_replace_the_publishers_summary(side, site, new_site, link):
    side.run(site.put("/feed", rss(item(TITLE, link, description="A spring tide."))))
    side.run(new_site().put("/blog", rss(item("On tides", link, guid="post-1", content=prose_html("remarks")))))
    assert side.texts() == {TITLE: None}
