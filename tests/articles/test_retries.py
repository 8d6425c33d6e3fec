from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from feedmill.articles.model import http_error, wrong_page
from feedmill.articles.retries import after_attempt, temporary_failures
from feedmill.model import Attempt, Entry, Failure, Heading, Item, Reply
from feedmill.rules.values import PageRules
from feedmill.settings import TextSettings

START = datetime(2026, 3, 1, tzinfo=UTC)
FRESH, OLD = (Entry("1", Item(Heading(date=START - timedelta(days=days)))) for days in (0, 30))
DOWN, MISSING = (http_error(Reply("u", status)) for status in (503, 404))


def tried(row, failure, now, entry=FRESH, rules=PageRules()):
    return after_attempt(row, Attempt("u", failure), rules.settings, now, temporary_failures(entry, row, rules, now))[0]


def given_up(failure, entry=FRESH, rules=PageRules()):
    row = tried(None, failure, START, entry, rules)
    while row.next_retry_at:
        row = tried(row, failure, max(row.next_retry_at, row.updated_at + timedelta(minutes=20)), entry, rules)
    return row


@pytest.mark.parametrize("minutes", [0, 1, 30, 1440])
@pytest.mark.parametrize("failure", [DOWN, MISSING, wrong_page("not_found")])
def test_a_cause_that_may_pass_gets_six_tries_and_two_days(failure, minutes):
    row = given_up(failure, rules=PageRules(TextSettings(retry_backoff_minutes=minutes)))
    assert row.retry_count >= 6
    assert timedelta(days=2) <= row.updated_at - START <= timedelta(days=5)


@pytest.mark.parametrize(
    ("failure", "entry", "rules"),
    [
        (MISSING, OLD, PageRules()),
        (MISSING, replace(FRESH, is_backfill=True), PageRules()),
        (http_error(Reply("u", 403)), FRESH, PageRules()),
        (DOWN, FRESH, PageRules(asks_for_retries=True)),
    ],
)
def test_others_get_the_usual_tries(failure, entry, rules):
    assert given_up(failure, entry, rules).retry_count == 3


def test_a_row_that_was_given_up_stays_so():
    assert tried(given_up(DOWN, rules=PageRules(asks_for_retries=True)), DOWN, START).next_retry_at is None


def test_waiting_neither_uses_a_try_nor_ends_them():
    row, later = None, START + timedelta(hours=1)
    for failure in [DOWN] * 4 + [Failure("crawl_delay:", wait_until=later)]:
        row = tried(row, failure, START)
    assert (row.retry_count, row.next_retry_at) == (4, later)


def test_a_first_try_under_a_clock_that_was_ahead_leaves_an_entry_fresh():
    row = tried(None, MISSING, START + timedelta(days=365))
    for _ in range(3):
        row = tried(row, MISSING, START)
    assert row.next_retry_at


def test_a_code_has_a_bound():
    assert len(tried(None, Failure("unsupported_content_type:" + "x" * 60_000), START).last_error) == 300
