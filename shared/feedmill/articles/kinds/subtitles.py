"""Reads the words in WebVTT and SRT. Real files bend both formats, so all that is not a time or a label is speech."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import pairwise
from typing import NamedTuple

from feedmill.text.plain import one_line

_TIME = r"[\w-]{1,5}(?:(?:[:.;]|, ?|: )-?\w{1,9}){1,4}"
_TIMING = re.compile(rf"\s*+\[?({_TIME})\s*+([-–—][-–— ]{{0,3}}(?:>|&gt;)|→)\s*+({_TIME})?\]?(.*)")
_SETTINGS = re.compile(r"(?:\s*+(?:[XY][12]|align|line|position|region|size|vertical|[ADLST](?=:\S)): ?\S*)*", re.I)
_NUMBER = re.compile(r"\s*#?(\d{1,9})\.?\s*")
_NO_SPEECH = re.compile(r"^[ \t]*\n(?:NOTE|STYLE|REGION|WEBVTT)(?![^ \t\n]).*(?:\n(?!.*-->).+)*", re.M)
_VOICE = re.compile(r"<v(?:\.[^\s>]*+)?\s++([^<>]{1,100})>")
_MARKUP = re.compile(r"</?(?:[bciuv]|font|lang|ruby|rt|\d)(?:[\d\s.:][^<>]*+)?>|\{\\[^{}]*+\}", re.IGNORECASE)
_WORD_TIME = re.compile(r"<\d+:\d")
_OPENING_CHARS = 500
_OPENING_LINES = 4
# A cue this short is not there to be read.
_BRIEF_SECONDS = 0.05
_MOST_ROLLING_LINES = 4
_LEAST_ROLLING_SHARE = 0.4
_LEAST_GROWING_CUES = 3


class _Cue(NamedTuple):
    lines: list[str]
    plain: list[str]
    """The lines without markup."""
    is_brief: bool


def has_cues(source: str) -> bool:
    """Whether it is WebVTT or SRT."""
    opening = source.lstrip()[:_OPENING_CHARS].partition("<")[0]
    lines = [line for line in opening.splitlines() if line.strip()][:_OPENING_LINES]
    return opening.startswith("WEBVTT") or any(_timing(line) and ":" in line for line in lines)


def spoken_lines(source: str) -> Iterator[tuple[str, str]]:
    """Yields each line's voice, if it names one, and its words. A line that rolling captions show again comes once."""
    cues = _fully_grown([cue for cue in _cues(source.replace("\ufeff", "")) if cue.lines])
    shown = [0, *(_still_shown(before, cue) for before, cue in pairwise(cues))]
    is_rolling = sum(map(bool, shown)) >= _LEAST_ROLLING_SHARE * (len(cues) - 1)
    for cue, old in zip(cues, shown, strict=False):
        for line in cue.lines[old if is_rolling else 0 :]:
            parts = ["", *_VOICE.split(line)]
            for voice, said in zip(parts[::2], parts[1::2], strict=True):
                yield one_line(unescape(voice)), _plain(said)


def _plain(line: str) -> str:
    return one_line(unescape(_MARKUP.sub("", line)))


def _timing(line: str) -> tuple[bool, str] | None:
    """Returns whether the cue is brief, and any words after its times. None if the line times no cue."""
    found = _TIMING.match(line)
    if not (found and re.search(r"\d|NaN", found[1])):
        return None
    start, arrow, end, rest = found.groups("")
    settings = _SETTINGS.match(rest)
    words = rest[settings.end() if settings else 0 :].strip()
    if words and not (arrow == "-->" and ":" in start):  # As in "1.5 -> 2.5 is a lot".
        return None
    return 0 < _seconds(end) - _seconds(start) < _BRIEF_SECONDS, words


def _seconds(time: str) -> float:
    parts = re.findall(r"\d+(?:[.,]\d+)?", time)
    return sum(float(part.replace(",", ".")) * 60.0**power for power, part in enumerate(reversed(parts)))


def _cues(source: str) -> Iterator[_Cue]:
    """Yields the lines between each time and the next, without the next cue's number or name."""
    is_vtt = source.startswith("WEBVTT")
    lines: list[str] = []
    is_brief, is_header, number = False, is_vtt, None
    for line in [*(_NO_SPEECH.sub("\n", source) if is_vtt else source).split("\n"), None]:
        timing = None if line is None else _timing(line)
        if line is not None and not timing:
            lines.append(line)
            continue
        number = _drop_label(lines, number, is_vtt, is_last=not timing)
        said = [] if is_header else [each for each in lines if each.strip()]
        yield _Cue(said, list(map(_plain, said)), is_brief)
        is_brief, words = timing or (False, "")
        lines, is_header = ["", words] if words else [""], False


def _drop_label(lines: list[str], number: int | None, is_vtt: bool, *, is_last: bool) -> int | None:
    """Removes the next cue's number or name from the end of this one's lines, and returns its number.

    `number` is this cue's. A number that is spoken neither follows an empty line nor counts on.
    """
    filled = [index for index, line in enumerate(lines) if line.strip()]
    if not filled:
        return number
    index = filled[-1]
    digits = _NUMBER.fullmatch(lines[index])
    is_above_time = index == len(lines) - 1 and not is_last
    stands_apart = not index or (index > 1 and not lines[index - 1].strip())
    is_next = digits and number is not None and int(digits[1]) == number + 1
    if digits:
        is_label = (is_above_time and (stands_apart or number is not None)) or (stands_apart and (is_next or not index))
    else:
        is_label = is_vtt and is_above_time and stands_apart
    if is_label:
        del lines[index]
    return int(digits[1]) if digits and is_label else number


def _fully_grown(cues: list[_Cue]) -> list[_Cue]:
    """Keeps only the last state of each line, if the captions grow word by word. A speaker may also start again."""
    grown = [cue for cue, after in pairwise(cues) if not _grows_into(cue, after)] + cues[-1:]
    return grown if len(cues) - len(grown) >= max(_LEAST_GROWING_CUES, _LEAST_ROLLING_SHARE * len(cues)) else cues


def _grows_into(cue: _Cue, after: _Cue) -> bool:
    old, new = cue.plain, after.plain
    is_longer = old[:-1] == new[:-1] and new[-1] != old[-1] and new[-1].startswith(old[-1])
    return is_longer and _VOICE.findall("".join(cue.lines)) == _VOICE.findall("".join(after.lines))


def _still_shown(before: _Cue, cue: _Cue) -> int:
    """Counts the cue's first lines that the one before ended with.

    A cue of old lines alone is a true repeat, unless it only holds them on the screen or marks their next word.
    """
    old, new = before.plain, cue.plain
    is_timed = any(map(_WORD_TIME.search, cue.lines))
    holds = cue.is_brief or len(new) < len(old) or "<u>" in cue.lines[-1]
    counts = range(min(len(old), len(new) - (is_timed or not holds), _MOST_ROLLING_LINES), 0, -1)
    return next((count for count in counts if old[-count:] == new[:count]), 0)
