"""Turns clicks on a page's blocks into a rule's `select` and `drop`. It parses pages, so it runs in a worker."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from feedmill.articles.html.explain import ExplainedBlock, explain
from feedmill.articles.model import FeedHints
from feedmill.articles.read import PageKind, kind_of, read_reply
from feedmill.model import Article, Failure, Reply
from feedmill.rules.values import PageRules

_PHRASE = re.compile(r"\w[\w ,]{,48}\w\b|\w+")
_LEAST_PHRASE_CHARS = 20
_MOST_UNDONE = 12


@dataclass(frozen=True)
class Preview:
    select: tuple[str, ...]
    drop: tuple[str, ...]
    blocks: list[ExplainedBlock]
    result: Article | Failure
    has_missed: bool
    """No selector that we tried does what the click asked for."""


def preview(
    reply: Reply, hints: FeedHints, rules: PageRules, select: tuple[str, ...], drop: tuple[str, ...], click: int | None
) -> Preview:
    """Reads the page by a draft rule, after a click on the block with that index."""
    kind, source = kind_of(reply)
    draft = _RuleDraft(source if kind is PageKind.HTML else "", hints, rules, select, drop)
    blocks, clicked = draft.blocks(), None
    if click is not None and click < len(blocks):
        clicked = blocks[click]
        for each in (_dropping if clicked.is_kept else _keeping)(draft, clicked, blocks):
            if _does_it(clicked, blocks, after := each.blocks()):
                draft, blocks, clicked = each, after, None
                break
    return Preview(draft.select, draft.drop, blocks, read_reply(reply, hints, draft.rules).result, clicked is not None)


@dataclass(frozen=True)
class _RuleDraft:
    source: str
    hints: FeedHints
    base: PageRules
    select: tuple[str, ...]
    drop: tuple[str, ...]

    @property
    def rules(self) -> PageRules:
        return replace(self.base, select=", ".join(self.select) or None, drop=self.drop)

    def blocks(self) -> list[ExplainedBlock]:
        return explain(self.source, self.hints, self.rules) if self.source else []

    def adding(self, select: Iterable[str] = (), drop: Iterable[str] = ()) -> "_RuleDraft":
        return replace(
            self, select=tuple(dict.fromkeys([*self.select, *select])), drop=tuple(dict.fromkeys([*self.drop, *drop]))
        )

    def without(self, selector: str) -> "_RuleDraft":
        select, drop = (tuple(each for each in part if each != selector) for part in (self.select, self.drop))
        return replace(self, select=select, drop=drop)


def _does_it(clicked: ExplainedBlock, before: list[ExplainedBlock], after: list[ExplainedBlock]) -> bool:
    """Whether the block has changed sides, and the blocks of other kinds that were kept still mostly are."""
    others = [each for each in before if each.is_kept and each.selector != clicked.selector]
    kept = {each.text for each in after if each.is_kept}
    lost = sum(len(each.text) for each in others if each.text not in kept)
    is_turned = replace(clicked, is_kept=not clicked.is_kept) in after
    return is_turned and lost <= (sum(len(each.text) for each in others) / 2 if clicked.is_kept else 0)


def _dropping(draft: _RuleDraft, block: ExplainedBlock, blocks: list[ExplainedBlock]) -> Iterable[_RuleDraft]:
    """Yields the drafts that may drop a block, the simplest first."""
    kept = [each for each in blocks if each.is_kept]
    beside = [each for each in kept if _container(each.selector) == _container(block.selector) and each != block]
    # A selector that fits the article's own paragraphs or lists would drop those on the site's other pages too.
    is_of_the_body = sum(len(each.text) for each in beside) > sum(len(each.text) for each in kept) / 4
    selector = _by_its_words(block, draft.source) if is_of_the_body else block.selector
    if selector in draft.select and draft.select[1:]:
        yield draft.without(selector)
    yield draft.adding(drop=[selector])
    yield draft.adding(_exactly(kept) if not draft.select else (), [selector])


def _keeping(draft: _RuleDraft, block: ExplainedBlock, blocks: list[ExplainedBlock]) -> Iterable[_RuleDraft]:
    """Yields the drafts that may keep a block. Keeping takes a `select`, which must name the rest of the text too."""
    for selector in sorted(draft.drop, key=lambda each: not each.startswith(block.selector))[:_MOST_UNDONE]:
        yield draft.without(selector)
    draft, kept = draft.without(block.selector), [each for each in blocks if each.is_kept and not draft.select]
    # Whole containers, so that a list or a table on another page is not lost. What else they hold here stays out.
    wide = draft.adding([*(_container(each.selector) for each in kept), block.selector])
    wanted = [each for each in blocks if each.is_kept or each.selector == block.selector]
    texts, selectors = {each.text for each in wanted}, _exactly(wanted)
    strays = [each for each in wide.blocks() if each.is_kept and each.text not in texts]
    unwanted = [_by_its_words(it, draft.source) if it.selector in selectors else it.selector for it in strays]
    yield wide.adding(drop=unwanted)
    yield draft.adding([*_exactly(kept), block.selector])


def _exactly(blocks: list[ExplainedBlock]) -> list[str]:
    return [block.selector for block in blocks]


def _container(selector: str) -> str:
    return selector if selector.startswith(("body", "html")) else selector.split()[0]


def _by_its_words(block: ExplainedBlock, source: str) -> str:
    """Narrows a block's selector by a phrase of it, or by its longest words if the markup breaks up each phrase."""
    least = min(len(block.text) // 2, _LEAST_PHRASE_CHARS)
    phrases = [each for each in _PHRASE.findall(block.text) if len(each) >= least and each in source]
    words = phrases[:1] or sorted(re.findall(r"\w{1,50}", block.text), key=len)[-4:]
    return block.selector + "".join(f":contains('{each}')" for each in words)
