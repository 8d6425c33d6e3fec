"""Guesses from a URL alone whether its page is an article, and of what date."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

_PARTS = re.compile(r"[^/]*//[^/?#]*([^?#]*)\??([^#]*)")
_PAGE_ENDING = re.compile(r"(/index|/default)?\.(s?html?|php|aspx?|jsp)$")
_FILE = re.compile(
    r"\.(jpe?g|png|gif|webp|avif|svg|ico|css|js|json|xml|rss|atom|txt|zip|gz|tgz|exe|dmg|mp[34]|m4a|mov|webm|ics|kml)$"
)
_INDEX_WORDS = (
    "tags?|tagged|categor(?:y|ies|ias?|ie)|kategorien?|authors?|auteurs?|autor(?:es|en)?|labels?|"
    "schlagwort|etiquetas?|taxonomy|profiles?|users?|staff|contributors?"
)
# These name a section of stories, or a forum's threads, as often as an index.
_SECTION_WORDS = "topics?|themen?|search|people"
_WORD = r"[^/_-]++"
_NO_THREAD = r"(?!(?:/[^/]*)?/\d{3})"
# An index ends in a name, which has fewer words than a story's slug.
_INDEX = re.compile(
    rf"/(?:(?:{_INDEX_WORDS})(?:/{_WORD}(?:[_-]{_WORD}){{,2}}|/[^/]+/{_WORD}(?:-{_WORD})?)?|"
    rf"(?:{_SECTION_WORDS})(?:{_NO_THREAD}(?:/{_WORD}(?:[_-]{_WORD})?){{1,2}})?|"
    r"(?:blog|post|news)-(?:tags?|categor(?:y|ies)|authors?)/[^/]+|@[^/]+|m/signin|"
    r"(?:page|seite|pagina)[/-]?\d+|archives?|(?:19|20)\d\d(?:/[01]?\d(?:/[0-3]?\d)?)?)$"
)
_INDEX_QUERY = re.compile(r"(?:^|&)(?:paged?|pg|offset|tag|cat|category|author|s|q|m|share|replytocom|updated-max)=")
_FIXED_PAGE = re.compile(
    r"(?:/[a-z]{2}(?:-[a-z]{2})?)?(?:/(?:"
    r"about(?:-us|-me)?|contact(?:-us)?|privacy(?:-policy)?|terms(?:-of-(?:use|service)|-and-conditions)?|legal|"
    r"cookies?(?:-policy)?|imprint|impressum|datenschutz|log-?in|sign-?(?:in|up)|register|subscribe|account|cart|"
    r"newsletters?|careers|pricing|faq|sitemap|feed|rss|404|blogs?|news|posts|articles"
    r"))?"
)
_STORY_FOLDER = re.compile(r"/(?:blogs?|news|posts?|articles?|stor(?:y|ies)|p)/.")
_DATE = re.compile(r"/((?:19|20)\d\d)[/-]([01]\d)(?:[/-]([0-3]\d))?[/-](?=[^/])")
_NUMBERED = re.compile(r"\d{4}")
_ENDS_IN_NUMBER = re.compile(r"/\d{4}/?$")
_WORDS = re.compile(r"[^\W_]+")
_SLUG_WORDS = 3


def may_be_article(url: str) -> bool:
    """Rules out home, tag, author and archive pages, pagers, fixed pages such as /about, and files such as pictures."""
    path, query = _parts(url)
    if _INDEX_QUERY.search(query) and not _is_slug(path):
        return False
    if _FILE.search(path) or _INDEX.search(path):
        return False
    return bool(query) or not _FIXED_PAGE.fullmatch(path)


def articles_among(urls: Iterable[str]) -> set[str]:
    """Keeps the URLs that may be articles. /news/2024 is a year's archive, unless the site numbers its stories."""
    verdicts = {url: may_be_article(url) for url in urls}
    numbered = {url: url[: found.start()] for url in verdicts if (found := _ENDS_IN_NUMBER.search(url))}
    numbered_folders = {folder for url, folder in numbered.items() if verdicts[url]}
    return {url for url, verdict in verdicts.items() if verdict or numbered.get(url) in numbered_folders}


def looks_like_story(url: str) -> bool:
    path, query = _parts(url)
    return _is_slug(path) or bool(_NUMBERED.search(f"{path}?{query}") or _STORY_FOLDER.search(path))


def is_in_story_folder(url: str) -> bool:
    return bool(_STORY_FOLDER.search(_parts(url)[0]))


def names_a_day(url: str) -> bool:
    found = _DATE.search(_parts(url)[0] + "/-")
    return bool(found and found[3])


def folders_of(url: str) -> list[str]:
    """Returns the segments of the URL's path, in lower case."""
    return _parts(url)[0].split("/")[1:]


def slug_of(url: str) -> str:
    """Returns the last segment of the path, if that has enough words to identify one story."""
    path = _parts(url)[0]
    return path.rpartition("/")[2] if _is_slug(path) else ""


def date_of(url: str, claimed: datetime | None) -> datetime | None:
    """Returns the claimed date, unless the URL holds another. An edit changes the claimed date, but not the URL."""
    found = _DATE.search(url.partition("?")[0])
    if not found:
        return claimed
    try:
        start = datetime(int(found[1]), int(found[2]), int(found[3] or 1), tzinfo=UTC)
    except ValueError:
        return claimed
    zones, length = timedelta(days=1), timedelta(days=1 if found[3] else 31)
    return claimed if claimed and start - zones <= claimed <= start + length + zones else start


def _parts(url: str) -> tuple[str, str]:
    found = _PARTS.match(url.lower())
    path, query = (found[1].rstrip("/"), found[2]) if found else ("", "")
    return _PAGE_ENDING.sub("", path) if "." in path else path, query


def _is_slug(path: str) -> bool:
    return len(_WORDS.findall(path.rpartition("/")[2])) >= _SLUG_WORDS
