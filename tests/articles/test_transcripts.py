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
