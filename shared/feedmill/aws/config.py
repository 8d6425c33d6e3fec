"""A stack's resources and settings, by the names of the environment variables that the template sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from feedmill.aws.queues import Queue
from feedmill.aws.store.bucket import Bucket
from feedmill.aws.store.table import Table
from feedmill.settings import TextFormat, TextSettings, WebSettings


@dataclass(frozen=True)
class Config:
    table: Table
    bucket: Bucket
    feed_queue: Queue
    entry_queue: Queue
    web: WebSettings
    text: TextSettings
    text_retention: timedelta | None
    first_feeds: str


def read_config(values: Mapping[str, str]) -> Config:
    usual = TextSettings()
    return Config(
        Table(values["TABLE_NAME"]),
        Bucket(values["BUCKET_NAME"]),
        Queue(values["FEED_QUEUE_URL"]),
        Queue(values["ENTRY_QUEUE_URL"]),
        WebSettings(
            ignore_robots=values.get("IGNORE_ROBOTS") == "true",
            allow_private_hosts=values.get("ALLOW_PRIVATE_HOSTS") == "true",
        ),
        TextSettings(
            min_chars=int(values.get("MIN_CHARS", usual.min_chars)),
            text_format=TextFormat(values.get("TEXT_FORMAT", usual.text_format)),
            max_retries=int(values.get("MAX_RETRIES", usual.max_retries)),
            retry_backoff_minutes=int(values.get("RETRY_BACKOFF_MINUTES", usual.retry_backoff_minutes)),
        ),
        timedelta(days=int(values.get("TEXT_RETENTION_DAYS", 0))) or None,
        values.get("FEED_URLS", ""),
    )
