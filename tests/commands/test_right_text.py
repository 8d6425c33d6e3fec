"""What the pipeline adds to reading one page: the feed's text as a stand-in, and comparing entries."""

import pytest

from support.command import column, sql
from support.sites import Answer, redirect
from support.writing import item, page, paragraphs, prose_html, rss

LONG_WALL = page("Ihre Auswahl", "x").replace(
    prose_html("x"),
    "".join(
        f"<p>Zweck {n}: Wir und unsere Partner speichern Kennungen auf Ihrem Gerät, um Reichweite zu messen.</p>"
        for n in range(80)
    ),
)


def row():
    (only,) = sql("SELECT status, extractor, content_text FROM entry_content")
    return tuple(only.values())


@pytest.mark.parametrize("answer", [Answer(status=404), Answer(status=403), Answer("<html><body><div id=app></div>")])
def test_the_feeds_whole_article_stands_in_for_a_page_that_cannot_be_had(feedmill, site, answer):
    feedmill.run(site.put("/feed", rss(item("Tides", site.put("/1", answer), content=prose_html("feed", 8)))))
    assert row() == ("ready", "feed", "\n\n".join(paragraphs("feed", 8)))
    site.put("/1", page("Tides").replace(prose_html("Tides"), prose_html("feed", 9)))
    feedmill("sync", "--force")
    assert row()[1] == "html-parser"


def test_a_summary_does_not_stand_in(feedmill, site):
    feedmill.run(site.put("/feed", rss(item("Tides", site.url("/1"), description=paragraphs(1)[0]))))
    assert row() == ("failed", "none", None)


def test_a_teaser_loses_to_the_feed_but_the_feed_never_replaces_the_pages_text(feedmill, site):
    def showing(count):
        return page("Tides").replace(prose_html("Tides"), prose_html("feed", count))

    feedmill.run(site.put("/feed", rss(item("Tides", site.put("/1", showing(2)), content=prose_html("feed", 12)))))
    assert row()[1] == "feed"
    site.put("/1", showing(12))
    feedmill("sync", "--force")
    from_page = row()
    for answer in (showing(2), Answer(status=404)):
        site.put("/1", answer)
        assert feedmill("sync", "--force").fields["ready_retained"] == "1"
    assert row() == from_page


def test_one_text_for_different_entries_is_refused_for_all_of_them(feedmill, site):
    items = [item(title, site.put(f"/{title}", LONG_WALL)) for title in ("Tides", "Ferries", "Marshes")]
    counts = feedmill.run(site.put("/feed", rss(*items))).json["fulltext"]
    assert sql("SELECT DISTINCT status, content_text, last_error FROM entry_content") == [
        {"status": "failed", "content_text": None, "last_error": "wrong_page:same_text_as_another_entry"}
    ]
    assert (counts["checked"], counts["failed_new"]) == (3, 3)
    assert [feedmill("fetch-entry", "--entry-id", n).fields["state"] for n in (1, 2, 3)] == ["failed_updated"] * 3


def test_two_links_to_one_article_are_no_wall(feedmill, site):
    article = site.put("/article", page("Gates", "x").replace(prose_html("x"), prose_html("x", 30)))
    items = [item("Reworded once", article), item("Put another way", site.put("/short", redirect(article)))]
    feedmill.run(site.put("/feed", rss(*items)))
    assert column("SELECT status FROM entry_content") == ["ready", "ready"]
