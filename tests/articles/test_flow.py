"""An article's paragraphs share their markup. No class name here tells what a box is, unless the test is of names."""

import os
import subprocess
import sys

import pytest

from support.pages import STORY, TEXT, TITLE, article, document, hints, paragraphs, read, schema

LEAD = "After a winter without it, islanders have their lifeline back, though nobody can say for how long."
CAPTION = "Passengers wait on the north pier on Monday morning, shortly before the first crossing of the year."
NOTICE = "An dieser Stelle finden Sie einen externen Inhalt, der Daten an Dritte übermitteln kann."
OTHER = "Lighthouse keeper retires at ninety"
BLURB = "He has climbed the same two hundred steps every evening since the end of the war, in all weathers."
ASIDE = "Dogs travel free on every crossing, but they must stay on the open deck and be kept on a lead."
MORE = [
    f"On day {n} of the repairs, the yard sent word that one more part would have to be made by hand."
    for n in range(20)
]
PICTURE = "<img src=/p.jpg>"
CARD = f"<div class=k>{PICTURE}<h3><a href=/keeper>{OTHER}</a></h3><p>{BLURB}</p></div>"
INSETS = {
    "caption": f"<div class=k>{PICTURE}<p>{CAPTION}</p></div>",
    "caption-and-credit": f"<div><div><picture>{PICTURE}</picture></div><div>{CAPTION}</div><div>AP</div></div>",
    "figure": f"<figure>{PICTURE}<span>{CAPTION}</span></figure>",
    "gallery": "<div>" + "".join(f"<div>{PICTURE}<p>{n} / 3 {CAPTION}</p></div>" for n in range(3)) + "</div>",
    "gallery-as-a-list": "<div><ul>" + "".join(f"<li>{PICTURE}<p>{n} {CAPTION}</p>" for n in range(3)) + "</ul></div>",
    "player": "<div class=k><video src=/v.mp4></video><div>Jetzt abspielen</div><div>02:41</div></div>",
    "player-with-a-title": f"<div class=k><iframe src=/v></iframe><div class=video><h4>{OTHER}</h4></div></div>",
    "teaser": CARD,
    "teaser-under-a-label": f"<h4>Auch interessant</h4>{CARD}",
    "teaser-as-one-link": f"<div class=k><a href=/keeper><h3>{OTHER}</h3><p>{BLURB}</p></a></div>",
    "job-advert": "<div><p>Stellen</p><ul><li><a href=//jobs.example/1>Deckhand for the summer</a></ul></div>",
    "consent": f"<div class=k><p>{NOTICE}</p><button>Laden</button></div>",
    "consent-with-a-link": f"<div class=k><p>{NOTICE} <a href=/datenschutz>Mehr</a></p></div>",
    "pitch": f"<div class=k><h3>Un euro</h3><p>{NOTICE}</p><a href=https://abo.harbour.example/x>Oui</a></div>",
    "gate": f"<div class=paywall>{paragraphs([NOTICE, BLURB])}<a href=/join>Join</a></div>",
    "for-screen-readers": "<h2 class=visually-hidden>Article content</h2>",
    "sign-in-form": f"<div class=k>{paragraphs(MORE[:3])}<form><label>Name</label><input type=email></form></div>",
    "label": "<div class=k>Annonse</div>",
    "pointer": f"<p><b>Lesen Sie auch:</b> <a href=/keeper>{OTHER}</a></p>",
    "pointer-by-full-address": f"<p><a href=https://www.harbour.example/keeper>{OTHER}</a></p>",
    "list-of-pointers": f"<ul><li><a href=/a>{OTHER}</a><li><a href=/b>{OTHER} again</a></ul>",
    "pull-quote": f"<div class=k><p>{STORY[1]}</p></div>",
}
NOTES = {
    "plain-box": f"<div class=k><p>{ASIDE}</p></div>",
    "icon": f"<div class=k><img src=/i.png width=24><p>{ASIDE}</p></div>",
    "admonition": f"<div class=admonition>{PICTURE}<p class=k>{ASIDE}</p></div>",
    "section-with-a-picture": f"<div class=k><h2>Dogs</h2>{PICTURE}<p>{ASIDE}</p></div>",
    "step-with-a-picture": f"<ol><li><div>{PICTURE}<p>{ASIDE}</p></div></ol>",
    "paragraph-after-a-picture": f"<p>{PICTURE}</p><p>{ASIDE}</p>",
    "tabs": f"<div><button>Dogs</button><div role=tabpanel><div>{ASIDE}</div></div></div>",
    "folded": f"<details><summary>Dogs</summary><p>{ASIDE}</p></details>",
    "footnote": f"<aside class=footnote role=doc-footnote><span>[1]</span><p>{ASIDE}</p></aside>",
    "formula": f"<div class=k>$${ASIDE}$$</div>",
    "quotation": f"<div class=k>{PICTURE}<blockquote>{ASIDE}</blockquote></div>",
    "table": f"<div class=k><button>Sort</button><table><tr><td>Dogs<td>{ASIDE}</table></div>",
    "code": f"<div class=k><button>Copy</button><pre>{ASIDE}</pre></div>",
    "link-to-a-story-on-privacy": f"<p>{ASIDE} <a href=/2031/privacy-law-and-newsletters-explained>Why</a>.</p>",
}
PLACES = pytest.mark.parametrize("index", [3, len(STORY)], ids=["inside", "after"])


