"""Every way in which a request can end without a reply."""

from datetime import datetime

from feedmill import times
from feedmill.model import PAUSED_UNTIL
from feedmill.text.plain import one_line
from feedmill.urls import hide_logins

_MAX_CHARS = 200


class FetchError(Exception):
    """`code` is an entry's `last_error`, and `description` is a feed's `error`. Each is one short line."""

    def __init__(
        self,
        code: str,
        description: str,
        *,
        is_final: bool = False,
        is_unreachable: bool = False,
        wait_until: datetime | None = None,
    ) -> None:
        self.code = one_line(code)[:_MAX_CHARS]
        self.description = one_line(description)[:_MAX_CHARS]
        self.is_final = is_final
        """Waiting will not change it."""
        self.is_unreachable = is_unreachable
        """No reply came at all, which may be our own network's fault."""
        self.wait_until = wait_until
        """Set if we did not ask, because the site wants us to wait until then."""
        super().__init__(self.code, self.description)

    def __str__(self) -> str:
        return self.description


def timeout(*, is_unreachable: bool = False) -> FetchError:
    detail = "timed out while connecting" if is_unreachable else "timed out"
    return FetchError("timeout", f"TimeoutError: {detail}", is_unreachable=is_unreachable)


def network_fault(why: str, *, is_unreachable: bool = False) -> FetchError:
    return FetchError(f"url_error:{why}", f"URLError: {why}", is_unreachable=is_unreachable)


def invalid_url(url: str) -> FetchError:
    shown = hide_logins(url.strip())
    return FetchError(f"invalid_url:{shown}", f"InvalidURL: {shown}", is_final=True)


def private_address(host: str) -> FetchError:
    return FetchError(f"private_address:{host}", f"PrivateAddress: {host} is not a public host", is_final=True)


def too_large(limit: int) -> FetchError:
    return FetchError("too_large", f"TooLarge: the body is over {limit} bytes")


def too_many_redirects(limit: int) -> FetchError:
    return FetchError("too_many_redirects", f"TooManyRedirects: more than {limit}")


def robots_disallowed() -> FetchError:
    return FetchError("robots_disallowed", "RobotsDisallowed: robots.txt forbids this page", is_final=True)


def robots_unavailable(status: int) -> FetchError:
    return FetchError(f"robots_unavailable:{status}", f"RobotsUnavailable: robots.txt answered {status}")


def site_paused(until: datetime) -> FetchError:
    return FetchError(f"site_paused:{times.stamp(until)}", f"{PAUSED_UNTIL}{times.iso(until)}", wait_until=until)


def crawl_delay(until: datetime) -> FetchError:
    description = f"CrawlDelay: the next page is due at {times.iso(until)}"
    return FetchError(f"crawl_delay:{times.stamp(until)}", description, wait_until=until)
