import json
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from feedmill.deliveries.triggers import messages_for_try
from feedmill.feeds.identity import as_another_entry, heading_key
from feedmill.feeds.memory import FeedMemory
from feedmill.local.store.database import open_database
from feedmill.local.store.entries import forget_entries
from feedmill.pipeline.fulltext import fetcher
from feedmill.pipeline.poll.poller import Poller
from support.command import column
from support.sites import Answer
from support.sources import days_ago, index, listing, post, posts, stored_numbers, urlset
from support.writing import item, page, rss

WORDPRESS = "<generator>https://wordpress.org/?v=6.5</generator>"


def feed_page(site, numbers, channel=""):
    return rss(*(item(f"Report on matter {n}", post(site, n), age=24 * n) for n in numbers), channel=channel)


def subscribed(feedmill, url):
    feedmill.run(url, "--max-items-per-feed", 1)
    return url


def atom_link(relation):
    return f'<atom:link xmlns:atom="http://www.w3.org/2005/Atom" rel="{relation}" href="/older"/>'


def test_the_past_is_fetched_and_exported_once_and_the_news_stays_news_on_both_sides(side, site):
    side.run(url := site.put("/f", feed_page(site, [2], atom_link("next"))))
    site.put("/older", feed_page(site, [3]))
    site.put("/sitemap.xml", urlset(posts(site, [1, 2, 3, 4])))
    site.put("/f", feed_page(site, [1, 2], atom_link("next")))
    first, second = (side("backfill", url, "--json").json for _ in range(2))
    assert (first["entries_new"], first["news"], second["entries_new"]) == (2, 1, 0)
    side.run(url)
    assert [len(site.hits(f"/posts/story-{n}")) for n in (1, 2, 3, 4)] == [1, 1, 1, 1]
    assert len(side.exported()) == 4
    digest = side.feedmill("digest", "--since", "30d").out
    assert [f"Report on matter {n}" in digest for n in (1, 2, 3, 4)] == [True, True, False, False]


def test_a_first_crawl_names_the_command_that_fetches_what_it_left(feedmill, site):
    url = site.put("/f", feed_page(site, [1, 2, 3]))
    assert f"2 older entries; `feedmill backfill {url}`" in feedmill("run", url, "--max-items-per-feed", 1).out
    assert feedmill("backfill", url).out.splitlines() == [
        "Entries   2 older entries stored",
        "Text      2 ready, 0 failed",
    ]


@pytest.mark.parametrize("channel", [atom_link("prev-archive"), atom_link("next"), WORDPRESS])
def test_older_pages_are_followed_to_their_end_even_in_a_circle(feedmill, site, channel):
    for path in ("/older", "/f?paged=2"):
        site.put(path, feed_page(site, [3, 4], channel))
    done = feedmill("backfill", subscribed(feedmill, site.put("/f", feed_page(site, [1, 2], channel))))
    assert (done.code, "not read" in done.err, stored_numbers()) == (0, False, [1, 2, 3, 4])


def test_a_json_feeds_next_url_is_followed(feedmill, site):
    def put(path, number, **more):
        items = [{"id": str(number), "url": post(site, number)}]
        return site.put(path, Answer(json.dumps({"version": "https://jsonfeed.org/version/1", "items": items, **more})))

    feedmill("backfill", subscribed(feedmill, put("/f", 1, next_url=put("/2", 2))))
    assert stored_numbers() == [1, 2]


def test_a_listing_goes_on_by_its_pager_and_then_by_its_part_of_the_sitemap(feedmill, site):
    site.put("/posts/page/2", listing(site, [3, 4], pager='<a href="/posts/">Newer</a>'))
    site.put("/robots.txt", Answer(f"Sitemap: {site.url('/map.xml')}", "text/plain"))
    site.put("/map.xml", urlset([post(site, 4) + "/", post(site, 5), site.url("/docs/manual-6")]))
    url = "page+" + site.put("/posts/", listing(site, [1, 2], pager='<a href="page/2">2</a>'))
    feedmill("backfill", subscribed(feedmill, url))
    assert stored_numbers() == [1, 2, 3, 4, 5]


