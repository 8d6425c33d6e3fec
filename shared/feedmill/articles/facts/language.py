"""Gives an article its language: the first that is declared, or else the one that its words tell."""

import re
from dataclasses import replace

from feedmill.model import Article

_TAG = re.compile(r"(?!(?:und|mul|zxx)\b)[a-z]{2,3}(?:-[a-z0-9]{1,8}){0,3}", re.IGNORECASE | re.ASCII)


def language_tag(declared: str) -> str | None:
    """Returns a tag such as `pt-BR`. None for a list of languages, a template's placeholder, or "undetermined"."""
    tag = declared.strip().replace("_", "-")
    return tag if _TAG.fullmatch(tag) else None


def with_language(article: Article, *declared: str) -> Article:
    """Sets the article's language. `declared` is what the server and the feed say, which gives way to its own."""
    language = next(filter(None, map(language_tag, (article.facts.language or "", *declared))), None)
    if not language:
        from feedmill.text.language import language_of

        language = language_of(article.text)
    return replace(article, facts=replace(article.facts, language=language))
