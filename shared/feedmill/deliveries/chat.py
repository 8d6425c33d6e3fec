"""Sends messages to people, through Apprise: a title, a link and an excerpt, all as inert text."""

import json
import re
import threading
from bisect import bisect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING
from urllib.parse import quote

from feedmill.deliveries.webhook import MAX_SECONDS
from feedmill.errors import BadInput
from feedmill.model import DeliveryType, Message, Refusal
from feedmill.rules.values import Destination
from feedmill.services import StatelessServices
from feedmill.text.plain import cut, one_line
from feedmill.text.wording import NO_TITLE
from feedmill.urls import is_web_url

if TYPE_CHECKING:
    from apprise import Apprise

# More entries than this are a flood.
_MAX_SINGLES = 5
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
    """Sends one notification, with one entry's excerpt or with a list of several."""
    chats = services_of(destination)
    title, body = _worded(messages, destination, chats)
    results: list[object] = []
    # Apprise cannot break off a request, and its own timeout leaves a thread that keeps the process from ending.
    sender = threading.Thread(target=lambda: results.append(chats.notify(body, title, body_format="text")), daemon=True)
    sender.start()
    sender.join(min(services.rules.web.timeout, MAX_SECONDS))
    if sender.is_alive():
        return Refusal("timeout", is_down=True, is_slow=True)
    return None if any(results) else Refusal("notify_failed")


def _worded(messages: Sequence[Message], destination: Destination, chats: "Apprise") -> tuple[str, str]:
    """Returns a title and a body that fit each of the services, even one that counts bytes."""
    is_ntfy = any(chat.service_name == _NTFY for chat in chats)
    room = min(_NTFY_BYTES if is_ntfy else _MAX_BYTES, *(chat.body_maxlen for chat in chats)) - _SPARE_BYTES

    def size(text: str) -> int:
        return len(json.dumps(text) if is_ntfy else text.encode())

    title = _title(messages[0]) if len(messages) == 1 else f"{len(messages):,} entries for {_inert(destination.name)}"
    title = _fitted(title, min(room // 2, *(chat.title_maxlen or room for chat in chats)), lambda it: len(it.encode()))
    room -= size(title)
    if len(messages) > 1:
        return title, _list(messages, room, size)
    entry = messages[0].entry
    link = link if size(link := _link(entry["url"])) <= room else ""
    excerpt = _fitted(_inert(cut(entry["text"] or entry["summary"] or "", _EXCERPT_CHARS)), room - size(link), size)
    return title, "\n\n".join(filter(None, [link, excerpt])) or title


def _fitted(text: str, room: int, size: Callable[[str], int]) -> str:
    return cut(text, bisect(range(1, len(text) + 1), room, key=lambda chars: size(text[:chars])))


def services_of(destination: Destination) -> "Apprise":
    """Loads the destination into Apprise. No error quotes the URL, which holds the service's token."""
    name = repr(destination.name)
    try:
        from apprise import Apprise, AppriseAsset
    except ImportError:
        message = f"destination {name} is no http(s) URL, so it needs Apprise: pip install 'feedmill[notify]'"
        raise BadInput(message, "invalid_config") from None
    services = Apprise(asset=AppriseAsset(http_redirects=False, async_mode=False, service_timeout=0))
    if not services.add(destination.to):
        raise BadInput(
            f"`to` of destination {name} is neither an http(s) URL nor one that Apprise knows", "invalid_config"
        )
    return services


def _list(messages: Sequence[Message], room: int, size: Callable[[str], int]) -> str:
    shown: list[str] = []
    for message in messages:
        lines = f"{_title(message)}\n{_link(message.entry['url'])}".rstrip() + "\n\n"
        if size(lines) <= room:
            room -= size(lines)
            shown.append(lines)
    left = len(messages) - len(shown)
    return ("".join(shown) + (f"and {left:,} more" if left else "")).rstrip()


def _title(message: Message) -> str:
    title = _inert(cut(message.entry["title"], _TITLE_CHARS)) or NO_TITLE
    return f"Text taken back: {title}" if message.delivery.type is DeliveryType.RETRACTED else title


def _link(url: str) -> str:
    return _MENTION_IN_URL.sub("%40", quote(url, safe="/:?#@!$&+,;=%")) if is_web_url(url) else ""


def _inert(text: str) -> str:
    return _LINK_OR_HEADING.sub("\\g<0>\N{ZERO WIDTH SPACE}", one_line(text).translate(_LOOK_ALIKES))
