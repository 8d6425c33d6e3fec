"""The whole text, and only that."""

import pytest

from feedmill.model import Extractor
from feedmill.settings import TextSettings
from support.pages import STORY, TEXT, TITLE, article, document, hints, paragraphs, read

CHATTER = [
    f"Reader number {n} has a long opinion about boats, and about what the council should have done years ago."
    for n in range(12)
]
OTHER = paragraphs(CHATTER[:2])


def test_an_article_is_its_paragraphs():
    found = read(article())
    assert (found.text, found.extractor, found.is_confirmed) == (TEXT, Extractor.HTML_PARSER, True)


@pytest.mark.parametrize(
    ("settings", "extractor"),
    [(TextSettings(), Extractor.TRAFILATURA), (TextSettings(disable_trafilatura=True), Extractor.HTML_PARSER)],
)
def test_trafilatura_is_named_where_its_pick_made_the_text(settings, extractor):
    found = read(article(head='<script type="application/ld+json">{"@type": "Product"}</script>'), settings=settings)
    assert (found.text, found.extractor) == (TEXT, extractor)


def test_without_trafilatura_the_plain_pass_still_leaves_out_menus():
    found = read(article(), settings=TextSettings(disable_trafilatura=True))
    assert (found.text, found.extractor) == (TEXT, Extractor.HTML_PARSER)


@pytest.mark.parametrize(
    "extra",
    [
        '<div class="share-bar"><a href="/t">Post this</a> Tell your friends about this story.</div>',
        f'<div class="relatedStories">{OTHER}</div>',
        f'<div class="newsletter_box">{OTHER}</div>',
        f"<form>{OTHER}<input type=email></form>",
        f"<aside>{OTHER}</aside>",
        f'<div role="dialog">{paragraphs(CHATTER)}</div>',
        f'<div id="comments">{paragraphs(CHATTER * 4)}</div>',
        '<p><a href="/other">Read next: the lighthouse keeper who never left</a></p>',
    ],
)
@pytest.mark.parametrize("index", [3, len(STORY)], ids=["inside", "after"])
def test_boilerplate_stays_out(extra, index):
    assert read(article(paragraphs(STORY[:index]) + extra + paragraphs(STORY[index:]))).text == TEXT


@pytest.mark.parametrize(
    "wrapper",
    [
        "<form><h1>{title}</h1>{text}</form>",
        '<div class="layout sidebar-left"><h1>{title}</h1>{text}</div>',
        '<h1>{title}</h1><div class="newsletter-content">{text}</div>',
        '<h1>{title}</h1><div class="post tag-social category-cookies">{text}</div>',
        "<nav><h1>{title}</h1>{text}",
        "<nav><ul><li><div><a href=/>Home</a></li></ul></nav><h1>{title}</h1>{text}",
        "<table><tr><td><a href=/>Home</a><td><h1>{title}</h1>{text}</table>",
    ],
)
def test_an_article_in_a_box_that_looks_like_boilerplate_is_kept(wrapper):
    assert read(document(wrapper.format(title=TITLE, text=paragraphs(STORY)))).text == TEXT


def test_the_summary_points_out_an_article_in_a_misnamed_box():
    page = document(f'<div class="promo">{paragraphs(STORY)}</div><div>{paragraphs(CHATTER[:4])}</div>')
    assert TEXT in read(page).text
    assert STORY[1] not in read(page, hints(title="", summary="")).text


def test_the_title_picks_this_story_from_a_page_that_goes_on_to_the_next():
    assert read(article(after=f"<article><h1>Letters</h1>{paragraphs(CHATTER)}</article>")).text == TEXT


def test_an_introduction_above_the_first_heading_is_kept():
    page = document(f"<article><p>{STORY[0]}</p><h1>Background</h1>{paragraphs(STORY[1:] + CHATTER)}</article>")
    assert read(page).text.startswith(f"{STORY[0]}\n\nBackground\n\n")


def test_code_lists_and_tables_survive():
    inner = (
        f"{paragraphs(STORY)}<h2 id=related-work>Fares</h2><ul><li>Adult<li>Child</ul>"
        "<table><tr><th>Day<th>Boats<tr><td>Sunday<td>3</table>"
        '<pre><span class="comment"># fare</span>\nif child:\n    fare /= 2</pre>'
    )
    ending = "Fares\n\n- Adult\n- Child\n\nDay | Boats\nSunday | 3\n\n# fare\nif child:\n    fare /= 2"
    assert read(article(inner)).text == f"{TEXT}\n\n{ending}"


def test_a_refrain_stays_but_a_copy_for_small_screens_does_not():
    assert read(article(paragraphs([*STORY, STORY[0]]))).text == f"{TEXT}\n\n{STORY[0]}"
    assert read(article(f"{paragraphs(STORY)}<div class=narrow><p>{STORY[0]}</p></div>")).text == TEXT


