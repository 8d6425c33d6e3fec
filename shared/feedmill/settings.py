"""The settings with their defaults, and the limits that a laptop and a stack share."""

from dataclasses import InitVar, dataclass, fields
from datetime import timedelta
from enum import StrEnum
from typing import Any, Self

from feedmill.errors import BadInput
from feedmill.version import VERSION

# Many sites refuse an agent that does not look like a browser.
USER_AGENT = (
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) "
    f"Chrome/140.0.0.0 Safari/537.36 feedmill/{VERSION}"
)

DATABASE = "feedmill.db"
OLD_DATABASE = "ai_rss.db"
CONFIG = "feedmill.toml"
CRAWLS_DIR = "crawls"
INGEST_DIR = "rss-out"
SNAPSHOT_DAYS = 1
SYNC_LIMIT = 50
LIST_LIMIT = 100
CHARS_PER_TOKEN = 4
KEPT_REVISIONS = 20
SEARCH_LIMIT = 20
ASK_LIMIT = 10
DIGEST_TOKENS = 8000
DIGEST_PERIOD = timedelta(days=1)
USEFUL_EXCERPT_CHARS = 240
# Ranking costs time for every match, so of more than this many only the newest are ranked.
MAX_RANKED_MATCHES = 5000
MAX_QUERY_CHARS = 2000
# Longer than a holiday, so that `status` names only feeds that may have died.
QUIET_AFTER = timedelta(days=14)
CHART_DAYS = 14

MAX_THREADS = 48
MAX_WORKERS = 8

# These bound the memory and time that one input can take, and are far above what real ones need.
MAX_FEED_BYTES = 100_000_000
MAX_FEED_ITEMS = 200_000
MAX_ITEM_TAGS = 100_000
MAX_ELEMENT_CHARS = 3_000_000
MAX_ENTITY_BYTES = 1_000_000
MAX_JSON_VALUES = 4_000_000
MAX_TITLE_CHARS = 2000
MAX_LIST_BYTES = 20_000_000
MAX_CONFIG_BYTES = 1_000_000
MAX_TIMEOUT_SECONDS = 86_400
MAX_REDIRECTS = 10
MAX_PAGE_SECONDS = 30.0
MAX_FEED_SECONDS = 120.0
MAX_HTML_DEPTH = 512
MAX_HTML_ELEMENTS = 150_000

MIN_POLL_INTERVAL = timedelta(minutes=30)
# Well under a day, so that a daily cron job finds every healthy feed due.
MAX_POLL_INTERVAL = timedelta(hours=12)
MAX_FAILING_INTERVAL = timedelta(days=3)
MIN_EVERY = timedelta(minutes=5)
MAX_EVERY = timedelta(days=30)
# We set no due time further off than this. One that is came from a wrong clock, and counts as now.
MAX_WAIT = MAX_EVERY + timedelta(days=1)
# A stored time that is further ahead than this shows that the clock was wrong, then or now.
CLOCK_SLACK = timedelta(hours=1)
MAX_RETRY_WAIT = timedelta(days=1)
DEFAULT_PAUSE = timedelta(minutes=15)
MAX_PAUSE = timedelta(days=7)
MIN_PAUSE = timedelta(seconds=1)

# Enough of an error's body to recognise a bot check, without waiting for the rest.
MAX_ERROR_BODY_BYTES = 64 * 1024
MAX_ERROR_BODY_SECONDS = 2.0
# A server may refuse a request with a longer header.
MAX_VALIDATOR_CHARS = 1024
MAX_URL_CHARS = 16_000
# With `MAX_THREADS` requests open in each stage as well, this stays clear of the 256 files that macOS allows a process.
MAX_IDLE_CONNECTIONS = 64
MAX_IDLE_SECONDS = 30.0
# RFC 9309 asks that at least this much is read, and that a copy is kept for at most a day.
MAX_ROBOTS_BYTES = 500 * 1024
ROBOTS_LIFETIME = timedelta(hours=24)
# Spares a site that is down one request for each of its pages, and is over before their retries.
ROBOTS_FAILURE_LIFETIME = timedelta(minutes=1)
MAX_CRAWL_DELAY = timedelta(days=1)
# A page whose turn is further off is left due, so that it holds no thread.
MAX_CRAWL_DELAY_SLEEP = timedelta(seconds=30)

