"""Follows one request through its redirects, and decides which credentials and cookies go to each URL."""

import base64
from http.cookiejar import CookieJar
from urllib.parse import unquote_to_bytes
from urllib.request import Request

from requests.structures import CaseInsensitiveDict
from urllib3 import HTTPResponse

from feedmill import urls
from feedmill.http_client import errors
from feedmill.http_client.request_url import Origin, Target, target_of
from feedmill.http_client.time_budget import TimeBudget
from feedmill.rules.secrets import hide_secrets
from feedmill.rules.values import AccessTo
from feedmill.settings import MAX_REDIRECTS

_PERMANENT = frozenset({301, 308})


class RedirectChain:
    def __init__(self, url: str, headers: dict[str, str], access_to: AccessTo, budget: TimeBudget) -> None:
        self.access_to = access_to
        self.access = access_to(url)
        self._go_to(url)
        self.budget = budget
        self.redirects = 0
        self.visited: set[Origin] = set()
        """The origins that have redirected us."""
        self._first = self.target
        self._headers = headers
        self._login = urls.login_of(url.strip())
        self._cookies: CookieJar | None = None
        self._last_response: HTTPResponse | None = None
        self._moved_to: Target | None = None
        self._is_permanent = True

    @property
    def url(self) -> str:
        """Returns the current URL. Links are resolved against it, so no secret in it is hidden."""
        return self.target.url

    @property
    def moved_to(self) -> str | None:
        """Returns where permanent redirects led, unless they came back to the start, as after setting a cookie."""
        if self._moved_to and self._first.wire_url not in (self._moved_to.wire_url, self.target.wire_url):
            return self._moved_to.url if hide_secrets(self._moved_to.url) == self._moved_to.url else None
        return None

    def hide(self, text: str) -> str:
        return self.access.hide(text)

    def headers(self) -> dict[str, str]:
        headers = CaseInsensitiveDict({"User-Agent": _as_utf8(self.access.user_agent), **self._headers})
        if self._login and urls.keeps_login(str(self._first.origin), str(self.target.origin)):
            user, _, password = self._login.encode(errors="replace").partition(b":")
            headers["Authorization"] = "Basic " + base64.b64encode(unquote_to_bytes(user + b":" + password)).decode()
        headers.update((name, _as_utf8(value)) for name, value in self.access.headers)
        if self._cookies:
            request = Request(self.target.wire_url)
            self._cookies.add_cookie_header(request)
            if fresh := request.get_header("Cookie"):
                headers["Cookie"] = _merged_cookies(headers.get("Cookie", ""), fresh)
        return dict(headers)

    def note(self, response: HTTPResponse) -> None:
        """Keeps the response for `follow`, so that its cookies are parsed only if the chain goes on."""
        self._last_response = response

    def follow(self, location: str) -> None:
        response = self._last_response
        assert response is not None
        self.redirects += 1
        self.visited.add(self.target.origin)
        if self.redirects > MAX_REDIRECTS:
            raise errors.too_many_redirects(MAX_REDIRECTS)
        if "Set-Cookie" in response.headers:
            self._cookies = self._cookies or CookieJar()
            self._cookies.extract_cookies(response, Request(self.target.wire_url))  # type: ignore[arg-type]
        self._go_to(urls.resolve(self.target.wire_url, location))
        self._is_permanent &= response.status in _PERMANENT
        if self._is_permanent:
            self._moved_to = self.target

    def _go_to(self, url: str) -> None:
        try:
            self.target: Target = target_of(url)
        except errors.FetchError:
            raise errors.invalid_url(self.hide(url)) from None  # Before it is cut short, which could halve a secret.
        self.access = self.access_to(self.target.wire_url)


def _as_utf8(value: str) -> str:
    return value.strip().encode(errors="replace").decode("latin-1")


def _merged_cookies(given: str, fresh: str) -> str:
    """Joins two `Cookie` headers. As in a browser, a cookie that the site has just set replaces one of its name."""
    names = {pair.partition("=")[0] for pair in fresh.split("; ")}
    kept = [pair for pair in map(str.strip, given.split(";")) if pair and pair.partition("=")[0] not in names]
    return "; ".join([*kept, fresh])
