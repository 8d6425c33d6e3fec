import csv
import hashlib
import io
import json
import re
import stat
from html import unescape
from pathlib import Path

import feedparser
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from feedmill.json_views import entry_view
from feedmill.text.escaping import markdown_article
from support.command import sql
from support.old_tools import old_entry
from support.writing import item, page, paragraphs, prose_html, rss


@pytest.fixture
def episode(feedmill, site):
    extra = '<enclosure url="https://cdn.example/1.mp3?a=1&amp;b=2" type="audio/mpeg"/>'
    ready = item("Épisode 1", site.url("/1"), content=prose_html("episode"), author="Ann", category="sea", extra=extra)
    feedmill.run(site.put("/feed", rss(ready, item("Gone", site.url("/gone"), age=2, description="In brief."))))


def test_jsonl_has_a_line_for_each_article_and_says_what_it_left_out(feedmill, site, episode):
    done = feedmill("export", "--format", "jsonl")
    article = json.loads(done.out)
    assert article["text"] == "\n\n".join(paragraphs("episode"))
    assert article["feeds"] == [{"name": "Harbour News", "url": site.url("/feed"), "domain": "", "folders": []}]
    assert (article["author"], article["categories"]) == ("Ann", ["sea"])
    assert article["enclosure_url"] == "https://cdn.example/1.mp3?a=1&b=2"
    assert "Left out 1 entry without text" in done.err


def test_atom_is_a_full_text_feed_whose_ids_stay(feedmill, site, episode):
    assert feedmill("export", "--out", "full.xml").code == 0
    feed = feedparser.parse(Path("full.xml").read_bytes())
    assert (feed.version, feed.bozo) == ("atom10", False)
    entries = {entry.title: entry for entry in feed.entries}
    assert all(f"<p>{each}</p>" in entries["Épisode 1"].content[0].value for each in paragraphs("episode"))
    assert entries["Épisode 1"].link == site.url("/1")
    assert entries["Épisode 1"].enclosures[0].href == "https://cdn.example/1.mp3?a=1&b=2"
    assert entries["Gone"].content[0].value == "<p>In brief.</p>"
    again = feedparser.parse(feedmill("export", "--format", "atom").out.encode())
    assert {entry.id for entry in again.entries} == {entry.id for entry in feed.entries}


def test_text_stays_text_in_atom(feedmill, shelf):
    shelf.add("</title>\x01 & ]]>", "<script>x</script>\ufffe\n\nif a:\n    b()", url="javascript:alert(1)")
    feed = feedparser.parse(feedmill("export", "--format", "atom").out.encode(), sanitize_html=False)
    (entry,) = feed.entries
    assert (feed.bozo, entry.title, entry.get("links", [])) == (False, "</title> & ]]>", [])
    assert entry.content[0].value == "<p>&lt;script&gt;x&lt;/script&gt;</p>\n<pre>if a:\n    b()</pre>"


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\t=", " =", "\r=", "\x00=", "＝"])
def test_no_csv_cell_is_a_formula(feedmill, shelf, start):
    cell = f'{start}SUM(1,"2")'
    shelf.add(cell, f"{cell}\nSecond line", feed=f"{start}Feed", url="https://a.example/1", summary=cell)
    (row,) = csv.DictReader(io.StringIO(feedmill("export", "--format", "csv").out))
    assert [row[column][0] for column in ("title", "feed", "summary", "text")] == ["'"] * 4
    assert row["text"].endswith('SUM(1,"2")\nSecond line')


@pytest.mark.parametrize("title", ["../../escape", "CON", "港" * 500, 'a: b\n---\n"c" #d \\ 🌊', "..."])
def test_markdown_is_a_file_per_article_whatever_its_title(feedmill, shelf, tmp_path, title):
    for _ in range(2):
        shelf.add(title, "---\nforged: true\n---\n\nThe text.")
    for _ in range(2):
        assert feedmill("export", "--format", "markdown", "--out", "a/b/notes").code == 0
    files = list(tmp_path.rglob("*.md"))
    assert [file.parent for file in files] == [tmp_path / "a/b/notes"] * 2
    _, front_matter, body = ("\n" + files[0].read_text()).split("\n---\n")
    assert yaml.safe_load(front_matter).items() >= {"title": " ".join(title.split()), "feed": "Harbour"}.items()
    assert body.endswith("The text.\n")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--format", "markdown"], "name a folder"),
        (["--out", "."], "is a folder"),
        (["--out", "feedmill.db"], "itself"),
    ],
)
def test_an_out_that_cannot_work_is_refused(feedmill, shelf, flags, message):
    done = feedmill("export", *flags)
    assert (done.code, message in done.err) == (2, True)


def test_a_replaced_file_keeps_its_links_and_permissions(feedmill, shelf):
    shelf.add("Story")
    Path("real.csv").touch(0o600)
    Path("link.csv").symlink_to("real.csv")
    feedmill("export", "--out", "link.csv")
    assert Path("real.csv").read_text().startswith('"id","title"')
    assert stat.S_IMODE(Path("real.csv").stat().st_mode) == 0o600


def test_an_article_stored_as_markdown_keeps_its_headings_links_and_code(feedmill, shelf, tmp_path):
    text = "# Tides\n\n## Tables\n\nSee [them](https://a.example/).\n\n```html\n<table>\n## not a heading\n```"
    shelf.add("Tides", text)
    feedmill("export", "--format", "markdown", "--out", "notes")
    (file,) = tmp_path.rglob("*.md")
    assert file.read_text().endswith(f"\n---\n\n{text}\n")


