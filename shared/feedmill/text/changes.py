"""Tells an edit of a text from noise: a counter, a relative time or an advert. When in doubt, it is an edit."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from feedmill.text.similarity import SOFT_HYPHEN, keywords, share, words

_NUMBER = r"\d[\d.,]*+\s?k?"
_UNIT = r"(?:sec|min|h|da|d\b|m\b|s\b|week|month|year)\w*+"
_TICKING = re.compile(
    "|".join(
        [
            rf"\b(?:about )?(?:\d++|an?|one|a few)\s?{_UNIT} ago|\bjust now",
            r"\b(?:vor|il y a|hace|há) (?:\d++|eine[rm]|une?|una|uma?) "
            r"(?:se[ckg]|min|stund|heure|hora|tag|jour|d[ií]a)\w*+",
            r"\d++ \w++ (?:fa|geleden|назад|temu|önce|sedan|siden)\b",
            r"\d++\s?(?:秒|分钟?|分鐘|時間|小时|小時|日|天)前|\d++\w{1,2} 전",
            rf"(?:{_NUMBER}|\bno|\bone) (?:(?:kommentar|comentari|comentári|комментари|commentaire|commenti)\w*+"
            r"|(?:comment|reply|replie|response|view|like|upvote|reaction)s?\b|points by)",
            rf"\b(?:comments|kommentare|replies|views|likes|points|shares|score)\s?[:(]\s?{_NUMBER}",
            rf"\b(?:viewed|read|shared) {_NUMBER} times|\d++\s?(?:件のコメント|条评论|次阅读)",
            r"\b(?:updated|modified|generated|rendered)(?: at| on| in)?:? "
            r"\d[\d\-/.:, tz+]*+(?:[ap]m|utc|gmt|seconds)?$",
        ]
    ),
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+")
_ABOUT_THE_PAGE = re.compile(
    r"\b(?:posted|updated|published|edited|this (?:article|post|story|page)|so far|discussion|conversation)\b",
    re.IGNORECASE,
)
_LABEL_WORDS = 20
_ADVERT_LABEL = re.compile(
    r"\W*+(?:ad|advert|advertisement|sponsor|sponsored(?: \w+)?|promoted|anzeige|werbung|publicité|publicidad|related"
    r"|read (?:more|also|next)|trending)\W*?(?:[:–—]| - )|\W*+(?:sponsored|brought to you) by",
    re.IGNORECASE,
)
_CALL_TO_BUY = re.compile(
    r"\W*+(?:ad|advert\w*|sponsor\w*|buy|shop|try|save|get|order|sign up|subscribe|download|book|visit|discover)\b"
    r"|.*!$",
    re.IGNORECASE,
)
_SALES_TALK = re.compile(
    r"[!%$€£]|\]\(http|\b(?:ad|advert\w*|sponsor\w*|buy|shop|try|save|get|order|sign up|subscribe|offers?|deals?|sale"
    r"|discount|free|download|book|visit|discover)\b",
    re.IGNORECASE,
)
_ADVERT_CHARS = 300
_MOST_ON_TOPIC = 0.34
_REWORDED = 0.4
# Signatures and tracking codes in a link's address change by themselves.
_LINK_QUERY = re.compile(r"(\]\(http[^)\s?]*+)\?[^)\s]*+")
_NO_WORDS = re.compile(r"\]\(http[^)\s]*+|\d++")


def is_edited(old: str, new: str) -> bool:
    """Whether two versions of a text differ by more than noise."""
    if old == new:
        return False
    before, after = _lines(old), _lines(new)
    if len(before) != len(after):
        return " ".join(before) != " ".join(after)
    changed = [(was, now) for was, now in zip(before, after, strict=True) if was != now]
    topic = keywords(" ".join(set(before) & set(after))) if changed else set()
    return not all(topic and _is_another_advert(was, now, topic) for was, now in changed)


def changed_words(old: str, new: str) -> list[tuple[str, str, bool]]:
    """Splits two versions into pieces: the old words, the new words, and whether they are the same."""
    pieces = []
    for was, now, is_same in _differences(old.splitlines(keepends=True), new.splitlines(keepends=True)):
        pieces += [(was, now, True)] if is_same else _differences(_tokens(was), _tokens(now))
    return pieces


def _differences(old: Sequence[str], new: Sequence[str]) -> list[tuple[str, str, bool]]:
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [("".join(old[a:b]), "".join(new[c:d]), step == "equal") for step, a, b, c, d in steps]


def _tokens(text: str) -> list[str]:
    """Splits a text into words, and single characters of any other kind, Chinese and Japanese among them."""
    return re.findall(r"\d++(?:[.,]\d++)++|[^\W\u0e00-\u0eff\u3040-\u9fff]++|.", text, re.DOTALL)


def _lines(text: str) -> list[str]:
    """Returns a text's lines without their counters and times, and without the lines that call themselves adverts."""
    lines = (" ".join(line.split()) for line in _LINK_QUERY.sub(r"\1", text.replace(SOFT_HYPHEN, "")).splitlines())
    kept = (line for line in lines if len(line) > _ADVERT_CHARS or not _ADVERT_LABEL.match(line))
    steady = (" ".join(filter(None, map(_steady, _SENTENCE_END.split(line)))) for line in kept)
    return list(filter(None, steady))


def _steady(sentence: str) -> str:
    """Takes the counters and times out of a label. In a sentence of the article they are facts, and stay."""
    bare, count = _TICKING.subn("", sentence.rstrip("."))
    if not count:
        return sentence
    rest = re.findall(r"\w+", _ABOUT_THE_PAGE.sub("", bare))
    is_prose = sentence.endswith((".", "!", "?", "。")) and len(rest) > 1 and not _ABOUT_THE_PAGE.search(sentence)
    return sentence if is_prose or len(rest) > _LABEL_WORDS else " ".join(rest)


def _is_another_advert(old: str, new: str, topic: set[str]) -> bool:
    """Whether one short, off-topic sales pitch has replaced another. A new price or link is an edit."""
    was, now = set(words(old)), set(words(new))
    # News has prices, deals and orders too. A line that is only reworded is a correction, unless it urges us to buy.
    is_reworded = max(share(was, now), share(now, was)) > _REWORDED
    sign = _CALL_TO_BUY.match if is_reworded else _SALES_TALK.search
    return _NO_WORDS.sub("", old) != _NO_WORDS.sub("", new) and all(
        len(line) <= _ADVERT_CHARS and sign(line) and share(keywords(line), topic) < _MOST_ON_TOPIC
        for line in (old, new)
    )
