"""What people type into a search box. Anything can be read as a query."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from feedmill.errors import BadInput
from feedmill.settings import MAX_QUERY_CHARS
from feedmill.text.folding import GAP, indexed, words

_PIECE = re.compile(r'(?P<minus>(?<!\S)-(?=[\w"]))?(?:"(?P<phrase>[^"]*)"\*?|[^\s"，、。]+)')
_QUOTES = str.maketrans(dict.fromkeys("“”„«»「」", '"'))


@dataclass(frozen=True)
class Term:
    """Words that must stand together."""

    text: str
    is_prefix: bool = False
    is_loose: bool = False
    """They may stand anywhere after all."""

    @property
    def tokens(self) -> list[str]:
        return re.findall(f"[^{GAP}]+", indexed(self.text))

    @property
    def expression(self) -> str:
        between = '" AND "' if self.is_loose else " "
        return f'("{between.join(self.tokens)}"{"*" * self.is_prefix})'


@dataclass(frozen=True)
class Query:
    wanted: tuple[tuple[Term, ...], ...] = ()
    """An entry must have one term of each group."""
    unwanted: tuple[Term, ...] = ()

    @property
    def terms(self) -> list[Term]:
        return [term for group in self.wanted for term in group]

    @property
    def wanted_expression(self) -> str:
        return " AND ".join(map(_any_of, self.wanted))

    @property
    def unwanted_expression(self) -> str:
        return _any_of(self.unwanted)

    @property
    def expression(self) -> str:
        """In FTS5's syntax, which has no way to ask for what is unwanted alone."""
        return f"({self.wanted_expression})" + (f" NOT {self.unwanted_expression}" if self.unwanted else "")


def read_query(text: str) -> Query:
    """`OR`, `AND` and `NOT` are operators only where they can be, and words elsewhere."""
    if len(text) > MAX_QUERY_CHARS:
        raise BadInput(f"a query may have {MAX_QUERY_CHARS:,} characters, and this one has {len(text):,}")
    pieces = [piece for piece in _PIECE.finditer(text.translate(_QUOTES)) if words(piece[0])]
    wanted: list[tuple[Term, ...]] = []
    unwanted: list[Term] = []
    operator = ""
    for piece in pieces:
        can_operate = piece is not pieces[-1] and (piece[0] == "NOT" or (wanted and not operator))
        if piece[0] in ("AND", "OR", "NOT") and can_operate:
            operator = piece[0]
            continue
        term = Term(piece["phrase"] or piece[0], piece[0].endswith("*"))
        if piece["minus"] or operator == "NOT":
            unwanted.append(term)
        elif operator == "OR":
            wanted[-1] += (term,)
        else:
            wanted.append((term,))
        operator = ""
    return Query(tuple(dict.fromkeys(wanted)), tuple(dict.fromkeys(unwanted)))


def _any_of(terms: Iterable[Term]) -> str:
    return f"({' OR '.join(term.expression for term in terms)})"
