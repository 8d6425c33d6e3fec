"""`feedmill crawl`: its flags, its summary and its read-back."""

import gzip
import json
from pathlib import Path

import pytest

from feedmill.local.store.crawls import DiskFolder
from support.sites import Answer, redirect
from support.writing import item, publish, rss

GOOD = {"--feed-urls": '["http://127.0.0.2:9/feed"]', "--max-items-per-feed": "5"}


@pytest.fixture
def crawl(feedmill, tmp_path):
    def call(*urls, flags=()):
        out = ["--raw-output-dir", tmp_path / "out"]
        return feedmill("crawl", "--feed-urls", json.dumps(urls), *out, "--max-items-per-feed", 5, *flags)

    return call


def test_a_bad_call_names_every_missing_flag(feedmill):
    done = feedmill("crawl")
    assert (done.code, done.out) == (2, "")
    assert "--feed-urls, --raw-output-dir, --max-items-per-feed" in done.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("flag", "value", "named"),
    [
        ("--feed-urls", "[]", "feed-urls-malformed"),
        ("--feed-urls", "http://a.example/feed", "feed-urls-malformed"),
        ("--feed-urls", '{"a": 1}', "feed-urls-malformed"),
        ("--feed-urls", '["http://a.example/", "ftp://b.example/", "c"]', 'feed-urls-malformed: "ftp://b.example/"'),
        ("--feed-urls", "[http://a.example/,/relative]", 'feed-urls-malformed: "/relative"'),
        ("--feed-urls", "[7]", "feed-urls-malformed: 7"),
        ("--feed-urls", '["ftp://me:secret@b.example/"]', 'feed-urls-malformed: "ftp://b.example/"'),
        ("--raw-output-dir", "some/where", "'some/where'"),
        ("--raw-output-dir", "{tmp}/no/parent", "raw-output-parent-missing"),
        ("--max-items-per-feed", "0", "max-items-zero"),
        ("--max-items-per-feed", "many", "max-items-zero"),
        ("--days", "0", "--days"),
        ("--days", "1.5", "--days"),
        ("--max-body-chars", "-1", "--max-body-chars"),
    ],
)
def test_a_bad_value_is_named_and_nothing_is_written(feedmill, tmp_path, flag, value, named):
    call = {**GOOD, "--raw-output-dir": tmp_path / "out", flag: value.replace("{tmp}", str(tmp_path))}
    done = feedmill("crawl", *(part for pair in call.items() for part in pair))
    assert (done.code, done.out) == (2, "")
    assert named in done.err
    assert list(tmp_path.iterdir()) == []


def test_an_array_without_quotes_works(feedmill, site, tmp_path):
    urls = [publish(site, "a"), publish(site, "b", path="/other.xml")]
    array = f"[{urls[0]}, {urls[1]}]"
    done = feedmill("crawl", "--feed-urls", array, "--raw-output-dir", tmp_path, "--max-items-per-feed", 1)
    assert [output["feed_url"] for output in done.json["per_source_outputs"]] == urls


def test_the_summary_counts_bytes_and_holds_no_content(crawl, site, tmp_path):
    url = site.put("/Feed.xml?x=1", rss(item("Crème brûlée", "http://a.example/1", description="Très bon")))
    done = crawl(url)
    file = tmp_path / "out" / f"127-0-0-2-{url.split(':')[2].split('/')[0]}-feed-xml-x-1.md"
    tokens = done.manifest["feeds"][0]["est_tokens"]
    assert done.json == {
        "raw_output_dir": str(tmp_path / "out"),
        "manifest_path": str(tmp_path / "out" / "manifest.json"),
        "char_count": file.stat().st_size,
        "item_count": 1,
        "crawl_status": "clean",
        "window_days": 1,
        "per_source_outputs": [
            {
                "feed_url": url,
                "raw_output_path": str(file),
                "item_count": 1,
                "char_count": file.stat().st_size,
                "est_tokens": tokens,
                "crawl_status": "clean",
            }
        ],
    }
    assert file.read_text().startswith(f"# {file.stem}\n")
    assert done.err.splitlines() == [
        f"crawl: feeds=1 days=1 max_items_per_feed=5 max_body_chars=8000 raw_output_dir={tmp_path / 'out'}"
    ]


@pytest.mark.parametrize(
    ("paths", "statuses", "whole"),
    [
        (["/good", "/stale", "/bare"], ["clean", "empty", "empty"], "clean"),
        (["/lost", "/good"], ["failed", "clean"], "partial"),
        (["/lost", "/stale"], ["failed", "empty"], "partial"),
        (["/lost", "/lost"], ["failed", "failed"], "failed"),
    ],
)
def test_the_whole_follows_from_the_feeds_and_the_exit_is_zero(crawl, site, paths, statuses, whole):
    site.put("/good", rss(item("New")))
    site.put("/stale", rss(item("Old", age=25)))
    site.put("/bare", rss())
    done = crawl(*map(site.url, paths))
    outputs = done.json["per_source_outputs"]
    assert (done.code, done.json["crawl_status"]) == (0, whole)
    assert [output["crawl_status"] for output in outputs] == statuses
    assert ("diagnostic" in done.json) == (whole != "clean")
    for output in outputs:
        assert (output["raw_output_path"] is not None) == (output["crawl_status"] == "clean")
        assert output.get("diagnostic") == ("HTTPError 404 Not Found" if output["crawl_status"] == "failed" else None)


