"""The sites and receivers that release 0.2.0 saw when it stored the files in `tests/released/0.2.0/`.

Their URLs have no port of ours, so one server answers for them all as a proxy.
"""

import base64
import json

from support.sites import Answer
from support.sources import urlset
from support.writing import item, page, paragraphs, prose_html, rss

NEWS, MAPPED, LISTED, BUSY, RECEIVERS = (f"http://127.0.12.{n}" for n in range(1, 6))
FEED, SITEMAP, LISTING = f"{NEWS}/feed.xml", f"{MAPPED}/sitemap.xml", f"{LISTED}/news"
HOOK, CHAT = f"{RECEIVERS}/hook", f"{RECEIVERS}/chat"
VARIABLES = {
    "COOKIE": "member=sesame",
    "HOOK_URL": HOOK,
    "HOOK_SECRET": "whsec_" + base64.b64encode(bytes(range(32))).decode(),
}
ETAG = '"last-seen-by-0.2"'
ALMANAC = paragraphs("almanac", 1200)
"""Too long for a table's item."""


class World:
    def __init__(self, site):
        self.site = site
        site.put(HOOK, Answer(status=204))
        site.put(CHAT, Answer())

    def article(self, origin, name):
        """Serves an article, and returns its URL."""
        html = page(f"Report on {name}")
        if name == "almanacs":
            html = html.replace(prose_html(f"Report on {name}"), "".join(f"<p>{each}</p>" for each in ALMANAC))
        self.site.put(url := f"{origin}/posts/{name}", html)
        return url

    def feed(self, *names, url=FEED, etag=None):
        """Serves a feed of these articles. Two of them are on the site that asked for a pause."""
        items = [
            item(
                f"Report on {name}",
                self.article(BUSY if name in ("barges", "tugs") else NEWS, name),
                description=paragraphs(f"Report on {name}")[0],
                pubDate="Wed, 30 Dec 2026 09:00:00 GMT",
            )
            for name in names
        ]
        self.site.put(url, rss(*items, headers={"ETag": etag} if etag else None))

    def sitemap(self, **lastmods):
        self.site.put(SITEMAP, urlset({self.article(MAPPED, name): time for name, time in lastmods.items()}))

    def listing(self, *names):
        cards = "".join(
            f'<div class="post"><h2><a href="{self.article(LISTED, name)}">Report on {name}</a></h2></div>'
            for name in names
        )
        self.site.put(LISTING, f"<html><head><title>Quay News</title></head><body><main>{cards}</main></body></html>")

    def fetched(self):
        """Names the article of each request for one."""
        return sorted(hit.path.rpartition("/")[2] for hit in self.site.requests if "/posts/" in hit.path)

    def hooked(self):
        """Lists the type and the article of each message that the webhook got, in order."""
        messages = [json.loads(hit.body) for hit in self.site.hits(HOOK)]
        return [(each["type"], each["data"]["url"].rpartition("/")[2]) for each in messages]
