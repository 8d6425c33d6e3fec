"""The readers of sitemaps and listing pages, without a network."""

import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedmill.feeds.kinds import article_urls, seen_links
from feedmill.feeds.kinds.listing import older_listing
from feedmill.feeds.kinds.listing_anchors import LinkPage
from feedmill.feeds.kinds.listing_stories import guessed_stories, selected_stories
from feedmill.feeds.kinds.model import PollContext, PollResult
from feedmill.feeds.kinds.sitemap_xml import read_sitemap
from feedmill.feeds.memory import LaterFormat
from feedmill.feeds.read import read_backfill, read_poll
from feedmill.model import Feed, Memory, Reply
from feedmill.rules.values import FeedRules
from feedmill.settings import CrawlSettings
from feedmill.urls import is_web_url
from support.writing import STARTED

HOME = "https://a.example"
TITLES = ["Ferry fares rise in spring", "Library opens late on Fridays", "New lock gates arrive by barge"]
NEWS_SITEMAP = """\ufeff
<?xml version="1.0"?><!-- made by hand --><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"
 xmlns:n="http://www.google.com/schemas/sitemap-news/0.9"><url><image:image><image:loc>https://a.example/p.jpg
 </image:loc></image:image><loc> https://a.example/read?id=1&part=2&amp;x=3 </loc><lastmod>2026-03-09</lastmod><n:news>
 <n:publication_date>2026-03-01T10:00+01:00</n:publication_date><n:title><![CDATA[Fish & chips]]></n:title></n:news>
 </url><!-- <url><loc>https://a.example/draft</loc></url> --><url><loc>file:///etc/hosts</loc></url>
 <url><loc>/2019/05/04/old-lock-gates/</loc><lastmod>2026-03-09</lastmod></url></urlset>"""
CARDS = {
    "a heading": '<article><header><h2><a href="{url}">{title}</a></h2></header><a href="/by/ann">Ann</a></article>',
    "a whole card": '<a class="card" href="{url}"><img src="x"><h3>{title}</h3><p>And so on</p></a>',
    "read more": '<div><h3>{title}</h3><p>And so on</p><a href="{url}">Read more</a></div>',
    "an overlay": '<div class="relative"><a class="inset-0" href="{url}"></a><h2>{title}</h2></div>',
    "a picture first": '<div><a href="{url}"><img src="x"></a><div><a href="{url}">{title}</a></div></div>',
    "a dated line": '<li><span>3 March 2026</span> <a href="{url}">{title}</a></li>',
    "a bare line": '<p>March 3, 2026: <a href="{url}">{title}</a></p>',
    "a line of news": '<li>3 March 2026, from the office: <a href="{url}">{title}</a></li>',
    "a card's footer": '<div class="box"><h4>{title}</h4><div class="box-footer"><a href="{url}">Read</a></div></div>',
    "a card's header": '<section><header><a href="{url}">{title}</a></header><p>And so on</p></section>',
    "a dateline": '<li>Posted on Monday, March 3, 2026: <a href="{url}">{title}</a></li>',
    "no heading": '<a href="{url}"><div>Product</div><div>{title}</div><p>And so on, at some length</p></a>',
    "a writer's page": '<div><a href="/@ann">Ann</a><a href="{url}"><h2>{title}</h2></a></div>',
    "a date in the link": '<li><a href="{url}"><span>Mar 3, 2026</span> <span>{title}</span></a></li>',
    "a date after the title": '<li><a href="{url}">{title} · <time>2026-03-03</time></a></li>',
    "a day's heading": '<div><h2>Tuesday, March 3, 2026</h2><h3><a href="{url}">{title}</a></h3>'
    '<p><a href="{url}">9:00 AM</a></p></div>',
    "an id from its title": '<article id="post-on-tags"><h2 id="a-menu"><a href="{url}">{title}</a></h2></article>',
    "a table": '<table><tr><td>2026-03-03</td><td><a href="{url}">{title}</a></td></tr></table>',
    "a whole post": '<div class="post"><h1><a href="{url}">{title}</a></h1><p>As we said <a href="/blog/an-old-post">'
    'in an earlier post of ours</a>.</p><ul><li><a href="/blog/one-more-old-post">One more old post</a></ul></div>',
}


