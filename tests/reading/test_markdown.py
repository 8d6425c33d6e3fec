"""Queries and snippets see the same words in markdown as in plain text."""

import random
import sqlite3
from pathlib import Path

import pytest

from feedmill.settings import TextFormat
from feedmill.text.block_writer import write_html
from feedmill.text.folding import tokens
from feedmill.text.markdown_stripping import without_markup
from support.writing import paragraphs

WORDS = [
    "tram",
    "un",
    "able",
    "東京",
    "都",
    "C",
    "++",
    "a_b",
    "2*3",
    "[1]",
    "1.",
    "#",
    "$5",
    "`",
    "\\",
    "|",
    "!",
    " ",
    " ",
]
INLINE = ["{}", "<b>{}</b>", "<i>{}</i>", "<code>{}</code>", '<a href="/zeppelin_(recall)">{}</a>']
BLOCKS = [
    *("<p>{}</p>", "<h2>{}</h2>", "<ul><li>{}</li><li>next</li></ul>", "<blockquote><p>{}</p></blockquote>"),
    '<blockquote><ol><li><pre><code class="language-python">{}</code></pre></li></ol></blockquote>',
    "<table><tr><th>Fare</th><th>Line</th></tr><tr><td>{}</td><td>4</td></tr></table>",
    '<p>{}</p><p><img src="/zeppelin.jpg" alt="An airship" width="800" height="600"></p>',
]


def test_without_its_markup_markdown_has_the_tokens_of_plain_text():
    chance = random.Random(1)

    def line():
        return " ".join(chance.choice(INLINE).format("".join(chance.choices(WORDS, k=3))) for _ in range(3))

    for _ in range(300):
        html = "".join(chance.choice(BLOCKS).format(line()) for _ in range(3))
        plain, markdown = (write_html(html, each, "https://a.example/", images=True) for each in TextFormat)
        assert tokens(without_markup(markdown)) == tokens(plain), markdown


@pytest.mark.parametrize("text_format", ["text", "markdown"])
def test_search_finds_the_same_and_shows_no_markup(feedmill, site, text_format):
    said = '<p>The council has <a href="/zeppelin">said so</a> before, un<b>believ</b>ably <i>often</i>.</p>'
    body = said + "".join(f"<p>{each}</p>" for each in paragraphs("Trams"))
    url = site.put("/a", f"<html><title>Trams</title><body><article><h1>Trams</h1>{body}</article></body></html>")
    feedmill("get", url, "--save", "--text-format", text_format)
    assert feedmill("search", "zeppelin", "--json").json == []
    (hit,) = feedmill("search", '"said so before" unbelievably', "--json").json
    assert hit["snippet"].startswith("The council has said so before, unbelievably often.")


def test_an_index_of_an_earlier_release_is_built_anew(shelf):
    shelf.add("Trams", "It [said so](https://a.example/zeppelin).")
    shelf.found("trams")
    db = sqlite3.connect(Path("feedmill.db"))
    db.executescript(
        """DROP TABLE search_documents;
        CREATE TABLE search_documents (document INTEGER PRIMARY KEY AUTOINCREMENT, entry_id INTEGER NOT NULL UNIQUE);
        INSERT INTO search_documents VALUES (9, 1); INSERT INTO search_texts (rowid, body) VALUES (9, 'zeppelin')"""
    )
    db.close()
    assert shelf.found("zeppelin") == []
    assert shelf.found("said") == ["Trams"]
