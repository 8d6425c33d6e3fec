import itertools
from datetime import timedelta

import pytest

from feedmill import times
from support.command import sql
from support.old_tools import old_content, old_database, old_entry
from support.writing import paragraphs


class Shelf:
    """A database that is written to as the old tools write, whether or not feedmill has opened it yet."""

    def __init__(self, feedmill):
        self._feedmill = feedmill
        self._numbers = itertools.count(1)
        old_database("https://harbour.example/feed")
        sql("UPDATE feeds SET feed_title = 'Harbour'")

    def add(self, title, text="", *, feed="Harbour", hours_ago=0, url=None, summary=None):
        """An empty text is made up. None means that the page failed."""
        url = url or f"https://{feed.split()[0].lower()}.example/{next(self._numbers)}"
        entry_id = old_entry(title, url, summary=summary)
        sql(
            "UPDATE entries SET first_feed_id = ?1, last_feed_id = ?1, first_seen_at = ?2 WHERE id = ?3",
            *(self.feed(feed), self.stamp(hours_ago), entry_id),
        )
        self.set_text(entry_id, "\n\n".join(paragraphs(url, 8)) if text == "" else text, hours_ago)
        return entry_id

    def set_text(self, entry_id, text, hours_ago=0):
        old_content(entry_id, text, retry_count=text is None, at=self.stamp(hours_ago))

    def feed(self, title):
        found = sql("SELECT id FROM feeds WHERE feed_title = ?", title) or sql(
            "INSERT INTO feeds (feed_url, feed_title, created_at, updated_at) VALUES (?, ?, '', '')",
            *(f"https://{title.replace(' ', '-').lower()}.example/feed", title),
        )
        return found[0]["id"]

    def stamp(self, hours_ago):
        return times.stamp(times.now() - timedelta(hours=hours_ago))

    def found(self, *arguments):
        """The titles that a search finds, best first."""
        done = self._feedmill("search", "--json", *arguments)
        assert done.code == 0, done.err
        return [hit["title"] for hit in done.json]


@pytest.fixture
def shelf(feedmill):
    return Shelf(feedmill)
