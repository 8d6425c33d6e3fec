"""The pages, by HTTP. `browser_tests.py` has what needs a browser."""

import codecs
from pathlib import Path

import lxml.html
import pytest

from feedmill.errors import BadInput
from feedmill.local.config import add_rule, rule_text
from feedmill.rules.load import read_config
from feedmill.server.article_html import typeset, with_hit
from support.command import sql
from support.stack import deployed
from support.writing import item, publish, rss


def test_latest_is_paged_and_misses_nothing(owner, monkeypatch):
    monkeypatch.setattr("feedmill.server.pages._ENTRIES_PER_PAGE", 2)
    assert owner.texts("/", ".story h3") == ["Report on tides", "Report on ferries"]
    assert owner.texts("/" + owner.page("/").cssselect("[rel=next]")[0].get("href"), ".story h3") == [
        "Report on marshes"
    ]


def test_a_wrong_address_gets_a_page_that_says_so(owner):
    for path, status in [("/entries/99", 404), ("/?day=soon", 422), ("/?page=0", 422), ("/?feed=nobody", 422)]:
        reply = owner.get(path)
        assert (reply.status_code, "Go to Latest" in reply.text) == (status, True)
    for query in ['"', "?", "(a OR", "-", "*", "\0", "a " * 1500, "a " * 1500 + "?", "潮汐？"]:
        assert owner.get("/search", params={"q": query}).status_code in (200, 400)
        assert owner.get("/entries/1", params={"q": query}).status_code in (200, 400, 422)


def test_a_large_backlog_is_indexed_in_the_background(owner, monkeypatch):
    monkeypatch.setattr("feedmill.server.pages._INDEXED_AT_ONCE", 1)
    assert "Still indexing 3 entries" in owner.get("/search?q=tides").text
    assert owner.until(lambda: owner.texts("/search", ".story h2", q="title:tides")) == ["Report on tides"]


def test_adding_takes_no_file_of_the_server(owner, site):
    Path("list").write_text(site.url("/other.xml"))
    for typed in ("list", str(Path("list").absolute()), "file:///list", "javascript:alert(1)", ""):
        assert "not a web address" in owner.post("/sources/add", data={"url": typed}).text
    assert len(sql("SELECT * FROM feeds")) == 1


def test_sources_shows_waiting_deliveries(feedmill, site, serve):
    Path("feedmill.toml").write_text(f'[[deliver]]\nname = "desk"\nto = "{site.url("/hook/T0k3nXy9Zq7Lm2Pa")}"\n')
    feedmill.run(publish(site, "tides"))
    reader = serve().reader
    assert reader.until(
        lambda: [it for it in reader.texts("/sources", "p") if it.startswith("desk: 1 delivery waiting")]
    )
    assert "T0k3nXy9" not in reader.get("/sources").text


def test_plain_text_gets_its_lists_tables_code_and_headings():
    text = "Tides\n\nThey <b>rise</b>.\n\n- one *star*\n  - inner\n- two"
    text += "\n\nPort | Height\nQuay | 4 m\n\nif high:\n    sail()"
    page = lxml.html.fromstring(typeset(text, is_markdown=False))
    found = [[each.text.strip() for each in page.cssselect(it)] for it in ("h2", "p", "li", "li li", "td", "pre code")]
    assert found[:4] == [["Tides"], ["They <b>rise</b>."], ["one *star*", "inner", "two"], ["inner"]]
    assert found[4:] == [["Port", "Height", "Quay", "4 m"], ["if high:\n    sail()"]]


def test_a_sentence_in_hebrew_that_opens_with_a_latin_name_is_set_right_to_left():
    page = lxml.html.fromstring(
        typeset("Python היא שפת תכנות דינמית מהנפוצות ביותר.\n\nIt is free.", is_markdown=False)
    )
    assert [each.get("dir") for each in page] == ["rtl", "auto"]


def test_a_passage_is_marked_across_tags_and_alters_no_text():
    html = typeset("Before.\n\n1. The **tide** & the <moon>\n2. Rise by 4 m.\n\nAfter.", is_markdown=True)
    page = lxml.html.fromstring(with_hit(html, "1. The tide & the <moon>\n2. Rise by 4 m.", None))
    assert "".join(each.text for each in page.cssselect("mark")) == "The tide & the <moon>Rise by 4 m."
    assert (len(page.cssselect("#hit")), page.text_content()) == (1, lxml.html.fromstring(html).text_content())


