"""Feeds in, clean full text out. The names in `__all__` are the public API; all else is private."""

from typing import TYPE_CHECKING

from feedmill.errors import BadInput, FeedmillError
from feedmill.settings import CrawlSettings, Selection, TextFormat, TextSettings, WebSettings
from feedmill.version import VERSION as __version__  # noqa: N811

if TYPE_CHECKING:
    from feedmill.api import (
        CrawlResult,
        Digest,
        EntryView,
        Hit,
        PageText,
        Passage,
        RunResult,
        StatusReport,
        SyncResult,
        ask,
        crawl,
        digest,
        entries,
        get,
        run,
        search,
        status,
        sync,
    )
else:

    def __getattr__(name: str) -> object:
        # On first use, since the command, the workers and the Lambda functions all start by importing this file.
        if name not in __all__:
            raise AttributeError(f"module 'feedmill' has no attribute {name!r}")
        from feedmill import api

        return getattr(api, name)


__all__ = [
    "BadInput",
    "CrawlResult",
    "CrawlSettings",
    "Digest",
    "EntryView",
    "FeedmillError",
    "Hit",
    "PageText",
    "Passage",
    "RunResult",
    "Selection",
    "StatusReport",
    "SyncResult",
    "TextFormat",
    "TextSettings",
    "WebSettings",
    "__version__",
    "ask",
    "crawl",
    "digest",
    "entries",
    "get",
    "run",
    "search",
    "status",
    "sync",
]
