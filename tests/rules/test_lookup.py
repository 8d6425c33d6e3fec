"""Which rules apply."""

import pytest

from feedmill.model import Feed, Source
from feedmill.rules.load import read_config
from feedmill.rules.lookup import Rules

COOKIE = "id=0123456789abcdef; a=é; key=Zq7/x+Yk01/abc=="
FEED = Source("https://news.example/all.xml", "News", "Ports", ("Sea\tPorts",))


def rules(toml, **flags):
    return Rules(read_config(toml.encode(), "feedmill.toml", {"V": COOKIE}), flags)


def test_flags_win_over_rules_later_rules_over_earlier_and_rules_over_the_top():
    toml = 'min_chars = 1\n[[rule]]\nhost = "a.example"\nmin_chars = 2\n[[rule]]\nfolder = "sea"\nmin_chars = 3'
    cases = [([], "https://b.example/"), ([], "https://a.example/"), ([FEED], "https://a.example/")]
    assert [rules(toml).for_page(*case).settings.min_chars for case in cases] == [1, 2, 3]
    assert rules(toml, min_chars=4).for_page(*cases[2]).settings.min_chars == 4


@pytest.mark.parametrize(
    ("target", "url", "is_sent"),
    [
        ('host = "ledger.example"', "https://ledger.example/a", True),
        ('host = "ledger.example"', "https://WWW.ledger.example.:8443/a", True),
        ('host = "ledger.example"', "https://notledger.example/a", False),
        ('host = "ledger.example"', "https://ledger.example.evil.example/", False),
        ('host = "ledger.example"', "https://ledger.example@evil.example/", False),
        ('host = "ledger.example"', "http://ledger.example/a", False),
        ('host = "http://ledger.example"', "http://ledger.example/a", True),
        ('host = ["http://a.example", "ledger.example"]', "http://ledger.example/a", False),
        ('host = "127.0.0.2"', "http://127.0.0.2:81/a", True),
        ('host = "bücher.example"', "https://xn--bcher-kva.example/", True),
        ('feed = "https://news.example/all.xml"', "https://news.example/story", True),
        ('feed = "https://news.example/all.xml"', "https://cdn.news.example/story", False),
        ('feed = "https://news.example/all.xml"', "https://news.example:8443/story", False),
        ('feed = "https://news.example/all.xml"', "http://news.example/story", False),
        ('feed = "https://news.example/other.xml"', "https://news.example/story", False),
        ('feed = "news"', "https://news.example/story", True),
    ],
)
def test_headers_go_only_where_the_rule_says(target, url, is_sent):
    access = rules(f'[[rule]]\n{target}\nheaders = {{ Cookie = "a" }}').access([FEED])(url)
    assert access.headers == ((("Cookie", "a"),) if is_sent else ())


def test_a_feeds_headers_do_not_follow_it_to_another_host():
    moved = Feed("1", FEED.url, moved_to="https://other.example/feed")
    book = rules(f'[[rule]]\nfeed = "{FEED.url}"\nheaders = {{ Cookie = "a" }}')
    assert book.access([moved])(moved.moved_to).headers == ()


def test_strangers_get_no_headers_and_no_private_address():
    book = rules('allow_private_hosts = true\n[[rule]]\nhost = "news.example"\nheaders = { Cookie = "a" }')
    assert book.access([FEED])(FEED.url).is_trusted
    access = book.for_untrusted_urls().access([FEED])(FEED.url)
    assert (access.is_trusted, access.headers) == (False, ())


def test_a_hosts_queries_apply_to_its_feeds_and_to_items_that_link_there():
    book = rules('[[rule]]\nskip = "advert"\n[[rule]]\nhost = "ledger.example"\nskip = "sponsored"\nkeep = "trade"')
    own, other = (book.for_feed(Source(url)) for url in ("https://ledger.example/feed", FEED.url))
    assert own.queries_for("https://b.example/") == ("sponsored", "trade")
    assert other.queries_for("https://ledger.example/a") == ("sponsored", "trade")
    assert other.queries_for("https://b.example/") == ("advert", "")


def test_a_rule_that_matches_no_feed_is_known():
    book = rules('[[rule]]\nfolder = "SEA"\n[[rule]]\nfeed = "https://news.example/al.xml"\n[[rule]]\nweight = 2')
    assert [rule.label for rule in book.unused([FEED])] == [
        'rule 2 of feedmill.toml (feed = "https://news.example/al.xml")'
    ]
