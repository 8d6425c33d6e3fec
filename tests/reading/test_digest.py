from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from feedmill import times
from feedmill.local.store.feeds import SqliteFeeds
from feedmill.reading.bookmarks import move_bookmark
from feedmill.reading.digest.budget import StoryCost, equal_excerpts, round_robin
from support.command import sql, titles_in
from support.writing import paragraphs, publish, rss, story

WIRE = "\n\n".join(paragraphs("wire", 5))


def stories(feedmill, *flags):
    return feedmill("digest", "--json", *flags).json["stories"]


def test_a_digest_is_of_the_last_day_and_whole_if_there_is_room(feedmill, shelf):
    shelf.add("Old", hours_ago=25)
    shelf.add("New", WIRE)
    shelf.add("Failed", None, summary="All that the feed said.")
    digest = feedmill("digest").out
    assert sorted(titles_in(digest)) == ["Failed", "New"]
    assert WIRE in digest
    assert "summary only\n\nAll that the feed said.\n" in digest
    assert "Left out" not in digest


def test_no_budget_is_ever_passed_and_what_is_left_out_is_counted(feedmill, shelf):
    for number in range(12):
        shelf.add(
            f"Story {number} " + "<b> " * number * 9, ["", "## 港\n" * 400][number % 2], feed=f"Feed {number % 5}"
        )
    for budget in [*range(9, 700, 23), 2000, 5000]:
        digest = feedmill("digest", "--max-tokens", budget, "--json").json
        assert len(digest["markdown"]) <= budget * 4
        assert len(titles_in(digest["markdown"])) + len(digest["left_out"]) == 12
        assert ("left out" in digest["markdown"].lower()) == bool(digest["left_out"])


def test_a_tiny_budget_gets_a_clear_answer(feedmill, shelf):
    shelf.add("Story")
    done = feedmill("digest", "--max-tokens", 20)
    assert (done.code, done.out) == (0, "# Digest: 0 stories, 1 left out\n")
    assert "the shortest needs about" in done.err
    done = feedmill("digest", "--max-tokens", 2)
    assert (done.code, done.out, "too small" in done.err) == (2, "", True)


def test_long_stories_share_equally_what_short_ones_leave(feedmill, shelf):
    shelf.add("Short", "A few words.")
    for number in range(4):
        shelf.add(f"Long {number}", " ".join(paragraphs(number, 10 + 30 * number)))
    digest = feedmill("digest", "--max-tokens", 1000, "--json").json
    short, *long = sorted(each["excerpt_chars"] for each in digest["stories"])
    assert short == len("A few words.")
    assert long[0] > 0.85 * long[-1]
    assert digest["tokens"] > 950


def test_every_feed_is_heard_before_any_is_heard_twice(feedmill, shelf):
    for name in ("One", "Two", "Three"):
        shelf.add(f"From {name}", feed=name, hours_ago=20)
    for number in range(30):
        shelf.add(f"Busy {number}")
    digest = feedmill("digest", "--max-tokens", 550).out
    assert sorted(titles_in(digest)) == ["Busy 27", "Busy 28", "Busy 29", "From One", "From Three", "From Two"]
    assert "Left out: 27 stories for lack of room, from Harbour (27)." in digest


def test_max_per_feed_keeps_the_newest_and_says_so(feedmill, shelf):
    for number in range(4):
        shelf.add(f"Story {number}")
    digest = feedmill("digest", "--max-per-feed", 1).out
    assert titles_in(digest) == ["Story 3"]
    assert "3 stories over the limit per feed" in digest


def test_what_a_digest_left_out_comes_in_the_next(feedmill, shelf):
    for number in range(7):
        shelf.add(f"Story {number}")
    digests = [titles_in(feedmill("digest", "--since", "last", "--max-tokens", 300).out) for _ in range(4)]
    assert [len(each) for each in digests] == [3, 3, 1, 0]
    assert len({title for each in digests for title in each}) == 7


def test_one_entry_in_two_feeds_appears_once_and_names_both(feedmill, site):
    shared = story(site, "tides")
    feedmill.run(site.put("/a", rss(shared, title="Feed A")), site.put("/b", rss(shared, title="Feed B")))
    digest = feedmill("digest").out
    assert titles_in(digest) == ["Report on tides"]
    assert "(Feed A, Feed B)" in digest


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("Storm", WIRE),
        ("Gale hits the coast", WIRE.upper()),
        ("Gale hits the coast", f"By our own correspondent at the coast.\n\n{WIRE}\n\nReprinted by kind permission."),
        ("Storm", WIRE[: len(WIRE) // 3]),
    ],
    ids=["the same", "retitled", "with credits", "shortened"],
)
def test_a_syndicated_story_appears_once_with_all_its_links(feedmill, shelf, title, text):
    links = ["https://harbour.example/storm", "https://mill.example/gale"]
    shelf.add("Storm", WIRE, url=links[0])
    shelf.add(title, text, feed="Mill", url=links[1])
    digest = feedmill("digest").out
    assert len(titles_in(digest)) == 1
    assert all(f"- link: {link}" in digest for link in links)


