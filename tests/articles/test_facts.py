"""A page's title, author, date and language."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedmill.articles.model import FeedHints
from feedmill.articles.read import read_reply
from feedmill.model import PageFacts, Reply
from feedmill.rules.values import PageRules
from feedmill.settings import TextFormat, TextSettings
from support.pages import STORY, TEXT, TITLE, article, document, paragraphs, read, schema

BODY = paragraphs(STORY)
SITE = '<meta property="og:site_name" content="Harbour News">'
COMMENTS = (
    '<div id="comments"><div class="comment-meta">By <a class="author" href="/author/bo">Bo Stern</a> '
    '<time itemprop="datePublished" datetime="2025-04-01">1 April 2025</time></div><p>Well said.</p></div>'
)


def saved(body, title=TITLE, head="", lang="", url="https://harbour.example/ferry", select=None, **hints):
    """Reads a page of which no feed has told anything."""
    html = f'<html lang="{lang}"><head><title>{title}</title>{head}</head><body>{body}</body></html>'
    rules = replace(PageRules(TextSettings(text_format=TextFormat.MARKDOWN)), select=select)
    return read_reply(Reply(url, 200, body=html.encode(), charset="utf-8"), FeedHints(url, **hints), rules).result


def post(byline="", after=""):
    return f"<article><h1>{TITLE}</h1>{byline}<div>{BODY}</div>{after}</article>"


def test_facts_come_from_meta_tags():
    head = (
        '<meta property="og:title" content="Ferry &amp; back"><meta name="Author" content=" Ada  Quill">'
        '<meta property="article:published_time" content="2026-03-02T09:30:00+01:00">'
        '<link rel="canonical" href="/ferry">'
    )
    assert read(document(BODY, head=head).replace("<html>", '<html lang="en-GB">')).facts == PageFacts(
        "Ferry & back", "Ada Quill", datetime(2026, 3, 2, 8, 30, tzinfo=UTC), "en-GB", "https://harbour.example/ferry"
    )


@pytest.mark.parametrize("declared", [f"{TITLE} | Harbour News", f"Harbour News - {TITLE}"])
def test_the_title_leaves_out_the_sites_name(declared):
    assert read(document(f"<h1>{TITLE}</h1>{paragraphs(STORY)}", declared)).facts.title == TITLE


def test_a_dash_in_the_headline_stays_in_the_title():
    assert read(article(title=f"{TITLE} - at last")).facts.title == f"{TITLE} - at last"


def test_facts_come_from_json_ld():
    story = {"@type": "NewsArticle", "datePublished": "2026-03-02", "author": [{"@id": "#ada"}, {"name": "Bo"}]}
    facts = read(article(head=schema({"@graph": [story, {"@id": "#ada", "name": "Ada"}]}))).facts
    assert facts == PageFacts(TITLE, "Ada, Bo", datetime(2026, 3, 2, tzinfo=UTC))


@pytest.mark.parametrize("date", ["March 2, 2026", "2026/03/02", "Mon, 02 Mar 2026 00:00:00 GMT", "1772409600"])
def test_a_pages_date_is_read_as_a_feeds_is(date):
    found = read(article(head=f'<meta name="pubdate" content="{date}">'))
    assert found.facts.published_at == datetime(2026, 3, 2, tzinfo=UTC)


def test_the_headline_is_the_title_if_the_head_names_only_the_site():
    head = '<meta property="og:site_name" content="Harbour News">'
    assert read(document(f"<h1>{TITLE}</h1>{paragraphs(STORY)}", head=head)).facts.title == TITLE


def test_every_fact_has_a_bound():
    long = "x" * 10_000
    head = f'<meta property="og:title" content="{long}"><link rel=canonical href="/{long}">{schema({"author": long})}'
    facts = saved(BODY, head=head, lang=long).facts
    assert facts == PageFacts("x" * 500, "x" * 500)


def test_facts_that_make_no_sense_are_left_out():
    head = (
        '<meta name="date" content="soon"><link rel="canonical" href="javascript:go()">'
        '<meta property="article:author" content="https://faces.example/ada">'
        '<script type="application/ld+json">{broken</script>'
    )
    assert read(article(head=head + schema({"datePublished": "0001-01-01T00:00:00Z"}))).facts == PageFacts(TITLE)


KEYS = st.sampled_from(["@graph", "@id", "@type", "author", "name", "headline", "datePublished"])
JSON = st.recursive(st.none() | st.integers() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner))


@given(JSON)
def test_no_json_ld_can_cost_us_the_text(value):
    assert read(article(head=schema(value))).text == TEXT


@pytest.mark.parametrize("select", [None, ".text"])
@pytest.mark.parametrize("title", ["Town Council", "Town Council - Welcome"])
@pytest.mark.parametrize("tag", ["h1", "h2"])
@pytest.mark.parametrize(
    "masthead", ["", '<h1><a href="/">Town Council</a></h1>', '<h1 class="logo">Town Council</h1>']
)
def test_the_headline_is_found_where_all_pages_have_one_title(masthead, tag, title, select):
    page = f'<header>{masthead}</header><article><{tag}>{TITLE}</{tag}><div class="text">{BODY}</div></article>'
    found = saved(page, title, select=select)
    assert found.facts.title == TITLE
    assert found.text.splitlines()[0].lstrip("# ") == TITLE


@pytest.mark.parametrize("tag", ["h1", "h2"])
def test_an_unmarked_masthead_is_not_the_headline(tag):
    found = saved(f"<header><h1>Our Gazette</h1></header><main><{tag}>{TITLE}</{tag}>{BODY}</main>", "Our Gazette")
    assert found.facts.title == TITLE
    assert "Gazette" not in found.text


@pytest.mark.parametrize(
    "page",
    [
        f"<header><h1>{TITLE}</h1></header><main><h2>Introduction</h2>{BODY}</main>",
        f"<h1>News</h1><h2>{TITLE}</h2>{BODY}",
        f"<h1>Blog</h1>{BODY}",
        f"<h1><span>Transport</span> {TITLE}</h1>{BODY}",
    ],
    ids=["first section", "section of the site", "no headline", "kicker"],
)
def test_other_headings_are_not_the_title(page):
    assert saved(page).facts.title == TITLE


def test_the_headline_wins_over_a_title_for_search_engines():
    assert saved(post(), "Cheap ferry tickets: ten tips | Harbour News").facts.title == TITLE


def test_a_links_words_stand_if_the_page_has_only_the_sites_name():
    assert saved(BODY, "Quayside Gazette").facts.title == "Quayside Gazette"
    html = f"<title>Quayside Gazette</title>{BODY}".encode()
    hints = FeedHints("https://harbour.example/a", TITLE, is_title_a_guess=True)
    assert read_reply(Reply(hints.url, 200, body=html), hints, PageRules(TextSettings())).result.facts.title is None


@pytest.mark.parametrize(
    ("byline", "author"),
    [
        ('<p><a href="/author/ada/">Ada Quill</a> and <a href="/author/bo/">bo</a></p>', "Ada Quill, bo"),
        ("<p>By Ada Quill on March 2, 2026</p>", "Ada Quill"),
        ("<p>2. März 2026 · von Ada van Quill</p>", "Ada van Quill"),
        ("<p>Datum: 02.03.2026<br>Autor: Ada Quill<br>Quelle: dpa</p>", "Ada Quill"),
        ("<p>作者：林小雨</p>", "林小雨"),
        ('<div itemprop="author"><div>Ada Quill</div></div>', "Ada Quill"),
        ('<p>Transport <span class="author">Ada Quill</span></p>', "Ada Quill"),
        ("<p>By Ada Quill, Senior Staff Writer</p>", "Ada Quill"),
        ("<p>By Ada Quill, Bo Stern</p>", "Ada Quill, Bo Stern"),
        ("<p>By Ada Quill Updated March 2, 2026</p>", "Ada Quill"),
        ('<i itemprop="author"><meta itemprop="image" content="a"><meta itemprop="name" content="Ada"></i>', "Ada"),
        ('<div id="comments"><i itemprop="author"><meta itemprop="name" content="Bo"></i></div>', None),
        ("<h2>By The Numbers</h2>", None),
        ("<p>By the river, at last</p>", None),
        ("<p>By Harbour News</p>", None),
        ("<p>Photo by Bo Stern</p>", None),
        ("<figure><figcaption>By Bo Stern</figcaption></figure>", None),
    ],
)
def test_the_author_is_read_from_the_byline(byline, author):
    assert saved(post(byline), head=SITE).facts.author == author


@pytest.mark.parametrize("name", ["Harbour News", "harbour.example", "desk@harbour.example"])
def test_the_publisher_is_not_the_author(name):
    head = f'{SITE}<meta name="author" content="{name}">{schema({"author": {"@type": "Organization", "name": name}})}'
    assert saved(post("<p>By Ada Quill</p>"), head=head).facts.author == "Ada Quill"


def test_a_person_may_give_their_site_their_name():
    head = '<meta property="og:site_name" content="Ada Quill">'
    assert saved(post(), head=head + schema({"author": {"@type": "Person", "name": "Ada Quill"}})).facts.author


def test_a_paper_has_all_its_authors():
    head = '<meta name="citation_author" content="Quill, Ada"><meta name="citation_author" content="Stern, Bo">'
    assert saved(post(), head=head).facts.author == "Quill, Ada; Stern, Bo"


@pytest.mark.parametrize(
    ("line", "lang"),
    [
        *[(line, "") for line in ("Monday, March 2nd, 2026", "2. März 2026", "2 de marzo de 2026", "2 марта 2026 г.")],
        *[
            (line, "")
            for line in ("2026年3月2日", "2026. 3. 2.", "02.03.26", '<time datetime="2026-03-02">Monday</time>')
        ],
        ("Updated 9 April 2026</p><p>Published 2 March 2026", ""),
        ("Updated 9 April 2026 · Published 2 March 2026", ""),
        ("2026. március 2.", ""),
        ("02/03/2026", "fr"),
        ('<span itemprop="datePublished" content="2026-03-02">Monday</span>', ""),
        ("Share</p><p>" * 12 + "2 March 2026", ""),
    ],
)
def test_the_date_is_read_from_the_byline(line, lang):
    assert saved(post(f"<p>{line}</p>"), lang=lang).facts.published_at == datetime(2026, 3, 2, tzinfo=UTC)


def test_a_date_may_stand_inside_the_heading():
    facts = saved(f"<h1><span>02.03.2026</span>{TITLE}</h1>{BODY}").facts
    assert facts == PageFacts(TITLE, published_at=datetime(2026, 3, 2, tzinfo=UTC))


def test_a_byline_may_follow_the_text():
    facts = saved(post(after="<footer>Posted on 2 March 2026 by Ada Quill</footer>")).facts
    assert (facts.author, facts.published_at) == ("Ada Quill", datetime(2026, 3, 2, tzinfo=UTC))


@pytest.mark.parametrize(
    "where",
    [{"url": "https://harbour.example/2025/03/02/ferry"}, {"head": '<meta name="created" content="2025-03-02">'}],
)
def test_a_date_may_be_in_the_address_or_a_rare_tag(where):
    assert saved(post(), **where).facts.published_at == datetime(2025, 3, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    "page",
    [
        post() + COMMENTS,
        post(after=COMMENTS),
        f'<header><time datetime="2026-03-02">Monday, 2 March 2026</time></header>{post()}',
        post("<p>02/03/2026</p>"),
        post("<p>Opens 2 March 2999</p>"),
        post() + "<h2>More stories</h2><p>By Bo Stern, 1 April 2025</p>",
        post() + "<article><p>By Bo Stern, 1 April 2025</p></article>",
    ],
    ids=["comment", "comment inside", "today", "two readings", "event", "teaser", "next story"],
)
def test_other_names_and_dates_are_not_the_articles(page):
    assert saved(page).facts == PageFacts(TITLE)


def test_the_byline_is_not_read_for_what_the_feed_has_told():
    page = post("<p>By Ada Quill, 2 March 2026</p>")
    assert saved(page, has_author=True, has_date=True).facts == PageFacts(TITLE)


@pytest.mark.parametrize(("lang", "tag"), [("pt_BR", "pt-BR"), ("{{ lang }}", None), ("und", None), ("de, fr", None)])
def test_only_one_real_language_counts_as_declared(lang, tag):
    assert saved(post(), lang=lang).facts.language == tag
