"""Markup whose looks carry meaning, in the shapes that generators and libraries give it."""

import random

import pytest
from markdown_it import MarkdownIt

from feedmill.settings import TextFormat
from feedmill.text.block_writer import write_html
from feedmill.text.blocks import html_to_text, literal_text
from feedmill.text.plain import printable
from support.pages import STORY, URL, article, paragraphs, read


def markdown(html):
    return write_html(html, TextFormat.MARKDOWN, URL, images=True)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("10<sup>5</sup> m<sup>2</sup> s<sup>-1</sup> <sup>14</sup>C", "10⁵ m² s⁻¹ ¹⁴C"),
        (
            "2<sup>n</sup> 2<sup><i>n</i>+1</sup> 10<sup>1.5</sup> e<sup>x<sup>2</sup></sup>",
            "2^n 2^(n+1) 10^(1.5) e^(x²)",
        ),
        ("H<sub>2</sub>O x<sub>i</sub> v<sub>max</sub>", "H₂O x_i v_max"),
        ('10<span style="vertical-align: super">5</span>', "10⁵"),
        ("1<sup>st</sup> 2<sup>e</sup> XIX<sup>e</sup> 1<sup>er</sup> 3.<sup>o</sup>", "1st 2e XIXe 1er 3.o"),
        ("M<sup>me</sup> n<sup>o</sup> 5, the n<sup>th</sup>", "Mme no 5, the nth"),
        ("Acme<sup>®</sup> Acme<sup>™</sup> Acme<sup>TM</sup> Acme<sup>†</sup>", "Acme® Acme™ Acme™ Acme†"),
        ("<sup>Photo: harbour office</sup>", "Photo: harbour office"),
        ("costs <del>€50 </del>€30, <s>was <del>free</del></s>", "costs ~~€50~~ €30, ~~was free~~"),
        ('<span style="text-decoration: line-through">old</span> new', "~~old~~ new"),
        ("<del><p>one</p><p>two</p></del><p>three</p>", "~~one~~\n\n~~two~~\n\nthree"),
        ('1<span class="sr-only">/</span>2<span class="sr-only"> (a half)</span>', "1/2"),
    ],
)
def test_raised_lowered_and_struck_text_means_the_same_in_both_formats(html, text):
    assert html_to_text(html) == markdown(html) == text


@pytest.mark.parametrize(
    "mark",
    [
        '<sup id="fnref:2"><a href="#fn:2" class="footnote-ref" role="doc-noteref">2</a></sup>',
        '<a href="#fn2" class="footnote-ref"><sup>2</sup></a>',
        '<a href="#note"><sup>2</sup></a>',
        '<sup><a href="#note">2</a></sup>',
        '<sup class="reference"><a href="#cite_note-2"><span>[</span>2<span>]</span></a></sup>',
        '<a class="footnote-reference brackets" href="#id2">2</a>',
        '<sup class="footnote">[<a class="footnote" href="#_footnotedef_2">2</a>]</sup>',
        '<span class="footnote-ref"><sup>2</sup></span>',
    ],
)
def test_a_footnote_mark_is_no_exponent(mark):
    assert html_to_text(f"about 10{mark} boats") == "about 10[2] boats"
    assert markdown(f"about 10{mark} boats") == r"about 10\[2\] boats"


def test_a_mark_without_a_link_is_known_by_its_place():
    html = 'He said so.<sup>3</sup> Twice<sup>4,5</sup> in <a href="/area#top">km<sup>2</sup></a>'
    assert html_to_text(html) == "He said so.[3] Twice[4,5] in km²"
    assert html_to_text('Note. <a href="#r" class="footnote-backref">↩︎</a>') == "Note."