@pytest.mark.parametrize("box", ["article", "div"])
@pytest.mark.parametrize(
    ("ending", "text"),
    [
        ("<p>Thanks.</p><p>— Ada</p>", "Thanks.\n\n— Ada"),
        ("<ul><li>Rope<li>Tar</ul>", "- Rope\n- Tar"),
        ("<dl><dt>Draught<dd>Two metres</dl>", "Draught\n\nTwo metres"),
        ("<p>The report is <a href=/r>on the council website</a>.</p>", "The report is on the council website."),
        ("<ul><li><a href=/y>Clyde Marine</a>, the cheapest</ul>", "- Clyde Marine, the cheapest"),
        ("<div class=highlight><pre>sail()</pre></div><p>That is all</p>", "sail()\n\nThat is all"),
    ],
)
def test_short_last_lines_survive(box, ending, text):
    page = document(f"<{box}><h1>{TITLE}</h1>{paragraphs(STORY)}{ending}</{box}>")
    assert read(page).text == f"{TEXT}\n\n{text}"


@pytest.mark.parametrize("label", ["<h3>More</h3>", "<p>Filed in <a href=/b>Boats</a></p>", "<p class=count>12 views"])
def test_a_label_after_the_last_paragraph_stays_out(label):
    assert read(article(paragraphs(STORY) + label)).text == TEXT


def test_an_opening_heading_and_list_survive():
    page = document(f"<div><h1>{TITLE}</h1><h2>In brief</h2><ul><li>New shaft</ul>{paragraphs(STORY)}</div>")
    assert read(page).text == f"In brief\n\n- New shaft\n\n{TEXT}"


def test_paragraphs_beside_a_long_body_survive():
    page = article(f"<p>{STORY[0]}</p><div>{paragraphs(CHATTER * 2)}</div><p>{STORY[1]}</p>")
    assert read(page).text == "\n\n".join([STORY[0], *CHATTER * 2, STORY[1]])


def test_a_short_section_after_a_long_one_survives():
    page = article(f"<section>{paragraphs(STORY)}</section><section><h2>Next</h2><p>It sails at six.</p></section>")
    assert read(page).text == f"{TEXT}\n\nNext\n\nIt sails at six."


def test_an_item_may_be_in_several_lists():
    days = "".join(f"<h2>Day {n}</h2><ul><li>Two cups of flour<li>A pinch of sea salt</ul>" for n in range(12))
    assert read(article(paragraphs(STORY[:3]) + days)).text.count("- A pinch of sea salt") == 12


def test_short_japanese_sentences_are_prose_and_the_links_after_them_are_not():
    lines = [f"{n}日目、港のフェリーは修理を終えて、朝早くから多くの乗客を島へ運んだ。" for n in range(12)]
    page = article(f"{paragraphs(lines)}<div><a href=/x>ポストする</a> <a href=/y>シェアする</a></div>")
    assert read(page).text == "\n\n".join(lines)


def posts(lines, kind):
    return "".join(
        f'<div class="{kind}"><div class="user">sailor{n}</div><div>Joined in 201{n}</div>'
        f'<div class="said"><p>{line}</p></div><div class="signature">Fair winds</div></div>'
        for n, line in enumerate(lines)
    )


@pytest.mark.parametrize("kind", ["post", "comment", "message"])
def test_a_threads_posts_are_its_text(kind):
    assert read(document(f"<h1>{TITLE}</h1>{posts(STORY, kind)}")).text == TEXT


def test_a_question_comes_before_its_answers():
    head = '<script type="application/ld+json">{"@type": "QAPage"}</script>'
    page = document(
        f"<h1>{TITLE}</h1><div class=question>{paragraphs(STORY[:2])}</div>{posts(STORY[2:], 'comment')}", head=head
    )
    assert read(page).text == TEXT


def test_a_declared_thread_keeps_replies_that_have_no_class():
    head = '<script type="application/ld+json">{"@type": "DiscussionForumPosting"}</script>'
    replies = "".join(f"<section><p>{line}</p></section>" for line in CHATTER[:3])
    assert read(article(after=replies, head=head)).text == "\n\n".join(STORY + CHATTER[:3])


def test_many_comments_do_not_make_a_short_article_a_thread():
    assert read(article(paragraphs(STORY[:3]), after=posts(CHATTER, "comment"))).text == "\n\n".join(STORY[:3])


def test_a_comment_section_that_is_called_a_thread_stays_out():
    assert read(article(after=f'<div class="comment-thread">{posts(CHATTER, "comment")}</div>')).text == TEXT
