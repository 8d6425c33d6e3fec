"""The one place that decides an entry's text."""

from dataclasses import replace

from feedmill.articles.candidates import Candidates, Extent, FeedText
from feedmill.articles.failures import wrong_page
from feedmill.model import Article, BodySource, Content, Entry, Extractor, Failure, Setback, Status
from feedmill.rules.values import PageRules, TextSource

_NO_FEED_TEXT = Failure("no_feed_text", is_final=True)
_SHARED_PAGE = Failure("shared_page", is_final=True)
_TEASER = wrong_page("teaser")
# Around a video or a microblog's post, a page this short is the player's or the site's own words.
_FRAME_CHARS = 1000
# An edit may shorten a text a little.
_MUCH_SHORTER = 0.8


def choose(found: Candidates, entry: Entry, rules: PageRules) -> Article | Failure:
    """A failure leaves the stored text as it is."""
    stored = found.stored if found.stored and found.stored.status is Status.READY else None
    if isinstance(found.transcript, Article):
        return found.transcript
    if found.transcript and (found.transcript.wait_until or (stored and stored.extractor == Extractor.TRANSCRIPT)):
        return found.transcript
    best = _page_or_feed(found, entry, rules, stored)
    if isinstance(best, Failure):
        return best
    if found.transcript and found.transcript.setback is Setback.PASSING:
        best = replace(best, partial=best.partial or f"missing_transcript:{found.transcript.error}")
    if stored and _is_less_than(stored, best):
        return replace(_TEASER, notice=best.notice)
    return best


def may_matter(found: Candidates, entry: Entry) -> bool:
    """Whether the feed's text is worth reading, though the page has one. A summary of an ordinary article is not."""
    is_long = isinstance(found.page, Article) and len(entry.body_html) > len(found.page.text)
    is_content = entry.body_source is BodySource.CONTENT
    return is_long or is_content or found.is_elsewhere or found.was_followed or _is_no_article(entry)


def _page_or_feed(found: Candidates, entry: Entry, rules: PageRules, stored: Content | None) -> Article | Failure:
    page, feed = found.page, found.feed
    if page is None:
        if rules.text is TextSource.FEED:
            return feed.article if feed else _NO_FEED_TEXT
        return feed.article if feed and feed.extent is not Extent.LABEL else _SHARED_PAGE
    if feed:
        may_replace = not stored or stored.extractor == Extractor.FEED or bool(stored.partial)
        if isinstance(page, Failure):
            if may_replace and _stands_in(feed, page, found, entry, stored):
                return replace(feed.article, notice=page.notice)
        elif _outdoes(feed, page, found, entry, rules):
            return replace(feed.article, facts=page.facts, notice=page.notice) if may_replace else _TEASER
    return page if isinstance(page, Failure) else _with_commentary(page, found)


def _stands_in(feed: FeedText, failure: Failure, found: Candidates, entry: Entry, stored: Content | None) -> bool:
    """For a page that gave no text."""
    if failure.wait_until or failure.setback is Setback.OUR_BUG or feed.extent is Extent.LABEL:
        return False
    if failure.setback is Setback.MEDIA:
        return feed.extent is not Extent.EXCERPT
    if found.was_followed:
        return False
    if feed.extent is Extent.ARTICLE or (stored and stored.text == feed.article.text):
        return True
    # Under a headline, a few lines may as well be a remark on another site's article, or what a paid one gives away.
    may_have_more = (found.is_elsewhere and not feed.is_on_page) or failure.setback is Setback.LOCKED
    return feed.extent is Extent.POST and not stored and (_is_no_article(entry) or not may_have_more)


def _outdoes(feed: FeedText, page: Article, found: Candidates, entry: Entry, rules: PageRules) -> bool:
    is_selected = rules.select and not page.notice
    if found.was_followed or (found.is_elsewhere and feed.is_remark and not entry.is_media):
        return False
    if feed.extent is Extent.ARTICLE and page.partial and len(feed.article.text) > len(page.text):
        return True
    if is_selected or feed.extent not in (Extent.POST, Extent.ARTICLE):
        return False
    if feed.extent is Extent.ARTICLE and feed.is_fuller:
        return True
    return _is_no_article(entry) and not feed.is_on_page and (len(page.text) < _FRAME_CHARS or not page.is_confirmed)


def _is_no_article(entry: Entry) -> bool:
    return entry.is_media or not entry.title


def _with_commentary(page: Article, found: Candidates) -> Article:
    """On the feed's own site, a few lines that the page lacks are only a summary."""
    feed = found.feed
    if feed and feed.is_remark and (found.is_elsewhere or found.was_followed or feed.extent is Extent.ARTICLE):
        return replace(page, is_linked=True, commentary=feed.article.text)
    return replace(page, is_linked=found.was_followed)


def _is_less_than(stored: Content, article: Article) -> bool:
    """A partial text replaces neither a whole one nor a much larger part."""
    if not article.partial or article.text == stored.text:
        return False
    return not stored.partial or len(article.text) < _MUCH_SHORTER * len(stored.text or "")