TEX = r"x_1 * \frac{a}{b}"
MATHML = f'<math><semantics><mi>x</mi><annotation encoding="application/x-tex">{TEX}</annotation></semantics></math>'
SCRIPT = f'<script type="math/tex">{TEX}</script>'
FRAME = '<span class="MathJax"><nobr>x1</nobr><span class="MJX_Assistive_MathML"><math><mi>x</mi></math></span></span>'
FORMULAS = {
    "mathml": MATHML,
    "latexml": f'<math alttext="{TEX}"><mi>x</mi></math>',
    "katex": f'<span class="katex"><span class="katex-mathml">{MATHML}</span><span class="katex-html">x1</span></span>',
    "mathjax-2": SCRIPT,
    "mathjax-2-drawn": f'<span class="MathJax_Preview">[math]</span>{FRAME}{SCRIPT}',
    "mathjax-3": f"<mjx-container><mjx-c>x</mjx-c><mjx-assistive-mml>{MATHML}</mjx-assistive-mml></mjx-container>",
    "wikipedia": '<span class="mwe-math-element"><span style="display: none;">'
    + MATHML.replace(TEX, rf"{{\displaystyle {TEX}}}")
    + f'</span><img class="mwe-math-fallback-image-inline" src="/x.svg" alt="{TEX}"></span>',
    "sphinx": rf'<span class="math notranslate nohighlight">\({TEX}\)</span>',
    "github": f"<math-renderer>${TEX}$</math-renderer>",
    "wordpress": f'<img class="latex" src="/latex.php" alt="{TEX}">',
    "bare": f"${TEX}$",
}


@pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)
def test_a_formula_comes_once_as_its_tex(formula):
    assert html_to_text(f"so {formula} holds") == markdown(f"so {formula} holds") == f"so ${TEX}$ holds"


@pytest.mark.parametrize(
    "formula",
    [
        MATHML.replace("<math>", '<math display="block">'),
        f'<div class="MathJax_Display">{FRAME}</div><script type="math/tex; mode=display">{TEX}</script>',
        f'<script type="math/tex; mode=display">% <![CDATA[\n{TEX} %]]></script>',
        f'<div class="math notranslate">\n\\[{TEX}\\]</div>',
        f'<div class="math"><p><img src="/x.png" alt="{TEX}"></p></div>',
    ],
)
def test_a_displayed_formula_has_a_line_of_its_own(formula):
    html = f"<p>so</p>{formula}<p>holds</p>"
    assert html_to_text(html) == markdown(html) == f"so\n\n$${TEX}$$\n\nholds"


def stack(kind, *parts):
    rows = "".join(f"<span>{part}</span>" for part in parts)
    return f'<span class="{kind}"><span class="vlist-t"><span class="vlist">{rows}</span></span></span>'


@pytest.mark.parametrize(
    ("html", "tex"),
    [
        ("<math><mfrac><mn>3</mn><mn>8</mn></mfrac></math>", r"\frac{3}{8}"),
        ("<math><msup><mi>x</mi><mn>2</mn></msup><mn>3</mn></math>", "x^2 3"),
        (
            "<math><msubsup><mi>x</mi><mi>i</mi><mn>10</mn></msubsup><msqrt><mi>y</mi></msqrt></math>",
            r"x_i^{10}\sqrt{y}",
        ),
        (
            "<math><mroot><mi>x</mi><mn>3</mn></mroot><mfenced><mi>a</mi><mi>b</mi></mfenced></math>",
            r"\sqrt[3]{x}(a,b)",
        ),
        (
            '<mjx-container><svg><g data-mml-node="msup"><g data-mml-node="mi"><path data-c="1D465"/></g>'
            '<g data-mml-node="mn"><path data-c="32"/></g></g></svg></mjx-container>',
            "x^2",
        ),
        (
            '<mjx-container><mjx-msub><mjx-mi><mjx-c class="mjx-c1D465"></mjx-c></mjx-mi><mjx-script '
            'style="vertical-align: -0.15em"><mjx-c class="mjx-c32"></mjx-c></mjx-script></mjx-msub></mjx-container>',
            "x_2",
        ),
        (f'<span class="katex">{stack("mfrac", 8, "", 3)}x{stack("msupsub", 2)}</span>', r"\frac{3}{8}x^2"),
    ],
)
def test_a_formula_without_tex_keeps_its_structure(html, tex):
    assert html_to_text(html) == f"${tex}$"


def test_prices_are_no_formula():
    assert markdown("from $5 *now* to $9, or x_1=2$") == r"from $5 \*now\* to $9, or x_1=2$"


CODE = "1 + fare\nif night:\n\n    fare += 1"


def each_line(template):
    return "".join(template.format(n=n, line=line) for n, line in enumerate(CODE.split("\n"), 9))


def beside(gutter, numbers, code):
    return (
        f'<table><tbody>\n<tr>\n<td class="{gutter}">{numbers}</td>\n<td class="code">{code}</td></tr></tbody></table>'
    )


def pre(template):
    return f"<pre><code>{each_line(template)}</code></pre>"


