"""Articles that change, on a laptop and on a stack."""

import json

import pytest

from feedmill import times
from feedmill.articles import revisions
from support.sites import Answer
from support.writing import hours_ago, item, page, paragraphs, prose_html, rss

TITLE = "Ferry hits the harbour wall"


class Newsroom:
    """One story, with a page and an item that can be changed apart."""

    def __init__(self, site):
        self.site = site
        self.link = self.page("12 were injured.")
        self.url = self.feed("12 were injured.")

    def page(self, line, title=TITLE):
        return self.site.put("/ferry", page(title, TITLE).replace("</article>", f"<p>{line}</p></article>"))

    def feed(self, line, title=TITLE, **elements):
        elements = {"description": f"{paragraphs(TITLE)[0]} {line}", **elements}
        return self.site.put("/feed", rss(item(title, self.link, **elements)))

    def correct(self, line, title=TITLE):
        self.page(line, title)
        self.feed(line, title)

    @property
    def requests(self):
        return len(self.site.hits("/ferry"))


@pytest.fixture
def news(side, site, receiver):
    side.configure(receiver.table())
    newsroom = Newsroom(site)
    side.run(newsroom.url)
    return newsroom


def entry(side, *flags):
    (found,) = map(json.loads, side.exported(*flags))
    return found


def types(receiver):
    return [kind.removeprefix("entry.") for kind, _ in receiver.got]


def sync(side, *flags):
    assert side("sync", *flags).code == 0
    side.run()


def test_a_correction_is_fetched_stored_and_delivered_in_one_run(side, news, receiver):
    assert (entry(side, "--since", "last")["revision"], entry(side)["revised_at"]) == (1, None)
    side.wait(minutes=1)
    news.correct("21 were injured.")
    side.run(news.url)

    latest = entry(side, "--since", "last")
    assert (latest["revision"], latest["text"].endswith("21 were injured."), news.requests) == (2, True, 2)
    assert latest["revised_at"] > receiver.accepted[0]["data"]["got_at"]
    assert (types(receiver), receiver.accepted[1]["data"]["text"]) == (["ready", "updated"], latest["text"])
    history = side.feedmill("show", latest["key"], "--revisions", "--json").json
    assert [(each["revision"], each["text"][-16:]) for each in history] == [
        (1, "12 were injured."),
        (2, "21 were injured."),
    ]
    assert list(history[0]) == ["revision", "title", "text", "got_at"]
    assert "[-12-]{+21+} were injured." in side.feedmill("show", latest["key"], "--revisions").out
    assert ", corrected 20" in side.feedmill("digest").out


def test_a_new_title_alone_is_a_revision(side, news, receiver):
    entry(side, "--since", "last")
    news.feed("12 were injured.", "Ferry hits the harbour pier")
    side.run(news.url)
    latest = entry(side, "--since", "last")
    assert (latest["title"], latest["revision"]) == ("Ferry hits the harbour pier", 2)
    assert receiver.got[1:] == [("entry.updated", latest["title"])]
    assert [each["title"] for each in side.feedmill("show", 1, "--revisions", "--json").json] == [
        TITLE,
        latest["title"],
    ]


def test_a_new_updated_alone_brings_the_pages_edit(side, news):
    for number, toll in enumerate(["21", "23"]):
        news.page(f"{toll} were injured.")
        news.feed("12 were injured.", updated=f"2026-01-0{number + 1}T00:00:00Z")
        side.run(news.url)
        assert side.texts()[TITLE].endswith(f"{toll} were injured.")


@pytest.mark.parametrize("change", [{"pubDate": hours_ago(0)}, {"category": "Sea"}], ids=["pubDate", "category"])
def test_other_changes_to_an_item_cost_no_request(side, news, change):
    news.feed("12 were injured.", **change)
    side.run(news.url)
    assert news.requests == 1


def test_an_updated_with_a_fraction_of_a_second_is_not_always_new(side, site):
    link = site.put("/ferry", page(TITLE))
    for count in (3, 4):
        entry = item(TITLE, link, description=f"{count} comments", updated="2026-01-01T10:00:00.123Z")
        side.run(site.put("/feed", rss(entry)))
    assert len(site.hits("/ferry")) == 1


def test_an_edit_that_is_undone_is_followed_too(side, news):
    for toll in ("21", "12"):
        news.correct(f"{toll} were injured.")
        side.run(news.url)
    assert (entry(side)["revision"], side.texts()[TITLE][-16:]) == (3, "12 were injured.")


@pytest.mark.parametrize("elements", [{"guid": None}, {"guid": "story-1"}], ids=["no guid", "own guid"])
def test_an_item_is_followed_whatever_names_it(side, site, elements):
    news = Newsroom(site)
    side.run(news.feed("12 were injured.", **elements))
    news.page("21 were injured.", "Ferry hits the pier")
    side.run(news.feed("21 were injured.", "Ferry hits the pier", **elements))
    assert side.texts()["Ferry hits the pier"].endswith("21 were injured.")


def test_a_post_that_only_its_feed_has_is_corrected_and_outlives_its_removal(side, site):
    link = site.put("/post", Answer(status=403))
    for body in (
        f"{prose_html(TITLE)}<p>12 hurt.</p>",
        f"{prose_html(TITLE)}<p>21 hurt.</p>",
        "<p>This post was removed.</p>",
    ):
        side.run(site.put("/feed", rss(item(TITLE, link, content=body))))
    assert (side.texts()[TITLE][-8:], entry(side)["revision"]) == ("21 hurt.", 2)