def reply(text, path="/blog/"):
    return Reply(HOME + path, 200, body=text.encode(errors="replace"))


def blog(card):
    cards = "".join(card.format(url=f"/blog/{title.lower().replace(' ', '-')}", title=title) for title in TITLES)
    others = "".join(f'<li><a href="/blog/a-favourite-story-{n}">A favourite story, part {n}</a>' for n in range(9))
    return (
        f'<body class="has-sidebar"><header><ul>{others}</ul></header><div class="content-sidebar-wrap"><h1>Blog</h1>'
        f'<div>{cards}<a href="/blog/page/2/">Older posts from this blog</a></div>'
        f'<div id="sidebar"><ul>{others}</ul></div></div>'
    )


@pytest.mark.parametrize("card", CARDS)
def test_stories_are_found_however_their_cards_are_made(card):
    assert [story.heading.title for story in guessed_stories(LinkPage(reply(blog(CARDS[card]))))] == TITLES


def test_the_story_in_the_pages_header_and_those_with_odd_addresses_count_too():
    card = '<h2><a href="{}">{}</a></h2>'.format
    paths = ["/blog/2026/03/03/", "/blog/ferry-fares-rise", "/blog/library-opens-late", "/blog/users/harbour"]
    cards = [card(path, f"The story at number {number}") for number, path in enumerate(paths)]
    html = f"<header>{card('/', 'Harbour PollResult and Views')}{cards[0]}</header>{''.join(cards[1:])}"
    assert [story.heading.link for story in guessed_stories(LinkPage(reply(html)))] == [HOME + path for path in paths]


def test_a_featured_aside_holds_the_newest_story_and_another_aside_does_not():
    card = '<article><h2><a href="/2026/03/0{0}/{1}">{1}</a></h2></article>'.format
    cards = "".join(card(day, name) for day, name in enumerate(["tides", "search", "gulls"], 2))
    html = f'<aside id="featured">{card(5, "locks")}</aside><ol>{cards}</ol><aside>{card(1, "old")}</aside>'
    found = [story.heading.title for story in guessed_stories(LinkPage(reply(html)))]
    assert found == ["locks", "tides", "search", "gulls"]


def test_a_label_is_no_title():
    stories = guessed_stories(LinkPage(reply(blog('<div><b>{title}</b><a href="{url}">Go on reading this</a></div>'))))
    assert [story.heading.title for story in stories] == ["", "", ""]


def test_a_page_that_only_asks_for_scripts_has_no_stories():
    html = '<p>Please learn <a href="https://b.example/how-to-enable-scripts">how to turn on JavaScript</a></p>'
    assert guessed_stories(LinkPage(reply(html + '<a href="/help">Help</a>'))) == []


@pytest.mark.parametrize("selector", ["a.card", ".card h3", "h1 + div"])
def test_a_selector_may_name_the_link_or_what_is_in_it_or_around_it(selector):
    stories = selected_stories(LinkPage(reply(blog(CARDS["a whole card"]))), selector)
    assert [story.heading.title for story in stories] == TITLES


@pytest.mark.parametrize(
    "pager",
    [
        '<a href="/blog/page/1">1</a><a href="/blog/page/9">9</a><a href="/blog/page/3">3</a>',
        '<link rel="next" href="/blog/page/3">',
        '<link rel="next" href="/blog/category/boats/"><a href="/blog/page/3">3</a>',
        '<a rel="next" href="/blog/page/1">Newer</a><a href="/blog/page/3">« Older posts</a>',
    ],
)
def test_the_pager_leads_to_the_older_page(pager):
    assert older_listing(LinkPage(reply(pager, "/blog/page/2")), frozenset()) == f"{HOME}/blog/page/3"


def test_a_sitemap_is_read_as_sites_really_write_it():
    headings = [each.heading(each.date) for each in read_sitemap(reply(NEWS_SITEMAP), FeedRules()).articles]
    assert [(each.link, each.title, f"{each.date:%F %H}") for each in headings] == [
        (f"{HOME}/read?id=1&part=2&x=3", "Fish & chips", "2026-03-01 09"),
        (f"{HOME}/2019/05/04/old-lock-gates/", "", "2019-05-04 00"),
    ]


