"""Writes TeX for a formula that the page has only as MathML, or as MathJax or KaTeX drew it."""

import re
import unicodedata
from itertools import pairwise

from feedmill.text.blocks.model import Node

_FUNCTIONS = {"cos", "det", "exp", "lim", "ln", "log", "max", "min", "sin", "tan"}
_TOKENS = {"mi", "mn", "mo", "ms"}
_UNSEEN = {"annotation", "annotation-xml", "mphantom", "mjx-surd", "defs", "title"}
# Zero-width spaces and invisible operators go.
_ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "{}%#&_$"}
    | {"\\": "\\backslash "}
    | dict.fromkeys("\u200b\u2061\u2062\u2063\u2064", "")
)
_MOVED_DOWN = re.compile(r"translate\([-\d.]+, ?-")
_GLYPH = re.compile(r"(?:^|mjx-c)([1-9A-F][0-9A-F]{1,4})\b")


def tex_of(node: Node) -> str:
    name = node.attributes.get("data-mml-node") or node.tag.rpartition(":")[2]
    if name in _UNSEEN:
        return ""
    if glyph := _GLYPH.match(node.attributes.get("class" if name == "mjx-c" else "data-c", "")):
        return unicodedata.normalize("NFKC", chr(int(glyph[1], 16))).translate(_ESCAPES)
    if name == "mtext" and not node.elements:
        return f"\\text{{{node.text.translate(_ESCAPES)}}}" if node.text.strip() else " "
    if name == "span":
        return _drawn_by_katex(node)
    parts = _parts(node)
    if name.removeprefix("mjx-") in _TOKENS:
        return f"\\{token} " if (token := "".join(parts)) in _FUNCTIONS else token
    if name.startswith("mjx-"):
        return _drawn_in_html(node, [part for part in parts if part])
    return _from_mathml(name, node, _in_mathml_order(node, parts) if "data-mml-node" in node.attributes else parts)


def _parts(node: Node) -> list[str]:
    children = (child for child in node.children if isinstance(child, Node) or child.strip())
    return [tex_of(child) if isinstance(child, Node) else child.strip().translate(_ESCAPES) for child in children]


def _from_mathml(name: str, node: Node, parts: list[str]) -> str:
    match name, parts:
        case "mfrac", [top, bottom]:
            has_line = node.attributes.get("linethickness", "1").rstrip("pxemt") != "0"
            return f"\\frac{{{top}}}{{{bottom}}}" if has_line else f"{{{top} \\atop {bottom}}}"
        case "msup", [base, above]:
            return _base(base) + _scripts("", above)
        case "msub" | "munder", [base, below]:
            return _base(base) + _scripts(below, "")
        case "msubsup" | "munderover" | "mmultiscripts", [base, below, above]:
            return _base(base) + _scripts(below, above)
        case "mmultiscripts", [base, *after, "", below, above] if len(after) in (0, 2):
            return "{}" + _scripts(below, above) + _base(base) + (_scripts(*after) if after else "")
        case "mover", [base, above]:
            return f"\\overset{{{above}}}{{{base}}}"
        case "msqrt", _:
            return f"\\sqrt{{{''.join(parts)}}}"
        case "mroot", [base, degree]:
            return f"\\sqrt[{degree}]{{{base}}}"
        case "mfenced", _:
            get = node.attributes.get
            opening, closing = get("open", "(").translate(_ESCAPES), get("close", ")").translate(_ESCAPES)
            return opening + get("separators", ",")[:1].join(parts) + closing
        case "mtable", _:
            return "\\begin{matrix}" + " \\\\ ".join(parts) + "\\end{matrix}"
        case "mtr" | "mlabeledtr", _:
            return " & ".join(parts)
        case "mspace", _:
            return " "
        case "maction", [shown, *_]:
            return shown
    return _in_a_row(parts)


def _in_mathml_order(node: Node, parts: list[str]) -> list[str]:
    """Reorders the parts of MathJax's SVG, which come as they are drawn, with lines and root signs among them."""
    drawn = [part for part in parts if part and part != "√"]
    has_scripts = (
        node.attributes["data-mml-node"] in ("msubsup", "munderover") and len(node.elements) == len(drawn) == 3
    )
    if has_scripts and not _MOVED_DOWN.match(node.elements[1].attributes.get("transform", "")):
        return [drawn[0], drawn[2], drawn[1]]
    return drawn


def _drawn_in_html(node: Node, parts: list[str]) -> str:
    match node.tag, parts:
        case "mjx-script", [above, below]:
            return _scripts(below, above)
        case "mjx-script", [one]:
            return _scripts(one, "") if "align: -" in node.attributes.get("style", "") else _scripts("", one)
        case "mjx-mover" | "mjx-munderover", [above, base] if node.elements[:1] and node.elements[0].tag == "mjx-over":
            return base + _scripts("", above)
        case "mjx-under", _:
            return _scripts("".join(parts), "")
        case "mjx-num", _:
            return f"\\frac{{{''.join(parts)}}}"
        case "mjx-den", _:
            return f"{{{''.join(parts)}}}"
        case "mjx-sqrt", _:
            return f"\\sqrt{{{''.join(parts)}}}"
        case "mjx-mtr" | "mjx-itable", _:
            return (" & " if node.tag == "mjx-mtr" else " \\\\ ").join(parts)
    return _in_a_row(parts)


def _drawn_by_katex(node: Node) -> str:
    """Writes TeX for KaTeX's drawing, which stacks a fraction or a pair of scripts from the bottom up."""
    classes = node.classes
    is_stack = not {"mfrac", "msupsub", "op-limits"}.isdisjoint(classes)
    stack = next((inner for inner in node.walk() if "vlist" in inner.classes), node) if is_stack else node
    match parts := [part for part in _parts(stack) if part]:
        case [bottom, top] if "mfrac" in classes:
            return f"\\frac{{{top}}}{{{bottom}}}"
        case [below, above] if "msupsub" in classes:
            return _scripts(below, above)
        case [one] if "msupsub" in classes:
            is_below = any("vlist-t2" in inner.classes for inner in node.elements)
            return _scripts(one, "") if is_below else _scripts("", one)
        case [name] if name in _FUNCTIONS:
            return f"\\{name} "
        case [below, base, *above] if "op-limits" in classes:
            return base + _scripts(below, "".join(above))
    return f"\\sqrt{{{''.join(parts)}}}" if "sqrt" in classes else _in_a_row(parts)


def _in_a_row(parts: list[str]) -> str:
    """Joins parts, so that x^2 and then 3 do not read as x^23."""
    pairs = pairwise(["", *filter(None, parts)])
    return "".join(" " * (before[-2:-1] in ("^", "_") and part[0].isalnum()) + part for before, part in pairs)


def _base(tex: str) -> str:
    is_one_thing = len(tex) == 1 or tex.isalnum() or tex.strip("\\ ") in _FUNCTIONS or tex.endswith(")")
    return tex if is_one_thing else f"{{{tex}}}"


def _scripts(below: str, above: str) -> str:
    pairs = (("_", below), ("^", above))
    return "".join(sign + (tex if len(tex) == 1 else f"{{{tex}}}") for sign, tex in pairs if tex)
