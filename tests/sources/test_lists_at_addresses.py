import json

import pytest

from feedmill.feeds.kinds.list_as_source import is_list
from feedmill.model import Reply
from support.command import column
from support.sites import Answer
from support.sources import post, stored_numbers
from support.writing import item, rss


def feed(site, number):
    return site.put(f"/f{number}", rss(item(f"Report on matter {number}", post(site, number))))


def opml(*urls):
    outlines = "".join(f'<outline text="Feed {n}" xmlUrl="{url}"/>' for n, url in enumerate(urls))
    return Answer(f'<?xml version="1.0"?><opml><head><title>Mine</title></head><body>{outlines}</body></opml>')


def active(side):
    return [each.url for each in side.feeds() if each.is_active]


def test_a_list_gives_way_to_its_feeds_on_both_sides(side, site):
    url = site.put("/roll", opml(feed(site, 1)))
    for _ in range(2):
        side.run(url)
        assert (active(side), list(side.texts())) == ([site.url("/f1")], ["Report on matter 1"])


@pytest.mark.parametrize(("path", "requests"), [("/roll.opml", 1), ("/roll", 0)])
def test_feeds_add_reads_a_list_or_leaves_it_to_the_first_poll_on_both_sides(side, site, path, requests):
    side("feeds", "add", site.put(path, opml(feed(site, 1))))
    assert len(site.requests) == requests
    side.run()
    assert (active(side), list(side.texts())) == ([site.url("/f1")], ["Report on matter 1"])


def test_a_listed_feed_on_another_host_meets_the_guard_until_the_user_names_it(feedmill, site, new_site):
    other = new_site()
    url = site.put("/roll", opml(feed(site, 1), feed(other, 2)))
    feedmill.run(url)
    feedmill.run("--all")
    feedmill("ingest", "--url", url)
    assert (stored_numbers(), other.requests) == ([1], [])
    feedmill.run(feed(other, 2))
    assert feedmill.run(url).manifest["feeds"][1]["http_status"] in (200, 304)
    assert stored_numbers() == [1, 2]


def test_a_snapshot_takes_a_tables_feeds_and_reports_its_bad_lines(feedmill, site):
    url = site.put("/list", Answer(f"name,url\nOne,{feed(site, 1)}\nTwo,htp:/x.example/f\n", "text/csv"))
    fault, one = json.loads(feedmill("ingest", "--feeds-file", url).out)["feeds"]
    assert ("htp:/x.example/f" in fault["error"], one["name"], one["error"]) == (True, "One", None)


def test_a_list_in_a_list_is_not_followed(feedmill, site):
    feedmill.run(site.put("/roll", opml(site.put("/inner", opml(feed(site, 1))))))
    assert "a list of feeds" in feedmill.run("--all").manifest["feeds"][0]["error"]
    assert not site.hits("/f1")


def test_a_feed_that_turns_out_a_list_says_what_to_do(feedmill, site):
    feedmill.run(url := feed(site, 1))
    site.put("/f1", opml(feed(site, 2)))
    assert "feeds add" in feedmill.run(url).manifest["feeds"][0]["error"]
    feedmill("feeds", "add", url)
    assert column("SELECT feed_url FROM feeds WHERE is_active") == [site.url("/f2")]


@pytest.mark.parametrize(
    "text",
    [
        "This feed has moved to https://a.example/feed",
        "User-agent: *\nSitemap: https://a.example/map.xml",
        '{"version":\n"https://jsonfeed.org/version/1"}',
        "<rss><channel><link>\nhttps://a.example/\n</link><title><opml></title>",
        "\n".join(f"https://a.example/story-{n}" for n in range(50)),
        "",
    ],
)
def test_other_text_with_urls_is_no_list(text):
    assert not is_list(Reply("https://a.example/x", 200, body=text.encode()), "")
