"""Walls known by their words. This is the last resort, for a short page of which no feed has said anything."""

import re

from feedmill.articles.judging.ties import Ties
from feedmill.articles.judging.walls import Cause
from feedmill.text.words import TITLE_SEPARATOR, words

_MAX_OTHER_WORDS = 4
_MAX_HEADLINE_CHARS = 80
_LEAST_COOKIES = 2
_HEADLINES = {
    cause: re.compile(pattern, re.IGNORECASE)
    for cause, pattern in {
        Cause.NOT_FOUND: r"not found|page\b.{0,30}\b(can.?t|cannot|could.?n.?t|could not) be found"
        r"|(can.?t|cannot|could.?n.?t|could not) find (that|this|the) page|page (does.?n.?t|does not) exist"
        r"|no longer (available|exists)|^nothing (found|here)|nicht gefunden|introuvable|non trouvée|no encontrada"
        r"|não encontrada|non trovata|niet gevonden|nie znaleziono|bulunamadı|не найдена"
        r"|見つかりません|页面不存在|找不到",
        Cause.BOT_CHECK: r"^just a moment\W*$|^one more step$|^attention required|^access denied|^security check$"
        r"|are you (a )?(robot|human)|you(.re| are) (not a robot|(a )?human)|checking your browser|unusual traffic"
        r"|^pardon our interruption|^human verification",
        Cause.CONSENT_WALL: r"^before you continue|we (value|care about|respect) your privacy|^your privacy( choices)?$"
        r"|(we use|uses) cookies\W*$|^cookie (settings|consent|preferences|notice)$"
        r"|^bevor sie (zu .* weitergehen|fortfahren)"
        r"|^avant de continuer|^antes de continuar",
        Cause.LOGIN_WALL: r"^(please )?(log|sign) ?in( required)?$"
        r"|(log ?in|sign in|subscribe|register) to (continue|read|keep|your)"
        r"|^anmeld(en|ung)$|^connexion$|^se connecter$|^iniciar sesión$|^accedi$|^inloggen$|^ログイン$|^登录$",
        Cause.JAVASCRIPT_SHELL: r"^(please )?enable javascript|^javascript is (required|disabled|not available)",
    }.items()
}
# The same word in nearly every language.
_COOKIE = re.compile("cookie", re.IGNORECASE)


def wall_in_words(ties: Ties) -> Cause | None:
    page, headline = ties.page, ties.body.headline
    lines = TITLE_SEPARATOR.split(page.declared["title"][: 2 * _MAX_HEADLINE_CHARS])
    shown = [] if headline is None else [page.blocks[headline].text]
    for line in shown or lines:
        if cause := _named_in(line.strip()):
            return cause
    return Cause.CONSENT_WALL if _asks_about_cookies(ties) else None


def _named_in(line: str) -> Cause | None:
    """It says little else, unlike the headline of an article about such pages."""
    for cause, pattern in _HEADLINES.items() if len(line) <= _MAX_HEADLINE_CHARS else ():
        if pattern.search(line) and len(words(pattern.sub("", line))) <= _MAX_OTHER_WORDS:
            return cause
    return None


def _asks_about_cookies(ties: Ties) -> bool:
    """The text speaks of cookies, and a button follows it."""
    if len(_COOKIE.findall(ties.text)) < _LEAST_COOKIES:
        return False
    last = ties.body.places[-1]
    return any(block.box.tag in ("button", "form") for block in ties.page.blocks[last : last + 2])
