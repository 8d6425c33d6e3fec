"""Finds the passages that best answer a question.

FTS5 ranks the passages by BM25 over stems. The best of them are read, scored more closely, and picked for variety.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from feedmill.errors import BadInput, Note, ignore_note
from feedmill.local.store.database import Database
from feedmill.local.store.records import read_records
from feedmill.reading.bookmarks import passing_unmoved
from feedmill.reading.filters import Condition, Filters
from feedmill.reading.passages import Passage, passages_of
from feedmill.reading.search.index import PASSAGES_PER_DOCUMENT, catch_up_passages
from feedmill.reading.search.stems import terms_of, words_of
from feedmill.settings import CHARS_PER_TOKEN, MAX_QUERY_CHARS, MAX_RANKED_MATCHES, require_at_least
from feedmill.text.folding import tokens
from feedmill.text.markdown_stripping import without_markup
from feedmill.text.passages import SENTENCE_END

# Scoring costs time for every row, so only those with one of the rarer terms are scored.
_MOST_ROWS = 8000
_LEAST_ROWS = 200
# In a large index, a term that more of the passages have adds little to a score and much to its cost.
_COMMON_SHARE = 0.1
_MOST_TERMS = 100
_CANDIDATES = 20
_MOST_READINGS = 10
_FRAGMENT_CHARS = 4
_ENTRY_WEIGHT = 0.5
_FRAGMENT_WEIGHT = 0.5
# After so many passages an entry gives way, so that an answer has several sources.
_FROM_ONE_ENTRY = 3
_COPY_SHARE = 0.6


@dataclass(frozen=True)
class _RankedPassage:
    passage: Passage
    score: float
    sentences: frozenset[str]
    best_sentence: str

    def is_mostly_in(self, told: set[str]) -> bool:
        return sum(map(len, self.sentences & told)) > _COPY_SHARE * sum(map(len, self.sentences))


def best_passages(
    db: Database, question: str, filters: Filters, limit: int, max_tokens: int | None = None, note: Note = ignore_note
) -> list[Passage]:
    """Returns the best passages that fit in the budget, best first. A limit of 0 means all."""
    require_at_least(0, limit=limit)
    require_at_least(1, max_tokens=max_tokens)
    if len(question) > MAX_QUERY_CHARS:
        raise BadInput(f"a question may have {MAX_QUERY_CHARS:,} characters, and this one has {len(question):,}")
    catch_up_passages(db, note)
    limit, where = limit or MAX_RANKED_MATCHES, passing_unmoved(db, filters)

    # The question's language is unknown, so it is stemmed for each that the texts have.
    languages = [each or "" for (each,) in db.rows("SELECT DISTINCT language FROM search_documents")]
    terms = {word: " ".join(terms_of(word, each) for each in languages).split() for word in words_of(question)}
    ((total,),) = db.rows("SELECT passages FROM search_passages_state")
    counts = {term: _count(db, term, total) for term in sorted(set().union(*terms.values()))}
    weights = {word: _rarity(max(map(counts.__getitem__, found), default=0), total) for word, found in terms.items()}

    candidates = _candidates(db, _ranked(db, counts, total, where), _fragments(weights), limit)
    room = math.inf if max_tokens is None else max_tokens * CHARS_PER_TOKEN
    chosen: list[Passage] = []
    for passage in (offered := _varied(candidates, limit)):
        if len(chosen) < limit and (chars := len(passage.markdown)) <= room:
            chosen.append(passage)
            room -= chars
    if offered and not chosen:
        least = math.ceil(min(len(each.markdown) for each in offered) / CHARS_PER_TOKEN)
        raise BadInput(f"no passage fits in a budget of {max_tokens:,} tokens; the shortest needs {least:,}")
    return chosen


def _count(db: Database, term: str, total: int) -> float:
    """Counts the passages with a term. For a common one, it judges by how soon enough of them are found."""
    ((count, share_read),) = db.rows(
        f"""SELECT count(*),
            1.0 * max(rowid) / {PASSAGES_PER_DOCUMENT} / (SELECT last_document FROM search_passages_state)
        FROM (SELECT rowid FROM search_passages WHERE search_passages MATCH ? LIMIT ?)""",
        [f'"{term}"', _MOST_ROWS],
    )
    return float(min(count / share_read, total) if count == _MOST_ROWS else count)


def _rarity(count: float, total: int) -> float:
    return math.log(1 + max(0, total - count + 0.5) / (count + 0.5))


def _ranked(db: Database, counts: dict[str, float], total: int, where: Condition) -> list[tuple[float, int, int]]:
    """Returns the BM25 score, rowid and entry of the best passages, of any age."""
    terms = sorted(filter(counts.__getitem__, counts), key=counts.__getitem__)[:_MOST_TERMS]
    terms = [each for each in terms if counts[each] <= max(_MOST_ROWS, total * _COMMON_SHARE)] or terms[:1]
    sums = accumulate(map(counts.__getitem__, terms))
    split = sum(rows <= _MOST_ROWS or rows - counts[term] < _LEAST_ROWS for term, rows in zip(terms, sums, strict=True))
    rare, others = (" OR ".join(f'"{term}"' for term in part) for part in (terms[:split], terms[split:]))

    def scored(expression: str) -> list[tuple[float, int, int]]:
        rows = db.rows(
            f"""SELECT -bm25(search_passages), search_passages.rowid, entry_id FROM search_passages
            CROSS JOIN search_documents ON document = search_passages.rowid / {PASSAGES_PER_DOCUMENT}
            WHERE search_passages MATCH ? AND {where.sql} ORDER BY 1 DESC, 2 DESC LIMIT ?""",
            [expression, *where.parameters, MAX_RANKED_MATCHES],
        )
        return [(score, rowid, entry_id) for score, rowid, entry_id in rows]

    if not others:
        return scored(rare) if rare else []
    # FTS5 cannot ask for a term that only adds to the score, so we ask with the others and without them.
    found = sorted(scored(f"({rare}) AND ({others})") + scored(f"({rare}) NOT ({others})"), reverse=True)
    return found if len(found) >= _CANDIDATES else scored(f"{rare} OR {others}")  # The filters may have left few.


def _fragments(weights: dict[str, float]) -> dict[str, float]:
    """Shares out each word's weight among its runs of letters, which also find it in compounds and other spellings."""
    fragments: dict[str, float] = {}
    for word, weight in weights.items():
        folded = _folded(word)
        folded += " " * (len(folded) <= _FRAGMENT_CHARS)
        size = _FRAGMENT_CHARS if folded.count(" ") == 1 else len(folded)
        runs = [folded[start : start + size] for start in range(len(folded) - size + 1)]
        for run in runs:
            fragments[run] = fragments.get(run, 0) + weight / len(runs)
    return fragments


