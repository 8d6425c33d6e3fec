"""The rule `store_pages`, `reread`, and `get` on a stored page, on a laptop and on a stack."""

import gzip
import json
from pathlib import Path

import pytest

from feedmill.local.store.records import find_record
from feedmill.reading.reread import stored_first_page
from feedmill.reading.source_database import for_reading
from support.command import sql
from support.pdfs import column, pdf
from support.sites import Answer, redirect
from support.stack import deployed
from support.stored_pages import DROP, EXTRA, STORE, TITLE, article, bodies, feed_of, refetch, reread, stored
from support.writing import item, page, paragraphs, prose_html, rss

SECRET = "s3cr3tT0ken9xQ7z"
SENDS_SECRET = 'host = "{}"\nheaders = {{ Cookie = "session=${{SESSION}}" }}\n'.format


def test_nothing_is_stored_by_default(side, site):
    side.run(feed_of(site, article()))
    assert (stored(side), reread(side)) == (None, {"no_stored_page": 1})


def test_a_followed_link_a_refresh_and_later_pages_are_stored_with_their_entry(side, site, new_site):
    paper = new_site()
    rule = f'allow_private_hosts = true\n{STORE}host = "{site.host}"\nfollow = "a.full"\n'
    side.configure(rule)
    first = page(TITLE, "one").replace("</body>", '<a rel="next" href="/full?page=2">Next</a></body>')
    paper.put("/full?page=2", second := article())
    paper.put("/full", first)
    refresh = '<meta http-equiv="refresh" content="0; url=/full">'
    abstract = f'<html><body><a class="full" href="{paper.put("/go", refresh)}">Full text</a></body></html>'
    side.run(feed_of(site, abstract))
    assert bodies(side) == [each.encode() for each in (abstract, refresh, first, second)]
    assert stored(side).first_page.url == paper.url("/full")

    side.configure(rule + '[[rule]]\ndrop = ".extra"')
    asked = len(paper.requests)
    assert reread(side) == {"changed": 1}
    row = side.rows()[TITLE]
    assert (row.page_count, EXTRA in row.text, len(paper.requests)) == (2, False, asked)


@pytest.mark.parametrize("kind", ["pdf", "transcript"])
def test_a_pdf_and_a_transcript_are_stored_as_they_came(side, site, kind):
    side.configure(STORE)
    if kind == "pdf":
        url = feed_of(site, Answer(body := pdf(column(paragraphs(TITLE))), "application/pdf"))
    else:
        body = f"WEBVTT\n\n00:00.000 --> 00:09.000\n{paragraphs(TITLE)[0]} {paragraphs(TITLE)[1]}\n".encode()
        link = site.put("/words.vtt", Answer(body, "text/vtt"))
        tag = f'<p:transcript xmlns:p="https://podcastindex.org/namespace/1.0" url="{link}" type="text/vtt"/>'
        url = feed_of(site, article(), extra=tag)
    side.run(url)
    assert (side.rows()[TITLE].extractor, bodies(side), reread(side)) == (kind, [body], {"unchanged": 1})


@pytest.mark.parametrize(
    "later", [Answer("Gone", status=410), page("Subscribe to go on reading", "wall")[:170] + "</article></body></html>"]
)
def test_a_later_wall_or_error_does_not_replace_the_page(side, site, later):
    side.configure(STORE)
    side.run(feed_of(site, article()))
    site.put("/story", later)
    refetch(side)
    error = side.rows()[TITLE].last_error
    side.configure(DROP)
    assert (bodies(side), reread(side)) == ([article().encode()], {"changed": 1})
    assert error is not None
    assert side.rows()[TITLE].last_error == error


@pytest.mark.parametrize("rule", ["min_chars = 9000", 'follow = "a.full"'])
def test_a_reading_that_fails_or_lacks_a_page_keeps_the_text(side, site, rule):
    side.configure(STORE)
    side.run(feed_of(site, article(f'{EXTRA} <a class="full" href="/full">More</a>')))
    before = side.rows()
    side.configure(STORE + rule)
    assert (reread(side), side.rows(), site.hits("/full")) == ({"failed": 1}, before, [])


@pytest.mark.parametrize("is_still_on", [True, False])
def test_reading_again_never_undoes_a_correction(side, site, is_still_on):
    side.configure(STORE)
    side.run(feed_of(site, article("12 were injured.")))
    side.configure(STORE if is_still_on else "")
    site.put("/story", article("21 were injured."))
    refetch(side)
    assert reread(side) == {"unchanged" if is_still_on else "no_stored_page": 1}
    assert side.texts()[TITLE].endswith("21 were injured.")


def test_a_pending_refetch_stays(side, site):
    side.configure(STORE)
    side.run(feed_of(site, article(), description="Before"))
    site.put("/story", Answer(status=503))
    side.run(site.put("/feed", rss(item(TITLE, site.url("/story"), description="After the edit"))))

    def refetch_at():
        with side.stores() as (_, texts):
            return texts.entry(next(texts.content_lines(None, 0)).entry_id).refetch_at

    due = refetch_at()
    side.configure(DROP)
    assert due is not None
    assert (reread(side), refetch_at()) == ({"changed": 1}, due)


def test_a_wall_that_two_entries_got_does_not_come_back(side, site):
    side.configure(STORE)
    wall = f"<html><body><article>{prose_html('wall')}</article></body></html>"
    side.run(site.put("/feed", rss(*(item(name, site.put(f"/{name}", wall)) for name in ("Zebras", "Quinces")))))
    assert (reread(side), side.texts()) == ({"failed": 2}, {"Zebras": None, "Quinces": None})


