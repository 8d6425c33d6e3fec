"""Sends a message as a POST, signed by the Standard Webhooks specification."""

import base64
import hmac
import json
import re
from collections.abc import Sequence

from feedmill import times
from feedmill.errors import BadInput
from feedmill.http_client.errors import FetchCause, FetchError
from feedmill.model import Message, Refusal, Source
from feedmill.rules.values import Destination
from feedmill.services import StatelessServices
from feedmill.urls import ascii_host, is_web_url
from feedmill.version import VERSION

MAX_SECONDS = 15.0
# By the specification, the receiver wants nothing more.
GONE = "http_error:410"

_SECRET_PREFIX = "whsec_"


def check(destination: Destination) -> None:
    if not is_web_url(destination.to):
        raise BadInput(f"`to` of destination {destination.name!r} is not a valid URL", "invalid_config")
    signing_key(destination)


def post(services: StatelessServices, destination: Destination, messages: Sequence[Message]) -> Refusal | None:
    (message,) = messages
    delivery, rules = message.delivery, services.rules
    data = dict(message.entry)
    why = {"matched": data.pop("matched")} if "matched" in data else {}  # `data` stays the entry's line from `export`.
    payload = {"type": delivery.type, "timestamp": times.stamp(delivery.created_at), "data": data, **why}
    body = json.dumps(payload, ensure_ascii=False).encode(errors="replace")
    sent_at = str(int(times.now().timestamp()))
    headers = {
        "Content-Type": "application/json",
        "User-Agent": f"feedmill/{VERSION}",
        "webhook-id": delivery.id,
        "webhook-timestamp": sent_at,
    }
    if key := signing_key(destination):
        signature = hmac.digest(key, f"{delivery.id}.{sent_at}.".encode() + body, "sha256")
        headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
    access = rules.access([Source(destination.to)])
    try:
        reply = services.client.post(destination.to, access, body, headers, min(rules.web.timeout, MAX_SECONDS))
    except FetchError as error:
        is_down = error.is_unreachable or error.cause is not FetchCause.NETWORK  # A message may crash its handler.
        return Refusal(_without_address(error, destination), is_down, is_slow=error.cause is FetchCause.TIMEOUT)
    if reply.is_success:
        return None
    code = f"http_error:{reply.status}"
    return Refusal(code, is_down=bool(reply.paused_until) or code == GONE, wait_until=reply.paused_until)


def _without_address(error: FetchError, destination: Destination) -> str:
    """Words an error without the receiver's URL or host, since either may be its password."""
    if error.cause is FetchCause.INVALID_URL:
        return "invalid_url"
    return re.sub(rf"(?<!\w){re.escape(ascii_host(destination.to))}(?!\w)", "the receiver", error.code)


def signing_key(destination: Destination) -> bytes:
    """Decodes the secret from base64, as the specification's libraries do. If it is not base64, it is the key."""
    secret = (destination.secret or "").strip()
    is_standard = secret.startswith(_SECRET_PREFIX)
    encoded = secret.removeprefix(_SECRET_PREFIX).rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if is_standard and not key:
        message = (
            f"the secret of destination {destination.name!r} starts with {_SECRET_PREFIX}, but the rest is not base64"
        )
        raise BadInput(message, "invalid_config")
    return key or secret.encode(errors="replace")
