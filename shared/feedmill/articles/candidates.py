"""The texts that an entry could get. These come back from a worker, so no parser is imported here."""

from dataclasses import dataclass
from enum import Enum, auto

from feedmill.model import Article, Content, Failure


class Extent(Enum):
    """How much of the entry the feed's text is."""

    LABEL = auto()
    """Such as "Comments"."""
    EXCERPT = auto()
    POST = auto()
    """Evidently all there is, though too short to look like an article."""
    ARTICLE = auto()


@dataclass(frozen=True)
class FeedText:
    article: Article
    extent: Extent
    is_fuller: bool = False
    """The page has only its opening, or a notice."""
    is_on_page: bool = False
    """The page has its words too."""
    is_remark: bool = False
    """Apart from what it quotes, it says what the page does not."""


@dataclass(frozen=True)
class NextPage:
    url: str
    is_sure: bool
    """Its address says so. If not, it may be the next post."""


@dataclass(frozen=True)
class Survey:
    """What one reply holds, and where it leads."""

    result: Article | Failure
    refresh: str | None = None
    followed: str | None = None
    """The link that the rule `follow` names."""
    next_page: NextPage | None = None
    short_text: str = ""
    """The page's text, if all that is wrong with it is its length."""


@dataclass(frozen=True)
class Candidates:
    """Each is None if there is no such thing, or we did not look."""

    transcript: Article | Failure | None = None
    page: Article | Failure | None = None
    feed: FeedText | None = None
    stored: Content | None = None
    is_elsewhere: bool = False
    """The page is not on the feed's own site."""
    was_followed: bool = False
