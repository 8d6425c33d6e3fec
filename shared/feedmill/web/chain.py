"""One request on its way through redirects: where it is, and what it may take along."""

import base64
from http.cookiejar import CookieJar
from urllib.parse import unquote_to_bytes
from urllib.request import Request

from urllib3 import HTTPResponse

from feedmill import urls
from feedmill.rules.values import Access, AccessTo
from feedmill.settings import MAX_REDIRECTS
from feedmill.web import errors
from feedmill.web.budget import Budget
from feedmill.web.target import Origin, Target, target_of

_PERMANENT = frozenset({301, 308})


class Chain:
    def __init__(self, url: str, headers: dict[str, str], access_to: AccessTo, budget: Budget) -> None:
        self.target = self._first = target_of(url)
        self.access_to = access_to
        self.budget = budget
        self.redirects = 0
        self.visited: set[Origin] = set()
        """The origins that have redirected us."""
        self._headers = headers
        self._login = urls.login_of(url.strip())
        self._cookies: CookieJar | None = None
        self._moved_to: Target | None = None
        self._is_permanent = True

    @property
    def access(self) -> Access:
        return self.access_to(self.target.wire_url)

    @property
    def moved_to(self) -> str | None:
        """A chain that comes back to its start, as after setting a cookie, has moved nothing."""
        if self._moved_to and self._first.wire_url not in (self._moved_to.wire_url, self.target.wire_url):
            return self._moved_to.url
        return None

    def headers(self) -> dict[str, str]:
        headers = {
            "User-Agent": self.access.user_agent.strip().encode().decode("latin-1"),
            **self._headers,
        }  # As UTF-8.
        if self._login and urls.keeps_login(str(self._first.origin), str(self.target.origin)):
            user, _, password = self._login.encode(errors="replace").partition(b":")
            headers["Authorization"] = "Basic " + base64.b64encode(unquote_to_bytes(user + b":" + password)).decode()
        if self._cookies:
            request = Request(self.target.wire_url)
            self._cookies.add_cookie_header(request)
            headers.update(request.unredirected_hdrs)
        return headers

    def follow(self, response: HTTPResponse, location: str) -> None:
        self.redirects += 1
        self.visited.add(self.target.origin)
        if self.redirects > MAX_REDIRECTS:
            raise errors.too_many_redirects(MAX_REDIRECTS)
        if "Set-Cookie" in response.headers:
            self._cookies = self._cookies or CookieJar()
            self._cookies.extract_cookies(response, Request(self.target.wire_url))  # type: ignore[arg-type]
        self.target = target_of(urls.resolve(self.target.wire_url, location))
        self._is_permanent &= response.status in _PERMANENT
        if self._is_permanent:
            self._moved_to = self.target
