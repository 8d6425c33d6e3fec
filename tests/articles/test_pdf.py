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


def test_the_library_is_not_loaded_before_a_pdf_comes():
    script = "import sys, feedmill.articles.read; sys.exit('pypdfium2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def line(*runs):
    """Sets (text, size, rise) or (text, size, rise, font) one after the other. A plain text is of size 10."""
    runs = [(run, 10, 0) if isinstance(run, str) else run for run in runs]
    shown = (f"/{(*font, 'F1')[0]} {size} Tf {rise} Ts ({text}) Tj" for text, size, rise, *font in runs)
    return [f"BT 72 700 Td {' '.join(shown)} ET"]


@pytest.mark.parametrize("minus", [("-", 16, -4, "F2"), ("-", 10, -3, "F2"), ("-", 7, 3, "F2"), ("-", 10, 0, "F2")])
def test_a_minus_from_another_font_moves_no_digit(minus):
    assert texts(line("the slope was ", minus, "0.30 in all")) == ["the slope was −0.30 in all"]


@pytest.mark.parametrize(
    ("base", "script", "rise", "written"),
    [
        ("10", "-12", 4, "10⁻¹²"),
        ("10", "\x963", 4, "10⁻³"),
        ("10", "0.5", 4, "10^0.5"),
        ("8", "1/3", 4, "8^1/3"),
        ("2", "n", 4, "2ⁿ"),
        ("2", "N", 4, "2^N"),
        ("2", "nd", 4, "2nd"),
        ("CO", "2", -2, "CO₂"),
        ("PM", "2.5", -2, "PM2.5"),
    ],
)
def test_a_raised_or_lowered_figure_keeps_its_meaning(base, script, rise, written):
    assert texts(line(f"we found {base}", (script, 7, rise), " in all")) == [f"we found {written} in all"]


@pytest.mark.parametrize(
    ("drawn", "names", "written"),
    [("\x960.30", {"\x96": "\x03"}, "−0.30"), ("5\xb13", {"\xb1": "\x02"}, "5\ufffd3"), ("n=5 \xbc", None, "n=5 ¼")],
)
def test_a_sign_that_its_font_does_not_name_is_not_dropped(drawn, names, written):
    words = PROSE[0][:70].strip()
    assert read(pdf(line(f"{words} {drawn} in all"), names=names)).text == f"{words} {written} in all"


def test_a_misnamed_sign_is_known_by_its_shape():
    assert read(pdf(line("with n = +5"), names={"=": "¼", "+": "þ"})).text == "with n = +5"


def test_a_dash_in_a_table_is_no_minus():
    assert texts([(72, 700, "before and after \x96"), (72, 688, "0.5 and so on")]) == [
        "before and after – 0.5 and so on"
    ]


def test_narrow_spaces_part_words_and_wide_letters_do_not():
    drawn = "BT /F1 10 Tf 72 700 Td [(It suggests) -125 (that we)] TJ 0 -12 Td 1.3 Tc (wait) Tj ET"
    assert texts([drawn]) == ["It suggests that we wait"]


def test_a_loose_accent_joins_its_letter():
    drawn = "BT /F1 10 Tf 72 700 Td [(Caf\xb4) 440 (e in Zu) 440 (\xa8) -107 (rich at 5\xb4 east)] TJ ET"
    assert texts([drawn]) == ["Café in Zürich at 5´ east"]


@pytest.mark.parametrize("ligature", ["لا", "\ufefb"])
def test_an_arabic_ligature_keeps_its_order(ligature):
    assert read(pdf(line("cba"), names={"a": "خ", "b": ligature, "c": "ل"})).text == "خلال"


@pytest.mark.parametrize(
    ("end", "start", "written"),
    [
        ("false-", "negative", "false-negative"),
        ("self-", "reported", "self-reported"),
        ("DNA-", "based", "DNA-based"),
        ("pre-", "and post-war", "pre- and post-war"),
        ("10-", "20", "10-20"),
        ("10\x96", "20", "10–20"),
        ("for-", "mat", "format"),
        ("struc-", "ture-aware", "structure-aware"),
        ("RE-", "SULTS", "RESULTS"),
    ],
)
def test_the_documents_own_words_tell_whose_hyphen_it_is(end, start, written):
    opening = "A false alarm or a negative self-test for a mat gave"
    assert texts([(72, 700, f"{opening} {end}"), (72, 688, f"{start} too.")]) == [f"{opening} {written} too."]


OPENING = [
    "The survey of the marsh went on all through the winter,",
    "and the birds were counted on each of the days when",
]


