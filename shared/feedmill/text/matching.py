"""What a query means: as an expression for the search index, and as a test of one entry in memory.

Both go by the same tokens, so they give the same answers.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from urllib.parse import unquote

from feedmill.text.folding import indexed, tokens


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
    """All that a query can ask of an entry. It is plain text."""

    title: str = ""
    body: str = ""
    author: str = ""
    categories: tuple[str, ...] = ()
    url: str = ""
    commentary: str = ""

    @property
    def columns(self) -> tuple[str, str, str]:
        """For the index: the tokens of its title, its other fields and its body."""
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


@dataclass(frozen=True)
class Query:
    """One with no terms is false, and matches nothing."""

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
        """The wanted ones."""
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
        """Equal for queries that differ only in spelling. Bookmarks are stored under it, so it may never change."""
        if self.wanted:
            return str(self.expression)
        return f"() NOT {_any_of(part.expression for part in self.unwanted)}" if self else "()"

    def loosened(self, terms: set[Term]) -> "Query":
        """It matches all that this one does, and more."""

        def loose(part: Term | Query) -> Term | Query:
            if isinstance(part, Term):
                return replace(part, is_loose=part in terms)
            return part if part.unwanted else part.loosened(terms)

        return Query(tuple(tuple(map(loose, group)) for group in self.wanted))


@dataclass(frozen=True)
class Expression:
    """What matches a text in FTS5's syntax, or all else: that syntax cannot ask for what is unwanted alone."""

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
