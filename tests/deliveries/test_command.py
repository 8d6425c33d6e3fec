import base64
import json
import subprocess
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path

import pytest
from standardwebhooks import Webhook

from feedmill import times
from feedmill.deliveries import send
from feedmill.local.locks import Locks
from support.command import PROGRAM, sql
from support.sites import Answer, redirect
from support.writing import item, page, publish, rss

KEY = bytes(range(30))
ENCODED = base64.b64encode(KEY).decode()


def configure(*tables):
    Path("feedmill.toml").write_text("".join(tables))


def refusing(_):
    return Answer(status=500)


@pytest.mark.parametrize(
    ("secret", "key"),
    [
        (f"whsec_{ENCODED}", KEY),
        (ENCODED, KEY),
        ("open sesame", b"open sesame"),
        *((it, it) for it in ("unpadded42", "unpadded421", "ample42==")),
    ],
)
def test_a_sample_is_signed_and_needs_no_database(feedmill, receiver, secret, key):
    configure(receiver.table(more=f'secret = "{secret}"'))
    done = feedmill("deliver", "--test")
    (request,) = receiver.site.requests
    assert Webhook(key).verify(request.body, dict(request.headers))["type"] == "entry.ready"
    assert (done.code, done.out, Path("feedmill.db").exists()) == (0, "hook: 1 sent\n", False)


@pytest.mark.parametrize("keys", ['to = "https://hooks.example"\nsecret = "whsec_t0ken!"', 'to = "nosuch://t0ken"'])
def test_a_destination_that_can_never_work_stops_a_run_before_any_request(feedmill, site, keys):
    configure(f'[[deliver]]\nname = "hook"\n{keys}')
    done = feedmill("run", publish(site, "tides"))
    assert (done.code, "'hook'" in done.err, "t0ken" in done.err, site.requests) == (2, True, False, [])


def test_a_new_destination_starts_with_the_run_that_first_sees_it(feedmill, site, receiver):
    feedmill.run(publish(site, "old"))
    configure(receiver.table())
    feedmill.run(publish(site, "new", "old"))
    feedmill("sync", "--force")
    feedmill("deliver")
    assert receiver.got == [("entry.ready", "Report on new")]


def test_a_redirect_is_a_refusal_which_deliver_tries_again_at_once(feedmill, site, receiver):
    configure(receiver.table())
    working, receiver.reply = receiver.reply, lambda _: redirect("/elsewhere", 307)
    assert feedmill.run(publish(site, "tides")).code == 0
    feedmill.run()
    done = feedmill("deliver", "--json")
    assert (done.code, done.json) == (1, [{"name": "hook", "sent": 0, "waiting": 1, "error": "http_error:307"}])
    receiver.reply = working
    assert feedmill("deliver").out == "hook: 1 sent\n"
    assert [request.path for request in receiver.site.requests] == ["/in"] * 3
    assert len(set(receiver.ids)) == 1


@pytest.mark.parametrize(
    ("answer", "requests"),
    [(Answer(status=500), 10), (Answer(status=429, headers={"Retry-After": 600}), 1), (Answer(status=500, delay=3), 1)],
)
def test_a_dead_or_slow_receiver_costs_a_run_few_requests(feedmill, site, receiver, answer, requests):
    configure(receiver.table())
    receiver.reply = lambda _: answer
    feedmill.run(publish(site, *"abcdefghij"), "--timeout", 2)
    feedmill.run("--all", "--timeout", 2)
    assert len(receiver.site.requests) == requests


def test_deliver_ends_the_rest_that_a_receiver_asked_for(feedmill, site, receiver):
    configure(receiver.table())
    working, receiver.reply = receiver.reply, lambda _: Answer(status=429, headers={"Retry-After": 9999})
    feedmill.run(publish(site, "a"))
    receiver.reply = working
    feedmill("deliver")
    feedmill.run(publish(site, "b", "a"))
    assert [title for _, title in receiver.got] == ["Report on a", "Report on b"]


def test_a_run_leaves_what_it_has_no_time_for(feedmill, site, receiver, monkeypatch):
    monkeypatch.setattr(send, "_ROUND_SECONDS", 0.5)
    configure(receiver.table())
    working, receiver.reply = receiver.reply, lambda _: Answer(delay=1)
    feedmill.run(publish(site, *"abc"))
    assert len(receiver.got) <= 1
    receiver.reply = working
    feedmill("deliver")
    assert len(receiver.got) == 3


