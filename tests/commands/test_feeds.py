"""`feedmill feeds`."""

from pathlib import Path

from support.command import column
from support.writing import publish


def listed(feedmill, *flags):
    return [
        (feed["url"], feed["name"], feed["domain"], feed["state"])
        for feed in feedmill("feeds", "list", "--json", *flags).json
    ]


def test_adding_subscribes_without_polling_and_the_next_run_polls(feedmill, site):
    url, lost = publish(site, "tides"), site.url("/lost")
    Path("list.tsv").write_text(f"Lost\t{lost}\tsea\n")
    assert feedmill("feeds", "add", url, "list.tsv", url).out == "Subscribed to 2 feeds.\n"
    assert (listed(feedmill), site.requests) == ([(url, "", "", "new"), (lost, "Lost", "sea", "new")], [])
    feedmill("run")
    assert listed(feedmill) == [(url, "Harbour News", "", "ok"), (lost, "Lost", "sea", "failing")]
    assert feedmill("feeds", "list").out.splitlines()[2].endswith("\tHTTPError 404 Not Found")


def test_removing_keeps_the_text_and_adding_again_doubles_nothing(feedmill, site):
    url = publish(site, "tides")
    feedmill.run(url)
    assert feedmill("feeds", "remove", url).code == 0
    feedmill.run()
    assert (listed(feedmill), listed(feedmill, "--all")[0][3], len(site.hits("/feed.xml"))) == ([], "inactive", 1)
    feedmill("feeds", "add", url)
    feedmill("run")
    assert (len(site.hits("/feed.xml")), column("SELECT status FROM entry_content")) == (2, ["ready"])


def test_what_cannot_be_added_or_removed_is_named(feedmill):
    Path("list.txt").write_text("http://a.example/feed\nhttp://[broken\n")
    added, removed = feedmill("feeds", "add", "list.txt"), feedmill("feeds", "remove", "http://b.example/")
    assert (added.code, added.err) == (1, "not an http(s) URL, so not subscribed: http://[broken\n")
    assert (removed.code, removed.err.partition(";")[0]) == (
        1,
        "no feed has the URL, name or title 'http://b.example/'",
    )
    assert len(listed(feedmill)) == 1


def test_an_export_can_be_added_elsewhere(feedmill):
    Path("list.tsv").write_text("Tides & <more>\thttp://a.example/?a=1&b=2\tSea\nPlain\thttp://b.example/\n")
    feedmill("feeds", "add", "list.tsv")
    feedmill("feeds", "export", "--out", "all.opml")
    assert Path("all.opml").read_text() == feedmill("feeds", "export").out
    feedmill("feeds", "add", "all.opml", "--db", "other.db")
    assert sorted(listed(feedmill, "--db", "other.db")) == sorted(listed(feedmill))


def test_an_export_never_overwrites_the_database(feedmill):
    feedmill("feeds", "add", "http://a.example/")
    assert feedmill("feeds", "export", "--out", "feedmill.db").code == 2
    assert "http://a.example/" in feedmill("feeds", "export", "--out", "-").out