def test_a_feed_too_large_for_one_reading_is_stored_whole(feedmill, site, monkeypatch):
    url = subscribed(feedmill, site.put("/f", feed_page(site, range(1, 6))))
    monkeypatch.setattr("feedmill.pipeline.poll.downloads.in_worker", lambda _, job, *arguments: job(*arguments))
    monkeypatch.setattr("feedmill.feeds.kinds.feed.MAX_POLL_ENTRIES", 2)
    feedmill("backfill", url)
    assert stored_numbers() == [1, 2, 3, 4, 5]


def test_a_channel_on_a_platform_has_no_claim_to_the_platforms_sitemap(feedmill, site):
    site.put("/sitemap.xml", urlset(posts(site, [2])))
    url = site.put("/f", feed_page(site, [1], f"<link>{site.url('/channel/harbour')}</link>"))
    feedmill("backfill", subscribed(feedmill, url))
    assert stored_numbers() == [1]


def test_from_and_limit_take_the_newest_and_a_second_call_goes_on(feedmill, site):
    files = {site.put(f"/{n}.xml", urlset(posts(site, [n + 2, n, n + 1]))): days_ago(n) for n in (7, 1, 4)}
    url = subscribed(feedmill, site.put("/sitemap.xml", index(files)))
    steps = []
    for _ in range(3):
        feedmill("backfill", url, "--from", days_ago(5.5), "--limit", 3)
        steps.append(stored_numbers())
    assert steps == [[1, 2, 3, 4], [1, 2, 3, 4, 5], [1, 2, 3, 4, 5]]
    assert len(site.hits("/7.xml")) == 1


def test_a_sitemaps_news_stays_news(feedmill, site):
    url = subscribed(feedmill, site.put("/sitemap.xml", urlset(posts(site, [2, 3]))))
    site.put("/sitemap.xml", urlset(posts(site, [1, 2, 3])))
    feedmill("backfill", url)
    assert stored_numbers() == [2, 3]
    assert post(site, 1) in feedmill.run(url).markdown()


def test_the_rules_hold_for_the_past(feedmill, site, tmp_path):
    (tmp_path / "feedmill.toml").write_text('[[rule]]\nskip = "title:3"')
    feedmill("backfill", subscribed(feedmill, site.put("/f", feed_page(site, [1, 2, 3, 4]))))
    assert stored_numbers() == [1, 2, 4]