def test_messages_that_are_always_refused_hold_up_no_others(feedmill, site, receiver):
    configure(receiver.table())
    receiver.reply = lambda message: Answer(status=200 if message["type"] == "entry.ready" else 400)
    feedmill.run(site.put("/feed", rss(*(item(name, site.url(f"/{name}")) for name in "abcd"))))
    site.put("/a", page("a"))
    feedmill("sync", "--force")
    for _ in range(4):
        feedmill("deliver")
    assert receiver.got == [("entry.ready", "a")]


def test_overlapping_commands_send_each_once(feedmill, site, receiver):
    configure(receiver.table())
    receiver.reply = refusing
    feedmill.run(publish(site, *"abcd"))
    receiver.reply = lambda _: Answer(delay=0.3)
    both = [subprocess.Popen([*PROGRAM, "deliver"], stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    assert sorted(title for _, title in receiver.got) == [f"Report on {name}" for name in "abcd"]


def test_nothing_is_sent_while_another_command_sends(feedmill, site, receiver):
    configure(receiver.table())
    locks, released = Locks(Path("feedmill.db")), []
    assert locks.take("deliver hook")
    feedmill.run(publish(site, "tides"))
    assert receiver.got == []
    threading.Timer(1, lambda: (released.append(time.time()), locks.release("deliver hook"))).start()
    done = feedmill("deliver")
    assert (done.out, "Waiting for a run" in done.err) == ("hook: 1 sent\n", True)
    assert receiver.site.requests[0].at > released[0]


def test_new_messages_go_before_any_number_of_refused_ones(feedmill, site, receiver, monkeypatch):
    monkeypatch.setattr(send, "_BATCH", 2)
    configure(receiver.table())
    working, receiver.reply = receiver.reply, refusing
    feedmill.run(publish(site, *"abcde"))
    sql("UPDATE deliveries SET due_at = created_at")
    receiver.reply = working
    feedmill.run(publish(site, "new"))
    assert (receiver.got[0], len(receiver.got)) == (("entry.ready", "Report on new"), 6)


def test_an_entrys_messages_keep_their_order_though_the_clock_goes_back(feedmill, site, receiver, monkeypatch):
    configure(receiver.table())
    working, receiver.reply = receiver.reply, refusing
    feedmill.run(site.put("/feed", rss(item("Report on tides", site.url("/late")))))
    site.put("/late", page("Report on tides"))
    earlier = times.now() - timedelta(days=365)
    monkeypatch.setattr(times, "now", lambda: earlier)
    receiver.reply = working
    feedmill("sync", "--force")
    feedmill("deliver")
    assert [kind for kind, _ in receiver.got] == ["entry.failed", "entry.ready"]


@pytest.fixture
def chat(feedmill, site, monkeypatch):
    """Gives the notices that have come."""
    url = site.put("/t0ken-of-the-chat", Answer())
    monkeypatch.setenv("CHAT", url.replace("http:", "json:"))
    configure('[[deliver]]\nname = "chat"\nto = "${CHAT}"')
    return lambda: [json.loads(request.body) for request in site.hits("/t0ken-of-the-chat")]


def test_a_notice_is_inert(feedmill, chat, site):
    title = "@everyone see [this](https://x.example) &lt;!channel&gt; `now` __it__"
    link = site.url("/@here")
    feedmill.run(site.put("/feed", rss(item(title, link, description="Mind the *gap*, @here"))))
    (notice,) = chat()
    assert notice["message"] == f"{site.url('/%40here')}\n\nMind the ∗gap∗, ＠here"
    assert "everyone see" in notice["title"]
    assert [mark for mark in ("@", "](", "<", "&lt;", "`", "_") if mark in notice["title"]] == []


def test_an_alert_quotes_its_match_and_an_untitled_entry_shows_its_address(feedmill, chat, site):
    configure('[[deliver]]\nname = "chat"\nto = "${CHAT}"\nmatch = "recall OR zebra"')
    summary = "The harbour was quiet. " * 30 + "Then came the recall of the ferries."
    feedmill.run(site.put("/feed", rss(item("", site.url("/gone"), description=summary))))
    (notice,) = chat()
    assert notice["title"] == site.url("/gone")
    assert notice["message"].endswith("Matched “recall” in the text.\nThen came the recall of the ferries.")


def test_a_flood_is_one_notice_and_the_url_shows_nowhere(feedmill, chat, site):
    site.put("/t0ken-of-the-chat", Answer(status=500))
    calls = [feedmill.run(publish(site, *"abcdefg")), feedmill("status")]
    assert "t0ken" not in repr([calls, sql("SELECT * FROM deliveries")])
    site.put("/t0ken-of-the-chat", Answer())
    assert feedmill("deliver").out == "chat: 7 sent\n"
    _, notice = chat()
    assert (notice["title"], notice["message"].count("/posts/")) == ("7 entries for chat", 7)


def test_an_entry_that_a_chat_refuses_holds_up_no_other_in_its_list(feedmill, chat, site):
    site.put("/t0ken-of-the-chat", lambda request: Answer(status=400 if b"/posts/c" in request.body else 200))
    feedmill.run(publish(site, *"abcdefg"))
    assert feedmill("deliver").out == "chat: 6 sent, 1 waiting (notify_failed)\n"


def test_a_chat_that_drips_does_not_keep_the_command_from_ending(chat, site):
    def drip(request):
        request.handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while not has_ended.wait(0.2):
            request.handler.wfile.write(b"a")

    has_ended = threading.Event()
    site.put("/t0ken-of-the-chat", drip)
    try:
        done = subprocess.run([*PROGRAM, "deliver", "--test", "--timeout", "1"], capture_output=True, timeout=120)
    finally:
        has_ended.set()
    assert (done.returncode, done.stdout) == (1, b"chat: 0 sent (timeout)\n")


@pytest.mark.parametrize(("words", "count"), [("Harbour news ", 40), ("Новости порта ", 15), ("🚢", 8), ("🚢", 1)])
def test_a_notice_fits_ntfy_in_bytes(feedmill, site, words, count):
    site.put("/", Answer("{}"))
    configure(f'[[deliver]]\nname = "phone"\nto = "{site.url("/news?mode=private").replace("http:", "ntfy:")}"')
    items = (item(f"{n} {words * 150}"[:150], site.url(f"/{n}"), description=words * 500) for n in range(count))
    feedmill.run(site.put("/feed", rss(*items)), "--max-items-per-feed", count)
    messages = [json.loads(request.body)["message"] for request in site.hits("/")]
    assert "".join(messages).count(site.url("/")) == count
    assert max(len(message.encode()) for message in messages) < 4096
    assert max(len(request.body) for request in site.hits("/")) < 8192


def test_a_flood_past_five_lists_is_counted_and_no_list_comes_twice(feedmill, site):
    def answer(request):
        if len(site.hits("/")) == 2:
            return Answer(status=500)
        accepted.append(json.loads(request.body)["message"])
        return Answer("{}")

    accepted = []
    site.put("/", answer)
    configure(f'[[deliver]]\nname = "phone"\nto = "{site.url("/news?mode=private").replace("http:", "ntfy:")}"')
    feedmill.run(site.put("/feed", rss(*(item(f"{n:02} {'🚢' * 150}", site.url(f"/{n}")) for n in range(15)))))
    assert feedmill("deliver").out == "phone: 13 sent\n"
    links = [line for line in "\n".join(accepted).splitlines() if line.startswith("http")]
    assert (len(links), len(set(links)), accepted[-1].endswith("and 3 more")) == (12, 12, True)


def test_without_the_extra_the_error_names_it(feedmill, chat, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    done = feedmill("deliver", "--test")
    assert (done.code, "feedmill[notify]" in done.err) == (2, True)


def test_a_message_lists_an_entrys_feeds_as_export_does(feedmill, site, receiver):
    first = site.put("/first", rss())
    feedmill.run(first)
    second = publish(site, "tides", path="/second")
    site.put("/posts/tides", Answer(status=404))
    feedmill.run(second)
    feedmill.run(publish(site, "tides", path="/first"))
    configure(receiver.table())
    feedmill("sync", "--force")
    feedmill("deliver")
    (message,) = receiver.accepted
    assert [feed["url"] for feed in message["data"]["feeds"]] == [first, second]
    assert message["data"] == feedmill("export").json


def test_status_names_a_destination_that_can_get_nothing(feedmill, site, receiver):
    url = publish(site, "tides")
    configure(receiver.table("right", f'feed = "{url}"'), receiver.table("misspelt", 'folder = "Harbor"'))
    feedmill.run(url)
    (advice,) = feedmill("status", "--json").json["advice"]
    assert advice.startswith("The destination misspelt matches no feed")
