"""A name means the same feed to every command, rule and destination."""

from pathlib import Path

import pytest

from feedmill.errors import BadInput
from feedmill.model import Feed
from feedmill.rules.feed_names import FeedNames, UnknownFeed
from feedmill.rules.load import read_config
from feedmill.rules.lookup import Rules, is_for
from support.writing import publish

TIDES = Feed(
    "1", "page+https://tides.example/news", name="Marées", title="Daily Tide", moved_to="https://sea.example/n"
)
MILL = Feed("2", "https://mill.example/feed", title="Daily Mill")


def rules(toml):
    return Rules(read_config(toml.encode(), "feedmill.toml", {"V": "open-sesame"}))


@pytest.mark.parametrize(
    "name",
    [
        *("page+https://tides.example/news", "https://ann:pw@tides.example/news", "WWW.tides.example/news/"),
        *("https://sea.example/n", "MARÉES", "Mare\u0301es", " daily  tide "),
    ],
)
def test_each_name_works_for_commands_rules_and_destinations(name):
    names = FeedNames([MILL, TIDES])
    assert names.find(name) == [TIDES]
    assert names.find_one(name) == TIDES
    found = rules(f'[[rule]]\nfeed = "{name}"\nweight = 2\n[[deliver]]\nname = "a"\nto = "json://a"\nfeed = "{name}"')
    assert [found.for_feed(feed).weight for feed in (MILL, TIDES)] == [1, 2]
    assert [is_for(found.config.destinations[0], [feed]) for feed in (MILL, TIDES)] == [False, True]


@pytest.mark.parametrize("host", ["", 'host = "mill.example"'])
@pytest.mark.parametrize("secret", ['headers = { Cookie = "a" }', 'user_agent = "${V}"'])
def test_a_title_attracts_no_secret_and_the_rule_counts_as_unused(host, secret):
    found = rules(f'[[rule]]\nfeed = "Daily Mill"\n{host}\n{secret}')
    assert found.access([MILL])(MILL.url) == Rules().access([MILL])(MILL.url)
    assert len(found.unused([MILL])) == 1


@pytest.mark.parametrize("name", [MILL.url, "mill.example/feed"])
def test_a_title_cannot_pose_as_a_url(name):
    impostor = Feed("3", "https://other.example/", title=name)
    assert FeedNames([impostor, MILL]).find(name) == [MILL]
    assert rules(f'[[rule]]\nfeed = "{name}"\nweight = 2').for_feed(impostor).weight == 1


def test_where_one_feed_is_needed_a_name_beats_a_title_and_a_url_must_be_whole():
    names = FeedNames([Feed("3", "https://other.example/", title="Marées"), TIDES, MILL])
    assert names.find_one("marées") == TIDES
    with pytest.raises(UnknownFeed):
        names.find_one("https://mill.example/")
    with pytest.raises(BadInput, match="could be any of"):
        names.find_one("daily")


def test_commands_agree_on_both_sides(side, new_site):
    one, other = publish(new_site(), "tides"), publish(new_site(), "roads")
    side.run(one, other)
    calls = [("sync", "--force", "--feed"), ("backfill",), ("feeds", "remove")]
    for call in calls:
        assert "no feed has the URL, name or title 'weekly'" in side(*call, "weekly").err
    for call in [("backfill",), ("feeds", "remove", one)]:
        refused = side(*call, "harbour news")
        assert refused.code == 2
        assert one in refused.err
        assert other in refused.err
    assert all(feed.is_active for feed in side.feeds())

    Path("list.txt").write_text(one)
    assert side("feeds", "remove", "list.txt").code == 0
    assert [side(*call, "harbour news").code for call in calls] == [0, 0, 0]
    assert not any(feed.is_active for feed in side.feeds())


BY_TITLE = '[[rule]]\nfeed = "harbour news"\nskip = "title:roads"\ntext_format = "markdown"'


def test_a_rule_for_a_title_counts_from_the_first_poll(side, site):
    side.configure(BY_TITLE)
    side.run(publish(site, "tides", "roads"))
    assert {title: row.text_format for title, row in side.rows().items()} == {"Report on tides": "markdown"}


def test_a_rule_for_a_title_counts_in_a_snapshot(feedmill, site):
    Path("feedmill.toml").write_text(BY_TITLE)
    assert feedmill("ingest", "--url", publish(site, "tides", "roads"), "--days", 9999).code == 0
    (written,) = Path("rss-out").glob("*.md")
    assert "Report on tides" in written.read_text()
    assert "Report on roads" not in written.read_text()
