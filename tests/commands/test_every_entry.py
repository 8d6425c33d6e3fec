"""Every kind of entry gets its text, wherever that is."""

import json
import logging
import socket
from datetime import datetime, timedelta
from html import escape

import pytest

from feedmill import times
from feedmill.aws.store.feeds import DynamoFeeds
from feedmill.pipeline import worker_jobs
from feedmill.rules.config import Use
from feedmill.rules.lookup import Rules
from feedmill.version import VERSION
from support.command import column as values
from support.command import sql
from support.pdfs import column, pdf
from support.sites import Answer, redirect
from support.sources import listing, posts, urlset
from support.stack import deployed
from support.writing import item, page, paragraphs, prose_html, rss

SHELL = '<html><head><title>App</title></head><body><div id="app"></div></body></html>'
REMARK = "I think that the quay route is a mistake, because the zeppelin mast stands in its way."
PODCAST = 'xmlns:podcast="https://podcastindex.org/namespace/1.0"'


def text(seed, count=4):
    return "\n\n".join(paragraphs(seed, count))


def with_head(html, head):
    return html.replace("</head>", f"{head}</head>")


def refresh_to(url):
    return f'<html><head><noscript><meta http-equiv="refresh" content="0;url={url}"></noscript></head></html>'


def put_pages(site, title, count):
    for n in range(1, count + 1):
        links = " ".join(f'<a href="/{title}/{m if m > 1 else ""}">{m}</a>' for m in range(1, count + 1) if m != n)
        html = page(title, f"{title}{n}").replace("</article>", f"<p>Pages: {links}</p></article>")
        site.put(f"/{title}/{n if n > 1 else ''}", html)
    return site.url(f"/{title}/")


def transcript_at(url):
    return f'<podcast:transcript {PODCAST} url="{url}" type="text/vtt"/>'


def episode(site, title, transcript, notes="We talk about knots."):
    audio = site.put(f"/{title}.mp3", Answer(b"ID3", "audio/mpeg"))
    extra = f'<enclosure url="{audio}" type="audio/mpeg" length="3"/>'
    extra += transcript_at(transcript) if transcript else ""
    return item(title, audio, description=notes, extra=extra)


def reddit_post(site, title, target=None, words=""):
    own = site.url(f"/r/tides/comments/{title}/")
    footer = f'submitted by <a href="/user/bo"> /u/bo </a> <br/> <span><a href="{target or own}">[link]</a></span> '
    footer += f'<span><a href="{own}">[comments]</a></span>'
    said = f'<div class="md"><p>{words}</p></div>' if words else ""
    body = f'<table><tr><td><a href="{own}"><img src="/t.jpg"/></a></td><td>{said} {footer}</td></tr></table>'
    return item(title, own, content=body, author="/u/bo")


def reddit_rule(site):
    from feedmill.rules.load import read_config

    follow = Rules(read_config(b"", "feedmill.toml", {}, tuple(Use))).for_page([], "https://old.reddit.com/r/a").follow
    return f"[[rule]]\nhost = '{site.host}'\nfollow = '''{follow}'''\n"


def row():
    (only,) = sql("SELECT * FROM entry_content")
    return only


