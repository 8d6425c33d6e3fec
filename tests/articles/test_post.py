"""What stands in a post's own box is the post's, in the markup of common blog and documentation generators."""

import pytest

from feedmill.settings import TextFormat, TextSettings
from support.pages import STORY, TEXT, TITLE, article, document, hints, paragraphs, read

LINES = {
    "chinese": [f"第{n}步 先把旧的配置文件备份到别的目录里" for n in range(24)],
    "japanese": [f"その{n} 古い設定を別の場所に移す" for n in range(24)],
    "korean": [f"{n}단계 예전 설정을 다른 곳에 옮긴다" for n in range(24)],
    "english": [f"Step {n}: move the old settings" for n in range(24)],
}
LICENCE = "This post is under a Creative Commons licence, and whoever copies it must name its author and link to it."
CODE = "fare = base + night_surcharge"
CALL = "fare(base, night_surcharge, passengers, day)"
THEMES = {
    "named box": "<article><header><h1>{title}</h1></header><div class=post-content>{post}</div>{after}</article>",
    "one box": "<main><h1>{title}</h1><p class=when>3 May</p>{post}{after}</main>",
    "no landmarks": "<div class=a><h2>{title}</h2><div class=b>{post}</div></div>{after}",
    "misnamed box": "<div class='page sidebar-open'><h1>{title}</h1><div class=b>{post}</div></div>{after}",
}
AFTER = {
    "nothing": "",
    "licence": f"<div class=k>{paragraphs(f'{LICENCE} ({n})' for n in range(3))}</div>",
    "pager": "<div class=k><a href=/older>An older post about the harbour</a></div>",
}


def items(lines):
    return "<ul>" + "".join(f"<li>{line}</li>" for line in lines) + "</ul>"


def text_of(post, theme="named box", after=""):
    return read(document(THEMES[theme].format(title=TITLE, post=post, after=after)), hints(summary="")).text


def around(markup):
    return read(article(paragraphs(STORY[:3]) + markup + paragraphs(STORY[3:]))).text


def short_lines(language, middle):
    lines = LINES[language]
    opening = paragraphs(lines[:4]) + items(lines[4:12]) + middle.format(" ".join(STORY[:4]))
    return f"{opening}<h2 id=next>{lines[12]}</h2>{items(lines[13:20])}{paragraphs(lines[20:])}"


@pytest.mark.parametrize("theme", THEMES)
@pytest.mark.parametrize("language", LINES)
@pytest.mark.parametrize("middle", ["", "<blockquote>{}</blockquote>", "<div class=highlight><pre>{}</pre></div>"])
def test_a_post_of_short_lines_is_whole(middle, language, theme):
    text = text_of(short_lines(language, middle), theme, AFTER["pager"])
    assert [line for line in LINES[language] if line not in text] == []
    assert "older post" not in text


@pytest.mark.parametrize("theme", THEMES)
@pytest.mark.parametrize("language", LINES)
def test_a_licence_box_does_not_win_over_the_post(language, theme):
    text = text_of(short_lines(language, ""), theme, AFTER["licence"])
    assert [line for line in LINES[language] if line not in text] == []


def test_what_follows_a_generated_posts_box_is_the_themes():
    after = f"<p>{LICENCE}</p>"
    assert text_of(f"{paragraphs(STORY)}<pre>{CODE}</pre>", after=after) == f"{TEXT}\n\n{CODE}"


@pytest.mark.parametrize("line", ["{}<br>", "{}<br><br>", "<div>{}</div>", "<div><span>{}</span></div><div><br></div>"])
@pytest.mark.parametrize("after", AFTER)
def test_a_web_editors_lines_are_whole(line, after):
    lines = [*LINES["korean"][:12], *STORY[:3], *LINES["korean"][12:]]
    text = text_of("".join(map(line.format, lines)), after=AFTER[after])
    assert [line for line in lines if line not in text] == []


@pytest.mark.parametrize("section", ["<section id=s{}>{}</section>", "<div class=section id=s{}>{}</div>"])
def test_nested_sections_are_one_text(section):
    last = section.format(3, "<h2>Author</h2>" + items(["Ada Quill", "Ben Oar"]))
    long = section.format(1, "<h2>Repairs</h2>" + section.format(2, "<h3>Keel</h3>" + paragraphs(STORY)))
    text = text_of("<p>In short</p>" + long + last.replace("s3", "author"))
    assert text == f"In short\n\nRepairs\n\nKeel\n\n{TEXT}\n\nAuthor\n\n- Ada Quill\n- Ben Oar"


@pytest.mark.parametrize("language", LINES)
def test_the_lines_above_a_heading_that_looks_like_the_headline_stay(language):
    opening = LINES[language][:3]
    page = document(f"<div>{paragraphs(opening)}<h1>Repairs</h1>{paragraphs(STORY)}</div>")
    assert read(page).text == "\n\n".join([*opening, "Repairs", TEXT])


def test_one_short_line_above_an_anchored_section_stays():
    page = document(f"<div><p>In short</p><section><h1 id=repairs>Repairs</h1>{paragraphs(STORY)}</section></div>")
    assert read(page).text == f"In short\n\nRepairs\n\n{TEXT}"


def test_trafilatura_is_asked_before_much_of_the_box_is_dropped():
    steps = "".join(f"<div class=k><img src=/{n}.jpg><p>{line}</p></div>" for n, line in enumerate(LINES["english"]))
    assert LINES["english"][9] in text_of(
        paragraphs(STORY) + f"<pre>{CODE}</pre>" + steps + paragraphs(f"{n}. {LICENCE}" for n in range(4))
    )


