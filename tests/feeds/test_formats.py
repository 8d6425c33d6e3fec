"""Media, other elements for text and links, nested items, and the bounds on what is kept."""

import json

import pytest

from feedmill.feeds.parsing import parse as parsing
from feedmill.feeds.parsing.model import (
    MAX_CATEGORIES,
    MAX_CATEGORY_CHARS,
    MAX_GUID_CHARS,
    MAX_INHERITED_AUTHOR_CHARS,
    MAX_SUMMARY_CHARS,
)
from feedmill.settings import MAX_ELEMENT_CHARS, MAX_URL_CHARS
from support.feed_bodies import ATOM, all_items, atom, json_feed, only_item, parse, rss, titles

PODCAST = 'xmlns:p="https://podcastindex.org/namespace/1.0"'


@pytest.mark.parametrize(
    ("inner", "is_media"),
    [
        ('<enclosure url="/1" type="audio/mpeg"/>', True),
        ('<enclosure url="/1.mp3" type="application/octet-stream"/>', True),
        ('<m:group><m:content url="/v" type="application/x-shockwave-flash"/></m:group>', True),
        ('<y:videoId xmlns:y="http://www.youtube.com/xml/schemas/2015">a</y:videoId>', True),
        ("<itunes:summary>Notes</itunes:summary>", True),
        ('<enclosure url="/1.jpg" type="image/jpeg"/><m:content url="/2.jpg" medium="image"/>', False),
    ],
)
def test_a_video_or_an_episode_is_media(inner, is_media):
    assert only_item(rss(inner)).is_media == is_media


@pytest.mark.parametrize(
    ("kinds", "chosen"),
    [
        (["application/json", "text/html", "application/x-subrip", "text/vtt"], "3"),
        (["text/plain", "application/srt"], "1"),
        (["text/plain", "text/html"], "1"),
        (["text/plain", "application/json"], "1"),
        (["application/pdf"], None),
    ],
)
def test_the_transcript_that_we_read_best_is_chosen(kinds, chosen):
    inner = "".join(f'<p:transcript {PODCAST} url="/{n}" type="{kind}"/>' for n, kind in enumerate(kinds))
    assert only_item(rss(inner)).transcript_url == (f"https://a.example/{chosen}" if chosen else "")


@pytest.mark.parametrize(
    "body",
    [
        rss(channel='<a10:link rel="self" href="/no"/><a10:link rel="next" href="?p=2"/>'),
        atom('<link rel="next" href="/no"/>', head='<link rel="prev-archive" href="?p=2"/>'),
        json_feed(next_url="?p=2"),
    ],
)
def test_a_feed_names_its_older_page(body):
    assert parse(body).older_url == "https://a.example/news/feed.xml?p=2"


def test_wordpress_is_told_by_the_generator():
    generators = ["https://wordpress.org/?v=6.5", "WordPress.com", "Hugo"]
    assert [parse(rss(channel=f"<generator>{name}</generator>")).is_wordpress for name in generators] == [1, 1, 0]


@pytest.mark.parametrize("name", ["full-text", "fulltext", "fullText", "x:full-text", "x:content", "x:articleBody"])
@pytest.mark.parametrize("text", ["<![CDATA[<p>One</p><p>Two</p>]]>", "<p>One</p><p>Two</p>", "One\n\nTwo"])
def test_full_text_counts_in_an_element_of_no_standard(name, text):
    item = only_item(rss(f'<description>One…</description><{name} xmlns:x="urn:x">{text}</{name}>'))
    assert (item.body, item.body_source, item.summary) == ("One\n\nTwo", "content", "One…")


def test_a_flag_is_no_full_text():
    assert (
        only_item(rss("<description>The tide is out</description><fulltext>true</fulltext>")).body_source == "summary"
    )


@pytest.mark.parametrize(("original", "link"), [("https://b.example/1", "https://b.example/1"), ("N/A", None)])
def test_the_original_link_is_preferred_to_a_proxys(original, link):
    inner = f'<f:origLink xmlns:f="http://rssnamespace.org/feedburner/ext/1.0">{original}</f:origLink><link>/~r</link>'
    assert only_item(rss(inner)).heading.link == (link or "https://a.example/~r")


def test_json_feed_titles_are_plain_text():
    title = "Why <b> and </b> &amp; more"
    feed = parse(json_feed({"id": "1", "title": title}, title=title))
    assert [feed.title, *titles(feed)] == [title, title]


