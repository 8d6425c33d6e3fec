"""Collects the runs of the block that is being read."""

from collections.abc import Callable
from functools import partial

from feedmill.text.blocks.element_roles import Sign
from feedmill.text.blocks.formulas import Form, Formula, is_tex, written_formula
from feedmill.text.blocks.inline_marks import MAX_MARK_CHARS, footnote_mark, lowered, raised, struck
from feedmill.text.blocks.model import VERBATIM, Run

_MAX_REWRITTEN_RUNS = 30
_MAX_TEX_CHARS = 5000


class LineBuilder:
    def __init__(self) -> None:
        self.chars: list[str] = []
        """The parser adds to this list by itself."""
        self.runs: list[Run] = []
        self.link: str | None = None
        self.style = ""
        self._outer: list[tuple[str | None, str]] = []
        self._struck_from: int | None = None
        self._formula: tuple[Run, Form] | None = None

    @property
    def has_words(self) -> bool:
        return bool(self.runs) or (bool(self.chars) and not "".join(self.chars[-3:]).isspace())

    def end_run(self) -> None:
        text = "".join(self.chars)
        self.chars.clear()
        if text and (self.runs or not text.isspace()):
            self.runs.append(Run(text, self.link, self.style))

    def add(self, run: Run) -> None:
        self.end_run()
        self.runs.append(run)

    def take(self) -> list[Run]:
        if self.chars:
            self.end_run()
        if self._struck_from is not None:
            self._end_strike()
            self._struck_from = 0
        runs, self.runs = self.runs, []
        return runs

    def enter(self, link: str | None, style: str) -> Callable[[], None]:
        if self.chars:
            self.end_run()
        self._outer.append((self.link, self.style))
        self.link, self.style = link, style
        return self._leave

    def _leave(self) -> None:
        if self.chars:
            self.end_run()
        self.link, self.style = self._outer.pop()

    def add_formula(self, formula: Formula) -> None:
        if not formula.tex:
            return
        self.end_run()
        run = formula.as_run(self.link)
        if self._formula and self.runs:
            earlier, form = self._formula
            gap = int(self.runs[-1].text.isspace())
            if self.runs[-1 - gap :][0] is earlier:
                if form < formula.form:
                    del self.runs[-1 - gap :]
                elif not gap:
                    self.runs.append(Run(" "))
        self.runs.append(run)
        self._formula = run, formula.form

    def strike(self) -> Callable[[], None] | None:
        if self._struck_from is not None:
            return None
        self.end_run()
        self._struck_from = len(self.runs)
        return self._end_strike

    def _end_strike(self) -> None:
        self.end_run()
        self.runs[self._struck_from :] = struck(self.runs[self._struck_from :])
        self._struck_from = None

    def rewrite(self, sign: Sign) -> Callable[[], None]:
        """Returns a function that rewrites the element's text at its end, if it is short and within one block."""
        self.end_run()
        return partial(self._rewrite, sign, self.runs, len(self.runs))

    def _rewrite(self, sign: Sign, runs: list[Run], first: int) -> None:
        self.end_run()
        if runs is not self.runs or not 0 < len(runs) - first <= _MAX_REWRITTEN_RUNS:
            return
        inner = runs[first:]
        most = _MAX_TEX_CHARS if sign is Sign.TEX else MAX_MARK_CHARS
        if sum(len(run.text) for run in inner) > _MAX_TEX_CHARS or any(run.style == VERBATIM for run in inner):
            return
        spaced = "".join([run.text for run in inner])
        if not 0 < len(text := spaced.strip()) <= most:
            return
        if sign is Sign.TEX:
            if is_tex(text, is_styled=len(inner) > 1):
                del runs[first:]
                self.add_formula(written_formula(text))
        elif (mark := self._mark(sign, " ".join(text.split()), runs[max(first - 2, 0) : first], inner)) != text:
            link = next((run.link for run in inner if run.link is not None), None)
            runs[first:] = [Run(spaced.replace(text, mark, 1), link, self.style)]

    def _mark(self, sign: Sign, text: str, earlier: list[Run], inner: list[Run]) -> str:
        before = "".join([run.text[-MAX_MARK_CHARS:] for run in earlier])
        if sign is Sign.BACKLINK:
            return text if any(map(str.isalpha, text)) or text.isdecimal() else ""
        has_own_link = any(run.link != self.link for run in inner)
        opens_a_jump = "#" in (self.link or "") and not (earlier and earlier[-1].link == self.link)
        if sign is Sign.FOOTNOTE_MARK or (sign is Sign.RAISED and (has_own_link or opens_a_jump)):
            return text if before.endswith("[") else footnote_mark(text)
        return raised(text, before) if sign is Sign.RAISED else lowered(text, before)
