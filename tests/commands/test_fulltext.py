"""`init-db`, `fetch-entry` and `list-content`, and through them the rules for one entry."""

import hashlib
import re
import socket
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from support.command import column, sql
from support.old_tools import four_column_database, old_content, old_database, old_entry
from support.sites import Answer, redirect
from support.writing import page, paragraphs, prose_html

FOUR_COMMANDS = [["init-db"], ["sync"], ["fetch-entry", "--entry-id", 1], ["list-content"]]


@pytest.fixture
def fetch(feedmill, site):
    """Serve an answer as entry 1's page, and fetch it."""
    old_database(site.url("/feed"))
    old_entry("Tides", site.url("/page"))

    def call(answer, *flags):
        site.put("/page", answer)
        return feedmill("fetch-entry", "--entry-id", 1, *flags)

    return call


def row():
    (only,) = sql("SELECT * FROM entry_content")
    return only


def wait():
    return row()["next_retry_at"] and datetime.fromisoformat(row()["next_retry_at"]) - datetime.fromisoformat(
        row()["updated_at"]
    )


def test_text_makes_a_ready_row(fetch, site):
    site.put("/moved", page("Tides"))
    done = fetch(redirect("/moved"))
    stored = row()
    text = stored["content_text"]
    assert done.out == (
        "FT_FETCH_OK entry_id=1 state=ready_new status=ready http_status=200 "
        f"extractor=html-parser chars={len(text)} error=\n"
    )
    assert text.endswith("\n\n".join(paragraphs("Tides")))
    assert stored["content_hash"] == hashlib.sha256(text.encode()).hexdigest()
    assert (stored["source_url"], stored["final_url"]) == (site.url("/page"), site.url("/moved"))
    assert (done.code, stored["content_length"], stored["retry_count"]) == (0, len(text), 0)
    assert (stored["last_error"], stored["next_retry_at"]) == (None, None)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", stored["fetched_at"])


def test_each_try_names_what_it_did_to_the_row(fetch):
    lost = Answer(status=404)
    tries = [lost, lost, page("Tides"), page("Tides"), page("Tides", "revised"), lost, page("Tides", "revised")]
    seen = []
    for answer in tries:
        done = fetch(answer)
        seen.append((done.fields["state"], done.code, row()["status"], row()["retry_count"], row()["last_error"]))
    assert seen == [
        ("failed_new", 1, "failed", 1, "http_error:404"),
        ("failed_updated", 1, "failed", 2, "http_error:404"),
        ("ready_updated", 0, "ready", 0, None),
        ("ready_unchanged", 0, "ready", 0, None),
        ("ready_updated", 0, "ready", 0, None),
        ("ready_retained", 0, "ready", 1, "http_error:404"),
        ("ready_unchanged", 0, "ready", 0, None),
    ]


def test_a_failed_refetch_keeps_the_text(fetch):
    fetch(page("Tides"))
    before = row()
    done = fetch(Answer(status=500))
    kept = ("content_text", "content_hash", "content_length", "extractor", "created_at", "next_retry_at")
    assert [row()[name] for name in kept] == [before[name] for name in kept]
    assert done.out.endswith(
        "state=ready_retained status=failed http_status=500 extractor=none chars=0 error=http_error:500\n"
    )


def test_the_wait_doubles_up_to_a_day_and_ends_with_the_tries(fetch):
    waits = []
    for _ in range(5):
        fetch(Answer(status=500), "--retry-backoff-minutes", 300, "--max-retries", 5)
        waits.append(wait())
    assert waits == [timedelta(hours=5), timedelta(hours=10), timedelta(hours=20), timedelta(days=1), None]
    fetch(Answer(status=500), "--retry-backoff-minutes", 0, "--max-retries", 0)
    assert wait() == timedelta(0)


@pytest.mark.parametrize(
    ("answer", "flags", "error"),
    [
        (Answer(status=403), [], "http_error:403"),
        (Answer(page("Tides"), delay=1), ["--timeout", 0.2], "timeout"),
        (Answer("<html><body></body></html>"), [], "empty_extracted_text"),
        (Answer("Tides are in.", "text/plain"), [], "text_too_short:13"),
        (page("Tides"), ["--min-chars", 9000], "text_too_short:"),
        (page("Tides"), ["--max-bytes", 1000], "too_large"),
        *(
            (Answer(b"\0\1" * 400, kind), [], f"unsupported_content_type:{kind}")
            for kind in (
                "application/pdf",
                "application/zip",
                "application/octet-stream",
                "image/png",
                "audio/mpeg",
                "video/mp4",
            )
        ),
    ],
)
def test_each_kind_of_failure_has_its_code(fetch, answer, flags, error):
    assert fetch(answer, *flags).code == 1
    assert row()["last_error"].startswith(error)
    assert (row()["content_text"], row()["content_length"], wait()) == (None, 0, timedelta(minutes=30))


