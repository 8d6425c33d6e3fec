"""What we know of an entry before we read its page."""

from dataclasses import dataclass

from feedmill.model import BodySource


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
