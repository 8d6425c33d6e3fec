import contextlib
import sqlite3
import sys
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import feedmill as library
from feedmill.reading.search import index, ranking
from support.command import column, sql
from support.old_tools import four_column_database, old_entry
from support.writing import item, paragraphs, publish, rss


def test_what_a_run_stored_is_found_with_a_snippet(feedmill, site):
    feedmill.run(publish(site, "tides", "ferries"))
    (hit,) = feedmill("search", "ferries", "--json").json
    assert (hit["title"], hit["url"]) == ("Report on ferries", site.url("/posts/ferries"))
    assert paragraphs("Report on ferries")[0][:40] in hit["snippet"]
    assert "Report on ferries" in feedmill("show", hit["id"]).out


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("Café", "cafe"),
        ("cafe", "CAFÉ"),
        (unicodedata.normalize("NFD", "résumé"), "resume"),
        ("Łódź", "lodz"),
        ("Straße", "strasse"),
        ("Đà Nẵng", "da nang"),
        ("İstanbul", "istanbul"),
        ("Αθήνας", "ΑΘΗΝΑΣ"),
        ("ёлка", "елка"),
        ("مُحَمَّد", "محمد"),
        ("שָׁלוֹם", "שלום"),
        ("हिन्दी", "हिन्दी"),
        ("ＡＰＩ", "api"),
        ("Acme™", "acme"),
        ("don’t", "don't"),
        ("我们的人工智能模型", "智"),
        ("我们的人工智能模型", "模型"),
        ("我们的人工智能模型", "人工智能"),
        ("新しいiPhoneを東京で買った", "iphone 東京"),
        ("ガイドブックを読む", "ｶﾞｲﾄﾞ"),
        ("서울에서 만나요", "서울"),
    ],
)
def test_a_word_is_found_in_any_script_and_shown_as_it_was_written(feedmill, shelf, written, typed):
    shelf.add("Other")
    shelf.add("Wanted", f"{'Ünrelated ßtuff ﬁlls this. ' * 40}Then came {written} at last. {'More. ' * 80}")
    (hit,) = feedmill("search", typed, "--json").json
    assert hit["title"] == "Wanted"
    assert hit["snippet"].startswith(f"Then came {written} at last.")


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("京都と東北", "東京"),
        ("在其中。国家", "中国"),
        ("かき", "かぎ"),
        ("काम", "कम"),
        ("plain C", "C++"),
        ("tides", "tide"),
    ],
)
def test_another_word_is_not_found(shelf, written, typed):
    shelf.add("Other", written)
    assert shelf.found(written) == ["Other"]
    assert shelf.found(typed) == []


@pytest.mark.parametrize(
    ("query", "titles"),
    [
        ("tide spring", "AB"),
        ('"spring tide"', "A"),
        ("“spring tide”", "A"),
        ("neap OR moon", "AC"),
        ("tide AND moon", "A"),
        ("tide -moon", "BC"),
        ("tide NOT moon", "BC"),
        ('-"spring tide" tide', "BC"),
        ("spr*", "AB"),
        ("-fPIC", "C"),
        ("--hard", "C"),
        ("NOT", "B"),
        ('"spring', "AB"),
        ("*", ""),
    ],
)
def test_a_query_means_what_it_does_in_a_search_box(shelf, query, titles):
    shelf.add("A", "A spring tide under the moon.")
    shelf.add("B", "The tide is not high in spring.")
    shelf.add("C", "A neap tide, built with -fPIC and reset --hard.")
    assert sorted(shelf.found(query)) == list(titles)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*"\"'()*^:-+{}\\ \0中\u0301\ud800", " OR ", " NOT ", "NEAR", "tide"]) | st.text()))
def test_no_query_is_a_syntax_error(feedmill, shelf, pieces):
    shelf.add("Tide")
    query = "".join(pieces)
    assert feedmill("search", f"--match={query}.", f"--exclude={query}.", "--", query).code == 0


def test_a_query_past_the_limit_is_refused(feedmill, shelf):
    done = feedmill("search", "tide " * 1000)
    assert (done.code, "2,000 characters" in done.err) == (2, True)


def test_a_title_hit_ranks_first_and_then_the_text_that_says_most(shelf):
    shelf.add("Otters")
    shelf.add("Much", "Otters, otters and more otters.")
    shelf.add("Little", "Otters came by. " + "Then it rained all day. " * 30)
    assert shelf.found("otters") == ["Otters", "Much", "Little"]


def test_an_old_title_hit_is_found_among_more_matches_than_are_ranked(shelf, monkeypatch):
    monkeypatch.setattr(ranking, "MAX_RANKED_MATCHES", 3)
    shelf.add("Otters")
    shelf.add("Otters again", "With eels.")
    for number in range(6):
        shelf.add(f"Note {number}", "Some otters.")
    assert shelf.found("otters -eels", "--limit", 2) == ["Otters", "Note 5"]
    assert len(shelf.found("otters", "--limit", 0)) == 8