def test_a_list_with_every_kind_of_source(side, new_site):
    home, paper, reddit, blog = (new_site() for _ in range(4))
    put = home.put
    cues = "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ann>A bowline holds.\n\n00:02.000 --> 00:03.000\n<v Bo>It does."
    note, post = "Fixes a crash when the timetable is empty.", "The first tram just went past my window."
    study = paper.put("/study.pdf", Answer(pdf(column(paragraphs("study"))), "application/octet-stream"))
    linked = paper.put("/linked", with_head(page("Linked"), '<meta name="author" content="Ann Reed">'))
    news = rss(
        item("Article", put("/article", page("Article"))),
        item("v2.4.1", put("/release", f"<h1>v2.4.1</h1><p>{note}</p>"), content=f"<p>{note}</p>"),
        item(None, put("/post", SHELL), description=post),
        item("The first tram just…", put("/titled-post", SHELL), description=post),
        item("Teaser", put("/teaser", SHELL), description=paragraphs(1)[0]),
        item("Wrapped", put("/wrapper", refresh_to(paper.put("/wrapped", page("Wrapped"))))),
        *(item(f"Notice {n}", put(f"/notice?ref={n}", page(f"Notice {n}"))) for n in (41, 42)),
        item("Long", put_pages(home, "Long", 3)),
        item("Report", put("/report", Answer(pdf(column(paragraphs("report"))), "application/pdf"))),
        item("Scan", put("/scan", Answer(pdf([]), "application/pdf"))),
        episode(home, "Spoken", put("/spoken.vtt", Answer(cues, "text/vtt"))),
        episode(home, "Noted", None),
        item("Hidden", "https://news.google.com/rss/articles/CBMi", description="Hidden, by Harbour News"),
    )
    abstract = with_head(page("Study", "abstract"), f'<meta name="citation_pdf_url" content="{study}">')
    shared = rss(
        reddit_post(reddit, "Shared", paper.put("/shared", page("Shared"))),
        reddit_post(reddit, "Question", words="Which knot holds best when wet?"),
        reddit_post(reddit, "Picture", "https://i.redd.it/boat.jpg"),
    )
    journal = paper.put("/feed", rss(item("Study", paper.put("/study", abstract))))
    side.configure(
        f"allow_private_hosts = true\n{reddit_rule(reddit)}"
        f"[[rule]]\nfeed = '{journal}'\nfollow = 'meta[name=citation_pdf_url]'\n"
    )
    remarks = rss(item("Linked", linked, content=f"<p>{REMARK}</p>", author="Blogger"))
    feedless = [paper.put("/sitemap.xml", urlset(posts(paper, [1]))), "page+" + blog.put("/news", listing(blog, [2]))]
    side.run(put("/feed", news), journal, reddit.put("/feed", shared), blog.put("/feed", remarks), *feedless)

    rows = side.rows()
    assert {title or "": found.text or found.last_error for title, found in rows.items()} == {
        **{title: text(title) for title in ("Article", "Wrapped", "Notice 41", "Notice 42", "Shared", "Linked")},
        **{title: text(title) for title in ("Report on matter 1", "Report on matter 2")},
        "v2.4.1": note,
        "": post,
        "The first tram just…": post,
        "Teaser": "empty_extracted_text",
        "Long": "\n\n".join(text(f"Long{n}") for n in (1, 2, 3)),
        "Report": text("report"),
        "Scan": "unsupported_content_type:application/pdf",
        "Spoken": "Ann: A bowline holds.\n\nBo: It does.",
        "Noted": "We talk about knots.",
        "Hidden": "hidden_target:google_news",
        "Study": text("study"),
        "Question": "Which knot holds best when wet?",
        "Picture": "Picture",
    }
    assert not any(found.partial for found in rows.values())
    assert [request.path for request in reddit.requests] == ["/feed"]
    assert not home.hits("/Spoken.mp3") + home.hits("/Noted.mp3")
    exported = {line["title"]: line for line in map(json.loads, side.exported())}
    assert exported["Wrapped"]["final_url"] == paper.url("/wrapped")
    overrides = [
        [exported[title][key] for key in ("author", "commentary", "commentary_author")]
        for title in ("Linked", "Shared")
    ]
    assert overrides == [["Ann Reed", REMARK, "Blogger"], [None, None, None]]


