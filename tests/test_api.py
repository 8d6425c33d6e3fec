"""The public Python API."""

import copy
import json
import pickle
import subprocess
import sys
from dataclasses import FrozenInstanceError, asdict, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import feedmill
from feedmill.cli.main import main
from feedmill.settings import given_settings
from support.writing import page, paragraphs, publish


def test_the_two_stages_and_the_whole_job(site, tmp_path):
    url, db = publish(site, "tides", "ferries"), tmp_path / "news.db"
    snapshot = feedmill.crawl([url], tmp_path / "now", items=feedmill.CrawlSettings(days=1, max_items_per_feed=1))
    assert (snapshot.summary["item_count"], snapshot.manifest["totals"]["ok"]) == (1, 1)

    result = feedmill.run([url], db=db, out_dir=tmp_path)
    assert (result.crawl.summary["items_new"], result.text.ready_new) == (2, 2)
    assert feedmill.run(db=db, out_dir=tmp_path).crawl is None
    assert feedmill.sync(db, entries=feedmill.Selection(force=True)) == feedmill.SyncResult(
        checked=2, ready_unchanged=2
    )


def test_bad_input_raises_with_its_reason(tmp_path):
    with pytest.raises(feedmill.BadInput, match="feed-urls-malformed"):
        feedmill.crawl(["example.org"], tmp_path)
    with pytest.raises(feedmill.BadInput, match="days"):
        feedmill.CrawlSettings(days=0)
    with pytest.raises(feedmill.BadInput, match="text_format"):
        feedmill.TextSettings(text_format="html")
    assert feedmill.TextSettings(text_format="text").text_format is feedmill.TextFormat.TEXT
    with pytest.raises(feedmill.FeedmillError) as raised:
        feedmill.sync(tmp_path / "none.db")
    assert raised.value.reason == "entries_table_missing"


def test_the_docs_name_every_public_name():
    docs = (Path(__file__).parents[1] / "docs" / "python.md").read_text()
    assert [name for name in feedmill.__all__ if f"`{name}" not in docs or not hasattr(feedmill, name)] == []


def test_a_script_needs_no_main_guard_and_loads_neither_aws_nor_the_extractor(site, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"import sys, feedmill\nprint(feedmill.run([{publish(site, 'tides')!r}]).text.ready_new)\n"
        "print({'boto3', 'trafilatura'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == "1\nset()\n"


@pytest.fixture
def db(site, tmp_path):
    feedmill.run([publish(site, "tides", "ferries")], db=tmp_path / "news.db", out_dir=tmp_path)
    return tmp_path / "news.db"


def test_records_are_frozen_and_their_attributes_are_the_commands_keys(db, capsys):
    def printed(*call):
        main([*call, "--db", str(db)])
        return json.loads(capsys.readouterr().out)

    (hit,), (entry,) = feedmill.search("tides", db=db), feedmill.entries(db=db, match="tides")
    pairs = [(hit, printed("search", "tides", "--json")[0]), (entry, printed("export", "--match", "tides"))]
    pairs += [(feedmill.digest(db=db, since="2020-01-01"), printed("digest", "--since", "2020-01-01", "--json"))]
    for record, shown in [*pairs, (feedmill.status(db=db), printed("status", "--json"))]:
        assert record.as_json() == shown
        for key in shown:
            with pytest.raises(FrozenInstanceError):
                setattr(record, key, getattr(record, key))
    assert (entry.got_at.tzinfo, entry.feeds[0].name, entry.partial) == (UTC, "Harbour News", False)


def test_filters_are_keywords(db):
    def count(**filters):
        return len(list(feedmill.entries(db=db, **filters)))

    assert count(since=timedelta(hours=1), feed="harbour", match=["tides", "ferries"]) == 2
    assert (count(exclude="title:tides"), count(since=datetime.now(UTC) + timedelta(hours=1))) == (1, 0)
    assert len(feedmill.search("tides zebras", db=db, any=True, limit=1)) == 1
    with pytest.raises(feedmill.BadInput, match="no feed has the folder"):
        feedmill.search("tides", db=db, folder="sea")
    with pytest.raises(feedmill.BadInput, match="limit"):
        feedmill.search("tides", db=db, limit=-1)


def test_only_a_whole_reading_since_last_moves_a_bookmark(db):
    assert len(list(feedmill.entries(db=db))) == len(feedmill.digest(db=db).stories) == 2
    next(feedmill.entries(db=db, since="last"))
    assert [len(list(feedmill.entries(db=db, since="last"))) for _ in range(2)] == [2, 0]
    assert [len(feedmill.digest(db=db, since="last").stories) for _ in range(2)] == [2, 0]


def test_a_config_applies_unless_settings_are_passed(db, tmp_path):
    config, again = tmp_path / "rules.toml", feedmill.Selection(force=True)
    config.write_text("[[rule]]\nmin_chars = 90000\n")
    assert feedmill.sync(db, entries=again, config=config).ready_retained == 2
    assert (
        feedmill.sync(db, entries=again, config=config, text=feedmill.TextSettings(min_chars=300)).ready_unchanged == 2
    )


def test_get_gives_a_pages_text_or_the_reason_and_writes_nothing(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = feedmill.get(site.put("/tides", page("Tides")))
    assert (found.title, found.text, found.error) == ("Tides", "\n\n".join(paragraphs("Tides")), None)
    assert (feedmill.get(site.url("/gone")).error, list(tmp_path.iterdir())) == ("http_error:404", [])
    with pytest.raises(feedmill.BadInput):
        feedmill.get(__file__)


def test_a_reading_that_was_left_half_done_does_not_hold_up_the_next(db):
    left = feedmill.entries(db=db, since="last")
    next(left)
    assert [len(list(feedmill.entries(db=db, since="last"))) for _ in range(2)] == [2, 0]
    left.close()


def test_a_span_of_any_length_is_a_filter(db):
    assert len(feedmill.search("tides", db=db, since=timedelta.max)) == 1


@pytest.mark.parametrize(
    "passed_on",
    [lambda it: it, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it)), lambda it: replace(it, max_retries=1)],
)
def test_only_the_settings_that_were_given_beat_the_config(site, tmp_path, passed_on):
    url, config = site.put("/story", page("Tides")), tmp_path / "feedmill.toml"
    config.write_text('text_format = "markdown"')

    def format_with(**given):
        return feedmill.get(url, text=passed_on(feedmill.TextSettings(**given)), config=config).text_format

    assert format_with(min_chars=100) == "markdown"
    assert format_with(text_format="text") == "text"


def test_settings_are_plain_dataclasses():
    assert feedmill.TextSettings(min_chars=300) == feedmill.TextSettings()
    assert asdict(feedmill.CrawlSettings(days=2)) == {"days": 2, "max_items_per_feed": 15, "max_body_chars": 8000}
    assert given_settings(replace(feedmill.Selection(force=False), limit=1)) == {"force": False, "limit": 1}