def test_a_common_phrase_is_still_a_phrase_and_still_ranked(shelf, monkeypatch):
    monkeypatch.setattr(ranking, "_COMMON_IN_SAMPLE", 1)
    shelf.add("Much", "High tide, high tide.")
    shelf.add("Little", "High tide. " + "Then it rained all day. " * 30)
    shelf.add("Apart", "The tide is high.")
    shelf.add("Unwanted", "High tide and eels.")
    assert shelf.found('"high tide" -eels') == ["Much", "Little"]


def test_the_index_follows_what_other_tools_add_change_and_delete(shelf):
    for number in range(8):  # So that the index is mended, not built anew.
        shelf.add(f"Other {number}")
    changed, renamed, deleted = (shelf.add(title, "About otters.") for title in ("Changed", "Heron", "Deleted"))
    assert len(shelf.found("otters")) == 3
    shelf.set_text(changed, "About eels.")
    sql("UPDATE entries SET title = 'Egret' WHERE id = ?", renamed)
    sql("DELETE FROM entries WHERE id = ?", deleted)
    shelf.add("Added", "More eels.")
    assert shelf.found("otters") == shelf.found("egret") == ["Egret"]
    assert shelf.found("heron") == []
    assert sorted(shelf.found("eels")) == ["Added", "Changed"]


def test_an_index_of_mostly_old_versions_is_built_anew(shelf):
    entry_id = shelf.add("Story")
    for number in range(5):
        shelf.set_text(entry_id, f"Version v{number}")
        assert shelf.found(f"v{number}") == ["Story"]
    assert column("SELECT count(*) FROM search_texts_docsize") == [1]


def test_other_tools_write_without_touching_fts(shelf):
    entry_id = shelf.add("Story")
    assert shelf.found("story")
    touched = set()
    with contextlib.closing(sqlite3.connect("feedmill.db")) as db:
        db.set_authorizer(lambda _, table, *rest: touched.add(table) or sqlite3.SQLITE_OK)
        db.execute("UPDATE OR ABORT entry_content SET content_text = 'New'")
        db.execute("UPDATE OR ABORT entries SET title = 'New', summary = 'New'")
        db.execute("DELETE FROM entries WHERE id = ?", [entry_id])
    assert {name for name in touched if name and name.startswith("search")} == {"search_backlog"}


def test_a_run_keeps_up_the_index_only_of_those_who_search(feedmill, shelf):
    def backlog_after_a_run():
        shelf.add("Story")
        feedmill("sync", "--only-failed")
        return column("SELECT count(*) FROM search_backlog")

    assert backlog_after_a_run() == [1]
    shelf.found("story")
    assert backlog_after_a_run() == [0]


def test_entries_without_text_are_found_by_title_and_summary(shelf):
    shelf.add("Failed", None, summary="About otters.")
    old_entry("Untried otters", "https://harbour.example/untried")
    assert shelf.found("otters") == ["Untried otters", "Failed"]


def test_every_command_reads_a_database_with_four_columns(feedmill, site):
    four_column_database(("Report on tides", publish(site, "tides").replace("feed.xml", "posts/tides")))
    feedmill("sync", "--allow-private-hosts")
    for call in (["search", "tides"], ["show", 1], ["digest"], ["export"]):
        assert "Report on tides" in feedmill(*call).out
    assert feedmill("status", "--json").json["entries"]["ready"] == 1
    assert feedmill("prune", "--older-than", "0d", "--yes", "--json").json["entries"] == 1


def test_show_says_why_it_has_only_the_summary(feedmill, site):
    enclosure = '<enclosure url="https://cdn.example/1.zip" type="application/zip"/>'
    feedmill.run(site.put("/feed", rss(item("Gone", site.url("/gone"), description="In brief.", extra=enclosure))))
    shown = feedmill("show", 1).out
    assert all(part in shown for part in ("http_error:404", "In brief.", "https://cdn.example/1.zip"))
    assert feedmill("show", 1, "--json").json.items() >= {"text": None, "summary": "In brief."}.items()


@pytest.mark.parametrize("typed", ["2", "two", "9" * 30])
def test_show_names_an_id_that_is_not_there(feedmill, shelf, typed):
    shelf.add("Story")
    done = feedmill("show", typed)
    assert (done.code, done.out) == (1, "")
    assert f"no entry with the id {typed}" in done.err


def test_stored_text_cannot_steer_a_terminal(feedmill, shelf):
    shelf.add("Otters\x1b[2J\nForged", "Otters\x1b]0;title\x07 \x9b31m\u202e swim.")
    for call in (["search", "otters"], ["show", 1], ["digest"], ["export", "--format", "csv"]):
        out = feedmill(*call).out
        assert "swim" in out
        assert not set(out) & set("\x1b\x07\x9b\u202e")
        assert "\nForged" not in out


