"""`digest --since last` does not tell a text twice."""

from datetime import timedelta

import pytest

from feedmill import times
from feedmill.reading import bookmarks
from support.command import sql, titles_in
from support.writing import paragraphs

WIRE = "\n\n".join(paragraphs("wire", 5))


@pytest.fixture
def brief(feedmill):
    return lambda *flags: feedmill("digest", "--since", "last", *flags).out


def correct(entry_id):
    sql("UPDATE entry_content SET revision = 2, revision_at = fetched_at WHERE entry_id = ?", entry_id)


@pytest.mark.parametrize(
    ("title", "text", "feed"),
    [
        ("Storm", WIRE, "Harbour"),
        ("Gale", f"By our own correspondent at the coast.\n\n{WIRE}", "Mill"),
        ("Storm", WIRE[: len(WIRE) // 3], "Mill"),
    ],
    ids=["posted again", "retitled", "shortened"],
)
def test_a_later_copy_is_passed_over_and_counted_once(brief, shelf, title, text, feed):
    shelf.add("Storm", WIRE)
    brief()
    shelf.add(title, text, feed=feed)
    shelf.add("Tides")
    digest = brief()
    assert titles_in(digest) == ["Tides"]
    assert "\nPassed over: 1 copy of what was told before.\n" in digest
    assert brief() == "# Digest: no new stories since the last digest\n"


def test_json_and_a_short_opening_count_copies_too(feedmill, brief, shelf):
    shelf.add("Storm", WIRE)
    brief()
    shelf.add("Storm", WIRE, feed="Mill")
    digest = feedmill("digest", "--since", "last", "--max-tokens", 100, "--json").json
    assert digest["markdown"] == "# Digest: no new stories, 1 copy passed over\n"
    assert digest["copies_passed_over"] == 1


def test_only_the_bookmark_that_told_a_text_remembers_it(feedmill, brief, shelf):
    shelf.add("Storm", WIRE)
    feedmill("digest")
    assert sql("SELECT * FROM told") == []
    brief()
    shelf.add("Storm", WIRE, feed="Mill")
    assert titles_in(brief("--feed", "Mill")) == ["Storm"]
    assert "(Mill)" in feedmill("digest").out


def test_what_was_left_out_was_not_told(brief, shelf):
    shelf.add("Storm", WIRE)
    assert titles_in(brief("--max-tokens", 20)) == []
    shelf.add("Storm", WIRE, feed="Mill")
    assert titles_in(brief()) == ["Storm"]


@pytest.mark.parametrize("which", [0, 1], ids=["told", "passed over"])
def test_a_correction_is_told_again_and_marked(brief, shelf, which):
    ids = []
    for feed in ("Harbour", "Mill"):
        ids.append(shelf.add("Storm", WIRE, feed=feed))
        brief()
    correct(ids[which])
    assert f"id {ids[which]}, corrected 20" in brief()
    assert titles_in(brief()) == []


@pytest.mark.parametrize("by_a_copy", [False, True])
@pytest.mark.parametrize("text", [None, WIRE[:600]], ids=["summary", "partial"])
def test_the_whole_of_what_was_told_in_part_is_told_and_marked(brief, shelf, text, by_a_copy):
    summary = "A gale closed the east pier on Tuesday."
    entry_id = shelf.add("Storm", text, summary=summary)
    brief("--max-tokens", 20)
    sql("UPDATE entry_content SET partial_cause = 'paid_preview'")
    assert titles_in(brief()) == ["Storm"]
    if by_a_copy:
        shelf.add("Storm", WIRE, feed="Mill", summary=summary)
    else:
        shelf.set_text(entry_id, WIRE)
        sql("UPDATE entry_content SET partial_cause = NULL")
    assert f", told before in part\n\n{WIRE}" in brief()


def test_the_full_story_is_news_after_a_short_copy(brief, shelf):
    shelf.add("Storm", WIRE[: len(WIRE) // 4])
    brief()
    shelf.add("Storm", WIRE, feed="Mill")
    assert WIRE in brief()


def test_a_feeds_next_bulletin_is_news_though_only_a_figure_differs(brief, shelf):
    for metres in (3, 4):
        shelf.add("Tides", f"Height: {metres} m.\n\n{WIRE}")
        assert titles_in(brief()) == ["Tides"]


def test_the_memory_holds_no_text_and_outlives_the_entry(feedmill, brief, shelf):
    shelf.add("Storm", WIRE, hours_ago=3, summary="A gale closed the east pier on Tuesday.")
    brief()
    [row] = sql("SELECT fingerprint FROM told")
    assert set(row["fingerprint"].replace("false", "")) <= set('0123456789abcdef[]",/')
    feedmill("prune", "--older-than", "1h", "--yes")
    assert sql("SELECT id FROM entries") == []
    shelf.add("Storm", WIRE, feed="Mill")
    assert titles_in(brief()) == []


def test_the_memory_is_bounded_in_time(brief, shelf):
    shelf.add("Storm", WIRE)
    brief()
    sql("UPDATE told SET told_at = ?", times.stamp(times.now() - timedelta(days=31)))
    shelf.add("Storm", WIRE, feed="Mill")
    assert titles_in(brief()) == ["Storm"]
    assert len(sql("SELECT * FROM told")) == 1


def test_the_memory_is_bounded_in_size_and_keeps_the_latest(brief, shelf, monkeypatch):
    monkeypatch.setattr(bookmarks, "_MOST_TOLD", 2)
    texts = ["\n\n".join(paragraphs(number)) for number in range(3)]
    for number, text in enumerate(texts):
        shelf.add(f"Story {number}", text)
        brief()
    for number, text in enumerate(texts):
        shelf.add(f"Story {number}", text, feed="Mill")
    assert titles_in(brief()) == ["Story 0"]
