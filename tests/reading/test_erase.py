"""`prune --feed` and `--host`, on both sides and on a laptop. tests/aws/test_erase.py has what only a stack does."""

import contextlib
import json
import sqlite3
import zlib
from pathlib import Path

import pytest

from feedmill.local.store import database
from support.command import column, sql, titles_in
from support.sites import Answer, redirect
from support.traces import in_stack, marked, on_disk
from support.writing import item, rss

GONE, KEPT = "zugzwang", "quokka"


def traces(side, word):
    return in_stack(word, side.aws) if hasattr(side, "aws") else on_disk(word) - {"feedmill.toml"}


def crawl_files(side):
    if hasattr(side, "aws"):
        return {uri: data.decode() for uri, data in side.aws.files("crawls/").items()}
    return {str(file.absolute()): file.read_text() for file in Path("crawls").glob("*/*")}


def test_a_hosts_text_is_nowhere_and_the_rest_stays(side, site, new_site):
    other, receiver = new_site(), new_site()
    down = receiver.put("/in", Answer(status=500))
    side.configure(f'allow_private_hosts = true\n[[rule]]\nstore_pages = true\n[[deliver]]\nname = "a"\nto = "{down}"')
    for edition in ("Twelve were there.", "Twenty-one were there."):
        feed = site.put("/feed", rss(marked(other, GONE, edition=edition), marked(site, KEPT)))
        side.run(feed)
        side.wait(hours=3)
    assert side.rows()[f"Report on {GONE}"].revision == 2
    with side.stores() as (_, texts):
        for line in texts.content_lines(None, 0):
            texts.save_checkpoint(line.entry_id, line.title.encode())
    if not side.where:
        assert GONE in side("ask", GONE).out
    before, kept = traces(side, GONE), traces(side, KEPT)
    on_aws = {"state", "item", "text", "text-before", "try", "deliveries", "entries", "crawls"}
    assert before >= (on_aws if side.where else {"feedmill.db", "checkpoints", "stored_pages"})

    said = side("prune", "--host", other.host).out
    assert all(part in said for part in ("Would delete", "1 entry", "1 crawl folder", "--yes"))
    assert traces(side, GONE) == before

    assert side("prune", "--host", other.host, "--yes", "--json").json["entries"] == 1
    assert traces(side, GONE) == set()
    assert traces(side, KEPT) == kept
    files = crawl_files(side)
    (markdown,) = (text for name, text in files.items() if name.endswith(".md"))
    assert titles_in(markdown) == [f"Report on {KEPT}"]
    manifests = [json.loads(text) for name, text in files.items() if name.endswith(".json")]
    (manifest,) = (each for each in manifests if each["feeds"][0]["out_file"])
    (record,) = manifest["feeds"]
    assert (record["items_emitted"], manifest["totals"]["items_emitted"]) == (1, 1)
    assert record["body_sources"] == {"summary": 1}
    assert record["est_tokens"] == len(markdown[markdown.index("## ") :]) // 4


def test_an_entry_that_another_feed_lists_stays_until_both_are_named(side, site):
    first = site.put("/first", rss(marked(site, GONE), marked(site, KEPT)))
    second = site.put("/second", rss(marked(site, KEPT)))
    side.run(first)
    side.run(second)

    done = side("prune", "--feed", first, "--yes", "--json").json
    assert (done["entries"], done["entries_kept"], done["entries_shared"]) == (1, 1, 1)
    assert traces(side, GONE) == set()
    assert sum(f"## Report on {KEPT}" in text for text in crawl_files(side).values()) == 2

    side("prune", "--feed", first, "--feed", second, "--yes")
    assert traces(side, KEPT) == set()
    manifests = map(json.loads, crawl_files(side).values())
    assert [manifest["feeds"][0]["out_file"] for manifest in manifests] == [None, None]


def test_an_age_narrows_it_even_among_items_with_one_link(side, site):
    old, new = (item(f"On {word}", site.url("/"), guid=word, description=f"All about {word}.") for word in (GONE, KEPT))
    side.run(feed := site.put("/feed", rss(old)))
    side.wait(hours=10)
    side.run(site.put("/feed", rss(new, old)))
    side("prune", "--feed", feed, "--older-than", "5h", "--yes")
    assert traces(side, GONE) == set()
    assert list(side.rows()) == [f"On {KEPT}"]
    assert any(KEPT in text for text in crawl_files(side).values())


def test_a_host_counts_where_the_link_leads(side, site, new_site):
    marked(other := new_site(), GONE)
    link = site.put("/out", redirect(other.url(f"/posts/{zlib.crc32(GONE.encode())}")))
    side.configure("allow_private_hosts = true")
    side.run(site.put("/feed", rss(item(f"Report on {GONE}", link))))
    side("prune", "--host", other.host, "--yes")
    assert traces(side, GONE) == set()