@pytest.mark.parametrize(
    "rest",
    ["the tide was low enough for a walk along the old dyke,", "Ann Reed was free to walk along the old dyke with us,"],
)
@pytest.mark.parametrize(
    "inset",
    [("Figure 2. The marsh as it is seen from the dyke", 10), ("counts are those of the county's own office", 8)],
)
@pytest.mark.parametrize("place", ["foot", "head"])
def test_a_caption_or_a_footnote_follows_the_paragraph_that_it_cuts(rest, inset, place):
    first = [(72, 212 - 12 * n, text) for n, text in enumerate(OPENING)] + [(72, 170, *inset)] * (place == "foot")
    second = [(72, 700, *inset)] * (place == "head") + [(72, 670, rest), (72, 658, "as it often was.")]
    assert texts(first, second) == [" ".join([*OPENING, rest, "as it often was."]), inset[0]]


@pytest.mark.parametrize("matrix", ["0 1 -1 0 590 300", "1 0 0 1 5 500"], ids=["turned", "upright"])
def test_a_running_head_beside_the_text_goes(matrix):
    pages = [
        [*column(PROSE[2 * n : 2 * n + 2]), f"BT /F1 8 Tf {matrix} Tm (Tides, p. {n + 41}) Tj ET"] for n in range(3)
    ]
    assert texts(*pages) == PROSE


def test_figures_beside_the_text_stay():
    pages = [[*column(PROSE[2 * n : 2 * n + 2]), (5, 500, f"Sum {7 * n}", 8)] for n in range(3)]
    assert {"Sum 0", "Sum 7", "Sum 14"} <= set(texts(*pages))


def test_a_page_that_is_set_sideways_is_read_as_any_other():
    assert texts(["0 1 -1 0 792 0 cm", *column(PROSE[:3])]) == PROSE[:3]


def test_a_broken_page_makes_the_text_partial():
    found = read(pdf(column(PROSE[:1]), None, column(PROSE[1:2])))
    assert found.text.split("\n\n") == PROSE[:2]
    assert found.partial == "missing_page:broken_pdf"


def test_a_broken_metadata_string_loses_nothing():
    found = read(pdf(column(PROSE), info="/Title <FEFF0041D83D> /CreationDate (D:20261399)"))
    assert found.text.split("\n\n") == PROSE
    assert found.partial is None


TITLE = "Tides of the estuary and the birds that live by them"


def facts(*lines, **parts):
    head = [(72, 760, "RESEARCH Open Access", 20), (72, 720, TITLE[:28], 17), (72, 700, TITLE[29:], 17)]
    under = [(72, 675 - 25 * n, text, 11) for n, text in enumerate(lines)]
    return read(pdf([*head, *under, *column(PROSE, top=560)], **parts)).facts


@pytest.mark.parametrize("declared", ["", "paper_v2.docx", "Open Access", TITLE[:20]])
def test_the_title_is_the_headline(declared):
    assert facts(info=f"/Title ({declared})").title == TITLE


def test_an_opening_paragraph_is_not_the_title():
    assert read(pdf(column(PROSE))).facts.title is None


@pytest.mark.parametrize(
    ("lines", "author"),
    [
        (["Ann Reed1,2*, Bo van Dijk, PhD and C. D. Ito3"], "Ann Reed, Bo van Dijk, C. D. Ito"),
        (["A Field Study", "By Ann Reed"], "Ann Reed"),
        (["Ann Reed", "University of Kiel"], "Ann Reed"),
        (["Annual Report"], None),
    ],
)
def test_the_authors_are_the_names_under_the_title(lines, author):
    assert facts(*lines, info="/Author (typist)").author == author


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("Received: 2 May 2025 Published online: 3 June 2025", "2025-06-03"),
        ("March 4, 2024", "2024-03-04"),
        ("Nothing of the day", "2026-02-01"),
        ("Copyright 1998 by the county", None),
    ],
)
def test_the_date_is_the_pages_or_else_the_files(text, day):
    date = facts(text, info="/CreationDate (D:20260201093000Z)").published_at
    assert (date and date.date().isoformat()) == day


@pytest.mark.parametrize("declared", ["en-GB", "en_GB"])
def test_a_declared_language_is_read(declared):
    assert facts(catalog=f"/Lang ({declared})").language == "en-GB"


def test_a_cell_that_recurs_on_the_pages_of_a_table_stays():
    tables = [[(72, 700, f"Counts of {bird}"), (300, 600, "0.25", 8)] for bird in ("gulls", "terns", "geese")]
    prose = [column([each]) for each in PROSE]
    assert " ".join(texts(*prose, *tables)).count("0.25") == 3


def test_no_sentence_runs_on_past_a_heading():
    lines = [(72, 700, OPENING[0]), (72, 688, OPENING[1]), (72, 650, "Counting", 14), (72, 630, "eBird has the rest.")]
    assert texts(lines) == [" ".join(OPENING), "Counting", "eBird has the rest."]