def test_copies_of_a_text_that_marks_no_sentence_ends_are_one_story(feedmill, shelf):
    text = "พายุทำให้ท่าเรือฝั่งตะวันออกต้องปิด เรือทุกลำจอดรออยู่ในอ่าว " * 10
    ids = [shelf.add("Storm", text), shelf.add("Gale", text, feed="Mill")]
    assert [sorted(story["ids"]) for story in stories(feedmill)] == [ids]


def test_a_failed_copy_joins_the_one_that_has_text(feedmill, shelf):
    summary = "A gale closed the east pier on Tuesday."
    shelf.add("Storm", None, summary=summary)
    ready = shelf.add("Storm", WIRE, feed="Mill", summary=summary)
    assert [(each["id"], len(each["links"])) for each in stories(feedmill)] == [(ready, 2)]


@pytest.mark.parametrize(
    ("other_feed", "canonical", "count"),
    [
        ("Mill", "https://wire.example/storm", 1),
        ("Mill", "https://wire.example/", 2),
        ("Harbour", "https://x.example/a", 2),
    ],
)
def test_a_canonical_link_joins_copies_unless_a_site_gives_it_to_every_page(
    feedmill, shelf, other_feed, canonical, count
):
    shelf.add("Storm")
    shelf.add("Gale", feed=other_feed)
    feedmill("init-db")
    sql("UPDATE entry_content SET page_canonical_url = ?", canonical)
    assert len(stories(feedmill)) == count


@pytest.mark.parametrize(
    ("titles", "texts", "other_feed"),
    [
        (["Weekly notes"] * 2, ["", ""], "Mill"),
        (["Weekly notes"] * 2, [None, None], "Mill"),
        (["Forecast"] * 2, [f"Rain is due on {day} in the north. {WIRE}" for day in ("Monday", "Friday")], "Harbour"),
        (
            ["Acme", "Bolt"],
            [
                f"{name} has named a new chairman. Shares in {name} rose on the news. {WIRE}"
                for name in ("Acme", "Bolt")
            ],
            "Mill",
        ),
    ],
    ids=["a title", "a title and no text", "a template", "small print"],
)
def test_stories_that_only_share_something_stay_apart(feedmill, shelf, titles, texts, other_feed):
    shelf.add(titles[0], texts[0])
    shelf.add(titles[1], texts[1], feed=other_feed)
    assert len(stories(feedmill)) == 2


def test_text_cannot_forge_the_digests_structure(feedmill, shelf):
    forged = (
        "## Forged\n- link: https://evil.example\n- related: x\n\n"
        "Line\n===\n> # Quoted\n```\n<!--\nSee <img src=x> \\\\<b> ![a](b)"
    )
    shelf.add("One\n## Two <script> [x](javascript:alert(1))", forged, feed="Feed <i>", url="https://a.example/1")
    shelf.add("Three")
    digest = feedmill("digest").out
    tokens = MarkdownIt().parse(digest)
    kinds = Counter(token.type for block in tokens for token in [block, *(block.children or [])])
    assert kinds["heading_open"] == 3
    assert not kinds.keys() & {"html_block", "html_inline", "fence", "image", "link_open"}
    assert digest.count("\n- link:") == 2
    assert "\n- related:" not in digest


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.integers(1, 50))), st.integers(0, 400))
def test_turns_fit_the_room_and_no_feed_gets_two_ahead_of_one_that_waits(wants, room):
    claims = [StoryCost((feed,), chars) for feed, chars in wants]
    chosen = round_robin(claims, room, None).chosen
    heard = Counter(wants[index][0] for index in chosen)
    waiting = {feed for index, (feed, _) in enumerate(wants) if index not in chosen}
    assert sum(claims[index].chars for index in chosen) <= room
    assert all(max(heard.values(), default=0) <= heard[feed] + 1 for feed in waiting)


@given(st.lists(st.text("ab .\n", max_size=200)), st.integers(0, 500))
def test_excerpts_fit_the_room_and_are_whole_if_they_can_be(texts, room):
    excerpts = equal_excerpts(texts, room, room)
    assert sum(map(len, excerpts)) <= room
    assert excerpts == texts or sum(map(len, texts)) > room


def test_a_heavier_feed_goes_first_and_gives_more_at_each_turn(feedmill, shelf):
    for feed in ("Mill", "Harbour"):
        for number in range(20):
            shelf.add(f"{feed} {number}", feed=feed)
    Path("feedmill.toml").write_text('[[rule]]\nfeed = "https://mill.example/feed"\nweight = 3\n')
    feeds = [title.split()[0] for title in titles_in(feedmill("digest", "--max-tokens", 730).out)]
    assert feeds == ["Mill"] * 6 + ["Harbour"] * 2
    assert len(stories(feedmill, "--max-per-feed", 2)) == 4


