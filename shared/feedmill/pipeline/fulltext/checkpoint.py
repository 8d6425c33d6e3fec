"""Remembers how far an entry's requests have come, so that a try which had to wait goes on where it stopped.

Under a long `Crawl-delay`, a try that began again would spend the site's one turn on the same first request for ever.
"""

import json
import zlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from feedmill import times
from feedmill.model import Failure, FailureKind, Json, Reply

_VERSION = 1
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

    def encode(self) -> bytes:
        steps = {request: _encode_step(step) for request, step in self.steps.items()}
        record = {"version": _VERSION, "saved_at": times.stamp(times.now()), "steps": steps}
        return zlib.compress(json.dumps(record).encode())


def read_checkpoint(data: bytes | None) -> Checkpoint:
    """Decodes a checkpoint. It is empty if the pages in it are too old to join with today's."""
    record = json.loads(zlib.decompress(data)) if data else {}
    if record.get("version") != _VERSION or abs(times.now() - datetime.fromisoformat(record["saved_at"])) > _LIFETIME:
        return Checkpoint()
    return Checkpoint({request: _decode_step(step) for request, step in record["steps"].items()})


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
