"""The failures whose kind decides what happens next."""

from http import HTTPStatus

from feedmill.model import Extractor, Failure, Reply, Setback

_WALLS = {"login_wall": Setback.LOCKED, "not_found": Setback.ABSENT}
_STATUSES: dict[int, Setback] = {
    HTTPStatus.UNAUTHORIZED: Setback.LOCKED,
    HTTPStatus.PAYMENT_REQUIRED: Setback.LOCKED,
    HTTPStatus.NOT_FOUND: Setback.ABSENT,
    HTTPStatus.REQUEST_TIMEOUT: Setback.PASSING,
    HTTPStatus.TOO_EARLY: Setback.PASSING,
    HTTPStatus.TOO_MANY_REQUESTS: Setback.PASSING,
}
_MEDIA_TYPES = ("audio/", "image/", "video/")


def wrong_page(cause: str, extractor: Extractor = Extractor.NONE) -> Failure:
    """`cause` is a `walls.Cause`."""
    return Failure(f"wrong_page:{cause}", extractor, setback=_WALLS.get(cause))


def http_error(reply: Reply) -> Failure:
    setback = Setback.PASSING if reply.status >= HTTPStatus.INTERNAL_SERVER_ERROR else _STATUSES.get(reply.status)
    return Failure(f"http_error:{reply.status}", wait_until=reply.paused_until, setback=setback)


def unsupported(content_type: str) -> Failure:
    setback = Setback.MEDIA if content_type.startswith(_MEDIA_TYPES) else None
    return Failure(f"unsupported_content_type:{content_type}", setback=setback)