def test_a_walk_that_was_stopped_is_finished_by_the_next(feedmill, site, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    url = subscribed(feedmill, site.put("/f", feed_page(site, [1, 2, 3])))
    with monkeypatch.context() as patch:
        patch.setattr("feedmill.pipeline.backfill.site_sitemaps", stop)
        assert feedmill("backfill", url).code == 130
    assert feedmill("backfill", url, "--json").json["entries_new"] == 0
    assert column("SELECT status FROM entry_content") == ["ready"] * 3


def test_a_subscription_may_be_given_by_its_name(feedmill, site, tmp_path):
    url = site.put("/f", feed_page(site, [1, 2]))
    (tmp_path / "list.opml").write_text(f'<opml><body><outline text="Deep" xmlUrl="{url}"/></body></opml>')
    subscribed(feedmill, tmp_path / "list.opml")
    assert (feedmill("backfill", "Deep").code, stored_numbers()) == (0, [1, 2])


def test_bad_calls_say_why_and_ask_for_nothing(feedmill, site):
    url = subscribed(feedmill, site.put("/f", feed_page(site, [1])))
    site.requests.clear()
    calls = [[site.url("/other")], [url, "--from", "soon"], [url, "--limit", 0]]
    for call, word in zip(calls, ["no feed has", "--from", "--limit"], strict=True):
        done = feedmill("backfill", *call)
        assert (done.code, word in done.err, site.requests) == (2, True, [])


@pytest.mark.parametrize(("is_polled", "guid"), [(True, "id-{n}"), (False, "id-{n}"), (True, "{link}")])
def test_an_entry_whose_link_has_changed_is_not_doubled_and_one_that_was_left_is_not_lost(side, site, is_polled, guid):
    def put(folder):
        links = {n: site.put(f"/{folder}/{n}", page(f"Report {n}")) for n in range(17)}
        items = (
            item(f"Report {n}", link, guid=guid.format(n=n, link=link), description=f"On matter {n}.", age=n)
            for n, link in links.items()
        )
        return site.put("/f", rss(*items))

    side.run(put("old"))
    url = put("new")
    if is_polled:
        side.run(url)
    assert side("backfill", url, "--json").json["entries_new"] == 2


def test_an_entry_whose_link_changed_after_it_left_the_feed_is_not_doubled(side, site):
    def report(link):
        return item("Report on matter 2", link, description="The lock gates have come.")

    side.run(site.put("/f", rss(report(post(site, 2)))))
    side.run(url := site.put("/f", feed_page(site, [1], atom_link("next"))))
    site.put("/older", rss(report(site.url("/moved"))))
    assert side("backfill", url, "--json").json["entries_new"] == 0


def test_an_entry_that_once_had_its_page_to_itself_is_not_doubled(side, site):
    changelog = site.put("/changelog", page("Changelog"))
    releases = [item(f"v{n}", f"{changelog}#v{n}", content=f"Release {n} mends things.", age=9 - n) for n in (1, 2)]
    for count in (1, 2):
        side.run(url := site.put("/f", rss(*releases[:count])))
    assert side("backfill", url, "--json").json["entries_new"] == 0


@pytest.mark.parametrize(("in_feed", "in_sitemap"), [("/", ""), ("", "/")])
def test_a_sitemaps_other_spelling_doubles_no_entry_that_has_left_the_feed(side, site, in_feed, in_sitemap):
    for n in (2, 1):
        side.run(url := site.put("/f", rss(item(f"Report {n}", post(site, n) + in_feed))))
    site.put("/sitemap.xml", urlset([post(site, n) + in_sitemap for n in (1, 2, 3)]))
    assert side("backfill", url, "--json").json["entries_new"] == 1


@pytest.mark.parametrize("finder", ["/f", "/other"])
def test_news_that_backfill_met_first_is_news_once_on_both_sides(side, site, new_site, finder):
    def read(command):
        side.exported()
        return side.feedmill(command, "--since", "last").out.count("matter 2")

    hook = new_site()
    side.configure(f'[[deliver]]\nname = "hook"\nto = "{hook.put("/in", Answer(status=204))}"')
    side.run(url := site.put("/f", feed_page(site, [3])), site.put("/other", feed_page(site, [3])))
    site.put("/sitemap.xml", urlset(posts(site, [2, 3])))
    side("backfill", url)
    side.run()
    side.run(url)
    assert (read("digest"), bool(read("export"))) == (0, True)
    for path in (finder, "/f"):
        side.run(site.put(path, feed_page(site, [2, 3])))
    side.run()
    assert [json.loads(hit.body)["data"]["title"][-1] for hit in hook.hits("/in")] == ["3", "2"]
    assert (bool(read("digest")), read("digest"), read("export"), len(side.rows())) == (True, 0, 0, 2)


def test_news_that_backfill_met_first_is_in_the_markdown_of_each_feed(feedmill, site):
    feedmill.run(url := site.put("/f", feed_page(site, [3])))
    site.put("/sitemap.xml", urlset(posts(site, [2, 3])))
    feedmill("backfill", url)
    feedmill.run(url)
    for path in ("/other", "/f"):
        assert "matter 2" in feedmill.run(site.put(path, feed_page(site, [2]))).markdown()


def test_news_that_backfill_stored_but_did_not_fetch_is_delivered_on_both_sides(side, site, new_site, monkeypatch):
    hook = new_site()
    side.configure(f'[[deliver]]\nname = "hook"\nto = "{hook.put("/in", Answer(status=204))}"')
    side.run(url := site.put("/f", feed_page(site, [3])))
    site.put("/sitemap.xml", urlset(posts(site, [2, 3])))
    with monkeypatch.context() as stopped:
        stopped.setattr("feedmill.local.fulltext.fetch_entries", lambda *_: None)
        side("backfill", url)
    side.run(site.put("/f", feed_page(site, [2, 3])))
    assert [json.loads(hit.body)["data"]["title"][-1] for hit in hook.hits("/in")] == ["3", "2"]


@pytest.mark.parametrize("finder", ["/f", "/other"])
def test_an_entry_that_a_poll_finds_just_before_its_text_is_saved_is_delivered_on_both_sides(
    side, site, new_site, monkeypatch, finder
):
    def poll_meanwhile(services, *arguments, **named):
        made = messages_for_try(services, *arguments, **named)
        feed = services.stores.feeds.feed(site.put(finder, feed_page(site, [2])))
        Poller(mock.Mock(settings=services.rules.items), services).poll(feed, "slug")
        return made

    hook = new_site()
    side.run(url := site.put("/f", feed_page(site, [3])), site.put("/other", feed_page(site, [3])))
    side.configure(
        f'[[deliver]]\nname = "hook"\nto = "{hook.put("/in", Answer(status=204))}"\nfeed = "{site.url(finder)}"'
    )
    monkeypatch.setattr(fetcher, "messages_for_try", poll_meanwhile)
    if finder == "/f":
        site.put("/sitemap.xml", urlset(posts(site, [2, 3])))
        side("backfill", url)
    else:
        side.run(site.put("/f", feed_page(site, [2, 3])))
    side.run()
    side.run()
    assert [json.loads(hit.body)["data"]["title"][-1] for hit in hook.hits("/in")] == ["2"]


def test_a_page_that_changed_between_a_backfill_and_its_item_is_fetched_again_on_both_sides(side, site):
    side.run(url := site.put("/f", feed_page(site, [3])))
    site.put("/sitemap.xml", urlset(posts(site, [2, 3])))
    side("backfill", url)
    side.run()
    side.wait(days=2)
    site.put("/posts/story-2", page("Report on matter 2").replace("</article>", "<p>21 were hurt.</p></article>"))
    side.run(site.put("/f", rss(item("Report on matter 2", site.url("/posts/story-2"), age=-24))))
    assert side.texts()["Report on matter 2"].endswith("21 were hurt.")


def test_older_items_that_reuse_a_link_are_kept_once_on_both_sides(side, site):
    def put(path, versions, older=None):
        items = (
            f"<item><guid isPermaLink='false'>v{n}</guid><title>Version {n}</title><link>{post(site, 1)}</link></item>"
            for n in versions
        )
        return site.put(path, rss(*items, channel=atom_link("next").replace("/older", older) if older else ""))

    side.run(url := put("/f", [4], put("/2", [3], put("/3", [2], put("/4", [1])))))
    assert [side("backfill", url, "--json").json["entries_new"] for _ in range(2)] == [3, 0]
    put("/2", [3, 2], put("/3", [1]))
    assert side("backfill", url, "--json").json["entries_new"] == 0


@pytest.mark.parametrize("stored_by", ["0.2", "this release"])
def test_an_item_that_reused_a_forgotten_link_is_not_doubled_on_both_sides(side, site, monkeypatch, stored_by):
    def put(version, line=""):
        title = f"Report on matter {version}"
        link = site.put("/latest", page(title).replace("</article>", f"<p>{line}</p></article>"))
        return site.put("/f", rss(item(title, link, guid=f"tag:v{version}", age=9 - version, description=line)))

    def as_0_2(entry, added, feed_url):
        other = as_another_entry(entry, added, feed_url)
        return other and replace(other, story_key=heading_key(entry, feed_url))

    side.run(url := put(1))
    with monkeypatch.context() as then:
        then.setattr("feedmill.feeds.identity.FeedMemory", lambda _: FeedMemory(b""))
        if stored_by == "0.2":
            then.setattr("feedmill.pipeline.poll.entries.as_another_entry", as_0_2)
        side.run(put(2))
    assert (side("backfill", url, "--json").json["entries_new"], len(side.rows())) == (0, 2)
    if stored_by != "0.2":
        side.run(put(2, "21 were hurt."))
        assert side.texts()["Report on matter 2"].endswith("21 were hurt.")


def test_a_pruned_page_can_be_saved_again_but_not_backfilled(feedmill, site):
    feedmill.run(url := site.put("/f", feed_page(site, [1, 2])))
    with open_database(Path("feedmill.db"), for_writing=True) as db, db.transaction() as connection:
        forget_entries(connection, [1, 2])
    assert feedmill("get", post(site, 1), "--save").code == 0
    feedmill("backfill", url)
    assert stored_numbers() == [1]
