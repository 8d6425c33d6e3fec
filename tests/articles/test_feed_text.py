import pytest

from feedmill.articles.feed_text import read_feed_text
from feedmill.articles.model import Extent
from feedmill.model import Article, Extractor
from feedmill.rules.values import PageRules
from feedmill.settings import TextFormat, TextSettings
from support.pages import STORY, TEXT, URL, hints, paragraphs

PLAIN = TextSettings()
HTML = paragraphs(STORY)
FOOTER = f'<p>The post <a href="{URL}">Ferry</a> is from <a href="/">Harbour News</a>.</p>'


def whole_article(told, settings):
    found = read_feed_text(told, PageRules(settings))
    return found.article if found and found.extent is Extent.ARTICLE else None


def own_text(told, settings):
    found = read_feed_text(told, PageRules(settings))
    return found.article if found and found.extent is not Extent.LABEL else None


@pytest.mark.parametrize(
    "told",
    [
        hints(content=HTML),
        hints(summary=TEXT, content=HTML),
        hints(summary=TEXT, description=HTML),
        hints(summary=TEXT, description="<br><br>".join(STORY)),
    ],
    ids=["content", "content-and-summary", "description", "description-with-breaks"],
)
def test_a_feed_can_carry_the_whole_article(told):
    assert whole_article(told, PLAIN) == Article(TEXT, Extractor.FEED)


@pytest.mark.parametrize("ending", [FOOTER, f'<p><a href="{URL}#comments">Comments</a></p>', "<pre>def f(): ...</pre>"])
def test_a_footer_or_code_does_not_make_it_an_excerpt(ending):
    assert whole_article(hints(content=HTML + ending), PLAIN).text.startswith(TEXT)


@pytest.mark.parametrize(
    "ending",
    [
        "<p>And then the captain…</p>",
        "<p>And then the captain [...]</p>",
        f"<p>And then the captain [&hellip;]</p>{FOOTER}",
        '<p>And then the captain... <a href="https://short.example/1">mehr</a></p>',
        f'<p><a href="{URL}/?utm_source=rss">続きを読む</a> →</p>',
        f'<p><a href="{URL}#more-12">Lire la suite</a></p><p><a href="{URL}#comments">Comments</a></p>',
    ],
)
def test_a_cut_off_excerpt_is_not_the_article(ending):
    assert whole_article(hints(content=HTML + ending), PLAIN) is None


@pytest.mark.parametrize(
    "told",
    [
        hints(),
        hints(summary=""),
        hints(content=paragraphs(STORY[:2])),
        hints(summary=" ".join(STORY)),
        hints(summary=" ".join(STORY[:4]), content=" ".join(STORY[:4])),
    ],
    ids=["summary", "nothing", "short-content", "abstract", "summary-as-content"],
)
def test_a_summary_is_not_the_article(told):
    assert whole_article(told, PLAIN) is None


@pytest.mark.parametrize("text", ["Fixed a crash.", "v2.1 is out", "不具合を修正"])
def test_an_entrys_own_text_may_be_short(text):
    assert own_text(hints(summary=text), PLAIN) == Article(text, Extractor.FEED)


@pytest.mark.parametrize("html", ["", "<img src=x>", "Comments", '<a href="/c">コメントを見る</a>'])
def test_a_label_is_no_text(html):
    assert own_text(hints(summary="", description=html), PLAIN) is None


@pytest.mark.parametrize("take", [whole_article, own_text])
def test_the_feeds_text_can_be_markdown(take):
    told = hints(content=f'<h2>See <a href="/map">the map</a></h2>{HTML}')
    text = take(told, TextSettings(text_format=TextFormat.MARKDOWN)).text
    assert text == f"## See [the map](https://harbour.example/map)\n\n{TEXT}"
