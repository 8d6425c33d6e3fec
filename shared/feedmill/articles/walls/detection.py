"""Decides whether a page is a wall or unrelated. Refusing a real article is worse, so doubt favours the page."""

from feedmill.articles.walls.evidence import Evidence
from feedmill.articles.walls.signs import (
    NOTICE_CHARS,
    SHORT_CHARS,
    WallKind,
    wall_around_text,
    wall_in_address,
    wall_in_form,
    wall_in_title,
    wall_in_words,
)
from feedmill.model import Reply
from feedmill.text.similarity import keywords, share, words

_NOTICE_BLOCKS = 3
_FORM_PAGE_BLOCKS = 10
_LEAST_TITLE_WORDS = 3
# Shares of keywords.
_SOME_OF_THE_SUBJECT = 0.3
_MUCH_OF_THE_TITLE = 0.4
_ENOUGH_TO_OVERRULE = 0.5


def find_wall(reply: Reply, evidence: Evidence) -> WallKind | None:
    """Returns the wall that the reply shows signs of, unless the page matches the entry well enough."""
    redirect = wall_in_address(evidence.hints.url, reply.url)
    if redirect is WallKind.HOME_PAGE:  # It may well carry the entry's title and summary, among others.
        return None if evidence.takes_title_as_its_own else redirect
    if evidence.shows_title:
        return _wall_under_headline(evidence)
    if reply.is_challenge:
        return WallKind.BOT_CHECK
    wall = redirect or _wall_in_markup(evidence) or _wall_without_hints(evidence)
    if not wall or evidence.quotes_entry or max(evidence.title_share, evidence.summary_share) > _ENOUGH_TO_OVERRULE:
        return None
    return wall if redirect or not _matches_own_head(evidence) else None


def _wall_under_headline(evidence: Evidence) -> WallKind | None:
    if len(evidence.text) >= SHORT_CHARS or evidence.quotes_entry or shares_subject(evidence):
        return None
    if evidence.page.asks_for_password and evidence.summary and len(evidence.text) < NOTICE_CHARS:
        return WallKind.LOGIN_WALL
    wall = wall_around_text(evidence, may_hold_headline=False)
    return None if not wall or _matches_own_head(evidence) else wall


def _matches_own_head(evidence: Evidence) -> bool:
    """Whether the text matches the page's own head. A wall may keep the head, but its text does not match."""
    own = evidence.against_own_head
    if not (own and own.shows_title):
        return False
    return own.quotes_entry or shares_subject(own) or _text_has_title_words(own)


def _wall_without_hints(evidence: Evidence) -> WallKind | None:
    """Checks a short page by its own head and its wording, when the feed gives no summary."""
    if evidence.summary or len(evidence.text) >= SHORT_CHARS:
        return None
    if wall := wall_in_words(evidence):
        return wall
    own = evidence.against_own_head
    is_other = own and own.summary and not (own.is_confirmed or own.title_share or shares_subject(own))
    return WallKind.UNRELATED if is_other and len(evidence.text) < NOTICE_CHARS else None


def _wall_in_markup(evidence: Evidence) -> WallKind | None:
    """Finds a wall by its boxes, title or form. The longer the text, the stronger the sign that it takes."""
    page, body = evidence.page, evidence.body
    if len(evidence.text) >= SHORT_CHARS:
        return wall_around_text(evidence, may_hold_headline=False)
    wall = wall_around_text(evidence, may_hold_headline=True) or wall_in_title(page, body)
    may_be_a_form = evidence.summary or len(evidence.text) < NOTICE_CHARS
    return wall or (wall_in_form(evidence) if may_be_a_form and len(body.indexes) <= _FORM_PAGE_BLOCKS else None)


def is_unrelated(evidence: Evidence) -> bool:
    """Whether the page is short, and shares neither the title nor a real summary's words."""
    if len(evidence.text) >= SHORT_CHARS or evidence.is_confirmed or shares_subject(evidence):
        return False
    if evidence.declares_title:  # The head is the article's, but a reader may see something else.
        return bool(evidence.summary) and _is_notice(evidence) and not evidence.title_share
    # With a title alone we want more. An aggregator, whose summary is a label, may have reworded all of it.
    if evidence.summary:
        return True
    has_only_a_title = evidence.hints.summary in ("", evidence.hints.title)
    return has_only_a_title and _lacks_the_title(evidence) and not _matches_own_head(evidence)


def _lacks_the_title(evidence: Evidence) -> bool:
    """Whether the text has none of the title's words. A title that says little counts only against a short page."""
    telling = len(keywords(evidence.hints.title))
    if len(evidence.text) >= NOTICE_CHARS and telling < _LEAST_TITLE_WORDS:
        return False
    if telling:
        return not evidence.title_share
    title = set(words(evidence.hints.title))
    return len(title) >= _LEAST_TITLE_WORDS and share(title, set(words(evidence.text))) < _MUCH_OF_THE_TITLE


def belongs_to_entry(evidence: Evidence) -> bool:
    """Whether the text surely belongs to the entry. A paywall shows the headline too, so a few lines need more."""
    if len(evidence.text) >= NOTICE_CHARS or not evidence.summary or evidence.quotes_entry:
        return evidence.is_confirmed
    return evidence.shows_title and (shares_subject(evidence) or _text_has_title_words(evidence))


def _text_has_title_words(evidence: Evidence) -> bool:
    return share(keywords(evidence.hints.title), keywords(evidence.text)) > _SOME_OF_THE_SUBJECT


def _is_notice(evidence: Evidence) -> bool:
    """Whether the text is a few lines, straight under a headline of their own."""
    indexes, headline = evidence.body.indexes, evidence.body.headline
    is_brief = len(evidence.text) < NOTICE_CHARS and len(indexes) <= _NOTICE_BLOCKS
    return is_brief and indexes[0] - 1 == headline and not evidence.body.is_thread


def shares_subject(evidence: Evidence) -> bool:
    return evidence.summary_share >= _SOME_OF_THE_SUBJECT or (
        not evidence.shows_title and evidence.title_share >= _MUCH_OF_THE_TITLE
    )
