"""Where an entry's language comes from, on a laptop and on a stack."""

import json

import pytest

from feedmill.feeds.parsing.parse import parse_feed
from feedmill.model import Reply
from support.sites import Answer
from support.writing import item, page, prose_html, rss


def test_a_declared_language_comes_before_the_texts_own(side, site, new_site):
    def post(name, lang="", headers=None, host=site):
        html = page(name).replace('lang="en"', lang)
        return item(name, host.put(f"/{name}", Answer(html, headers=headers or {})))

    declared = rss(
        post("page", 'lang="cy"', {"Content-Language": "ga"}),
        post("header", headers={"Content-Language": "ga"}),
        post("feed", headers={"Content-Language": "ga, fr"}),
        post("elsewhere", host=new_site()),
        channel="<language>gd</language>",
    )
    silent = rss(post("words"), item("feed text", site.put("/gone", Answer(status=410)), content=prose_html("own")))
    side.configure("allow_private_hosts = true")
    side.run(site.put("/declared.xml", declared), site.put("/silent.xml", silent))
    languages = {entry["title"]: entry["language"] for entry in map(json.loads, side.exported())}
    assert languages == {
        "page": "cy",
        "header": "ga",
        "feed": "gd",
        "elsewhere": "en",
        "words": "en",
        "feed text": "en",
    }


ATOM = (
    '<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="de"><entry{}><id>1</id><content{}>a</content></entry></feed>'
)
JSON = {"version": "https://jsonfeed.org/version/1.1", "language": "de"}


@pytest.mark.parametrize(
    ("feed", "language"),
    [
        (ATOM.format("", ""), "de"),
        (ATOM.format(' xml:lang="fr"', ""), "fr"),
        (ATOM.format("", ' xml:lang="fr"'), "fr"),
        (json.dumps({**JSON, "items": [{"id": "1"}]}), "de"),
        (json.dumps({**JSON, "items": [{"id": "1", "language": "fr"}]}), "fr"),
    ],
)
def test_an_items_language_comes_before_its_feeds(feed, language):
    assert parse_feed(Reply("https://harbour.example/feed", 200, body=feed.encode())).items([0])[0].language == language
