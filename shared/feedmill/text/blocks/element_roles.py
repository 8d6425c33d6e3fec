"""Tells what an element is by its attributes, in the markup of common generators and libraries."""

import re
from enum import Enum, auto
from functools import lru_cache

from feedmill.text.blocks.model import Attributes


class Sign(Enum):
    HIDDEN = auto()
    TOOLTIP = auto()
    TERM_OR_TOOLTIP = auto()
    """Some sites give the name to the one, and some to the other."""
    ARIA_HIDDEN = auto()
    """Kept from screen readers."""
    SCREEN_READER_ONLY = auto()
    """For screen readers, or a heading's link to itself."""
    FOOTNOTE_MARK = auto()
    BACKLINK = auto()
    """From a footnote to its mark."""
    RAISED = auto()
    LOWERED = auto()
    STRUCK = auto()
    FORMULA = auto()
    """Drawn by a library."""
    TEX = auto()
    """Left for a script to draw."""
    CODE = auto()
    """A listing that has no `<pre>`."""


def _each(sign: Sign, *names: str) -> dict[str, Sign]:
    return dict.fromkeys(names, sign)


_TOOLTIPS = _each(
    Sign.TOOLTIP,
    *("tooltiptext", "tooltip-text", "tooltip-content", "tooltip__content", "tooltip-body", "tooltip-inner"),
    *("footnote_tooltip", "popover-content"),
)
_FORMULAS = _each(
    Sign.FORMULA,
    *("MathJax_Preview", "MathJax_Display", "MathJax_SVG_Display", "mwe-math-element"),
)
_TEX = _each(Sign.TEX, "math", "arithmatex", "kdmath", "katex-eq", "math-tex")
_BOX_CLASSES = {
    **_TOOLTIPS,
    **_FORMULAS,
    **_TEX,
    **_each(Sign.CODE, "js-file-line-container", "syntaxhighlighter", "crayon-table", "codecolorer", "hljs-ln"),
    "clipboard-copy-txt": Sign.HIDDEN,
}
_INLINE_CLASSES = {
    **_TOOLTIPS,
    **_FORMULAS,
    **_TEX,
    **_each(Sign.FORMULA, "katex", "MathJax", "MathJax_CHTML", "MathJax_SVG", "MathJax_MathML", "MJXc-display"),
    **_each(Sign.TERM_OR_TOOLTIP, "tooltip", "popover", "popup"),
    **_each(Sign.HIDDEN, "hidden", "d-none", "is-hidden", "material-icons", "material-symbols-outlined"),
    **_each(Sign.SCREEN_READER_ONLY, "sr-only", "sr-only-focusable", "visually-hidden", "visually-hidden-focusable"),
    **_each(Sign.SCREEN_READER_ONLY, "visuallyhidden", "screen-reader-text", "headerlink", "mw-editsection"),
    **_each(Sign.FOOTNOTE_MARK, "footnote", "footnote-ref", "footnote-reference", "footnote-anchor", "footnoteRef"),
    **_each(Sign.FOOTNOTE_MARK, "fnref", "noteref", "sidenote-number"),
    **_each(Sign.BACKLINK, "footnote-backref", "footnote-back", "reversefootnote", "data-footnote-backref"),
    **_each(Sign.STRUCK, "line-through", "strikethrough", "text-decoration-line-through"),
    "superscript": Sign.RAISED,
    "subscript": Sign.LOWERED,
}
_MAX_CLASS_CHARS = 500
_ROLES = {"tooltip": Sign.TOOLTIP, "doc-noteref": Sign.FOOTNOTE_MARK, "doc-backlink": Sign.BACKLINK}
_STYLE = re.compile(
    r"(?:^|;)\s*+(?:(?P<HIDDEN>display\s*+:\s*+none|visibility\s*+:\s*+hidden"
    r"|font-size\s*+:\s*+0(?![.\d])|(?:left|top|text-indent)\s*+:\s*+-\d{4})"
    r"|vertical-align\s*+:\s*+(?:(?P<RAISED>super)|(?P<LOWERED>sub))"
    r"|(?P<STRUCK>text-decoration(?:-line)?\s*+:\s*+line-through))",
    re.IGNORECASE,
)
_SHOWN_ON_SOME_SCREENS = re.compile(r"(?:\b(?:sm|md|lg|xl)[:-])(?:inline|block|flex)")
_FOLD = re.compile("more|rest\\b|expand|collaps|spoiler|fold|panel|pane\\b|answer|until-found", re.IGNORECASE)
_TOGGLE = re.compile("accordion|collaps|faq|question|toggle", re.IGNORECASE)
_QUESTION_MARKS = ("?", "？", "؟", ";")
_LEAST_TITLE_WORDS = 4
_ICON_CHARS = " +-−–▼▾▸›"


def inline_sign(attributes: Attributes) -> Sign | None:
    sign = _inline_class(attributes["class"][:_MAX_CLASS_CHARS]) if "class" in attributes else None
    if "role" in attributes:
        sign = _ROLES.get(attributes["role"], sign)
    if sign is None or sign is Sign.TERM_OR_TOOLTIP:
        if "hidden" in attributes:
            sign = Sign.HIDDEN
        elif "style" in attributes and (style := _STYLE.search(attributes["style"])):
            sign = Sign[str(style.lastgroup)]
        elif "aria-hidden" in attributes and attributes["aria-hidden"] == "true":
            return Sign.HIDDEN if sign else Sign.ARIA_HIDDEN
        else:
            return sign
    return None if sign is Sign.HIDDEN and _can_be_shown(attributes) else sign


def box_sign(attributes: Attributes) -> Sign | None:
    if "role" in attributes and attributes["role"] == "tooltip":
        return Sign.TOOLTIP
    return _box_class(attributes["class"][:_MAX_CLASS_CHARS]) if "class" in attributes else None


@lru_cache(maxsize=4096)
def _inline_class(attribute: str) -> Sign | None:
    for name in attribute.split():
        if name in _INLINE_CLASSES:
            return _INLINE_CLASSES[name]
    return None


@lru_cache(maxsize=4096)
def _box_class(attribute: str) -> Sign | None:
    for name in (names := attribute.split()):
        # A post may have its subject, "math", among its classes.
        if name in _BOX_CLASSES and (name not in _TEX or name == names[0]):
            return _BOX_CLASSES[name]
    return None


def _can_be_shown(attributes: Attributes) -> bool:
    """Whether hidden text is a tab, the rest of a paragraph behind "more", or words for a wide screen."""
    names = " ".join([attributes.get(name, "") for name in ("class", "id", "role", "hidden")])
    return bool(_FOLD.search(names) or _SHOWN_ON_SOME_SCREENS.search(names))


def opens_a_section(attributes: Attributes, label: str) -> bool:
    """Whether a button or a label is an accordion's question or title, and not "Menu" or "Show more"."""
    if "aria-haspopup" in attributes:
        return False
    is_named = bool(_TOGGLE.search(" ".join(attributes.get(name, "") for name in ("class", "for", "data-toggle"))))
    is_toggle = "aria-controls" in attributes or "aria-expanded" in attributes or "data-bs-toggle" in attributes
    if label.rstrip(_ICON_CHARS).endswith(_QUESTION_MARKS):
        return is_named or is_toggle
    return "accordion" in attributes.get("class", "").lower() or (is_toggle and label.count(" ") >= _LEAST_TITLE_WORDS)
