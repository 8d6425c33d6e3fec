"""Related links, pitches and comments in markup that does not name them."""

import pytest

from support.pages import STORY, TEXT, TITLE, article, document, paragraphs, read

PITCH = "Get the best of our reporting in your inbox every morning, free of charge and with no strings."
OPINION = "I have been waiting for this for ages, and my uncle says that the old boat was better anyway."
HEADLINES = ["Lighthouse keeper retires at ninety", "Ten beaches for a cold walk"]
SIGNED = "".join(f"<div><b>{name}</b><p>{OPINION} Says {name}.</p></div>" for name in ("Bo", "Cy"))
CARDS = "".join(f"<div><h3><a href=/story>{line}</a></h3><p>{line}. {OPINION}</p></div>" for line in HEADLINES)


def links(site=""):
    return "<ul>" + "".join(f'<li><a href="{site}/story">{line}</a>' for line in HEADLINES) + "</ul>"


@pytest.mark.parametrize(
    "extra",
    [
        f"<h3>Mehr zum Thema</h3>{links()}",
        f"<p><b>Related:</b></p>{links()}",
        f"<div><h3>Stay informed</h3><p>{PITCH}</p><form><input type=email></form></div>",
        f"<div><p>{PITCH}</p><a href=/subscribe>Join</a></div>",
        f'<p>{PITCH} <a href="/newsletter?from=story">Join</a>.</p>',
    ],
)
@pytest.mark.parametrize("index", [3, len(STORY)], ids=["inside", "after"])
def test_related_links_and_pitches_stay_out(extra, index):
    assert read(article(paragraphs(STORY[:index]) + extra + paragraphs(STORY[index:]))).text == TEXT


@pytest.mark.parametrize(
    "extra",
    [
        f"<h2>Comments</h2>{SIGNED}",
        f"<h2>2件のコメント</h2>{SIGNED}",
        f"<div><h3>Kommentare (1)</h3><p>{OPINION}</p></div>",
        f"<h2>More stories</h2>{CARDS}",
    ],
)
def test_comments_and_other_stories_after_the_text_stay_out(extra):
    assert read(article(paragraphs(STORY) + extra)).text == TEXT


@pytest.mark.parametrize(("first", "second"), [("Names", "Comments"), ("1 Names", "2 Comments"), ("A", "Comment 1")])
def test_a_section_about_comments_is_kept(first, second):
    inner = f"<h2>{first}</h2>{paragraphs(STORY[:4])}<h2>{second}</h2>{paragraphs(STORY[4:])}"
    assert read(article(inner)).text.endswith("\n\n".join([second, *STORY[4:]]))


def test_a_list_of_sources_on_other_sites_is_kept():
    inner = f"{paragraphs(STORY[:3])}<h2>Sources</h2>{links('https://elsewhere.example')}{paragraphs(STORY[3:])}"
    assert HEADLINES[0] in read(article(inner)).text


def test_a_round_up_keeps_its_stories():
    assert OPINION in read(article(f"{paragraphs(STORY[:2])}<h2>This week</h2>{CARDS}")).text


def test_an_email_field_does_not_take_the_paragraphs_before_it():
    assert read(article(f"{paragraphs(STORY)}<form><input type=email></form>")).text == TEXT


def test_a_plain_footer_stays_out_of_a_poem():
    lines = [f"The tide goes out at hour {n}" for n in range(16)]
    page = document(f"<h1>{TITLE}</h1>{paragraphs(lines)}<div><a href=/about>About</a><p>© Harbour News</p></div>")
    assert read(page).text == "\n\n".join(lines)
