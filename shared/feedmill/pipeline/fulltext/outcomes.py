"""What became of each entry, and how many there were of each kind."""

import threading
from collections import Counter
from dataclasses import dataclass

from feedmill.model import Article, Attempt, Failure, State

_FAILED = (State.FAILED_NEW, State.FAILED_UPDATED)


@dataclass(frozen=True)
class Outcome:
    entry_id: str
    attempt: Attempt
    state: State
    is_taken_back: bool = False
    """This was no try: the text from an earlier one has turned out to be a wall."""

    @property
    def is_waiting(self) -> bool:
        """Its site wants us to come back later, which is no failure."""
        result = self.attempt.result
        return isinstance(result, Failure) and result.wait_until is not None and not result.is_unreachable


class Tally:
    """Counts each entry once. Safe to share between threads."""

    def __init__(self) -> None:
        self._settled: Counter[State] = Counter()
        self._unconfirmed: dict[str, State] = {}  # These texts may yet be taken back.
        self._lock = threading.Lock()
        self.waiting = 0

    def add(self, outcome: Outcome) -> None:
        state, result = outcome.state, outcome.attempt.result
        with self._lock:
            if outcome.is_taken_back and self._unconfirmed.pop(outcome.entry_id, None) is State.READY_NEW:
                state = State.FAILED_NEW if state in _FAILED else State.READY_NEW
            if isinstance(result, Article) and not result.is_confirmed:
                self._unconfirmed[outcome.entry_id] = state
            else:
                self._settled[state] += 1
            self.waiting += outcome.is_waiting and state in _FAILED

    @property
    def states(self) -> Counter[State]:
        """The row of an entry that waits is a failed one."""
        with self._lock:
            return self._settled + Counter(self._unconfirmed.values())

    @property
    def ready(self) -> int:
        """With a text that they did not have before."""
        return self.states[State.READY_NEW] + self.states[State.READY_UPDATED]

    @property
    def failed(self) -> int:
        return sum(self.states[state] for state in _FAILED) - self.waiting
