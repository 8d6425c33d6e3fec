"""Recognises forum threads and Q&A pages, and finds their posts."""

from collections import defaultdict
from collections.abc import Iterable

from feedmill.articles.html.body.measures import ARTICLE_TYPES, BoxSums, chars, indexes_in, outermost, prose
from feedmill.articles.html.body.named_boilerplate import without_boilerplate
from feedmill.articles.html.page import Page
from feedmill.text.blocks import Box

_FORUMS = {"discussion", "forum", "forums", "showthread", "thread", "topic", "viewtopic"}
_POSTS = {"answer", "comment", "message", "msg", "post", "postbody", "reply"}
_POSTERS = {"author", "avatar", "byline", "postprofile", "profile", "user", "username"}
_MAX_PREAMBLE_CHARS = 200
_LEAST_FORUM_POSTS = 4
_LEAST_SHARE_IN_POSTS = 0.6
_MAX_SHARE_OF_ONE_POST = 0.9
# Against 1 for each character of prose, so that a box gains little by holding more, and loses by holding labels.
_COST_OF_A_CHAR = 0.9


def declares_thread(page: Page) -> bool:
    return page.has_schema("DiscussionForumPosting", "QAPage")


def is_thread(page: Page, headline: int | None) -> bool:
    if declares_thread(page):
        return True
    posts = [box for box in page.boxes if not _POSTS.isdisjoint(page.names[box])]
    if len(posts) < 2:
        return False
    # A comment section may be called a thread too, but it starts after the headline.
    frames = (box for box in page.boxes if box.end - box.start > len(page.blocks) / 2 and box.start <= (headline or 0))
    if any(_FORUMS & page.names[box] for box in frames) and not page.has_schema(*ARTICLE_TYPES):
        return len(posts) >= _LEAST_FORUM_POSTS
    return _has_only_signed_posts(page, posts, headline or 0)


def _has_only_signed_posts(page: Page, posts: list[Box], headline: int) -> bool:
    """Whether posts with authors are most of the page. Comments look like posts, but have an article above them."""
    posters = BoxSums(page, indexes_in(box for box in page.boxes if not _POSTERS.isdisjoint(page.names[box])), chars)
    series = _series(box for box in posts if posters[box])
    if not series:
        return False
    text = BoxSums(page, without_boilerplate(page, headline, None, keep_comments=True), prose)
    for boxes in series:
        sizes = [text[box] for box in boxes]
        preamble = text.before[boxes[0].start] - text.before[headline]
        if (
            preamble < _MAX_PREAMBLE_CHARS
            and sum(sizes) > _LEAST_SHARE_IN_POSTS * text.total
            and max(sizes) < _MAX_SHARE_OF_ONE_POST * sum(sizes)
        ):
            return True
    return False


def post_bodies(page: Page, indexes: list[int], headline: int | None) -> list[int]:
    """Returns the series of boxes with most of the prose and least else, after the question if that stands apart."""
    text, everything = BoxSums(page, indexes, prose), BoxSums(page, indexes, chars)
    candidates = _series(box for box in page.boxes if everything[box] and box.tag not in ("p", "pre"))
    full = [boxes for boxes in candidates if sum(text[box] for box in boxes) > text.total / 2]
    if not full:
        return []
    bodies = max(full, key=lambda boxes: sum(text[box] - _COST_OF_A_CHAR * everything[box] for box in boxes))
    inside, question = indexes_in(bodies), range(headline or 0, bodies[0].start)
    return [index for index in indexes if index in inside or (index in question and prose(page.blocks[index]))]


def _series(boxes: Iterable[Box]) -> list[list[Box]]:
    """Groups the boxes that one template made, where there are two or more."""
    alike = defaultdict(list)
    for box in boxes:
        if classes := box.attributes.get("class", "").split(maxsplit=1):
            alike[box.tag, classes[0]].append(box)
    return [series for series in map(outermost, alike.values()) if len(series) > 1]