@pytest.mark.parametrize(
    ("answer", "elements", "is_ready"),
    [
        (Answer(status=404), {"content": REMARK}, True),
        (f"<h1>Tides</h1><p>{REMARK}</p>", {"description": REMARK}, True),
        (f"<h1>Tides</h1><p>{REMARK}</p><p>{paragraphs(1)[0][:150]}</p>", {"description": REMARK}, False),
        (Answer(status=403), {"content": REMARK, "description": REMARK}, False),
        (Answer(status=404), {"content": f"{REMARK} […]"}, False),
        (Answer(status=401), {"content": REMARK}, False),
    ],
    ids=["content", "all-of-the-page", "part-of-the-page", "teaser-twice", "cut-off", "locked"],
)
def test_a_short_text_is_whole_only_if_it_evidently_is(feedmill, site, answer, elements, is_ready):
    feedmill.run(site.put("/feed", rss(item("Tides", site.put("/1", answer), **elements))))
    assert row()["content_text"] == (REMARK if is_ready else None)


def test_a_remark_waits_for_the_article_that_it_is_about(feedmill, site, new_site):
    other = new_site()
    quote = f"<blockquote>{paragraphs('Tides')[0][:100]}</blockquote>"
    feed = rss(item("Tides", other.put("/1", Answer(status=500)), content=f"{quote}<p>{REMARK}</p>", author="Blogger"))
    feedmill.run(site.put("/feed", feed), "--allow-private-hosts")
    assert row()["status"] == "failed"
    other.put("/1", page("Tides"))
    for _ in range(2):
        feedmill("sync", "--force", "--allow-private-hosts")
        assert (row()["content_text"], row()["commentary_author"]) == (text("Tides"), "Blogger")
        assert not any(values("SELECT author FROM entries"))
    assert "Tides" in feedmill("search", "zeppelin").out


def test_a_summary_from_the_pages_head_is_no_remark(feedmill, site, new_site):
    link = new_site().put("/1", with_head(page("Tides"), f'<meta name="description" content="{escape(REMARK)}">'))
    feedmill.run(site.put("/feed", rss(item("Tides", link, description=REMARK, author="Ann"))), "--allow-private-hosts")
    assert (row()["commentary"], values("SELECT author FROM entries")) == (None, ["Ann"])


@pytest.mark.parametrize(
    ("rule", "answer", "expected"),
    [("feed", page("Tides"), text("feed", 8)), ("page", Answer(status=404), None)],
)
def test_the_rule_text_names_the_source(feedmill, site, tmp_path, rule, answer, expected):
    (tmp_path / "feedmill.toml").write_text(f"[[rule]]\ntext = '{rule}'")
    feedmill.run(site.put("/feed", rss(item("Tides", site.put("/1", answer), content=prose_html("feed", 8)))))
    assert (row()["content_text"], len(site.hits("/1"))) == (expected, rule == "page")


def test_a_page_is_read_by_the_rules_for_where_it_is(feedmill, site, new_site, tmp_path):
    other = new_site()
    (tmp_path / "feedmill.toml").write_text(f"[[rule]]\nhost = '{other.host}'\ntext_format = 'markdown'")
    link = site.put("/1", redirect(other.put("/1", page("Tides"))))
    feedmill.run(site.put("/feed", rss(item("Tides", link))), "--allow-private-hosts")
    assert row()["content_text"].startswith("# Tides")
    (tmp_path / "feedmill.toml").unlink()
    assert feedmill("sync", "--force", "--allow-private-hosts").fields["ready_unchanged"] == "1"
    feedmill("sync", "--force", "--allow-private-hosts", "--text-format", "text")
    assert row()["content_text"] == text("Tides")


def test_refreshes_and_followed_links_meet_the_guard_and_the_limit(feedmill, site, new_site, tmp_path):
    other = new_site()
    (tmp_path / "feedmill.toml").write_text("[[rule]]\nfollow = 'a.out'")
    site.put("/b", refresh_to("/a"))
    links = [site.put("/a", refresh_to("/b")), site.put("/c", refresh_to(other.url("/1")))]
    links.append(site.put("/d", f'<a class="out" href="{other.url("/2")}">Story</a>'))
    feedmill.run(site.put("/feed", rss(*(item(link[-1], link) for link in links))))
    refused = f"private_address:{other.host}"
    assert values("SELECT last_error FROM entry_content ORDER BY source_url") == [
        "too_many_redirects",
        refused,
        refused,
    ]
    assert not other.requests


