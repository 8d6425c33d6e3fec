"""Sends messages to people, through Apprise: a title, a link and an excerpt, all as inert text."""

import re
from collections.abc import Sequence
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
_MAX_FLOOD_CHARS = 20_000
_LAST_LINE_CHARS = 30
# Each service has its own markup and its own way to escape it, so what any would act on is swapped for a look-alike.
_LOOK_ALIKES = str.maketrans({"<": "‹", ">": "›", "`": "ˋ", "@": "＠", "*": "∗", "|": "∣", "~": "∼", "\\": "∖"})
_LINK_OR_HEADING = re.compile(r"\](?=[(\[:])|^(?=#)|&(?=#?\w{1,32};)")
_MENTION_IN_URL = re.compile(r"@(?=everyone|here|channel|all\b|room)", re.IGNORECASE)


def batch_size(waiting: int) -> int:
    return waiting if waiting > _MAX_SINGLES else 1


def notify(_: StatelessServices, destination: Destination, messages: Sequence[Message]) -> Refusal | None:
    """Sends one notification, with one entry's excerpt or with a list of several."""
    services = services_of(destination)
    if len(messages) == 1:
        entry = messages[0].entry
        excerpt = _inert(cut(entry["text"] or entry["summary"] or "", _EXCERPT_CHARS))
        title = _title(messages[0])
        body = "\n\n".join(filter(None, [_link(entry["url"]), excerpt])) or title
    else:
        title = f"{len(messages):,} entries for {_inert(destination.name)}"
        room = min(_MAX_FLOOD_CHARS, *(service.body_maxlen for service in services))
        body = _list(messages, room - len(title) - _LAST_LINE_CHARS)
    if services.notify(body, title, body_format="text", timeout=MAX_SECONDS):
        return None
    return Refusal("notify_failed", is_down=True)


def services_of(destination: Destination) -> "Apprise":
    """Loads the destination into Apprise. No error quotes the URL, which holds the service's token."""
    name = repr(destination.name)
    try:
        from apprise import Apprise, AppriseAsset
    except ImportError:
        message = f"destination {name} is no http(s) URL, so it needs Apprise: pip install 'feedmill[notify]'"
        raise BadInput(message, "invalid_config") from None
    services = Apprise(asset=AppriseAsset(http_redirects=False))
    if not services.add(destination.to):
        raise BadInput(
            f"`to` of destination {name} is neither an http(s) URL nor one that Apprise knows", "invalid_config"
        )
    return services


def _list(messages: Sequence[Message], room: int) -> str:
    shown: list[str] = []
    for message in messages:
        lines = f"{_title(message)}\n{_link(message.entry['url'])}".rstrip() + "\n\n"
        if len(lines) <= room:
            room -= len(lines)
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
