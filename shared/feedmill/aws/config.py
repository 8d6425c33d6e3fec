"""A stack's resources and settings, by the names of the environment variables that the template sets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta

from feedmill.aws.queues import Queue
from feedmill.aws.store.bucket import Bucket
from feedmill.aws.store.table import Table
from feedmill.settings import TextFormat

_SETTINGS: dict[str, Callable[[str], object]] = {
    "ignore_robots": "true".__eq__,
    "allow_private_hosts": "true".__eq__,
    "min_chars": int,
    "text_format": TextFormat,
    "max_retries": int,
    "retry_backoff_minutes": int,
    "days": int,
    "max_items_per_feed": int,
    "max_body_chars": int,
}


@dataclass(frozen=True)
class StackConfig:
    stack_name: str
    table: Table
    bucket: Bucket
    feed_queue: Queue
    entry_queue: Queue
    feed_dead_letters: Queue | None
    entry_dead_letters: Queue | None
    settings: Mapping[str, object]
    """The parameters that are set, by the names of the flags."""
    text_retention: timedelta | None
    first_feeds: str
    sends_events: bool


def read_config(values: Mapping[str, str]) -> StackConfig:
    def optional_queue(variable: str) -> Queue | None:
        return Queue(values[variable]) if values.get(variable) else None

    return StackConfig(
        values.get("POWERTOOLS_SERVICE_NAME", ""),
        Table(values["TABLE_NAME"]),
        Bucket(values["BUCKET_NAME"]),
        Queue(values["FEED_QUEUE_URL"]),
        Queue(values["ENTRY_QUEUE_URL"]),
        optional_queue("FEED_DEAD_LETTER_QUEUE_URL"),
        optional_queue("ENTRY_DEAD_LETTER_QUEUE_URL"),
        {name: read(values[name.upper()]) for name, read in _SETTINGS.items() if values.get(name.upper())},
        timedelta(days=int(values.get("TEXT_RETENTION_DAYS", 0))) or None,
        values.get("FEED_URLS", ""),
        values.get("ENABLE_EVENTS") == "true",
    )
