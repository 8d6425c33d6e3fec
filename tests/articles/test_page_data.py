"""Text that is only in a page's data, and pages that are paid."""

import json
from html import escape

import pytest

from feedmill.model import Extractor, Failure
from support.pages import STORY, SUMMARY, TEXT, TITLE, article, document, hints, paragraphs, read, schema

HTML = paragraphs(STORY)
OTHER = "Bakers in the old town have agreed to open an hour later during winter, their guild announced. " * 9
PAID = {"isAccessibleForFree": False}


def shell(script, body='<div id="app"></div>'):
    return document(body + script, TITLE)


def data(value, before="", after=""):
    return "<script>" + before + json.dumps(value).replace("<", "\\u003c") + after + "</script>"


SHELLS = {
    "json-ld": schema({"headline": TITLE, "articleBody": TEXT}),
    "next": data({"props": {"more": [{"title": "Bakers", "body": OTHER}], "post": {"title": TITLE, "body": HTML}}}),
    "next-stream": data([1, f"5:T2a1,{HTML}"], "self.__next_f.push(", ")"),
    "state": data({"story": {"content": {"rendered": HTML}}}, "window.__STATE__ = ", ";start()"),
    "parsed": data(json.dumps({"body": HTML}), "window.__STATE__=JSON.parse(", ")"),
    "nuxt-2": data(HTML, "window.__NUXT__=(function(a){return {data:[{draft:a,body:", "}]}}(false))"),
    "nuxt-3": data([{"title": 1, "body": 2, "paid": 3}, TITLE, HTML, False]),
    "lines": data({"paragraphs": STORY}),
    "records": data(
        {"elements": [{"type": "image", "text": "Quay"}, *({"type": "text", "content": p} for p in STORY)]}
    ),
    "rich-text": data({"body": [{"_type": "block", "children": [{"text": p[:9]}, {"text": p[9:]}]} for p in STORY]}),
}


@pytest.mark.parametrize("script", SHELLS.values(), ids=SHELLS)
def test_text_that_is_only_in_the_data_is_found(script):
    found = read(shell(script))
    assert (found.text, found.extractor, found.facts.title) == (TEXT, Extractor.PAGE_DATA, TITLE)


def test_a_plea_for_javascript_is_no_text():
    plea = f"<noscript>{'Please switch on JavaScript in your browser to go on. ' * 8}</noscript>"
    assert read(shell(SHELLS["next"], plea)).text == TEXT


def test_a_title_alone_can_bear_the_data_out():
    assert read(shell(SHELLS["json-ld"]), hints(summary="")).text == TEXT


def test_markup_wins_over_data():
    assert read(article(head=schema({"headline": TITLE, "articleBody": TEXT + OTHER}))).text == TEXT


@pytest.mark.parametrize(
    "script",
    [
        data({"title": "Bakers", "body": OTHER}),
        data({"title": TITLE, "terms": OTHER}),
        data({"title": TITLE, "script": f"var meta={json.dumps({'a': 1, 'b': 2, 'c': SUMMARY * 4})};"}),
        data({"title": TITLE, "description": SUMMARY * 4}),
    ],
)
def test_data_that_the_feed_does_not_bear_out_is_no_text(script):
    assert read(shell(script)) == Failure("empty_extracted_text")


@pytest.mark.parametrize(
    "script",
    [
        schema({"articleBody": TEXT, **PAID}),
        schema({"articleBody": TEXT, "hasPart": [{"isAccessibleForFree": "False"}]}),
        schema({"mainEntity": {"articleBody": TEXT, **PAID}}),
        schema(PAID) + SHELLS["next"],
        '<meta property="article:content_tier" content="metered">' + SHELLS["next"],
        '<div class="paywall">Join us</div>' + SHELLS["next"],
        '<div id="paywall"></div>' + SHELLS["next"],
        data({"body": HTML, "isPremium": True}),
        data({"body": HTML, "audience": "only_paid"}),
        data(json.dumps({"body": HTML, "paywall": True}), "JSON.parse(", ")"),
        data([{"body": 2, "paid": 3}, TITLE, HTML, True]),
    ],
)
def test_the_data_of_a_paid_page_is_never_used(script):
    assert isinstance(read(shell(script)), Failure)


OPENING = paragraphs(STORY[:3])
LONGER = [f"{line} So said the harbour master on day {day}." for day in (1, 2) for line in STORY]
PART = {"hasPart": {"cssSelector": ".rest", **PAID}}
GATE = '<div class="paywall"><h2>For members</h2><a href="/join">Join</a></div>'


@pytest.mark.parametrize(
    ("inner", "said"),
    [
        (HTML, {**PAID, "wordCount": "900"}),
        (HTML, {**PAID, "articleBody": TEXT + OTHER}),
        (paragraphs(LONGER), PART),
        (paragraphs(LONGER) + GATE, PAID),
        (paragraphs([*LONGER, STORY[0][:70] + "…"]), PAID),
        (OPENING, {"isAccessibleForFree": "https://schema.org/False"}),
        (HTML + '<aside class="gh-post-upgrade-cta">For members</aside>', {}),
    ],
)
def test_a_paid_page_that_shows_only_its_opening_says_so(inner, said):
    found = read(article(inner, head=schema(said)))
    assert found.partial == "paid_preview"
    assert "Bakers" not in found.text


@pytest.mark.parametrize(
    ("inner", "said"),
    [
        (HTML + GATE, {**PAID, "wordCount": 115}),
        (HTML, {**PAID, "articleBody": TEXT}),
        (f'{OPENING}<div class="rest">{paragraphs(STORY[3:])}</div>', PART),
        (paragraphs(LONGER), PAID),
        (paragraphs(LONGER + [f"{line} Again." for line in LONGER]) + GATE, PAID),
        (OPENING + GATE, {"isAccessibleForFree": True, "wordCount": 900}),
    ],
)
def test_a_page_that_is_whole_or_free_is_no_preview(inner, said):
    assert read(article(inner, head=schema(said))).partial is None


@pytest.mark.parametrize("is_paid", [False, True])
def test_data_in_an_attribute_is_used_unless_it_is_paid(is_paid):
    data = json.dumps({"props": {"post": {"title": TITLE, "body": paragraphs(STORY), "is_paid": is_paid}}})
    result = read(document(f'<div id=app data-page="{escape(data)}"></div>', TITLE))
    assert getattr(result, "text", None) == (None if is_paid else TEXT)
