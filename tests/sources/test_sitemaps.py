import gzip

import pytest

from feedmill.feeds.kinds import sitemap, sitemap_xml
from feedmill.pipeline.poll import downloads
from support.command import column, sql
from support.sites import Answer
from support.sources import days_ago, index, post, posts, stored_numbers, urlset
from support.writing import paragraphs


def run(feedmill, *arguments):
    return feedmill.run(*arguments, "--max-items-per-feed", 2).manifest["feeds"][0]


def test_a_sitemap_is_a_source_like_any_other_on_both_sides(side, site):
    child = site.put("/posts.xml.gz", Answer(gzip.compress(urlset(posts(site, [2])).body.encode()), "application/gzip"))
    url = site.put("/sitemap.xml", index([child]))
    side.run(url)
    site.put("/posts.xml.gz", urlset(posts(site, [1, 2])))
    side.run(url)
    texts = side.texts()
    assert sorted(texts) == ["Report on matter 1", "Report on matter 2"]
    assert paragraphs("Report on matter 1")[-1] in texts["Report on matter 1"]


def test_the_first_crawl_takes_the_newest_and_later_ones_the_unseen_but_no_edit(feedmill, site):
    others = {site.url(path): days_ago(0) for path in ("/", "/tag/boats/", "/author/ann", "/2024/05/", "/blog/page/2")}
    url = site.put("/sitemap.xml", urlset({**others, **posts(site, [9, 3, 7, 4, 8])}))
    first = run(feedmill, url)
    assert (first["feed_type"], first["items_new"], first["items_left"], stored_numbers()) == ("sitemap", 2, 3, [3, 4])
    site.put("/sitemap.xml", urlset({**posts(site, [3, 7, 4, 8, 1, 50]), post(site, 9) + "/": days_ago(0)}))
    run(feedmill, url)
    assert stored_numbers() == [1, 3, 4, 50]


def test_keep_narrows_a_sitemap_before_the_cap(feedmill, site, tmp_path):
    (tmp_path / "feedmill.toml").write_text('[[rule]]\nkeep = "url:posts"')
    shop = {site.url(f"/shop/thing-{number}"): days_ago(0) for number in range(5)}
    record = run(feedmill, site.put("/sitemap.xml", urlset({**shop, **posts(site, [1, 2, 3])})))
    assert (stored_numbers(), record["items_skipped"]) == ([1, 2], 5)


def test_an_unchanged_index_costs_one_request_and_a_changed_file_one_more(feedmill, site):
    files = {site.put(f"/{n}.xml", urlset(posts(site, [n]))): days_ago(n) for n in range(3, 9)}
    url = site.put("/sitemap.xml", index({**files, site.url("/post_tag-sitemap.xml"): days_ago(0)}))
    run(feedmill, url)
    site.requests.clear()
    assert run(feedmill, url)["error"] == "no new items"
    assert [request.path for request in site.requests] == ["/sitemap.xml"]
    site.put("/sitemap.xml", index({**files, site.put("/7.xml", urlset(posts(site, [7, 1]))): days_ago(0)}))
    run(feedmill, url)
    assert {request.path for request in site.requests} == {"/sitemap.xml", "/7.xml", "/posts/story-1"}


def test_a_file_dated_by_the_day_is_asked_again_that_day(feedmill, site):
    url = site.put("/sitemap.xml", index({site.put("/a.xml", urlset(posts(site, [2]))): days_ago(0)[:10]}))
    run(feedmill, url)
    site.put("/a.xml", urlset(posts(site, [2, 1])))
    run(feedmill, url)
    assert stored_numbers() == [1, 2]


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("trouble", ["fails", "is cut off", "is past the poll's limit"])
def test_a_file_that_the_first_crawl_missed_holds_no_news(feedmill, site, monkeypatch, trouble, dated):
    def file(numbers):
        return urlset(posts(site, numbers) if dated else list(posts(site, numbers)))

    old = file(range(20, 26))
    broken = {"fails": Answer(status=500), "is cut off": Answer(old.body[:150], "application/xml")}.get(trouble, old)
    monkeypatch.setattr(downloads, "MAX_FILES_PER_POLL", 1 if broken is old else 9)
    url = site.put("/sitemap.xml", index([site.put("/a.xml", file([2, 3, 4])), site.put("/b.xml", broken)]))
    record = run(feedmill, url)
    assert (record["error"], record["bozo"]) == (None, broken is not old)
    monkeypatch.setattr(downloads, "MAX_FILES_PER_POLL", 9)
    site.put("/b.xml", old)
    run(feedmill, url)
    site.put("/a.xml", file([1, 2, 20, 21])), site.put("/b.xml", file([3, 4, 22, 23, 24, 25]))
    run(feedmill, url)
    assert (stored_numbers(), column("SELECT notice FROM feed_state")) == ([1, 2, 3], [None])