def _folded(text: str) -> str:
    return " " + " ".join(tokens(text))


def _candidates(
    db: Database, ranked: Iterable[tuple[float, int, int]], fragments: dict[str, float], limit: int
) -> Iterator[_RankedPassage]:
    """Reads the best passages. One gains if its entry is on the subject, and if a sentence is near the question."""

    @lru_cache(maxsize=_CANDIDATES)
    def passages(entry_id: int) -> list[Passage]:
        return [passage for record in read_records(db, [entry_id]) for passage in passages_of(record)]

    def weight_in(text: str) -> float:
        return sum(weight for fragment, weight in fragments.items() if fragment in text)

    best_of_entry: dict[int, float] = {}
    from_entry: Counter[int] = Counter()
    seen: set[str] = set()
    read = unlike = 0
    for score, rowid, entry_id in ranked:
        # Reading takes most of the time, so it goes on only while copies or one entry leave too few to choose from.
        if read >= (_CANDIDATES + limit) * (1 if unlike >= limit else _MOST_READINGS):
            return
        from_entry[entry_id] += 1
        place = rowid % PASSAGES_PER_DOCUMENT
        if from_entry[entry_id] > max(limit, _CANDIDATES // 2) or place >= len(passages(entry_id)):
            continue
        passage = passages(entry_id)[place]
        sentences = [f"{_folded(each)} " for each in SENTENCE_END.split(without_markup(passage.text))]
        best = max(sentences, key=weight_in)
        closeness = _FRAGMENT_WEIGHT * (weight_in(best) + weight_in("".join(sentences)))
        subject = _ENTRY_WEIGHT * best_of_entry.setdefault(entry_id, score)
        total = 0 if _is_only_a_heading(passage) else score + subject + closeness
        yield (candidate := _RankedPassage(passage, total, frozenset(sentences), best))
        read += 1
        unlike += from_entry[entry_id] <= _share_of_one_entry(limit) and not candidate.is_mostly_in(seen)
        seen.update(sentences)


def _is_only_a_heading(passage: Passage) -> bool:
    """Whether it says nothing below its heading or title. BM25 favours such a passage, which answers nothing."""
    last_line = passage.text.rpartition("\n")[2]
    return passage.heading in (last_line, without_markup(last_line)) or passage.text == passage.title


def _share_of_one_entry(limit: int) -> int:
    return max(1, min(max(_FROM_ONE_ENTRY, limit // 3), limit - 1))


def _varied(candidates: Iterable[_RankedPassage], limit: int) -> list[Passage]:
    """Orders passages by score, without copies. Those past an entry's share, or with little new, come last."""
    first: list[Passage] = []
    last: list[Passage] = []
    from_entry: Counter[int] = Counter()
    told: set[str] = set()
    for each in sorted(candidates, key=lambda each: -each.score):
        is_copy = each.is_mostly_in(told)
        if not (is_copy and each.best_sentence in told):
            from_entry[each.passage.id] += 1
            is_over = from_entry[each.passage.id] > _share_of_one_entry(limit)
            (last if is_copy or is_over else first).append(each.passage)
            told |= each.sentences
    return first + last
