import json
import re
from itertools import pairwise

import pytest

from feedmill.articles.read import read_transcript_reply
from feedmill.model import Failure, Reply
from feedmill.rules.values import PageRules
from feedmill.settings import TextSettings

TALK = "Ann Reed: Welcome back. We sail at 10:30 & not before.\n\nBo: Thanks, Ann."
VTT = """WEBVTT - episode 4

NOTE not for listeners

intro
00:01.000 --> 00:03.000 align:start
<v Ann Reed>Welcome <i>back</i>.

00:03.000 --> 00:05.000
<v.loud Ann Reed>We sail at 10:30
&amp; <00:04.000>not before.</v>

00:05.000 --> 00:06.000
<v Bo>Thanks, Ann.
"""
SRT = """1
00:00:01,000 --> 00:00:03,000
Ann Reed: Welcome <i>back</i>.

2
00:00:03,000 --> 00:00:05,000
We sail at 10:30
& not before.

3
00:00:05,000 --> 00:00:06,000
Bo: Thanks, Ann.
"""
HTML = """<html><body><nav>Home</nav><cite>Ann Reed:</cite><time>0:01</time>
<p>Welcome back. We sail at 10:30 &amp; not before.</p><cite>Bo:</cite> <time>0:05</time><p>Thanks, Ann.</p>"""
STAMPED = "[00:00:01] Ann Reed: Welcome back. We sail at 10:30 & not before.\n[00:00:05] Bo: Thanks, Ann."
HEADED = "Ann Reed  0:01\nWelcome back. We sail at\n10:30 & not before.\n\nBo (00:05):\nThanks, Ann."


def read(source, content_type="text/plain"):
    reply = Reply("https://a.example/t", 200, body=source.encode(), content_type=content_type)
    return read_transcript_reply(reply, PageRules(TextSettings(min_chars=0))).result


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
@pytest.mark.parametrize(
    ("source", "content_type"),
    [
        (VTT, "text/vtt"),
        (VTT, "application/octet-stream"),
        (SRT, "application/x-subrip"),
        (SRT, "text/plain"),
        (HTML, "text/html"),
        (STAMPED, "text/plain"),
        (HEADED, "text/plain"),
    ],
    ids=["vtt", "vtt-as-bytes", "srt", "srt-as-text", "html", "stamped", "headed"],
)
def test_a_transcript_is_paragraphs_with_speakers(source, content_type, saved):
    assert read(saved(source), content_type).text == TALK


@pytest.mark.parametrize("cue", ["And so the tide came in.", "and so the tide came in"])
def test_one_long_speech_is_cut_into_paragraphs(cue):
    paragraphs = read("WEBVTT\n\n" + f"00:01.000 --> 00:02.000\n{cue}\n\n" * 200).text.split("\n\n")
    assert " ".join(paragraphs) == " ".join([cue] * 200)
    assert 1 < len(paragraphs) < 20


@pytest.mark.parametrize(("source", "content_type"), [("WEBVTT\n", "text/vtt"), ('{"a": 1}', "application/json")])
def test_what_is_no_transcript(source, content_type):
    assert isinstance(read(source, content_type), Failure)


@pytest.mark.parametrize(
    ("source", "content_type"), [(SRT, "text/plain"), (STAMPED, "text/plain"), (HTML, "text/html")]
)
def test_a_space_may_stand_before_a_speakers_colon(source, content_type):
    assert read(source.replace("Bo:", "Bo :"), content_type).text == TALK


def srt(*cues, numbered=True, between="\n\n"):
    timed = (f"00:00:{n:02},000 --> 00:00:{n + 1:02},000\n{cue}" for n, cue in enumerate(cues))
    return between.join(f"{n}\n{cue}" if numbered else cue for n, cue in enumerate(timed, 1))


@pytest.mark.parametrize("content_type", ["application/json", "text/plain", "text/html", "binary/octet-stream", ""])
@pytest.mark.parametrize("split", [lambda said: [said], re.compile(r"[\w:]+|\S").findall], ids=["sentences", "words"])
def test_json_segments_are_paragraphs_with_speakers(split, content_type):
    turns = [turn.split(": ") for turn in TALK.split("\n\n")]
    segments = [{"speaker": who, "startTime": 1.5, "body": part} for who, said in turns for part in split(said)]
    assert read("\ufeff" + json.dumps({"version": "1.0.0", "segments": segments}), content_type).text == TALK


