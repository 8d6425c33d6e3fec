"""The rule `images`."""

import pytest

from feedmill.rules.values import PageRules
from feedmill.settings import TextFormat, TextSettings
from feedmill.text.block_writer import write_html
from support.pages import STORY, TEXT, TITLE, URL, article, hints, paragraphs, read

MARKDOWN = TextSettings(text_format=TextFormat.MARKDOWN)
IMAGE = "![Quay](https://harbour.example/quay.jpg)"
IMG = '<img alt="Quay" src="/quay.jpg">'


def around(markup):
    return article(paragraphs(STORY[:3]) + markup + paragraphs(STORY[3:]))


def expected(*middle):
    return "\n\n".join([f"# {TITLE}", *STORY[:3], *middle, *STORY[3:]])


def with_images(page, **rules):
    return read(page, rules=PageRules(MARKDOWN, images=True, **rules)).text


def from_feed(html):
    return write_html(html, TextFormat.MARKDOWN, URL, images=True)


@pytest.mark.parametrize(
    "markup",
    [
        f"<p>{IMG}</p>",
        '<img alt="Quay" src="data:image/gif;base64,R0" data-src="../quay.jpg" width="1" height="1">',
        '<img alt="Quay" src="/blank.gif" srcset="/w_1,h_2/small.jpg 300w, /quay.jpg 900w,/mid.jpg 600w">',
        '<picture><source srcset="//harbour.example/quay.jpg"><img alt="Quay"></picture>',
        f'<img src="/img/placeholder.png"><noscript>{IMG}</noscript>',
        '<img alt="Quay" data-lazy-src="/quay.jpg"><noscript><img src="/quay-small.jpg"></noscript>',
    ],
)
def test_an_image_is_kept_once_at_its_real_address(markup):
    assert with_images(around(markup)) == expected(IMAGE)
    assert from_feed(markup) == IMAGE


@pytest.mark.parametrize(
    "markup",
    [
        f"<figure><div>{IMG}</div><figcaption>The quay at dawn</figcaption></figure>",
        f'<div class="wp-caption">{IMG}<p class="wp-caption-text">The quay at dawn</p></div>',
        f'{IMG}<div class="caption">The quay at dawn</div>',
    ],
)
def test_a_caption_comes_with_its_image_and_only_then(markup):
    assert with_images(around(markup)) == expected(IMAGE, "The quay at dawn")
    assert read(around(markup), settings=MARKDOWN).text == expected()
    assert read(around(markup), rules=PageRules(images=True)).text == TEXT


@pytest.mark.parametrize(
    "markup",
    [
        '<img src="/t.gif" width="1" height="1">',
        '<img src="/t.gif" style="display:none">',
        '<img src="javascript:go()"><img src="ftp://a.example/b.png"><img src="">',
        '<img class="avatar" src="/ada.jpg">',
        f'<div class="ad">{IMG}</div>',
        f"<aside>{IMG}</aside>",
        f'<div class="card">{IMG}<div><a href="/other">Bakers open later</a></div></div>',
    ],
)
def test_pixels_and_boilerplate_are_no_images(markup):
    assert "![" not in with_images(around(markup))


def test_the_first_and_last_images_stay_and_the_sites_own_do_not():
    page = article(f"{IMG}{paragraphs(STORY)}{IMG.replace('quay', 'end')}", after='<div><img src="/banner.jpg"></div>')
    page = page.replace("<article>", '<img src="/masthead.jpg"><article>')
    assert with_images(page) == f"# {TITLE}\n\n{IMAGE}\n\n{TEXT}\n\n{IMAGE.replace('quay', 'end')}"


@pytest.mark.parametrize("images", [True, False])
def test_a_stored_text_full_of_images_is_no_longer_than_its_words(images):
    page = around("".join(f'<img src="/{"long-name-" * 20}{n}.jpg">' for n in range(12)))
    found = read(page, hints(known_text=with_images(page)), rules=PageRules(MARKDOWN, images=images))
    assert STORY[-1] in found.text


def test_selectors_apply_to_images():
    page = around(f'<aside>{IMG}</aside><img class="map" src="/map.png">')
    assert with_images(page, select="article", drop=(".map",)) == expected(IMAGE)


def test_an_image_breaks_no_list_or_table_and_its_words_stay_words():
    assert from_feed(f"<ul><li>{IMG}one<li>two</ul>") == f"- one\n\n  {IMAGE}\n- two"
    assert from_feed(f"<table><tr><td>a<td>b{IMG}<tr><td>c<td>d</table>").endswith(f"| c | d |\n\n{IMAGE}")
    assert from_feed('<img alt="a](b) <i>" src="/a b).png">') == r"![a\](b) \<i>](https://harbour.example/a%20b%29.png)"