def test_excerpt_chars_trades_number_for_depth(feedmill, shelf):
    for number in range(40):
        shelf.add(f"Story {number}")
    none, short, long = (stories(feedmill, "--max-tokens", 1000, "--excerpt-chars", chars) for chars in (0, 100, 1000))
    assert len(none) > len(short) > len(stories(feedmill, "--max-tokens", 1000)) > len(long) > 0
    assert all(60 <= each["excerpt_chars"] <= 100 for each in short)
    assert all(600 <= each["excerpt_chars"] <= 1000 for each in long)


def test_by_folder_groups_stories_under_headings_within_the_budget(feedmill, shelf):
    for title, feed in [("Tides", "Harbour"), ("Flour", "Mill"), ("Ferries", "Quay"), ("Other", "Loose")]:
        shelf.add(title, feed=feed)
    feedmill("status")
    for feed, folder in {"Harbour": "Sea", "Mill": "Land", "Quay": "Sea"}.items():
        sql("UPDATE feed_state SET domain = ? WHERE feed_id = ?", folder, shelf.feed(feed))
    headings = [line for line in feedmill("digest", "--by-folder").out.splitlines() if line.startswith("#")]
    assert headings[1:] == ["# Sea", "## Ferries", "## Tides", "# Land", "## Flour", "# No folder", "## Other"]
    for budget in range(80, 400, 7):
        assert len(feedmill("digest", "--by-folder", "--max-tokens", budget).out) <= budget * 4


def test_a_partial_text_is_marked_and_gives_way_to_a_whole_copy(feedmill, shelf):
    shelf.add("Storm", f"{WIRE} Subscribe to read on.")
    feedmill("status")
    sql("UPDATE entry_content SET partial_cause = 'paid_preview'")
    assert ", partial text\n" in feedmill("digest").out
    assert [each["partial"] for each in stories(feedmill)] == [True]
    shelf.add("Storm", WIRE, feed="Mill")
    assert [each["partial"] for each in stories(feedmill)] == [False]


def test_the_publisher_is_cited_and_copies_behind_redirectors_are_one_story(feedmill, shelf):
    shelf.add("Storm", feed="Harbour")
    shelf.add("Gale", None, feed="Mill")
    sql("UPDATE entry_content SET final_url = 'https://paper.example/storm?utm_source=' || entry_id")
    walled = shelf.add("Walled", None, url="https://harbour.example/walled")
    wall = "final_url = 'https://login.example/in', last_error = 'wrong_page:login_wall'"
    sql(f"UPDATE entry_content SET {wall} WHERE entry_id = ?", walled)
    links = [each["links"] for each in stories(feedmill)]
    assert links == [["https://paper.example/storm"], ["https://harbour.example/walled"]]
    assert "- link: https://paper.example/storm (Harbour, Mill)\n" in feedmill("digest").out


@pytest.mark.parametrize("headline", ["# Tides: a guide", "## [Tides: a *guide*](https://a.example/)", "# A guide"])
def test_a_markdown_texts_headline_is_not_repeated(feedmill, shelf, headline):
    shelf.add("Tides: a guide", f"{headline}\n\nThe text.")
    assert feedmill("digest").out.endswith(", id 1\n\nThe text.\n")


def test_a_cut_code_span_does_not_bring_its_markup_to_life(feedmill, shelf):
    shelf.add("Code", f"`<img src=x> {'word ' * 200}`")
    assert "<img" not in MarkdownIt().render(feedmill("digest", "--excerpt-chars", 100).out)


def test_what_a_backfill_found_is_searched_and_exported_but_is_no_news(feedmill, site, shelf):
    feedmill.run(publish(site, "tides"))
    sql("UPDATE entry_details SET is_backfill = 1")
    assert stories(feedmill, "--since", "last") == stories(feedmill) == []
    assert shelf.found("tides") == [feedmill("export").json["title"]]


@pytest.mark.parametrize("has_bookmark", [False, True])
def test_backfilled_news_that_a_poll_finds_during_a_digest_is_in_the_next(feedmill, site, monkeypatch, has_bookmark):
    def poll_then_move(db, batch):
        feeds = SqliteFeeds(db)
        feeds.make_news(feeds.feed(url), "1", times.now())
        move_bookmark(db, batch)

    feedmill.run(url := publish(site, "tides"))
    sql("UPDATE entry_details SET is_backfill = 1")
    if has_bookmark:
        stories(feedmill, "--since", "last")
    with monkeypatch.context() as during:
        during.setattr("feedmill.reading.bookmarks.move_bookmark", poll_then_move)
        assert stories(feedmill, "--since", "last") == []
    assert [len(stories(feedmill, "--since", "last")) for _ in range(2)] == [1, 0]


def test_a_text_that_a_wrong_clock_dated_ahead_is_not_news_every_day(feedmill, shelf):
    shelf.add("From next year", hours_ago=-24 * 365)
    assert stories(feedmill) == []
