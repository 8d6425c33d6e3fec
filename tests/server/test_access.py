"""Who gets in, and what a reader or another site's page can do."""

from pathlib import Path

import pytest
import requests

from support.command import sql
from support.writing import item, publish, rss

PAGES = ["/", "/search?q=tides", "/entries/1", "/sources"]
FOR_PROGRAMS = ["/api/entries", "/api/entries/1", "/api/search?q=a", "/api/ask?q=a", "/api/digest", "/api/status"]
FOR_PROGRAMS += ["/feed.xml", "/openapi.json"]
CHANGES = ["/sources/add", "/sources/import", "/sources/remove", "/sources/poll", "/entries/1/retry", "/mend/1"]


def attempt_changes(send, site):
    """Returns the statuses of a try at each change, having checked that none took effect."""
    before, asked = sql("SELECT * FROM feeds"), len(site.requests)
    form = {"url": site.url("/other.xml"), "id": "1", "drop": "p", "do": "save"}
    statuses = {send(path, data=form, files={"file": site.url("/other.xml")}).status_code for path in CHANGES}
    assert (sql("SELECT * FROM feeds"), len(site.requests)) == (before, asked)
    assert not Path("feedmill.toml").exists()
    return statuses


def test_every_request_needs_a_token(owner, site):
    for path in [*PAGES, *FOR_PROGRAMS, "/static/style.css", "/sources.opml", "/mend/1", "/nowhere"]:
        for wrong in (
            {},
            {"params": {"token": ""}},
            {"params": {"token": "é"}},
            {"headers": {"Authorization": "Bearer"}},
        ):
            reply = requests.get(owner.url + path, **wrong)
            assert (reply.status_code, "Report on" in reply.text) == (401, False), path
    assert attempt_changes(lambda path, **sent: requests.post(owner.url + path, **sent), site) == {401}


def test_a_page_trades_its_token_for_a_cookie(owner):
    browser = requests.Session()
    reply = browser.get(f"{owner.url}/search?q=tides&token={owner.token}")
    assert (reply.status_code, reply.url) == (200, f"{owner.url}/search?q=tides")
    cookie = reply.history[0].headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert owner.token not in cookie + reply.text
    assert browser.get(f"{owner.url}/api/status").status_code == 200


def test_the_trade_leads_to_no_other_site(owner):
    for path, location in [("//other.example/", "/other.example/"), ("/%5Cother.example", "/%5Cother.example")]:
        assert (
            requests.get(f"{owner.url}{path}?token={owner.token}", allow_redirects=False).headers["Location"]
            == location
        )


def test_the_api_and_the_feed_answer_a_token_directly(owner):
    for path in FOR_PROGRAMS:
        reply = requests.get(f"{owner.url}{path}{'&' if '?' in path else '?'}token={owner.reader.token}")
        assert (reply.status_code, reply.history, dict(reply.cookies)) == (200, [], {}), path


def test_a_reader_changes_nothing_and_causes_no_request(owner, site):
    assert attempt_changes(owner.reader.post, site) == {403}
    assert owner.reader.get("/mend/1").status_code == 403
    assert len(site.hits("/posts/marshes")) == 1


def test_a_reader_sees_no_control_and_no_credentials(feedmill, site, serve):
    gone = item("Gone", site.url("/gone?token=s3cretKey99x"))
    site.put("/feed.xml?token=s3cretKey99x", rss(gone))
    login = site.url("/dead.xml").replace("//", "//ann:hunter2pass@")
    feedmill.run(site.url("/feed.xml?token=s3cretKey99x"), login)
    owner = serve()
    for path in [*PAGES, *FOR_PROGRAMS, "/sources.opml"]:
        for client in (owner, owner.reader):
            reply = client.get(path)
            assert (reply.status_code, "s3cretKey99x" in reply.text, "hunter2pass" in reply.text) == (200, False, False)
    controls = "form[method=post], a[href^='/mend']"
    assert [path for path in PAGES if owner.page(path).cssselect(controls)] == ["/entries/1", "/sources"]
    assert [path for path in PAGES if owner.reader.page(path).cssselect(controls)] == []


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {},
    ],
)
def test_another_site_changes_nothing_with_the_owners_cookie(owner, site, headers):
    browser = requests.Session()
    browser.get(owner.link)
    assert attempt_changes(lambda path, **sent: browser.post(owner.url + path, headers=headers, **sent), site) == {403}


def test_another_site_cannot_open_mend_or_pose_as_the_host(owner):
    assert owner.get("/mend/1", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert owner.get("/api/status", headers={"Host": "other.example"}).status_code == 403
    assert owner.get("/api/status", headers={"Host": "localhost:8410"}).status_code == 200


def test_every_reply_has_the_strict_policy(owner):
    for reply in (owner.get("/"), owner.get("/nowhere"), owner.get("/feed.xml"), requests.get(owner.url)):
        policy = reply.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy


def test_a_broken_config_is_quoted_only_to_the_owner_and_may_be_mended(owner):
    Path("feedmill.toml").write_text('[[rule]]\nevery = "private words"\n')
    assert (owner.get("/").status_code, owner.get("/api/status").status_code) == (503, 503)
    assert "line 2" in owner.get("/").text
    assert "private words" not in owner.reader.get("/").text + owner.reader.get("/api/status").text
    Path("feedmill.toml").write_text("")
    assert owner.get("/").status_code == 200


def test_mend_trusts_a_link_no_more_than_a_run_does(feedmill, new_site, serve):
    feeds, private = new_site(), new_site()
    publish(private, "tides")
    feedmill.run(feeds.put("/feed.xml", rss(item("Inside", private.url("/posts/tides")))))
    assert "private address" in serve().get("/mend/1").text
    assert private.requests == []


def test_a_list_over_the_limit_is_refused(owner, monkeypatch):
    monkeypatch.setattr("feedmill.server.access._MAX_BODY_BYTES", 100)
    assert owner.post("/sources/import", files={"file": "x" * 200}).status_code == 413
