"""Sites that publish, move, stall, rate-limit and go down, and that note any breach of their manners."""

import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from email.utils import format_datetime

from feedmill.text.plain import sha256
from support.simulation.posts import DAY, HOUR, Post, first_version, with_changes
from support.sites import Answer, redirect
from support.writing import item, rss

FIRST_CRAWL = 2
"""How many of a site's old posts its first crawl takes."""
_OLD_POSTS = 4
_PAGE_LENGTH = 20
# Longer than the time between two runs, so that only a stored pause is kept.
_PAUSE = 10 * HOUR
# Between a request's start and its arrival.
_JITTER = timedelta(milliseconds=50)
_PER_HOST = 2
_TIP = '<p class="tip">The harbour master asks all who read this report to keep their dogs off the east pier.</p>'
_TROUBLES = ["page limit", "errors", "down", "rate limit", "stall"]
_SOURCES = {"feed": "http://{}/feed.xml", "sitemap": "http://{}/sitemap.xml", "listing": "page+http://{}/news"}
# Sites take these in turn.
_TRAITS = [
    {"login": "key", "feed_lags": True},
    {"login": "cookie", "flaps": True},
    {"kind": "sitemap"},
    {"kind": "listing", "has_tips": True},
    {"crawl_delay": 60},
    {},
]


@dataclass(frozen=True)
class Spell:
    kind: str
    start: datetime
    end: datetime


@dataclass
class Server:
    host: str
    troubles: list[Spell] = field(default_factory=list)

    def trouble(self, now):
        return next((spell.kind for spell in self.troubles if spell.start <= now < spell.end), None)


@dataclass
class ModelSite(Server):
    kind: str = "feed"
    login: str | None = None
    """It wants its secret as a `key` in every URL, or as a `cookie`. Either way its links and pages repeat it."""
    feed_lags: bool = False
    """Some posts are in its sitemap days before they are in its feed."""
    flaps: bool = False
    """Every item's `updated` is always now, and its summary counts comments."""
    has_tips: bool = False
    """Its articles end with a paragraph that a rule drops."""
    crawl_delay: int = 0
    moves_at: datetime | None = None
    posts: list[Post] = field(default_factory=list)
    requests: int = 0
    breaches: list[str] = field(default_factory=list)
    _paused_until: datetime | None = None
    _requests_in_pause: int = 0
    _last_page_at: datetime | None = None

    @property
    def secret(self):
        return f"Zq7{sha256(self.host)[:20]}" if self.login else ""

    @property
    def source(self):
        return _SOURCES[self.kind].format(self.host) + (self._query if self.login == "key" else "")

    def answer(self, request):
        self.requests += 1
        path, now = request.path, request.at
        is_page = path.startswith(("/posts/", "/private/"))
        if request.is_clock_right:
            self._judge(request, is_page)
        else:  # No time that a site names can be kept.
            self._paused_until = None
        match self.trouble(now):
            case "stall":
                raise TimeoutError
            case "errors":
                return Answer(status=500)
            case "rate limit" | "page limit" as limit if request.is_clock_right and (is_page or limit == "rate limit"):
                if not (self._paused_until and now < self._paused_until):
                    self._paused_until, self._requests_in_pause = now + _PAUSE, 0
                return Answer(status=429, headers={"Retry-After": int(_PAUSE.total_seconds())})
        if path == "/robots.txt":
            return Answer(f"User-agent: *\nDisallow: /private/\nCrawl-delay: {self.crawl_delay}", "text/plain")
        if path == "/sitemap.xml":
            return self._sitemap(now)
        if not (is_page or path.endswith(("/feed.xml", "/news"))):
            return Answer(status=404)
        if self.secret not in (request.query if self.login == "key" else request.headers.get("Cookie", "")):
            return Answer(status=401)
        if is_page:
            return next(post for post in self.posts if post.path == path).page(now, _TIP * self.has_tips)
        return self._listing(request) if self.kind == "listing" else self._feed(request)

    def _judge(self, request, is_page):
        url, now = self.host + request.path, request.at
        if self._paused_until and now < self._paused_until:
            self._requests_in_pause += 1
            if self._requests_in_pause >= _PER_HOST * request.runs:  # Fewer may have been on their way.
                self.breaches.append(f"{url} was asked for during a pause, at {now}")
        if request.path.startswith("/private/"):
            self.breaches.append(f"{url} is forbidden by robots.txt")
        if is_page:
            if self._last_page_at and now - self._last_page_at + _JITTER < timedelta(seconds=self.crawl_delay):
                self.breaches.append(f"{url} came before its Crawl-delay, at {now}")
            self._last_page_at = now

    @property
    def _query(self):
        return {"key": f"?key={self.secret}", "cookie": f"?reader={self.secret}", None: ""}[self.login]

    def _link(self, post):
        return f"http://{self.host}{post.path}{self._query}"

    def _newest_first(self, now):
        return [post for post in reversed(self.posts) if post.listed_at <= now]

    def _feed(self, request):
        now = request.at
        if request.path == "/feed.xml" and self.moves_at and self.moves_at <= now:
            return redirect(f"/new/feed.xml?{request.query}".removesuffix("?"), 301)
        items = [self._item(post, now) for post in self._newest_first(now)[:_PAGE_LENGTH]]
        etag = f'"{sha256("".join(items))}"'
        is_unchanged = request.headers.get("If-None-Match") == etag
        return Answer(status=304) if is_unchanged else rss(*items, title=self.host, headers={"ETag": etag})

    def _item(self, post, now):
        version = post.version_at(now)
        updated_at = now if self.flaps else version.updated_at
        counter = f"<p>{(now - post.listed_at) // HOUR} comments</p>" * self.flaps
        return item(
            version.title,
            self._link(post),
            pubDate=format_datetime(post.listed_at),
            description=f"<p>{version.summary}</p>{counter}",
            extra=f'<updated xmlns="http://www.w3.org/2005/Atom">{updated_at:%FT%TZ}</updated>' if updated_at else "",
        )

    def _sitemap(self, now):
        dated = ((post, min(post.live_at, post.listed_at)) for post in self.posts)
        urls = (
            f"<url><loc>{self._link(post)}</loc><lastmod>{at:%FT%TZ}</lastmod></url>" for post, at in dated if at <= now
        )
        return Answer(
            f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{"".join(urls)}</urlset>', "text/xml"
        )

    def _listing(self, request):
        number, posts = int(request.query.removeprefix("page=") or 1), self._newest_first(request.at)
        stories = "".join(
            f'<article><h2><a href="{post.path}">{post.versions[0].title}</a></h2>'
            f'<time datetime="{post.listed_at:%FT%TZ}">{post.listed_at:%d %B %Y}</time></article>'
            for post in posts[(number - 1) * _PAGE_LENGTH : number * _PAGE_LENGTH]
        )
        pager = f'<a href="/news?page={number + 1}">Older posts</a>' * (len(posts) > number * _PAGE_LENGTH)
        return Answer(f"<html><head><title>News</title></head><body><main>{stories}</main>{pager}</body></html>")


