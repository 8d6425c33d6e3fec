"""`feedmill crawl` and `feedmill ingest`: crawls with no memory."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from feedmill import times
from feedmill.cli import flags
from feedmill.cli.parsing import Commands, Parser, add_command
from feedmill.cli.terminal import print_json, say
from feedmill.errors import BadInput
from feedmill.local.files import user_path
from feedmill.pipeline import calls
from feedmill.settings import INGEST_DIR, SNAPSHOT_DAYS, CrawlSettings, WebSettings

if TYPE_CHECKING:
    from feedmill.feeds.output.manifest import CrawlResult
    from feedmill.model import Source


def add_commands(commands: Commands) -> None:
    crawl = add_command(
        commands,
        "crawl",
        _crawl,
        "write feeds' recent items as markdown, and print a summary",
        details="A snapshot: it uses no database and fetches no article.",
        example="feedmill crawl --feed-urls '[\"https://example.org/feed.xml\"]' \\\n"
        '  --raw-output-dir "$PWD/news" --max-items-per-feed 10',
    )
    crawl.add_argument("--feed-urls", required=True, metavar="JSON", help="an array of http(s) URLs")
    crawl.add_argument("--raw-output-dir", required=True, metavar="DIR", help="absolute; its parent must exist")
    crawl.add_argument("--max-items-per-feed", required=True, metavar="N", help="the newest N of each feed")
    _add_shared(crawl)

    ingest = add_command(
        commands,
        "ingest",
        _ingest,
        "write named feeds' recent items as markdown, and print the manifest",
        details="A snapshot: it uses no database and fetches no article.",
        example="feedmill ingest --feeds-file feeds.tsv --out-dir news > manifest.json",
    )
    add = ingest.add_argument
    add("--feeds-file", metavar="FILE", help="lines of name<TAB>url[<TAB>domain], or any other list of feeds")
    add("--url", help="one feed")
    add("--name", default="feed", help="its name (default: %(default)s)")
    add("--domain", default="", help="its subject")
    add("--out-dir", default=INGEST_DIR, metavar="DIR", help="default: %(default)s")
    add("--max-items", default=CrawlSettings.max_items_per_feed, metavar="N", help="per feed (default: %(default)s)")
    _add_shared(ingest)


def _add_shared(parser: Parser) -> None:
    add = parser.add_argument
    add("--days", default=SNAPSHOT_DAYS, metavar="N", help="take the last N days (default: %(default)s)")
    add("--max-body-chars", default=CrawlSettings.max_body_chars, metavar="N", help="per item (default: %(default)s)")
    flags.add_web(parser)


def _crawl(call: argparse.Namespace) -> int:
    from feedmill.model import Source

    urls = calls.feed_urls(_array(call.feed_urls))
    settings = _crawl_settings(call, "--max-items-per-feed", call.max_items_per_feed)
    web, folder = flags.settings(WebSettings(), call), Path(call.raw_output_dir)
    if not folder.is_absolute():
        raise BadInput(f"--raw-output-dir must be an absolute path, got {call.raw_output_dir!r}")
    if not folder.parent.is_dir():
        raise BadInput(f"raw-output-parent-missing: {folder.parent} is not a folder; create it first")
    _make(folder, "--raw-output-dir")
    say(
        f"crawl: feeds={len(urls)} days={settings.days} max_items_per_feed={settings.max_items_per_feed} "
        f"max_body_chars={settings.max_body_chars} raw_output_dir={folder}"
    )
    print_json(_snapshot([Source(url) for url in urls], folder, settings, web, writes_manifest=True).summary)
    return 0


def _ingest(call: argparse.Namespace) -> int:
    from feedmill.local.sources import read_list_file
    from feedmill.model import Source

    sources = read_list_file(call.feeds_file) if call.feeds_file else []
    if call.url:
        sources.append(Source(call.url.strip(), call.name or "feed", call.domain))
    if not sources:
        raise BadInput("ingest needs --feeds-file or --url")
    settings = _crawl_settings(call, "--max-items", call.max_items)
    web, folder = flags.settings(WebSettings(), call), user_path(call.out_dir)
    _make(folder, "--out-dir")
    # Callers redirect this into manifest.json in the same folder, so we must not write that file ourselves.
    print_json(_snapshot(sources, folder, settings, web, writes_manifest=False).manifest)
    return 0


def _snapshot(
    sources: list["Source"], folder: Path, settings: CrawlSettings, web: WebSettings, *, writes_manifest: bool
) -> "CrawlResult":
    from feedmill.local.store.folder import DiskFolder
    from feedmill.pipeline.crawl import Crawl
    from feedmill.pipeline.snapshot import take_snapshot
    from feedmill.rules.book import Rules, as_flags

    crawl = Crawl(DiskFolder(folder), settings, times.now())
    return take_snapshot(
        crawl, sources, Rules(flags=as_flags(web), trusts_feed_hosts=True), writes_manifest=writes_manifest
    )


def _crawl_settings(call: argparse.Namespace, cap_flag: str, cap: str | int) -> CrawlSettings:
    return CrawlSettings(
        max_items_per_feed=calls.max_items(cap_flag, _number(cap)),
        days=calls.at_least_one("--days", _number(call.days)),
        max_body_chars=calls.at_least_one("--max-body-chars", _number(call.max_body_chars)),
    )


def _make(folder: Path, flag: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"{flag}: cannot make the folder {folder}: {error.strerror}") from None


def _number(given: str | int) -> object:
    try:
        return int(given)
    except ValueError:
        return given


def _array(given: str) -> object:
    """JSON, or `[a,b]` as it arrives when a shell has eaten the quotes."""
    text = given.strip()
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        is_bracketed = text.startswith("[") and text.endswith("]")
        return [part.strip().strip("'\"") for part in text[1:-1].split(",")] if is_bracketed else text
