"""The full-text stage: one try at an entry's text, and the row that results."""

from feedmill.pipeline.fulltext.fetcher import Fetcher
from feedmill.pipeline.fulltext.outcomes import Outcome, Tally

__all__ = ["Fetcher", "Outcome", "Tally"]
