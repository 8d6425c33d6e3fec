"""Finds the signs of a wall in a page's address, markup and, as a last resort, words."""

import re
from enum import StrEnum
from urllib.parse import unquote, urlsplit

from feedmill.articles.html.body.find import Body
from feedmill.articles.html.body.links import asks_for_something
from feedmill.articles.html.body.measures import BoxSums, chars, holds, prose
from feedmill.articles.html.page import Page
from feedmill.articles.walls.evidence import Evidence
from feedmill.text.blocks import Box
from feedmill.text.similarity import TITLE_SEPARATOR, keywords, share, words
from feedmill.urls import canonical, have_same_host, is_web_url

_MAX_OTHER_WORDS = 4
_MAX_WALL_TITLE_CHARS = 80
_LEAST_COOKIES = 2


class WallKind(StrEnum):
    BOT_CHECK = "bot_check"
    CONSENT_WALL = "consent_wall"
    LOGIN_WALL = "login_wall"
    JAVASCRIPT_SHELL = "javascript_shell"
    NOT_FOUND = "not_found"
    HOME_PAGE = "home_page"
    TEASER = "teaser"
    UNRELATED = "unrelated"


# What programmers call these things in class names and addresses, whatever the language of the site.
_NAMES = {
    WallKind.BOT_CHECK: {"captcha", "challenge", "recaptcha", "turnstile"},
    WallKind.CONSENT_WALL: {"consent", "cookie", "cookies", "cookiewall", "gdpr"},
    WallKind.LOGIN_WALL: {"login", "paywall", "regwall", "signin", "subscribe"},
    WallKind.JAVASCRIPT_SHELL: {"noscript"},
    WallKind.NOT_FOUND: {"404", "notfound"},
}
_MOST_OF_THE_TEXT = 0.6
_MAX_WALL_PATH_WORDS = 4
_LEAST_STORY_PARAGRAPHS = 4
_LEAST_HEADLINE_KEYWORDS = 3
_MUCH_OF_A_HEADLINE = 0.4
_MAX_HEADER_BLOCKS = 20
NOTICE_CHARS = 1000
# Walls are short. Refusing a real article is the worse mistake, so a longer text needs stronger signs.
SHORT_CHARS = 2500
_HOME_PATH = re.compile(r"(/[a-z]{2}([-_][a-z]{2})?)?(/(index|default|home)(\.\w+)?)?/?", re.IGNORECASE)
_NOT_FOUND_CLASS = re.compile(r"(?<!\S)(error|page)?[-_]?(404|not[-_]?found)(?!\S)", re.IGNORECASE)
_NOT_FOUND = re.compile(r"(?<![\d.,])404(?![\d.,]\d|\d)")
_AMID_WORDS = re.compile(r"(?<=\w)(?<!error) 404 (?=\w)", re.IGNORECASE)


def wall_around_text(evidence: Evidence, *, may_hold_headline: bool) -> WallKind | None:
    """Returns the kind of wall for which the box around most of the text is named."""
    page, body = evidence.page, evidence.body
    if body.is_thread:  # Forums put their posts in `<noscript>`, for crawlers.
        return None
    text = BoxSums(page, body.indexes, chars)
    boxes = [box for box in page.boxes if text[box] > _MOST_OF_THE_TEXT * text.total and box.tag != "body"]
    return _named(
        {
            name
            for box in boxes
            if (may_hold_headline or not holds(box, body.headline)) and (wall := _named(names := _names_of(box, page)))
            if text.total < NOTICE_CHARS or _acts_as(wall, box, evidence)
            for name in names
        }
    )


def _acts_as(wall: WallKind, box: Box, evidence: Evidence) -> bool:
    """Whether a box with much text does what its name says. Sites also give such names to an article's box."""
    blocks, headline = evidence.page.blocks, evidence.body.headline
    subject = set() if headline is None or holds(box, headline) else keywords(blocks[headline].text)
    if len(subject) >= _LEAST_HEADLINE_KEYWORDS and share(subject, keywords(evidence.text)) > _MUCH_OF_A_HEADLINE:
        return False
    if wall is WallKind.JAVASCRIPT_SHELL:
        return "javascript" in evidence.text[:NOTICE_CHARS].lower() and len(evidence.text) < SHORT_CHARS
    if wall is WallKind.CONSENT_WALL and (evidence.summary or len(_COOKIE.findall(evidence.text)) >= _LEAST_COOKIES):
        return True
    return any(map(asks_for_something, blocks[box.start : box.end]))


def _names_of(box: Box, page: Page) -> set[str]:
    is_missing = _NOT_FOUND_CLASS.search(box.attributes.get("class", ""))
    return {box.tag, *page.names[box], *(["notfound"] if is_missing else [])}


def wall_in_title(page: Page, body: Body) -> WallKind | None:
    """Finds a 404 in the title or headline.

    Amid a headline's words, over several paragraphs, 404 is a flight or a road.
    """
    titles = ["" if body.headline is None else page.blocks[body.headline].text, page.declared["title"]]
    if sum(prose(page.blocks[index]) > 0 for index in body.indexes) >= _LEAST_STORY_PARAGRAPHS:
        titles = [_AMID_WORDS.sub("", title) for title in titles]
    return WallKind.NOT_FOUND if any(map(_NOT_FOUND.search, titles)) else None


