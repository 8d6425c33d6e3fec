"""Reads a search query, and turns it into an expression for the index or a test of one entry in memory.

Both go by the same tokens, so they give the same answers.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from urllib.parse import unquote

from feedmill.errors import BadInput
from feedmill.settings import MAX_QUERY_CHARS, TextFormat
from feedmill.text.folding import indexed, tokens, words
from feedmill.text.markdown_stripping import as_plain

# FTS5's parser has room for little more.
MAX_BRACKET_DEPTH = 10

# These stand for the brackets that group, once those have been told from the ones in `f(x)` and `:-)`.
_OPEN, _CLOSE = "\x01", "\x02"
_PLAIN_SIGNS = str.maketrans({**dict.fromkeys("“”„«»「」", '"'), "（": "(", "）": ")", _OPEN: "\0", _CLOSE: "\0"})


class Field(StrEnum):
    TITLE = "title"
    AUTHOR = "author"
    CATEGORY = "category"
    URL = "url"


# Folding leaves none of these signs. They keep a plain word from finding an author, and a phrase within one text.
_SIGNS: dict[Field | None, str] = {Field.AUTHOR: "¶", Field.CATEGORY: "§", Field.URL: "¤"}
_BORDER = " ‖ "


@dataclass(frozen=True)
class Document:
    """All that a query can ask of an entry."""

    title: str = ""
    body: str = ""
    author: str = ""
    categories: tuple[str, ...] = ()
    url: str = ""
    commentary: str = ""

    def without_markup(self, stored_as: TextFormat | None) -> "Document":
        """Returns it as it would be in plain text, so that a query finds the same in either format."""
        return replace(self, body=as_plain(self.body, stored_as, self.title))

    @property
    def columns(self) -> tuple[str, str, str]:
        """Returns the tokens of its title, its other fields and its body, for the index."""
        return (
            self.title_tokens,
            self.fact_tokens,
            _BORDER.join(map(indexed, filter(None, [self.body, self.commentary]))),
        )

    @cached_property
    def title_tokens(self) -> str:
        return _spaced(None, self.title)

    @cached_property
    def body_tokens(self) -> str:
        return _spaced(None, self.body, self.commentary)

    @cached_property
    def fact_tokens(self) -> str:
        categories = _spaced(Field.CATEGORY, *self.categories)
        return _spaced(Field.AUTHOR, self.author) + categories + _spaced(Field.URL, self.url)


@dataclass(frozen=True)
class Term:
    """Words that must stand together: in a field, or else in the title or the body."""

    text: str
    is_prefix: bool = False
    field: Field | None = None
    is_loose: bool = False
    """For ranking: they may stand anywhere after all."""

    @cached_property
    def tokens(self) -> list[str]:
        return _tokens(self.field, self.text)

    @property
    def is_in_text(self) -> bool:
        return self.field not in _SIGNS

    @property
    def expression(self) -> "Expression":
        between = '" AND "' if self.is_loose else " "
        phrase = f'("{between.join(self.tokens)}"{"*" * self.is_prefix})'
        return Expression(f"(title:{phrase})" if self.field is Field.TITLE else phrase)

    def matches(self, document: Document) -> bool:
        wanted = f" {' '.join(self.tokens)}{'' if self.is_prefix else ' '}"
        if not self.is_in_text:
            return wanted in document.fact_tokens
        return wanted in document.title_tokens or (self.field is None and wanted in document.body_tokens)

    def places(self, document: Document) -> list[str]:
        """Names the parts of the document in which it stands."""
        if not self.is_in_text:
            return [str(self.field)] * self.matches(document)
        parts = {
            "title": Document(document.title),
            "text": Document(body=document.body),
            "commentary": Document(body=document.commentary),
        }
        return [name for name, part in parts.items() if self.matches(part)]


@dataclass(frozen=True)
class Query:
    """A parsed query. One with no terms is false, and matches nothing."""

    wanted: tuple[tuple["Term | Query", ...], ...] = ()
    """An entry must match one part of each group."""
    unwanted: tuple["Term | Query", ...] = ()

    def __bool__(self) -> bool:
        return bool(self.wanted or self.unwanted)

    def matches(self, document: Document) -> bool:
        has_wanted = bool(self) and all(any(part.matches(document) for part in group) for group in self.wanted)
        return has_wanted and not any(part.matches(document) for part in self.unwanted)

    @property
    def terms(self) -> list[Term]:
        """The terms that are wanted, at any depth."""
        parts = (part for group in self.wanted for part in group)
        return [term for part in parts for term in (part.terms if isinstance(part, Query) else [part])]

    @cached_property
    def depth(self) -> int:
        parts = [*(part for group in self.wanted for part in group), *self.unwanted]
        return max((part.depth + 1 for part in parts if isinstance(part, Query)), default=0)

    @property
    def expression(self) -> "Expression":
        groups = [_any_of(part.expression for part in group) for group in self.wanted]
        return _all_of([*groups, *(~part.expression for part in self.unwanted)])

    @property
    def key(self) -> str:
        """Identifies the query, however it is spelled. Bookmarks are stored under it, so it may never change."""
        if self.wanted:
            return str(self.expression)
        return f"() NOT {_any_of(part.expression for part in self.unwanted)}" if self else "()"

    def loosened(self, terms: set[Term]) -> "Query":
        """Returns the query with the words of these terms free to stand anywhere."""

        def loose(part: Term | Query) -> Term | Query:
            if isinstance(part, Term):
                return replace(part, is_loose=part in terms)
            return part if part.unwanted else part.loosened(terms)

        return Query(tuple(tuple(map(loose, group)) for group in self.wanted))


@dataclass(frozen=True)
class Expression:
    """A query in FTS5's syntax, or its negation, since that syntax cannot ask for what is unwanted alone."""

    text: str
    is_inverted: bool = False

    def __invert__(self) -> "Expression":
        return Expression(self.text, not self.is_inverted)

    def __str__(self) -> str:
        return "NOT " * self.is_inverted + self.text


