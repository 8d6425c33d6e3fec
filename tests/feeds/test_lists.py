from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedmill.errors import BadInput
from feedmill.feeds.lists.opml import write_opml
from feedmill.feeds.lists.read import read_list
from feedmill.model import Source
from feedmill.settings import MAX_LIST_BYTES

A, B = "https://a.example/feed.xml", "https://b.example/rss?tags=a,b"
BOTH = [Source(A, "Señor’s Café", "food"), Source(B, "Harbour News", "local")]
TSV = f"Señor’s Café\t{A}\tfood\nHarbour News\t{B}\tlocal\n"
OPML = f"""<?xml version="1.0" encoding="UTF-8"?><opml version="2.0"><body>
<outline text="all"><outline text="food"><outline text="Señor’s Café" xmlUrl="{A}"/></outline></outline>
<outline title="local"><outline title="Harbour News" xmlUrl=" {B} " htmlUrl="https://b.example/"/></outline>
</body></opml>"""


def read(text):
    return read_list(text.encode(), "feeds.txt")


@pytest.mark.parametrize("text", [TSV, OPML], ids=["tsv", "opml"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_list_reads_the_same_however_it_was_saved(text, encoding, line_end):
    sources = read_list(text.replace("\n", line_end).encode(encoding), "feeds")
    assert [replace(source, folders=()) for source in sources] == BOTH


@pytest.mark.parametrize(
    "text",
    [
        f"# mine\n\n  Señor’s Café \t {A} \tfood\t\n\t\t\n#Old\thttps://c.example/\nHarbour News\t{B}\tlocal",
        TSV.replace("\t", ";"),
        TSV.replace("\t", "    "),
        "sep=;\n" + TSV.replace("\t", ";"),
        "My feed links\t\t\n\nName\tURL\tDomain\n" + TSV,
        "My feed links\n" + TSV,
        "Nom\tFlux\tRubrique\n" + TSV,
        f'Señor’s Café,{A},food\n"Harbour\nNews" , "{B}" , "local"\n',
        f'Category,Feed URL,Title\nfood,{A},Señor’s Café\n,,\nlocal,"{B}",Harbour News\n',
        f'url,name,folder\n{A},Señor’s Café,food\n"{B}",Harbour News,local\n',
        f"#;name;website;RSS;notes;category\n1;Señor’s Café;https://a.example;{A};x;food\n2;Harbour News;;{B};;local",
        f"{A}\tSeñor’s Café\tfood\n{B}\tHarbour News\tlocal",
        f"Señor’s Café\thttps://a.example/\t{A}\tfood\nHarbour News\thttps://b.example/\t{B}\tlocal",
        f"| Name | URL | Domain |\n|---|---|---|\n| Señor’s Café | {A} | food |\n| Harbour News | {B} | local |",
    ],
)
def test_a_table_reads_the_same_however_it_is_laid_out(text):
    assert read(text) == BOTH


def test_commas_and_semicolons_in_a_plain_list_belong_to_its_urls():
    urls = [B, "https://c.example/0,12,.xml", "https://d.example/?p=x;a=rss", "https://e.example/t/one,two"]
    assert read("url\n" + "\n".join(urls)) == [Source(url) for url in urls]


def test_order_and_duplicates_are_kept_and_notes_are_not():
    assert read(f'My feeds\n{B}  # daily\nNews\n"{A}"\n<{B}>') == [Source(B), Source(A), Source(B)]


def test_a_quote_in_a_name_swallows_no_line():
    assert [source.name for source in read(f'"Best" of\t{A}\n"12 inch\t{B}\nThird"\t{A}')] == [
        '"Best" of',
        '"12 inch',
        'Third"',
    ]


def test_a_feed_scheme_becomes_a_web_one():
    urls = [source.url for source in read("feed://a.example/rss\nfeed:https://b.example/rss")]
    assert urls == ["http://a.example/rss", "https://b.example/rss"]


@pytest.mark.parametrize("url", ["htp://c.example/rss", "c.example/rss", "ftp://c.example/rss", "not-a-url"])
def test_a_feed_with_an_unusable_url_stays_in_the_list(url):
    assert read(f"Odd\t{url}\n{TSV}Odd\t{url}") == [Source(url, "Odd"), *BOTH, Source(url, "Odd")]


def test_a_mistyped_url_stays_in_a_plain_list():
    assert read(f"www.c.example/rss\n{A}\nhttps//d.example/rss") == [
        Source("www.c.example/rss"),
        Source(A),
        Source("https//d.example/rss"),
    ]


def test_a_row_without_a_feed_url_falls_back_on_its_site():
    text = f"name,site,feed,category\nOne,https://a.example/,,food\nTwo,https://b.example/,{A},local"
    assert read(text) == [Source("https://a.example/", "One", "food"), Source(A, "Two", "local")]


def test_a_bare_ampersand_in_opml_is_kept():
    url = "https://a.example/?a=1&copy=2&reg-id=3"
    text = f'<opml><body><outline text="R&D"><outline text="Q & A &amp; more" xmlurl="{url}"/></outline></body></opml>'
    assert read(text) == [Source(url, "Q & A & more", "R&D", ("R&D",))]


def test_opml_is_read_in_the_encoding_that_it_declares():
    text = (
        f'<?xml version="1.0" encoding="windows-1251"?><opml><body><outline text="Вести" xmlUrl="{A}"/></body></opml>'
    )
    assert read_list(text.encode("cp1251"), "subs.opml") == [Source(A, "Вести")]


@pytest.mark.parametrize("data", [b"", b"# none\n", b"name,url\n", b"<opml><body/></opml>", b"<", b"PK\3\4 http://a/"])
def test_a_file_that_lists_no_feed_is_refused(data):
    with pytest.raises(BadInput, match=r"feeds\.csv lists no feed"):
        read_list(data, "feeds.csv")


def test_two_columns_that_could_be_the_feeds_are_refused_without_showing_a_password():
    with pytest.raises(BadInput, match=r"feeds\.txt, line 2: columns 1 and 2 both hold URLs") as refusal:
        read("# mine\nhttps://me:secret@a.example/x,https://b.example/y")
    assert "secret" not in str(refusal.value)


def test_a_list_over_the_limit_is_refused():
    with pytest.raises(BadInput, match="over the limit of 20,000,000 bytes"):
        read_list(b" " * (MAX_LIST_BYTES + 1), "feeds.txt")


words = st.lists(st.sampled_from(["a", "é", "日本", "🎉", "&", "&amp;", "<b>", '"', "'", "/", ","])).map(" ".join)


@given(st.lists(st.tuples(words, words), min_size=1, max_size=6))
def test_written_opml_reads_back(labels):
    sources = [Source(f"https://me:pw@a.example/?n={n}&copy=1", *label) for n, label in enumerate(labels)]
    assert {replace(source, folders=()) for source in read_list(write_opml(sources), "out.opml")} == set(sources)


def test_a_feed_keeps_all_its_folders_through_an_export():
    sources = read(f"""<opml><body>
        <outline text="News"><outline text="Local"><outline text="A" xmlUrl="{A}"/></outline></outline>
        <outline text="Daily"><outline text="Again" xmlUrl="{A}"/><outline text="B" xmlUrl="{B}"/></outline>
        </body></opml>""")
    assert sources == [Source(A, "A", "Local", ("News\tLocal", "Daily")), Source(B, "B", "Daily", ("Daily",))]
    assert read_list(write_opml(sources[::-1]), "out.opml") == sources[::-1]


def test_a_domain_from_a_flag_is_exported_beside_the_folders():
    [source] = read_list(write_opml([Source(A, "A", "mine", ("News\tLocal",))]), "out.opml")
    assert (source.domain, source.folders) == ("mine", ("mine", "News\tLocal"))


def test_a_comment_and_all_inside_it_are_no_feeds():
    assert read(f"""<opml><body><outline isComment="true" xmlUrl="{A}?1"/>
        <outline text="Old" isComment="true"><outline xmlUrl="{A}?2" isComment="false"/></outline>
        <outline isComment="false" xmlUrl="{B}"/></body></opml>""") == [Source(B)]


@pytest.mark.parametrize(
    "form",
    ["{}", "<{}>", "News\t{}", "News,{}", "{};News", "- News: {}", "name,url\nNews,{}", '<opml><outline xmlUrl="{}"/>'],
)
def test_a_listing_page_is_a_source_in_any_list(form):
    url = "page+https://me:pw@a.example/news"
    sources = read(form.format(url))
    assert [source.url for source in sources] == [url]
    assert read_list(write_opml(sources), "out.opml") == sources


@given(st.lists(st.sampled_from([*'\t\n,;|"# <', A, B, "url", "name", "feed", "a.example", "<outline", "<opml>"])))
def test_any_text_gives_feeds_or_a_refusal(pieces):
    try:
        sources = read("".join(pieces))
    except BadInput:
        return
    assert all(source.url for source in sources)
