"""What reading a feed gives, whatever its format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from feedmill.feeds.parsing.bounds import bounded
from feedmill.model import Heading, Item
from feedmill.settings import MAX_FEED_ITEMS

TOO_MANY_ITEMS = f"only the first {MAX_FEED_ITEMS:,} items were read"


@dataclass(frozen=True)
class ParsedFeed:
    feed_type: str | None = None
    """feedparser's name for the format, or `json1` or `json11`."""
    malformed: str | None = None
    """What is wrong with it, in one line. A malformed feed may still have items."""
    is_html: bool = False
    is_cut_off: bool = False
    """The reply ends before the feed does."""
    has_half_an_item: bool = False
    """The reply ends before its last item has given its guid, link and title whole."""
    title: str = ""
    site_url: str = ""
    ttl_seconds: int = 0
    older_url: str = ""
    """The page of the feed that holds the items before these."""
    is_wordpress: bool = False
    """Its generator says so. Such a feed has older pages too, but does not link to them."""
    headings: tuple[Heading, ...] = ()
    """One for each item, in the feed's order."""
    read_item: Callable[[int, Heading], Item] = field(
        default=lambda _, heading: Item(heading), repr=False, compare=False
    )
    body_digest: Callable[[int], str] = field(default=lambda _: "", repr=False, compare=False)
    """A hash of the body of the item at a place, far quicker than reading it. Empty if it has none."""

    def items(self, places: Sequence[int]) -> list[Item]:
        """Read the items at these places in `headings` whole. The others cost nothing."""
        return [bounded(self.read_item(place, self.headings[place])) for place in places]
