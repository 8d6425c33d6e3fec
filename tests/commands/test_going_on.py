"""An entry that needs several requests, from sites that allow one in ten minutes."""

import zlib

import pytest

from feedmill.model import Reply, Source
from feedmill.pipeline.fulltext.checkpoint import Checkpoint, read_checkpoint
from support.command import sql
from support.sites import Answer, redirect
from support.writing import item, page, paragraphs, prose_html, rss

TITLE = "Report on tides"


@pytest.fixture
def slow(new_site):
    def start():
        site = new_site()
        site.put("/robots.txt", Answer("User-agent: *\nCrawl-delay: 600", "text/plain"))
        return site

    return start


def pages(site, count):
    """Serves an article of several pages, and returns the first one's URL."""
    for number in range(count, 0, -1):
        pager = f'<a rel="next" href="/story?page={number + 1}">Next</a>' if number < count else ""
        html = f"<html><body><article><h1>{TITLE}</h1>{prose_html(f'part{number}')}</article>{pager}</body></html>"
        url = site.put(f"/story?page={number}" if number > 1 else "/story", html)
    return url


def run_for_a_while(side, feed, turns):
    side.run(feed)
    for _ in range(turns):
        side.wait(minutes=11)
        side.run()


def asked(site):
    return [request.path for request in site.requests if request.path not in ("/robots.txt", "/feed")]


def test_a_followed_link_and_its_later_pages_come_one_a_turn_and_use_up_no_try(side, site, slow):
    side.configure('max_retries = 1\n[[rule]]\nfollow = "a.full"')
    journal = slow()
    link = f'<a class="full" href="{pages(journal, 3)}">Full text</a></article>'
    abstract = journal.put("/abstract", page(TITLE).replace("</article>", link))
    run_for_a_while(side, journal.put("/feed", rss(item(TITLE, abstract))), turns=3)
    row = side.rows()[TITLE]
    assert asked(journal) == ["/abstract", "/story", "/story?page=2", "/story?page=3"]
    assert (row.partial, row.page_count) == (None, 3)
    assert all(paragraphs(f"part{number}")[-1] in row.text for number in (1, 2, 3))
    with side.stores() as (_, texts):
        assert texts.checkpoint(next(texts.content_lines(None, 0)).entry_id) is None


def test_a_missing_transcript_is_not_asked_for_at_every_turn(side, slow):
    show = slow()
    transcript = f'<podcast:transcript url="{show.url("/gone.vtt")}" type="text/vtt"/></item>'
    feed = rss(item(TITLE, show.put("/notes", page(TITLE))).replace("</item>", transcript))
    feed.body = feed.body.replace("<rss", '<rss xmlns:podcast="https://podcastindex.org/namespace/1.0"')
    run_for_a_while(side, show.put("/feed", feed), turns=1)
    assert asked(show) == ["/gone.vtt", "/notes"]
    assert side.texts()[TITLE]


@pytest.mark.parametrize("lead", [redirect, '<meta http-equiv="refresh" content="0; url={}">'.format])
def test_a_redirect_to_a_site_whose_turn_is_later_is_followed_once(side, slow, lead):
    side.configure("allow_private_hosts = true")
    short, paper = slow(), slow()
    side.run(paper.put("/feed", rss(item("Report on locks", paper.put("/locks", page("Report on locks"))))))
    link = short.put("/s", lead(paper.put("/tides", page(TITLE))))
    run_for_a_while(side, short.put("/feed", rss(item(TITLE, link))), turns=1)
    assert asked(short) == ["/s"]
    assert side.rows()[TITLE].final_url == paper.url("/tides")


def test_a_refetch_keeps_the_whole_text_until_it_has_all_pages_again(feedmill, site):
    feedmill.run(site.put("/feed", rss(item(TITLE, pages(site, 2)))))
    site.put("/robots.txt", Answer("User-agent: *\nCrawl-delay: 600", "text/plain"))
    sql("DELETE FROM origins")
    assert feedmill("sync", "--force").fields["ready_retained"] == "1"
    sql("UPDATE origins SET next_page_at = NULL")
    assert feedmill("sync", "--force").fields["ready_unchanged"] == "1"
    assert asked(site) == ["/story", "/story?page=2"] * 2


def test_a_long_first_page_without_its_pager_does_not_replace_the_whole(side, site):
    url = pages(site, 2)
    first = f"<html><body><article><h1>{TITLE}</h1>{''.join(map(prose_html, 'abcd'))}</article>"
    site.put("/story", f'{first}<a rel="next" href="/story?page=2">Next</a></body></html>')
    side.run(site.put("/feed", rss(item(TITLE, url))))
    site.put("/story", first)
    with side.stores() as (_, texts):
        entry_id = next(texts.content_lines(None, 0)).entry_id
    side("fetch-entry", "--entry-id", entry_id)
    side.run()
    row = side.rows()[TITLE]
    assert paragraphs("part2")[-1] in row.text
    assert row.last_error == "wrong_page:teaser"


def test_a_checkpoint_holds_no_secret_and_the_next_request_has_the_real_one(side, slow):
    paper, token = slow(), "9f8e7d6c5b4a-39281706aa"
    side.configure(f'[[rule]]\nhost = "{paper.host}"\nheaders = {{ X-Token = "{token}" }}')
    second = f"/{token}/story?page=2"
    ending = f'<p>Your code is {token}, so keep it to yourself.</p></article><a rel="next" href="{second}">Next</a>'
    paper.put(second, page(TITLE, "more"))
    link = paper.put(f"/{token}/story", page(TITLE).replace("</article>", ending))
    side.run(paper.put("/feed", rss(item(TITLE, link))))
    with side.stores() as (_, texts):
        stored = zlib.decompress(texts.checkpoint(next(texts.content_lines(None, 0)).entry_id)).decode()
    assert "Your code is" in stored
    assert [part for part in token.split("-") if part in stored] == []
    side.wait(minutes=11)
    side.run()
    assert asked(paper) == [f"/{token}/story", second]
    assert (side.rows()[TITLE].page_count, "39281706aa" in side.texts()[TITLE]) == (2, False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_checkpoint_comes_back_as_it_was_but_only_with_its_secrets(encoding):
    feeds, url = [Source("http://a.example/feed?key=k3y5a1b2c3d4-e5f60718")], "http://a.example/k3y5a1b2c3d4-e5f60718"
    body = "<p>Café k3y5a1b2c3d4&#45;e5f60718, k3y5a1b2c3d4%2De5f60718</p>".encode(encoding)
    checkpoint = Checkpoint({f"page {url}": Reply(url, 200, body=body)})
    data = checkpoint.encode(feeds)
    assert b"e5f60718" not in zlib.decompress(data).replace(rb"\u0000", b"")
    assert read_checkpoint(data, feeds) == checkpoint
    assert read_checkpoint(data, []) == Checkpoint()
