"""A small made-up site: two feeds, a sitemap, their articles, and one link that is dead."""

import contextlib
import json
import threading
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from dev.network import LOOPBACK, Host

_ARTICLES = {
    "tide-tables": (
        "Harbour office puts its tide tables online",
        "The harbour office has published its tide tables as open data, ending eighty years of printed booklets.",
        "The tables give high and low water for the inner basin and the east pier, to the minute, for three years "
        "ahead. Until now, skippers bought the booklet each January or read the board outside the office.",
        "The harbour master said that the board will stay. Its chalk figures are the first thing that many people in "
        "the town look at in the morning, whether or not they own a boat.",
    ),
    "night-ferry": (
        "Night ferry returns for the winter",
        "The late crossing to the islands will run again from November, after two winters without it.",
        "It leaves the north slip at half past ten on weekdays, which lets nurses and kitchen staff get home after "
        "an evening shift. The council will pay for the extra crew from the mooring fees.",
        "Fares stay as they are. Bicycles go free, and the heated saloon, which was closed to save fuel, will be "
        "open for the whole of the forty-minute crossing.",
    ),
    "salt-marsh": (
        "Salt marsh grew by four hectares, survey finds",
        "A drone survey shows that the marsh behind the old sea wall has spread faster than anyone planned for.",
        "The wall was breached on purpose six years ago. Glasswort took the bare mud within two summers, and sea "
        "aster has followed it. Redshank now nest on ground that used to grow barley.",
        "The surveyors will fly again after the spring tides, and hope to learn whether the marsh is rising as "
        "quickly as the sea in front of it.",
    ),
    "lighthouse-lens": (
        "Lighthouse lens goes on show at the museum",
        "The lens that lit the headland for a century has been cleaned, and now turns again in the museum's hall.",
        "Volunteers took its four hundred prisms apart over two winters. They numbered each with a grease pencil, "
        "and found the maker's own numbers underneath, which ran the other way.",
        "It floats on bearings now instead of mercury, and a child can still turn it with one finger.",
    ),
}
_PAGE = """<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title></head><body>
<nav><a href="/">Home</a> <a href="/about">About</a></nav><article><h1>{title}</h1>{paragraphs}</article>
<footer>Made up for feedmill's sample run.</footer></body></html>"""
SITEMAP_PATH = "/sitemap.xml"
_SITEMAP = """<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><loc>/posts/lighthouse-lens</loc></url></urlset>"""

_OTHER_ITEMS = {
    "lifeboat": ("Lifeboat open day", "The station opens its doors on Sunday."),
    "advert": ("Sponsored: ten reasons to buy a yacht", "You will not believe the seventh."),
}


def _rss(names: list[str]) -> str:
    items = []
    for age, name in enumerate(names, start=1):
        title, summary, *_ = _ARTICLES.get(name) or _OTHER_ITEMS[name]
        date = format_datetime(datetime.now(UTC).replace(minute=0, second=0) - timedelta(hours=age))
        items.append(
            f"<item><title>{escape(title)}</title><link>/posts/{name}</link><guid isPermaLink='false'>{name}</guid>"
            f"<pubDate>{date}</pubDate><description>{escape(summary)}</description></item>"
        )
    return f"<rss version='2.0'><channel><title>Harbour News</title>{''.join(items)}</channel></rss>"


def _json_feed(name: str) -> str:
    title, summary, *_ = _ARTICLES[name]
    item = {"id": name, "url": f"/posts/{name}", "title": title, "summary": summary}
    return json.dumps({"version": "https://jsonfeed.org/version/1.1", "title": "Field Notes", "items": [item]})


def _files(has_advert: bool) -> dict[str, tuple[str, str]]:
    news = ["tide-tables", "night-ferry", "lifeboat", *["advert"] * has_advert]
    files = {
        "/news.xml": ("application/rss+xml", _rss(news)),
        "/notes.json": ("application/feed+json", _json_feed("salt-marsh")),
        SITEMAP_PATH: ("application/xml", _SITEMAP),
    }
    for name, (title, *paragraphs) in _ARTICLES.items():
        body = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
        files[f"/posts/{name}"] = ("text/html", _PAGE.format(title=escape(title), paragraphs=body))
    return files


class _Server(ThreadingHTTPServer):
    fails_once: str | None = None
    cookie: str | None = None


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        if self.path == self.server.fails_once:
            self.server.fails_once = None
            self.send_error(503)
            return
        if self.server.cookie not in (None, self.headers["Cookie"]):
            self.send_error(403)
            return
        found = _files(has_advert=self.server.cookie is not None).get(self.path)
        content_type, body = found or ("text/plain", "Not found")
        self.send_response(200 if found else 404)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextlib.contextmanager
def sample_site(fails_once: str | None = None, cookie: str | None = None, host: Host = LOOPBACK) -> Iterator[list[str]]:
    """Serves the site, and yields the URLs of its feeds. The path `fails_once` first answers 503.

    With a `cookie` the site needs rules: it refuses a request without that, and one feed has an advert.
    """
    with _Server((host.address, 0), _Handler) as server:
        server.fails_once, server.cookie = fails_once, cookie
        server.verify_request = host.admits  # type: ignore[method-assign]
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield [f"http://{host.name}:{server.server_port}{path}" for path in ("/news.xml", "/notes.json")]
        finally:
            server.shutdown()