def wall_in_form(evidence: Evidence) -> WallKind | None:
    """Finds a password field or a captcha. A weak sign: an article's comment form may ask for the same."""
    page = evidence.page
    if page.asks_for_password:
        return WallKind.LOGIN_WALL
    return WallKind.BOT_CHECK if page.has_captcha and len(evidence.text) < NOTICE_CHARS else None


def wall_in_address(asked: str, final: str) -> WallKind | None:
    """Says whether a redirect ended at a named wall, or at the home page or a section's page of the same site."""
    if not (is_web_url(asked) and is_web_url(final)):
        return None
    before, after = urlsplit(canonical(asked)), urlsplit(canonical(final))
    gained = set(words(f"{after.netloc} {after.path}")) - set(words(unquote(asked)))
    if len(words(after.path)) <= _MAX_WALL_PATH_WORDS and (cause := _named(gained)):
        return cause
    if not have_same_host(asked, final):
        return None
    if _HOME_PATH.fullmatch(before.path):
        return WallKind.HOME_PAGE if before.query and not after.query and _HOME_PATH.fullmatch(after.path) else None
    is_section = before.path.rstrip("/").startswith(after.path.rstrip("/") + "/") and after.path.strip("/").isalpha()
    return WallKind.HOME_PAGE if is_section or _HOME_PATH.fullmatch(after.path) else None


def _named(found: set[str]) -> WallKind | None:
    return next((cause for cause, signs in _NAMES.items() if signs & found), None)


_HEADLINES = {
    cause: re.compile(pattern, re.IGNORECASE)
    for cause, pattern in {
        WallKind.NOT_FOUND: r"not found|page\b.{0,30}\b(can.?t|cannot|could.?n.?t|could not) be found"
        r"|(can.?t|cannot|could.?n.?t|could not) find (that|this|the) page|page (does.?n.?t|does not) exist"
        r"|no longer (available|exists)|^nothing (found|here)|nicht gefunden|introuvable|non trouvée|no encontrada"
        r"|não encontrada|non trovata|niet gevonden|nie znaleziono|bulunamadı|не найдена"
        r"|見つかりません|页面不存在|找不到",
        WallKind.BOT_CHECK: r"^just a moment\W*$|^one more step$|^attention required|^access denied|^security check$"
        r"|are you (a )?(robot|human)|you(.re| are) (not a robot|(a )?human)|checking your browser|unusual traffic"
        r"|^pardon our interruption|^human verification",
        WallKind.CONSENT_WALL: r"^before you continue|we (value|care about|respect) your privacy"
        r"|^your privacy( choices)?$"
        r"|(we use|uses) cookies\W*$|^cookie (settings|consent|preferences|notice)$"
        r"|^bevor sie (zu .* weitergehen|fortfahren)"
        r"|^avant de continuer|^antes de continuar",
        WallKind.LOGIN_WALL: r"^(please )?(log|sign) ?in( required)?$"
        r"|(log ?in|sign in|subscribe|register) to (continue|read|keep|your)"
        r"|^anmeld(en|ung)$|^connexion$|^se connecter$|^iniciar sesión$|^accedi$|^inloggen$|^ログイン$|^登录$",
        WallKind.JAVASCRIPT_SHELL: r"^(please )?enable javascript|^javascript is (required|disabled|not available)",
    }.items()
}
# The same word in nearly every language.
_COOKIE = re.compile("cookie", re.IGNORECASE)


def wall_in_words(evidence: Evidence) -> WallKind | None:
    page, headline = evidence.page, evidence.body.headline
    lines = TITLE_SEPARATOR.split(page.declared["title"][: 2 * _MAX_WALL_TITLE_CHARS])
    # A heading far above the text may be that of a login form in the site's header.
    is_near = headline is not None and evidence.body.indexes[0] - headline <= _MAX_HEADER_BLOCKS
    shown = [page.blocks[headline].text] if headline is not None and is_near else []
    for line in shown or lines:
        if cause := _named_in(line.strip()):
            return cause
    return WallKind.CONSENT_WALL if _asks_about_cookies(evidence) else None


def _named_in(line: str) -> WallKind | None:
    """Returns the wall whose usual wording is nearly all of the line. An article about such pages says more."""
    for cause, pattern in _HEADLINES.items() if len(line) <= _MAX_WALL_TITLE_CHARS else ():
        if pattern.search(line) and len(words(pattern.sub("", line))) <= _MAX_OTHER_WORDS:
            return cause
    return None


def _asks_about_cookies(evidence: Evidence) -> bool:
    """Whether the text speaks of cookies, and a button follows it."""
    if len(_COOKIE.findall(evidence.text)) < _LEAST_COOKIES:
        return False
    last = evidence.body.indexes[-1]
    return any(block.box.tag in ("button", "form") for block in evidence.page.blocks[last : last + 2])