LISTINGS = {
    "hexo": beside("gutter", pre('<span class="line">{n}</span><br>'), pre('<span class="line">{line}</span><br>')),
    "chroma-table": beside("lntd", pre('<span class="lnt">{n}\n</span>'), pre("{line}\n")),
    "chroma-inline": pre('<span class="line"><span class="ln">{n}</span><span class="cl">{line}\n</span></span>'),
    "chroma-styles": pre('<span style="white-space:pre;user-select:none">{n}</span>{line}\n'),
    "pygments-table": beside("linenos", '<div class="linenodiv">' + pre("{n}\n") + "</div>", pre("{line}\n")),
    "pygments-inline": pre('<span class="linenos">{n}</span>{line}\n'),
    "rouge": "<pre><code>" + beside("rouge-gutter gl", pre("{n}\n"), pre("{line}\n")) + "</code></pre>",
    "docusaurus": pre('<span class="token-line"><span class="codeLineNumber_Tfdd"></span>{line}<br></span>'),
    "react": pre('<span class="linenumber react-syntax-highlighter-line-number">{n}</span>{line}\n'),
    "copy-button": f"<pre><button>Copy</button><code>{CODE}</code></pre>",
    "gist": '<table class="highlight js-file-line-container">'
    + each_line('\n <tr>\n  <td class="blob-num"></td>\n  <td class="blob-code">{line}\n</td>\n </tr>')
    + "</table>",
    "prism": f'<div class="code-toolbar"><pre class="line-numbers"><code>{CODE}</code></pre></div>',
    "unnamed": beside("", "<pre>1\n2\n3\n4</pre>", pre("{line}\n")),
}


@pytest.mark.parametrize("listing", LISTINGS.values(), ids=LISTINGS)
def test_code_comes_without_its_line_numbers(listing):
    assert html_to_text(listing) == CODE
    assert markdown(listing) == f"```\n{CODE}\n```"
    assert f"\n\n{CODE}\n\n" in read(article(paragraphs(STORY[:3]) + listing + paragraphs(STORY[3:]))).text


def test_numbers_that_are_data_stay():
    assert html_to_text('<pre><span class="mi">1</span> a\n<span class="mi">2</span> b</pre>') == "1 a\n2 b"
    assert html_to_text("<table><tr><td><pre>404</pre><td>gone</table>") == "404\n\ngone"


@pytest.mark.parametrize(
    "html",
    [
        '<div class="highlight-python notranslate"><div class="highlight"><pre>x</pre></div></div>',
        '<figure class="highlight python"><table><tr><td><pre>x</pre></table></figure>',
        '<div class="highlight highlight-source-python"><pre>x</pre></div>',
        '<pre data-language="python">x</pre>',
    ],
)
def test_a_fence_names_the_language(html):
    assert markdown(html) == "```python\nx\n```"


def test_spanned_cells_stay_under_their_headings():
    html = (
        "<table><tr><th rowspan=2>Line<th colspan=2>Stop<tr><th>Name<th>Opens"
        "<tr><td colspan=3>North<tr><td rowspan=2>Blue<td>Quay<td rowspan=2>2030<tr><td>Mill</table>"
    )
    rows = ["Line | Stop", "Line | Name | Opens", "North", "Blue | Quay | 2030", "Blue | Mill | 2030"]
    assert html_to_text(html).splitlines() == rows
    assert {line.count("|") for line in markdown(html).splitlines()} == {4}


def test_a_markdown_header_is_as_wide_as_the_widest_row():
    assert markdown("<table><tr><td>a<td>b<tr><td>1<td>2<td>3</table>").startswith("| a | b |  |\n| --- | --- | --- |")


def test_huge_spans_make_no_huge_text():
    html = f"<table><tr>{f'<td colspan=999999 rowspan=999999>{STORY[0] * 3}' * 20}{'<tr><td>x' * 100}</table>"
    assert len(markdown(html)) < 10 * len(html)


@pytest.mark.parametrize(
    "hidden",
    [
        "<span hidden>tip</span>",
        '<span role="tooltip">tip</span>',
        '<span class="tooltip">tip</span>',
        '<span aria-hidden="true">a tip</span>',
        '<span style="color:red; DISPLAY: none">tip</span>',
        '<span style="position:absolute;left:-9999px">tip</span>',
        '<span style="font-size: 0px">tip</span>',
        '<a class="hidden" href="#x">tip</a>',
        '<span class="tooltiptext"><b>tip</b></span>',
        '<span><div role="tooltip">tip</div></span>',
        '<span><div style="display:none">tip</div></span>',
    ],
)
def test_hidden_text_stays_out_of_a_sentence(hidden):
    assert html_to_text(f"<p>The wire{hidden} goes up</p>") == "The wire goes up"


