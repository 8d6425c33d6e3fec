"""One test, run on a laptop and on a stack under moto."""

import contextlib
from datetime import timedelta
from pathlib import Path

import pytest

from feedmill import times
from feedmill.local.store.database import open_database
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.local.store.texts import SqliteTexts
from support.stack import deployed


class Side:
    """`where` is the flags that name it to a command."""

    def __init__(self, feedmill, monkeypatch, where):
        self.feedmill, self.where, self._monkeypatch = feedmill, where, monkeypatch

    def __call__(self, *arguments):
        return self.feedmill(*arguments, *self.where)

    def wait(self, **length):
        before = times.now
        self._monkeypatch.setattr(times, "now", lambda: before() + timedelta(**length))

    def rows(self):
        """The Content of each entry that has been tried, by its title."""
        with self.stores() as (_, texts):
            lines = list(texts.content_lines(None, 0))
            assert len({line.title for line in lines}) == len(lines), "an entry is doubled"
            return {line.title: texts.content(line.entry_id) for line in lines}

    def texts(self):
        return {title: row.text for title, row in self.rows().items()}

    def feeds(self):
        with self.stores() as (feeds, _):
            return list(feeds.feeds())


class Laptop(Side):
    def configure(self, toml):
        Path("feedmill.toml").write_text(toml)

    def run(self, *feed_urls):
        """Poll these feeds, or else those that are due, and fetch what is due."""
        done = self("run", *feed_urls)
        assert done.code in (0, 1), done.err

    def exported(self, *flags):
        """The lines of `export`."""
        return self("export", *flags).out.splitlines()

    @contextlib.contextmanager
    def stores(self):
        with open_database(Path("feedmill.db")) as db:
            yield SqliteFeeds(db), SqliteTexts(db)


class OnAws(Side):
    def __init__(self, feedmill, monkeypatch, aws):
        super().__init__(feedmill, monkeypatch, ["--stack", aws.name])
        self.aws = aws

    def configure(self, toml):
        Path("pushed.toml").write_text(toml)
        done = self("push", "--config", "pushed.toml", "--yes")
        assert done.code == 0, done.err
        self.wait(minutes=5)

    def run(self, *feed_urls):
        if feed_urls:
            self.aws.crawl(*feed_urls)
        self.aws.tick()

    def exported(self, *flags):
        assert self("pull").code == 0
        return self.feedmill("export", *flags).out.splitlines()

    @contextlib.contextmanager
    def stores(self):
        stack = self.aws.open()
        yield stack.subscriptions, stack.texts


@pytest.fixture(params=["laptop", "stack"])
def side(request, feedmill, monkeypatch):
    if request.param == "laptop":
        yield Laptop(feedmill, monkeypatch, [])
    else:
        with deployed() as aws:
            yield OnAws(feedmill, monkeypatch, aws)