@pytest.mark.parametrize(
    "old",
    [
        b"",
        b"# mine\r\nmin_chars = 5 # no last line break",
        codecs.BOM_UTF8 + "# café\n\n".encode(),
        "# café\r\n".encode("cp1252"),
        "# café\r\n".encode("utf-16"),
    ],
)
def test_a_rule_is_added_in_the_files_own_form(tmp_path, old):
    (real := tmp_path / "real.toml").write_bytes(old)
    (link := tmp_path / "feedmill.toml").symlink_to(real)
    add_rule(link, rule_text("news.example", {"drop": ['p[title="größer"]']}))
    new = real.read_bytes()
    assert new.startswith(old)
    assert new.count(b"\r") == (new.count(b"\n") if b"\r" in old else 0)
    assert read_config(new, "feedmill.toml", {}).rules[0].values == {"drop": ('p[title="größer"]',)}


@pytest.mark.parametrize("old", ['{"limit": 5}', 'rule = [{ host = "a.example" }]'])
def test_a_config_that_a_rule_would_break_is_left_alone(tmp_path, old):
    (path := tmp_path / "feedmill.toml").write_text(old)
    with pytest.raises(BadInput):
        add_rule(path, rule_text("news.example", {"drop": ["p"]}))
    assert path.read_text() == old


def test_mend_keeps_an_earlier_rules_selectors_and_saves_a_rule_once(feedmill, cluttered, serve, site):
    Path("feedmill.toml").write_text(f'[[rule]]\nhost = "{site.host}"\ndrop = "p.plug"\n')
    feedmill.run(cluttered)
    owner = serve()
    assert owner.texts("/mend/1", "textarea") == ["", "p.plug"]
    for bad in ("p[", "p[title='${HOME}']"):
        assert owner.post("/mend/1", data={"drop": bad, "do": "save"}).status_code == 400
    for _ in range(2):
        owner.post("/mend/1", data={"drop": "p.plug\nul", "do": "save"})
    rules = read_config(Path("feedmill.toml").read_bytes(), "feedmill.toml", {}).rules
    assert [rule.values["drop"] for rule in rules] == [("p.plug",), ("p.plug", "ul")]


def test_mend_makes_no_request_for_a_stored_page_and_fetches_the_others(feedmill, cluttered, serve, site):
    Path("feedmill.toml").write_text("[[rule]]\nstore_pages = true\n")
    feedmill.run(cluttered)
    sql("DELETE FROM stored_pages WHERE entry_id = 2")
    owner = serve()
    for action in ("save", "apply"):
        owner.post("/mend/1", data={"drop": "p.plug", "do": action})
    assert owner.until(lambda: owner.log) == ["Applied the rule to 2 entries: 2 changed."]
    assert (len(site.hits("/posts/tides")), len(site.hits("/posts/ferries"))) == (1, 2)


def test_a_stack_is_read_changed_and_mended(cluttered, site, serve, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("feedmill.server.app._SECONDS_BETWEEN_LOOKS", 0.3)
    monkeypatch.setattr("feedmill.server.app._SECONDS_BETWEEN_COPIES", 0.5)
    with deployed() as aws:
        owner = serve(stack=aws.open())
        owner.until(lambda: owner.get("/").ok)
        late = site.put("/late.xml", rss(item("Report on storms", site.url("/posts/storms"))))
        owner.post("/sources/import", files={"file": f"{cluttered}\n{late}"})
        owner.until(lambda: owner.log)
        aws.tick()
        (failed,) = owner.until(lambda: [it for it in owner.get("/api/entries?with_failed=1").json() if it["error"]])
        publish(site, "storms", path="/unused.xml")
        owner.post(f"/entries/{failed['key']}/retry")
        owner.until(lambda: len(owner.get("/api/entries").json()) == 3)

        key = owner.get("/api/search?q=title:tides").json()[0]["key"]
        shown = owner.post(f"/mend/{key}", data={"drop": "p.plug", "do": "save"}).text
        assert ("[[rule]]" in shown, f"feedmill push --stack {aws.name}" in shown, "Save rule" in shown) == (
            True,
            True,
            False,
        )
        assert not Path("feedmill.toml").exists()

        owner.post("/sources/remove", data={"id": owner.page("/sources").cssselect("[name=id]")[0].value})
        assert [feed.is_active for feed in aws.open().subscriptions.feeds()].count(True) == 1
        assert owner.get("/api/status").json()["entries"]["ready"] == 3
        serve.stop()


def test_a_passage_of_plain_text_keeps_its_signs(owner):
    sql("UPDATE entry_content SET content_text = 'The area is w*h, or sides[0].' WHERE entry_id = 1")
    assert owner.texts("/search", "blockquote", q="area?") == ["The area is w*h, or sides[0]."]