def with_extra(extra, index):
    return read(article(paragraphs(STORY[:index]) + extra + paragraphs(STORY[index:]))).text


def declaring(**fields):
    return schema({"@type": "NewsArticle", **fields})


@pytest.mark.parametrize("inset", INSETS)
@PLACES
def test_what_interrupts_the_paragraphs_stays_out(inset, index):
    assert with_extra(INSETS[inset], index) == TEXT


def test_a_long_pitch_that_asks_twice_stays_out():
    pitch = (
        f"<div class=k>{paragraphs([NOTICE, BLURB, CAPTION] * 3)}<button>Sign in</button><button>Join</button></div>"
    )
    page = article(paragraphs(STORY) + pitch + paragraphs(MORE), head=schema({"@type": "NewsArticle"}))
    assert read(page).text == "\n\n".join(STORY + MORE)


def test_many_insets_stay_out_together():
    insets = list(INSETS.values())[: len(MORE)]
    inner = "".join(f"<p>{line}</p>{inset}" for line, inset in zip(MORE, insets, strict=True))
    assert read(article(inner + paragraphs(STORY), head=declaring())).text == "\n\n".join(MORE + STORY)


@pytest.mark.parametrize("note", NOTES)
@PLACES
def test_what_the_author_put_in_a_box_stays_in(note, index):
    assert ASIDE in with_extra(NOTES[note], index)


@pytest.mark.parametrize(
    "header",
    [
        f"<div><p>{LEAD}</p></div>",
        f"<div class=k>{LEAD}</div><div>By Ada Roy</div>",
        f"<h2>{LEAD}</h2>{INSETS['caption']}",
        f"<div>By Ada Roy</div><div class=standfirst>{LEAD}</div>",
        f"{INSETS['caption']}<div><div><p class=k>{LEAD}</p></div></div>",
    ],
)
@pytest.mark.parametrize("frame", ["<h1>{}</h1>{}<div>{}</div>", "<header><h1>{}</h1>{}</header><main>{}</main>"])
def test_the_standfirst_is_kept(header, frame):
    page = document(frame.format(TITLE, header, paragraphs(MORE)))
    assert read(page, hints(summary="")).text == "\n\n".join([LEAD, *MORE])


def test_the_summary_points_out_a_standfirst_beside_the_byline_or_a_picture():
    page = article(
        f"<div class=meta>{PICTURE}<div>By Ada Roy</div><div>{LEAD}</div></div><div>{paragraphs(MORE)}</div>"
    )
    assert read(page, hints(summary=LEAD)).text == "\n\n".join([LEAD, *MORE])


def test_a_standfirst_that_repeats_the_opening_is_left_out():
    assert read(article(f"<div class=k><p>{STORY[0][:80]}…</p></div><div>{paragraphs(STORY)}</div>")).text == TEXT


@pytest.mark.parametrize(
    "frame",
    [
        "<div class=r><div class=t>{}</div><aside>Most read</aside></div>{}<div class=r><div class=t>{}</div></div>",
        "<div class=part-1>{}</div>{}<div class=part-2>{}</div>",
        "<div class=free>{}</div>{}<div class=paid>{}</div>",
        "<div class=a><div class=text>{}</div></div>{}<section><div><div class=text>{}</div></div></section>",
        "<div>{}{}<div class=paywall>{}</div></div>",
    ],
)
@pytest.mark.parametrize("between", ["<div class=ads>Advert</div>", CARD * 2], ids=["advert", "teasers"])
@pytest.mark.parametrize("cut", [2, 10, 18])
def test_an_article_in_several_boxes_is_whole(frame, between, cut):
    page = article(frame.format(paragraphs(MORE[:cut]), between, paragraphs(MORE[cut:])))
    assert read(page).text == "\n\n".join(MORE)