def test_a_partial_text_says_why_and_never_replaces_a_whole_one(feedmill, site):
    link = put_pages(site, "Long", 3)
    site.put("/Long/3", Answer(status=500))
    feedmill.run(site.put("/feed", rss(item("Long", link))))
    assert (row()["content_text"], row()["partial_cause"]) == (
        f"{text('Long1')}\n\n{text('Long2')}",
        "missing_page:http_error:500",
    )
    put_pages(site, "Long", 3)
    assert feedmill("sync", "--force").fields["ready_updated"] == "1"
    site.put("/Long/2", Answer(status=500))
    assert feedmill("sync", "--force").fields["ready_retained"] == "1"
    assert (row()["content_text"].endswith(text("Long3")), row()["partial_cause"]) == (True, None)


def test_ten_pages_are_joined_and_markdown_has_one_headline(feedmill, site):
    feedmill.run(site.put("/feed", rss(item("Long", put_pages(site, "Long", 12)))), "--text-format", "markdown")
    assert row()["content_text"] == "\n\n".join(["# Long", *(text(f"Long{n}") for n in range(1, 11))])
    assert (row()["partial_cause"], site.hits("/Long/11")) == ("too_many_pages:10", [])


@pytest.mark.parametrize(
    ("paths", "label", "title"),
    [
        (["/t", "/t?page=1", "/t?page=2"], "{n}", "Tides"),
        (["/t", "/t?page=1", "/t?page=2"], "Next page", "Tides"),
        (["/t.html", "/t-2.html", "/t-3.html"], "Next page", "Tides - Page {n} of 3 - Boats"),
    ],
)
def test_pages_are_joined_however_they_are_counted(feedmill, site, paths, label, title):
    for n, path in enumerate(paths, 1):
        later = paths[n:] if "{n}" in label else paths[n : n + 1]
        pager = "".join(f'<a href="{each}">{label.format(n=m)}</a>' for m, each in enumerate(later, n + 1))
        site.put(path, page(title.format(n=n), n).replace("</article>", f"<p>{pager}</p></article>"))
    assert feedmill("get", site.url(paths[0])).out.strip() == "\n\n".join(map(text, (1, 2, 3)))


def test_a_numbered_link_to_another_post_joins_nothing(feedmill, site):
    site.put("/posts/2", page("Ferries"))
    link = site.put("/posts/1", page("Tides").replace("</body>", '<nav>1 <a href="/posts/2">2</a></nav></body>'))
    feedmill.run(site.put("/feed", rss(item("Tides", link))))
    assert (row()["content_text"], row()["partial_cause"]) == (text("Tides"), None)


def test_an_episode_without_its_transcript_has_its_notes(feedmill, site):
    feedmill.run(site.put("/feed", rss(episode(site, "Knots", site.put("/t", Answer(status=500))))))
    assert (row()["content_text"], row()["partial_cause"]) == (
        "We talk about knots.",
        "missing_transcript:http_error:500",
    )


@pytest.mark.parametrize(
    ("answer", "notice"),
    [
        (Answer(status=403), "headers_refused"),
        ('<div class="paywall"><p>' + "Bitte melden Sie sich an, um weiterzulesen. " * 9, "headers_refused"),
        (Answer(status=404), None),
        ('<script id="anubis_challenge">{}</script>' + refresh_to("/pass"), "anubis_gate"),
    ],
    ids=["403", "login-wall", "404", "anubis"],
)
def test_notices_reach_the_row(feedmill, site, tmp_path, answer, notice):
    (tmp_path / "feedmill.toml").write_text(f"[[rule]]\nhost = '{site.host}'\nheaders = {{ Cookie = 'a=b' }}")
    feedmill.run(site.put("/feed", rss(item("Tides", site.put("/1", answer)))))
    assert (row()["status"], row()["notice"], site.hits("/pass")) == ("failed", notice, [])


