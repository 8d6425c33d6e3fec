"""Work for a worker. The parsers are too heavy to load in the process that only hands it out."""

from typing import TYPE_CHECKING

from feedmill.feeds.kinds.news import News, Visit
from feedmill.model import Reply

if TYPE_CHECKING:
    from feedmill.feeds.kinds.sitemap import Survey


def read_news(reply: Reply, visit: Visit) -> "News | Survey":
    from feedmill.feeds import replies

    return replies.read_news(reply, visit)


def read_snapshot(reply: Reply, visit: Visit) -> "News | Survey":
    from feedmill.feeds import replies

    return replies.read_snapshot(reply, visit)