def test_long_urls_that_begin_alike_get_files_of_their_own(crawl, site):
    urls = [site.put(f"/{'long' * 20}/{name}", rss(item(name))) for name in ("one", "two")]
    done = crawl(*urls)
    first, second = (Path(output["raw_output_path"]).stem for output in done.json["per_source_outputs"])
    assert (len(first), second) == (50, f"{first}-2")
    assert "## one" in done.markdown(0)
    assert "## two" in done.markdown(1)


def test_a_snapshot_remembers_nothing_retries_nothing_and_fetches_no_page(crawl, site, tmp_path):
    site.put("/busy", Answer(status=429, headers={"Retry-After": "600"}))
    url = site.put("/feed", rss(item("A", site.put("/page", "text")), headers={"ETag": '"1"'}))
    for _ in range(2):
        assert crawl(site.url("/busy"), url, url).json["item_count"] == 2
    assert sorted(request.path for request in site.requests) == ["/busy"] * 2 + ["/feed"] * 4
    assert not any("If-None-Match" in request.headers for request in site.requests)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_the_user_agent_looks_like_a_browser_and_names_us(crawl, site):
    crawl(publish(site, "a"))
    agent = site.requests[0].headers["User-Agent"]
    assert agent.startswith("Mozilla/5.0 ")
    assert agent.split()[-1].startswith("feedmill/")


def test_a_gzip_body_is_read_though_it_is_not_labelled(crawl, site):
    url = site.put("/feed.gz", Answer(gzip.compress(rss(item("A")).body.encode()), "application/octet-stream"))
    assert crawl(url).json["item_count"] == 1


def test_a_redirect_to_another_private_host_needs_the_flag(crawl, site, new_site):
    other = new_site()
    url = site.put("/feed", redirect(publish(other, "a")))
    assert crawl(url).json["diagnostic"].endswith(f"PrivateAddress: {other.host} is not a public host")
    assert other.requests == []
    assert crawl(url, flags=["--allow-private-hosts"]).json["crawl_status"] == "clean"


def test_the_smallest_file_is_still_over_200_bytes(feedmill, site):
    url = site.put("/", rss(item("", pubDate=None, description="x")))
    (feed,) = feedmill("ingest", "--url", url, "--name", "a", "--max-body-chars", 1).json["feeds"]
    assert Path(feed["out_file"]).stat().st_size > 200


def lose_writes(monkeypatch, suffix, keep):
    """A disk that says it wrote the file, and keeps `keep(data)` of it, or the old file if that is None."""
    write = DiskFolder.write

    def faulty(self, name, data):
        if not name.endswith(suffix):
            return write(self, name, data)
        return str(self.path / name) if keep(data) is None else write(self, name, keep(data))

    monkeypatch.setattr(DiskFolder, "write", faulty)


@pytest.mark.parametrize("keep", [lambda data: data[:-5], lambda data: None], ids=["cut", "left by an earlier crawl"])
def test_a_file_that_is_not_this_crawls_whole_fails_its_feed(crawl, site, monkeypatch, keep):
    urls = [site.put("/lost", rss(item("A"))), publish(site, "b")]
    crawl(*urls)
    site.put("/lost", rss(item("B")))
    lose_writes(monkeypatch, "lost.md", keep)
    done = crawl(*urls)
    lost = done.json["per_source_outputs"][0]
    assert (lost["crawl_status"], lost["diagnostic"], lost["raw_output_path"]) == (
        "failed",
        "agent-write-mismatch",
        None,
    )
    assert (done.json["crawl_status"], done.json["item_count"]) == ("partial", 1)
    assert done.manifest["feeds"][0]["out_file"] is None


@pytest.mark.parametrize("keep", [lambda data: data[:50], lambda data: None], ids=["short", "missing"])
def test_a_manifest_that_is_not_whole_fails_the_crawl(crawl, site, monkeypatch, keep):
    lose_writes(monkeypatch, "manifest.json", keep)
    done = crawl(publish(site, "a"))
    assert (done.code, done.json["crawl_status"]) == (0, "failed")
    assert done.json["diagnostic"].startswith("post-write reconciliation failed")


def test_files_that_cannot_be_written_are_reported_in_the_summary(crawl, site):
    url = publish(site, "a")
    first = crawl(url).json
    for path in map(Path, (first["manifest_path"], first["per_source_outputs"][0]["raw_output_path"])):
        path.unlink()
        path.mkdir()
    done = crawl(url)
    assert done.json["diagnostic"].startswith("post-write reconciliation failed")
    assert done.json["per_source_outputs"][0]["diagnostic"] == "agent-write-mismatch"