# When this many sites are tried and none answers, the fault is our network's.
OUTAGE_SITES = 5


class TextFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"


class ExportFormat(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    MARKDOWN = "markdown"
    ATOM = "atom"
    PASSAGES = "passages"
    WARC = "warc"


@dataclass(frozen=True, kw_only=True)
class _Settings:
    """Remembers which fields the caller gave, since only those beat the config."""

    # As an InitVar it is no field, yet `dataclasses.replace` hands it on to the copy.
    _given: InitVar[tuple[str, ...] | None] = None

    def __new__(cls, *_: Any, **values: Any) -> Self:
        settings = super().__new__(cls)
        object.__setattr__(settings, "_given", values.get("_given", tuple(values)))
        return settings


@dataclass(frozen=True, kw_only=True)
class CrawlSettings(_Settings):
    """Which items a crawl takes, and how much of each it writes."""

    days: int | None = None
    max_items_per_feed: int = 15
    max_body_chars: int = 8000

    def __post_init__(self, _given: object) -> None:
        require_at_least(
            1, days=self.days, max_items_per_feed=self.max_items_per_feed, max_body_chars=self.max_body_chars
        )


@dataclass(frozen=True, kw_only=True)
class WebSettings(_Settings):
    """How we behave towards sites."""

    timeout: float = 20
    max_bytes: int = 10_000_000
    user_agent: str = USER_AGENT
    per_host: int = 2
    ignore_robots: bool = False
    allow_private_hosts: bool = False

    def __post_init__(self, _given: object) -> None:
        require_at_least(1, max_bytes=self.max_bytes, per_host=self.per_host)
        if not 0 < self.timeout <= MAX_TIMEOUT_SECONDS:
            message = f"timeout must be over 0 and at most {MAX_TIMEOUT_SECONDS} seconds, got {self.timeout}"
            raise BadInput(message, "invalid_timeout")
        if not (self.user_agent.isprintable() and self.user_agent.strip()):
            raise BadInput("user_agent must be one line of text", "invalid_user_agent")


@dataclass(frozen=True, kw_only=True)
class TextSettings(_Settings):
    """What counts as text, and how often we try for it."""

    min_chars: int = 300
    text_format: TextFormat = TextFormat.TEXT
    disable_trafilatura: bool = False
    max_retries: int = 3
    retry_backoff_minutes: int = 30

    def __post_init__(self, _given: object) -> None:
        require_at_least(
            0, min_chars=self.min_chars, max_retries=self.max_retries, retry_backoff_minutes=self.retry_backoff_minutes
        )
        if self.text_format not in list(TextFormat):
            raise BadInput(f"text_format must be text or markdown, got {self.text_format!r}", "invalid_text_format")
        object.__setattr__(self, "text_format", TextFormat(self.text_format))  # A caller may give the plain string.


@dataclass(frozen=True, kw_only=True)
class Selection(_Settings):
    """Which entries `sync` takes. By default: untried ones, and failed ones that are due."""

    limit: int = SYNC_LIMIT
    force: bool = False
    only_failed: bool = False
    refetch_days: int = 0
    oldest_first: bool = False

    def __post_init__(self, _given: object) -> None:
        require_at_least(0, limit=self.limit, refetch_days=self.refetch_days)


def given_settings(*objects: _Settings | None) -> dict[str, Any]:
    """Returns the fields that a caller passed to these objects' constructors, or changed since with `replace`."""
    return {
        each.name: getattr(settings, each.name)
        for settings in filter(None, objects)
        for each in fields(settings)
        if each.name in vars(settings)["_given"] or getattr(settings, each.name) != each.default
    }


def require_at_least(least: int, **numbers: int | None) -> None:
    for name, value in numbers.items():
        if value is not None and not (isinstance(value, int) and least <= value < 2**63):
            raise BadInput(f"{name} must be an integer from {least} to 2^63 - 1, got {value!r}", f"invalid_{name}")
