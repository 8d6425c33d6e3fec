"""`export --format warc`, as warcio reads it."""

import io
import subprocess
import sys
import zlib
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator

from support.command import PROGRAM
from support.sites import Answer
from support.writing import item, page, rss

STORE = "[[rule]]\nstore_pages = true\n"


def responses(data):
    """Each response's type and body, by its URL. Both digests are checked."""
    found = {}
    for record in ArchiveIterator(io.BytesIO(data), check_digests="raise", verify_http=True):
        body = record.content_stream().read()
        assert record.digest_checker.passed
        if record.rec_type == "response":
            found[record.rec_headers["WARC-Target-URI"]] = record.http_headers["Content-Type"], body
    return found


def test_another_program_reads_each_page_as_it_came(side, site):
    side.configure(STORE)
    latin, short = page("Café on the quay").encode("latin-1"), b"<html><body><p>Too short.</p></body></html>"
    packed = Answer(zlib.compress(latin), "text/html; charset=latin-1", headers={"Content-Encoding": "deflate"})
    cafe, stub = site.put("/cafe", packed), site.put("/stub", Answer(short, "text/html"))
    items = item("Café on the quay", cafe), item("Stub", stub), item("Lost", site.url("/lost"))
    side.run(site.put("/feed", rss(*items)))

    done = side("export", "--out", "pages.warc.gz")
    data = Path("pages.warc.gz").read_bytes()
    assert responses(data) == {cafe: ("text/html; charset=latin-1", latin), stub: ("text/html", short)}
    assert "Left out 1 entry with no stored page" in done.err
    first = zlib.decompressobj(wbits=31)
    assert first.decompress(data).count(b"WARC/1.1\r\n") == 1
    assert first.unused_data

    for expected in ([cafe], []):
        side("export", "--format", "warc", "--out", "some", "--match", "title:quay", "--since", "last")
        assert list(responses(Path("some").read_bytes())) == expected


def test_it_goes_to_a_pipe_but_not_to_a_terminal(feedmill, site, monkeypatch):
    Path("feedmill.toml").write_text(STORE)
    link = site.put("/story", page("Tides"))
    feedmill.run(site.put("/feed", rss(item("Tides", link))))
    piped = subprocess.run([*PROGRAM, "export", "--format", "warc"], capture_output=True, check=True)
    assert list(responses(piped.stdout)) == [link]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    done = feedmill("export", "--format", "warc")
    assert (done.code, done.out, "--out" in done.err) == (2, "", True)
