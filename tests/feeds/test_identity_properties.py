from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from feedmill.feeds.identity import recognise
from feedmill.feeds.memory import HASH_BYTES, SPARE_HASHES
from feedmill.feeds.parsing.model import ParsedFeed
from feedmill.model import Heading, Item

GUIDS = {"own": "http://a.example/id/{n}", "churning": "{n}-{poll}", "same": "same", "placeholder": "N/A", "none": ""}
LINKS = {
    "own": "http://a.example/{n}?utm_campaign={poll}",
    "same": "http://a.example/all",
    "fragment": "http://a.example/all#{n}",
    "none": "",
}


def poll(items, packed_memory):
    feed = ParsedFeed(headings=tuple(item.heading for item in items), read_item=lambda index, _: items[index])
    return recognise(feed, packed_memory, "http://a.example/feed")


def made(n, turn, guid, link, titled, dated):
    link = link.format(n=n, poll=turn)
    date = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=n) if dated else None
    return Item(
        Heading(guid.format(n=n, poll=turn), link, link, f"Title {n}" if titled else "", date), body=f"Body {n}"
    )


@given(
    replies=st.lists(st.lists(st.integers(0, 12), max_size=8), max_size=8),
    guid=st.sampled_from(list(GUIDS)),
    link=st.sampled_from(list(LINKS)),
    titled=st.booleans(),
    dated=st.booleans(),
)
def test_each_story_is_new_exactly_once(replies, guid, link, titled, dated):
    # A new guid is a new entry unless a link of its own, or a title and a date, say otherwise.
    if guid == "churning" and link in ("same", "none"):
        titled = dated = True
    packed_memory, seen, keys = b"", set(), []
    # Only a reply with two items can show that they share a guid or a link.
    for turn, stories in enumerate([[0, 1], *replies]):
        recognition = poll([made(n, turn, GUIDS[guid], LINKS[link], titled, dated) for n in stories], packed_memory)
        assert sorted(stories[new_item.index] for new_item in recognition.new_items) == sorted(set(stories) - seen)
        packed_memory, seen = recognition.packed_memory_without(()), seen | set(stories)
        keys += [new_item.story_key for new_item in recognition.new_items]
    assert len(set(keys)) == len(seen)


def test_the_memory_stays_bounded_however_long_a_feed_lives():
    packed_memory = b""
    for start in range(0, 2000, 10):
        packed_memory = poll(
            [made(n, 0, GUIDS["own"], LINKS["own"], True, True) for n in range(start, start + 20)], packed_memory
        ).packed_memory_without(())
    assert len(packed_memory) == 12 + 20 * (24 + 7) + (20 * 4 + SPARE_HASHES) * HASH_BYTES
