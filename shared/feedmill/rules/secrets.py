"""Tells secrets from ordinary words, and hides them. All output goes through `hide_secrets`.

A config's secret becomes `${NAME}`. A key in a subscription's URL becomes a tag, such as `hidden-3fa2b1`.
Requests are always made from the unhidden values.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache, lru_cache, partial
from html.entities import html5
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import unquote

from feedmill.errors import BadInput
from feedmill.urls import hide_logins, login_of

if TYPE_CHECKING:
    from feedmill.model import Feed, Source

T = TypeVar("T")

_KEY_NAME = re.compile(
    r"(?!.*(page|next|continuation).?token).*(token|secret|passw(or)?d|passphrase|passcode)"
    r"|(.*[_.-])?(auth|authorization|pass|pwd?|jwt|sig|signature)"
    r"|(.*(api|access|app|auth|client|feed|licen[sc]e|member|pass|private|rss|secret|subscription|user).?)?key",
    re.IGNORECASE,
)
_SESSION_NAME = re.compile(r".*(sess(ion)?.?(id)?|sid)|bearer|basic", re.IGNORECASE)
# In a message, the punctuation after a URL is no part of it.
_PARAMETER = re.compile(r"""(?<=[?&;])([\w.-]{1,60})=([^&#\s"<>]*[^&#\s"<>'`.,:;)\]])""")
_PAIR = re.compile(r'(?:([^\s;&,="]+)=(?=[^=;\s])|(?i:(bearer|basic|token)) +)?"?([^\s;&,]*[^\s;&,"])')
_TAG = re.compile(r"hidden-[0-9a-f]{6}")
_ALPHANUMERIC = re.compile(r"[A-Za-z0-9]+")
_WORD = re.compile(r"[^\W\d_][^\W\d_A-Z]{,14}|\d{,10}")
_ADDRESS = re.compile(r"(https?://)?([a-z0-9-]{1,24}\.)+([a-z]{2,12}|\d{1,3})(:\d+)?(/\S*)?|/[a-z0-9/._-]*")
_LETTER_BESIDE_DIGIT = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z][a-z]?[A-Z\d])")
_NO_WORD = re.compile(r"\d{14}|\S{26}|(?i:[b-dfgj-np-tv-xz]{7})|(?=[A-Za-z\d]{12})[A-Za-z]+(\d{5}|\d+[A-Za-z])")
_LEAST_CHARS = 8
_LEAST_CHARS_BY_NAME = 6
_UNGUESSABLE_CHARS = 16
_SLOW_HASH_ROUNDS = 50_000


class Secret(NamedTuple):
    value: str
    mask: str
    label: str = ""
    """If the value could be an ordinary word, it is hidden only after this, such as `password=`."""


# They are kept for the whole process, so that no log line or error needs a config at hand to be safe.
_of_configs: dict[tuple[str, str], Secret] = {}


def remember(secrets: Iterable[Secret]) -> None:
    _of_configs.update({(each.value, each.label): each for each in secrets})


def hide_secrets(value: T, feeds: "Iterable[Feed | Source]" = ()) -> T:
    """Hides the secrets of these feeds, and of every config read so far, in plain or escaped form.

    `value` is a string, or any dataclass, mapping, list or tuple that holds strings.
    """
    hidden: T = _hidden(value, secrets) if (secrets := _all_secrets(feeds)) else value
    return hidden


def unescape_masks(value: T, feeds: "Iterable[Feed | Source]") -> T:
    """Writes masks plainly again, where reading a page that held them has escaped them."""
    plain: T = _hidden(value, [Secret(each.mask, each.mask) for each in _all_secrets(feeds)])
    return plain


def blank_secrets(text: str, feeds: "Iterable[Feed | Source]", mark: str) -> str:
    """Takes the secrets' letters and digits out of a text, so that `fill_blanks` can give it back exactly.

    `mark` is in each blank. It must be random, or a page could hold a blank, and have us send it a secret.
    """

    def blanked(secret: Secret, found: re.Match[str]) -> str:
        done, rest = found[1], found[0].removeprefix(found[1])
        for blank, part in _blanks(secret, mark):
            before, _, rest = rest.partition(part)
            done += before + blank
        return done + rest

    for secret in _all_secrets(feeds):
        if _plain_part(secret.value) in text:
            text = _pattern(secret).sub(partial(blanked, secret), text)
    return text


