"""Each job of the pages, in Chromium. `make test-browser` runs these, and `make test` does not."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from support.command import column, sql
from support.sites import Site
from support.writing import item, page, paragraphs, prose_html, publish, rss, story

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def tab(browser):
    """A new tab. An error of our script, or anything that the policy has to block, fails the test."""
    with browser.new_context() as context:
        opened, faults = context.new_page(), []
        opened.on("pageerror", lambda error: faults.append(error.message))
        opened.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        yield opened
        assert faults == []


def headlines(tab):
    return tab.locator(".story h3")


def opml(*outlines):
    listed = "".join(
        f'<outline text="{folder}"><outline text="{name}" xmlUrl="{url}"/></outline>' for folder, name, url in outlines
    )
    return f"<opml><body>{listed}</body></opml>"


def test_pasting_a_url_brings_the_first_articles(tab, serve, site):
    owner = serve()
    tab.goto(owner.link)
    assert tab.url == owner.url + "/"
    tab.get_by_label("URL of a feed or a site").fill(publish(site, "tides", "ferries"))
    tab.keyboard.press("Enter")
    expect(headlines(tab)).to_have_text(["Report on tides", "Report on ferries"])
    expect(tab.locator(".opening")).to_have_count(2)
    expect(tab.get_by_role("status")).to_contain_text("Polled 1 source: 2 new entries.")


def test_dropping_an_opml_file_does_too_and_a_dead_feed_says_why(tab, serve, site):
    def drop(text):
        script = "text => { const data = new DataTransfer(); data.items.add(new File([text], 'my.opml')); return data }"
        with tab.expect_navigation():
            tab.dispatch_event("main", "drop", {"dataTransfer": tab.evaluate_handle(script, text)})

    tab.goto(serve().link)
    drop("<html>No list</html>")
    expect(tab.get_by_role("status")).to_contain_text("my.opml lists no feed")
    drop(opml(("Sea", "Old", site.url("/gone.xml"))))
    expect(tab.locator(".empty")).to_contain_text("Old failed: HTTPError 404")
    drop(opml(("Sea", "Harbour", publish(site, "tides"))))
    expect(headlines(tab)).to_have_text(["Report on tides"])


def test_latest_groups_reports_and_filters_by_folder_feed_and_day(tab, feedmill, new_site, serve):
    one, other = publish(new_site(), "tides", "ferries"), publish(new_site(), "tides", "storms")
    Path("my.opml").write_text(opml(("Sea", "Harbour", one), ("Land", "Gazette", other)))
    feedmill.run("my.opml")
    sql("UPDATE entries SET first_seen_at = '2020-02-03T10:00:00Z' WHERE title LIKE '%storms'")
    tab.goto(serve().link)
    expect(headlines(tab)).to_have_text(["Report on tides", "Report on ferries", "Report on storms"])
    expect(tab.get_by_label("Other reports of this")).to_contain_text("Report on tides")

    def shown(folder, feed, day):
        tab.get_by_label("Folder").select_option(label=folder)
        tab.get_by_label("Feed").select_option(label=feed)
        tab.get_by_label("Day").fill(day)
        with tab.expect_navigation():
            tab.get_by_role("button", name="Show").click()
        return [text.split()[-1] for text in headlines(tab).all_inner_texts()]

    assert shown("Land", "All feeds", "") == ["tides", "storms"]
    assert shown("All folders", "Harbour", "") == ["tides", "ferries"]
    assert shown("All folders", "All feeds", "2020-02-03") == ["storms"]
    assert shown("Sea", "Gazette", "") == []


@pytest.mark.parametrize("query", ["cormorant nests", "Where do cormorants nest?", "where do cormorants nest"])
def test_a_hit_opens_at_its_highlighted_passage(tab, feedmill, site, serve, query):
    body = f"{prose_html(1, 25)}<p>A cormorant nests on the old crane.</p>{prose_html(2, 25)}"
    feedmill.run(site.put("/feed.xml", rss(item("Birds", site.put("/birds", f"<article><h1>Birds</h1>{body}")))))
    tab.goto(serve().link)
    tab.get_by_role("link", name="Search").click()
    tab.get_by_label("Words or a question").fill(query)
    tab.keyboard.press("Enter")
    tab.get_by_role("link", name="Birds").first.click()
    expect(tab.locator(".prose mark", has_text="cormorant")).to_be_in_viewport()
    expect(tab.locator("h1")).not_to_be_in_viewport()


@pytest.mark.parametrize("text_format", ["text", "markdown"])
def test_an_article_is_well_set_and_inert(tab, feedmill, new_site, serve, text_format):
    site, other = new_site(), new_site()
    title = f"<img src={other.url('/title.png')} onerror=alert(1)>"
    feedmill.run(site.put("/feed.xml", rss(story(site, "tides"), title=title)))
    table = (
        "| Port | Height |\n| --- | ---: |\n| Quay | 4 m |"
        if text_format == "markdown"
        else "Port | Height\nQuay | 4 m"
    )
    code = "    if high:\n        sail(" + "far, " * 40 + ")"
    traps = f"{title} <script>alert(1)</script> [a](javascript:alert(1))"
    traps += f" ![map]({other.url('/map.png')}) [b]({other.url('/b')})."
    text = "\n\n".join([traps, table, code, "المد والجزر ظاهرة طبيعية.", "https://long.example/" + "x" * 200 + "."])
    sql("UPDATE entry_content SET content_text = ?, text_format = ?", text, text_format)
    sql("UPDATE entries SET title = ?, author = ?", title, title)
    sql("UPDATE entry_details SET enclosure_url = 'javascript:alert(1)'")
    owner = serve()
    tab.set_viewport_size({"width": 375, "height": 700})
    tab.goto(owner.link)
    for path in ("/", "/sources", "/search?q=alert", "/entries/1"):
        tab.goto(owner.url + path)
        assert tab.locator("main :is(img, script, [href^='javascript' i])").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375
    expect(tab.locator("h1")).to_have_text(title)
    expect(tab.locator("table tr")).to_have_count(2)
    expect(tab.locator("pre")).to_contain_text("if high:")
    expect(tab.get_by_text("المد والجزر")).to_have_css("direction", "rtl")
    assert other.requests == []
    tab.get_by_role("link", name="Original at").click()
    tab.wait_for_url(site.url("/posts/tides"))
    assert [request.headers["Referer"] for request in site.hits("/posts/tides")] == [None, None]


def test_an_article_shows_its_corrections_and_why_it_is_partial(tab, feedmill, site, serve):
    for number in (12, 21):
        said = f"Police said that {number} were injured."
        link = site.put("/crash", page("Ferry crash").replace("</article>", f"<p>{said}</p></article>"))
        feedmill.run(
            site.put("/feed.xml", rss(item("Ferry crash", link, description=f"{paragraphs('Ferry crash')[0]} {said}")))
        )
    sql("UPDATE entry_content SET partial_cause = 'paid_preview'")
    tab.goto(serve().reader.link)
    tab.get_by_role("link", name="Ferry crash").click()
    expect(tab.locator("#corrections :is(del, ins)")).to_have_text(["12", "21"])
    expect(tab.locator("section.note")).to_contain_text("only the opening of this paid article")
    expect(tab.get_by_role("button")).to_have_count(0)


def test_an_entry_without_text_says_why_and_can_be_tried_again(tab, feedmill, site, serve):
    feedmill.run(site.put("/feed.xml", rss(item("Report on tides", site.url("/late")))))
    tab.goto(serve().link)
    tab.get_by_role("link", name="Report on tides").click()
    expect(tab.locator("section.note")).to_contain_text("the page does not exist")
    site.put("/late", page("Report on tides"))
    tab.get_by_role("button", name="Try again").click()
    expect(tab.locator(".prose")).to_contain_text(paragraphs("Report on tides")[3])
    expect(tab.locator("section.note")).to_have_count(0)


def test_sources_are_added_imported_polled_exported_and_removed(tab, owner, site):
    def row(name):
        return tab.locator(".sources li", has_text=name)

    tab.goto(f"{owner.url}/sources?token={owner.token}")
    expect(tab.locator(".chart a").last).to_have_accessible_name(re.compile(": 3 entries"))
    expect(tab.locator(".chart a")).to_have_count(14)
    expect(row("Harbour News")).to_contain_text("Healthy")

    tab.get_by_label("URL of a feed or a site").fill(site.url("/gone.xml"))
    tab.get_by_role("button", name="Add").click()
    expect(row("gone.xml")).to_contain_text("Failing")
    expect(tab.locator(".advice")).to_contain_text("it has probably moved")

    Path("my.opml").write_text(opml(("Land", "Gazette", publish(site, "storms", path="/gazette.xml"))))
    tab.get_by_label("OPML file").set_input_files("my.opml")
    expect(row("Gazette")).to_contain_text("Healthy")

    publish(site, "floods", "tides")
    tab.get_by_role("button", name="Poll Harbour News").click()
    expect(tab.locator(".figures dd").first).to_have_text("5")
    assert len(site.hits("/gazette.xml")) == 1

    tab.on("dialog", lambda dialog: dialog.accept())
    tab.get_by_role("button", name="Remove Gazette").click()
    expect(row("Gazette")).to_have_count(0)
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Export OPML").click()
    assert re.findall(r"xmlUrl=\S+/(\w+)\.xml", download.value.path().read_text()) == ["feed", "gone"]


def test_mend_saves_a_rule_and_applies_it_to_the_site(tab, feedmill, cluttered, serve, site):
    def click(words, becomes):
        block = tab.locator(".blocks button", has_text=words)
        block.press("Enter")
        expect(block).to_have_attribute("aria-pressed", becomes)
        expect(block).to_be_focused()

    Path("feedmill.toml").write_bytes(config := b"# Mine\r\nmin_chars = 200  # short ones too\r\n")
    feedmill.run(cluttered)
    tab.goto(serve().link)
    tab.get_by_role("link", name="Report on tides").click()
    tab.get_by_role("link", name="Mend").click()
    for words, becomes in [("chandlery", "false"), ("chandlery", "true"), ("chandlery", "false")]:
        click(words, becomes)
    click("bakery", "false")
    click("Soundings", "true")
    expect(tab.locator("#preview")).to_contain_text("Soundings for tides")
    expect(tab.locator("#preview")).not_to_contain_text("chandlery")
    assert len(site.hits("/posts/tides")) <= 2
    assert Path("feedmill.toml").read_bytes() == config

    tab.get_by_role("button", name="Save rule").click()
    tab.get_by_role("button", name="Apply").click()
    expect(tab.get_by_role("status")).to_contain_text("Applied the rule to 2 entries: 2 changed.")
    expect(tab.locator(".prose")).to_contain_text("Soundings for tides")
    assert Path("feedmill.toml").read_bytes().startswith(config + b"\r\n[[rule]]\r\n")
    (other,) = column("SELECT content_text FROM entry_content WHERE source_url LIKE '%ferries'")
    assert [words in other for words in ("chandlery", "bakery")] == [False, False]
    assert [
        words for words in ("Soundings for ferries", "Bring a lantern", *paragraphs("ferries", 2)) if words not in other
    ] == []


def test_another_sites_page_cannot_make_a_change(tab, owner):
    tab.goto(owner.link)
    neighbour = Site("127.0.0.1")  # Another port of the same host, to which the cookie's SameSite is no bar.
    form = f'<form method="post" action="{owner.url}/sources/remove"><button name="id" value="1">Go</button></form>'
    tab.goto(neighbour.put("/", form))
    tab.get_by_role("button").click()
    expect(tab.locator("h1")).to_have_text("Not allowed")
    neighbour.close()
    assert column("SELECT is_active FROM feeds") == [1]


def test_every_page_works_by_keyboard_on_a_phone_and_in_the_dark(tab, owner):
    tab.set_viewport_size({"width": 375, "height": 700})
    tab.goto(owner.url)
    tab.get_by_label("paste a token").fill(owner.token)
    tab.keyboard.press("Enter")
    expect(headlines(tab)).to_have_count(3)
    for path in ("/", "/search?q=tides", "/entries/1", "/sources", "/mend/1"):
        tab.goto(owner.url + path)
        tab.keyboard.press("Tab")
        expect(tab.get_by_role("link", name="Skip to content")).to_be_in_viewport()
        tab.keyboard.press("Enter")
        expect(tab.locator("main")).to_be_focused()
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375
        fields = tab.locator("input:not([type=hidden]), select, textarea")
        assert fields.evaluate_all("fields => fields.filter(it => !it.labels.length).length") == 0
    tab.emulate_media(color_scheme="dark")
    expect(tab.locator("body")).to_have_css("background-color", "rgb(24, 25, 23)")


def test_a_page_comes_back_once_the_config_is_mended(tab, owner):
    Path("feedmill.toml").write_text("min_char = 5")
    tab.goto(owner.link)
    expect(tab.locator("main")).to_contain_text("did you mean 'min_chars'?")
    Path("feedmill.toml").unlink()
    expect(headlines(tab)).to_have_count(3)
