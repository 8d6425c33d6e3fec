import pytest

from feedmill.feeds.discovery import advertised_feeds
from feedmill.model import Reply


def feeds_of(html):
    return advertised_feeds(Reply("https://a.example/blog/", 200, body=html.encode(), content_type="text/html"))


def test_the_main_feed_comes_before_comments_and_other_links_are_no_feeds():
    assert feeds_of("""<html><head>
        <link rel="alternate" type="application/rss+xml" title="Harbour » Comments Feed" href="/comments/feed/">
        <link rel="alternate" type="application/json" href="/wp-json/wp/v2/pages/2">
        <link rel="alternate" type="text/xml+oembed" href="/oembed?url=feed">
        <link rel="alternate" hreflang="de" href="/de/feed">
        <link rel="stylesheet" href="/feed.css">
        <LINK REL="Alternate home" TYPE="application/atom+xml; charset=utf-8" HREF=" atom.xml?a=1&amp;b=2 ">
        <link rel="alternate" type="application/json" title="JSON Feed" href="//b.example/all.json">
        <link rel="alternate" type="application/rss+xml" href="/comments/feed/">
        </head><body><a href="/rss">RSS</a>""") == [
        "https://a.example/blog/atom.xml?a=1&b=2",
        "https://b.example/all.json",
        "https://a.example/comments/feed/",
    ]


def test_links_resolve_against_the_pages_base():
    html = '<base href="/x/"><link rel=alternate type=application/rss+xml href=rss>'
    assert feeds_of(html) == ["https://a.example/x/rss"]


def test_only_web_urls_are_given_and_without_credentials():
    urls = ["javascript:void(0)", "file:///feed.xml", "", "http://[", "https://me:pw@a.example/rss"]
    html = "".join(f'<link rel="alternate" type="application/rss+xml" href="{url}">' for url in urls)
    assert feeds_of(html) == ["https://a.example/rss"]


def test_a_page_that_declares_no_feed_leads_to_the_one_it_links_on_its_own_site():
    html = '<a href="https://friend.example/feed/">Friend</a><a href="/feedback">Write</a><a href="/feed.xml">RSS</a>'
    assert feeds_of(html) == ["https://a.example/feed.xml"]


def test_a_page_with_no_links_advertises_nothing():
    assert feeds_of("") == feeds_of("<!-- -->") == feeds_of("<p>Hello") == []


@pytest.mark.parametrize(
    ("page", "feed"),
    [
        ("/category/tram/", "/category/tram/feed/"),
        ("/category/tram/page/2/", "/category/tram/feed/"),
        ("/tags/ferry", "/feeds/ferry.atom.xml"),
        ("/?cat=3", "/?feed=rss2&cat=3"),
        ("/category/buses/", "/feed/"),
        ("/the-tram-is-back/", "/feed/"),
        ("/", "/feed/"),
    ],
)
def test_a_section_leads_to_its_own_feed_and_any_other_page_to_the_sites(page, feed):
    feeds = "/feed/ /category/tram/feed/ /feeds/ferry.atom.xml /?feed=rss2&cat=3 /the-tram-is-back/feed/"
    html = "".join(f'<link rel="alternate" type="application/rss+xml" href="{url}">' for url in feeds.split())
    assert advertised_feeds(Reply(f"https://a.example{page}", 200, body=html.encode()))[0] == f"https://a.example{feed}"