def fill_blanks(text: str, feeds: "Iterable[Feed | Source]", mark: str) -> str:
    """Undoes `blank_secrets`. Raises `KeyError` if a secret is no longer known."""
    if mark not in text:
        return text
    parts = dict(pair for secret in _all_secrets(feeds) for pair in _blanks(secret, mark))
    return re.sub(rf"<{mark} [^>]*>", lambda found: parts[found[0]], text)


def safe_message(text: str) -> str:
    """Hides secrets in an error or a log line, where any URL may be a subscription's."""
    return hide_secrets(hide_keys(hide_logins(text)))


def hide_keys(url: str) -> str:
    """Hides the value of each parameter that is named as a key, a token or a password."""
    return _PARAMETER.sub(lambda found: f"{found[1]}={_tag(found[2])}" if _is_key(found) else found[0], url)


def without_keys(url: str) -> str:
    """Drops each parameter that holds a secret."""
    address, _, query = url.partition("?")
    kept = [pair for pair in query.split("&") if safe_message(f"?{pair}") == f"?{pair}"]
    return url if kept == query.split("&") else f"{address}?{'&'.join(kept)}".removesuffix("?")


def key_tags(url: str) -> list[str]:
    """Returns the tags of the keys that are hidden in a URL."""
    return [found[2] for found in _PARAMETER.finditer(url) if _TAG.fullmatch(found[2])]


def with_echoes(feed: "Feed", said: object) -> "Feed":
    """Notes in a feed which of the config's secrets it has repeated, so that they stay hidden without the config."""
    unnoted = [secret for secret in _of_configs.copy().values() if secret not in feed.echoed]
    text = repr(said) if unnoted else ""
    return replace(feed, echoed=(*feed.echoed, *(each for each in unnoted if _hidden(text, [each]) != text)))


def refuse_hidden_key(url: str) -> str:
    """Refuses a feed's URL that was copied from our output, since its site would get a tag for a key."""
    if key_tags(url):
        raise BadInput(f"feed-urls-malformed: the key in {safe_message(url)} is hidden; give the URL with its real key")
    return url


def secrets_in(name: str, text: str, mask: str) -> Iterator[Secret]:
    """Finds the secrets in the value of a header or a setting. Of a cookie's values, only some are."""
    for found in _PAIR.finditer(text):
        label = f"{found[1]}=" if found[1] else f"{found[2]} " if found[2] else ""
        is_last_word = not found[1] and found.end() == len(text)
        its_name = found[1] or found[2] or ("session" if name.lower() == "cookie" and found[0] == text else name)
        is_named = bool(_KEY_NAME.fullmatch(its_name) or _SESSION_NAME.fullmatch(its_name))
        is_certain = is_last_word and name.lower() == "authorization"
        if len(found[3]) >= _LEAST_CHARS_BY_NAME:  # A link may well have `auth=1` or `sid=12` too.
            yield from _forms(found[3], mask, label, is_named=is_named, is_certain=is_certain)


def secrets_in_url(url: str, mask: str) -> Iterator[Secret]:
    """Finds the secrets in a destination's URL: its password, its keys, and the random parts of its path."""
    yield from _forms(login_of(url).partition(":")[2], mask, "", is_named=True)
    yield from secrets_in("", re.sub(r"[/?#@]", " ", url.partition("://")[2].partition("/")[2]), mask)


def _forms(value: str, mask: str, label: str, *, is_named: bool, is_certain: bool = False) -> Iterator[Secret]:
    for form in {value, unquote(value), value.rstrip("=")} - {""}:
        # A plain `key` is as often a topic's as a credential.
        is_no_word = is_named and label.lower() != "key=" and not _WORD.fullmatch(form)
        if len(form) >= _LEAST_CHARS and (is_certain or is_no_word or _looks_random(unquote(form))):
            yield Secret(form, mask)
        elif is_named and label:
            yield Secret(form, mask, label)