def test_a_terminal_gets_wrapped_lines_and_marked_words(feedmill, shelf, monkeypatch):
    shelf.add("Story", "Le café est bon. " * 10 + "\n\n" + "港の記録を読む" * 10)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "51")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "Le \x1b[33mcafé\x1b[0m est" in feedmill("search", "cafe").out
    monkeypatch.setenv("NO_COLOR", "1")
    lines = feedmill("show", 1).out.splitlines()
    assert max(map(len, lines)) == 50
    assert [len(line) for line in lines[-3:]] == [25, 25, 20]


def test_an_entry_whose_site_asked_us_to_wait_is_shown_as_waiting(feedmill, shelf):
    entry_id = shelf.add("Otters", None)
    sql("UPDATE entry_content SET retry_count = 0, next_retry_at = ?, last_error = 'site_paused'", shelf.stamp(-1))
    assert feedmill("status", "--json").json["entries"]["waiting"] == 1
    assert feedmill("show", str(entry_id), "--json").json["status"] == "waiting"
    assert "has not been fetched yet" in feedmill("show", str(entry_id)).out


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ('<p>Otters <a href="https://a.example">swim</a></p><p>Seals &amp; gulls</p>', "Otters swim\n\nSeals & gulls"),
        ("Otters of a List<T>, if a < b", "Otters of a List<T>, if a < b"),
    ],
)
def test_a_summary_that_another_tool_stored_is_read_as_text(feedmill, shelf, stored, shown):
    entry_id = shelf.add("Failed", None, summary=stored)
    assert feedmill("show", str(entry_id), "--json").json["summary"] == shown
    assert (shelf.found("otters"), shelf.found("href")) == (["Failed"], [])


def test_any_ranks_by_the_rare_words_however_many_entries_have_the_common_ones(shelf, monkeypatch):
    monkeypatch.setattr(ranking, "MAX_RANKED_MATCHES", 5)
    monkeypatch.setattr(ranking, "_COMMON_IN_SAMPLE", 5)
    shelf.add("Talks", "China made one demand on tariffs.")
    shelf.add("Shops", "New tariffs on eels.")
    for number in range(9):
        shelf.add(f"What the day brought, {number}", "What did the rain do?")
    question = "what did China demand about the tariffs?"
    assert shelf.found(question) == []
    assert shelf.found(question, "--any", "--limit", 2) == ["Talks", "Shops"]
    assert shelf.found("china tariffs -eels", "--any") == shelf.found("china tariffs url:1", "--any") == ["Talks"]


def test_a_query_of_unwanted_fields_lists_the_rest(shelf):
    shelf.add("Sponsored: eels")
    shelf.add("Otters")
    assert shelf.found("-title:sponsored") == ["Otters"]


def test_an_entry_that_changes_while_it_is_folded_is_indexed_as_it_ends_up(shelf, monkeypatch):
    entry_id, record_of = shelf.add("Story", "About otters."), index.record_of

    def with_a_writer_beside_it(row, feeds):
        if "otters" in row["content_text"]:
            shelf.set_text(entry_id, "About eels.")  # It would find the database locked if we held a transaction.
        return record_of(row, feeds)

    monkeypatch.setattr(index, "record_of", with_a_writer_beside_it)
    assert (shelf.found("eels"), shelf.found("otters")) == (["Story"], [])


def test_show_gives_a_markdown_texts_headline_once(feedmill, site):
    feedmill.run(publish(site, "tides"), "--text-format", "markdown")
    assert feedmill("show", 1, "--json").json["text"].startswith("# Report on tides")
    shown = feedmill("show", 1).out
    assert (shown.count("Report on tides"), paragraphs("Report on tides")[0][:40] in shown) == (1, True)


@pytest.mark.parametrize("query", ["-(otters OR seals)", "NOT (otters OR seals)", "-(otters) -seals"])
def test_unwanted_brackets_alone_find_all_else(shelf, query):
    for title in ("Otters", "Seals", "Gulls"):
        shelf.add(title)
    assert shelf.found(query) == ["Gulls"]


def test_with_no_words_it_lists_the_newest_page_by_page(shelf):
    for title, hours_ago in (("Second", 2), ("Backdated", 0), ("Third", 3), ("First", 1)):
        shelf.add(title, hours_ago=hours_ago)
    sql("UPDATE entries SET published_at = '2001-01-01T00:00:00Z' WHERE title = 'Backdated'")
    sql("UPDATE entries SET published_at = '2999-01-01T00:00:00Z' WHERE title = 'Third'")
    assert shelf.found() == ["First", "Second", "Third", "Backdated"]
    assert [hit.title for hit in library.search(limit=2, offset=1)] == ["Second", "Third"]


def test_an_entry_with_no_title_shows_its_address(feedmill, shelf):
    shelf.add("", "Otters swim.", url="https://a.example/1")
    for call in (["search", "otters"], ["show", 1], ["ask", "otters"], ["digest"]):
        assert any(line.lstrip("#1 ") == "https://a.example/1" for line in feedmill(*call).out.splitlines()), call
    assert "<title>https://a.example/1</title>" in feedmill("export", "--format", "atom").out
