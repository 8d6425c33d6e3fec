"""Content types, charsets and limits."""

import gzip
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedmill.model import Failure
from feedmill.settings import MAX_HTML_DEPTH, MAX_HTML_ELEMENTS, TextFormat, TextSettings
from support.pages import STORY, TEXT, TITLE, article, document, hints, paragraphs, read

NOISE = random.Random(1).randbytes(3000)


@pytest.mark.parametrize("kind", ["application/pdf", "application/zip", "application/octet-stream", "image/png"])
def test_a_file_that_is_not_a_page_is_unsupported(kind):
    assert read(article(), content_type=kind).error == f"unsupported_content_type:{kind}"


@pytest.mark.parametrize("label", ["text/html", "text/plain", ""])
@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (b"%PDF-1.7\n" + TEXT.encode(), "pdf"),
        (b"\x89PNG" + NOISE, "octet-stream"),
        (gzip.compress(TEXT.encode()), "octet-stream"),
    ],
    ids=["pdf", "png", "gzip"],
)
def test_a_binary_body_is_unsupported_whatever_its_label(label, body, kind):
    assert read(body, content_type=label) == Failure(f"unsupported_content_type:application/{kind}")


def test_an_unlabelled_page_is_read():
    assert read(article(), content_type="").text == TEXT


@pytest.mark.parametrize("page", ["", "<html><body><div id=root></div><script>start()</script>", document("")])
def test_a_page_with_no_text_says_so(page):
    assert read(page) == Failure("empty_extracted_text")


def test_a_short_text_fails_with_its_length_unless_the_minimum_allows_it():
    page = article(paragraphs(STORY[:1]))
    assert read(page).error == f"text_too_short:{len(STORY[0])}"
    assert read(page, settings=TextSettings(min_chars=len(STORY[0]))).text == STORY[0]


@pytest.mark.parametrize("kind", ["text/plain", "text/markdown"])
@pytest.mark.parametrize("text_format", TextFormat)
def test_plain_text_and_markdown_are_stored_as_they_are(kind, text_format):
    text = f"# {TITLE}\n\n{TEXT}\n\n\n    if a <b> &amp; c:\n\t*go*\n"
    assert read(text, settings=TextSettings(text_format=text_format), content_type=kind).text == text


JAPANESE = "島のフェリーは月曜日、十一週間ぶりに運航を再開した。①" * 15
RUSSIAN = "Паром на остров снова вышел в рейс после долгого ремонта." * 8


@pytest.mark.parametrize(
    ("text", "codec", "head", "header"),
    [
        (JAPANESE, "cp932", '<meta charset="Shift_JIS">', None),
        (JAPANESE, "gb18030", '<meta http-equiv="Content-Type" content="text/html; charset=gbk">', None),
        (RUSSIAN, "koi8-r", '<meta charset="utf-8">', "koi8-r"),
        (RUSSIAN, "utf-16", "", "iso-8859-1"),
        (RUSSIAN, "utf-8", "", "no-such-charset"),
        ("“Café” crossings cost €5 each way." * 12, "cp1252", "", "iso-8859-1"),
    ],
    ids=["meta", "http-equiv", "header-over-meta", "bom-over-header", "unknown", "latin-1-as-browsers-read-it"],
)
def test_the_charset_is_found_as_a_browser_finds_it(text, codec, head, header):
    assert read(article(f"<p>{text}</p>", head=head).encode(codec), charset=header).text == text


def test_a_text_that_is_mostly_replacement_characters_is_not_ready():
    assert read(article(f"<p>{RUSSIAN}</p>").encode("koi8-r"), charset="utf-8").error == "undecodable_text"
    assert read(article(f"<p>Café</p>{paragraphs(STORY)}<p>Café.</p>").encode("cp1252"), charset="utf-8").text


def test_a_page_with_too_many_elements_is_refused():
    assert read(article(after="<i></i>" * MAX_HTML_ELEMENTS)) == Failure(f"too_many_elements:{MAX_HTML_ELEMENTS}")


@pytest.mark.parametrize("depth", [MAX_HTML_DEPTH // 2 - 10, MAX_HTML_DEPTH * 20])
def test_an_article_under_unclosed_tags_is_still_read(depth):
    assert TEXT in read(article("<section><font>" * depth + paragraphs(STORY))).text


def test_a_page_too_long_for_trafilatura_is_read_whole():
    lines = [
        f"Crossing {n} left on time, and the passengers had nothing at all to complain about." for n in range(5001)
    ]
    assert read(article(paragraphs(lines))).text == "\n\n".join(lines)


TAGS = ["h1", "p", "li", "table", "tr", "td", "pre", "a href=x", "nav", "article", "body", "main", "div class=post"]
PARTS = [*(f"<{tag}>" for tag in TAGS), *(f"</{tag.split()[0]}>" for tag in TAGS), TITLE, "§7§", "\x00", *STORY]


@given(st.lists(st.sampled_from(PARTS), max_size=50), st.sampled_from(TextFormat), st.sampled_from(["", TEXT]))
def test_any_tag_soup_gives_enough_text_or_a_reason(parts, text_format, known):
    found = read("".join(parts), hints(known_text=known), TextSettings(text_format=text_format, min_chars=100))
    assert found.error if isinstance(found, Failure) else len(found.text) >= 100
