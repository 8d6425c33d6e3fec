import base64
import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from standardwebhooks import Webhook

from support.sites import Answer
from support.writing import item, page, paragraphs, prose_html, publish, rss, story

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()
GUIDE = Path(__file__).parents[2] / "docs" / "deliveries.md"


def test_the_keyword_alert_in_the_docs(side, site, receiver, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    (recipe,) = re.findall(r"```toml\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    side.configure(recipe.replace("https://hooks.example/in", receiver.url))
    flaw = story(site, "locks")
    html = page("Report on locks").replace("</article>", "<p>They call it CVE-2026-1.</p></article>")
    site.put("/posts/locks", html.replace("</head>", '<meta name="author" content="Ann Reed"></head>'))
    late = item("Kettle recall", site.url("/late"), description="Stop using it.")
    side.run(site.put("/feed", rss(flaw, late, story(site, "tides"))))
    assert sorted(receiver.got) == [("entry.failed", "Kettle recall"), ("entry.ready", "Report on locks")]
    sent = {message["type"]: message["data"] for message in receiver.accepted}
    assert (sent["entry.failed"]["summary"], sent["entry.failed"]["error"]) == ("Stop using it.", "http_error:404")
    assert sent["entry.ready"]["author"] == "Ann Reed"
    assert "They call it CVE-2026-1." in [message["matched"]["snippet"] for message in receiver.accepted]
    (exported,) = [line for line in map(json.loads, side.exported()) if line["title"] == "Report on locks"]
    assert {**sent["entry.ready"], "id": None} == {**exported, "id": None}

    site.put("/late", page("Kettle recall"))
    for _ in range(2):
        side.wait(hours=2)
        side.run()
    assert receiver.got[2:] == [("entry.ready", "Kettle recall")]
    assert len(set(receiver.ids)) == 3
    for request in receiver.site.requests:
        sent_at = datetime.fromtimestamp(int(request.headers["webhook-timestamp"]), UTC)
        signature = Webhook(SECRET).sign(request.headers["webhook-id"], sent_at, request.body)
        assert request.headers["webhook-signature"] == signature


def test_a_receiver_that_is_down_for_two_days_misses_nothing_and_holds_up_no_other(side, site, new_receiver):
    down, up = new_receiver(), new_receiver()
    working, down.reply = down.reply, lambda _: Answer(status=500)
    side.configure(down.table("flaky") + up.table("steady"))
    side.run(publish(site, *"abcde"))
    side.wait(days=2)
    side.run()
    assert (len(up.got), down.got) == (5, [])
    assert re.search(r"flaky.*http_error:500", side("status").out, re.DOTALL)
    down.reply = working
    side.wait(hours=2)
    side.run()
    assert sorted(down.got) == sorted(up.got)
    assert len(set(down.ids)) == 5


def test_a_wall_is_not_sent_or_is_followed_by_word_of_that(side, site, receiver):
    side.configure(receiver.table())
    wall = f"<html><body><article>{prose_html('wall')}</article></body></html>"
    first, second = (item(title, site.put(f"/{title}", wall)) for title in ("Quinces", "Zebras"))
    side.run(site.put("/feed", rss(first)))
    side.run(site.put("/feed", rss(second, first)))
    assert [kind for kind, title in receiver.got if title == "Quinces"] == [
        "entry.ready",
        "entry.retracted",
        "entry.failed",
    ]
    assert [kind for kind, title in receiver.got if title == "Zebras"] == ["entry.failed"]
    assert paragraphs("wall")[0] not in json.dumps(receiver.accepted[1:])


def test_a_story_that_came_through_another_feed_first_is_still_sent(side, site, receiver):
    side.configure(receiver.table(more=f'feed = "{site.url("/second")}"'))
    side.run(publish(site, "tides", path="/first"))
    assert receiver.got == []
    side.run(publish(site, "tides", path="/second"))
    side.run(site.url("/second"))
    assert receiver.got == [("entry.ready", "Report on tides")]


def test_a_removed_destination_is_not_behind_for_ever(side, site, receiver):
    receiver.reply = lambda _: Answer(status=500)
    side.configure(receiver.table())
    side.run(publish(site, "tides"))
    side.configure("")
    side.wait(days=6)
    side.run()
    assert "the config does not name it" in side("status", "--json").json["advice"][0]
    side.wait(days=2)
    side.run()
    assert side("status", "--json").json["deliveries"] == []


def test_a_receivers_error_does_not_give_its_host_away(side, site, monkeypatch):
    monkeypatch.setenv("HOOK", "https://t0ken.hooks.example/")
    side.configure('[[deliver]]\nname = "hook"\nto = "${HOOK}"')
    side.run(publish(site, "tides"))
    (behind,) = side("status", "--json").json["deliveries"]
    assert (behind["error"].startswith("url_error:"), "t0ken" in behind["error"]) == (True, False)


def test_no_alert_waits_for_a_site_that_always_asks_for_a_pause(side, site, receiver):
    side.configure(receiver.table())
    feed = publish(site, *"abcd")
    for name in "abcd":
        site.put(f"/posts/{name}", Answer(status=429))
    side.run(feed)
    for _ in range(2):
        side.wait(hours=2)
        side.run()
    assert sorted(receiver.got) == [("entry.failed", f"Report on {name}") for name in "abcd"]


def test_a_late_message_says_what_was_true_when_it_was_made(side, site, receiver):
    side.configure(f'[[deliver]]\nname = "hook"\nto = "{receiver.url}"\n')
    feed = publish(site, "tides")
    site.put("/posts/tides", Answer(status=403))
    receiver.reply = lambda _: Answer(status=500)
    side.run(feed)
    site.put("/posts/tides", page("Report on tides"))
    receiver.reply = lambda _: Answer(status=204)
    side.wait(hours=2)
    side.run()
    side.run()
    said = [(each["type"], each["data"]["error"], bool(each["data"]["text"])) for each in receiver.accepted]
    assert said == [("entry.failed", "http_error:403", False), ("entry.ready", None, True)]


@pytest.mark.parametrize("refusal", [Answer(status=400), Answer(status=500), None], ids=["400", "500", "crash"])
def test_refused_messages_hold_up_only_their_own_entries(side, site, receiver, refusal):
    side.configure(receiver.table())
    receiver.reply = lambda message: Answer() if message["type"] == "entry.ready" else refusal
    gone = (item(name, site.url(f"/{name}")) for name in "abcde")
    side.run(site.put("/feed", rss(*gone, story(site, "tides"))))
    assert receiver.got == [("entry.ready", "Report on tides")]
    assert len(set(receiver.ids)) == 6


@pytest.mark.parametrize("has_moved", [True, False])
def test_a_410_stops_the_sending_until_the_user_acts(side, site, new_receiver, has_moved):
    gone = new_receiver()
    working, gone.reply = gone.reply, lambda _: Answer(status=410)
    side.configure(gone.table())
    side.run(publish(site, "a", "b"))
    side.wait(days=20)
    side.run(publish(site, "c", "a", "b"))
    assert len(gone.site.requests) == 1
    assert re.search(r"3 deliveries behind .*410.*has stopped", side("status", "--json").json["advice"][0])
    receiver, gone.reply = new_receiver() if has_moved else gone, working
    side.configure(receiver.table())
    if not (has_moved or side.where):
        side("deliver")
    side.run()
    assert len(receiver.got) == 3
