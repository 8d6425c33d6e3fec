import pytest

from feedmill.articles.pagination import read_pager

SITE = "https://a.example"


def next_of(path, markup):
    found = read_pager(f"<body><h1>Tides</h1><p>Text.</p>{markup}", SITE + path, SITE + path, 1)[1]
    return found and found.url.removeprefix(SITE)


@pytest.mark.parametrize(
    ("first", "second", "label"),
    [
        ("/tides/", "/tides/2/", "Next"),
        ("/tides", "/tides?page=2", "Weiter"),
        ("/tides?page=1", "/tides?page=2", "»"),
        ("/show?id=7", "/show?id=7&page=2", "2"),
        ("/?p=7", "/?p=7&page=2", "2"),
        ("/tides", "/tides/page/2/", "次へ"),
        ("/tides", "/tides/seite-2", "Nächste Seite"),
        ("/tides.html", "/tides_2.html", "2"),
        ("/tides.html", "/tides-2.html", "<span>2</span>"),
        ("/tides", "/tides?p=2", "Page 2"),
        ("/tides/1", "/tides/2", "2"),
        ("/tides.html", "/tides-2.html", "Next page »"),
        ("/tides.html", "/tides_2.html", "下一页"),
        ("/show?id=7", "/show?id=7&p=2", "Page suivante"),
        ("/tides", "/tides?page=1", "2"),
        ("/tides", "/tides?page=1", "Next page"),
    ],
)
def test_a_next_page(first, second, label):
    assert next_of(first, f'<div><a href="{second}">{label}</a></div>') == second


@pytest.mark.parametrize(
    ("first", "markup"),
    [
        ("/tides", '<link rel="next" href="/ferries-2"><a rel="next" href="/ferries-2">Next</a>'),
        ("/notes", '<a rel="next" href="/notes-2">Notes</a>'),
        ("/posts/1", '<a rel="next" href="/posts/2">Next post</a>'),
        ("/?p=1", '<a rel="next" href="/?p=2">Next</a>'),
        ("/tides-part-1", '<a rel="next" href="/tides-part-2">Part 2</a>'),
        ("/tides", '<a href="/ferries-2">Next page</a>'),
        ("/tides", '<a href="/tides?page=1">1</a><a href="/ferries?page=1">2</a>'),
        ("/tides/", '<a href="/tides/comment-page-2/">2</a>'),
        ("/tides", '<a href="/page/2">2</a><a href="/2026/12/2/">2</a><a href="#fn2">2</a>'),
        ("/tides", '<a rel="next" href="https://b.example/tides/2">2</a>'),
    ],
)
def test_no_next_page(first, markup):
    assert next_of(first, markup) is None


@pytest.mark.parametrize(
    ("first", "written", "second"),
    [
        ("/2022/tides/", "2/", "/2022/tides/2/"),
        ("/2022/tides", "?page=2", "/2022/tides?page=2"),
        ("/2022/tides", "//a.example/2022/tides/2", "/2022/tides/2"),
        ("/Tides", f"{SITE}/Tides/2", "/Tides/2"),
        ("/mar%C3%A9es", "/mar%c3%a9es/2", "/mar%c3%a9es/2"),
        ("/tides/index.html", "/tides/2.html", "/tides/2.html"),
        ("/?id=12", "/?id=12&amp;page=2", "/?id=12&page=2"),
    ],
)
@pytest.mark.parametrize("quote", ['"', "'", ""])
def test_a_second_page_is_found_however_its_link_is_written(first, written, second, quote):
    assert next_of(first, f"<a href={quote}{written}{quote}>Next</a>") == second


def test_a_page_whose_links_with_a_two_lead_elsewhere_is_not_parsed(monkeypatch):
    monkeypatch.delattr("feedmill.articles.pagination.tree_of")
    assert next_of("/tides", '<a href="/page/2">Older</a><a href="/ferries/2">2</a><a href="/tides-22">x</a>') is None


def test_the_pager_goes_and_a_sentence_with_a_link_stays():
    sentence = '<p>The whole table of tides is on <a href="/tides/2">the next page</a>, as promised.</p>'
    html = f'<body><article>{sentence}<div>Pages: <b>1</b> <a href="/tides/2">2</a></div></article>'
    markup, _ = read_pager(html, f"{SITE}/tides", f"{SITE}/tides", 1)
    assert f"<article>{sentence}</article>" in markup


def test_taking_the_pager_out_loses_nothing_of_a_deep_or_broken_page():
    html = f'<body><a href="/tides/2">2</a>{"<div>" * 400}deep{"</div>" * 400}</body></html><p>late</p>'
    markup, _ = read_pager(html, f"{SITE}/tides", f"{SITE}/tides", 1)
    assert ("deep" in markup, "late" in markup, "/tides/2" in markup) == (True, True, False)
