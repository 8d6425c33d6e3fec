from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from feedmill.settings import TextFormat, TextSettings
from feedmill.text.block_writer import write
from feedmill.text.blocks import read_blocks
from support.pages import STORY, TEXT, TITLE, URL, article, paragraphs, read


def markdown(html):
    return write(read_blocks(html), TextFormat.MARKDOWN, URL)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<h3>Fares</h3><p>Pay <b>now </b>or <em>later</em></p>", "### Fares\n\nPay **now** or *later*"),
        ('<a href="../map (new)">a <b>map</b></a>', "[a **map**](https://harbour.example/map%20%28new%29)"),
        ('Go!<a href="//me:secret@b.example/">on</a>', r"Go\![on](https://b.example/)"),
        ('<a href="javascript:go()">run</a> <a href="#top">up</a>', "run up"),
        ('<pre><code class="language-py">if x:\n    y</code></pre>', "```py\nif x:\n    y\n```"),
        ("<pre>```\ninner\n```</pre>", "````\n```\ninner\n```\n````"),
        ("<code>a_*b</code> and <code>`</code> in snake_case", "`a_*b` and `` ` `` in snake_case"),
        ("<blockquote>one<br>two</blockquote>", "> one\n> two"),
        ("<ol><li>run<pre>make\n  all</pre></ol>", "1. run\n\n   ```\n   make\n     all\n   ```"),
        ("<table><tr><th>a<th>b<tr><td>1|2<td>3</table>", "| a | b |\n| --- | --- |\n| 1\\|2 | 3 |"),
    ],
)
def test_markdown_keeps_the_structure(html, text):
    assert markdown(html) == text


@given(st.lists(st.sampled_from([*"\\`*_[]()<>#!&;-+=~.1 a", "<img src=x>", "&amp;", "---", "1. "]), min_size=1))
def test_a_pages_text_never_becomes_markup(parts):
    text = " ".join("".join(parts).split())
    expected = f"<p>{escape(text)}</p>" if text else ""
    assert MarkdownIt().render(markdown(escape(text))).strip() == expected


def test_a_page_as_markdown_opens_with_its_headline_and_links_from_its_base():
    inner = f'{paragraphs(STORY)}<p>The office has printed <a href="times">the timetable</a> for anyone who asks.</p>'
    found = read(article(inner, head='<base href="/2026/">'), settings=TextSettings(text_format=TextFormat.MARKDOWN))
    link = "[the timetable](https://harbour.example/2026/times)"
    assert found.text == f"# {TITLE}\n\n{TEXT}\n\nThe office has printed {link} for anyone who asks."