def test_a_feed_that_always_changes_costs_few_requests_and_a_real_edit_still_arrives(side, news, receiver):
    def poll(hours):
        side.wait(hours=hours)
        side.run(news.feed("12 were injured.", updated=times.stamp(times.now())))

    for count in range(12):
        news.page(f"12 were injured.</p><p>Posted {count} hours ago. {count} comments.")
        poll(hours=1)
    assert (news.requests, types(receiver), entry(side)["revision"]) == (4, ["ready"], 1)

    news.page("21 were injured.")
    poll(hours=8)
    assert (side.texts()[TITLE][-16:], types(receiver)) == ("21 were injured.", ["ready", "updated"])


@pytest.mark.parametrize("answer", [Answer(status=503), None], ids=["down", "cached"])
def test_an_edit_that_the_page_does_not_yet_show_is_asked_for_again(side, site, news, answer):
    news.feed("21 were injured.")
    if answer:
        site.put("/ferry", answer)
    side.run(news.url)
    news.page("21 were injured.")
    side.wait(hours=3)
    side.run()
    assert side.texts()[TITLE].endswith("21 were injured.")


@pytest.mark.parametrize("title", [TITLE, "Ferry hits the pier"], ids=["in the body", "in the title"])
def test_a_page_may_lag_behind_every_edit(side, news, title):
    for count in (21, 22):
        side.run(news.feed(f"{count} were injured.", title))
        news.page(f"{count} were injured.", title)
        side.wait(hours=9)
        side.run()
        assert side.texts()[title].endswith(f"{count} were injured.")


def test_an_updated_that_lies_in_the_future_announces_an_edit_too(side, news):
    news.page("21 were injured.")
    side.run(news.feed("12 were injured.", updated=f"{times.now().year + 2}-01-01T00:00:00Z"))
    assert side.texts()[TITLE].endswith("21 were injured.")


def test_a_page_may_be_one_edit_behind_its_feed(side, news):
    side.run(news.feed("21 were injured."))
    news.page("21 were injured.")
    side.wait(hours=3)
    side.run(news.feed("21 were injured.", updated=times.stamp(times.now())))
    news.page("22 were injured.")
    for _ in range(3):
        side.wait(hours=9)
        side.run()
    assert (side.texts()[TITLE][-16:], news.requests) == ("22 were injured.", 4)


def test_a_notice_of_removal_replaces_neither_text_nor_title(side, site, news, receiver):
    notice = (
        "This article has been withdrawn, because it did not meet the standards that our readers expect of us. " * 4
    )
    site.put("/ferry", f"<title>Article withdrawn</title><article><h1>Article withdrawn</h1><p>{notice}</p></article>")
    side.run(news.feed("", "Article withdrawn", description=notice))
    assert (side.texts()[TITLE][-16:], entry(side)["revision"], types(receiver)) == ("12 were injured.", 1, ["ready"])


def test_sync_finds_a_silent_edit(side, news, receiver):
    news.page("21 were injured.")
    sync(side, "--force")
    assert (entry(side)["revision"], types(receiver)) == (2, ["ready", "updated"])


@pytest.mark.parametrize("cause", ["rules", "release"])
def test_a_text_that_is_read_differently_is_no_revision_unless_its_feed_says_so(
    side, news, receiver, monkeypatch, cause
):
    def read_differently(number):
        if cause == "rules":
            side.configure(f'{receiver.table()}[[rule]]\nhost = "{news.link}"\ndrop = ".ad-{number}"')
        else:
            monkeypatch.setattr(revisions, "VERSION", f"9.{number}")

    read_differently(1)
    news.page("Twelve were injured.")
    sync(side, "--force")
    assert (entry(side)["revision"], types(receiver)) == (1, ["ready"])
    assert side.texts()[TITLE].endswith("Twelve were injured.")

    read_differently(2)
    news.correct("21 were injured.")
    side.run(news.url)
    assert (entry(side)["revision"], types(receiver)) == (2, ["ready", "updated"])


def test_each_destination_hears_what_is_news_to_it(side, site, new_receiver):
    tables = {
        "stale": 'match = "12"',
        "fresh": 'match = "21"',
        "quiet": 'types = ["entry.ready"]',
        "desk": 'types = "Updated"',
    }
    receivers = {name: new_receiver() for name in tables}
    side.configure("".join(receivers[name].table(name, more) for name, more in tables.items()))
    news = Newsroom(site)
    for toll in ("12", "21", "23"):
        news.correct(f"{toll} were injured.")
        side.run(news.url)
    assert {name: types(receiver) for name, receiver in receivers.items()} == {
        "stale": ["ready", "updated", "updated"],
        "fresh": ["ready", "updated"],
        "quiet": ["ready"],
        "desk": ["updated", "updated"],
    }


def test_the_first_and_the_latest_revisions_are_kept(side, news, monkeypatch):
    for store in ("local", "aws"):
        monkeypatch.setattr(f"feedmill.{store}.store.texts.KEPT_REVISIONS", 2)
    for toll in range(20, 24):
        news.page(f"{toll} were injured.")
        sync(side, "--force")
    history = side.feedmill("show", entry(side)["key"], "--revisions", "--json").json
    assert [each["revision"] for each in history] == [1, 4, 5]
