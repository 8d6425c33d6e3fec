"""Decides who gets in, before any route sees the request, and sets the headers that keep a page inert."""

import base64
import hashlib
import hmac
import ipaddress
import logging
import time
import traceback
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from feedmill.rules.secrets import safe_message
from feedmill.server.templating import STYLES, failure, is_for_programs
from feedmill.settings import MAX_LIST_BYTES
from feedmill.urls import host_of

_MAX_BODY_BYTES = MAX_LIST_BYTES + 100_000
_COOKIE_SECONDS = 30 * 24 * 3600
# A refusal carries its styles within it, since the style sheet needs a token too.
_STYLES_HASH = base64.b64encode(hashlib.sha256(STYLES.encode()).digest()).decode()
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' 'sha256-{_STYLES_HASH}'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",  # Under `no-referrer`, our own forms would name no origin.
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


@dataclass(frozen=True)
class TokenGate:
    """Wraps the app. A request that passes has `state.is_owner`, and no token in its query."""

    app: ASGIApp
    owner_token: str
    read_token: str
    is_on_loopback: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        sent = Request(scope).query_params
        query = urlencode([pair for pair in sent.multi_items() if pair[0] != "token"])
        method = scope["method"].replace("HEAD", "GET")  # The HTTP server leaves out the body.
        scope = {**scope, "query_string": query.encode(), "method": method, "state": {"began_at": time.monotonic()}}
        try:
            await (self._own_answer(Request(scope), sent.get("token")) or self.app)(scope, receive, send_with_headers)
        except Exception:
            logging.getLogger("feedmill").error(safe_message(f"A bug in feedmill\n{traceback.format_exc()}"))

    def _own_answer(self, request: Request, in_query: str | None) -> Response | None:
        """Refuses the request, trades its token for a cookie, or returns None to let it in."""
        host = request.headers.get("host", "")
        if self.is_on_loopback and not is_loopback(host_of(f"//{host}")):
            return failure(request, 403, "The Host header names another site. A proxy must send this server's own.")
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if in_query is None and scheme.lower() == "bearer" else in_query
        cookie = f"feedmill-{request.scope['server'][1]}"  # A host's ports share their cookies.
        token = self._token(given, request.cookies.get(cookie, ""), host)
        if token is None:
            refusal = failure(request, 401, "This needs a valid token, as `Authorization: Bearer` or as `?token=`.")
            refusal.headers["WWW-Authenticate"] = "Bearer"
            return refusal
        request.state.is_owner = token == self.owner_token
        if in_query is not None and request.method == "GET" and not is_for_programs(request):
            path, query = quote(request.scope["path"].lstrip("/")), request.scope["query_string"].decode()
            trade = RedirectResponse(f"/{path}?{query}".removesuffix("?"), 303)
            is_tls = request.scope["scheme"] == "https"
            trade.set_cookie(cookie, _session(token, host), _COOKIE_SECONDS, secure=is_tls, httponly=True)
            return trade
        if request.method != "GET" or request.scope["path"].startswith("/mend"):  # Mend requests the page.
            return _refused_change(request, by_cookie=given is None)
        return None

    def _token(self, given: str | None, session: str, host: str) -> str | None:
        for token in filter(None, [self.owner_token, self.read_token]):
            shown, wanted = (session, _session(token, host)) if given is None else (given.strip(), token)
            # A `+` that is pasted into a URL arrives as a space.
            if hmac.compare_digest(*(each.replace(" ", "+").encode(errors="replace") for each in (shown, wanted))):
                return token
        return None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _session(token: str, host: str) -> str:
    """Returns a cookie's value, which does not give away the token and is good under one name of the server."""
    return hmac.new(token.encode(errors="replace"), host.encode(), "sha256").hexdigest()


def _refused_change(request: Request, *, by_cookie: bool) -> Response | None:
    headers = request.headers
    if not request.state.is_owner:
        return failure(request, 403, "Your link is for reading. Only the owner's link can do this.")
    if site := headers.get("sec-fetch-site"):
        is_ours = site in ("same-origin", "none")
    elif origin := headers.get("origin"):
        is_ours = origin.partition("://")[2] == headers.get("host")
    else:  # Browsers name the origin of every POST, so this is a program, or a link.
        is_ours = request.method == "GET" or not by_cookie
    if not is_ours:
        return failure(request, 403, "This came from another site's page, so nothing was done. Start from feedmill's.")
    if "transfer-encoding" in headers:
        return failure(request, 411, "A request with a body needs a Content-Length.")
    if int(headers.get("content-length", 0)) > _MAX_BODY_BYTES:
        return failure(request, 413, f"A list may have {MAX_LIST_BYTES:,} bytes. Split it.")
    return None
