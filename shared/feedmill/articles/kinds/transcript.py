"""Turns an episode's transcript into paragraphs with speakers and without time codes."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from feedmill.articles.kinds.subtitles import has_cues, spoken_lines
from feedmill.articles.model import FeedHints, unsupported
from feedmill.articles.verdict import Draft, draft_of
from feedmill.model import Extractor, Failure, Reply
from feedmill.rules.values import PageRules
from feedmill.text.blocks import Box, read_blocks
from feedmill.text.plain import one_line, printable, run_on

_TIME = r"(?:\d{1,2}:)?\d{1,3}:\d\d(?:[.,]\d{1,3})?"
_NAME = r"(?![a-z])[^\W\d][\w.'’-]{0,30}(?: (?:(?![a-z])\w[\w.'’-]{0,30}|d[aei]|v[ao]n)){0,3}"
_SPEAKER = re.compile(rf"\s*(?:>> *|- )?({_NAME})(?: ?:(?=\s|$)|：)")
# "Ann: ", "[00:12] Ann: ", "Ann (00:12): ", "Ann  0:12" or a time alone. A time in a sentence is no code.
_OPENING = re.compile(
    rf"(?:[\[(]{_TIME}[\])][\s:–-]*|{_TIME}(?:$|\s+(?:[–-] )?(?=[^\W\da-z])))?"
    rf"(?:({_NAME})(?: *[\[(]{_TIME}[\])]:?| ?:? *{_TIME}:?$| ?:(?=\s|$)|：)\s*(?:[\[(]{_TIME}[\])])?)?"
)
_CODE_IN_TEXT = re.compile(rf" ?\[{_TIME}\]")
_SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’)]*$")
_JSON = re.compile(r'\s*+(?:\[\s*+)?\{\s*+["}]')
# Where each word is a segment, so is each comma.
_PUNCTUATION = re.compile(r"[,.!?;:%。，！？]+")
_PARAGRAPH_CHARS = 600
# For a machine's transcript, which may have no full stops.
_LONGEST_PARAGRAPH_CHARS = 1500

_Line = tuple[str, str]
"""Who speaks, if it says, and the words."""


def is_json(source: str) -> bool:
    return bool(_JSON.match(source))


def read_json_transcript(source: str, rules: PageRules) -> Draft | Failure:
    """Reads the podcast namespace's JSON, whose segments may be words or sentences."""
    try:
        data = json.loads(source, strict=False)
    except (ValueError, RecursionError):
        data = None
    segments = data.get("segments") if isinstance(data, dict) else data
    lines = [_segment(each) for each in segments if isinstance(each, dict)] if isinstance(segments, list) else []
    if not any(words for _, words in lines):
        return unsupported("application/json")
    return replace(draft_of(_paragraphs(lines), Extractor.TRANSCRIPT, rules.settings.text_format), may_be_short=True)


def read_transcript(source: str, _reply: Reply, _hints: FeedHints, rules: PageRules, *, is_html: bool = False) -> Draft:
    """Reads WebVTT, SRT, HTML or text. With cues or speakers it is surely a transcript, however short."""
    source = printable(source).strip()
    lines: list[_Line | None]
    if has_cues(source):
        lines = list(_cue_lines(source))
    elif is_html:
        lines = list(_written_lines(block.text for block in read_blocks(source) if not _is_boilerplate(block.box)))
    else:
        lines = list(_written_lines(re.split(r"\n\s*\n", source)))
    is_sure = has_cues(source) or any(line and line[0] for line in lines)
    return replace(draft_of(_paragraphs(lines), Extractor.TRANSCRIPT, rules.settings.text_format), may_be_short=is_sure)


def _is_boilerplate(box: Box) -> bool:
    return any(outer.tag in ("aside", "footer", "form", "header", "nav") for outer in box.outwards())


def _segment(segment: dict[str, object]) -> _Line:
    speaker, words = segment.get("speaker"), segment.get("body", segment.get("text"))
    name = f"Speaker {speaker}" if isinstance(speaker, int) else speaker if isinstance(speaker, str) else ""
    return one_line(name).rstrip(": "), str(words) if isinstance(words, str | int | float) else ""


def _cue_lines(source: str) -> Iterator[_Line]:
    for voice, words in spoken_lines(source):
        named = None if voice else _SPEAKER.match(words)
        yield (named[1], words[named.end() :]) if named else (voice, words)


def _written_lines(paragraphs: Iterable[str]) -> Iterator[_Line | None]:
    """Yields each line's speaker and words, and None after each paragraph."""
    for paragraph in paragraphs:
        yield from map(_spoken, paragraph.splitlines())
        yield None


def _spoken(line: str) -> _Line:
    line = one_line(line)
    opening = _OPENING.match(line)
    assert opening
    return opening[1] or "", _CODE_IN_TEXT.sub("", line[opening.end() :])


def _paragraphs(lines: Iterable[_Line | None]) -> Iterator[str]:
    """Joins lines into paragraphs.

    A new one starts with each speaker, and after a sentence when one speaks for long.
    """
    speaker = named = text = ""
    for line in lines:
        who, words = line[0] or speaker if line else speaker, one_line(line[1]) if line else ""
        is_long = len(text) > (_PARAGRAPH_CHARS if _SENTENCE_END.search(text[-5:]) else _LONGEST_PARAGRAPH_CHARS)
        if text and (line is None or who != speaker or is_long):
            yield text
            text = ""
        speaker = who
        if words and named != speaker:
            text, named = f"{speaker}: {words}", speaker
        elif words:
            text = text + words if _PUNCTUATION.fullmatch(words) else run_on(text, words)
    yield text
