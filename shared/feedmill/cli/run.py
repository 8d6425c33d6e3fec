"""`feedmill run`: subscribes, polls, fetches text and delivers."""

import argparse
import shlex
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from feedmill import times
from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command, positive
from feedmill.cli.terminal import print_json, say
from feedmill.errors import BadInput
from feedmill.local.files import user_path
from feedmill.settings import CRAWLS_DIR, CrawlSettings
from feedmill.text.humanize import counted

if TYPE_CHECKING:
    from feedmill.local.run import RunResult
    from feedmill.model import Json

_PARSERS = ("feedmill.feeds.read", "feedmill.feeds.parsing.items", "feedmill.articles.read")
_HOW_TO_SUBSCRIBE = "name a feed or a list of feeds, as in `feedmill run https://example.org/feed.xml`"


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "run",
        _run,
        "poll feeds, and fetch the text of their new entries",
        details="Sources are subscribed and polled now. With none, the subscriptions that are due are polled.",
        example="feedmill run https://example.org/feed.xml subscriptions.opml\nfeedmill run",
    )
    add = parser.add_argument
    add("sources", nargs="*", metavar="SOURCE", help=flags.SOURCE_HELP)
    add("--all", action="store_true", help="poll every subscription, due or not")
    flags.add_db(parser)
    add("--out-dir", default=CRAWLS_DIR, metavar="DIR", help="gets a folder for each crawl (default: %(default)s)")
    add("--days", type=positive, metavar="N", help="on a feed's first crawl, take only the last N days")
    add(
        "--max-items-per-feed",
        type=positive,
        metavar="N",
        help=f"entries on a feed's first crawl, and in its markdown (default: {CrawlSettings.max_items_per_feed})",
    )
    add(
        "--max-body-chars",
        type=positive,
        metavar="N",
        help=f"longest body in the markdown (default: {CrawlSettings.max_body_chars})",
    )
    flags.add_json(parser)
    flags.add_fetch(parser)


def _run(call: argparse.Namespace) -> int:
    from feedmill.pipeline.workers import start_early

    if call.sources:  # There will be parsing, and a worker takes as long to import its modules as we take for ours.
        start_early(*_PARSERS)

    from feedmill.cli.progress import shown_progress
    from feedmill.feeds.output.manifest import CrawlStatus, summary
    from feedmill.local.files import read_sources
    from feedmill.local.run import run
    from feedmill.rules.config import Use

    rules = flags.rules(call, tuple(Use))
    sources, path, out_dir = read_sources(call.sources), flags.db_path(call), user_path(call.out_dir)
    if not sources and not path.exists():
        raise BadInput(f"there is no {path} yet; {_HOW_TO_SUBSCRIBE}")
    if out_dir.exists() and not out_dir.is_dir():
        raise BadInput(f"--out-dir {out_dir} is not a folder")
    if len(sources) > 1:  # Sooner, it would slow our own start. Now it loads while we wait for the first replies.
        start_early(*_PARSERS, count=2)
    with shown_progress() as progress:
        result = run(path, sources, poll_all=call.all, out_dir=out_dir, rules=rules, progress=progress)
    flags.update_search_index(call)

    if call.json:
        if not result.crawl:
            say(_nothing_due(result))
        crawled = result.crawl.summary if result.crawl else summary([], rules.items, None, None)
        next_due_at = times.iso(result.next_due_at) if result.next_due_at else None
        text = {"fulltext": asdict(result.text), "waiting": result.waiting}
        print_json({"items_new": 0, **crawled, **text, "db": str(path), "next_due_at": next_due_at})
    else:
        print("\n".join(_summary_lines(result, path)))
    return 1 if result.crawl and result.crawl.summary["crawl_status"] == CrawlStatus.FAILED else 0


def _summary_lines(result: "RunResult", path: Path) -> list[str]:
    text = result.text
    ready, failed = text.ready_new + text.ready_updated, text.failed_new + text.failed_updated
    hint = " (`feedmill status` says why)" if failed else ""
    waiting = f", {result.waiting:,} waiting" if result.waiting else ""
    text_lines = [f"Text      {ready:,} ready{waiting}, {failed:,} failed{hint}", f"Database  {path}"]
    if not result.crawl:
        return [_nothing_due(result), *(text_lines if text.checked or waiting else [])]
    summary = result.crawl.summary
    skipped = sum(feed["items_skipped"] for feed in result.crawl.manifest["feeds"])
    feeds = Counter(output["crawl_status"] for output in summary["per_source_outputs"])
    return [
        f"Feeds     {feeds['clean']:,} with news, {feeds['empty']:,} without, {feeds['failed']:,} failed",
        f"Entries   {counted(summary['items_new'], 'new entry', 'new entries')}",
        *([f"Skipped   {skipped:,} by a rule, or as no story"] if skipped else []),
        *_left_lines(summary),
        *text_lines,
        f"Markdown  {summary['raw_output_dir']}",
    ]


def _left_lines(summary: "Json") -> list[str]:
    urls = [output["feed_url"] for output in summary["per_source_outputs"] if output.get("items_left")]
    if not urls:
        return []
    left = counted(summary["items_left"], "older entry", "older entries")
    return [f"Left      {left}; `feedmill backfill {'SOURCE' if urls[1:] else shlex.quote(urls[0])}` fetches them"]


def _nothing_due(result: "RunResult") -> str:
    if result.next_due_at and result.next_due_at <= times.now():
        return "Another run is polling the feeds that are due."
    if result.next_due_at:
        return f"No feed is due until {result.next_due_at:%Y-%m-%d %H:%M} UTC; --all polls them now."
    return f"No feed is subscribed; {_HOW_TO_SUBSCRIBE}."