@pytest.mark.parametrize(
    ("inner", "link", "enclosure"),
    [
        ('<content src="/1" type="text/html">Ignored</content>', "https://a.example/1", ""),
        ('<content xml:base="/b/" src="1"/><id>https://a.example/id</id>', "https://a.example/b/1", ""),
        ('<content src="/1"/><link href="/page"/>', "https://a.example/page", ""),
        ('<content src="/1" type="audio/mpeg"/>', "", "https://a.example/1"),
    ],
)
def test_atom_content_may_lie_elsewhere(inner, link, enclosure):
    item = only_item(atom(f"{inner}<summary>In short</summary>"))
    assert (item.heading.link, item.enclosure_url, item.body, item.body_source) == (
        link,
        enclosure,
        "In short",
        "summary",
    )


def test_an_atom_entry_is_by_its_own_author_else_its_sources_else_its_feeds():
    own, source = "<author><name>Own</name></author>", "<source><author><name>Source</name></author></source>"
    feed = parse(atom(source + own, source, "<source/>", head="<author><name>Feed</name></author>"))
    assert [item.author for item in all_items(feed)] == ["Own", "Source", "Feed"]


INNER = "<title>Inner</title><link>/inner</link><author>Inner</author><description>Inner words</description>"


@pytest.mark.parametrize(
    ("wrap", "nested"),
    [
        (rss, f"<entry>{INNER}</entry>"),
        (rss, f"<a10:entry>{INNER}</a10:entry>"),
        (rss, f"<related><item>{INNER}</item></related>"),
        (rss, "<entry/>"),
        (atom, f"<item>{INNER}</item>"),
        (atom, f"<related><entry>{INNER}</entry></related>"),
        (atom, f'<content type="application/xml"><entry xmlns="{ATOM}"/></content>'),
    ],
)
@pytest.mark.parametrize("form", ["{0}{1}{2}", "{1}{0}{2}", "{1}{2}{0}"])
def test_what_is_nested_in_an_item_is_no_item_in_either_pass(wrap, nested, form, monkeypatch):
    outer = form.format(nested, "<title>One</title>", "<description>First</description>")
    xml = wrap(outer, "<title>Two</title><description>Second</description>")
    forgiving = all_items(parse(xml + "<oops"))
    monkeypatch.delattr(parsing, "forgiving_headings")
    assert all_items(parse(xml)) == forgiving
    assert [(item.heading.title, item.heading.link, item.author, item.body) for item in forgiving] == [
        ("One", "", "", "First"),
        ("Two", "", "", "Second"),
    ]


def test_items_whose_end_tags_all_come_last_are_still_items():
    feed = parse(rss("<title>1</title><summary>a</summary><item><title>2</title><summary>b</summary></item>\n"))
    assert [(item.heading.title, item.body) for item in all_items(feed)] == [("1", "a"), ("2", "b")]


def test_every_field_has_a_bound():
    long, names = "x" * 20_000, [f"{n} {'y' * 900}" for n in range(300)]
    entry = {"url": long, "tags": names, "authors": names, "attachments": [{"url": long}], "summary": long * 10}
    items = [{**entry, "id": long + "1", "content_text": "&" * MAX_ELEMENT_CHARS}, {"id": long + "2"}]
    feed = parse(json.dumps({"items": items, "authors": names, "home_page_url": long, "next_url": long}))
    first, second = all_items(feed)
    assert len(long) > MAX_URL_CHARS
    assert {feed.site_url, feed.older_url, first.heading.link, first.enclosure_url} == {""}
    assert first.heading.guid == first.resolved_guid != second.heading.guid
    assert len(first.heading.guid) == MAX_GUID_CHARS
    assert (first.author, len(second.author)) == (names[0], MAX_INHERITED_AUTHOR_CHARS)
    assert [len(each) for each in first.categories] == [MAX_CATEGORY_CHARS] * MAX_CATEGORIES
    assert (len(first.summary), len(first.body_html)) == (MAX_SUMMARY_CHARS, MAX_ELEMENT_CHARS)


def test_an_items_title_keeps_the_meaning_of_its_markup():
    assert only_item(rss("<title>10&lt;sup>5&lt;/sup> tides</title>")).heading.title == "10⁵ tides"


def test_json_items_of_any_size_are_read_whole():
    bodies = ["é" * size for size in (1, 2030, 2040, 100_000)]
    assert [item.body for item in all_items(parse(json_feed(*({"content_text": body} for body in bodies))))] == bodies