def test_feed_and_host_narrow_it_and_a_host_may_be_where_the_link_led(side, site, new_site):
    other, short = new_site(), new_site()
    side.configure("allow_private_hosts = true\n" + STORE)
    moved = short.put("/r", redirect(other.put("/locks", article(title="Report on locks"))))
    first = feed_of(site, article())
    side.run(first, short.put("/feed", rss(item("Report on locks", moved))))
    side.configure(DROP)
    assert reread(side, "--host", other.host) == {"changed": 1}
    assert EXTRA in side.texts()[TITLE]
    assert reread(side, "--feed", first) == {"changed": 1}
    stack = side.where[1] if side.where else None
    with for_reading(None, None, stack) as (db, _):
        assert stored_first_page(db, find_record(db, site.url("/story")), stack).body == article().encode()


def test_sync_also_takes_a_host_to_which_the_link_led(side, site, new_site, feedmill):
    other, short = new_site(), new_site()
    side.configure("allow_private_hosts = true\n")
    moved = short.put("/r", redirect(other.put("/locks", article(title="Report on locks"))))
    side.run(feed_of(site, article()), short.put("/feed", rss(item("Report on locks", moved))))
    done = feedmill("sync", "--force", "--host", other.host, *side.where)
    assert ("queued=1\n" if side.where else "checked=1 ") in done.out


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251", "shift_jis", "iso-2022-jp", "utf-16", "utf-16-be"])
def test_an_echoed_secret_is_hidden_and_no_other_byte_changes(feedmill, site, monkeypatch, encoding):
    monkeypatch.setenv("SESSION", SECRET)
    Path("feedmill.toml").write_text(STORE + SENDS_SECRET(site.host))
    html, stray = article(f"Привет, {SECRET}. {EXTRA}"), b"\xff"
    answer = Answer(html.encode(encoding) + stray, f"text/html; charset={encoding}", headers={"Set-Cookie": "crumb=1"})
    feedmill.run(feed_of(site, answer))
    assert SECRET in site.hits("/story")[0].headers["Cookie"]
    (data,) = sql("SELECT data FROM stored_pages")
    head, _, body = gzip.decompress(data["data"]).partition(b"\n")
    assert body == html.replace(SECRET, "${SESSION}").encode(encoding) + stray
    assert not any(word.encode() in head for word in (SECRET, "crumb", "Cookie"))
    assert feedmill("reread", "--json").json["unchanged"] == 1


def test_a_secret_in_a_link_reads_the_same_again_in_markdown(feedmill, site, monkeypatch):
    monkeypatch.setenv("SESSION", SECRET)
    Path("feedmill.toml").write_text('text_format = "markdown"\n' + STORE + SENDS_SECRET(site.host))
    feedmill.run(feed_of(site, article(f'{EXTRA} See <a href="/{SECRET}/map">the map</a>.')))
    assert feedmill("reread", "--json").json["unchanged"] == 1
    feedmill("sync", "--force")
    shown = feedmill("show", 1, "--json").json
    assert (shown["revision"], "/${SESSION}/map" in shown["text"]) == (1, True)


def test_a_page_whose_secret_cannot_be_hidden_is_not_stored(feedmill, site, monkeypatch):
    monkeypatch.setenv("SESSION", SECRET)
    Path("feedmill.toml").write_text(STORE + SENDS_SECRET(site.host))
    feedmill.run(feed_of(site, article(f"{EXTRA} {SECRET[:8]}<span>{SECRET[8:]}</span>")))
    assert "${SESSION}" in feedmill("show", 1).out
    assert sql("SELECT * FROM stored_pages") == []


def test_a_feeds_key_in_links_is_hidden_and_the_pages_are_found_again(side, site):
    side.configure(STORE)
    site.put(f"/story?token={SECRET}&page=2", article())
    pager = f'<a rel="next" href="/story?token={SECRET}&amp;page=2">Next</a></body>'
    link = site.put(f"/story?token={SECRET}", page(TITLE, "one").replace("</body>", pager))
    side.run(site.put(f"/feed?token={SECRET}", rss(item(TITLE, link))))
    assert (len(bodies(side)), SECRET in repr(stored(side))) == (2, False)
    side.configure(DROP)
    assert reread(side) == {"changed": 1}


def test_get_explains_a_stored_page_by_id_key_or_url(side, site):
    side.configure(STORE)
    side.run(feed_of(site, article()))
    key, asked = json.loads(side.exported()[0])["key"], len(site.requests)
    side.configure(DROP)
    for name in (1, key, site.url("/story")):
        done = side("get", name, "--explain")
        assert done.code == 0, done.err
        assert [line[:7] for line in done.out.splitlines() if EXTRA[:40] in line] == ["dropped"]
    assert (len(site.requests), EXTRA in side.texts()[TITLE]) == (asked, True)
    assert side("get", site.put("/other", article()), "--explain").code == 0
    assert "no entry with the id 7" in side("get", 7, "--explain").err


def test_upload_carries_the_pages(feedmill, site):
    Path("feedmill.toml").write_text(STORE)
    feedmill.run(feed_of(site, article()))
    with deployed() as aws:
        assert feedmill("upload", "--stack", aws.name).code == 0
        assert feedmill("reread", "--json", "--stack", aws.name).json["unchanged"] == 1
