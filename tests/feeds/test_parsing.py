import subprocess
import sys
from datetime import UTC, datetime
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedmill.feeds.parsing import item_spans
from feedmill.model import BodySource, Heading, Item
from feedmill.settings import MAX_ITEM_TAGS, MAX_TITLE_CHARS
from support.feed_bodies import ATOM, NAMESPACES, all_items, atom, json_feed, only_item, parse, rss, titles

TEN = datetime(2026, 12, 22, 10, tzinfo=UTC)


def test_an_rss_item_is_read_whole():
    assert only_item(
        rss("""<title>Tide\n tables</title><link>\n tides?a=1&amp;copy=2 </link><guid>7</guid>
        <pubDate>Tue, 22 Dec 2026 19:00:00 JST</pubDate><a10:updated>2026-12-23T10:00:00Z</a10:updated>
        <dc:creator>Ann</dc:creator><dc:creator>Bo</dc:creator><category>Sea</category><dc:subject>Port</dc:subject>
        <description>In &lt;b&gt;short&lt;/b&gt;</description>
        <content:encoded><![CDATA[<p>One</p><script>x()</script><p>Two</p>]]></content:encoded>""")
    ) == Item(
        Heading("7", "https://a.example/news/tides?a=1&copy=2", "tides?a=1&copy=2", "Tide tables", TEN),
        resolved_guid="https://a.example/news/7",
        author="Ann, Bo",
        updated_at=TEN.replace(day=23),
        categories=("Sea", "Port"),
        summary="In short",
        body="One\n\nTwo",
        body_html="<p>One</p><script>x()</script><p>Two</p>",
        body_source=BodySource.CONTENT,
    )


def test_an_atom_entry_takes_its_own_fields_and_its_feeds_author():
    item = only_item(
        atom(
            """<source><id>no</id><title>No</title><link href="/no"/></source><id>tag:a,1</id><title>Yes</title>
            <link rel="replies" href="/no"/><link type="application/pdf" href="/no"/><link href="/yes"/>
            <updated>2026-12-22T10:00:00Z</updated><content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">
            <p>a &lt; b<br/>c</p><details><summary>More</summary><entry>text</entry></details></div></content>""",
            head="<author><name>Ann</name><email>ann@a.example</email></author>",
        )
    )
    assert item.heading == Heading("tag:a,1", "https://a.example/yes", "/yes", "Yes", TEN)
    assert (item.author, item.body) == ("Ann", "a < b\nc\n\nMore\n\ntext")


def test_an_rss_1_item_is_known_by_what_it_is_about():
    xml = f"""<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"
        {NAMESPACES}><channel/>
        <item r:about="urn:1"><title>One</title><dc:date>2026-12-22T10:00Z</dc:date></item></r:RDF>"""
    assert (parse(xml).feed_type, only_item(xml).heading) == ("rss10", Heading("urn:1", title="One", date=TEN))


@pytest.mark.parametrize(
    ("body", "feed_type"),
    [
        (rss(), "rss20"),
        ('<rss version="0.92"><channel/></rss>', "rss092"),
        ('<!DOCTYPE rss PUBLIC "-//Netscape//DTD RSS 0.91//EN" "rss.dtd"><rss version="0.91"/>', "rss091n"),
        (atom(), "atom10"),
        ('<feed version="0.3" xmlns="http://purl.org/atom/ns#"/>', "atom03"),
        (json_feed(), "json11"),
    ],
)
def test_an_empty_feed_has_a_type_and_no_fault_whatever_its_content_type(body, feed_type):
    feed = parse(body, content_type="text/html")
    assert (feed.feed_type, feed.malformed, feed.is_html, feed.headings) == (feed_type, None, False, ())


@pytest.mark.parametrize(
    ("channel", "seconds"),
    [
        ("<ttl>90</ttl>", 5400),
        ("<sy:updatePeriod> daily </sy:updatePeriod><sy:updateFrequency>4</sy:updateFrequency>", 21600),
        ("<ttl>-5</ttl>", 0),
    ],
)
def test_a_feed_tells_its_title_site_and_ttl(channel, seconds):
    logo = '<image><title>Logo</title><link>/logo</link></image><a10:link rel="self" href="/feed"/>'
    feed = parse(rss("<title>One</title>", channel=f"{logo}<link>/</link>{channel}"))
    assert (feed.title, feed.site_url, feed.ttl_seconds) == ("Harbour", "https://a.example/", seconds)