def test_it_does_not_come_back_by_a_poll_an_edit_or_a_backfill(side, site):
    feed = site.put("/feed", rss(marked(site, GONE, guid="one"), marked(site, "umlaut", guid=None)))
    side.run(feed)
    side("prune", "--feed", feed, "--yes")

    edited = marked(site, GONE, guid="one", edition="There is more to say.")
    moved = marked(site, "umlaut", guid=None).replace("/posts/", "/moved/")
    side.run(site.put("/feed", rss(marked(site, KEPT), edited, moved)), site.put("/other", rss(edited)))
    assert side("backfill", feed).code == 0
    side.run()
    assert list(side.rows()) == [f"Report on {KEPT}"]
    assert traces(side, GONE) == set()


def test_plain_pruning_takes_old_entries_and_crawls_but_spares_waiting_messages(side, site, new_site):
    side.run(site.put("/feed", rss(marked(site, GONE))))
    side.configure(f'[[deliver]]\nname = "a"\nto = "{new_site().put("/in", Answer(status=500))}"')
    side.run(site.put("/feed", rss(marked(site, "umlaut"))))
    side.wait(hours=10)
    side.run(site.put("/feed", rss(marked(site, KEPT))))

    assert len(side("prune", "--older-than", "5h", "--yes", "--json").json["crawl_folders"]) == 2
    side.run(site.put("/other", rss(marked(site, GONE))))
    assert sorted(side.rows()) == [f"Report on {KEPT}", "Report on umlaut"]
    assert not any(GONE in text or "umlaut" in text for text in crawl_files(side).values())


@pytest.mark.parametrize("flags", [[], ["--feed", "nobody"], ["--feed", ""], ["--host", ""], ["--older-than", ""]])
def test_a_call_that_names_nothing_deletes_nothing(feedmill, site, flags):
    feedmill.run(site.put("/feed", rss(marked(site, KEPT))))
    assert feedmill("prune", *flags, "--yes").code == 2
    assert column("SELECT count(*) FROM entries") == [1]


def test_crawls_are_found_where_runs_put_them_and_where_older_releases_did(feedmill, site):
    Path("home").mkdir()
    for word, out_dir in ((GONE, "home/crawls"), (f"{GONE}s", "named"), (f"{GONE}ed", "noted")):
        feed = site.put("/feed?token=abcdef123456", rss(marked(site, word)))
        feedmill.run(feed, "--db", "home/feedmill.db", "--out-dir", out_dir)
    sql("DELETE FROM crawl_dirs WHERE path NOT LIKE '%noted'", db="home/feedmill.db")
    feedmill("prune", "--older-than", "0d", "--yes", "--db", "home/feedmill.db", "--out-dir", "nowhere")
    Path("named/notes.md").write_text(f"# Mine\n\n## On {GONE}\n- link: {site.url('/')}\n")

    feedmill("prune", "--feed", feed, "--yes", "--db", "home/feedmill.db", "--out-dir", "named")
    assert on_disk(GONE) == {"notes.md"}


def test_a_digest_forgets_that_it_told_it(feedmill, site, new_site):
    other = new_site()
    feedmill.run(site.put("/feed", rss(marked(site, KEPT))), other.put("/feed", rss(marked(other, GONE))))
    feedmill("digest", "--since", "last")
    assert len(column("SELECT key FROM told")) == 2
    feedmill("prune", "--host", other.host, "--yes")
    assert column("SELECT key FROM told") == [json.loads(feedmill("export").out)["key"]]


def test_a_crawl_that_broke_off_gets_a_true_manifest(feedmill, site, new_site, monkeypatch):
    other = new_site()
    with monkeypatch.context() as dying:
        dying.setattr("feedmill.local.store.crawls.close_crawl", lambda *_: None)
        feedmill("run", site.put("/feed", rss(marked(other, GONE), marked(site, KEPT))), "--allow-private-hosts")
    feedmill("prune", "--host", other.host, "--yes")
    assert on_disk(GONE) == set()
    (manifest,) = Path("crawls").glob("*/manifest.json")
    (record,) = json.loads(manifest.read_text())["feeds"]
    assert (record["error"], record["items_emitted"]) == (None, 1)


def test_a_reader_that_keeps_the_log_is_reported_and_a_second_call_finishes(feedmill, site, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_SECONDS", 0)
    feedmill.run(site.put("/feed", rss(marked(site, GONE))))
    with contextlib.closing(sqlite3.connect("feedmill.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM entries").fetchall()
        done = feedmill("prune", "--host", site.host, "--yes")
        assert (done.code, "run this command again" in done.err) == (1, True)
        reader.execute("COMMIT")

        assert feedmill("prune", "--host", site.host, "--yes").code == 0
        assert on_disk(GONE) == set()
