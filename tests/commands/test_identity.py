"""No entry is lost or doubled, whatever a feed does with its guids and links."""

import json

import pytest

from support.command import column, sql, titles_in
from support.sites import Answer, redirect
from support.writing import item, page, paragraphs, prose_html, rss, story


@pytest.fixture
def polls(feedmill, site):
    """Poll each list of items in turn, and return how many entries were new each time."""

    def call(*replies):
        counts = [feedmill.run(site.put("/feed", rss(*items))).json["items_new"] for items in replies]
        assert len(column("SELECT 1 FROM entries")) == sum(counts)
        return counts

    return call


def test_one_entry_stays_one(polls, site):
    one, two = site.url("/1"), site.url("/2")
    assert polls(
        [item("A", one, guid="http://a.example/1")],
        [item("A, edited", two, guid="https://a.example/1", age=0)],
        [item("A, edited", two, guid="brand-new", age=0)],
        [item("A, edited", f"{two}?utm_source=x", guid=None, age=0)],
        [item("A, edited again", two, guid=None, age=0)],
    ) == [1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    "make",
    [
        lambda url, n: item(f"T{n}", f"{url}/{n}", guid="N/A"),
        lambda url, n: item(f"T{n}", f"{url}/{n}", guid="same"),
        lambda url, n: item(f"T{n}", url, guid=f"g{n}"),
        lambda url, n: item(f"T{n}", url),
        lambda url, n: item(f"T{n}", url, guid=None),
        lambda url, n: item("Advisory", url, guid=None, age=n),
        lambda url, n: item("Release", f"{url}#v{n}", guid=None),
        lambda url, n: item(f"T{n}"),
        lambda url, n: item("", guid=f"g{n}", pubDate=None),
        lambda url, n: item("", description=f"Note {n}", pubDate=None),
        lambda url, n: item("Note", description=f"Note {n}"),
        lambda url, n: item("Episode", url, guid=None, extra=f'<enclosure url="{url}/{n}.mp3" type="audio/mpeg"/>'),
    ],
    ids=[
        *(
            "placeholder guid",
            "same guid",
            "same link",
            "same link and guid",
            "same link, no guid",
            "only dates differ",
        ),
        *("fragments", "no guid or link", "only guids", "only bodies", "only bodies differ", "only enclosures differ"),
    ],
)
def test_several_entries_stay_several(polls, site, make):
    a, b, c, d = (make(site.url("/page"), n) for n in range(1, 5))
    assert polls([a, b], [b, a], [c, a, b], [d], [a, b, c, d]) == [2, 0, 1, 1, 0]


def test_an_item_listed_twice_is_one_entry_with_its_own_page(polls, site):
    assert polls([story(site, "a"), story(site, "a")]) == [1]
    assert column("SELECT extractor FROM entry_content") == ["html-parser"]


def test_items_stamped_with_the_time_of_the_request_are_not_new_each_time(polls):
    assert polls(*([item("A", age=age), item("B", age=age)] for age in (3, 2, 1))) == [2, 0, 0]


def test_an_entry_that_comes_back_is_not_new_even_long_after(polls, site):
    first = item("First", guid="first")
    floods = [[item(f"{flood} {n}", guid=f"{flood} {n}") for n in range(200)] for flood in range(4)]
    assert polls([first], *floods, [first]) == [1, 200, 200, 200, 200, 0]


def test_entries_that_share_a_page_get_the_feeds_text(feedmill, site):
    url = site.put("/changes", page("Changes"))
    items = [
        item("v2", f"{url}#v2", description=prose_html("v2")),
        item("v1", f"{url}#v1", description="Mends a crash when the tide is out."),
    ]
    feedmill.run(site.put("/feed", rss(*items, item("v0", f"{url}#v0"))))
    assert sql("SELECT content_text, extractor, last_error FROM entry_content ORDER BY entry_id DESC") == [
        {"content_text": "\n\n".join(paragraphs("v2")), "extractor": "feed", "last_error": None},
        {"content_text": "Mends a crash when the tide is out.", "extractor": "feed", "last_error": None},
        {"content_text": None, "extractor": "none", "last_error": "shared_page"},
    ]
    assert site.hits("/changes") == []


def test_an_enclosure_is_kept_and_never_downloaded_even_as_the_link(feedmill, site):
    audio = site.url("/1.mp3")
    episode = item("Episode", audio, description=prose_html(1), extra=f'<enclosure url="{audio}" type="audio/mpeg"/>')
    feedmill.run(site.put("/feed", rss(episode)))
    assert (column("SELECT enclosure_url FROM entry_details"), site.hits("/1.mp3")) == ([audio], [])


