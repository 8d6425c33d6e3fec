import json
from pathlib import Path

import pytest

from support.command import sql
from support.pdfs import column, pdf
from support.sites import Answer, redirect
from support.writing import item, page, paragraphs, rss

TEXT = "\n\n".join(paragraphs("Tides"))


def test_get_prints_the_text_and_writes_nothing(feedmill, site):
    done = feedmill("get", site.put("/1", page("Tides")))
    assert (done.code, done.out, done.err, list(Path().iterdir())) == (0, f"{TEXT}\n", "", [])


def test_a_list_keeps_its_order_and_one_failure_stops_no_other(feedmill, site, new_site):
    other = new_site()
    urls = [site.put("/slow", Answer(page("Tides"), delay=0.2)), site.url("/lost"), other.put("/1", page("Ferries"))]
    urls.append(site.put("/away", redirect(other.url("/1"))))
    Path("list.txt").write_text("\ufeff" + "\r\n".join(urls))
    done = feedmill("get", "list.txt", "--json")
    assert [(line["url"], line["title"] or line["error"]) for line in map(json.loads, done.out.splitlines())] == list(
        zip(urls, ["Tides", "http_error:404", "Ferries", f"private_address:{other.host}"], strict=True)
    )
    assert (done.code, f"no text: {urls[1]}: http_error:404" in done.err) == (1, True)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("saved.html", page("Tides").encode()),
        ("saved", page("Tides").encode("utf-16")),
        ("saved.txt", b"<!-- saved from url -->\r\n" + page("Tides").encode()),
        ("paper", pdf(column(paragraphs("Tides")))),
    ],
    ids=["html", "utf-16", "comment", "pdf"],
)
def test_a_saved_page_is_read(feedmill, name, data):
    Path(name).write_bytes(data)
    assert feedmill("get", name).out == f"{TEXT}\n"


def test_a_saved_page_gets_the_rules_for_its_own_address(feedmill):
    Path("feedmill.toml").write_text("[[rule]]\nhost = 'a.example'\ntext_format = 'markdown'")
    Path("a.html").write_text(
        page("Tides").replace("</head>", '<link rel="canonical" href="https://a.example/1"></head>')
    )
    assert feedmill("get", "a.html").out.startswith("# Tides")


def test_a_password_in_the_url_is_sent_and_not_shown(feedmill, site):
    url = site.put("/1", page("Tides"))
    done = feedmill("get", url.replace("://", "://ann:hunter2@"), "--json")
    assert (done.json["url"], "hunter2" in done.out, "Authorization" in site.hits("/1")[0].headers) == (
        url,
        False,
        True,
    )


@pytest.mark.parametrize("source", ["example.org/story", "ftp://a.example/1"])
def test_a_source_that_is_neither_file_nor_url_is_a_bad_call(feedmill, source):
    done = feedmill("get", source)
    assert (done.code, source in done.err) == (2, True)


def test_explain_gives_a_selector_that_a_rule_can_use(feedmill, site):
    advert = "Our harbour has the finest moorings on the coast, and you can rent one by the week or by the year."
    url = site.put("/1", page("Tides").replace("</p>", f'</p><p class="kasten">{advert}</p>', 1))
    (block,) = (
        block for block in feedmill("get", url, "--explain", "--json").json["blocks"] if block["text"] == advert
    )
    Path("feedmill.toml").write_text(f"[[rule]]\nhost = '{site.host}'\ndrop = ['{block['selector']}']")
    assert feedmill("get", url).out == f"{TEXT}\n"
    lines = feedmill("get", url, "--explain").out.splitlines()
    assert any(line.startswith("Rule:") and "drop" in line for line in lines)
    assert [line.split()[0] for line in lines if "finest moorings" in line] == ["dropped"]


def test_a_saved_page_is_one_entry_however_it_comes(feedmill, site):
    head = '<meta name="author" content="Ann"><meta name="date" content="2026-03-01"></head>'
    url = site.put("/1", page("Tides").replace("</head>", head))
    assert feedmill("get", url, f"{url}?utm_source=x#top", "--save").out.startswith("Entries   1 new, 0 known")
    assert feedmill("get", url, "--save", "--json").json["text"] == TEXT
    feedmill.run(site.put("/feed", rss(item("Tides", url))))
    assert sql("SELECT title, author, published_at FROM entries") == [
        {"title": "Tides", "author": "Ann", "published_at": "2026-03-01T00:00:00Z"}
    ]
    assert (len(site.hits("/1")), len(feedmill("feeds", "list", "--json").json)) == (1, 1)


def test_a_saved_page_that_fails_is_tried_again_by_run(feedmill, site):
    Path("list.txt").write_text(f"{site.put('/1', Answer(status=503))}\nftp://a.example/1\n")
    done = feedmill("get", "list.txt", "--save", "--retry-backoff-minutes", 0)
    assert (done.code, "not saved: ftp://a.example/1" in done.err) == (1, True)
    site.put("/1", page("Tides"))
    feedmill("run")
    assert sql("SELECT content_text FROM entry_content") == [{"content_text": TEXT}]


def test_a_list_past_the_limit_is_refused_whole(feedmill, site):
    Path("list.txt").write_text("\n".join(site.url(f"/{n}") for n in range(10_001)))
    done = feedmill("get", "list.txt", "--save")
    assert (done.code, "10,000" in done.err, Path("feedmill.db").exists(), site.requests) == (2, True, False, [])
