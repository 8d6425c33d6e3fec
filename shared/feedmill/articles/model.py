"""The records that reading a page takes and returns. They cross to a worker, so no parser is imported here."""

from dataclasses import dataclass
from enum import Enum, auto
from http import HTTPStatus

from feedmill.model import Article, BodySource, Extractor, Failure, FailureKind, Reply, TextRow
from feedmill.urls import canonical, is_web_url, url_to_ask

_WALLS = {"login_wall": FailureKind.LOCKED, "not_found": FailureKind.ABSENT}
_STATUSES: dict[int, FailureKind] = {
    HTTPStatus.UNAUTHORIZED: FailureKind.LOCKED,
    HTTPStatus.PAYMENT_REQUIRED: FailureKind.LOCKED,
    HTTPStatus.NOT_FOUND: FailureKind.ABSENT,
    HTTPStatus.REQUEST_TIMEOUT: FailureKind.TEMPORARY,
    HTTPStatus.TOO_EARLY: FailureKind.TEMPORARY,
    HTTPStatus.TOO_MANY_REQUESTS: FailureKind.TEMPORARY,
}
_MEDIA_TYPES = ("audio/", "image/", "video/")


@dataclass(frozen=True)
class FeedHints:
    url: str
    """The URL that we asked for."""
    title: str = ""
    summary: str = ""
    body_html: str = ""
    body_source: BodySource = BodySource.NONE
    known_text: str = ""
    """The ready text that an earlier try took from this source."""
    is_media: bool = False
    is_self_post: bool = False
    """On an aggregator, a post whose link leads back to itself."""
    known_page_count: int = 1
    """Of `known_text`."""
    is_title_a_guess: bool = False
    has_author: bool = False
    has_date: bool = False


def page_url(canonical_url: str, url: str) -> str:
    """Returns the URL to fetch: the canonical one, but with a `ref` or `source` parameter, which may name the page."""
    canonical_url, url = canonical_url.strip(), url.strip()
    if not is_web_url(canonical_url):
        return url or canonical_url
    return url_to_ask(url) if canonical(url) == canonical_url else canonical_url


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
class PageReading:
    """What one reply holds, and where it leads."""

    result: Article | Failure
    """The verdict on the text, as if no page followed."""
    refresh: str | None = None
    followed: str | None = None
    """The link that the rule `follow` names."""
    next_page: NextPage | None = None
    first_page: Article | None = None
    """The text so far, however short, if the article goes on at `next_page`."""
    short_text: str = ""
    """The page's text, if all that is wrong with it is its length."""


@dataclass(frozen=True)
class Candidates:
    """The texts that an entry could get. Each is None if there is no such thing, or we did not look."""

    transcript: Article | Failure | None = None
    page: Article | Failure | None = None
    feed: FeedText | None = None
    stored: TextRow | None = None
    is_elsewhere: bool = False
    """The page is not on the feed's own site."""
    was_followed: bool = False
    final_url: str | None = None


def wrong_page(cause: str, extractor: Extractor = Extractor.NONE, notice: str | None = None) -> Failure:
    """Makes the failure for a page that is not the entry's article. `cause` is a `WallKind`."""
    return Failure(f"wrong_page:{cause}", extractor, notice=notice, kind=_WALLS.get(cause))


def http_error(reply: Reply) -> Failure:
    kind = FailureKind.TEMPORARY if reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR else _STATUSES.get(reply.status)
    return Failure(f"http_error:{reply.status}", wait_until=reply.paused_until, kind=kind)


def unsupported(content_type: str) -> Failure:
    kind = FailureKind.MEDIA if content_type.startswith(_MEDIA_TYPES) else None
    return Failure(f"unsupported_content_type:{content_type}", kind=kind)