def test_the_link_is_the_canonical_url_else_the_url(feedmill, site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        four_column_database(*[("Tides", None)] * 5)
        links = [
            (site.put("/canonical", page("Tides")), site.url("/other")),
            ("urn:x:1", site.put("/plain", page("Tides", 2))),
            (None, "mailto:a@a.example"),
            (None, None),
            (f"http://127.0.0.1:{closed.getsockname()[1]}/", None),
        ]
        for entry_id, link in enumerate(links, start=1):
            sql("UPDATE entries SET canonical_url = ?, url = ? WHERE id = ?", *link, entry_id)
        feedmill("sync", "--allow-private-hosts")
    *errors, unreached = column("SELECT last_error FROM entry_content ORDER BY entry_id")
    assert errors == [None, None, "invalid_url:mailto:a@a.example", "missing_source_url"]
    assert unreached.startswith("url_error:")


def test_flags_choose_the_extractor_the_format_and_the_agent(fetch, site):
    product = page("Tides") + '<script type="application/ld+json">{"@type": "Product"}</script>'
    assert fetch(product, "--disable-trafilatura", "--user-agent", "mine/1").fields["extractor"] == "html-parser"
    assert site.hits("/page")[0].headers["User-Agent"] == "mine/1"
    fetch(page("Tides").replace("</p>", "</p><h2>Later</h2>", 1), "--text-format", "markdown")
    assert "\n## Later\n" in row()["content_text"]


def test_code_keeps_its_indentation_and_tables_survive(fetch):
    extra = "<pre><code>def f():\n    return 1</code></pre>"
    extra += "<table><tr><th>Pier</th><th>Depth</th></tr><tr><td>East</td><td>4 m</td></tr></table>"
    fetch(page("Tides").replace("</p>", f"</p>{extra}", 1))
    assert "def f():\n    return 1" in row()["content_text"]
    assert re.search(r"East\W+4 m", row()["content_text"])


@pytest.mark.parametrize(
    ("charset", "words"), [("shift_jis", "港の潮見表が公開されました。"), ("gbk", "港口的潮汐表已经公布。")]
)
def test_a_charset_declared_only_in_the_page_is_honoured(fetch, charset, words):
    html = f'<html><head><meta charset="{charset}"></head><body><article><h1>Tides</h1><p>{words * 40}</p></article>'
    fetch(Answer(html.encode(charset), "text/html"))
    assert words * 40 in row()["content_text"]


def test_a_consent_page_is_not_stored_and_never_replaces_text(fetch):
    plea = "<p>We and our partners store cookies on your device to measure audiences and to choose adverts.</p>"
    wall = f"<html><head><title>Before you go on</title></head><body><main>{plea * 5}</main></body></html>"
    assert fetch(wall).fields["state"] == "failed_new"
    fetch(page("Tides"))
    assert fetch(wall).fields["state"] == "ready_retained"
    assert "cookies" not in row()["content_text"]


def test_the_page_fills_in_only_what_the_feed_left_out(fetch):
    head = '<meta name="author" content="Ann Reed">'
    head += '<meta property="article:published_time" content="2024-05-01T08:00:00Z">'
    head += '<link rel="canonical" href="https://a.example/tides">'
    fetch(
        f'<html lang="en"><head><title>Tides today</title>{head}</head>'
        f"<body><article><h1>Tides today</h1>{prose_html(1)}</article>"
    )
    assert sql("SELECT title, author, published_at FROM entries") == [
        {"title": "Tides", "author": "Ann Reed", "published_at": "2024-05-01T08:00:00Z"}
    ]
    assert (row()["page_language"], row()["page_canonical_url"]) == ("en", "https://a.example/tides")


def test_list_content_shows_the_latest_update_first(feedmill):
    old_database("http://a.example/feed")
    old_content(old_entry("Tab\there\n\x1b[2J", "http://a.example/1"), "text", at="2024-01-02T00:00:00Z")
    old_content(old_entry("Lost", "http://a.example/2"), retry_count=2, at="2024-01-01T00:00:00Z")
    sql("UPDATE entry_content SET final_url = 'http://b.example/', http_status = 200 WHERE entry_id = 1")
    header = "entry_id\tstatus\tchars\tretry\tnext_retry_at\thttp_status\textractor\tfetched_at\ttitle\turl\tlast_error"
    ready = "1\tready\t4\t0\t\t200\ttrafilatura\t2024-01-02T00:00:00Z\tTab here [2J\thttp://b.example/\t"
    failed = "2\tfailed\t0\t2\t\t\tnone\t2024-01-01T00:00:00Z\tLost\thttp://a.example/2\ttimeout"
    assert feedmill("list-content").out.splitlines() == [header, ready, failed]
    assert feedmill("list-content", "--status", "failed").out.splitlines() == [header, failed]
    assert feedmill("list-content", "--status", "ready").out.splitlines() == [header, ready]
    assert feedmill("list-content", "--limit", 1).out.splitlines() == [header, ready]


def test_the_four_commands_need_only_four_columns(feedmill, site):
    four_column_database(("Tides", site.put("/page", page("Tides"))))
    assert feedmill("init-db").out == f"FT_INIT_OK path={Path.cwd() / 'feedmill.db'}\n"
    assert feedmill("sync", "--allow-private-hosts").fields["ready_new"] == "1"
    assert feedmill("fetch-entry", "--entry-id", 1, "--allow-private-hosts").fields["state"] == "ready_unchanged"
    assert "\tTides\t" in feedmill("list-content").out
    assert list(sql("SELECT * FROM entries")[0]) == ["id", "canonical_url", "url", "title"]
    assert "entries table lacks" in feedmill("run", site.url("/feed")).err


@pytest.mark.parametrize("command", FOUR_COMMANDS)
@pytest.mark.parametrize("file_exists", [False, True])
def test_with_no_entries_table_each_says_how_to_fill_it(feedmill, command, file_exists):
    if file_exists:
        sql("CREATE TABLE other (x)")
    done = feedmill(*command)
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith("FULLTEXT_ERR reason=entries_table_missing ")
    assert "feedmill run" in done.err
    assert Path("feedmill.db").exists() == file_exists


@pytest.mark.parametrize("command", FOUR_COMMANDS)
def test_a_file_that_is_no_database_is_a_sqlite_error(feedmill, command):
    Path("feedmill.db").write_text("not a database " * 20)
    done = feedmill(*command)
    assert (done.code, done.err.split()[:2]) == (1, ["FULLTEXT_ERR", "reason=sqlite_error"])


@pytest.mark.parametrize(
    ("command", "reason", "code"),
    [
        (["fetch-entry", "--entry-id", 99], "entry_not_found", 1),
        (["fetch-entry", "--entry-id", 1, "--max-retries", -1], "invalid_max_retries", 1),
        (["sync", "--max-retries", -1], "invalid_max_retries", 1),
        (["sync", "--retry-backoff-minutes", -1], "invalid_retry_backoff_minutes", 1),
        (["sync", "--timeout", "nan"], "invalid_timeout", 2),
        (["sync", "--user-agent", "a\nb"], "invalid_user_agent", 2),
        (["list-content", "--limit", -1], "invalid_limit", 2),
    ],
)
def test_errors_have_a_reason_and_an_exit_code(feedmill, command, reason, code):
    four_column_database(("Tides", None))
    done = feedmill(*command)
    assert (done.code, done.out, done.err.split()[:2]) == (code, "", ["FULLTEXT_ERR", f"reason={reason}"])


def test_the_database_is_found_in_the_documented_order(feedmill, monkeypatch):
    def found(*flags):
        return Path(feedmill("init-db", *flags).fields["path"]).relative_to(Path.cwd()).as_posix()

    Path("folder").mkdir()
    for name in ("feedmill.db", "old.db", "new.db", "folder/ai_rss.db"):
        four_column_database(db=name)
    assert found() == found("--db", ".") == "feedmill.db"
    four_column_database(db="ai_rss.db")
    assert found() == "ai_rss.db"
    monkeypatch.setenv("AI_RSS_DB_PATH", "old.db")
    assert found() == "old.db"
    monkeypatch.setenv("FEEDMILL_DB", "new.db")
    assert found() == "new.db"
    assert found("--db", "folder") == "folder/ai_rss.db"
