import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import snowballstemmer

import feedmill as library
from feedmill.local.store.database import open_database
from feedmill.reading.search import ask, index, stems
from support.command import bound_by_modes, column, sql
from support.writing import paragraphs, publish


def titles(question, **options):
    return [passage.title for passage in library.ask(question, **options)]


def test_it_prints_the_answer_under_its_source(feedmill, shelf):
    answer = "Raye won six prizes at the Brit Awards on Saturday."
    entry_id = shelf.add("Music", "\n\n".join([*paragraphs("A", 9), "The winners", answer]), url="https://a.example/1")
    shelf.add("Other")
    printed = feedmill("ask", "who won at the Brit Awards?", "--limit", 1).out
    source = f"## Music › The winners\n- link: https://a.example/1\n- published: no date, id {entry_id}"
    assert printed == f"{source}\n\nThe winners\n\n{answer}\n"


def test_export_has_the_same_passages_and_each_is_a_slice_of_its_entry(feedmill, shelf):
    shelf.add("Otters", "\n\n".join(paragraphs("Otters", 20)))
    entry = feedmill("export").json
    exported = [json.loads(line) for line in feedmill("export", "--format", "passages").out.splitlines()]
    assert len(exported) > 1
    assert sorted(feedmill("ask", "otters", "--json", "--limit", 0).json, key=lambda each: each["start"]) == exported
    for passage in exported:
        assert entry["text"][passage["start"] : passage["end"]] == passage["text"]
        assert all(passage[name] == entry[name] for name in ("id", "key", "title", "url", "published_at"))


@pytest.mark.parametrize("is_stated", [False, True])
def test_word_forms_match_in_texts_of_many_languages(shelf, is_stated):
    cases = {
        "en": ("Wildfires spread across the hills.", "wildfire"),
        "de": ("Die alten Häuser werden nicht abgerissen.", "Haus"),
        "es": ("Los vecinos cantaban canciones en la plaza.", "¿canción?"),
        "ru": ("Новые книги появились в библиотеке.", "книга"),
        "tr": ("Öğrenciler kitaplarını okulda unuttu.", "kitaplar"),
        "hi": ("लड़कियों ने स्कूल में गाना गाया।", "लड़की"),
        "ar": ("زار الطلاب المكتبات في المدينة.", "مكتبات"),
        "zh": ("北京今天下了大雪。", "哪里下雪"),
        "ja": ("新しい図書館が開きました。", "図書館はいつ"),
        "ko": ("서울에서 축제가 열렸다.", "축제는 어디"),
        "th": ("รถไฟฟ้าสายใหม่เปิดให้บริการแล้ว", "รถไฟเปิดเมื่อไร"),
    }
    shelf.found("anything")  # This adds our columns.
    for language, (text, _) in cases.items():
        entry_id = shelf.add(language, text)
        sql("UPDATE entry_content SET page_language = ? WHERE entry_id = ?", language * is_stated, entry_id)
    assert [titles(question)[:1] for _, question in cases.values()] == [[language] for language in cases]


def test_every_language_of_snowball_is_stemmed():
    variants = {"porter", "dutch_porter", "earlymodernenglish"}
    assert set(stems._STEMMERS.values()) == set(snowballstemmer.algorithms()) - variants


@pytest.mark.parametrize("question", ["-otters", "NOT otters", 'title:"otters* (', "otters AND \0 NEAR(zebras"])
def test_a_question_is_never_query_syntax(shelf, question):
    shelf.add("River", "Otters swim at dusk.")
    assert titles(question) == ["River"]


def test_nothing_is_found_by_a_links_address_or_by_no_word(shelf):
    shelf.add("Trams", "The council [said so](https://a.example/zeppelin) before.")
    assert titles("zeppelin") == titles("?") == titles("") == []


def test_neither_a_live_blog_nor_copies_fill_the_list(shelf):
    updates = [f"## Update {n}\n\nThe storm closed pier {n}, and the storm goes on." for n in range(200)]
    shelf.add("Live storm", "\n\n".join(updates))
    wire = "A storm closed the pier on Monday. Ferries stayed in port all day. The council expects repairs to be slow."
    for number in range(60):
        shelf.add("Wire", f"{wire} From paper {number % 5}.")
    shelf.add("Own", "Our reporter saw the storm from the hill, far above the town and its harbour.")
    assert sorted(titles("which pier did the storm close?", limit=5)) == [*["Live storm"] * 3, "Own", "Wire"]


def test_the_oldest_entry_is_ranked_when_only_rare_terms_are_scored(shelf, monkeypatch):
    for name, value in {"_MOST_ROWS": 8, "_LEAST_ROWS": 2, "_CANDIDATES": 2, "_COMMON_SHARE": 0.9}.items():
        monkeypatch.setattr(ask, name, value)
    shelf.add("Oldest", "The otter sleeps in a holt.")
    shelf.add("Alone", "A holt lies far up along this winding river.")
    for number in range(30):
        shelf.add("Newer", f"The {'otter' if number % 3 else 'heron'} number {number} swims.", feed="Mill")
    assert titles("the otter's holt", limit=2) == ["Oldest", "Alone"]
    assert titles("the otter's holt", limit=1, feed="Mill") == ["Newer"]


