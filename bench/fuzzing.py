"""Look for input on which the readers of feeds, lists and dates, or the escaping, take more than linear time.

    python -m bench.fuzzing [--rounds N] [--seed N]

Each input is a short random piece, repeated. It exits 1 if a reader crashes, or if four times the input takes over
nine times the CPU.
"""

import argparse
import contextlib
import random
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

from feedmill.errors import BadInput
from feedmill.feeds.bot_checks import gated_label
from feedmill.feeds.identity import recognise
from feedmill.feeds.lists.read import read_list
from feedmill.feeds.parsing.parse import parse_feed
from feedmill.model import Reply
from feedmill.text.dates import read_date
from feedmill.text.escaping import markdown_article, markdown_body
from feedmill.urls import canonical, hide_logins

URL = "https://a.example/feed"
SMALL_CHARS = 20_000
GROWTH, MOST_SLOWDOWN = 4, 9
NOISE_SECONDS = 0.05

SIGNS = [*" \n\t\"'=/:,;|#&<>[](){}\\`!-.@?*", "a", "1", "é", "a.b", "https://", URL]
XML = [
    *("<item>", "</item>", "<item/>", "<entry>", "</entry>", "<![CDATA[", "]]>", "<!--", "-->", "<?", "&amp;", "&#"),
    *("<b>", "</b>", "<a ", "&lt;b ", "href=", ' xmlns:a="b"', '<content type="xhtml">', "<!DOCTYPE ", "<!ENTITY a "),
    *(
        tag
        for name in ("title", "link", "author", "name", "category", "description", "source", "media:group", "fulltext")
        for tag in (f"<{name}>", f"</{name}>", f"<{name}>a</{name}>")
    ),
    *('<enclosure url="a"/>', "<item><link>/a?ref=1</link></item>"),
]
JSON = ['{"id":"1"},', '"a":1,', '"items":[', '"tags":[', '{"name":"a"},', "null", "\\u"]
LISTS = [
    '<outline text="a">',
    "</outline>",
    '<outline xmlUrl="a"/>',
    f"{URL}\n",
    "url",
    "name",
    "feed",
    "page+",
    "a.bc/",
    "a,b\n",
]
DATES = ["2026", "12", "Dec", "Dez", "Tue", "10:00", "PM", "+0100", "GMT", "T", "年", "9" * 12, "Europe/Paris"]


def read_feed(text: str) -> None:
    reply = Reply(URL, 200, body=text.encode())
    feed = parse_feed(reply)
    recognition = recognise(feed, b"", URL)
    feed.items([new_item.index for new_item in recognition.new_items[:15]])
    recognition.packed_memory_without(())
    gated_label(reply)


def read_a_list(text: str) -> None:
    with contextlib.suppress(BadInput):
        read_list(text.encode(), "list")


def write_text(text: str) -> None:
    for function in (markdown_body, markdown_article, hide_logins, canonical):
        function(text)


class Target(NamedTuple):
    read: Callable[[str], object]
    pieces: list[str]
    frames: list[str]
    """`@@` stands for the repeated piece."""


TARGETS = {
    "xml": Target(
        read_feed,
        XML + SIGNS,
        [
            "@@",
            "<rss><channel>@@<item><title>a</title></item></channel></rss>",
            "<feed>@@<entry/></feed>",
            "<rss><item @@></item></rss>",
            *(f"<rss><item><{name}>@@</{name}></item></rss>" for name in ("media:group", "link", "author", "category")),
            *(
                f"<rss><item><{name}><![CDATA[@@]]></{name}></item></rss>"
                for name in ("link", "summary", "description")
            ),
        ],
    ),
    "json": Target(read_feed, JSON + SIGNS, ["{@@", '{"version":"jsonfeed.org","authors":[@@],"items":[@@]}']),
    "lists": Target(
        read_a_list,
        LISTS + SIGNS,
        [
            "@@",
            f"@@\n{URL}",
            f"@@! x\t{URL}",
            f"{URL}\n@@! x",
            f"@@\n{URL},@@",
            f"{URL}\n@@",
            f"a,{URL},@@\n@@",
            "<opml>@@",
        ],
    ),
    "dates": Target(read_date, DATES + SIGNS, ["@@", "22 Dec 2026 @@", "@@ 22 Dez 2026 10:00"]),
    "text": Target(write_text, ["- ", "> ", "](", "```", "![", "]:", "<a", *SIGNS], ["@@", "[@@)>", "@@]: a@b"]),
}


def seconds(target: Target, frame: str, piece: str, chars: int) -> float:
    text = frame.replace("@@", piece * (chars // len(piece)))
    start = time.process_time()
    target.read(text)
    return time.process_time() - start


def grows_too_fast(target: Target, frame: str, piece: str) -> bool:
    """Twice over, since one measurement may be noise."""
    return all(
        (large := seconds(target, frame, piece, GROWTH * SMALL_CHARS)) > NOISE_SECONDS
        and large > MOST_SLOWDOWN * seconds(target, frame, piece, SMALL_CHARS)
        for _ in range(2)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(TARGETS)}")
    call = parser.parse_args()
    dice, faults = random.Random(call.seed), 0
    for name in call.names or TARGETS:
        target = TARGETS[name]
        for _ in range(call.rounds):
            frame, piece = dice.choice(target.frames), "".join(dice.choices(target.pieces, k=dice.randint(1, 3)))
            if grows_too_fast(target, frame, piece):
                faults += 1
                print(f"{name}: {piece!r} in {frame!r}", flush=True)
    print(f"{faults} inputs took more than linear time")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
