"""Defines every way in which a request can end without a reply."""

from collections.abc import Callable
from datetime import datetime
from enum import Enum, auto

from feedmill import times
from feedmill.model import PAUSED_UNTIL
from feedmill.rules.secrets import safe_message
from feedmill.text.plain import one_line

_MAX_CHARS = 200


class FetchCause(Enum):
    OFFLINE = auto()
    """Our own network, resolver, proxy or CA bundle failed, so the site was never asked."""
    TIMEOUT = auto()
    NETWORK = auto()
    INVALID_URL = auto()
    PRIVATE_ADDRESS = auto()
    TOO_LARGE = auto()
    TOO_MANY_REDIRECTS = auto()
    ROBOTS_DISALLOWED = auto()
    ROBOTS_UNAVAILABLE = auto()
    SITE_PAUSED = auto()
    CRAWL_DELAY = auto()


class FetchError(Exception):
    """A request got no reply. `code` is an entry's `last_error`, and `description` a feed's `error`: one line each."""

    def __init__(
        self,
        cause: FetchCause,
        code: str,
        description: str,
        *,
        is_unreachable: bool = False,
        wait_until: datetime | None = None,
    ) -> None:
        self.cause = cause
        self.code = one_line(code)[:_MAX_CHARS]
        self.description = one_line(description)[:_MAX_CHARS]
        self.is_unreachable = is_unreachable
        """No reply came at all, which may be our own network's fault."""
        self.wait_until = wait_until
        """Set if we did not ask, because the site wants us to wait until then."""
        super().__init__(self.code, self.description)

    def __str__(self) -> str:
        return self.description

    @property
    def is_final(self) -> bool:
        """Whether trying again later is pointless."""
        return self.cause in (FetchCause.INVALID_URL, FetchCause.PRIVATE_ADDRESS, FetchCause.ROBOTS_DISALLOWED)

    @property
    def is_offline(self) -> bool:
        return self.cause is FetchCause.OFFLINE

    @property
    def is_temporary(self) -> bool:
        """Whether a site that is down for a while would give this error."""
        return self.cause in (FetchCause.OFFLINE, FetchCause.TIMEOUT, FetchCause.NETWORK, FetchCause.ROBOTS_UNAVAILABLE)

    def copy(self, hide: Callable[[str], str] = str) -> "FetchError":
        """Copies the error without its traceback, which threads cannot share and a cache should not keep."""
        code, description = hide(self.code), hide(self.description)
        return FetchError(self.cause, code, description, is_unreachable=self.is_unreachable, wait_until=self.wait_until)


def timeout(*, is_unreachable: bool = False) -> FetchError:
    detail = "timed out while connecting" if is_unreachable else "timed out"
    return FetchError(FetchCause.TIMEOUT, "timeout", f"TimeoutError: {detail}", is_unreachable=is_unreachable)


def network_fault(why: str, *, is_unreachable: bool = False) -> FetchError:
    return FetchError(FetchCause.NETWORK, f"url_error:{why}", f"URLError: {why}", is_unreachable=is_unreachable)


def offline(why: str) -> FetchError:
    return FetchError(FetchCause.OFFLINE, f"url_error:{why}", f"URLError: {why}", is_unreachable=True)


def invalid_url(url: str) -> FetchError:
    shown = safe_message(url.strip())
    return FetchError(FetchCause.INVALID_URL, f"invalid_url:{shown}", f"InvalidURL: {shown}")


def private_address(host: str) -> FetchError:
    return FetchError(
        FetchCause.PRIVATE_ADDRESS, f"private_address:{host}", f"PrivateAddress: {host} is not a public host"
    )


def too_large(limit: int) -> FetchError:
    return FetchError(FetchCause.TOO_LARGE, "too_large", f"TooLarge: the body is over {limit} bytes")


def too_many_redirects(limit: int) -> FetchError:
    return FetchError(FetchCause.TOO_MANY_REDIRECTS, "too_many_redirects", f"TooManyRedirects: more than {limit}")


def robots_disallowed() -> FetchError:
    return FetchError(
        FetchCause.ROBOTS_DISALLOWED, "robots_disallowed", "RobotsDisallowed: robots.txt forbids this page"
    )


def robots_unavailable(status: int) -> FetchError:
    description = f"RobotsUnavailable: robots.txt answered {status}"
    return FetchError(FetchCause.ROBOTS_UNAVAILABLE, f"robots_unavailable:{status}", description)


def site_paused(until: datetime) -> FetchError:
    description = f"{PAUSED_UNTIL}{times.iso(until)}"
    return FetchError(FetchCause.SITE_PAUSED, f"site_paused:{times.stamp(until)}", description, wait_until=until)


def crawl_delay(until: datetime) -> FetchError:
    description = f"CrawlDelay: the next page is due at {times.iso(until)}"
    return FetchError(FetchCause.CRAWL_DELAY, f"crawl_delay:{times.stamp(until)}", description, wait_until=until)
