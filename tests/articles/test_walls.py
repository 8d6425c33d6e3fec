"""An article is no wall because of a name or a form near it, and a teaser is not the whole."""

import pytest

from feedmill.rules.values import PageRules
from support.pages import STORY, TITLE, article, document, hints, paragraphs, read

LONG = [f"Day {n}. {line}" for n in range(5) for line in STORY]
NO_HINTS = hints("", "")
SUMMARY = "Relief among residents, as sailings resume: the council, farmers and passengers speak."
CUT = [*STORY[:3], "The vote came after nine years of argument, and the mayor said that…"]


@pytest.mark.parametrize("lines", [LONG[:12], LONG], ids=["medium", "long"])
@pytest.mark.parametrize("headline", [TITLE, "Afloat"])
@pytest.mark.parametrize("box", ["div class=challenge", "div id=login-free", "div class=cookies", "noscript"])
def test_a_long_article_is_no_wall_by_the_name_of_its_box(box, headline, lines):
    page = document(f"<h1>{headline}</h1><{box}>{paragraphs(lines)}</{box.split()[0]}>")
    assert read(page, NO_HINTS).text == "\n\n".join(lines)


def test_a_sign_up_link_does_not_make_a_wall_of_an_article_under_its_headline():
    box = f"<div class=paywall>{paragraphs(LONG)}<div><a href=/subscribe>Join us</a></div></div>"
    assert read(document(f"<h1>{TITLE}</h1>{box}"), NO_HINTS).text == "\n\n".join(LONG)


def test_a_long_offer_is_still_a_wall():
    offer = paragraphs(
        f"Plan {n} gives you our reporting on every device, and may be ended at will." for n in range(40)
    )
    page = document(f"<h1>{TITLE}</h1><div class=paywall>{offer}<a href=/subscribe>Choose</a></div>")
    assert read(page, NO_HINTS).error == "wrong_page:login_wall"


@pytest.mark.parametrize("field", ["<div data-sitekey=k></div>", "<input type=password>"])
def test_a_comment_form_is_no_wall(field):
    page = article(after=f"<div id=respond><form><textarea></textarea>{field}</form></div>")
    assert read(page, NO_HINTS).text == "\n\n".join(STORY)


def test_a_captcha_under_a_long_text_is_no_wall():
    page = article(paragraphs([" ".join(LONG[:12]), *STORY]), after="<form><div data-sitekey=k></div></form>")
    assert STORY[0] in read(page.replace(TITLE, "Afloat"), hints("Normal service", SUMMARY)).text


def test_a_login_heading_far_above_the_text_is_not_its_headline():
    links = "".join(f"<div><a href=/{n}>Section {n}</a></div>" for n in range(30))
    assert STORY[0] in read(document(f"<h1>Login</h1>{links}<div>{paragraphs(STORY)}</div>"), NO_HINTS).text


@pytest.mark.parametrize(
    "offer",
    [
        "<p><a href=/subscribe>Subscribe to read on</a></p>",
        "<div><h3>Weiterlesen?</h3><a href=https://harbour.example/abo/digital>Jetzt testen</a></div>",
        "<div class=paywall><p>Réservé aux abonnés</p></div>",
        "<h3>This post is for paying subscribers only</h3>",
        "<p>La suite est réservée aux abonnés.</p>",
        "<p><a href=/s>Suscríbete para seguir leyendo</a></p>",
        "<p>この記事は有料会員限定です。</p>",
        "<div><button>Become a member to read the rest</button></div>",
    ],
)
@pytest.mark.parametrize("is_inside", [True, False])
def test_a_teaser_that_trails_off_into_an_offer_is_partial(offer, is_inside):
    page = article(paragraphs(CUT) + offer) if is_inside else article(paragraphs(CUT), after=offer)
    assert read(page).partial == "paid_preview"


def test_a_teaser_may_break_off_without_an_ellipsis():
    page = article(paragraphs([*CUT[:3], CUT[3].rstrip("…")]), after="<button>Subscribe to continue reading</button>")
    assert read(page).partial == "paid_preview"


def test_a_teaser_is_partial_under_a_selector_too():
    page = article(paragraphs(CUT), after="<a href=/subscribe>Subscribe</a>")
    assert read(page, rules=PageRules(select="article p")).partial == "paid_preview"


@pytest.mark.parametrize("offer", ["<a href=/subscribe>Read on</a>", "<a href=/plans>Subscribe to read more</a>"])
def test_the_offer_may_be_in_the_teasers_last_line(offer):
    assert read(article(paragraphs([*CUT[:3], f"{CUT[3]} {offer}"]))).partial == "paid_preview"


@pytest.mark.parametrize(
    ("lines", "after"),
    [
        (CUT, ""),
        (CUT, "<footer><a href=/subscribe>Subscribe</a></footer>"),
        (CUT, "<p><a href=/subscribe>Get new posts by email</a></p>"),
        (CUT, "<p><a href=/login>Log in to comment</a></p>"),
        ([*CUT, STORY[4]], "<p><a href=/subscribe>Subscribe</a></p>"),
        ([*LONG, CUT[-1]], "<p><a href=/subscribe>Subscribe</a></p>"),
    ],
)
def test_a_whole_post_may_end_in_an_ellipsis(lines, after):
    assert read(article(paragraphs(lines), after=after)).partial is None
