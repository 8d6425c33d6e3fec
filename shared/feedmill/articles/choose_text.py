"""Chooses an entry's text from the transcript, the page, the feed and the stored row."""

from dataclasses import replace

from feedmill.articles.model import Candidates, Extent, FeedText, wrong_page
from feedmill.model import Article, BodySource, Entry, Extractor, Failure, FailureKind, Status, TextRow
from feedmill.rules.values import PageRules, TextSource

_NO_FEED_TEXT = Failure("no_feed_text", is_final=True)
_SHARED_PAGE = Failure("shared_page", is_final=True)
_TEASER = wrong_page("teaser")
# Around a video or a microblog's post, an unconfirmed page this short is the player's or the site's own words.
_FRAME_CHARS = 2500
# An edit or a footer changes a text's length by less.
_MUCH_LONGER = 1.25
_MAX_TEXT_CHARS = 10_000_000


def choose(found: Candidates, entry: Entry, rules: PageRules) -> Article | Failure:
    """Returns the best of the candidates. A failure leaves the stored text as it is."""
    stored = found.stored if found.stored and found.stored.status is Status.READY else None
    if isinstance(found.transcript, Article):
        return found.transcript
    if found.transcript and (found.transcript.wait_until or (stored and stored.extractor == Extractor.TRANSCRIPT)):
        return found.transcript
    best = _page_or_feed(found, entry, rules, stored)
    if isinstance(best, Failure):
        return best
    if found.transcript and found.transcript.kind is FailureKind.TEMPORARY and not best.partial:
        best = lacking(best, "transcript", found.transcript)
    if stored and (_is_less_than(stored, best) or _has_lost_its_link(stored, best, found, rules)):
        return replace(_TEASER, notice=best.notice, wait_until=best.wait_until)
    return best


def may_matter(found: Candidates, entry: Entry) -> bool:
    """Whether the feed's text is worth reading, though the page has one. A summary of an ordinary article is not."""
    is_long = isinstance(found.page, Article) and len(entry.item.body_html) > len(found.page.text)
    is_content = entry.item.body_source is BodySource.CONTENT
    return is_long or is_content or found.is_elsewhere or found.was_followed or _is_no_article(entry)


def lacking(article: Article, part: str, failure: Failure) -> Article:
    """Marks the article as partial, because `failure` kept a page or a transcript from it."""
    may_pass = failure.kind is FailureKind.TEMPORARY or failure.wait_until is not None
    cause = f"missing_{part}:{failure.error}"
    return replace(article, partial=cause, may_be_completed=may_pass, wait_until=failure.wait_until)


def within_limit(article: Article) -> Article:
    if len(article.text) <= _MAX_TEXT_CHARS:
        return article
    return replace(article, text=article.text[:_MAX_TEXT_CHARS], partial=f"too_long:{_MAX_TEXT_CHARS}")


def _page_or_feed(found: Candidates, entry: Entry, rules: PageRules, stored: TextRow | None) -> Article | Failure:
    page, feed = found.page, found.feed
    if page is None:
        if rules.text is TextSource.FEED:
            return feed.article if feed else _NO_FEED_TEXT
        return feed.article if feed and feed.extent is not Extent.LABEL else _SHARED_PAGE
    if feed:
        is_more = stored and stored.partial and _is_much_longer(feed.article.text, stored.text)
        may_replace = not stored or stored.extractor == Extractor.FEED or is_more
        if isinstance(page, Failure):
            if may_replace and _may_replace_page(feed, page, found, entry, stored):
                article = replace(feed.article, notice=page.notice)
                return lacking(article, "page", page) if _may_be_a_remark(page, found, entry, stored) else article
        elif _is_better_than_page(feed, page, found, entry, rules):
            return replace(feed.article, facts=page.facts, notice=page.notice) if may_replace else _TEASER
    return page if isinstance(page, Failure) else _with_commentary(page, found, rules)


def _may_replace_page(
    feed: FeedText, failure: Failure, found: Candidates, entry: Entry, stored: TextRow | None
) -> bool:
    """Whether the feed's text may be stored for a page that gave none."""
    if failure.wait_until or failure.kind is FailureKind.OUR_BUG or feed.extent is Extent.LABEL:
        return False
    if failure.kind is FailureKind.MEDIA:
        return feed.extent is not Extent.EXCERPT
    if found.was_followed:
        return False
    if feed.extent is Extent.ARTICLE or (stored and stored.text == feed.article.text):
        return True
    # Under a headline, a few lines may as well be a remark on another site's article, or what a paid one gives away.
    may_have_more = failure.kind is FailureKind.LOCKED or (found.is_elsewhere and failure.kind is FailureKind.TEMPORARY)
    is_its_own = not stored or (entry.edit_sign is not None and stored.extractor == Extractor.FEED)
    return feed.extent is Extent.POST and is_its_own and (_is_no_article(entry) or not may_have_more)


def _may_be_a_remark(failure: Failure, found: Candidates, entry: Entry, stored: TextRow | None) -> bool:
    """Whether the feed's text may be a link blog's comment on the article. Only the other site's page can tell."""
    is_open = not stored or bool(stored.partial)
    return is_open and found.is_elsewhere and failure.kind is FailureKind.TEMPORARY and not _is_no_article(entry)


def _is_better_than_page(feed: FeedText, page: Article, found: Candidates, entry: Entry, rules: PageRules) -> bool:
    if found.was_followed or (found.is_elsewhere and feed.is_remark and not entry.item.is_media):
        return False
    if feed.extent is Extent.ARTICLE and page.partial and _is_much_longer(feed.article.text, page.text):
        return True
    if _is_selected(page, rules) or feed.extent not in (Extent.POST, Extent.ARTICLE):
        return False
    if feed.extent is Extent.ARTICLE and feed.is_fuller:
        return True
    is_frame = len(page.text) <= (len(feed.article.text) if page.is_confirmed else _FRAME_CHARS)
    return _is_no_article(entry) and not feed.is_on_page and is_frame


def _is_selected(page: Article, rules: PageRules) -> bool:
    return bool(rules.select) and not page.notice


def _is_no_article(entry: Entry) -> bool:
    return entry.item.is_media or not entry.title


def _with_commentary(page: Article, found: Candidates, rules: PageRules) -> Article:
    """Adds a link blog's own words to the article.

    On the feed's own site, a few lines that the page lacks are only a summary.
    """
    feed = found.feed
    is_own_post = feed and feed.extent is Extent.ARTICLE and not (page.partial or _is_selected(page, rules))
    if feed and feed.is_remark and (found.is_elsewhere or found.was_followed or is_own_post):
        return replace(page, is_linked=True, commentary=feed.article.text)
    return replace(page, is_linked=found.was_followed)


def _is_less_than(stored: TextRow, article: Article) -> bool:
    """Whether a partial text would replace a whole one, or a much larger part."""
    if not article.partial or article.text == stored.text:
        return False
    return not stored.partial or _is_much_longer(stored.text, article.text)


def _has_lost_its_link(stored: TextRow, article: Article, found: Candidates, rules: PageRules) -> bool:
    """Whether `follow` once led to a much longer text than the page has, as from an abstract to its paper."""
    is_unfollowed = bool(rules.follow) and isinstance(found.page, Article) and not found.was_followed
    was_elsewhere = stored.final_url not in (None, found.final_url)
    return is_unfollowed and was_elsewhere and _is_much_longer(stored.text, article.text)


def _is_much_longer(text: str | None, other: str | None) -> bool:
    return len(text or "") > _MUCH_LONGER * len(other or "")
