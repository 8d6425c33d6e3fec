"""Sites' pauses, delays and robots.txt in DynamoDB, where every function sees them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from boto3.dynamodb.conditions import Attr

from feedmill import times
from feedmill.aws.config import Config
from feedmill.aws.store.keys import ITEM_VERSION, site_key, ttl
from feedmill.aws.store.table import ABSENT, Key, Row
from feedmill.model import Robots
from feedmill.settings import MAX_PAUSE as MAX_WAIT
from feedmill.text.plain import sha256

_KEPT_AFTER_END = timedelta(days=1)


@dataclass(frozen=True)
class DynamoSites:
    config: Config

    def paused_until(self, site: str) -> datetime | None:
        return self._end(site_key(site, "pause"))

    def pause(self, site: str, until: datetime) -> None:
        self._extend(site_key(site, "pause"), until)

    def next_page_at(self, origin: str) -> datetime | None:
        return self._end(site_key(origin, "delay"))

    def save_next_page_at(self, origin: str, time: datetime) -> None:
        self._extend(site_key(origin, "delay"), time)

    def robots(self, origin: str) -> Robots | None:
        row = self.config.table.get(site_key(origin, "robots"))
        rules = self.config.bucket.unpack(row)
        return Robots(rules.decode(), datetime.fromisoformat(row["until"])) if row and rules is not None else None

    def save_robots(self, origin: str, robots: Robots) -> None:
        packed = self.config.bucket.pack(f"robots/{sha256(origin)}", robots.rules.encode(errors="replace"))
        self.config.table.put(site_key(origin, "robots"), {**_lasting(robots.expires_at), **packed})

    def _end(self, key: Key) -> datetime | None:
        return times.read_stamp((self.config.table.get(key) or {}).get("until"))

    def _extend(self, key: Key, until: datetime) -> None:
        is_from_wrong_clock = Attr("until").gt(times.stamp(times.now() + MAX_WAIT))
        self.config.table.put(key, _lasting(until), ABSENT | Attr("until").lt(times.stamp(until)) | is_from_wrong_clock)


def _lasting(until: datetime) -> Row:
    return {"version": ITEM_VERSION, "until": times.stamp(until), "ttl": ttl(until + _KEPT_AFTER_END)}