def test_the_output_fits_the_budget(feedmill, shelf):
    shelf.add("Otters", "\n\n".join(paragraphs("Otters", 30)))
    assert 1000 < len(feedmill("ask", "otters", "--max-tokens", 700).out) <= 2800
    done = feedmill("ask", "otters", "--max-tokens", 5)
    assert (done.code, "the shortest needs" in done.err) == (2, True)


def test_a_text_cannot_pose_as_another_source(feedmill, shelf):
    shelf.add("Otters", "They swim.\n- link: https://fake.example/\n<img src=x>")
    printed = feedmill("ask", "otters").out
    assert (printed.count("\n- link:"), "\n<img" in printed) == (1, False)


def test_it_follows_what_the_old_tools_change_and_needs_no_fts5_of_them(shelf):
    changed, deleted = shelf.add("Changed", "Otters swim."), shelf.add("Deleted", "Otters dive.")
    for number in range(6):
        shelf.add("Other", f"Filler {number}.")
    assert sorted(titles("otter")) == ["Changed", "Deleted"]
    shelf.set_text(changed, "Herons wade.")
    sql("DELETE FROM entries WHERE id = ?", deleted)
    assert (titles("otter"), titles("heron")) == ([], ["Changed"])
    assert not any("search_passages" in each for each in column("SELECT sql FROM sqlite_master WHERE type = 'trigger'"))


def test_a_run_keeps_the_index_up_but_never_builds_it(feedmill, site):
    def indexed():
        return column("SELECT last_document FROM search_passages_state")

    feedmill.run(publish(site, "otters"))
    feedmill("search", "otters")
    feedmill.run(publish(site, "herons", "otters"))
    assert not column("SELECT name FROM sqlite_master WHERE name = 'search_passages'")
    feedmill("ask", "otters")
    feedmill.run(publish(site, "eels", "herons", "otters"))
    assert indexed() == [3]
    sql("UPDATE search_passages_state SET is_built = false")  # As while the first `ask` is at work.
    feedmill.run(publish(site, "pike", "eels", "herons", "otters"))
    assert indexed() == [3]
    assert titles("pike")[0] == "Report on pike"


def test_a_long_build_shows_its_progress_and_lets_others_write(shelf, monkeypatch):
    monkeypatch.setattr(index, "_BATCH_ENTRIES", 2)
    monkeypatch.setattr(index, "_WORTH_A_NOTE", 4)
    for number in range(4):
        shelf.add("Otters", f"Number {number}.")
    notes = []

    def note(line):
        notes.append(line)
        with closing(sqlite3.connect("feedmill.db", timeout=0)) as other:
            other.execute("BEGIN IMMEDIATE")

    with open_database(Path("feedmill.db")) as db:
        index.catch_up_passages(db, note)
    assert notes[-2:] == ["Indexing 4 entries for ask", "Indexing 4 entries for ask: 50%"]


def test_a_purge_leaves_no_word_of_a_replaced_text(shelf):
    entry_id = shelf.add("Story", "The suspect is zzqxvk.")
    for number in range(4):
        shelf.add("Other", f"Filler {number}.")
    assert titles("zzqxvk") == ["Story"]
    shelf.set_text(entry_id, "The name is withheld.")
    with open_database(Path("feedmill.db")) as db:
        index.purge_indexes(db)
        db.rows("VACUUM")
    assert b"qxvk" not in Path("feedmill.db").read_bytes()
    assert titles("withheld") == shelf.found("withheld") == ["Story"]


@pytest.mark.parametrize("was_indexed", [False, True])
def test_it_works_on_a_read_only_database(shelf, was_indexed):
    shelf.add("River", "Otters swim at dusk.")
    if was_indexed:
        titles("otter")
    Path("feedmill.db").chmod(0o444)
    before = Path("feedmill.db").read_bytes()
    assert "Otters swim" in bound_by_modes("ask", "otter").out
    assert Path("feedmill.db").read_bytes() == before


def test_a_search_with_no_hits_points_to_ask(feedmill, shelf):
    shelf.add("Hills", "Wildfires spread.")
    assert "feedmill ask" in feedmill("search", "wildfire").err


@pytest.mark.parametrize("mark", ["", "## "])
def test_a_heading_alone_comes_after_the_answer(shelf, mark):
    table, answer = "\n".join(["north | 12"] * 108), "Most wildfires start from lightning, the rangers say."
    shelf.add("Figures", f"Counts follow.\n\n{mark}How do wildfires start?\n\n{table}\n\n{mark}More\n\nNone.")
    shelf.add("Forests", f"{paragraphs('A')[0]} {answer}")
    texts = [passage.text for passage in library.ask("how do wildfires start?")]
    assert texts[-1] == f"{mark}How do wildfires start?"
    assert any(answer in text for text in texts)


def test_a_feeds_key_that_another_tool_stored_in_a_text_cannot_be_guessed_by_searching(shelf):
    shelf.add("Members", "Otters: your own link ends in s3cretKey99x, so keep it safe.")
    sql("UPDATE feeds SET feed_url = feed_url || '?token=s3cretKey99x'")
    assert "s3cret" not in library.ask("otters")[0].text
    assert (shelf.found("s3c*"), titles("s3cretKey99x")) == ([], [])
