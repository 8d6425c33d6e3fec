"""Sitemaps and listing pages made up for tests."""

from datetime import timedelta

from support.command import column
from support.sites import Answer
from support.writing import STARTED, page

_NAMESPACE = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'


def days_ago(days):
    return (STARTED - timedelta(days=days)).isoformat()


def _sitemap(root, tag, lastmods):
    lastmods = lastmods if isinstance(lastmods, dict) else dict.fromkeys(lastmods)
    rows = "".join(
        f"<{tag}><loc>{url}</loc>{f'<lastmod>{lastmod}</lastmod>' if lastmod else ''}</{tag}>"
        for url, lastmod in lastmods.items()
    )
    return Answer(f'<?xml version="1.0" encoding="UTF-8"?><{root} {_NAMESPACE}>{rows}</{root}>', "application/xml")


def urlset(lastmods):
    return _sitemap("urlset", "url", lastmods)


def index(lastmods):
    return _sitemap("sitemapindex", "sitemap", lastmods)


def post(site, number):
    return site.put(f"/posts/story-{number}", page(f"Report on matter {number}"))


def posts(site, numbers):
    """Post n is n days old."""
    return {post(site, number): days_ago(number) for number in numbers}


def listing(site, numbers, *, card="post", pager=""):
    cards = "".join(
        f'<div class="{card}"><h2><a href="{post(site, number)}">Report on matter {number}</a></h2>'
        f'<a href="/tag/boats">boats</a><a href="{post(site, number)}#comments">2 comments</a></div>'
        for number in numbers
    )
    return (
        '<html><head><title>Harbour News</title></head><body><nav><a href="/">Home</a><a href="/our-long-story">Us</a>'
        f'</nav><main>{cards}{pager}</main><div class="sidebar"><h3><a href="/posts/all-time-favourite">'
        "The all-time favourite story</a></h3></div></body></html>"
    )


def stored_numbers():
    return sorted(int(url.rpartition("-")[2]) for url in column("SELECT url FROM entries"))