@pytest.mark.parametrize(
    "seen",
    [
        '<span class="tooltip">live wire<span class="tooltiptext">tip</span></span>',
        'live <span aria-hidden="true">wire</span>',
        '<span aria-hidden="true">live wire</span><span class="sr-only">live wire</span>',
        '<span class="sr-only">live wire</span><span aria-hidden="true">live wire</span>',
    ],
)
def test_words_in_view_stay_in_their_sentence_once(seen):
    assert html_to_text(f"<p>The {seen} goes up</p>") == "The live wire goes up"


@pytest.mark.parametrize(
    "folded",
    [
        "<details><summary>more</summary>rest</details>",
        '<div role="tabpanel" hidden>rest</div>',
        '<p style="display:none">rest</p>',
        "<x-tab hidden><p>rest</p></x-tab>",
        '<p>The <span id="more" style="display:none">rest</span></p>',
        '<p>The <span class="hidden md:inline">rest</span></p>',
    ],
)
def test_folded_sections_and_tabs_stay_in(folded):
    assert html_to_text(folded).endswith("rest")


@pytest.mark.parametrize(
    "control",
    [
        '<button aria-controls="a">{}</button>',
        '<button class="accordion-button btn"><span>{}</span></button>',
        '<h3><button aria-expanded="false">{}</button></h3>',
        '<input type="checkbox" id="faq1"><label for="faq1">{}</label>',
    ],
)
def test_questions_in_an_accordion_are_text(control):
    questions = ["When does it sail?", "May I bring a dog?", "What is the fare?"]
    items = "".join(
        f"<div>{control.format(question)}<div hidden><p>{answer}</p></div></div>"
        for question, answer in zip(questions, STORY[3:], strict=True)
    )
    text = read(article(f'{paragraphs(STORY[:3])}<button aria-expanded="false">Show more</button>{items}')).text
    assert [line for line in text.splitlines() if line and line not in STORY] == questions


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<ol reversed start=3><li>a<li>b</ol>", "3. a\n2. b"),
        ("<ol><li>a<li value=5>b<li>c</ol>", "1. a\n5. b\n6. c"),
        ("<ol reversed><li>a<li>b</ol>", "- a\n- b"),
    ],
)
def test_an_item_never_gets_a_number_that_the_page_does_not_show(html, text):
    assert html_to_text(html) == text


def test_small_print_is_not_hidden():
    assert html_to_text('<p>The <span style="font-size:0.8em;top:-999px">small</span> print</p>') == "The small print"


def test_the_literal_text_knows_no_meanings():
    html = f"<p>10<sup>5</sup> <del>a</del> <span hidden>b</span> {MATHML}</p><table><tr><td colspan=2>c<td>d</table>"
    assert literal_text(html) == "105 a b x\n\nc | d"
    assert literal_text("<ol reversed start=3><li>a<li value=9>b</ol>") == "3. a\n4. b"


OPENINGS = [
    *("p", "li", "ol", "table", "tbody", "tr", "td", "td rowspan=3", "td colspan=2", "td class=gutter", "pre", "code"),
    *("sup", "sub", "del", "b", "a href=#x", "a href=/y", "math", "mfrac", "msubsup", "mi", "mjx-script", "button"),
    *(
        "span hidden",
        "span class=katex",
        "span class=math",
        "div class=math",
        "span class=MathJax",
        "span class=sr-only",
    ),
    *("div role=tooltip", "div class=syntaxhighlighter", "img src=/a.png", "img class=latex alt='<b>`'", "br", "h2"),
]
WORDS = [*"1a $`[]!*_~^\\\n", "&lt;i>", "](javascript:x)", "![a](/b)", r"\(", r"\)", "$$", "x_1=", "st"]
SOUP = [*(f"<{tag}>" for tag in OPENINGS), *(f"</{tag.split()[0]}>" for tag in OPENINGS), *WORDS * 4]


def test_any_tag_soup_gives_printable_text_and_no_markup_of_its_own():
    pick, parser = random.Random(1), MarkdownIt().enable("table")
    parser.validateLink = bool
    for _ in range(1500):
        html = "".join(pick.choices(SOUP, k=pick.randrange(40)))
        assert (text := html_to_text(html)) == printable(text), html
        rendered = parser.render(markdown(html))
        assert not any(sign in rendered for sign in ("<i>", "<b>", 'href="javascript', 'src="/b')), html