def test_a_bug_of_ours_is_logged_and_uses_up_no_try(feedmill, site, monkeypatch, caplog):
    monkeypatch.setattr(worker_jobs, "read_reply", divmod)
    monkeypatch.setattr(logging.getLogger("feedmill"), "handlers", [caplog.handler])
    feedmill.run(site.put("/feed", rss(item("Tides", site.put("/1", page("Tides"))))))
    found = [row()[name] for name in ("last_error", "retry_count", "next_retry_at", "faulty_release")]
    assert found == ["internal_error:TypeError", 0, None, VERSION]
    assert "Traceback" in caplog.text


@pytest.mark.parametrize("way", ["followed", "later page", "after its transcript"])
def test_an_entry_of_two_requests_sleeps_for_a_delay_that_would_put_another_off(side, site, monkeypatch, way):
    monkeypatch.setattr("feedmill.http_client.rate_limits.MAX_CRAWL_DELAY_SLEEP", timedelta(0))
    monkeypatch.setattr("feedmill.local.fulltext._PATIENCE", timedelta(0))
    site.put("/robots.txt", Answer("User-agent: *\nCrawl-delay: 1", "text/plain"))
    side.configure("allow_private_hosts = true\n[[rule]]\nfollow = 'a.out'")
    target = site.put("/2", page("Tides", "Tides2"))
    entry = {
        "followed": item("Tides", site.put("/1", f'<a class="out" href="{target}">Story</a>')),
        "later page": item("Tides", put_pages(site, "Tides", 2)),
        "after its transcript": item("Tides", target, extra=transcript_at(site.url("/gone.vtt"))),
    }[way]
    side.run(site.put("/feed", rss(entry)))
    assert (side.texts()["Tides"] or "").endswith(text("Tides2"))