def make_sites(seed, count, start, end, posts_a_day):
    """Nothing is published or corrected, and no trouble starts, after `end`."""
    return [_site(random.Random(f"{seed} {number}"), number, start, end, posts_a_day) for number in range(count)]


def spells(chance, kinds, start, end):
    """Each kind in turn, for up to a day, with days between."""
    found, at = [], start + chance.uniform(0.5, 3) * DAY
    while at < end:
        found.append(Spell(kinds[len(found) % len(kinds)], at, at + chance.uniform(6, 24) * HOUR))
        at = found[-1].end + chance.uniform(3, 8) * DAY
    return found


def _site(chance, number, start, end, posts_a_day):
    site = ModelSite(f"127.2.{number // 200}.{number % 200 + 1}", **_TRAITS[number % len(_TRAITS)])
    turn = number % len(_TROUBLES)
    site.troubles = spells(chance, _TROUBLES[turn:] + _TROUBLES[:turn], start, end)
    site.moves_at = start + (end - start) * chance.random() if chance.random() < 0.3 else None

    times = [start - age * 3 * DAY for age in range(_OLD_POSTS, 0, -1)]
    times += [spell.start for spell in site.troubles if spell.kind == "page limit"]
    # A site with a Crawl-delay publishes in bursts, which one page a run would not keep up with.
    at, burst = start, 5 if site.crawl_delay else 1
    while (at := at + DAY * burst / posts_a_day * chance.expovariate(1)) < end:
        times += [at] * burst
    for index, at in enumerate(sorted(at.replace(microsecond=0) for at in times)):
        post = _post(chance, site, f"s{number}p{index}", at, start, end)
        site.posts.append(post)
    for post in [post for post in site.posts[:_OLD_POSTS] if not post.is_skipped][:-FIRST_CRAWL]:
        post.is_news = False
    return site


def _post(chance, site, name, at, start, end):
    first = first_version(chance, name, at)
    if at < start:
        return Post(name, [first], at, secret=site.secret)
    is_early, is_late = site.feed_lags and chance.random() < 0.5, chance.random() < 0.15
    return Post(
        name,
        with_changes(chance, first, end) if site.kind == "feed" and "Sponsored" not in first.title else [first],
        live_at=at - 3 * DAY if is_early else at + chance.uniform(0.5, 1) * DAY * is_late,
        is_forbidden=chance.random() < 0.04,
        is_noisy=chance.random() < 0.5,
        secret=site.secret,
    )
