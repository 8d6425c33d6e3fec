"""Sites that publish, edit, move, stall, rate-limit and go down, and that note any breach of their manners."""

import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from email.utils import format_datetime

from support.sites import Answer, redirect
from support.writing import item, page, paragraphs, rss

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
FEED_LENGTH = 20
PAUSE = 2 * HOUR
# Another request may have been on its way when a site asked for the pause.
_REQUESTS_UNDER_WAY = 1
# Between a request's start and its arrival.
_JITTER = timedelta(milliseconds=50)


@dataclass(frozen=True)
class Post:
    name: str
    listed_at: datetime
    live_at: datetime
    gone_at: datetime | None
    edited_at: datetime | None
    is_forbidden: bool

    @property
    def path(self):
        return f"/{'private' if self.is_forbidden else 'posts'}/{self.name}"

    @property
    def title(self):
        return f"Report on {self.name}"

    @property
    def text(self):
        return "\n\n".join(paragraphs(self.title))


@dataclass(frozen=True)
class Spell:
    kind: str
    start: datetime
    end: datetime


@dataclass
class ModelSite:
    host: str
    posts: list[Post]
    troubles: list[Spell]
    crawl_delay: int
    moves_at: datetime | None
    requests: int = 0
    breaches: list[str] = field(default_factory=list)
    _paused_until: datetime | None = None
    _requests_in_pause: int = 0
    _last_page_at: datetime | None = None

    @property
    def feed_url(self):
        return f"http://{self.host}/feed.xml"

    def trouble(self, now):
        return next((spell.kind for spell in self.troubles if spell.start <= now < spell.end), None)

    def answer(self, path, headers, now, *, is_judging):
        """`is_judging` is False while our clock is wrong, when no time that a site names can be kept."""
        self.requests += 1
        is_page = path.startswith(("/posts/", "/private/"))
        if is_judging:
            self._judge(path, is_page, now)
        else:
            self._paused_until = None
        match self.trouble(now):
            case "stall":
                raise TimeoutError
            case "errors":
                return Answer(status=500)
            case "rate limit" if is_judging:
                if not (self._paused_until and now < self._paused_until):
                    self._paused_until, self._requests_in_pause = now + PAUSE, 0
                return Answer(status=429, headers={"Retry-After": int(PAUSE.total_seconds())})
        if path == "/robots.txt":
            return Answer(f"User-agent: *\nDisallow: /private/\nCrawl-delay: {self.crawl_delay}", "text/plain")
        return self._page(path, now) if is_page else self._feed(path, headers, now)

    def _judge(self, path, is_page, now):
        if self._paused_until and now < self._paused_until:
            self._requests_in_pause += 1
            if self._requests_in_pause > _REQUESTS_UNDER_WAY:
                self.breaches.append(f"{self.host}{path} was asked for during a pause, at {now}")
        if path.startswith("/private/"):
            self.breaches.append(f"{self.host}{path} is forbidden by robots.txt")
        if is_page:
            if self._last_page_at and now - self._last_page_at + _JITTER < timedelta(seconds=self.crawl_delay):
                self.breaches.append(f"{self.host}{path} came before its Crawl-delay, at {now}")
            self._last_page_at = now

    def _page(self, path, now):
        post = next(post for post in self.posts if post.path == path)
        is_up = post.live_at <= now and not (post.gone_at and post.gone_at <= now)
        return Answer(page(post.title)) if is_up else Answer(status=404)

    def _feed(self, path, headers, now):
        if path == "/feed.xml" and self.moves_at and self.moves_at <= now:
            return redirect("/new/feed.xml", 301)
        shown = [post for post in self.posts if post.listed_at <= now][-FEED_LENGTH:]
        edits = [bool(post.edited_at and post.edited_at <= now) for post in shown]
        etag = f'"{shown and shown[-1].name}-{sum(edits)}"'
        if headers.get("If-None-Match") == etag:
            return Answer(status=304)
        items = [
            item(
                post.title + " (updated)" * is_edited,
                f"http://{self.host}{post.path}",
                pubDate=format_datetime(post.listed_at),
                description=post.text[:200] + "…",
            )
            for post, is_edited in zip(shown, edits, strict=True)
        ]
        return rss(*reversed(items), headers={"ETag": etag})


def make_sites(seed, count, start, end, posts_a_day):
    """Nothing is published, and no trouble starts, after `end`."""
    return [_site(random.Random(f"{seed} {number}"), number, start, end, posts_a_day) for number in range(count)]


def _site(chance, number, start, end, posts_a_day):
    def times_of(mean_gap):
        at = start
        while (at := at + mean_gap * chance.expovariate(1)) < end:
            yield at.replace(microsecond=0)

    def sometimes(odds, value):
        return value if chance.random() < odds else None

    # A site with a Crawl-delay publishes in bursts, which one page a run would not keep up with.
    crawl_delay = 60 if number % 10 == 1 else 0
    burst = 5 if crawl_delay else 1
    posts = [
        Post(
            name=f"s{number}p{index}",
            listed_at=at,
            live_at=sometimes(0.15, at + chance.uniform(0.5, 1) * DAY) or at,
            gone_at=sometimes(0.1, at + 7 * DAY),
            edited_at=sometimes(0.2, at + chance.uniform(1, 40) * HOUR),
            is_forbidden=chance.random() < 0.04,
        )
        for index, at in enumerate(at for at in times_of(DAY * burst / posts_a_day) for _ in range(burst))
    ]
    troubles = []
    for at in times_of(6 * DAY):
        if not troubles or at > troubles[-1].end + 3 * DAY:
            kind = chance.choice(["errors", "down", "stall", "rate limit"])
            troubles.append(Spell(kind, at, at + chance.uniform(2, 24) * HOUR))
    moves_at = sometimes(0.3, start + (end - start) * chance.random())
    return ModelSite(f"127.2.{number // 200}.{number % 200 + 1}", posts, troubles, crawl_delay, moves_at)