def test_items_come_in_the_order_asked():
    feed = parse(rss(*(f"<description>Text {n}</description>" for n in range(4))))
    assert [item.body for item in feed.items([3, 0])] == ["Text 3", "Text 0"]


@pytest.mark.parametrize(
    ("written", "title"),
    [
        ("a < b > c", "a < b > c"),
        ("Vec<T> and the <div> element", "Vec<T> and the <div> element"),
        ("<code>Vec<T></code> is <b>fast</b>", "Vec<T> is fast"),
        ("AT&T&#8217;s &amp; more", "AT&T’s & more"),
        ("CafÃ©", "Café"),
        ("It\x92s\n## here", "It’s ## here"),
    ],
)
def test_a_title_loses_its_markup_and_nothing_else(written, title):
    assert only_item(rss(f"<title>{escape(written)}</title>")).heading.title == title
    assert only_item(rss(f"<title><![CDATA[{written}]]></title>")).heading.title == title


def test_an_atom_title_that_says_it_is_text_stays_as_written():
    assert only_item(atom("<title>&lt;b>x&lt;/b> &amp;amp;</title>")).heading.title == "<b>x</b> &amp;"


@pytest.mark.parametrize(
    ("inner", "link"),
    [
        ("<guid>https://b.example/1</guid>", "https://b.example/1"),
        ('<guid isPermaLink="false">https://b.example/1</guid>', ""),
        ("<guid>N/A</guid>", ""),
        ('<enclosure url="https://b.example/1.mp3"/>', ""),
        ("<link>https://me:pw@b.example/1</link>", "https://b.example/1"),
        ('<a10:link href="/other"/><link>/own</link>', "https://a.example/own"),
    ],
)
def test_an_item_has_only_the_link_that_its_feed_gives_it(inner, link):
    assert only_item(rss(inner)).heading.link == link


def test_links_resolve_against_each_xml_base_in_turn_and_guids_stay_as_written():
    xml = f"""<feed xmlns="{ATOM}" xml:base="https://b.example/a/"><entry xml:base="b/">
        <id>1</id><link xml:base="c/" href="d"/></entry></feed>"""
    assert only_item(xml).heading == Heading("1", "https://b.example/a/b/c/d", "d")


@pytest.mark.parametrize(
    ("inner", "name"),
    [
        ('<enclosure url="/1.jpg" type="image/jpeg"/><enclosure url="/1.mp3" type="audio/mpeg"/>', "1.mp3"),
        ('<a10:link rel="enclosure" href="/1.pdf"/>', "1.pdf"),
        ('<m:group><m:content url="/1.jpg" medium="image"/><m:content url="/1" type="video/mp4"/></m:group>', "1"),
    ],
)
def test_an_enclosure_is_kept(inner, name):
    assert only_item(rss(inner)).enclosure_url == f"https://a.example/{name}"


@pytest.mark.parametrize(
    ("inner", "body", "source"),
    [
        ("<content:encoded>Short</content:encoded><content:encoded>Longer</content:encoded>", "Longer", "content"),
        ("<description>Words</description><content:encoded>&lt;img src=a></content:encoded>", "Words", "summary"),
        ("<description>Words</description><m:description>A long caption</m:description>", "Words", "summary"),
        ("<m:group><m:description>One\n\nTwo</m:description></m:group>", "One\n\nTwo", "summary"),
        ("<description><p>Not</p><p>escaped</p></description>", "Not\n\nescaped", "summary"),
        ("<title>Only</title>", "", "none"),
    ],
)
def test_the_body_is_the_longest_content_else_the_summary(inner, body, source):
    item = only_item(rss(inner))
    assert (item.body, item.body_source) == (body, source)


def test_plain_content_is_escaped_and_keeps_its_paragraphs():
    item = only_item(atom("<content>Use &lt;b>\n\nwell</content>"))
    assert (item.body, item.body_html) == ("Use <b>\n\nwell", "<p>Use &lt;b&gt;</p><p>well</p>")


@pytest.mark.parametrize(
    ("title", "encoding", "declared", "header"),
    [
        ("Вести", "cp1251", "windows-1251", None),
        ("Вести", "cp1251", "windows-1251", "utf-8"),
        ("Вести", "koi8-r", "utf-8", "koi8-r"),
        ("Вести", "utf-8", "windows-1251", "iso-8859-1"),
        ("Вести", "utf-8-sig", "utf-16", None),
        ("Вести", "utf-16", "utf-16", "utf-8"),
        ("“Café”", "cp1252", "iso-8859-1", None),
        ("“Café”", "cp1252", "idna", "zlib"),
        ("朱镕基", "gbk", "gb2312", None),
        ("①港", "cp932", "Shift_JIS", None),
        ("港", "iso2022_jp", "iso-2022-jp", None),
    ],
)
def test_text_survives_wrong_and_conflicting_encoding_labels(title, encoding, declared, header):
    xml = f'<?xml version="1.0" encoding="{declared}"?>' + rss(f"<title>{title}</title>")
    assert titles(parse(xml.encode(encoding), charset=header)) == [title]