def _looks_random(value: str) -> bool:
    if _ADDRESS.fullmatch(value):
        return any(len(part) >= _UNGUESSABLE_CHARS and _looks_random(part) for part in _ALPHANUMERIC.findall(value))
    has_both_cases = value not in (value.lower(), value.upper())
    return len(_LETTER_BESIDE_DIGIT.findall(value)) + has_both_cases > 2 or bool(_NO_WORD.search(value))


def _is_key(parameter: re.Match[str]) -> bool:
    name, value = parameter.groups()
    is_named = _KEY_NAME.fullmatch(name) or (name.lower().endswith("key") and _looks_random(value))
    return bool(is_named) and not (_TAG.fullmatch(value) or value.startswith("${"))


@lru_cache(maxsize=4096)
def _tag(key: str) -> str:
    rounds = 1 if len(key) >= _UNGUESSABLE_CHARS else _SLOW_HASH_ROUNDS  # Or the tag would help to guess a password.
    return "hidden-" + hashlib.pbkdf2_hmac("sha256", key.encode(errors="replace"), b"feedmill", rounds).hex()[:6]


def _all_secrets(feeds: "Iterable[Feed | Source]") -> list[Secret]:
    """Lists the longest first, since one may hold another."""
    secrets = [*(secret for feed in feeds for secret in _of_feed(feed)), *_of_configs.copy().values()]
    return sorted(secrets, key=lambda each: -len(each.value))


def _blanks(secret: Secret, mark: str) -> list[tuple[str, str]]:
    return [(f"<{mark} {_tag(secret.value)} {n}>", part) for n, part in enumerate(_ALPHANUMERIC.findall(secret.value))]


def _of_feed(feed: "Feed | Source") -> Iterator[Secret]:
    for url in (feed.url, getattr(feed, "moved_to", None) or ""):
        for found in filter(_is_key, _PARAMETER.finditer(url)):
            yield from _forms(found[2], _tag(found[2]), f"{found[1]}=", is_named=True)
    if password := getattr(feed, "login", "").partition(":")[2]:
        yield from _forms(password, "hidden", "", is_named=True)
    yield from (Secret(*each) for each in getattr(feed, "echoed", ()))


def _hidden(value: Any, secrets: list[Secret]) -> Any:
    if isinstance(value, str):
        for secret in secrets:
            if _plain_part(secret.value) in value:  # Spares us compiling a pattern for each secret.
                hidden = _pattern(secret).sub(r"\1" + secret.mask.replace("\\", r"\\"), value)
                value = value if hidden == value else hidden  # An enum stays one.
        return value
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{each.name: _hidden(getattr(value, each.name), secrets) for each in fields(value)})
    if isinstance(value, Mapping):
        return {_hidden(name, secrets): _hidden(each, secrets) for name, each in value.items()}
    return type(value)(_hidden(each, secrets) for each in value) if type(value) in (list, tuple) else value


@cache
def _plain_part(value: str) -> str:
    """Returns the longest part that no encoding changes."""
    return str(max(_ALPHANUMERIC.findall(value), key=len, default=""))


@cache
def _pattern(secret: Secret) -> re.Pattern[str]:
    label, value = ("".join(map(_in_any_encoding, text)) for text in (secret.label, secret.value))
    return re.compile(rf"((?:(?<!\w)|(?<=%\w\w)){label}){value}(?![\w-])" if label else f"(){value}")


@cache
def _in_any_encoding(char: str) -> str:
    """Returns a pattern for the character: plain, or escaped for a URL, for HTML, for JSON or for markdown."""
    if _ALPHANUMERIC.fullmatch(char):
        return char
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in char.encode(errors="replace"))
    entities = [f"#0*{ord(char)};", f"#x0*{ord(char):x};", *(name for name, it in html5.items() if it == char)]
    escaped = rf"{percent}|\\u{ord(char):04x}|\\?&(?:amp;)?(?:{'|'.join(sorted(entities, key=len, reverse=True))})"
    return rf"(?:(?i:{escaped})|\\?{re.escape(char)}{'|[+]|%2[Bb]' * (char == ' ')})"
