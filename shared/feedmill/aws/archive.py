"""The archive function: each text as a line of a gzipped file in the bucket, once.

An entry's state names the text that has been archived. A file's name and entries are noted in the table before it is
written, so a run that broke off is finished by writing the same file again. A text that is taken back gets a line
without text. Files' names sort in the order of their writing, so an entry's last line counts.
"""

import gzip
import io
import json
import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import cache
from itertools import groupby

from boto3.dynamodb.conditions import Attr

from feedmill import times
from feedmill.aws import telemetry
from feedmill.aws.config import StackConfig
from feedmill.aws.deadline import Context, Deadline
from feedmill.aws.store.feeds import DynamoFeeds
from feedmill.aws.store.keys import ARCHIVE_KEY, entry_key
from feedmill.aws.store.table import ABSENT, Row, key_of
from feedmill.aws.store.texts import DynamoTexts, changed_states
from feedmill.aws.telemetry import Metric, log
from feedmill.chunks import chunks
from feedmill.json_views import EntryView, entry_view
from feedmill.model import Source, Status

_PLAN_VERSION = 2  # Version 1 passed over the texts that were taken back, so we look at every entry once more.
# Athena is quicker with few large files, but one must fit in a function's time and memory.
_ROWS_PER_FILE = 10_000
_CHARS_PER_FILE = 200_000_000
# The index lags behind the table, and a result may be stored a while after its time was taken.
_OVERLAP = timedelta(minutes=10)
# A file that is started just in time is still finished.
_RESERVE = 0.5
_GZIP_LEVEL = 6
_AT_ONCE = 32
_THREADS = 16


def archive(config: StackConfig, context: Context) -> dict[str, int]:
    telemetry.begin(context)
    deadline, done = Deadline(context, _RESERVE), {"files": 0, "rows": 0}
    for plan in _plans(config):
        done["rows"] += _carry_out(plan, config)
        done["files"] += 1
        if deadline.is_near():
            break
    telemetry.measure({Metric.ENTRIES_ARCHIVED: done["rows"]})
    log.info("archived", extra=done)
    return done


def _plans(config: StackConfig) -> Iterator[Row]:
    """Plans the files: one that a run left unfinished, then new ones until done, or until another run comes between."""
    plan, now = config.table.get(ARCHIVE_KEY) or {}, times.now()
    if "file" in plan:
        yield plan
    until = times.read_stamp(plan.get("until")) if plan.get("version") == _PLAN_VERSION else None
    changes = changed_states(config.table, until - _OVERLAP if until and until <= now else None)
    for states in _in_files(_unarchived(config, changes)):
        is_latest = Attr("revision").eq(plan["revision"]) if plan else ABSENT
        revision = plan.get("revision", 0) + 1
        name = f"{now:%Y%m%dT%H%M%SZ}-{revision:08}-{secrets.token_hex(4)}"
        plan = {
            "version": _PLAN_VERSION,
            "file": f"archive/day={_day(states[0])}/{name}.jsonl.gz",
            "entry_ids": " ".join(state["entry_id"] for state in states),
            "until": min(states[-1]["changed_at"], times.stamp(now)),
            "revision": revision,
        }
        if not config.table.put(ARCHIVE_KEY, plan, is_latest):
            return
        yield plan


def _unarchived(config: StackConfig, changes: Iterator[Row]) -> Iterator[Row]:
    """Yields the changed entries whose text is not archived. The index may be behind, so the table is asked too."""
    seen = set()
    for chunk in chunks(filter(_has_new_text, changes), _AT_ONCE):
        states = config.table.get_many(map(key_of, chunk))
        for found in chunk:
            if found["entry_id"] not in seen and _has_new_text(states.get(key_of(found), {})):
                seen.add(found["entry_id"])
                yield found


def _has_new_text(state: Row) -> bool:
    """Whether an entry's text differs from the archived one, or has been taken back."""
    if "content_hash" not in state:
        return "archived_hash" in state
    archived = [state.get("archived_hash"), state.get("archived_revision")]
    return [state["content_hash"], state.get("text_revision")] != archived


def _in_files(waiting: Iterator[Row]) -> Iterator[list[Row]]:
    for _, of_one_day in groupby(waiting, _day):
        states: list[Row] = []
        chars = 0
        for state in of_one_day:
            if len(states) == _ROWS_PER_FILE or chars > _CHARS_PER_FILE:
                yield states
                states, chars = [], 0
            states.append(state)
            chars += state["content_length"]
        yield states


def _day(state: Row) -> str:
    return str(state["changed_at"].partition("T")[0])


def _carry_out(plan: Row, config: StackConfig) -> int:
    """Writes the planned file, and again if an entry was erased meanwhile. Returns the number of rows."""

    def mark(entry_id: str, archived: Row) -> bool:
        return config.table.update(entry_key(entry_id), archived, Attr("pk").exists()) is not None

    with ThreadPoolExecutor(_THREADS) as threads:
        while True:
            marks: dict[str, Row] = {}
            packed = io.BytesIO()
            with gzip.open(packed, "wt", _GZIP_LEVEL, encoding="utf-8", errors="replace") as lines:
                for view in _views(plan["entry_ids"].split(), config, threads):
                    print(json.dumps(view.as_json(), ensure_ascii=False), file=lines)
                    revision = view.revision if view.revision > 1 else None
                    marks[str(view.id)] = {"archived_hash": view.content_hash, "archived_revision": revision}
            config.bucket.write(plan["file"], packed.getvalue())
            if False not in set(threads.map(mark, marks, marks.values())):
                break
    config.table.update(ARCHIVE_KEY, {"file": None, "entry_ids": None}, Attr("revision").eq(plan["revision"]))
    return len(marks)


def _views(entry_ids: Sequence[str], config: StackConfig, threads: ThreadPoolExecutor) -> Iterator[EntryView]:
    """Reads the entries, less those that have expired or were deleted since the file was planned."""
    texts, feed = DynamoTexts(config), cache(DynamoFeeds(config).feed)

    def view_of(entry_id: str) -> EntryView | None:
        if (found := texts.entry_with_state(entry_id)) is None:
            return None
        entry, row = found[0], texts.content(entry_id)
        if row and row.status is Status.READY and not row.text:
            return None
        return entry_view(entry, [feed(url) or Source(url) for url in entry.feed_urls], row)

    for chunk in chunks(entry_ids, _AT_ONCE):
        yield from filter(None, threads.map(view_of, chunk))