def test_one_stray_byte_garbles_nothing_else():
    xml = '<?xml version="1.0" encoding="utf-8"?>' + rss("<title>Вести</title>", "<title>Caf@</title>")
    assert titles(parse(xml.encode().replace(b"@", b"\xe9"))) == ["Вести", "Caf\ufffd"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<rss", '\n<?xml version="1.0"?><rss'),
        ("<rss", "<br /><b>Warning</b>: no such key<br /><rss"),
        ("</channel></rss>", ""),
        ("</item>", ""),
        ("<item>", '<item note="a < b">'),
        ("</title><link>", "<link>"),
        ("<link>", "<x:y>& &nbsp; &#99999999999; \x01 < </x:y><link>"),
        ("<link>", "<enclosure url=a><br></p><link>"),
        ("</link>", "</link><!-- "),
        ("</link>", "</link><![CDATA[ "),
        ("</link>", "</LINK>"),
    ],
)
def test_a_malformed_feed_says_so_and_loses_no_item(old, new):
    xml = rss("<title>One</title><link>/1</link>", "<title>Two</title><link>/2</link>")
    feed = parse(xml.replace(old, new))
    assert (feed.headings, feed.is_html) == (parse(xml).headings, False)
    assert 0 < len(feed.malformed) <= 200


def test_unescaped_text_in_a_malformed_feed_is_kept():
    [heading] = parse(rss("<title>R&D on Vec<T> &eacute;</title><link>/?a=1&copy=2</link>")).headings
    assert (heading.title, heading.written_link) == ("R&D on Vec<T> é", "/?a=1&copy=2")


def test_a_cut_off_item_has_no_half_of_a_link():
    xml = rss("<title>One</title><link>https://a.example/long</link>")
    assert parse(xml[: xml.index("ong</link>")]).headings == (Heading(title="One"),)


def test_an_item_in_a_comment_or_in_cdata_is_no_item():
    assert only_item(rss("<!-- <item> --><description><![CDATA[A </item><item> tag]]></description>")).body == "A tag"


def test_a_web_page_is_told_from_a_feed():
    feed = parse("<!-- hi --><!DOCTYPE html><html><body><item><title>Menu</title></item></body></html>")
    assert (feed.is_html, feed.headings) == (True, ())


def test_plain_entities_are_written_out():
    assert only_item('<!DOCTYPE rss [<!ENTITY p "Port &#233;">]>' + rss("<title>&p;</title>")).heading.title == "Port é"


def test_entities_of_entities_are_not_expanded():
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    assert titles(parse(f'<!DOCTYPE rss [<!ENTITY e0 "ha">{levels}]>' + rss("<title>&e12;</title>"))) == ["&e12;"]


def test_plain_entities_expand_only_up_to_the_limit():
    feed = parse(f'<!DOCTYPE rss [<!ENTITY a "{"a" * 10_000}">]>' + rss(f"<description>{'&a;' * 5000}</description>"))
    assert "entities expand to over" in feed.malformed
    assert len(all_items(feed)[0].body) < 1_100_000


def test_no_file_or_url_that_a_feed_names_is_read(tmp_path, site):
    file = tmp_path / "other.xml"
    file.write_text(rss("<title>Private</title>"))
    url = site.put("/other.xml", rss("<title>Private</title>"))
    dtd = f'<!DOCTYPE rss SYSTEM "{url}" [<!ENTITY f SYSTEM "{file.as_uri()}"><!ENTITY u SYSTEM "{url}">]>'
    assert [item.body for item in all_items(parse(dtd + rss("<description>&f;&u;</description>")))] == ["&f;&u;"]
    assert parse(str(file)).headings == parse(url).headings == ()
    assert not site.requests


@pytest.mark.parametrize("depth", [5000, MAX_ITEM_TAGS])
def test_deep_nesting_in_one_item_costs_no_other(depth):
    feed = parse(
        rss(f"<title>One</title><description>{'<i>' * depth}x{'</i>' * depth}</description>", "<title>Two</title>")
    )
    assert [item.heading.title for item in all_items(feed)] == ["One", "Two"]


