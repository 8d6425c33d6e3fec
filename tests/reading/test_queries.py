import json
import random

import pytest

from feedmill.errors import BadInput
from feedmill.local.store.database import database_path, open_database
from feedmill.reading.filters import Filters, matching
from feedmill.reading.search import ranking
from feedmill.reading.search.index import catch_up
from feedmill.text.folding import tokens
from feedmill.text.query import MAX_BRACKET_DEPTH, Document, read_query
from support.command import sql

DOCUMENTS = {
    "A": Document("Coffee prices", "A tariff on beans from China.", "Ann Lee", ("World news",), "https://a.example/1"),
    "B": Document("Sponsored: tea", "Coffee and f(x) in C++.", "Bo", ("World", "News"), "https://b.example/ads/2"),
    "C": Document("Tea", "Sponsored by Ann, see https://x.", url="https://a.example/caf%C3%A9", commentary="Beans!"),
}


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("coffee -(china OR tariff)", "B"),
        ("coffee NOT(china tea)", "AB"),
        ("(coffee beans) OR (tea ann)", "AC"),
        ("(coffee beans)OR(tea ann)", "AC"),
        ("tea coffee OR ann", "BC"),
        ("coffee （china OR nothing）", "A"),
        ("title:sponsored", "B"),
        ("Title:spon*", "B"),
        ("title: sponsored", "B"),
        ('-category: "world news" title: (tea OR prices)', "BC"),
        ("(coffee title: )", ""),
        ('title:"coffee prices"', "A"),
        ("title:(prices OR sponsored) -title:tea", "A"),
        ("title:(tea -sponsored)", "C"),
        ("-title:(tea sponsored)", "AC"),
        ("author:ann", "A"),
        ("ann", "C"),
        ("example", ""),
        ('category:"world news"', "A"),
        ("category:news", "AB"),
        ("author:bo OR -category:news", "BC"),
        ("(china OR -coffee)", "AC"),
        ("-(-china)", "A"),
        ("-china AND coffee", "B"),
        ("coffee OR -china", "B"),
        ("url:/ads/", "B"),
        ("url:https://a.example", "AC"),
        ("url:café", "C"),
        ("url:caf%C3%A9", "C"),
        ("beans", "AC"),
        ('"x beans"', ""),
        ("https://x", "C"),
        ("C++", "B"),
        ("(f(x))", "B"),
        ("x(f)", ""),
        ("(coffee tea", "B"),
        ("coffee) :-) (tea", "B"),
        ('"(a tariff)"', "A"),
        ("coffee () title:()", "AB"),
        ("(" * 900 + "china" + ")" * 900, "A"),
        ("", ""),
    ],
    ids=lambda value: value[:40],
)
def test_what_a_query_matches(query, names):
    assert [name for name, document in DOCUMENTS.items() if read_query(query).matches(document)] == list(names)


@pytest.mark.parametrize(
    ("query", "key"),
    [
        ('"Spring tide" OR harb* moon', '((("spring tide") OR ("harb"*)) AND (("moon")))'),
        ("(a OR b) f(x) -c NOT d", '((("a") OR ("b")) AND (("f x"))) NOT (("c") OR ("d"))'),
        ("-moon -sun", '() NOT (("moon") OR ("sun"))'),
        ("*", "()"),
    ],
)
def test_a_query_has_the_key_that_bookmarks_were_stored_under(query, key):
    assert read_query(query).key == key


def test_the_index_takes_the_deepest_brackets_that_we_do(shelf):
    shelf.add("Tea", "Coffee.")
    for opening in (" coffee OR (title:tea", " -z coffee OR (title:tea -y", " -(title:z -x"):
        assert shelf.found("tea" + opening * MAX_BRACKET_DEPTH + ")" * MAX_BRACKET_DEPTH) == ["Tea"]
    with pytest.raises(BadInput, match="brackets"):
        read_query("tea" + " coffee OR -(title:tea" * 80 + ")" * 80)


WORDS = ["tea", "team", "Café", "cafe", "C++", "c", "東京", "京", "น้ำ", "a-b", "b", "OR", "%41", "½"]
FIELDS = ["", "", "", "title:", "author:", "category:", "url:"]


def some_text(dice, most):
    return " ".join(dice.choices(WORDS, k=dice.randint(0, most)))


def some_query(dice, depth=2):
    def part():
        forms = [dice.choice(WORDS), dice.choice(WORDS)[:2] + "*", f'"{some_text(dice, 2)}"']
        inner = f"({some_query(dice, depth - 1)})" if depth and dice.random() < 0.4 else dice.choice(forms)
        return dice.choice(["", "", "", "-", "NOT "]) + dice.choice(FIELDS) + inner

    return part() + "".join(dice.choice([" ", " OR ", " OR ", " AND "]) + part() for _ in range(dice.randint(0, 2)))


def some_noise(dice):
    return "".join(dice.choices([*WORDS, *FIELDS, *'((()))"*-: \0\x01\x02\u0301\ud800', " OR ", "NOT"], k=12))


def test_the_index_and_the_matcher_give_the_same_answers(shelf, monkeypatch):
    monkeypatch.setattr(ranking, "_COMMON_IN_SAMPLE", 2)
    dice, documents = random.Random(1), {}
    for number in range(30):
        title, body, author = some_text(dice, 3), some_text(dice, 9) + ".", some_text(dice, 2)
        categories, url = (some_text(dice, 2), some_text(dice, 2)), f"https://h.example/{number}/{some_text(dice, 2)}"
        entry_id = shelf.add(title, body, url=url)
        sql("UPDATE entries SET author = ?, categories = ? WHERE id = ?", author, json.dumps(categories), entry_id)
        documents[entry_id] = Document(title, body, author, categories, url)
    telling = 0
    with open_database(database_path(None)) as db:
        catch_up(db)
        for text in [make(dice) for make in (some_query, some_noise) for _ in range(400)]:
            query = read_query(text)
            expected = {entry_id for entry_id, document in documents.items() if query.matches(document)}
            where = matching(query)
            rows = db.rows(f"SELECT entry_id FROM search_documents WHERE {where.sql}", where.parameters)
            assert {entry_id for (entry_id,) in rows} == expected, text
            assert not query or set(ranking.ranked(db, query, matching(read_query("url:h")), -1)) == expected, text
            assert Filters(match=(text,)).key
            telling += 0 < len(expected) < len(documents)
    assert telling > 300


@pytest.mark.parametrize("marks", ["\u0e48\u0e38", "\u0f72\u0f71", "\u3099\u094d"])
def test_a_pile_of_marks_is_cut_down_before_it_is_sorted(marks):
    assert len("".join(tokens(f"before x{marks * 5000} after"))) < 50
