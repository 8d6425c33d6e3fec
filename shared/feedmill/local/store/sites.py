"""What the client remembers of sites, in SQLite."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime

from feedmill.local.store.database import Database
from feedmill.model import Robots
from feedmill.settings import MAX_PAUSE
from feedmill.times import exact_stamp, read_stamp


@dataclass(frozen=True)
class SqliteSites:
    """A `SiteStore`."""

    db: Database

    def request_slot(self, site: str, per_host: int) -> AbstractContextManager[object]:
        return self.db.locks.hold_one_of(f"request to {site}", per_host)

    def paused_until(self, site: str) -> datetime | None:
        row = self.db.row("SELECT paused_until FROM site_pauses WHERE site = ?", [site])
        return read_stamp(row[0]) if row else None

    def pause(self, site: str, until: datetime) -> None:
        self.db.rows(
            """INSERT INTO site_pauses VALUES (?1, ?2)
            ON CONFLICT (site) DO UPDATE SET paused_until = ?2 WHERE paused_until NOT BETWEEN ?2 AND ?3""",
            [site, exact_stamp(until), exact_stamp(until + MAX_PAUSE)],
        )

    def robots(self, origin: str) -> Robots | None:
        row = self.db.row("SELECT robots, robots_expire_at FROM origins WHERE origin = ?", [origin])
        expires_at = read_stamp(row["robots_expire_at"]) if row else None
        return Robots(row["robots"], expires_at) if row and expires_at else None

    def save_robots(self, origin: str, robots: Robots) -> None:
        self.db.rows(
            """INSERT INTO origins (origin, robots, robots_expire_at) VALUES (?1, ?2, ?3)
            ON CONFLICT (origin) DO UPDATE SET robots = ?2, robots_expire_at = ?3""",
            [origin, robots.rules, exact_stamp(robots.expires_at)],
        )

    def next_page_at(self, origin: str) -> datetime | None:
        row = self.db.row("SELECT next_page_at FROM origins WHERE origin = ?", [origin])
        return read_stamp(row[0]) if row else None

    def save_next_page_at(self, origin: str, time: datetime) -> None:
        self.db.rows(
            """INSERT INTO origins (origin, next_page_at) VALUES (?1, ?2)
            ON CONFLICT (origin) DO UPDATE SET next_page_at = ?2""",
            [origin, exact_stamp(time)],
        )


def forget_expired(db: Database, now: datetime) -> None:
    db.rows("DELETE FROM site_pauses WHERE paused_until < ?", [exact_stamp(now)])
    latest = "max(coalesce(next_page_at, ''), coalesce(robots_expire_at, ''))"
    db.rows(f"DELETE FROM origins WHERE {latest} < ?", [exact_stamp(now)])