def _all_of(parts: Iterable[Expression]) -> Expression:
    wanted: list[str] = []
    unwanted: list[str] = []
    for part in parts:
        (unwanted if part.is_inverted else wanted).append(part.text)
    every, some = f"({' AND '.join(wanted)})", f"({' OR '.join(unwanted)})"
    if not wanted:
        return ~Expression(some)
    return Expression(f"{every} NOT {some}" if unwanted else every)


def _any_of(parts: Iterable[Expression]) -> Expression:
    return ~_all_of(~part for part in parts)


def _tokens(field: Field | None, text: str) -> list[str]:
    found = tokens(unquote(text) if field is Field.URL else text)
    return [_SIGNS[field] + token for token in found] if field in _SIGNS else found


def _spaced(field: Field | None, *texts: str) -> str:
    return f" {_BORDER.join(' '.join(_tokens(field, text)) for text in texts if text)} "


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
        """Adds a part. Outside brackets, an unwanted plain term applies to the whole query, even beside `OR`."""
        if self.is_negated and is_outermost and self.groups and isinstance(part, Term) and not part.field:
            self.unwanted.append(part)
        elif part:
            if self.operator != "OR":
                self.groups.append([])
            self.groups[-1] += [Query(unwanted=_alternatives(part))] if self.is_negated else _alternatives(part)
        self.operator, self.is_negated = "", False

    def query(self) -> Query:
        """Returns what has been read, without the brackets that change nothing."""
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
    """Parses a query.

    `OR`, `AND`, `NOT` and brackets are operators only where they can be, and words or nothing elsewhere.
    """
    if len(text) > MAX_QUERY_CHARS:
        raise BadInput(f"a query may have {MAX_QUERY_CHARS:,} characters, and this one has {len(text):,}")
    found = _PIECE.finditer(_with_groups_marked(text.translate(_PLAIN_SIGNS)))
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
    """Returns a query that any one of the words and phrases matches. Exclusions and fields still hold."""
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
