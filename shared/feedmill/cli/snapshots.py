"""`feedmill crawl` and `feedmill ingest`: crawls that use no database."""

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
from feedmill.settings import INGEST_DIR, SNAPSHOT_DAYS, CrawlSettings
from feedmill.urls import is_web_url

if TYPE_CHECKING:
    from feedmill.feeds.output.manifest import CrawlResult
    from feedmill.model import Source
    from feedmill.rules.lookup import Rules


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
    add("--folder", "--domain", dest="domain", default="", metavar="NAME", help="its subject")
    add("--out-dir", default=INGEST_DIR, metavar="DIR", help="default: %(default)s")
    add(
        "--max-items",
        dest="max_items_per_feed",
        metavar="N",
        help=f"per feed (default: {CrawlSettings.max_items_per_feed})",
    )
    _add_shared(ingest)


def _add_shared(parser: Parser) -> None:
    add = parser.add_argument
    add("--days", metavar="N", help=f"take the last N days (default: {SNAPSHOT_DAYS})")
    add("--max-body-chars", metavar="N", help=f"per item (default: {CrawlSettings.max_body_chars})")
    flags.add_config(parser)
    flags.add_web(parser)


def _crawl(call: argparse.Namespace) -> int:
    from feedmill.model import Source
    from feedmill.pipeline.crawl import checked_feed_urls

    urls = checked_feed_urls(_array(call.feed_urls))
    rules, folder = _rules(call, "--max-items-per-feed"), Path(call.raw_output_dir)
    settings = rules.items
    if not folder.is_absolute():
        raise BadInput(f"--raw-output-dir must be an absolute path, got {call.raw_output_dir!r}")
    if not folder.parent.is_dir():
        raise BadInput(f"raw-output-parent-missing: {folder.parent} is not a folder; create it first")
    _make(folder, "--raw-output-dir")
    say(
        f"crawl: feeds={len(urls)} days={settings.days} max_items_per_feed={settings.max_items_per_feed} "
        f"max_body_chars={settings.max_body_chars} raw_output_dir={folder}"
    )
    print_json(_snapshot([Source(url) for url in urls], folder, rules, writes_manifest=True).summary)
    return 0


def _ingest(call: argparse.Namespace) -> int:
    from feedmill.local.files import read_list_file
    from feedmill.model import Source

    given = call.feeds_file
    sources = [] if not given else [Source(given)] if is_web_url(given) else read_list_file(given)
    if call.url:
        sources.append(Source(call.url.strip(), call.name or "feed", call.domain))
    if not sources:
        raise BadInput("ingest needs --feeds-file or --url")
    rules, folder = _rules(call, "--max-items"), user_path(call.out_dir)
    _make(folder, "--out-dir")
    # Callers redirect this into manifest.json in the same folder, so we must not write that file ourselves.
    print_json(_snapshot(sources, folder, rules, writes_manifest=False).manifest)
    return 0


def _snapshot(sources: list["Source"], folder: Path, rules: "Rules", *, writes_manifest: bool) -> "CrawlResult":
    from feedmill.pipeline.workers import start_early

    # A worker takes as long to import its modules as we take for ours.
    start_early("feedmill.feeds.read", "feedmill.feeds.parsing.items", count=min(len(sources), 2))

    from feedmill.local.store.crawls import DiskFolder
    from feedmill.pipeline.crawl import Crawl
    from feedmill.pipeline.snapshot import take_snapshot

    crawl = Crawl(DiskFolder(folder, is_durable=writes_manifest), rules.items, times.now())
    return take_snapshot(crawl, sources, rules, writes_manifest=writes_manifest)


def _rules(call: argparse.Namespace, cap_flag: str) -> "Rules":
    """Returns the rules for a snapshot. It checks the counts itself, since callers rely on their error codes."""
    from feedmill.pipeline.crawl import at_least_one, checked_max_items
    from feedmill.rules.config import Use

    for name, flag, check in (
        ("max_items_per_feed", cap_flag, checked_max_items),
        ("days", "--days", at_least_one),
        ("max_body_chars", "--max-body-chars", at_least_one),
    ):
        if (typed := getattr(call, name)) is not None:
            setattr(call, name, check(flag, _number(typed)))
    return flags.rules(call, [Use.REQUESTS], days=SNAPSHOT_DAYS)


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
    """Parses a JSON array, or `[a,b]` as it arrives when a shell has removed the quotes."""
    text = given.strip()
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        is_bracketed = text.startswith("[") and text.endswith("]")
        return [part.strip().strip("'\"") for part in text[1:-1].split(",")] if is_bracketed else text