def test_items_past_the_limit_are_left_out_and_reported(monkeypatch):
    monkeypatch.setattr(item_spans, "MAX_FEED_ITEMS", 2)
    feed = parse(rss(*(f"<title>{n}</title>" for n in range(5))))
    assert titles(feed) == ["0", "1"]
    assert feed.malformed.startswith("only the first")


def test_a_title_is_cut_at_the_limit():
    assert titles(parse(rss(f"<title>{'a' * 9000}</title>"))) == ["a" * MAX_TITLE_CHARS]


def test_a_json_feed_item_is_read_whole():
    item = {
        "id": 7,
        "url": "/7",
        "title": "Café",
        "date_published": "2026-12-22T10:00:00Z",
        "summary": "Short",
        "content_html": "<p>One</p><p>Two</p>",
        "tags": ["sea", None],
        "attachments": [{"url": "7.mp3"}],
    }
    feed = parse(json_feed(item, title="Häfen", home_page_url="/", authors=[{"name": "Ann"}]))
    assert (feed.title, feed.site_url, feed.malformed) == ("Häfen", "https://a.example/", None)
    assert all_items(feed) == [
        Item(
            Heading("7", "https://a.example/7", "/7", "Café", TEN),
            resolved_guid="7",
            author="Ann",
            categories=("sea",),
            enclosure_url="https://a.example/news/7.mp3",
            is_media=True,
            summary="Short",
            body="One\n\nTwo",
            body_html="<p>One</p><p>Two</p>",
            body_source=BodySource.CONTENT,
        )
    ]


def test_a_cut_off_json_feed_keeps_its_whole_items():
    feed = parse(json_feed({"title": "One"}, None, {"title": "Two"}, {"title": "Three"})[:-6])
    assert titles(feed) == ["One", "Two"]
    assert feed.malformed.startswith("invalid JSON")


@pytest.mark.parametrize("body", ['{"error": "no"}', "[1]", '{"items": [{"sku": 1}]}', '{"a":' + "[" * 100_000])
def test_other_json_is_no_feed(body):
    feed = parse(body)
    assert (feed.feed_type, feed.headings, bool(feed.malformed)) == (None, (), True)


def test_headings_need_neither_feedparser_nor_the_date_libraries():
    xml = rss("<pubDate>Tue, 22 Dec 2026 10:00:00 EST</pubDate>").encode()
    code = f"""if True:
        import sys
        from feedmill.feeds.parsing.parse import parse_feed, Reply
        print(parse_feed(Reply("", 200, body={xml!r})).headings[0].date.hour, *sys.modules)"""
    hour, *modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert (hour, {"feedparser", "dateutil", "dateparser"} & set(modules)) == ("15", set())


texts = st.lists(
    st.sampled_from(
        [
            *("a", " ", "\r\n", "\t", "é", "/1", "https://b.example/", "2026-12-22", "&amp;", "&amp;lt;", "&lt;b>"),
            *(
                "&#146;",
                "&#xe9;",
                "&#13;",
                "&quot;",
                "<![CDATA[<i>&amp;]]>",
                "<!-- c -->",
                "<?pi x?>",
                "<b>x</b>",
                "<br/>",
            ),
        ]
    ),
    max_size=5,
).map("".join)
elements = st.builds(
    "<{0}{1}>{2}</{0}>".format,
    st.sampled_from(["title", "m:title", "link", "a10:link", "guid", "a10:id", "pubDate", "source", "description"]),
    st.sampled_from(["", ' href="x?a&amp;b>\n"', " isPermaLink='false'", ' type="html"', ' xml:base="/b/"']),
    texts,
)


@given(st.lists(elements, max_size=8).map("".join))
def test_an_item_reads_the_same_in_a_well_formed_feed_and_in_a_broken_one(inner):
    assert only_item(rss(inner)).heading == parse(rss("", inner)).headings[1]


@given(
    st.sampled_from([rss("<title>é</title><description><p>x</p></description>"), json_feed({"id": "é", "tags": []})]),
    st.lists(st.tuples(st.integers(0, 500), st.integers(0, 9), st.binary(max_size=3) | elements.map(str.encode))),
)
def test_no_damage_raises(text, damage):
    body = bytearray(text.encode())
    for start, length, new in damage:
        body[start : start + length] = new
    feed = parse(bytes(body))
    assert tuple(item.heading for item in all_items(feed)) == feed.headings
