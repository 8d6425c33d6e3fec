from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedmill.settings import MAX_HTML_DEPTH, MAX_HTML_ELEMENTS
from feedmill.text.blocks import html_to_text
from feedmill.text.plain import printable


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("", ""),
        ("a < b &amp;&nbsp;c &hellip;", "a < b & c …"),
        ("<p>one\n  line</p><p>two</p>three", "one line\n\ntwo\n\nthree"),
        ("un<b>break</b>able <i>and</i> <i>spaced</i>", "unbreakable and spaced"),
        ("a<br>b<br><br><br>c", "a\nb\n\nc"),
        ("<p>a <button>term</button> inside</p>", "a term inside"),
        ("a<script>x()</script><style>p{}</style><!-- no --><svg><text>y</text></svg>b", "ab"),
        ("<ruby>港<rp>(</rp><rt>みなと</rt><rp>)</rp></ruby>町", "港町"),
        ("<html><body>in</body></html><p>after the end</p>", "in\n\nafter the end"),
        ('<meta charset="shift_jis">café', "café"),
        ("red\x1b[31m&#x202e;", "red[31m"),
    ],
)
def test_text_is_what_a_reader_would_see(html, text):
    assert html_to_text(html) == text


@pytest.mark.parametrize(
    "html",
    [
        "<pre>\nif x:\n    y()\n\n    z()\n</pre>",
        "<pre><code><b>if</b> x:\r\n<span>    </span>y()\r\n\r\n    z()</code></pre>",
        "<pre>if x:<br>    y()<br><br>    z()</pre>",
        "<pre><div>if x:</div><div>    y()<br><br></div><div>    z()</div></pre>",
    ],
)
def test_code_keeps_its_lines_and_indentation(html):
    assert html_to_text(html) == "if x:\n    y()\n\n    z()"


def test_lists_keep_their_bullets_numbers_and_nesting():
    html = '<ul><li>fruit<ol start="9"><li>fig<li>lime</ol><li><p>nuts</p><p>in shells</p></ul><p>end</p>'
    assert html_to_text(html) == "- fruit\n  9. fig\n  10. lime\n- nuts\n\n  in shells\n\nend"


def test_a_table_gives_a_line_for_each_row():
    html = "<table><tr><th>Port<th>Fee<th>Note<tr><td><p>Oban</p><td><td>free<br>in May</table>"
    assert html_to_text(html) == "Port | Fee | Note\nOban |  | free in May"


def test_a_table_that_lays_out_a_page_keeps_its_paragraphs():
    long = "word " * 60 + "end"
    html = f"<table><tr><td>menu<td><p>{long}</p><p>{long}</p></table>"
    assert html_to_text(html) == f"menu\n\n{long}\n\n{long}"


@pytest.mark.parametrize("filler", ["<div><b>" * MAX_HTML_DEPTH, "<i></i>" * MAX_HTML_ELEMENTS], ids=["deep", "wide"])
def test_markup_past_the_limits_loses_no_word(filler):
    assert html_to_text(f"<p>a &amp; b</p>{filler}<script>x()</script><p>c < d</p>") == "a & b\n\nc < d"


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"])))
def test_escaped_text_comes_back_as_it_was(text):
    assert html_to_text(f"<p>{escape(text)}</p>").split() == text.split()


TAGS = ["p", "ul", "ol", "li", "table", "tr", "td", "pre", "a href=x", "br", "blockquote", "h2", "body", "svg", "code"]
SOUP = st.lists(
    st.sampled_from([f"<{t}>" for t in TAGS] + [f"</{t}>" for t in TAGS]) | st.text(max_size=4), max_size=40
)


@given(SOUP)
def test_any_tag_soup_gives_printable_text(parts):
    text = html_to_text("".join(parts))
    assert text == printable(text)
