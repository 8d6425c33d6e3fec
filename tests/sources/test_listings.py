import pytest

from support.command import column, titles_in
from support.sites import Answer, redirect
from support.sources import listing, stored_numbers


def put(site, *arguments, **options):
    return "page+" + site.put("/news", listing(site, *arguments, **options))


def test_a_listing_page_is_a_source_like_any_other_on_both_sides(side, site):
    side.run(put(site, [2, 3]))
    side.run(put(site, [1, 2]))
    assert sorted(title for title, text in side.texts().items() if text) == [f"Report on matter {n}" for n in (1, 2, 3)]


def test_the_first_crawl_takes_the_top_of_the_page_in_its_order(feedmill, site):
    done = feedmill.run(put(site, [7, 2, 9, 4]), "--max-items-per-feed", 3)
    assert titles_in(done.markdown()) == [f"Report on matter {n}" for n in (7, 2, 9)]
    assert done.json["items_left"] == 1


def test_a_busy_page_gives_all_its_news(feedmill, site):
    feedmill.run(put(site, [30, 31]))
    feedmill.run(put(site, range(22, 31)), "--max-items-per-feed", 2)
    assert stored_numbers() == list(range(22, 32))


def test_news_below_a_pinned_story_or_at_the_pages_end_is_news(feedmill, site):
    feedmill.run(put(site, [99, *range(20, 28)]), "--max-items-per-feed", 1)
    feedmill.run(put(site, [99, *range(10, 18)]))
    feedmill.run(put(site, [99, *range(10, 19)]))
    assert feedmill.run(put(site, [99, *range(10, 19), *range(40, 90)])).json["items_left"] == 50
    assert stored_numbers() == [*range(10, 19), 99]


@pytest.mark.parametrize(
    "later",
    [range(1, 20), range(10, 30), [1, *range(10, 30)], [10, 3, 11, 12, 1, 13, 14, 15, 2, *range(16, 24)]],
    ids=["grown at its end", "turned over", "pinned", "shuffled"],
)
def test_unseen_stories_are_news_in_any_order(feedmill, site, later):
    feedmill.run(put(site, [1, 2, 3]))
    feedmill.run(put(site, later), "--max-items-per-feed", 3)
    assert stored_numbers() == sorted({1, 2, 3, *later})


def test_a_redesign_that_shows_the_archive_gives_only_its_news(feedmill, site):
    feedmill.run(put(site, [2, 3]))
    feedmill.run(put(site, [1, 2, *range(10, 40), 3, *range(40, 60)], card="tile"))
    assert stored_numbers() == [1, 2, 3]


def test_a_redesign_that_changes_every_address_gives_only_its_news(feedmill, site):
    feedmill.run(url := put(site, [2, 3, 4]))
    site.put("/news", listing(site, [1, 2, 3, 4]).replace("/posts/story-", "/articles/report-"))
    feedmill.run(url)
    assert stored_numbers() == [1, 2, 3, 4]


def test_a_redesign_with_nothing_known_on_it_is_a_first_crawl_again(feedmill, site):
    feedmill.run(put(site, [1]))
    feedmill.run(put(site, range(10, 40), card="tile"), "--max-items-per-feed", 2)
    assert stored_numbers() == [1, 10, 11]


def test_a_links_rule_overrules_the_guess_though_the_page_is_unchanged(feedmill, site, tmp_path):
    page = Answer(listing(site, [1]), headers={"ETag": '"1"'})
    site.put("/news", lambda request: Answer(status=304) if request.headers["If-None-Match"] else page)
    feedmill.run(url := "page+" + site.url("/news"))
    (tmp_path / "feedmill.toml").write_text(f'[[rule]]\nfeed = "{url}"\nlinks = ".sidebar h3"')
    feedmill.run(url)
    urls = column("SELECT url FROM entries ORDER BY id")
    assert urls == [site.url("/posts/story-1"), site.url("/posts/all-time-favourite")]
    assert feedmill.run(url).manifest["feeds"][0]["http_status"] == 304


def test_a_page_that_stops_giving_links_shows_in_status_and_forgets_nothing(feedmill, site):
    feedmill.run(put(site, [1, 2, 3]), "--max-items-per-feed", 1)
    feedmill.run(put(site, []))
    assert "no story links" in feedmill("status").out
    assert feedmill.run(put(site, [1, 2, 3])).json["items_new"] == 0


def test_robots_txt_applies_to_a_listing_page(feedmill, site):
    site.put("/robots.txt", Answer("User-agent: *\nDisallow: /news", "text/plain"))
    assert feedmill.run(put(site, [1])).manifest["feeds"][0]["error"].startswith("RobotsDisallowed")
    assert not site.hits("/news")


def test_a_listing_page_that_moves_stays_one(feedmill, site):
    put(site, [1])
    feedmill.run("page+" + site.put("/old", redirect("/news", 301)))
    assert column("SELECT moved_to FROM feed_state") == [put(site, [2, 1])]
    feedmill.run()
    assert stored_numbers() == [1, 2]
