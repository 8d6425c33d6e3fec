"""What destinations hear of `reread`."""

import json
from dataclasses import replace

from support.stored_pages import DROP, EXTRA, STORE, TITLE, article, bodies, feed_of, refetch, reread


def test_a_new_rule_is_applied_with_no_request_revision_or_message(side, site, receiver):
    side.configure(STORE + receiver.table())
    side.run(feed_of(site, article()))
    before, asked = side.rows()[TITLE], len(site.requests)
    assert (bodies(side), reread(side)) == ([article().encode()], {"unchanged": 1})
    assert side.rows()[TITLE] == before

    side.configure(DROP + receiver.table())
    side.wait(days=3)  # Its robots.txt has expired.
    assert side("reread").out.startswith("1 text changed, and 0 did not. 0 entries have no stored page.")
    after = side.rows()[TITLE]
    assert len(site.requests) == asked
    assert after.text == before.text.removesuffix(EXTRA).rstrip()
    assert replace(after, text=None, text_hash=None, reading=None, updated_at=None) == replace(
        before, text=None, text_hash=None, reading=None, updated_at=None
    )
    assert json.loads(side.exported()[0])["text"] == after.text

    side.configure(STORE + receiver.table())
    assert (reread(side), side.texts()[TITLE]) == ({"changed": 1}, before.text)
    refetch(side)
    assert receiver.got == [("entry.ready", TITLE)]


def test_a_rule_mends_a_page_that_gave_no_text_and_the_entry_is_announced(side, site, receiver):
    side.configure(f"{STORE}min_chars = 9000\n{receiver.table()}")
    side.run(feed_of(site, article()))
    site.put("/story", "<html><head><title>Page not found</title></head><body><h1>Page not found</h1></body></html>")
    refetch(side)
    assert reread(side) == {"failed": 1}

    side.configure(STORE + receiver.table())
    assert reread(side) == {"changed": 1}
    row = side.rows()[TITLE]
    assert (row.status, row.last_error, row.next_retry_at, row.text.endswith(EXTRA)) == ("ready", None, None, True)
    side.run()
    assert receiver.got[-1] == ("entry.ready", TITLE)