def test_a_post_keeps_its_own_list_of_earlier_posts():
    links = [f"<a href=/part-{n}>Notes on the ferry, part {n}</a>" for n in range(3)]
    text = text_of(f"{paragraphs(STORY)}<pre>{CODE}</pre><h2 id=see>See also</h2>{items(links)}")
    assert text.endswith("See also\n\n" + "\n".join(f"- Notes on the ferry, part {n}" for n in range(3)))


def test_a_table_of_contents_stays_out():
    contents = items(f"<a href=#s{n}>Part {n}</a>" for n in range(3))
    assert text_of(f"{contents}{paragraphs(STORY)}<pre>{CODE}</pre>") == f"{TEXT}\n\n{CODE}"


@pytest.mark.parametrize("index", [0, 3, 6])
@pytest.mark.parametrize(
    "listing",
    [
        "<figure class=code><figcaption>fare.py</figcaption><div class=highlight><table><tr><td class=gutter>"
        "<pre class=line-numbers>1</pre><td class=code><pre><code>{}</code></pre></table></div></figure>",
        "<figure class='highlight py'><table><tr><td class=gutter><div class=line>1</div>"
        "<td class=code><div class=line>{}</div></table></figure>",
        "<figure class=highlight><table><tr><td class=gutter>1<td class=code>{}</table></figure>",
        "<figure><code>{}</code></figure>",
        "<figure><div class=line><code>{}</code></div></figure>",
        "<div class=wp_syntax><table><tr><td class=line_numbers><pre>1</pre><td class=code><pre>{}</pre></table></div>",
        "<div class=wp_syntax><pre>{0}</pre><p class=theCode style='display:none;'>{0}</p></div>",
        "<table class=CodeRay><tr><td class=line-numbers><pre><a href=#n1>1</a></pre><td><pre>{}</pre></table>",
        "<div class=codecolorer-container><table><tr><td class=line-numbers><div>1<br></div>"
        "<td><div class='python codecolorer'>{}</div></table></div>",
        "<div class='code-block copy-button'><button>Copy</button><pre>{}</pre></div>",
        "<script src=/gist.js></script><noscript><pre><code>{}</code></pre></noscript>",
        "<table class='caption-top table'><tr><td>Night<td>{}</table>",
        "<dl class='py function'><dt class=sig id=ferry.login>{}<dd><p>Gives the fare.</p></dl>",
        "<div class='doc doc-object'><div class='doc-signature highlight'><pre>{}</pre></div></div>",
        "<section class=detail><h3>fare</h3><div class=member-signature>{}</div></section>",
        "<ul class=tsd-signatures><li class=tsd-signature>{}</ul>",
        "<div class=cell><div class=highlight><pre>{0}</pre></div><div class=copy-txt>{0}</div></div>",
        "<div class=cell><pre>{0}</pre><pre hidden>{0}</pre></div>",
        "<div class=cell><pre>{0}</pre><div class=clipboard-copy-txt>{0} # as typed</div></div>",
    ],
)
def test_code_is_there_once(listing, index):
    text = text_of(paragraphs(STORY[:index]) + listing.format(CALL) + paragraphs(STORY[index:]))
    assert text.count(CALL) == 1
    assert "1" not in text


def test_a_cells_output_may_be_its_input():
    assert around("<pre>42</pre><pre class=output>42</pre>").count("42") == 2


def test_a_listing_keeps_its_file_name():
    assert f"fare.py\n\n{CODE}" in around(f"<figure><figcaption>fare.py</figcaption><pre>{CODE}</pre></figure>")


FOOD = ["2 cups oats", "1 egg", "salt"]


@pytest.mark.parametrize("is_in_post", [True, False])
@pytest.mark.parametrize(
    "card",
    [
        f"<div class=card><img src=/p.jpg><div class=recipe-ingredients><h3>You need</h3>{items(FOOD)}</div></div>",
        "<div class=ingredients><ul>"
        + "".join(f"<li><input type=checkbox id=i><label for=i>{line}</label>" for line in FOOD)
        + "</ul><button>Add to my list</button></div>",
        f"<aside class=recipe-ingredients>{items(FOOD)}</aside>",
        "<div>" + "".join(f"<div itemprop=recipeIngredient>{line}</div>" for line in FOOD) + "</div>",
    ],
)
def test_a_recipe_keeps_its_ingredients(card, is_in_post):
    text = text_of(paragraphs(STORY) + card) if is_in_post else text_of(paragraphs(STORY), after=card)
    assert [line for line in FOOD if line not in text] == []
    assert "my list" not in text


@pytest.mark.parametrize("index", [0, 3, 6])
@pytest.mark.parametrize(
    "note",
    [
        "<aside class=callout><p>{}</p></aside>",
        "<div class=admonition>{}</div>",
        "<blockquote><p>Mind the gap.</p><footer>{}</footer></blockquote>",
        "<footer class=footnotes><ol><li>{}</ol></footer>",
    ],
)
def test_an_authors_note_stays(note, index):
    assert "Dogs go free" in text_of(
        paragraphs(STORY[:index]) + note.format("Dogs go free") + paragraphs(STORY[index:])
    )


@pytest.mark.parametrize("text_format", TextFormat)
def test_soft_hyphens_leave_words_whole(text_format):
    page = article(
        paragraphs(STORY) + "<h2>Fahr&shy;plan</h2><table><tr><td>Ab&shy;fahrt<td><b>An&shy;</b>kunft</table>"
    )
    text = read(page, settings=TextSettings(text_format=text_format)).text
    assert "Fahrplan" in text
    assert "Abfahrt" in text
    assert "\xad" not in text


@pytest.mark.parametrize("sign", ["#", "¶", "&#8203;", "🔗"])
def test_a_headings_link_to_itself_is_left_out(sign):
    assert "\n\nKeel\n\n" in around(f"<h2 id=keel>Keel<a href=#keel>{sign}</a></h2>")
