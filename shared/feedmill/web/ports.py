"""What the client remembers of sites between runs."""

from contextlib import AbstractContextManager
from datetime import datetime
from typing import Protocol

from feedmill.model import Robots


class SiteStore(Protocol):
    """Safe to call from many threads."""

    def paused_until(self, site: str) -> datetime | None:
        """The end of the site's latest pause, which may be past."""

    def pause(self, site: str, until: datetime) -> None:
        """Never shortens a pause, unless that ends over `MAX_PAUSE` after this one: a wrong clock set it."""

    def visit(self, site: str, per_host: int) -> AbstractContextManager[object]:
        """Waits until fewer than `per_host` are inside for this name, counting other processes."""

    def robots(self, origin: str) -> Robots | None: ...

    def save_robots(self, origin: str, robots: Robots) -> None: ...

    def next_page_at(self, origin: str) -> datetime | None:
        """When the origin's `Crawl-delay` next lets us ask for a page."""

    def save_next_page_at(self, origin: str, time: datetime) -> None:
        """In place of the stored time, even a later one."""