def test_an_address_tells_an_article_from_an_index():
    articles = "/2024/05/tides /?p=12 /p/2024 /p/1899 /archives/123 /category/boats/a-new-ferry /price-tags"
    others = "/ /en/ /about /tag/x/ /tags/x/page/2 /category/a/b /author/ann /2024/05 /blog/2024"
    articles += (
        " /people/ann-lee-wins /topic/4812-ferries /topic/ferries/4812 /search/how_to_rank /tag/the-tram-is-back"
    )
    others += " /blog/archive /?cat=3 /a.jpg /people/ann-lee /topic/boats /search /tag/new-york-city /users/4812"
    found = article_urls.articles_among(HOME + path for path in f"{articles} {others}".split())
    assert found == {HOME + path for path in articles.split()}


@given(st.lists(st.lists(st.text(max_size=3), max_size=20), max_size=4), st.text(max_size=3))
def test_the_memory_holds_just_what_it_was_given_in_six_bytes_each(batches, name):
    memory, names = seen_links.Seen(), set()
    for batch in batches:
        memory, names = memory.plus(batch), names.union(batch)
    assert all(each in memory for each in names)
    assert (name in memory, len(memory.hashes)) == (name in names, 6 * len(names))


def test_a_memory_of_another_kind_is_empty_and_one_of_a_later_release_is_refused():
    assert seen_links.unpack(seen_links.Format.SITEMAP, seen_links.pack(seen_links.Format.LISTING, {}, b"123456")) == (
        {},
        b"",
    )
    with pytest.raises(LaterFormat):
        seen_links.unpack(seen_links.Format.SITEMAP, seen_links.pack(99, {}, b""))


def test_mangled_sitemaps_and_pages_give_web_urls_or_nothing():
    chance = random.Random(1)
    scraps = [*"<>&\"'/\0\ud800#%[", "<![CDATA[", "<!--", "<url>", "</a>", "&#0;", "http://[", "9999", "<x:y:z>", "<?"]
    context = PollContext(Feed("1", f"page+{HOME}/blog/"), FeedRules(), CrawlSettings(), STARTED)
    found = 0
    for _ in range(600):
        text = chance.choice([NEWS_SITEMAP, blog(chance.choice(list(CARDS.values())))])
        for _ in range(chance.randrange(8)):
            start = chance.randrange(len(text) + 1)
            text = text[:start] + chance.choice(scraps) + text[start + chance.choice([0, 0, 1, 9, 9999]) :]
        result = read_poll(reply(text), context)
        entries = (result if isinstance(result, PollResult) else result.result()).entries
        entries += read_backfill(reply(text), context, None, 0).entries
        assert all(is_web_url(entry.item.heading.link) for entry in entries)
        found += bool(entries)
    assert found > 200


def polled_sitemap(paths, memory, name="/sitemap.xml"):
    urls = "".join(f"<url><loc>{HOME}{path}</loc></url>" for path in paths)
    context = replace(PollContext(Feed("1", HOME + name), FeedRules(), CrawlSettings(), STARTED), memory=memory)
    news = read_poll(reply(f"<urlset>{urls}</urlset>", name), context).result()
    return [entry.item.heading.link.removeprefix(HOME) for entry in news.entries], Memory(news.packed_memory)


def test_a_sitemap_whose_addresses_all_change_gives_only_its_news():
    _, memory = polled_sitemap([f"/blog/on-matter-{n}.html" for n in range(40)], Memory())
    moved = [f"/p/on-matter-{n}/" for n in range(41)]
    taken, memory = polled_sitemap(moved, memory)
    assert taken == ["/p/on-matter-40/"]
    assert polled_sitemap([*moved, "/again/on-matter-3/"], memory)[0] == ["/again/on-matter-3/"]


def test_the_newest_posts_of_an_undated_wordpress_sitemap_are_its_last():
    taken, _ = polled_sitemap([f"/on-matter-{n}/" for n in range(40)], Memory(), "/wp-sitemap-posts-post-1.xml")
    assert taken == [f"/on-matter-{n}/" for n in range(39, 24, -1)]
