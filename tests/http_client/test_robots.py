import itertools
import threading
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedmill import times
from feedmill.http_client import rate_limits
from feedmill.http_client.errors import FetchError
from feedmill.http_client.robots import RobotsRules
from feedmill.settings import MAX_CRAWL_DELAY, MAX_ROBOTS_BYTES
from support.sites import Answer, redirect

NOTHING_ALLOWED = "User-agent: *\nDisallow: /"


def delay(site, seconds):
    site.put("/robots.txt", f"User-agent: *\nCrawl-delay: {seconds}")


@pytest.mark.parametrize(
    ("rules", "is_allowed"),
    [
        (NOTHING_ALLOWED, False),
        ("\ufeffuser-agent : * # all\r\rDISALLOW:/a", False),
        ("User-agent: *\nDisallow:", True),
        ("User-agent: *\nDisallow: /\nAllow: /a/", True),
        ("User-agent: *\nDisallow: /a\nAllow: /a", True),
        ("User-agent: *\nDisallow: /*?id=1$", False),
        ("User-agent: *\nDisallow: /a/café", False),
        ("User-agent: *\nDissallow: /", False),
        ("User-agent: FeedMill/1.0\nUser-agent: other\nDisallow: /", False),
        ("User-agent: feedmill\nSitemap: /map\nUser-agent: other\nDisallow: /", False),
        ("User-agent: feedmill\nDisallow: /b\nUser-agent: x\nAllow: /\nUser-agent: feedmill\nDisallow: /a", False),
        (f"{NOTHING_ALLOWED}\nUser-agent: feedmill\nDisallow:", True),
        (f"{NOTHING_ALLOWED}\nUser-agent: feedmill", True),
        ("User-agent: *\nDisallow:\nUser-agent: other\nDisallow: /", True),
        ("User-agent: feed\nUser-agent: feedmill-pro\nUser-agent: Mozilla\nDisallow: /", True),
        ("Disallow: /", True),
        ("<html><body>Not found</body></html>", True),
    ],
)
def test_the_group_for_us_and_its_longest_match_decide(site, pages, rules, is_allowed):
    site.put("/robots.txt", rules)
    url = site.put("/a/caf%C3%A9?id=1", "page")
    if is_allowed:
        assert pages.page(url).body == b"page"
    else:
        error = pages.page_error(url)
        assert (error.code, error.is_final, len(site.requests)) == ("robots_disallowed", True, 1)


@given(st.lists(st.text("/[]*$%:?#@;\\aé2F\x00 ℀", max_size=12), max_size=5), st.text("/[]*$%:?;aF2", max_size=12))
def test_no_odd_rule_spoils_the_others(patterns, path):
    odd = "".join(f"Disallow: {pattern}\nCrawl-delay: {pattern}\n" for pattern in patterns)
    assert not RobotsRules(f"User-agent: *\n{odd}Disallow: /").allow(f"http://blog.example/{path}")


def test_feeds_and_those_who_ignore_robots_never_ask_for_it(site, new_visitor):
    site.put("/robots.txt", NOTHING_ALLOWED)
    new_visitor().feed(site.url("/a"))
    new_visitor(ignore_robots=True).page(site.url("/a"))
    assert [request.path for request in site.requests] == ["/a", "/a"]


def test_each_hop_answers_to_its_own_origin(site, new_site, new_visitor):
    other = new_site()
    other.put("/robots.txt", NOTHING_ALLOWED)
    url = site.put("/a", redirect(other.url("/b")))
    assert new_visitor(allow_private_hosts=True).page_error(url).code == "robots_disallowed"
    assert other.hits("/b") == []


@pytest.mark.parametrize(
    "answer",
    [
        *(Answer(NOTHING_ALLOWED, status=status) for status in (401, 403, 404)),
        *(redirect(location) for location in ("/robots.txt", "ftp://blog.example/", "http://127.0.0.99/")),
    ],
)
def test_a_file_that_is_not_to_be_had_allows_everything(site, pages, answer):
    site.put("/robots.txt", answer)
    assert pages.page(site.put("/a", "page")).body == b"page"


def test_a_redirected_file_binds_the_origin_that_we_asked(site, new_site, new_visitor):
    site.put("/robots.txt", redirect(new_site().put("/rules", Answer(NOTHING_ALLOWED, "application/octet-stream"))))
    assert new_visitor(allow_private_hosts=True).page_error(site.url("/a")).code == "robots_disallowed"


def test_a_server_error_keeps_us_out_only_for_now(site, store, pages, skip_ahead):
    site.put("/robots.txt", Answer(status=500))
    url = site.put("/a", "page")
    for error in (pages.page_error(url), pages.page_error(url)):
        assert (error.code, error.is_final, error.wait_until) == ("robots_unavailable:500", False, None)
    assert (len(site.requests), store.rules) == (1, {})
    site.put("/robots.txt", "")
    skip_ahead(minutes=2)
    assert pages.page(url).body == b"page"


def test_a_file_that_cannot_be_reached_gives_the_network_error(pages):
    error = pages.page_error("http://gone.example/a")
    assert (error.code, error.is_unreachable) == ("url_error:Name or service not known (gone.example)", True)


