import subprocess
import sys
from dataclasses import replace

import pytest

from feedmill.articles.model import FeedHints
from feedmill.articles.read import read_reply
from feedmill.model import Extractor, Reply
from feedmill.rules.values import PageRules
from feedmill.settings import TextFormat, TextSettings
from support.pdfs import column, pdf
from support.writing import paragraphs

URL = "https://a.example/paper"
RULES = PageRules(TextSettings(min_chars=0))
PROSE = paragraphs("paper", 6)


def read(body, rules=RULES, content_type="application/pdf"):
    return read_reply(Reply(URL, 200, body=body, content_type=content_type), FeedHints(URL), rules).result


def texts(*pages):
    return read(pdf(*pages)).text.split("\n\n")


@pytest.mark.parametrize("content_type", ["application/pdf", "application/octet-stream", "text/html", ""])
def test_a_pdf_is_known_by_its_content(content_type):
    found = read(pdf([(72, 730, "Tides of the estuary", 18), *column(PROSE)]), content_type=content_type)
    assert found.text.split("\n\n") == ["Tides of the estuary", *PROSE]
    assert (found.extractor, found.facts.title) == (Extractor.PDF, "Tides of the estuary")


@pytest.mark.parametrize(
    "feet", [["1", "2", "3"], ["Page 1 of 3", "Page 2 of 3", "Page 3 of 3"], ["May", "2 Ann", "Tides 3"]]
)
def test_running_heads_and_page_numbers_go(feet):
    pages = [[(72, 760, "Journal of Tides"), *column(PROSE[2 * n : 2 * n + 2]), (300, 40, feet[n])] for n in range(3)]
    assert texts(*pages) == PROSE


def test_a_heading_that_opens_several_pages_stays():
    pages = [[(72, 700, "Synopsis"), *column([each], top=670)] for each in PROSE[:2]]
    assert texts(*pages, *(column([each]) for each in PROSE[2:5])).count("Synopsis") == 2


@pytest.mark.parametrize("order", [list, lambda lines: sorted(lines, key=lambda line: -line[1])], ids=["column", "row"])
def test_two_columns_are_read_one_after_the_other(order):
    left, right = column(PROSE[:3], 50, 45), column(PROSE[3:], 320, 45)
    assert " ".join(texts(order(left + right))) == " ".join(PROSE)


def test_a_paragraph_runs_on_to_the_next_page():
    lines = column(PROSE[:1], width=40)
    assert texts(lines[:2], [(x, y + 24, text) for x, y, text in lines[2:]]) == PROSE[:1]


def test_only_a_words_own_hyphen_stays():
    lines = [
        "The well-known survey of the har-",
        "bour and its marshes was well-",
        "known in all the parts of Anglo-",
        "Saxon England.",
    ]
    assert texts([(72, 700 - 12 * n, line) for n, line in enumerate(lines)]) == [
        "The well-known survey of the harbour and its marshes was well-known in all the parts of Anglo-Saxon England."
    ]


def test_an_exponent_stays_one():
    assert texts([(72, 700, "about 10"), (111, 704, "5", 7), (118, 700, "grains of sand")]) == [
        "about 10⁵ grains of sand"
    ]


def test_markdown_signs_are_escaped():
    markdown = PageRules(TextSettings(min_chars=0, text_format=TextFormat.MARKDOWN))
    assert read(pdf([(72, 700, "Use <img src=x> here")]), markdown).text == r"Use \<img src=x> here"


@pytest.mark.parametrize(
    ("body", "rules"),
    [
        (pdf([]), RULES),
        (pdf([(300, 40, "1")], [(300, 40, "2")]), PageRules()),
        (pdf(column(PROSE))[:200], RULES),
        (pdf(column(PROSE)), replace(RULES, pdf=False)),
    ],
    ids=["scanned", "scanned-and-numbered", "broken", "refused"],
)
def test_a_pdf_without_text_is_unsupported(body, rules):
    assert read(body, rules).error == "unsupported_content_type:application/pdf"


def test_no_library_is_loaded_before_its_kind_comes():
    script = "import sys, feedmill.articles.read; sys.exit('pypdfium2' in sys.modules or 'webvtt' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
