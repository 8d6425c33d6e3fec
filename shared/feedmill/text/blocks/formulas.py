"""Writes each formula once, as TeX between dollar signs."""

import re
from dataclasses import dataclass
from enum import IntEnum

from feedmill.text.blocks.mathml import tex_of
from feedmill.text.blocks.model import BREAK, VERBATIM, Attributes, Node, Run

_DELIMITED = re.compile(r"\$\$(.+)\$\$|\\\[(.+)\\\]|\$(.+)\$|\\\((.+)\\\)", re.DOTALL)
_NUMBERED = re.compile(r"\A\(([\w.]{1,12})\)\s*+(\\\[.*\\)\]\Z", re.DOTALL)
_LAST_DISPLAY_GROUP = 2
_SURELY_TEX = re.compile(r"\\[a-zA-Z]{2}|\^|\w_")
_COMMENT = re.compile(r"(\\.)|(?<![\d])%.*")
_WIKIPEDIA_STYLE = re.compile(r"\{\\(?:display|text)style (.*)\}")
_IMAGE_CLASSES = {"latex", "math", "tex", "ql-img-inline-formula", "ql-img-displayed-equation"}
_DISPLAY_CLASSES = {"MathJax_Display", "MathJax_SVG_Display", "MJXc-display", "mwe-math-fallback-image-display"}


class Form(IntEnum):
    """The forms in which MathJax 2 leaves a formula in the page, in order. The last one stays."""

    PREVIEW = 1
    DRAWING = 2
    SOURCE = 3


@dataclass(frozen=True, slots=True)
class Formula:
    tex: str
    is_display: bool = False
    form: Form = Form.SOURCE

    def as_run(self, link: str | None) -> Run:
        signs, gap = ("$$", BREAK) if self.is_display else ("$", "")
        return Run(f"{gap}{signs}{self.tex}{signs}{gap}", link, VERBATIM)


def read_formula(node: Node) -> Formula:
    """Reads a formula from the best that the element has: TeX, then MathML, then a drawing."""
    nodes = list(node.walk())
    is_display = any(_is_display(inner) for inner in nodes if inner.attributes)
    classes = node.attributes.get("class", "")
    form = Form.PREVIEW if "_Preview" in classes else Form.DRAWING if "MathJax" in classes else Form.SOURCE
    math = next((inner for inner in nodes if inner.tag.rpartition(":")[2] == "math"), node)
    tex = next(filter(None, (_tex_in(inner) for inner in nodes if inner.attributes)), None) or (
        tex_of(math) if math.elements else math.text
    )
    if node.tag == "script":  # Python-Markdown escapes what it puts there.
        tex = tex.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    formula = written_formula(tex, is_display)
    return Formula(formula.tex, formula.is_display, form)


def written_formula(tex: str, is_display: bool = False) -> Formula:
    """Puts TeX on one line, without its comments and delimiters."""
    if "\n" in tex:
        tex = _COMMENT.sub(r"\1", tex)
    tex = _NUMBERED.sub(r"\2tag{\1}\\]", " ".join(tex.split()))  # Sphinx has an equation's number before it.
    if found := _DELIMITED.fullmatch(tex):
        tex, is_display = found[found.lastindex or 0], is_display or (found.lastindex or 0) <= _LAST_DISPLAY_GROUP
    elif found := _WIKIPEDIA_STYLE.fullmatch(tex):
        tex = found[1]
    return Formula(tex.strip(), is_display)


def is_tex(text: str, *, is_styled: bool) -> bool:
    """Whether the text is TeX. Pandoc may set a formula in italics and superscripts instead."""
    return bool(_DELIMITED.fullmatch(_NUMBERED.sub(r"\2]", text)) or (not is_styled and _SURELY_TEX.search(text)))


def is_second_copy(attributes: Attributes, parent: Node) -> bool:
    """Whether it is KaTeX's drawing of a formula whose MathML has just been read."""
    return attributes.get("class") == "katex-html" and bool(parent.elements)


def is_formula_image(attributes: Attributes) -> bool:
    """Whether it is a formula with its TeX as the description, as WordPress, Sphinx and Wikipedia draw them."""
    classes = attributes.get("class", "")
    is_named = "mwe-math" in classes or not _IMAGE_CLASSES.isdisjoint(classes.split())
    return "alt" in attributes and (is_named or "latex.codecogs.com" in attributes.get("src", ""))


def _tex_in(node: Node) -> str | None:
    get = node.attributes.get
    if node.tag.endswith("annotation"):
        return node.text.strip() if "tex" in re.split("[/-]|la", get("encoding", "").lower()) else None
    if node.tag == "img":
        return get("alt")
    # Some publishers put a spoken form in `alttext`.
    alttext = get("alttext", "")
    return get("data-latex") or get("data-tex") or (alttext if _SURELY_TEX.search(alttext) else None)


def _is_display(node: Node) -> bool:
    get = node.attributes.get
    is_named = not _DISPLAY_CLASSES.isdisjoint(node.classes)
    return is_named or get("display") in ("block", "true") or "mode=display" in get("type", "")
