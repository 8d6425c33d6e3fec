"""Remembers how far an entry's requests have come, so that a try which had to wait goes on where it stopped.

Under a long `Crawl-delay`, a try that began again would spend the site's one turn on the same first request for ever.
Its secrets are stored as blanks and not as masks, since the next request is made from its pages' links.
"""

import json
import secrets
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial

from feedmill import times
from feedmill.model import Failure, FailureKind, Json, Reply
from feedmill.pipeline.fulltext.stored_pages import with_changed_text
from feedmill.rules.lookup import Feeds
from feedmill.rules.secrets import blank_secrets, fill_blanks

_VERSION = 2
_LIFETIME = timedelta(days=7)
_REPLY_FIELDS = ("url", "status", "content_type", "charset", "language", "had_rule_headers")


@dataclass(frozen=True)
class Redirected:
    """A request whose redirects led to a site at which it must wait."""

    url: str
    redirects: int


Step = Reply | Failure | Redirected


@dataclass
class Checkpoint:
    steps: dict[str, Step] = field(default_factory=dict)
    """What came of each request, by its purpose and its URL."""
    has_advanced: bool = False

    def note(self, request: str, step: Step) -> None:
        self.steps[request], self.has_advanced = step, True

    def encode(self, feeds: Feeds) -> bytes:
        mark = secrets.token_hex(8)
        blank = partial(blank_secrets, feeds=feeds, mark=mark)
        steps = {blank(request): _encode_step(_changed(step, blank)) for request, step in self.steps.items()}
        record = {"version": _VERSION, "saved_at": times.stamp(times.now()), "mark": mark, "steps": steps}
        return zlib.compress(json.dumps(record).encode())


def read_checkpoint(data: bytes | None, feeds: Feeds) -> Checkpoint:
    """Decodes a checkpoint. It is empty if its pages are too old to join with today's, or a secret has changed."""
    record = json.loads(zlib.decompress(data)) if data else {}
    if record.get("version") != _VERSION or abs(times.now() - datetime.fromisoformat(record["saved_at"])) > _LIFETIME:
        return Checkpoint()
    fill, steps = partial(fill_blanks, feeds=feeds, mark=record["mark"]), record["steps"].items()
    try:
        return Checkpoint({fill(request): _changed(_decode_step(step), fill) for request, step in steps})
    except KeyError:
        return Checkpoint()


def _changed(step: Step, change: Callable[[str], str]) -> Step:
    if isinstance(step, Failure):
        return replace(step, error=change(step.error))
    return replace(with_changed_text(step, change) if isinstance(step, Reply) else step, url=change(step.url))


def _encode_step(step: Step) -> Json:
    if isinstance(step, Reply):
        return {"body": step.body.decode("latin-1"), **{name: getattr(step, name) for name in _REPLY_FIELDS}}
    if isinstance(step, Failure):
        return {"error": step.error, "is_final": step.is_final, "kind": step.kind}
    return {"url": step.url, "redirects": step.redirects}


def _decode_step(step: Json) -> Step:
    if "body" in step:
        return Reply(body=step["body"].encode("latin-1"), **{it: step[it] for it in _REPLY_FIELDS if it in step})
    if "error" in step:
        return Failure(step["error"], is_final=step["is_final"], kind=step["kind"] and FailureKind(step["kind"]))
    return Redirected(step["url"], step["redirects"])