def test_a_new_file_is_news_unless_it_is_an_archive(feedmill, site):
    first = site.put("/a.xml", urlset(posts(site, [5])))
    run(feedmill, url := site.put("/sitemap.xml", index([first])))
    news, archive = site.put("/b.xml", urlset(posts(site, [1, 2, 3]))), urlset(posts(site, range(100, 130)))
    site.put("/sitemap.xml", index([first, site.put("/more.xml", index([news, site.put("/c.xml", archive)]))]))
    assert (run(feedmill, url)["items_left"], stored_numbers()) == (30, [1, 2, 3, 5])


def test_news_past_one_polls_room_comes_with_the_next(feedmill, site, monkeypatch):
    monkeypatch.setattr("feedmill.pipeline.poll.downloads.in_worker", lambda _, job, *arguments: job(*arguments))
    monkeypatch.setattr(sitemap, "MAX_POLL_ENTRIES", 2)
    run(feedmill, url := site.put("/sitemap.xml", index([site.put("/a.xml", urlset(posts(site, [9])))])))
    site.put("/a.xml", urlset(posts(site, [1, 2, 3, 9])))
    assert [run(feedmill, url)["items_new"], feedmill("run", "--json").json["items_new"]] == [2, 1]


def test_a_file_on_another_host_meets_the_guard_and_gets_no_password(feedmill, site, new_site):
    other = new_site()
    files = [site.put("/a.xml", urlset(posts(site, [1]))), other.put("/b.xml", urlset([]))]
    url = site.put("/sitemap.xml", index(files)).replace("://", "://ann:secret@")
    assert ("PrivateAddress" in run(feedmill, url)["bozo_exception"], other.requests) == (True, [])
    run(feedmill, url, "--allow-private-hosts")
    assert site.hits("/a.xml")[0].headers["Authorization"]
    assert [request.headers["Authorization"] for request in other.requests] == [None]


def test_the_protocols_limits_are_named_and_lose_nothing(feedmill, site):
    url = site.put("/sitemap.xml", urlset(posts(site, [1])))
    run(feedmill, url)
    site.put("/sitemap.xml", urlset(site.url(f"/tag/{n}") for n in range(sitemap_xml.MAX_SITEMAP_URLS + 1)))
    assert "50,000 URLs" in run(feedmill, url)["bozo_exception"]
    site.put("/sitemap.xml", Answer(gzip.compress(b"<urlset>" + b" " * sitemap_xml.MAX_SITEMAP_BYTES, 1)))
    assert "50 MB" in run(feedmill, url)["error"]
    site.put("/sitemap.xml", urlset(posts(site, [1])))
    assert (run(feedmill, url)["items_new"], stored_numbers()) == (0, [1])


def test_a_sitemap_that_release_0_1_took_for_an_empty_feed_is_read(feedmill, site):
    run(feedmill, url := site.put("/sitemap.xml", urlset(posts(site, [1]))))
    for statement in ("DELETE FROM feed_memory", "UPDATE feeds SET feed_title = NULL, site_url = NULL"):
        sql(statement)
    sql("UPDATE feed_state SET body_hash = substr(body_hash, 1, 32)")
    assert run(feedmill, url)["items_total"] == 1


def test_a_snapshot_takes_a_sitemaps_window(feedmill, site):
    url = site.put("/sitemap.xml", index([site.put("/a.xml", urlset(posts(site, [1, 2, 9])))]))
    (record,) = feedmill("ingest", "--url", url, "--days", 3).json["feeds"]
    assert (record["items_total"], record["items_emitted"], site.hits("/posts/story-1")) == (3, 2, [])


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_sitemap_in_utf_16_is_read(feedmill, site, encoding):
    body = "\ufeff" + urlset(posts(site, [1, 2])).body.replace("UTF-8", "UTF-16")
    feedmill.run(site.put("/sitemap.xml", Answer(body.encode(encoding), "application/xml")))
    assert stored_numbers() == [1, 2]


def test_a_urlset_of_sitemaps_is_an_index(feedmill, site):
    feedmill.run(site.put("/sitemap.xml", urlset([site.put("/posts.xml", urlset(posts(site, [1, 2])))])))
    assert stored_numbers() == [1, 2]


def test_what_seems_no_story_is_counted_and_keep_overrules_the_guess(feedmill, site, tmp_path):
    pages = [post(site, 1), site.url("/tag/boats"), site.url("/people/no-2")]
    url = site.put("/map.xml", index([site.put("/a.xml", urlset(pages)), site.url("/tag-sitemap.xml")]))
    assert "Skipped   3 by a rule, or as no story" in feedmill("run", url).out
    assert feedmill("backfill", url, "--json").json["skipped"] == 3
    (tmp_path / "feedmill.toml").write_text('[[rule]]\nkeep = "url:people OR url:posts"')
    feedmill.run(site.put("/other.xml", urlset(pages)))
    assert stored_numbers() == [1, 2]
