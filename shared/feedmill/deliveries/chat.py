"""Sends messages to people, through Apprise: a title, a link and an excerpt, all as inert text."""

import json
import re
import threading
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import quote

from feedmill.deliveries.webhook import MAX_SECONDS
from feedmill.errors import BadInput
from feedmill.model import DeliveryType, Json, Message, Refusal
from feedmill.rules.values import Destination
from feedmill.services import StatelessServices
from feedmill.text.humanize import shown_title
from feedmill.text.plain import cut, one_line
from feedmill.urls import is_web_url

if TYPE_CHECKING:
    from apprise import Apprise

# More entries than this are a flood, which is sent as at most so many lists.
_MAX_SINGLES = 5
_PREFIXES = {DeliveryType.RETRACTED: "Text taken back: ", DeliveryType.UPDATED: "Corrected: "}
_TITLE_CHARS = 200
_EXCERPT_CHARS = 400
_MAX_BYTES = 20_000
# For what a service puts around the title, and for the last line of a list.
_SPARE_BYTES = 30
# ntfy takes 4,096 bytes of message, whatever Apprise says. It also limits the JSON around them, so escapes count.
_NTFY, _NTFY_BYTES = "ntfy", 4000
# Each service has its own markup and its own way to escape it, so what any would act on is swapped for a look-alike.
_LOOK_ALIKES = str.maketrans("<>`@*|~\\_", "‹›ˋ＠∗∣∼∖ˍ")
_LINK_OR_HEADING = re.compile(r"\](?=[(\[:])|^(?=[-#])|&(?=#?\w{1,32};)")
_MENTION_IN_URL = re.compile(r"@(?=everyone|here|channel|all\b|room)", re.IGNORECASE)


def batch_size(waiting: int) -> int:
    return waiting if waiting > _MAX_SINGLES else 1


def notify(services: StatelessServices, destination: Destination, messages: Sequence[Message]) -> Refusal | None:
    """Sends one entry's excerpt, or lists several entries in as few notifications as will hold them."""
    chats, accepted = services_of(destination), frozenset[str]()
    for title, body, told in _notifications(messages, destination, chats):
        if refusal := _send(chats, title, body, min(services.rules.web.timeout, MAX_SECONDS)):
            return replace(refusal, accepted=accepted)
        accepted |= {message.delivery.id for message in told}
    return None


def _send(chats: "Apprise", title: str, body: str, seconds: float) -> Refusal | None:
    results: list[object] = []
    # Apprise cannot break off a request, and its own timeout leaves a thread that keeps the process from ending.
    sender = threading.Thread(target=lambda: results.append(chats.notify(body, title, body_format="text")), daemon=True)
    sender.start()
    sender.join(seconds)
    if sender.is_alive():
        return Refusal("timeout", is_down=True, is_slow=True)
    return None if any(results) else Refusal("notify_failed")


def _notifications(
    messages: Sequence[Message], destination: Destination, chats: "Apprise"
) -> Iterator[tuple[str, str, Sequence[Message]]]:
    """Yields titles and bodies that fit each service, even one that counts bytes, with the messages that they tell."""
    is_ntfy = any(chat.service_name == _NTFY for chat in chats)
    room = min(_NTFY_BYTES if is_ntfy else _MAX_BYTES, *(chat.body_maxlen for chat in chats)) - _SPARE_BYTES

    def size(text: str) -> int:
        return len(json.dumps(text) if is_ntfy else text.encode())

    title = _title(messages[0]) if len(messages) == 1 else f"{len(messages):,} entries for {_inert(destination.name)}"
    title = _fitted(title, min(room // 2, *(chat.title_maxlen or room for chat in chats)), lambda it: len(it.encode()))
    room -= size(title)
    if len(messages) > 1:
        for body, told in _lists(messages, room, size):
            yield title, body, told
        return
    entry = messages[0].entry
    link = link if size(link := _link(entry["url"])) <= room else ""
    excerpt = _fitted(_excerpt(entry), room - size(link), size)
    yield title, "\n\n".join(filter(None, [link, excerpt])) or title, messages


def _excerpt(entry: Json) -> str:
    """Returns the opening of the text. An alert says which words matched, and quotes where they stand."""
    matched = entry.get("matched") or {"terms": [], "snippet": None}
    terms = ", ".join(f"“{term['words']}” in the {' and '.join(term['in'])}" for term in matched["terms"])
    parts = [terms and f"Matched {terms}.", matched["snippet"] or entry["text"] or entry["summary"]]
    return "\n".join(_inert(cut(part, _EXCERPT_CHARS)) for part in parts if part)


def _fitted(text: str, room: int, size: Callable[[str], int]) -> str:
    return cut(text, bisect(range(1, len(text) + 1), room, key=lambda chars: size(text[:chars])))


def services_of(destination: Destination) -> "Apprise":
    """Loads the destination into Apprise. No error quotes the URL, which holds the service's token."""
    name = repr(destination.name)
    try:
        from apprise import Apprise, AppriseAsset
    except ImportError:
        message = (
            f"destination {name} is no http(s) URL, so it needs feedmill[notify]: pip install '.[notify]' in a clone"
        )
        raise BadInput(message, "invalid_config") from None
    services = Apprise(asset=AppriseAsset(http_redirects=False, async_mode=False, service_timeout=0))
    if not services.add(destination.to):
        raise BadInput(
            f"`to` of destination {name} is neither an http(s) URL nor one that Apprise knows", "invalid_config"
        )
    return services


def _lists(messages: Sequence[Message], room: int, size: Callable[[str], int]) -> Iterator[tuple[str, list[Message]]]:
    """Yields lists of titles and links. The last that is allowed counts the entries for which it has no room."""
    body, told, number = "", list[Message](), 1
    for index, message in enumerate(messages):
        title, link = _title(message), _link(message.entry["url"])
        link = f"\n{link}" if link and size(link) < room else ""
        lines = f"{_fitted(title, room - size(link), size)}{link}\n\n"
        if told and size(body + lines) > room:
            if number == _MAX_SINGLES:
                yield f"{body}and {len(messages) - index:,} more", [*told, *messages[index:]]
                return
            yield body.rstrip(), told
            body, told, number = "", [], number + 1
        body, told = body + lines, [*told, message]
    yield body.rstrip(), told


def _title(message: Message) -> str:
    title = _inert(cut(shown_title(message.entry["title"], message.entry["url"]), _TITLE_CHARS))
    return _PREFIXES.get(message.delivery.type, "") + title


def _link(url: str) -> str:
    return _MENTION_IN_URL.sub("%40", quote(url, safe="/:?#@!$&+,;=%")) if is_web_url(url) else ""


def _inert(text: str) -> str:
    return _LINK_OR_HEADING.sub("\\g<0>\N{ZERO WIDTH SPACE}", one_line(text).translate(_LOOK_ALIKES))