@pytest.mark.parametrize("together", [True, False])
def test_one_story_in_two_feeds_is_fetched_once_and_listed_by_both(feedmill, site, new_site, together):
    link = site.put("/story", page("Tides"))
    elsewhere = new_site().put("/feed", rss(item("Tides", f"{link}?utm_medium=feed&fbclid=1#top", guid="x")))
    home = site.put("/feed", rss(item("Tides", link)))
    runs = [feedmill.run(elsewhere, home)] if together else [feedmill.run(elsewhere), feedmill.run(home)]
    listed = [titles_in(done.markdown(index)) for done in runs for index in range(len(done.manifest["feeds"]))]
    assert listed == [["Tides"], ["Tides"]]
    assert (len(site.hits("/story")), column("SELECT status FROM entry_content")) == (1, ["ready"])
    assert len(column("SELECT 1 FROM feed_entries")) == 2


def test_relative_links_resolve_against_where_the_feed_was_found(feedmill, site):
    site.put("/blog/feed", rss(item("Tides", "posts/1", guid=None)))
    feedmill.run(site.put("/feed", redirect("/blog/feed")))
    assert column("SELECT url FROM entries") == [site.url("/blog/posts/1")]


def test_a_feed_that_moves_for_good_is_followed_and_not_doubled(feedmill, site, new_site):
    feed = rss(item("Tides", "/1", guid=None), item("Ferries", "/2"))
    feedmill.run(site.put("/feed", feed))
    moved = new_site()
    site.put(
        "/feed",
        redirect(moved.put("/feed", rss(item("Tides", "/1", guid=None), item("Ferries", "/2"), title="New")), 301),
    )
    assert [feedmill.run("--all", "--allow-private-hosts").json["items_new"] for _ in range(2)] == [0, 0]
    assert (len(site.hits("/feed")), len(moved.hits("/feed"))) == (2, 2)


def test_a_reply_cut_off_anywhere_neither_loses_nor_doubles_an_entry(feedmill, site):
    whole = rss(item("First", site.url("/1")), item("Second", site.url("/2"), description="Words", age=2)).body
    for end in range(whole.rindex("<item>"), len(whole), 9):
        db = f"{end}.db"
        for body in (whole[:end], whole):
            feedmill.run(site.put("/feed", Answer(body, "text/xml")), "--db", db, "--ignore-robots")
        assert sql("SELECT title, url FROM entries ORDER BY 1", db=db) == [
            {"title": "First", "url": site.url("/1")},
            {"title": "Second", "url": site.url("/2")},
        ]


def test_a_story_posted_again_with_another_guid_and_date_is_one_entry(polls, site):
    first, again = story(site, "a", guid="a#0", age=5), story(site, "a", guid="a#1", age=1)
    both = [story(site, "b", guid="b#1"), story(site, "b", guid="b#0", age=5)]
    assert polls([first], [again], [again, first, *both]) == [1, 0, 1]
    assert column("SELECT extractor FROM entry_content") == ["html-parser"] * 2


def test_with_no_guid_or_date_a_new_title_is_an_edit_unless_the_body_is_new_too(polls, site):
    def undated(title, body):
        return item(title, site.url("/status"), guid=None, pubDate=None, description=body)

    a, edited, b, c = undated("A", "One"), undated("A!", "One"), undated("B", "Two"), undated("C", "Three")
    assert polls([a], [edited], [b], [c, b]) == [1, 0, 1, 1]


def test_a_move_that_is_taken_back_is_forgotten(feedmill, site):
    url = site.put("/feed", redirect(site.put("/elsewhere", rss(item("A"))), 301))
    feedmill.run(url)
    site.put("/elsewhere", Answer(status=404))
    site.put("/feed", rss(item("B"), item("A")))
    assert [feedmill.run().json["items_new"] for _ in range(2)] == [1, 0]
    assert len(site.hits("/elsewhere")) == 2


def test_links_that_name_change_or_reuse_a_page_end_with_the_right_text(side, site):
    def poll(*items):
        side.run(site.put("/feed", rss(*items)))
        side.wait(days=1)

    def entry(title, path, guid, age=1):
        return item(title, site.put(path, page(title)), guid=guid, age=age)

    side.configure('[[rule]]\nskip = "title:filler"')
    notices = [entry("Fares", "/notice?ref=41", None), entry("Library", "/notice?ref=42", None)]
    poll(*notices, item("Tram", site.url("/tarm"), guid="7"), entry("Storm", "/warning", "w1", age=99))
    poll(entry("Tram", "/tram", "7"))
    for start in (0, 400):  # The feed's memory lets go of the first warning.
        poll(*(item(f"Filler {n}", site.url(f"/{n}")) for n in range(start, start + 400)))
    poll(entry("Flood", "/warning", "w2"))
    texts = {row["title"]: row["text"] for row in map(json.loads, side.exported())}
    assert sorted(texts) == ["Fares", "Flood", "Library", "Storm", "Tram"]
    assert all(paragraphs(title)[0] in text for title, text in texts.items())
