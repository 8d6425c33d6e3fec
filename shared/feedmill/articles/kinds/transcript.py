"""Turns an episode's transcript into paragraphs with speakers and without time codes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from html import unescape

from feedmill.articles.model import FeedHints
from feedmill.articles.verdict import Draft, draft_of
from feedmill.model import Extractor, Reply
from feedmill.rules.values import PageRules
from feedmill.text.blocks import Box, read_blocks
from feedmill.text.plain import one_line, printable, run_on

_TIME = r"(?:\d{1,2}:)?\d{1,3}:\d\d(?:[.,]\d{1,3})?"
_CUES = re.compile(rf"\s*+(?:WEBVTT\b|(?:\d++\s*\n)?{_TIME} *--> *{_TIME})")
_SRT_COMMA = re.compile(r"(?<=\d:\d\d),(?=\d{1,3}\s*(?:-->|$))", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[^\s>]*+)?\s++([^<>]{1,100})>")
_CUE_MARKUP = re.compile(r"</?(?:[bciuv]|font|lang|ruby|rt|\d)(?:[\d\s.:][^<>]*+)?>|\{\\[^{}]*+\}")
_NAME = r"(?![a-z])[^\W\d][\w.'’-]{0,30}(?: (?:(?![a-z])\w[\w.'’-]{0,30}|d[aei]|v[ao]n)){0,3}"
_SPEAKER = re.compile(rf"\s*(?:>> *|- )?({_NAME})(?: ?:(?=\s|$)|：)")
# "Ann: ", "[00:12] Ann: ", "Ann (00:12): ", "Ann  0:12" or a time alone. A time in a sentence is no code.
_OPENING = re.compile(
    rf"(?:[\[(]{_TIME}[\])][\s:–-]*|{_TIME}(?:$|\s+(?:[–-] )?(?=[^\W\da-z])))?"
    rf"(?:({_NAME})(?: *[\[(]{_TIME}[\])]:?| ?:? *{_TIME}:?$| ?:(?=\s|$)|：)\s*(?:[\[(]{_TIME}[\])])?)?"
)
_CODE_IN_TEXT = re.compile(rf" ?\[{_TIME}\]")
_SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’)]*$")
_PARAGRAPH_CHARS = 600
# For a machine's transcript, which may have no full stops.
_LONGEST_PARAGRAPH_CHARS = 1500

_Line = tuple[str, str]
"""Who speaks, if it says, and the words."""


def has_cues(opening: str) -> bool:
    """Whether it is WebVTT or SRT."""
    return bool(_CUES.match(opening))


def read_transcript(source: str, _reply: Reply, _hints: FeedHints, rules: PageRules, *, is_html: bool = False) -> Draft:
    """Reads WebVTT, SRT, HTML or text. With cues or speakers it is surely a transcript, however short."""
    source = printable(source).strip()
    if has_cues(source):
        lines = list(_cue_lines(source))
    elif is_html:
        lines = list(_written_lines(block.text for block in read_blocks(source) if not _is_boilerplate(block.box)))
    else:
        lines = list(_written_lines(re.split(r"\n\s*\n", source)))
    is_sure = has_cues(source) or any(line and line[0] for line in lines)
    return replace(draft_of(_paragraphs(lines), Extractor.TRANSCRIPT, rules.settings.text_format), may_be_short=is_sure)


def _is_boilerplate(box: Box | None) -> bool:
    while box and box.tag not in ("aside", "footer", "form", "header", "nav"):
        box = box.parent
    return box is not None


def _cue_lines(source: str) -> Iterator[_Line | None]:
    import webvtt

    # SRT is WebVTT but for its commas and its header, and the reader of WebVTT passes over a broken cue.
    cues = "WEBVTT\n\n" + _SRT_COMMA.sub(".", source)
    before: list[str] = []
    for cue in webvtt.from_string(cues).captions:
        rolled = before[-1:] == cue.lines[:1] and len(cue.lines) > 1  # Live captions show each line twice.
        for line in cue.lines[rolled:]:
            parts = ["", *_VOICE.split(line)]
            for voice, said in zip(parts[::2], parts[1::2], strict=True):
                words = unescape(_CUE_MARKUP.sub("", said))
                named = None if voice else _SPEAKER.match(words)
                yield (named[1], words[named.end() :]) if named else (unescape(voice).strip(), words)
        before = cue.lines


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
            text = run_on(text, words)
    yield text
