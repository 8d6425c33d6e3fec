"""Pages written for the tests of `feedmill.articles`, and a short way to read them."""

import json
from html import escape

from feedmill.articles.model import FeedHints
from feedmill.articles.read import read_reply
from feedmill.model import BodySource, Reply
from feedmill.rules.values import PageRules
from feedmill.settings import TextSettings

URL = "https://harbour.example/posts/ferry"
TITLE = "Island ferry returns after winter repairs"
STORY = [
    "The island ferry sailed again on Monday, eleven weeks after a cracked propeller shaft sent it to dry dock.",
    "Engineers replaced both bearings and found corrosion along the keel, which added a fortnight to the schedule.",
    "Farmers had been shipping cattle by chartered barge, at nearly three times the usual price for each animal.",
    "The council will vote in June on whether to order a second vessel, so that one fault cannot cut off the island.",
    "Until then the timetable stays as it was last summer, with five crossings on weekdays and three on Sundays.",
    "Passengers who bought season tickets may claim the lost weeks back at the harbour office before the autumn.",
]
SUMMARY = STORY[0]
TEXT = "\n\n".join(STORY)
MENU = '<nav><ul><li><a href="/">Home</a><li><a href="/sport">Sport</a></ul></nav>'


def paragraphs(lines):
    return "".join(f"<p>{line}</p>" for line in lines)


def document(body, title="Harbour News", head=""):
    return f"<!doctype html><html><head><title>{title}</title>{head}</head><body>{MENU}{body}</body></html>"


def article(inner=None, title=TITLE, after="", head=""):
    return document(f"<article><h1>{title}</h1>{inner or paragraphs(STORY)}</article>{after}", title, head)


def schema(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


def hints(title=TITLE, summary=SUMMARY, content=None, description=None, known_text="", url=URL):
    source = BodySource.CONTENT if content else BodySource.SUMMARY
    return FeedHints(url, title, summary, content or description or escape(summary), source, known_text)


def read(page, told=None, settings=None, rules=None, **reply):
    body = page.encode() if isinstance(page, str) else page
    fields = {"url": URL, "status": 200, "body": body, "content_type": "text/html", **reply}
    return read_reply(Reply(**fields), told or hints(), rules or PageRules(settings or TextSettings())).result
