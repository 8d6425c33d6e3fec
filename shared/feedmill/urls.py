"""Inspects and normalizes URLs. No function here raises, whatever a feed wrote."""

import re
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

_LOGIN = re.compile(r"^([a-z][a-z0-9+.-]*://)([^/?#]*)@", re.IGNORECASE)
_WORD = re.compile(r"[^\s\"']+")
_BROKEN_LOGIN = re.compile(r"^((?:[^:]*://)?+)(?!mailto:)[^:/@]*:.*@")
_TRACKING = re.compile(r"(utm_[^=]*|fbclid|gclid|mc_cid|mc_eid)(=|$)", re.IGNORECASE)
# On most sites these two track as well, but on some they name the page.
_MAYBE_TRACKING = re.compile(rf"(ref|source)(=|$)|{_TRACKING.pattern}", re.IGNORECASE)
_SCHEME = re.compile(r"^https?://", re.IGNORECASE)
_PLAIN_ORIGIN = re.compile(r"https?://[a-z0-9.-]+/")

LISTING_PREFIX = "page+"


@lru_cache(maxsize=256)  # Each request has its host looked up a dozen times.
def host_of(url: str) -> str:
    """Returns the host in lower case and without a port, or an empty string."""
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def have_same_host(one: str, other: str) -> bool:
    """Whether two URLs have the same host, ignoring `www.`."""
    return host_of(one).removeprefix("www.") == host_of(other).removeprefix("www.")


def ascii_host(url: str) -> str:
    """Returns the host spelt for comparing: in IDNA, and without a final dot."""
    host = host_of(url).rstrip(".")
    if host.isascii():
        return host
    try:
        return host.encode("idna").decode()
    except UnicodeError:
        return host


def is_on_host(url: str, *hosts: str) -> bool:
    """Whether it is on one of these hosts, as `ascii_host` spells them, or on a subdomain of one."""
    return f".{ascii_host(url)}".endswith(tuple(f".{host}" for host in hosts))


def is_web_url(url: str) -> bool:
    """Whether it is an absolute http(s) URL with a host, and a port that can exist."""
    if _PLAIN_ORIGIN.match(url):  # Most are, and splitting takes twenty times as long.
        return True
    try:
        parts = urlsplit(url)
        return bool(_SCHEME.match(url) and parts.hostname and parts.port != 0 and not re.search(r"\s", parts.netloc))
    except ValueError:
        return False


def is_source_url(url: str) -> bool:
    """Whether it can be subscribed to: a web URL, with or without the `page+` that marks a listing page."""
    return is_web_url(address_of(url))


def address_of(source_url: str) -> str:
    """Returns the URL to request, without the `page+` that marks a listing page."""
    return source_url[len(LISTING_PREFIX) :] if is_listing(source_url) else source_url


def is_listing(source_url: str) -> bool:
    return source_url.lower().startswith(LISTING_PREFIX)


def resolve(base: str, link: str) -> str:
    try:
        return urljoin(base, link)
    except ValueError:
        return link


def login_of(url: str) -> str:
    """Returns the URL's `user:password`, or an empty string."""
    found = _LOGIN.match(url)
    return found[2] if found else ""


def without_login(url: str) -> str:
    return _LOGIN.sub(r"\1", url) if "@" in url else url


def hide_logins(text: str) -> str:
    """Removes the credentials from every URL in a text, even from a malformed one."""
    return _WORD.sub(_without_broken_login, re.sub(r"://[^/?#\s]*@", "://", text)) if "@" in text else text


def _without_broken_login(word: re.Match[str]) -> str:
    """Removes credentials from a URL that cannot be parsed, as when its password has a bare `/` or `#`."""
    return word[0] if is_source_url(word[0].lstrip("[(")) else _BROKEN_LOGIN.sub(r"\1", word[0])


def with_login(url: str, login: str) -> str:
    return url.replace("://", f"://{login}@", 1) if login else url


def keeps_login(given: str, other: str) -> bool:
    """Whether credentials for one URL may go to another: the same origin, or the same host over https."""
    given, other = address_of(given), address_of(other)
    if not (is_web_url(given) and is_web_url(other)):
        return False
    old, new = urlsplit(given), urlsplit(other)
    is_upgrade = (old.scheme, new.scheme) == ("http", "https")
    return old.hostname == new.hostname and (is_upgrade or (old.scheme, old.port) == (new.scheme, new.port))


def without_scheme(url: str) -> str:
    return _SCHEME.sub("", url)


def canonical(url: str) -> str:
    """Lowers the scheme and host, and drops credentials, the fragment and tracking parameters."""
    return _tidied(url, _MAYBE_TRACKING)


def url_to_ask(url: str) -> str:
    """Normalizes as `canonical` does, but keeps `ref` and `source`, which may name the page."""
    return _tidied(url, _TRACKING)


def _tidied(url: str, dropped: re.Pattern[str]) -> str:
    if not is_web_url(url):
        return url
    parts = urlsplit(without_login(url))
    query = "&".join(pair for pair in parts.query.split("&") if pair and not dropped.match(pair))
    return parts._replace(netloc=parts.netloc.lower(), path=parts.path or "/", query=query, fragment="").geturl()


def page_of(url: str) -> str:
    """Returns a key that is equal for links to the same page. It is no URL."""
    return without_scheme(canonical(url))