def test_a_long_file_is_read_up_to_the_last_whole_line_within_the_limit(site, new_visitor):
    end = "\nDisallow: /early\nDisallow: /"
    site.put("/robots.txt", "User-agent: *\n#".ljust(MAX_ROBOTS_BYTES - len(end), "#") + end + "late\n" * 9999)
    pages = new_visitor(max_bytes=100)
    assert pages.page_error(site.url("/early")).code == "robots_disallowed"
    assert pages.page(site.put("/late", "page")).body == b"page"


def test_the_file_is_fetched_once_a_day_whoever_wants_it(site, new_visitor, at_once, skip_ahead):
    site.put("/robots.txt", Answer(NOTHING_ALLOWED, delay=0.1))
    pages, url = new_visitor(), site.url("/a")
    assert {error.code for error in at_once(pages.page, [url] * 8)} == {"robots_disallowed"}
    site.put("/robots.txt", "")
    skip_ahead(hours=23)
    assert new_visitor().page_error(url).code == "robots_disallowed"
    assert len(site.requests) == 1
    skip_ahead(hours=2)
    assert pages.page(url).status == 404


def test_crawl_delay_spaces_pages_and_is_not_counted_as_their_time(site, new_visitor, at_once):
    delay(site, 0.3)
    began = times.now().timestamp()
    replies = at_once(new_visitor(timeout=0.8).page, [site.put("/a", "page")] * 4)
    assert [reply.body for reply in replies] == [b"page"] * 4
    assert all(hit.at >= began + 0.3 * index for index, hit in enumerate(site.hits("/a")))


def test_pages_that_queued_past_their_turns_do_not_set_off_together(site, new_visitor, at_once):
    delay(site, 0.15)
    rate_limits = itertools.chain([0.6], itertools.repeat(0))
    at_once(new_visitor(per_host=1).page, [site.put("/a", lambda _: Answer(delay=next(rate_limits)))] * 4)
    first, *_, last = site.hits("/a")
    assert last.at - first.at >= 0.6 + 2 * 0.15


@pytest.mark.parametrize(("seconds", "wait"), [(120, timedelta(minutes=2)), ("1e300", MAX_CRAWL_DELAY)])
def test_a_delay_too_long_to_sleep_says_when_to_come_back_across_runs(site, new_visitor, skip_ahead, seconds, wait):
    delay(site, seconds)
    pages, url, before = new_visitor(), site.put("/a", "page"), times.now()
    pages.page(url)
    for error in (pages.page_error(url), new_visitor().page_error(url)):
        assert before + wait <= error.wait_until <= times.now() + wait + timedelta(seconds=1)
        assert (error.code, error.is_final) == (f"crawl_delay:{times.stamp(error.wait_until)}", False)
    assert pages.feed(url).status == 200
    skip_ahead(seconds=wait.total_seconds() + 1)
    assert pages.page(url).status == 200


def test_we_never_sleep_past_the_time_to_finish(site, pages):
    delay(site, 10)
    finish_by = times.now() + timedelta(seconds=5)
    pages.page(site.url("/a"), finish_by=finish_by)
    assert pages.page_error(site.url("/a"), finish_by=finish_by).wait_until > finish_by


def test_a_patient_caller_sleeps_for_any_turn_before_its_time_to_finish(site, pages, monkeypatch):
    monkeypatch.setattr(rate_limits, "MAX_CRAWL_DELAY_SLEEP", timedelta())
    delay(site, 1)
    url, finish_by = site.put("/a", "page"), times.now() + timedelta(minutes=1)
    pages.page(url)
    assert pages.page_error(url, finish_by=finish_by).wait_until
    assert pages.page(url, finish_by=finish_by, may_sleep_long=True).body == b"page"


def test_runs_that_overlap_keep_the_delay_between_them(site, new_visitor, at_once):
    delay(site, 0.4)
    url, began = site.put("/a", "page"), times.now().timestamp()
    at_once(lambda pages: pages.page(url), [new_visitor(), new_visitor()] * 2)
    assert [hit.at >= began + 0.4 * index for index, hit in enumerate(site.hits("/a"))] == [True] * 4


def test_what_a_clock_that_was_a_year_ahead_stored_is_over(site, store, new_visitor, skip_ahead):
    site.put("/robots.txt", "User-agent: *\nCrawl-delay: 60\nDisallow: /b")
    skip_ahead(days=365)
    new_visitor().page(site.put("/a", Answer(status=429)))
    skip_ahead(days=-365)
    delay(site, 60)
    assert new_visitor().page(site.put("/b", "page")).body == b"page"
    assert new_visitor().page_error(site.url("/b")).code.startswith("crawl_delay:")
    assert store.paused_until(site.host) <= times.now()


def test_one_turn_covers_a_pages_redirects(site, pages):
    delay(site, 120)
    assert pages.page(site.put("/a", redirect(site.put("/b", "page")))).body == b"page"


def test_closing_the_client_wakes_those_who_sleep(site, pages):
    delay(site, 25)
    pages.page(site.url("/a"))
    threading.Timer(0.1, pages.client.close).start()
    with pytest.raises(FetchError, match="CrawlDelay"):
        pages.page(site.url("/a"))