def test_an_odd_segment_loses_no_other():
    segments = [{"speaker": 1, "body": "No"}, None, {"body": None}, {"body": "no"}, {"speaker": None, "body": 7}]
    assert read(json.dumps({"segments": segments})).text == "Speaker 1: No no 7"


@pytest.mark.parametrize("source", ['{"segments": [{"body": "Hello', '{"error": "not found"}', '{"segments": 3}'])
def test_other_json_is_not_stored_as_speech(source):
    assert read(source).error == "unsupported_content_type:application/json"


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    "timing",
    [
        "00:00:01.000 --> 00:00:02.000",
        "00:01,5 --> 00:02,25",
        "0:0:1,000-->0:0:2,000",
        "00:00:01 --> 00:00:02",
        "00:00:01:000 -> 00:00:02:000",
        "00:00:01, 000 --> 00:00:02, 000",
        "-00:00:01,000 --> 100:00:61,1000",
        "00:00:01,000 -->",
        " 00:00:01,000 --> 00:00:02,000  X1:40 X2:600 Y1:20 Y2:50",
    ],
)
def test_a_sloppy_time_loses_no_cue(timing, first):
    source = srt("One.", "Two.", "Three.").replace(f"00:00:0{first},000 --> 00:00:0{first + 1},000", timing)
    assert read(source).text == "One. Two. Three."


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("between", ["\n", "\n\n", "\n \n", "\n\n\n"])
def test_cue_numbers_go_and_spoken_numbers_stay(between, numbered):
    source = srt("It was in\n1984", "3", "", "and 1.5 -> 2.5 is\n4", numbered=numbered, between=between)
    assert read(source).text == "It was in 1984 3 and 1.5 -> 2.5 is 4"


def test_empty_lines_inside_cues_lose_nothing():
    assert read(srt("One\ntwo.", "Three.", "Four.").replace("\n", "\r\r\n")).text == "One two. Three. Four."


def test_words_on_the_line_of_their_time_stay():
    assert read("[00:00.000 --> 00:02.000]  A line.\n[00:02.000 --> 00:04.000]  Two.").text == "A line. Two."


SAID = ["we sail at dawn", "all aboard", "all aboard", "all aboard", "and mind the gap"]


def test_rolling_captions_say_each_line_as_often_as_it_was_spoken():
    source = "WEBVTT\nKind: captions\nLanguage: en\n"
    for n, (old, line) in enumerate(pairwise([" ", *SAID])):
        timed = line.replace(" ", f"<00:0{n}.500><c> ", 1) + "</c>"
        source += f"\n00:0{n}.000 --> 00:0{n}.990 align:start position:0%\n{old}\n{timed}\n"
        source += f"\n00:0{n}.990 --> 00:0{n + 1}.000 align:start position:0%\n{line}\n \n"
    assert read(source).text == " ".join(SAID)


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_captions_may_roll_over_any_number_of_rows(rows):
    cues = ("\n".join(SAID[max(end - rows, 0) : end]) for end in range(1, len(SAID) + 1))
    assert read(srt(*cues)).text == " ".join(SAID)


@pytest.mark.parametrize("rows", [1, 2])
def test_captions_may_grow_word_by_word(rows):
    cues = [
        "\n".join([*SAID[max(n + 1 - rows, 0) : n], line[: word.end()]])
        for n, line in enumerate(SAID)
        for word in re.finditer(r"\S+", line)
    ]
    assert read(srt(*cues)).text == " ".join(SAID)


def test_a_speaker_who_starts_again_is_not_a_growing_caption():
    assert read(srt("No.", "No. I said no.")).text == "No. No. I said no."


def test_a_repeat_in_captions_that_do_not_roll_stays():
    cues = ["Ready?\nGo!", "Go!\nFaster!", "Left.", "Right.", "Stop."]
    assert read(srt(*cues)).text == "Ready? Go! Go! Faster! Left. Right. Stop."


@pytest.mark.parametrize(("encoding", "label"), [("utf-8", "iso-8859-1"), ("cp1252", "utf-8"), ("utf-16", None)])
@pytest.mark.parametrize("source", [srt("Un café."), '{"segments": [{"body": "Un café."}]}'], ids=["srt", "json"])
def test_a_wrong_charset_alters_no_letter(source, encoding, label):
    reply = Reply("https://a.example/t", 200, body=source.encode(encoding), content_type="text/plain", charset=label)
    assert read_transcript_reply(reply, PageRules()).result.text == "Un café."
