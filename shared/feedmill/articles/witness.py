"""What we know of an entry before we read its page."""

from dataclasses import dataclass

from feedmill.model import BodySource
from feedmill.urls import canonical, is_web_url, url_to_ask


@dataclass(frozen=True)
class Witness:
    url: str
    """The URL that we asked for."""
    title: str = ""
    summary: str = ""
    body_html: str = ""
    body_source: BodySource = BodySource.NONE
    known_text: str = ""
    """The ready text that an earlier try took from the page."""
    is_media: bool = False
    is_self_post: bool = False
    """On an aggregator, a post whose link leads back to itself."""


def page_url(canonical_url: str, url: str) -> str:
    """The canonical URL, but with a `ref` or `source` parameter, which may name the page."""
    canonical_url, url = canonical_url.strip(), url.strip()
    if not is_web_url(canonical_url):
        return url or canonical_url
    return url_to_ask(url) if canonical(url) == canonical_url else canonical_url
