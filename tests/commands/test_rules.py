"""Rules at work, on both sides where a stack has the same."""

import json
import os
from pathlib import Path

import pytest

from support.sites import Answer, redirect
from support.writing import item, page, paragraphs, prose_html, publish, rss, story

COOKIE = "session=4f9a0c77d1e2b3a6"


def only_with(header, value, answer):
    return lambda request: answer if request.headers.get(header) == value else Answer(status=403)


def test_four_sources_are_mended_by_rules(side, new_site, monkeypatch):
    paid, private, noisy, odd = (new_site() for _ in range(4))
    paid_feed = publish(paid, "bonds")
    paid.put("/posts/bonds", only_with("Cookie", COOKIE, page("Report on bonds")))
    private_feed = private.put(
        "/feed", only_with("Authorization", "Bearer 77d1e2b3a64f9a0c", rss(story(private, "plans")))
    )
    noisy_feed = noisy.put("/feed", rss(story(noisy, "tides"), story(noisy, "socks", category="Advertorial")))
    boxes = (
        f'<article>{prose_html("other", 9)}</article><aside id="x">{prose_html("odd")}<p class="promo">Buy</p></aside>'
    )
    odd_feed = odd.put("/feed", rss(item("Odd", odd.put("/odd", f"<h1>Odd</h1>{boxes}"))))
    monkeypatch.setenv("COOKIE", COOKIE)
    monkeypatch.setenv("TOKEN", "77d1e2b3a64f9a0c")
    side.configure(
        f"""
        [[rule]]
        host = "{paid.host}"
        headers = {{ Cookie = "${{COOKIE}}" }}
        [[rule]]
        feed = "{private_feed}"
        headers = {{ Authorization = "Bearer ${{TOKEN}}" }}
        [[rule]]
        feed = "{noisy_feed}"
        skip = "title:sponsored OR category:advertorial"
        [[rule]]
        host = "{odd.url("/odd")}"
        select = "#x"
        drop = [".promo"]
        """
    )
    side.run(paid_feed, private_feed, noisy_feed, odd_feed)
    expected = {f"Report on {name}": paragraphs(f"Report on {name}") for name in ("bonds", "plans", "tides")}
    assert side.texts() == {title: "\n\n".join(text) for title, text in {**expected, "Odd": paragraphs("odd")}.items()}
    assert noisy.hits("/posts/socks") == []


def test_a_pages_title_fills_an_empty_one(side, site):
    side.run(site.put("/feed", rss(item(None, site.put("/a", page("Report on tides"))))))
    assert list(side.rows()) == [json.loads(line)["title"] for line in side.exported()] == ["Report on tides"]


def test_scheduled_crawls_take_the_configs_crawl_settings(side, site):
    side.configure("max_items_per_feed = 2")
    side("feeds", "add", publish(site, "a", "b", "c"))
    side.run()
    assert sorted(side.rows()) == ["Report on a", "Report on b"]


def test_a_secret_goes_to_no_other_host_and_into_no_file(feedmill, new_site, monkeypatch):
    site, other = new_site(), new_site()
    url = publish(site, "moved", "echo", "author")
    site.put("/posts/author", page("Report on author").replace("</head>", f'<meta name=author content="{COOKIE}">'))
    site.put("/posts/moved", redirect(other.put("/a", page("Report on moved"))))
    site.put("/posts/echo", redirect(f"/login?had={COOKIE}"))
    monkeypatch.setenv("COOKIE", COOKIE)
    Path("feedmill.toml").write_text(f'[[rule]]\nhost = "{site.host}"\nheaders = {{ Cookie = "${{COOKIE}}" }}')
    done = feedmill("run", url, "--allow-private-hosts")
    assert site.hits("/posts/moved")[0].headers["Cookie"] == COOKIE
    assert other.hits("/a")[0].headers["Cookie"] is None
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert COOKIE[8:] not in written.decode(errors="ignore") + done.out + done.err + feedmill("status").out


def test_a_selector_from_a_variable_is_not_named_when_it_finds_no_links(feedmill, site, monkeypatch):
    monkeypatch.setenv("LINKS", ".private-name")
    Path("feedmill.toml").write_text('[[rule]]\nlinks = "${LINKS}"')
    done = feedmill("run", "page+" + site.put("/news", page("News")))
    assert ("no story links" in done.err, "private-name" in done.err) == (True, False)


@pytest.mark.parametrize("toml", ["[[rule]]\nselct = 'p'", "[[rule]]\nselect = 'p >'", "user_agent = '${NOT_SET}'"])
def test_a_bad_config_exits_2_before_any_request(feedmill, site, toml):
    url = publish(site, "tides")
    Path("feedmill.toml").write_text(toml)
    calls = [("run", url), ("ingest", "--url", url), ("sync",), ("get", url)]
    assert [(done.code, "feedmill.toml, line" in done.err) for done in (feedmill(*call) for call in calls)] == [
        (2, True)
    ] * 4
    assert (site.requests, os.listdir()) == ([], ["feedmill.toml"])  # noqa: PTH208


def test_the_config_is_found_beside_the_database_unless_one_is_named(feedmill, site):
    url = publish(site, "tides")
    Path("news").mkdir()
    for name, agent in {"feedmill.toml": "here", "news/feedmill.toml": "beside", "named.toml": "named"}.items():
        Path(name).write_text(f'[[rule]]\nuser_agent = "{agent}"')
    db = ("--db", "news/a.db")
    feedmill("ingest", "--url", url)
    for flags in ([], ["--config", "named.toml"], ["--user-agent", "flag"]):
        feedmill("run", url, *db, *flags)
    assert [request.headers["User-Agent"] for request in site.hits("/feed.xml")] == ["here", "beside", "named", "flag"]


def test_every_command_finds_the_database_that_the_config_names(feedmill, site):
    Path("feedmill.toml").write_text('db_path = "other.db"\n[[rule]]\nhost = "a.example"\nheaders = { A = "${UNSET}" }')
    Path("crawl.toml").write_text('db_path = "other.db"')
    feedmill("run", publish(site, "tides"), "--config", "crawl.toml")
    for call in (["search", "tides"], ["export"], ["digest"], ["list-content"], ["show", 1], ["feeds", "list"]):
        assert site.host in feedmill(*call).out


@pytest.mark.parametrize("flag", ["--feed", "--host"])
def test_a_new_rule_is_applied_to_the_old_entries_of_one_source(side, new_site, flag):
    one, other = new_site(), new_site()
    url = publish(one, "tides")
    side.run(url, publish(other, "locks"))
    side.configure('[[rule]]\ndrop = "article > p:last-child"')
    assert side("sync", "--force", flag, url).code == 0
    side.run()
    assert {title: text.count("\n\n") for title, text in side.texts().items()} == {
        "Report on tides": 2,
        "Report on locks": 3,
    }
    assert side("sync", "--force", "--feed", "nothing").code == 2


def test_status_needs_no_variable_that_it_cannot_know(side, site, monkeypatch):
    for name, value in {"FILE": "feedmill.db", "WEIGHT": "2", "SITE": site.host}.items():
        monkeypatch.setenv(name, value)
    side.configure('db_path = "${FILE}"\n[[rule]]\nhost = "${SITE}"\nweight = "${WEIGHT}"')
    side.run(publish(site, "tides"))
    monkeypatch.delenv("SITE")
    assert side("status", "--json").json["advice"] == []
