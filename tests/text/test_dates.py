import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedmill.text.dates import read_date


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2016/6/29 15:07:41", "2016-06-29 15:07:41"),
        ("Thu, 4 May 2017 19:40:17", "2017-05-04 19:40:17"),
        ("Tuesday, December 22, 2026 - 10:00", "2026-12-22 10:00"),
        ("December 22nd, 2026 at 3:04pm", "2026-12-22 15:04"),
        ("Tue, 22 Dec 2026 03:04 PM EST", "2026-12-22 20:04"),
        ("Tue, 22 Dec 2026 12:30:00 AM +0000", "2026-12-22 00:30"),
        ("Tue, 22 Dec 2026 13:00:00 PM GMT", "2026-12-22 13:00"),
        ("\n  2026-12-22  ", "2026-12-22"),
        ("20261222", "2026-12-22"),
        ("20261222T100000+0100", "2026-12-22 09:00"),
        ("22 Dec 99 10:00 GMT", "1999-12-22 10:00"),
        ("22/12/2026 10:00", "2026-12-22 10:00"),
        ("12/22/2026", "2026-12-22"),
        ("01.02.2026 10:00", "2026-02-01 10:00"),
        ("Tue, 12/01/2026 - 10:00", "2026-12-01 10:00"),
        ("Mon, 12/01/2026 - 10:00", "2026-01-12 10:00"),
        ("1797933600", "2026-12-22 10:00"),
        ("1797933600000", "2026-12-22 10:00"),
    ],
)
def test_a_date_is_read_in_any_usual_spelling(written, meant):
    assert read_date(written) == utc(meant)


@pytest.mark.parametrize(
    ("zone", "meant"),
    [
        ("JST", "03:00"),
        ("CET", "11:00"),
        ("cest", "10:00"),
        ("AEDT", "01:00"),
        ("BST", "11:00"),
        ("IST", "06:30"),
        ("PDT", "19:00"),
        ("ET", "16:00"),
        ("GMT+2", "10:00"),
        ("UTC-05:30", "17:30"),
        ("+01:00", "11:00"),
        ("+0200 CEST", "10:00"),
        ("GMT+0200 (Central European Summer Time)", "10:00"),
        ("Europe/Berlin", "10:00"),
    ],
)
def test_a_zone_counts_however_it_is_named(zone, meant):
    assert read_date(f"Wed, 22 Jul 2026 12:00:00 {zone}") == utc(f"2026-07-22 {meant}")


@pytest.mark.parametrize(
    "written",
    [
        "Ter, 22 Dez 2026 10:00:00 -0300",
        "Di, 22 Dez 2026 14:00:00 MEZ",
        "mar, 22 dic 2026 14:00:00 +0100",
        "Mar, 22 Dec 2026 13:00:00 GMT",
        "mar., 22 déc. 2026 14:00:00 +0100",
        "mardi 22 décembre 2026 à 13h00",
        "martes, 22 de diciembre de 2026 13:00",
        "22. Dezember 2026, 13:00 Uhr",
        "Вт, 22 дек 2026 16:00:00 +0300",
        "Sal, 22 Ara 2026 16:00:00 +0300",
        "wt., 22 gru 2026 14:00:00 +0100",
        "2026年12月22日 22:00 JST",
        "周二, 22 12月 2026 21:00:00 +0800",
        "2026년 12월 22일 오후 1:00",
    ],
)
def test_a_date_is_read_in_other_languages(written):
    assert read_date(written) == utc("2026-12-22 13:00")


@pytest.mark.parametrize(
    ("written", "month"),
    [("mar, 24 mar 2026", 3), ("Lun, 10 Ago 2026", 8), ("ndz, 22 listopada 2026", 11), ("čet, 22 listopada 2026", 10)],
)
def test_a_word_that_two_languages_share_is_read_by_its_place_and_its_company(written, month):
    assert read_date(written).month == month


@pytest.mark.parametrize(
    "written",
    [
        *("", "N/A", "yesterday", "2 days ago", "hace 2 días", "10:00:00", "22 Dec", "22 Dez 10:00", "2026-12"),
        *("December 2026", "Monday December 2026", "Dezember 2026 10:00", "31 Feb 2026", "01/02/2026", "v1.2.3"),
        *("22 Dec 2026 10:00 +9900", "9" * 400),
    ],
)
def test_what_is_unreadable_incomplete_or_ambiguous_is_no_date(written):
    assert read_date(written) is None


@pytest.mark.parametrize(
    "written",
    [
        *("0001-01-01T00:00:00Z", "Mon, 01 Jan 0001 00:00:00 +0000", "01 Jan 0001", "0000-00-00 00:00:00"),
        *("Mon, 30 Nov -0001 00:00:00 +0000", "1970-01-01", "Wed, 31 Dec 1969 19:00:00 -0500", "0000000000"),
        *("Thu, 01 Jan 1970 00:00:00 +1400", "1900-01-01T00:00:00", "9999-12-31T23:59:59Z"),
    ],
)
def test_a_placeholder_is_no_date(written):
    assert read_date(written) is None


@given(
    st.datetimes(datetime(2002, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
    st.integers(-48, 56),
)
def test_every_spelling_of_a_time_gives_that_time(time, quarters):
    time = time.replace(microsecond=0)
    local = time.astimezone(timezone(timedelta(minutes=15 * quarters)))
    spellings = [local.isoformat(), format_datetime(local), f"{local:%B %d, %Y %I:%M:%S %p %z}", f"{time.timestamp()}"]
    assert {read_date(spelling) for spelling in spellings} == {time}


@given(st.lists(st.sampled_from([*"0129:/-.,+TZ ", "Dec", "Dez", "2026", "PM", "GMT", "月", "²", "1e9", "A/b"])))
def test_no_text_raises(pieces):
    date = read_date("".join(pieces))
    assert date is None or date.tzinfo is UTC


def test_the_machines_zone_changes_nothing():
    code = "from feedmill.text.dates import read_date as r; print(r('2026/12/22 10:00'), r('22 Dez 2026 10:00 CST'))"
    shown = subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "TZ": "CST-8"}, text=True)
    assert shown == "2026-12-22 10:00:00+00:00 2026-12-22 16:00:00+00:00\n"
