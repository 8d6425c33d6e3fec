"""Plays the part of Lambda's schedules and event sources, and shows what the functions stored."""

import gzip
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from dev import template
from dev.template import ROOT, Environment
from feedmill.aws import clients
from feedmill.aws.stack import Stack
from feedmill.aws.store.bucket import Bucket
from feedmill.model import Status


class Invocable(Protocol):
    @property
    def log(self) -> Path: ...

    def invoke(self, event: object) -> Any: ...


def tick(functions: Mapping[str, Invocable], environments: Mapping[str, Environment]) -> None:
    """Runs dispatch, and works off both queues."""
    schedule_event = json.loads((ROOT / "events/dispatch-schedule.json").read_text())
    print(f"  dispatch  {json.dumps(functions['dispatch'].invoke(schedule_event))}")
    for name, queue in template.QUEUES.items():
        count = 0
        while records := template.take_batch(clients.sqs(), environments[name][queue]):
            failures = functions[name].invoke({"Records": records})["batchItemFailures"]
            check(not failures, f"{name} failed {len(failures)} messages. Its log is {functions[name].log}")
            count += len(records)
        print(f"  {name:9} messages: {count}")


def archive(function: Invocable, variables: Environment, expected: int) -> None:
    """Runs the archive, and prints its files' names."""
    print("\nThe hourly schedule fires.")
    print(f"  archive   {json.dumps(function.invoke({}))}")
    bucket, rows = Bucket(variables["BUCKET_NAME"]), 0
    for file in clients.s3().list_objects_v2(Bucket=bucket.name, Prefix="archive/").get("Contents", []):
        lines = gzip.decompress(bucket.read(file["Key"]) or b"").splitlines()
        print(f"    {file['Key']} ({len(lines)} rows)")
        rows += len(lines)
    check(rows == expected, "each text should be archived once")


def show_entries(stack: Stack) -> dict[str, str]:
    """Prints each entry's row, and returns the ready ones' text by URL."""
    texts = {}
    for line in sorted(stack.texts.content_lines(None, 0), key=lambda line: line.url):
        outcome = f"{line.last_error}, try {line.retry_count}" if line.last_error else f"{line.chars} characters"
        print(f"    {line.status:7}{line.title} ({outcome})")
        content = stack.texts.content(line.entry_id)
        if content and content.status is Status.READY:
            texts[line.url] = " ".join((content.text or "").split())
    return texts


def show_texts(texts: Mapping[str, str], expected: int) -> None:
    check(len(texts) == expected and all(texts.values()), f"the table should hold {expected} texts")
    print("\nThe text is in the table:", *(f"  {text[:100]}…" for text in texts.values()), sep="\n")


def check(holds: bool, otherwise: str) -> None:
    if not holds:
        raise SystemExit(f"The run failed: {otherwise}")
