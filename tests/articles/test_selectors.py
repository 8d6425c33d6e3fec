"""The rules `select` and `drop`, and the selectors that explain a page."""

import pickle

import lxml.html
import pytest

from feedmill.articles.html.explain import explain
from feedmill.rules.values import PageRules
from feedmill.settings import MAX_HTML_DEPTH, TextFormat, TextSettings
from support.pages import STORY, TEXT, TITLE, article, document, hints, paragraphs, read, schema

PITCH = "Our new harbour cookbook has forty recipes for herring, and makes a fine present for any sailor that you know."
NOISY = article(
    f'<div class="text">{paragraphs(STORY[:3])}<p class="text x-1">{PITCH}</p>{paragraphs(STORY[3:])}</div>'
)


def ruled(page, told=None, **rules):
    return read(page, told, rules=PageRules(**rules))


@pytest.mark.parametrize("select", [None, "div.text", "article p", "div.text, p", "DIV.text > P"])
def test_drop_works_with_or_without_select_and_nothing_comes_twice(select):
    found = ruled(NOISY, select=select, drop=(".x-1", ".absent"))
    assert (found.text, found.notice) == (TEXT, None)


def test_what_is_selected_is_the_text_in_page_order_whatever_it_is_named():
    page = document(
        f'<h1>{TITLE}</h1><aside class="paywall share">{paragraphs(STORY[1:])}<button>Go</button></aside><p>{PITCH}</p>'
        f'<div>Said <span class="end">Ada</span> to <span class="end">Bo</span></div>'
    )
    assert ruled(page, select=".end, aside, nav li").text == "\n\n".join(
        ["- Home\n- Sport", *STORY[1:], "Go", "Ada", "Bo"]
    )


def test_dropping_an_inline_element_leaves_the_sentence_whole():
    page = article(paragraphs(line.replace(" the ", " the <b>BUY</b>") for line in STORY))
    assert ruled(page, drop=("b",)).text == TEXT


def test_a_select_that_misses_is_named_and_the_text_is_found_as_usual():
    found = ruled(article(), select="div.gone")
    assert (found.text, found.notice) == (TEXT, "select_missed:div.gone")
    assert ruled("", select="div.gone").notice == "select_missed:div.gone"


def test_selected_markdown_has_its_headline_once():
    settings = TextSettings(text_format=TextFormat.MARKDOWN)
    assert {ruled(article(), select=css, settings=settings).text for css in ("p", "article")} == {
        f"# {TITLE}\n\n{TEXT}"
    }


def test_rules_take_nothing_from_the_facts():
    assert ruled(article(head=schema({"author": "Ada"})), select="p", drop=("head",)).facts.author == "Ada"


def test_a_new_rule_may_cut_most_of_a_stored_text():
    rest = [f"{PITCH} Offer {n} ends soon." for n in range(12)]
    page = article(f'{paragraphs(STORY)}<div class="more">{paragraphs(rest)}</div>')
    assert ruled(page, hints(known_text="\n\n".join(STORY + rest)), drop=(".more",)).text == TEXT


def test_a_wall_is_no_article_though_select_matches_in_it():
    assert read(document(f"<p>{PITCH * 4}</p>"), rules=PageRules(select="p"), is_challenge=True).error.endswith(
        "bot_check"
    )


def test_rules_reach_past_the_end_of_the_page_and_into_its_depths():
    assert ruled(f"<html><body><h1>{TITLE}</h1></body></html>{paragraphs(STORY)}", select="p").text == TEXT
    assert TEXT in ruled(article("<div>" * 2 * MAX_HTML_DEPTH + paragraphs(STORY)), drop=("nav",)).text


@pytest.mark.parametrize("rules", [PageRules(drop=(".x-1",)), PageRules(select="div.text", drop=(".x-1",))])
def test_an_explanation_shows_every_block_as_the_rules_leave_it(rules):
    blocks = pickle.loads(pickle.dumps(explain(NOISY, hints(), rules)))
    assert [block.text for block in blocks] == [TITLE, *STORY[:3], PITCH, *STORY[3:]]
    assert [block.text for block in blocks if block.is_kept] == STORY


def test_an_explanations_selectors_work_in_rules():
    selectors = {block.text: block.selector for block in explain(NOISY, hints(), PageRules())}
    assert ruled(NOISY, select=selectors[STORY[0]], drop=(selectors[PITCH],)).text == TEXT


def test_each_selector_matches_its_block_however_odd_the_names():
    page = article(
        '<div class="md:flex w-1/2" id="9"><p>one</p></div><o:p><p>two</p></o:p><div id="box"><ul><li>three</ul></div>'
        '<table class="größe"><tr><td>four</table><div class="a\xa0b"><div><div><div>five</div></div></div></div>six'
    )
    root, blocks = lxml.html.fromstring(page), explain(page, hints(), PageRules())
    assert len(blocks) == 7
    for block in blocks:
        assert any(block.text in element.text_content() for element in root.cssselect(block.selector)), block
