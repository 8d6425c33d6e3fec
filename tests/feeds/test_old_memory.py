"""A memory of version 1, as release 0.1.0 packed it."""

from base64 import b64decode

from feedmill.feeds.identity import recognise
from feedmill.feeds.memory import MEMORY_VERSION, FeedMemory
from feedmill.feeds.parsing.parse import parse_feed
from feedmill.model import Reply

URL = "https://a.example/feed"
FEED = f"""<rss xmlns:feedburner="http://rssnamespace.org/feedburner/ext/1.0"><channel>
<item><title>Plain</title><guid>1</guid><link>https://a.example/tarm</link></item>
<item><title>Tagged</title><link>https://a.example/2?ref=rss</link><pubDate>2026-12-21</pubDate></item>
<item><title>10&lt;sup>5&lt;/sup> tides</title></item>
<item><description>&lt;p>10&lt;sup>5&lt;/sup> &lt;del>old&lt;/del> words&lt;/p></description></item>
<item><description>Plain  words &amp;amp; more</description></item>
<item><title>Long</title><guid>{"g" * 3000}</guid></item>
<item><title>Proxied</title><guid>7</guid><link>https://proxy.example/7</link>
<feedburner:origLink>https://a.example/7</feedburner:origLink></item>
<item><title>Proxied, no guid</title><link>https://proxy.example/8</link>
<feedburner:origLink>https://a.example/8</feedburner:origLink></item>
<item><title>Notice 41</title><link>https://a.example/notice?ref=41</link></item>
<item><title>Notice 42</title><link>https://a.example/notice?ref=42</link></item>
</channel></rss>"""
# What release 0.1.0 made of it.
MARKS = b64decode(
    "AAEAAATPzq2yiYZ/8NNK5Ye2EdM2LKH8Auswj9nZkL2utH+8XcWf8LAAWszgtw2K4yWseqTTXvEiEBuhWlsFg3zgDeX+IiAODrqkvezt1zaFQREa"
    "LjWeiXMX8v+TZIJyR9wgKD+AgWfvX5BkYZCzLo3a6FpOZo4qvrxd9WIDFhPcS0v3+4jfUFBBbMIQtiVoJPDPn8BEDXuU1ZUsf6p/b74uKnUC+zcg"
    "1HVoPYtGL3Ke7/M6GH2zLtDh1a+o73Fd"
)
KEYS = [
    *("82fc8cd7a6f9", "5afc71fe801b", "9d2f4a3e04d7", "7d62d5dd354d", "fa2971dde1f9"),
    *("0140ffca8cc1", "3878679d9a93", "61eecec09ce5", "27a875e339c2", "7ead79becc7a"),
]


def poll(body, packed_memory):
    feed = parse_feed(Reply(URL, 200, body=body.encode()))
    return recognise(feed, packed_memory, URL)


def corrections(recognition):
    return [(each.story_key[:12], each.link) for each in recognition.corrections]


def test_nothing_that_it_holds_is_new_and_all_else_is():
    assert poll(FEED, MARKS).new_items == []
    upgraded = poll("<rss><item><title>New</title></item></rss>", MARKS)
    assert (len(upgraded.new_items), FeedMemory(upgraded.packed_memory_without(())).version) == (1, MEMORY_VERSION)
    assert poll(FEED, upgraded.packed_memory_without(())).new_items == []


def test_items_that_it_has_forgotten_keep_their_story_keys():
    assert [new_item.story_key[:12] for new_item in poll(FEED, b"").new_items[:6]] == KEYS[:6]


def test_its_entries_links_can_be_corrected():
    upgraded = poll(FEED, MARKS)
    assert corrections(upgraded) == [(KEYS[6], "https://a.example/7")]
    assert corrections(poll(FEED.replace("tarm", "tram"), upgraded.packed_memory_without(()))) == [
        (KEYS[0], "https://a.example/tram")
    ]