def test_paragraphs_may_each_have_a_box():
    inner = "".join(
        f"<div class=b><div class=t>{line}</div></div>{CARD if n == 2 else ''}" for n, line in enumerate(STORY)
    )
    assert read(article(inner)).text == TEXT


@pytest.mark.parametrize(
    ("address", "line"),
    [
        ("https://yard.example/report", "The yard's report on the shaft"),
        ("/files/report.pdf", "The yard's report on the shaft"),
        ("/report", "The whole report is on our site."),
        ("https://yard.example/report", "https://yard.example/report"),
    ],
)
def test_a_last_line_that_is_a_link_to_a_source_is_kept(address, line):
    assert with_extra(f"<p><a href={address}>{line}</a></p>", len(STORY)) == f"{TEXT}\n\n{line}"


def test_a_closing_paragraph_that_asks_to_sign_up_stays_out():
    assert with_extra(f"<p>Get our <a href=/newsletters/boats>letter</a>. {BLURB}</p>", len(STORY)) == TEXT


def test_links_that_a_sentence_leads_up_to_are_kept():
    assert OTHER in with_extra(f"<p>We have told of the harbour before:</p>{INSETS['list-of-pointers']}", 3)


@pytest.mark.parametrize("count", [2, 18])
def test_a_live_blog_keeps_its_introduction_and_its_updates(count):
    updates = "".join(
        f"<div class=live-post><h3>Day {n}</h3><p class=k>{line}</p><button>Share</button></div>"
        for n, line in enumerate(MORE[:count])
    )
    text = read(article(f"<div class=t>{paragraphs(STORY)}</div><div>{updates}</div>")).text
    assert text == "\n\n".join([TEXT, *(f"Day {n}\n\n{line}" for n, line in enumerate(MORE[:count]))])


def test_a_short_story_is_not_lost_among_teasers():
    cards = "".join(CARD.replace(OTHER, f"{OTHER} {n}").replace(BLURB, line) for n, line in enumerate(MORE[:12]))
    page = article(f"<div class=t>{paragraphs(STORY[:3])}</div><div>{cards}</div>", head=declaring())
    assert read(page).text == "\n\n".join(STORY[:3])


def test_the_declared_body_tells_which_boxed_paragraphs_belong():
    inner = (
        f"<div>{paragraphs(MORE[:9])}{NOTES['plain-box']}{paragraphs(MORE[9:])}</div><div><p class=k>{LEAD}</p></div>"
    )
    assert read(article(inner, head=declaring(articleBody=" ".join([*MORE, LEAD])))).text == "\n\n".join([*MORE, LEAD])


def test_a_declared_body_that_is_only_the_opening_drops_nothing():
    inner = f"{paragraphs(MORE[:9])}{NOTES['plain-box']}{paragraphs(MORE[9:])}"
    assert ASIDE in read(article(inner, head=declaring(articleBody=" ".join(MORE[:3])))).text


def test_an_ordinary_article_is_read_without_loading_trafilatura():
    script = (
        "import sys; from support.pages import article, read;"
        "print(read(article()).extractor.value, 'trafilatura' in sys.modules)"
    )
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["html-parser", "False"]


def test_a_declared_article_is_not_outweighed_by_the_openings_of_others():
    others = "".join(f"<div class=k{'abc'[n % 3]}><p>{MORE[n]}</p></div>" for n in range(12))
    page = document(f"<h1>{TITLE}</h1><div>{paragraphs(STORY)}</div><div>{others}</div>", head=declaring())
    assert read(page).text == TEXT


def test_a_long_table_after_a_declared_articles_paragraphs_stays_in():
    rows = "".join(f"<tr><td>Crossing {n}<td>{line}" for n, line in enumerate(MORE[:5]))
    inner = f"<div>{paragraphs(STORY)}</div><div class=k><table>{rows}</table></div>"
    assert MORE[4] in read(article(inner, head=declaring())).text


def test_a_headline_that_is_no_heading_still_marks_the_start():
    labels = "".join(f"<div>Section number {n} of the council</div>" for n in range(40))
    page = document(f"<div>{labels}</div><div><p class=k>{TITLE}</p>{' '.join(STORY)}</div>")
    assert read(page).text == " ".join(STORY)
