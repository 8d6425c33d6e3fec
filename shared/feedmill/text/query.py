"""What people type into a search box. Anything can be read as a query."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from feedmill.errors import BadInput
from feedmill.settings import MAX_QUERY_CHARS
from feedmill.text.folding import words
from feedmill.text.matching import Field, Query, Term

# FTS5's parser has room for little more.
MAX_BRACKET_DEPTH = 10

# These stand for the brackets that group, once those have been told from the ones in `f(x)` and `:-)`.
_OPEN, _CLOSE = "\x01", "\x02"
_SIGNS = str.maketrans({**dict.fromkeys("“”„«»「」", '"'), "（": "(", "）": ")", _OPEN: "\0", _CLOSE: "\0"})
_FIELD = f"(?ai:{'|'.join(Field)})"
_PIECE = re.compile(
    rf"""(?P<minus>(?<!\S)-(?=[\w"{_OPEN}]))? (?:(?P<field>{_FIELD})[:：] (?:\s+(?=[\w"/{_OPEN}]))? )?
    (?P<text> {_OPEN} | "[^"]*"\*? | [^\s"，、。{_OPEN}]+ )""",
    re.VERBOSE,
)
_BRACKET_OR_PHRASE = re.compile(r'[()]|"[^"]*"')
_BEFORE_GROUP = re.compile(rf"(?:AND|OR|NOT|-?(?:{_FIELD}[:：])?)")
_WORD_BORDER = re.compile(r'[\s"()，、。]')


@dataclass
class _Bracket:
    """A pair of brackets, or the whole query, as far as it has been read."""

    within: Field | None = None
    groups: list[list[Term | Query]] = field(default_factory=list)
    unwanted: list[Term] = field(default_factory=list)
    operator: str = ""
    is_negated: bool = False

    def take_operator(self, word: str) -> bool:
        if word == "NOT":
            self.is_negated = True
        elif word in ("AND", "OR") and self.groups and not (self.operator or self.is_negated):
            self.operator = word
        else:
            return False
        return True

    def add(self, part: Term | Query, *, is_outermost: bool = False) -> None:
        """Outside brackets, an unwanted plain term is taken from the whole query, even if `OR` stands beside it."""
        if self.is_negated and is_outermost and self.groups and isinstance(part, Term) and not part.field:
            self.unwanted.append(part)
        elif part:
            if self.operator != "OR":
                self.groups.append([])
            self.groups[-1] += [Query(unwanted=_alternatives(part))] if self.is_negated else _alternatives(part)
        self.operator, self.is_negated = "", False

    def query(self) -> Query:
        """Without the brackets that change nothing."""
        each = [
            group[0] if len(group) == 1 and isinstance(group[0], Query) else Query((tuple(group),))
            for group in self.groups
        ]
        wanted = [group for query in each for group in query.wanted]
        unwanted = [*(part for query in each for part in query.unwanted), *self.unwanted]
        query = Query(tuple(dict.fromkeys(wanted)), tuple(dict.fromkeys(unwanted)))
        if query.depth > MAX_BRACKET_DEPTH:
            raise BadInput(f"a query may have brackets {MAX_BRACKET_DEPTH} deep, and this one has more")
        return query


@lru_cache(maxsize=256)
def read_query(text: str) -> Query:
    """`OR`, `AND`, `NOT` and brackets are operators only where they can be, and words or nothing elsewhere."""
    if len(text) > MAX_QUERY_CHARS:
        raise BadInput(f"a query may have {MAX_QUERY_CHARS:,} characters, and this one has {len(text):,}")
    found = _PIECE.finditer(_with_groups_marked(text.translate(_SIGNS)))
    pieces = [piece for piece in found if piece["text"] in (_OPEN, _CLOSE) or words(piece["text"])]
    brackets = [_Bracket()]
    for piece, following in zip(pieces, [*(piece[0] for piece in pieces), _CLOSE][1:], strict=True):
        if piece[0] == _CLOSE:
            inner = brackets.pop().query()
            brackets[-1].add(inner)
        elif following == _CLOSE or not brackets[-1].take_operator(piece[0]):
            brackets[-1].is_negated |= bool(piece["minus"])
            within = Field(piece["field"].lower()) if piece["field"] else brackets[-1].within
            if piece["text"] == _OPEN:
                brackets.append(_Bracket(within))
            else:
                brackets[-1].add(_term(piece["text"], within), is_outermost=len(brackets) == 1)
    return brackets[0].query()


def any_word(query: Query) -> Query:
    """Any one of the words and phrases will do. What is unwanted or asked of a field still holds."""
    loose: list[Term | Query] = []
    firm = []
    for group in query.wanted:
        if all(isinstance(part, Term) and not part.is_in_text for part in group):
            firm.append(group)
        else:
            loose += group
    return Query((tuple(dict.fromkeys(loose)), *firm), query.unwanted) if loose else query


def _term(text: str, within: Field | None) -> Term | Query:
    term = Term(text.strip('"'), text.endswith("*"), within)
    return term if term.tokens else Query()


def _alternatives(part: Term | Query) -> tuple[Term | Query, ...]:
    return part.wanted[0] if isinstance(part, Query) and len(part.wanted) == 1 and not part.unwanted else (part,)


def _with_groups_marked(text: str) -> str:
    chars, opened = list(text), []
    for found in _BRACKET_OR_PHRASE.finditer(text):
        if found[0] == "(":
            opened.append(found.start())
        elif found[0] == ")" and opened:
            start, end = opened.pop(), found.start()
            lead = _WORD_BORDER.split(text[:start])[-1]
            is_in_word = text[end + 1 : end + 2].isalnum() and not re.search(r"\s", text[start:end])
            if _BEFORE_GROUP.fullmatch(lead) and not is_in_word:
                chars[start], chars[end] = f"{' ' * lead.isalpha()}{_OPEN} ", f" {_CLOSE} "
    return "".join(chars)
