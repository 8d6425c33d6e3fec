"""Sites' pauses, delays and robots.txt in DynamoDB, where every function sees them."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta

from boto3.dynamodb.conditions import Attr

from feedmill import times
from feedmill.aws.config import StackConfig
from feedmill.aws.store.keys import ITEM_VERSION, site_key, ttl
from feedmill.aws.store.table import ABSENT, Key, Row
from feedmill.model import Robots
from feedmill.settings import MAX_PAUSE
from feedmill.text.plain import sha256

_KEPT_AFTER_END = timedelta(days=1)


@dataclass(frozen=True)
class DynamoSites:
    config: StackConfig

    def request_slot(self, site: str, per_host: int) -> AbstractContextManager[object]:
        """Holds nothing, since the queues give a site to one function at a time."""
        return nullcontext()

    def paused_until(self, site: str) -> datetime | None:
        return self._end(site_key(site, "pause"))

    def pause(self, site: str, until: datetime) -> None:
        is_earlier = Attr("until").lt(times.stamp(until))
        is_from_wrong_clock = Attr("until").gt(times.stamp(until + MAX_PAUSE))
        self.config.table.put(site_key(site, "pause"), _lasting(until), ABSENT | is_earlier | is_from_wrong_clock)

    def next_page_at(self, origin: str) -> datetime | None:
        return self._end(site_key(origin, "delay"))

    def save_next_page_at(self, origin: str, time: datetime) -> None:
        self.config.table.put(site_key(origin, "delay"), _lasting(time))

    def robots(self, origin: str) -> Robots | None:
        row = self.config.table.get(site_key(origin, "robots"))
        rules = self.config.bucket.unpack(row)
        return Robots(rules.decode(), datetime.fromisoformat(row["until"])) if row and rules is not None else None

    def save_robots(self, origin: str, robots: Robots) -> None:
        packed = self.config.bucket.pack(f"robots/{sha256(origin)}", robots.rules.encode(errors="replace"))
        self.config.table.put(site_key(origin, "robots"), {**_lasting(robots.expires_at), **packed})

    def _end(self, key: Key) -> datetime | None:
        return times.read_stamp((self.config.table.get(key) or {}).get("until"))


def _lasting(until: datetime) -> Row:
    return {"version": ITEM_VERSION, "until": times.stamp(until), "ttl": ttl(until + _KEPT_AFTER_END)}
