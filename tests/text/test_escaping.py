import random
from datetime import UTC, datetime

import pytest
from markdown_it import MarkdownIt

from feedmill.feeds.output.markdown import render
from feedmill.model import Heading, Item, Source
from feedmill.settings import CrawlSettings
from feedmill.text.escaping import markdown_article, markdown_body

MARKDOWN = MarkdownIt("commonmark").enable("table")
MARKDOWN.validateLink = lambda _: True
PIECES = [
    *("\n", "\n", "\n\n", " ", "    ", "\t", "- ", "-", "> ", "1. ", "*", "# ", "## ", "===", "---", "```", "~~~", "|"),
    *("`", "`", "``", "\\", "a", "!", "[", "]", "(", ")", "](", ":", "<", ">", '"', "[a]", "[a]: ", "[a](", "![a]"),
    *("<b>", "<div", "<img src=x", "</a>", "<!--", "-->", "<?", "?>", "<a@b.c>", "javascript:f", "https://a.example/"),
    *("- link: x", "(a, b)", "`<i>`"),
]


def texts(count=3000):
    dice = random.Random(1)
    return ["".join(dice.choices(PIECES, k=dice.randint(1, 10))) for _ in range(count)]


def live_parts(markdown):
    tokens = [token for block in MARKDOWN.parse(markdown) for token in (block, *(block.children or ()))]
    links = [token.attrs["href"] for token in tokens if token.type == "link_open"]
    kinds = [token.type for token in tokens if token.type in ("html_block", "html_inline", "image")]
    return kinds + [link for link in links if not link.startswith("https://")]


def crawl_file(text):
    item = Item(Heading(link=text, title=text), author=text, enclosure_url=text, body=text)
    now = datetime(2026, 12, 22, tzinfo=UTC)
    return render(Source("https://a.example/", text or "a"), "rss20", [item, item], CrawlSettings(), now)[0].decode()


def test_nothing_that_a_feed_says_is_live_in_its_markdown():
    for text in texts(1500):
        file = crawl_file(text)
        assert live_parts(file) == ["html_block"], text  # Our own comment.
        assert [token.tag for token in MARKDOWN.parse(file) if token.type == "heading_open"] == ["h1", "h2", "h2"], text
        assert sum(line.lstrip().startswith("- link:") for line in file.split("\n")) == 2, text


def test_nothing_is_live_in_an_article():
    for text in texts():
        assert live_parts(markdown_article(text)) == [], text


def test_escaping_twice_adds_nothing():
    for body in map(markdown_body, texts()):
        assert markdown_body(body) == body


@pytest.mark.parametrize(
    "text",
    [
        "a < b, b > c, 1<2 and i<n; so n>0",
        "if a<b then",
        "x[0](a, b) and `x[0](y)`",
        "Wow![sic] (and more)",
        "https://a.example/a_b?c[]=1&d=(2)#e and <https://a.example/>",
        "[the report](https://a.example/report)",
        "Use `<div>` or ``<b>`</b>`` here",
        "C# *is* #1: AT&T's 50% [video]",
        "[Update]: the pier is open",
        "def f():\n    # a comment",
        "- one\n- two\n\n> quoted",
    ],
)
def test_text_that_would_not_be_live_stays_as_it_is(text):
    assert markdown_body(text) == text


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("Vec<T>", r"Vec\<T>"),
        ("[c](javascript:f())", r"[c]\(javascript:f())"),
        ("![p](https://a.example/p.gif)", r"!\[p](https://a.example/p.gif)"),
        ("> ## Forged", r"> \## Forged"),
        ("[a]: javascript:f()", r"\[a]: javascript:f()"),
    ],
)
def test_what_would_be_live_gets_one_backslash(text, escaped):
    assert markdown_body(text) == escaped


def test_an_article_may_keep_its_images_from_the_web():
    text = "![a](https://a.example/a.png) ![b](data:image/png,b)"
    assert live_parts(markdown_article(text, keeps_images=True)) == ["image"]