@pytest.mark.parametrize(("days", "others_answer", "hours"), [(2, True, 12), (9, True, 24), (2, False, 0.5)])
def test_a_dead_name_is_asked_less_often_while_other_sites_answer(
    feedmill, site, monkeypatch, days, others_answer, hours
):
    def look_up(host, *arguments, real=socket.getaddrinfo, **options):
        if host == "dead.example":
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
        return real(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    feedmill.run(site.put("/feed", rss(item("Tides", "http://dead.example/1"))))
    later = datetime.fromisoformat(row()["created_at"]) + timedelta(days=days)
    monkeypatch.setattr(times, "now", lambda: later)
    feedmill(*(["run", "--all"] if others_answer else ["sync"]))
    assert (row()["retry_count"], row()["next_retry_at"]) == (0, times.stamp(later + timedelta(hours=hours)))


def test_a_hosted_feeds_summary_is_no_remark_though_the_page_is_read_before_the_feed_is_saved(
    site, new_site, monkeypatch
):
    home = new_site()
    entry = item("Tides", home.put("/1", page("Tides")), description=REMARK)
    with deployed() as aws:
        monkeypatch.setattr(DynamoFeeds, "save_poll", lambda *_: None)
        aws.crawl(site.put("/feed", rss(entry, channel=f"<link>{home.url()}</link>")))
        aws.drain()
        found = aws.open().texts.content(aws.states()["Tides"]["entry_id"])
    assert (found.text, found.commentary) == (text("Tides"), None)


def test_what_a_server_kept_from_a_text_is_fetched_once_it_is_back(side, site, new_site):
    side.configure("allow_private_hosts = true")
    other, down = new_site(), Answer(status=500)
    long = item("Long", put_pages(site, "Long", 2))
    site.put("/Long/2", down)
    linked = item("Linked", other.put("/1", down), content=f"<p>{REMARK}</p>" * 6)
    side.run(site.put("/feed", rss(long, linked, episode(site, "Knots", site.put("/t", down)))))
    side.run()
    assert len(site.hits("/t")) == 1
    site.put("/Long/", down)
    side.wait(minutes=31)
    side.run()
    assert [(bool(each.partial), each.retry_count) for each in side.rows().values()] == [(True, 2)] * 3
    put_pages(site, "Long", 2), other.put("/1", page("Linked")), site.put("/t", "Ann: A bowline holds.")
    side.wait(minutes=61)
    side.run()
    whole = {"Long": f"{text('Long1')}\n\n{text('Long2')}", "Linked": text("Linked"), "Knots": "Ann: A bowline holds."}
    assert side.texts() == whole
    assert side.rows()["Linked"].commentary.startswith(REMARK)
    assert {(each.partial, each.next_retry_at) for each in side.rows().values()} == {(None, None)}


@pytest.mark.parametrize(("status", "tries"), [(500, 8), (404, 1)])
def test_a_missing_page_is_given_up_in_the_end(side, site, status, tries):
    link = put_pages(site, "Long", 2)
    site.put("/Long/2", Answer(status=status))
    side.run(site.put("/feed", rss(item("Long", link))))
    for _ in range(9):
        side.wait(hours=25)
        side.run()
    assert (len(site.hits("/Long/2")), side.texts()) == (tries, {"Long": text("Long1")})


PITCH = "This story is reserved for our members. Become one today to read all that we publish, for one euro a week."


def put_story(site, *pages, pager=True):
    for n, html in enumerate(pages, 1):
        link = f'<p><a href="/story/{n + 1}">{n + 1}</a></p>' if pager and n < len(pages) else ""
        body = f"<title>Tides</title><article><h1>Tides</h1>{html}{link}</article>"
        site.put("/story" if n == 1 else f"/story/{n}", body)
    return site.url("/story")


@pytest.mark.parametrize("text_format", ["text", "markdown"])
@pytest.mark.parametrize("change", ["teaser", "no pager", "second page leads back", "third page gone", "edit"])
def test_only_an_edit_replaces_an_article_of_several_pages(feedmill, site, change, text_format):
    pages = [prose_html(1, 12), prose_html(2, 3), prose_html(3, 9)]
    feedmill.run(site.put("/feed", rss(item("Tides", put_story(site, *pages)))), "--text-format", text_format)
    before = row()["content_text"]
    match change:
        case "teaser":
            put_story(site, f"<p>{paragraphs(1)[0]}</p><p>{PITCH}</p>", f"<p>{PITCH}</p>")
        case "no pager":
            put_story(site, f"{pages[0]}<p>{PITCH}</p>", pager=False)
        case "second page leads back":
            site.put("/story/2", redirect(site.url("/story")))
        case "third page gone":
            put_story(site, *pages[:2])
        case "edit":
            put_story(site, *pages[:2], prose_html(3, 7))
    feedmill("sync", "--force")
    assert before.endswith(text(3, 9))
    assert row()["content_text"] == (before.replace(text(3, 9), text(3, 7)) if change == "edit" else before)


def test_an_article_that_has_moved_to_one_page_is_taken(feedmill, site):
    feedmill.run(site.put("/feed", rss(item("Tides", put_story(site, prose_html(1), prose_html(2))))))
    put_story(site, prose_html(1) + prose_html(2) + prose_html(3))
    assert feedmill("sync", "--force").fields["ready_updated"] == "1"


@pytest.mark.parametrize("second", [Answer(status=404), Answer(status=500), "<h1>Tides</h1><p>Ebb.</p>"])
def test_a_pager_does_not_lift_min_chars(feedmill, site, second):
    link = put_story(site, "<p>Flood.</p>", "")
    site.put("/story/2", second)
    feedmill.run(site.put("/feed", rss(item("Tides", link))))
    assert (row()["status"], row()["last_error"].partition(":")[0]) == ("failed", "text_too_short")


def test_short_pages_count_together(feedmill, site):
    lines = [paragraphs(n)[0][:180].strip() for n in (1, 2)]
    link = put_story(site, *(f"<p>{line}</p>" for line in lines))
    assert feedmill("get", link).out.strip() == "\n\n".join(lines)


def test_joined_pages_keep_code_and_tables_and_lose_a_repeated_paragraph(feedmill, site):
    code, cells = "import numpy as np\nimport matplotlib.pyplot as plt", "<td>High water at the east pier<td>Low water"
    same = f"<p>{REMARK}</p><pre>a = 1\n\n{code}</pre><table><tr><th>Flood<th>Ebb<tr>{cells}</table>"
    link = put_story(site, *(prose_html(n) + same + prose_html(-n, 1) for n in (1, 2)))
    found = feedmill("get", link, "--text-format", "markdown").out
    assert [found.count(part) for part in (REMARK, f"```\na = 1\n\n{code}\n```", "| Low water |")] == [1, 2, 2]


def test_a_page_that_ignores_its_number_is_not_joined_to_itself(feedmill, site):
    html = f"{prose_html(1)}<h2>Code</h2><pre>a = 1</pre>{prose_html(2)}"
    assert feedmill("get", put_story(site, html, html, html)).out.count("a = 1") == 1


@pytest.mark.parametrize("kind", ["pdf", "transcript", "followed", "link gone"])
def test_no_kind_of_text_is_replaced_by_its_opening(feedmill, site, tmp_path, kind):
    def put_text(count):
        if kind == "transcript":
            return site.put("/text", Answer(f"Ann: {text(1, count)}", "text/plain"))
        return site.put("/text", Answer(pdf(column(paragraphs(1, count))), "application/pdf"))

    (tmp_path / "feedmill.toml").write_text("[[rule]]\nfollow = 'a.out'")
    link = put_text(6)
    if kind in ("followed", "link gone"):
        link = site.put("/abstract", page("Tides") + f'<a class="out" href="{link}">PDF</a>')
    feedmill.run(site.put("/feed", rss(episode(site, "Tides", link) if kind == "transcript" else item("Tides", link))))
    site.put("/abstract", page("Tides")) if kind == "link gone" else put_text(2)
    assert feedmill("sync", "--force").fields["ready_retained"] == "1"
    assert (row()["content_text"].endswith(text(1, 6)), row()["last_error"]) == (True, "wrong_page:teaser")


def test_a_long_commentary_is_cut_alike_on_both_sides_and_says_so(side, site, new_site):
    side.configure("allow_private_hosts = true")
    content = f"<p>{REMARK}</p>" + f"<p>{'港の灯台は古い。' * 100}</p>" * 70
    side.run(site.put("/feed", rss(item("Linked", new_site().put("/1", page("Linked")), content=content))))
    commentary = side.rows()["Linked"].commentary
    assert 49_000 < len(commentary) <= 50_000
    assert commentary.endswith("。\n\n[…]")


def test_a_feeds_soft_hyphens_are_stored_but_not_shown(feedmill, site):
    entry = item("Tide\xadtables", site.put("/1", page("Tidetables")), description="Spring\xadtides")
    feedmill.run(site.put("/feed", rss(entry, title="Har\xadbour")))
    for call in ("export", "export --format csv", "digest", "search tidetables", "show 1", "list-content"):
        shown = feedmill(*call.split()).out
        assert (call, "Tidetables" in shown, "\xad" in shown) == (call, True, False)
    assert values("SELECT title || summary FROM entries") == ["Tide\xadtablesSpring\xadtides"]


def test_an_item_without_a_title_follows_its_pages_headline(side, site):
    link = site.put("/ferry", page("Ferry crash injures 12", "ferry"))
    side.run(site.put("/feed", rss(item(None, link))))
    site.put("/ferry", page("Ferry crash injures 21", "ferry"))
    side("sync", "--force")
    side.run()
    assert {title: row.revision for title, row in side.rows().items()} == {"Ferry crash injures 21": 2}
