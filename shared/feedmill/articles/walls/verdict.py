"""Whether a page is this entry's article. Refusing a real one is the worse mistake, so doubt favours the page."""

from feedmill.articles.walls.evidence import MOST_OF_A_SUMMARY, Ties
from feedmill.articles.walls.signs import (
    NOTICE_CHARS,
    Cause,
    wall_around_text,
    wall_in_address,
    wall_in_form,
    wall_in_title,
    wall_in_words,
)
from feedmill.model import Reply
from feedmill.text.words import keywords, phrases, share, words

_SHORT_CHARS = 2500
_NOTICE_BLOCKS = 3
_FORM_PAGE_BLOCKS = 10
_OPENING_CHARS = 200
_LEAST_TITLE_WORDS = 3
# Shares of keywords.
_SOME_OF_THE_SUBJECT = 0.3
_MUCH_OF_THE_TITLE = 0.4
_ENOUGH_TO_OVERRULE = 0.5
# Shares of phrases.
_MUCH_OF_THE_OLD_TEXT = 0.4
_MOST_OF_THE_NEW_TEXT = 0.5
_SAME_OPENING = 0.6


def seen_wall(reply: Reply, ties: Ties) -> Cause | None:
    """The reply shows signs of a wall, and the page does too little to prove otherwise."""
    redirect = wall_in_address(ties.witness.url, reply.url)
    if redirect is Cause.HOME_PAGE:  # It may well carry the entry's title and summary, among others.
        return None if ties.takes_title_as_its_own else redirect
    if ties.shows_title:
        return _wall_under_headline(ties)
    if reply.is_challenge:
        return Cause.BOT_CHECK
    wall = redirect or _wall_in_markup(ties) or _wall_without_witness(ties)
    if not wall or ties.quotes_entry or max(ties.title_share, ties.summary_share) > _ENOUGH_TO_OVERRULE:
        return None
    return wall if redirect or not _is_an_article_by_its_own_word(ties) else None


def _wall_under_headline(ties: Ties) -> Cause | None:
    if len(ties.text) >= _SHORT_CHARS or ties.quotes_entry or _shares_subject(ties):
        return None
    if ties.page.asks_for_password and ties.summary and len(ties.text) < NOTICE_CHARS:
        return Cause.LOGIN_WALL
    wall = wall_around_text(ties.page, ties.body, may_hold_headline=False)
    return None if not wall or _is_an_article_by_its_own_word(ties) else wall


def _is_an_article_by_its_own_word(ties: Ties) -> bool:
    """A wall may keep the article's head and headline, but its text has nothing to do with them."""
    own = ties.to_its_head
    if not (own and own.shows_title):
        return False
    return own.quotes_entry or _shares_subject(own) or _text_has_title_words(own)


def _wall_without_witness(ties: Ties) -> Cause | None:
    """With no summary to check a short page against, its own head and its wording must do."""
    if ties.summary or len(ties.text) >= _SHORT_CHARS:
        return None
    if wall := wall_in_words(ties):
        return wall
    own = ties.to_its_head
    is_other = own and own.summary and not (own.is_confirmed or own.title_share or _shares_subject(own))
    return Cause.UNRELATED if is_other and len(ties.text) < NOTICE_CHARS else None


def _wall_in_markup(ties: Ties) -> Cause | None:
    """The longer the text, the stronger the sign that it takes."""
    page, body = ties.page, ties.body
    if len(ties.text) >= _SHORT_CHARS:
        return wall_around_text(page, body, may_hold_headline=False)
    wall = wall_around_text(page, body, may_hold_headline=True) or wall_in_title(page, body)
    is_little_but_a_form = len(body.places) <= _FORM_PAGE_BLOCKS and (ties.summary or len(ties.text) < NOTICE_CHARS)
    return wall or (wall_in_form(page) if is_little_but_a_form else None)


def is_unrelated(ties: Ties) -> bool:
    """A short page that shares neither the title nor a real summary's words."""
    if len(ties.text) >= _SHORT_CHARS or ties.is_confirmed or _shares_subject(ties):
        return False
    if ties.declares_title:  # The head is the article's, but a reader may see something else.
        return bool(ties.summary) and _is_notice(ties) and not ties.title_share
    # With a title alone we want more. An aggregator, whose summary is a label, may have reworded all of it.
    if ties.summary:
        return True
    has_only_a_title = ties.witness.summary in ("", ties.witness.title)
    return has_only_a_title and _lacks_the_title(ties) and not _is_an_article_by_its_own_word(ties)


def _lacks_the_title(ties: Ties) -> bool:
    """The less the title says, the shorter the page that it can refute."""
    telling = len(keywords(ties.witness.title))
    if len(ties.text) >= NOTICE_CHARS and telling < _LEAST_TITLE_WORDS:
        return False
    if telling:
        return not ties.title_share
    title = set(words(ties.witness.title))
    return len(title) >= _LEAST_TITLE_WORDS and share(title, set(words(ties.text))) < _MUCH_OF_THE_TITLE


def is_surely_the_entrys(ties: Ties) -> bool:
    """A paywall shows the right headline too. A few lines under it must have something to do with a real summary."""
    if len(ties.text) >= NOTICE_CHARS or not ties.summary or ties.quotes_entry:
        return ties.is_confirmed
    return ties.shows_title and (_shares_subject(ties) or _text_has_title_words(ties))


def _text_has_title_words(ties: Ties) -> bool:
    return share(keywords(ties.witness.title), keywords(ties.text)) > _SOME_OF_THE_SUBJECT


def loses_known_text(ties: Ties, text: str) -> Cause | None:
    """An edit keeps much of the old text, or is still plainly the entry's."""
    known = ties.witness.known_text
    if not known or text == known:
        return None
    old, new = phrases(known), phrases(text)
    is_stub = len(text) < min(_SHORT_CHARS, len(known) / 2)
    if is_stub and _opens_like(text, known):
        return Cause.TEASER
    if share(old, new) > _MUCH_OF_THE_OLD_TEXT or share(new, old) > _MOST_OF_THE_NEW_TEXT or ties.quotes_summary:
        return None
    if ties.is_confirmed:
        return Cause.UNRELATED if is_stub and not _shares_subject(ties) else None
    # The old text may itself be a wall that got through. Then a longer text on the entry's subject is welcome.
    was_borne_out = any(share(phrases(said), old) > MOST_OF_A_SUMMARY for said in (ties.summary, ties.witness.title))
    return Cause.UNRELATED if was_borne_out or len(text) < len(known) or not _shares_subject(ties) else None


def _is_notice(ties: Ties) -> bool:
    """A few lines, straight under a headline of their own."""
    places, headline = ties.body.places, ties.body.headline
    is_brief = len(ties.text) < NOTICE_CHARS and len(places) <= _NOTICE_BLOCKS
    return is_brief and places[0] - 1 == headline and not ties.body.is_thread


def _opens_like(text: str, whole: str) -> bool:
    return share(phrases(whole[:_OPENING_CHARS]), phrases(text)) > _SAME_OPENING


def _shares_subject(ties: Ties) -> bool:
    return ties.summary_share >= _SOME_OF_THE_SUBJECT or (
        not ties.shows_title and ties.title_share >= _MUCH_OF_THE_TITLE
    )
