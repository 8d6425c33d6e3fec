"""Secrets reach their sites whole, and no output."""

import gzip
import json
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from feedmill.aws.queues import Queue
from feedmill.local.locks import Locks
from feedmill.local.store.database import open_database
from feedmill.rules import secrets
from support.sites import Answer, redirect
from support.stack import deployed
from support.writing import item, page, prose_html, rss

TOKEN, KEY = "tok_9f8e7d6c5b4a39281706", "k3y5a1b2c3d4e5f60718"
READERS = ["export --with-failed", "export --format atom", "export --format csv", "digest", "search report --json"]
READERS += ["ask code", "ask code --json", "export --format passages"]


def echoing_feed(site, secret, path):
    def with_secret(html):
        return html.replace("</article>", f"<p>Your personal code is {secret}, so keep it to yourself.</p></article>")

    link = site.put(f"/p/{secret}/tides?s={secret}", with_secret(page("Report on tides")))
    enclosure = f'<enclosure url="{site.url(f"/a.mp3?s={secret}")}" type="audio/mpeg"/>'
    dead = item("Report on wrecks", site.url(f"/p/{secret}/wrecks"), description=f"For {secret} only.")
    return site.put(path, rss(item("Report on tides", link, extra=enclosure), dead, title=f"News for {secret}"))


@pytest.mark.parametrize("secret", [TOKEN, KEY], ids=["rule", "key"])
def test_what_a_feed_repeats_is_in_no_output_even_without_the_config(side, site, new_site, monkeypatch, secret):
    hook, said, send = new_site(), [], Queue.send
    monkeypatch.setattr(Queue, "send", lambda queue, messages: (said.extend(sent := list(messages)), send(queue, sent)))
    monkeypatch.setenv("T", TOKEN)
    url = echoing_feed(site, secret, f"/feed?key={KEY}")
    rule = f'[[rule]]\nfeed = "{url}"\nheaders = {{ Authorization = "Bearer ${{T}}" }}\n'
    side.configure(f'{rule}[[deliver]]\nname = "hook"\nto = "{hook.put("/in", Answer(status=204))}"')
    said.append(side("feeds", "add", url, site.url(f"/gone?api_key={KEY}")))
    if side.where:
        side.run()
        side.run()
        said += [side.aws.files("crawls/"), side.aws.printed.getvalue(), side("pull")]
    else:
        said.append(side("run"))
    said.append(side("backfill", url, "--json"))

    monkeypatch.delenv("T")
    for config in Path().glob("*.toml"):
        config.unlink()
    secrets._of_configs.clear()
    said += [side(*call.split()) for call in ("status", "status --json", "list-content", "feeds list", "feeds export")]
    read = [side.feedmill(*call.split()) for call in (*READERS, "show 1", "export --format markdown --out texts")]
    said += [(path, path.read_text()) for path in Path().glob("*/**/*") if path.is_file()]

    assert [done.err for done in read if done.code] == []
    assert "Your personal code is" in side.texts()["Report on tides"]
    assert len(hook.requests) == 2
    for output in map(str, [*said, *read, *(request.body for request in hook.requests)]):
        assert TOKEN[4:] not in output
        assert KEY not in output


def test_the_archive_hides_them_without_reading_the_config(site):
    with deployed(EnableArchive="true") as aws:
        aws.push(f'[[rule]]\nhost = "{site.host}"\nheaders = {{ X-Token = "{TOKEN}" }}')
        aws.crawl(echoing_feed(site, TOKEN, f"/feed?token={KEY}"))
        aws.drain()
        secrets._of_configs.clear()
        aws.invoke("archive", {})
        (line,) = [gzip.decompress(data).decode() for data in aws.files("archive/").values()]
    assert (TOKEN in line, KEY in line, json.loads(line)["title"]) == (False, False, "Report on tides")


def test_later_pages_are_asked_for_unhidden_and_a_cookies_words_stay(side, site, monkeypatch):
    monkeypatch.setenv("C", f"sid={KEY}; edition=international")
    side.configure(f'[[rule]]\nhost = "{site.host}"\nheaders = {{ Cookie = "${{C}}" }}')
    words, path = "The international community paid for the harbour.", f"/international/{KEY}/story"
    first = page("Report on tides").replace("</article>", f'<p>{words}</p><a rel="next" href="?page=2">2</a></article>')
    site.put(f"{path}?page=2", page("Report on tides", seed="more"))
    side.run(site.put("/feed", rss(item("Report on tides", site.put("/a", redirect(site.put(path, first)))))))

    row = side.rows()["Report on tides"]
    assert words in row.text
    assert prose_html("more", 1)[3:-4] in row.text
    assert row.final_url == site.url("/international/${C}/story")


def test_feeds_that_differ_in_their_key_stay_apart_and_go_by_the_url_that_is_shown(side, site):
    urls = [site.put(f"/{'long' * 12}?key={KEY}{n}", rss(item(f"Report {n}", site.url(f"/{n}")))) for n in range(2)]
    for number, url in enumerate(urls):
        side.feedmill(
            "crawl",
            "--feed-urls",
            json.dumps([url]),
            "--raw-output-dir",
            Path("out").resolve(),
            "--max-items-per-feed",
            1,
        )
        assert len({path.name for path in Path("out").rglob("*.md")}) == number + 1
    side("feeds", "add", *urls)
    shown = [feed["url"] for feed in json.loads(side("feeds", "list", "--json").out)]
    exported = side("feeds", "export")

    assert "key=" not in exported.out
    assert exported.err.splitlines() == [f"exported without its key or password: {url}" for url in shown]
    assert "real key" in side("feeds", "add", shown[0]).err
    assert side("feeds", "remove", shown[0]).code == 0
    assert [secrets.hide_keys(feed.url) for feed in side.feeds() if feed.is_active] == shown[1:]


def test_only_its_owner_can_read_a_new_database(tmp_path):
    def modes(path):
        with open_database(path, for_crawling=True), Locks(path).hold("any"):
            return [stat.S_IMODE(each.stat().st_mode) for each in tmp_path.glob(f"{path.name}*")]

    assert modes(tmp_path / "new.db") == [0o600] * 4
    shutil.copy(tmp_path / "new.db", tmp_path / "old.db")
    (tmp_path / "old.db").chmod(0o644)
    assert modes(tmp_path / "old.db") == [0o644] * 4


@pytest.mark.parametrize("secret", [TOKEN, KEY], ids=["rule", "key"])
def test_what_was_stored_unhidden_is_hidden_when_it_is_read(feedmill, site, secret):
    feedmill("run", echoing_feed(site, secret, f"/feed?key={KEY}"))
    with closing(sqlite3.connect("feedmill.db")) as db, db:  # As release 0.2 and the old tools store them.
        db.execute("UPDATE entry_content SET final_url = (SELECT url FROM entries WHERE id = entry_id)")
        db.execute("UPDATE entry_content SET content_text = content_text || ?", [secret])
    Path("feedmill.toml").write_text(f'[[rule]]\nhost = "{site.host}"\nheaders = {{ X-Token = "{TOKEN}" }}')

    for call in (*READERS, "list-content", "feeds list"):
        secrets._of_configs.clear()
        done = feedmill(*call.split())
        assert (call, done.code, secret in done.out) == (call, 0, False)


def test_a_saved_pages_parameters_are_no_keys(feedmill, site):
    url = site.put(f"/sheet?key={KEY}", page("Report on tides"))
    assert json.loads(feedmill("get", url, "--save", "--json").out)["final_url"] == url