PIECES = ["```", "````", "~~~", "\n", "\n\n", " ", "    ", "- ", "> ", "`", "\\", "a", "<b>", "![a](http://a.example/)"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*PIECES, "[a]", "[a]: data:image/png;x"]), max_size=14).map("".join))
def test_no_article_becomes_html_an_image_or_a_link_off_the_web(text):
    assert not re.search('<b>|<img|href="data', MarkdownIt().render(markdown_article(text)))


def test_a_row_that_another_tool_replaces_with_the_same_text_is_not_exported_again(feedmill, shelf):
    shelf.add("Tides")
    assert feedmill("export", "--since", "last").out.count("\n") == 1
    sql("INSERT OR REPLACE INTO entry_content SELECT * FROM entry_content")
    assert feedmill("export", "--since", "last").out == ""


def test_with_failed_has_every_entry_and_only_texts_have_a_hash(feedmill, episode):
    old_entry("Untried", "https://harbour.example/untried")
    lines = {line["status"]: line for line in map(json.loads, feedmill("export", "--with-failed").out.splitlines())}
    assert lines["ready"]["content_hash"] == hashlib.sha256(lines["ready"]["text"].encode()).hexdigest()
    assert lines["failed"].items() >= {"text": None, "content_hash": None, "summary": "In brief."}.items()
    assert (lines["waiting"]["title"], lines["waiting"]["partial"]) == ("Untried", False)


def test_csv_keeps_its_first_columns_in_their_places(feedmill, episode):
    header, row = csv.reader(io.StringIO(feedmill("export", "--format", "csv").out))
    first = (
        "id title url feed feed_url domain author published_at got_at language categories enclosure_url summary text"
    )
    assert header[:14] == first.split()
    assert row[header.index("partial")] == "false"


def test_the_view_that_deliveries_send_is_the_line_that_export_writes(side, site):
    signed = page("Report on tides").replace("<head>", '<head><meta name="author" content="Ann Lee">')
    ready = item("Report on tides", site.put("/1", signed), category="sea")
    side.run(site.put("/feed", rss(ready, item("Gone", site.url("/gone"), age=2, content="<p>In brief.</p>"))))
    with side.stores() as (feeds, texts):
        ids = [line.entry_id for line in texts.content_lines(None, 0)]
        views = [entry_view(texts.entry(each), list(feeds.feeds()), texts.content(each)).as_json() for each in ids]
    lines = [json.loads(line) for line in side.exported("--with-failed")]
    own = {"id": None} if side.where else {}  # A pulled copy numbers its entries.
    assert {line["author"] for line in lines} == {"Ann Lee", None}
    assert {line["title"]: line | own for line in lines} == {view["title"]: view | own for view in views}


def store_as(text_format):
    sql("UPDATE entry_content SET text_format = ?", text_format)


@pytest.mark.parametrize("text_format", ["markdown", None])
def test_atom_renders_markdown_as_safe_html(feedmill, shelf, text_format):
    table, unsafe = "| a |\n| --- |\n| ~~b~~ |", "<script>x</script> [c](javascript:x) ![d](data:image/png;x) [e](/f)"
    shelf.add("Tides", f"# Tides\n\n## Fares\n\n[See](https://a.example/)\n\n```\n<b>\n```\n\n{table}\n\n{unsafe}")
    feedmill("status")
    store_as(text_format)
    html = feedparser.parse(feedmill("export", "--format", "atom").out.encode(), sanitize_html=False).entries[0].summary
    assert html.startswith('<h2>Fares</h2>\n<p><a href="https://a.example/">See</a></p>\n<pre><code>&lt;b&gt;')
    assert ("<td><s>b</s></td>" in html, html.count("href"), "<img" in html, "<script" in html) == (
        True,
        1,
        False,
        False,
    )


@pytest.mark.parametrize("text_format", ["markdown", "text"])
def test_only_a_text_stored_as_markdown_has_images(feedmill, shelf, tmp_path, text_format):
    shelf.add("Tides", "A chart:\n\n![Chart](https://a.example/chart.png)")
    feedmill("status")
    store_as(text_format)
    feedmill("export", "--format", "markdown", "--out", "notes")
    (file,) = tmp_path.rglob("*.md")
    outputs = MarkdownIt().render(file.read_text()), unescape(feedmill("export", "--format", "atom").out)
    assert ["<img" in each for each in outputs] == [text_format == "markdown"] * 2


def test_a_link_blogs_words_are_searched_shown_and_exported(feedmill, shelf, tmp_path):
    shelf.add("Tides")
    assert shelf.found("splendid") == []
    sql("UPDATE entry_content SET commentary = 'A splendid <b>piece.', commentary_author = 'Bo'")
    assert "splendid" in feedmill("search", "splendid", "--json").json[0]["snippet"]
    assert "> Bo comments:\n> A splendid" in feedmill("show", 1).out
    assert feedmill("export").json.items() >= {"commentary": "A splendid <b>piece.", "commentary_author": "Bo"}.items()
    assert "A splendid" in feedmill("export", "--format", "csv").out
    assert "A splendid &amp;lt;b&amp;gt;" in feedmill("export", "--format", "atom").out
    feedmill("export", "--format", "markdown", "--out", "notes")
    assert "# Tides\n\n> Bo comments:\n> \n> A splendid \\<b>" in next(tmp_path.rglob("*.md")).read_text()
