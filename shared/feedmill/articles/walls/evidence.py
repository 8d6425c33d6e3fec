"""Measures how well a page matches the entry's title and summary."""

import re
from dataclasses import dataclass
from functools import cached_property

from feedmill.articles.html.body.find import Body
from feedmill.articles.html.body.measures import ARTICLE_TYPES, MAX_HEADLINE_CHARS, is_mostly_links
from feedmill.articles.html.page import Page
from feedmill.articles.model import FeedHints
from feedmill.text.similarity import TITLE_SEPARATOR, keywords, mentions, phrases, share, words

_URL = re.compile(r"https?://\S+")
_SUMMARY_CHARS = 400
_LEAST_SUMMARY_KEYWORDS = 4
_MANY_KEYWORDS = 4
_LEAST_QUOTE_WORDS = 3
_LEAST_SENTENCE_WORDS = 20
_WORDS_PER_LINK = 6
_MOST_OF_A_TITLE = 0.7
_MOST_OF_A_LINE = 0.8
MOST_OF_A_SUMMARY = 0.5


@dataclass(frozen=True)
class Evidence:
    """Compares a page with the feed's hints. Each measure is lazy, since the headline alone settles most pages."""

    page: Page
    body: Body
    hints: FeedHints

    @cached_property
    def text(self) -> str:
        """The body's words without markup, so that markdown's signs and addresses change no verdict."""
        return "\n\n".join(self.page.blocks[index].text for index in self.body.indexes)

    @cached_property
    def against_own_head(self) -> "Evidence | None":
        """Compares the page with its own title and description, if it declares itself an article."""
        declared = self.page.declared
        if not ("article:published_time" in declared or self.page.has_schema(*ARTICLE_TYPES)):
            return None
        title, summary = (declared.get(f"og:{name}") or declared.get(name, "") for name in ("title", "description"))
        return Evidence(self.page, self.body, FeedHints(self.hints.url, title, summary))

    @property
    def is_confirmed(self) -> bool:
        return self.shows_title or self.quotes_entry

    @cached_property
    def shows_title(self) -> bool:
        """Whether the title is the headline or a line above the text. A link to it, as on a home page, is not."""
        blocks, headline = self.page.blocks, self.body.headline
        if headline is not None and self._is_title(blocks[headline].text):
            return not is_mostly_links(blocks[headline]) or self.takes_title_as_its_own
        above = blocks[: self.body.indexes[0] + 1] if self.body.indexes else []
        return any(self._is_title(block.text) for block in above if not is_mostly_links(block))

    @property
    def takes_title_as_its_own(self) -> bool:
        headline = None if self.body.headline is None else self.page.blocks[self.body.headline]
        return bool(headline and self._is_title(headline.text) and (headline.box.tag == "h1" or self.declares_title))

    @property
    def declares_title(self) -> bool:
        """Whether the title is in `<title>` or `og:title`. No reader sees those, and walls often keep them."""
        return any(self._is_title(self.page.declared.get(name, "")) for name in ("title", "og:title"))

    @cached_property
    def quotes_entry(self) -> bool:
        return self.quotes_summary or (
            len(words(self._title)) >= _LEAST_QUOTE_WORDS
            and share(phrases(self._title), self._phrases) > _MOST_OF_A_TITLE
        )

    @cached_property
    def quotes_summary(self) -> bool:
        return bool(self.summary) and share(phrases(self.summary), self._phrases) > MOST_OF_A_SUMMARY

    @property
    def title_share(self) -> float:
        """The share of the title's keywords in the headline or the text. A single one, found once, is chance."""
        wanted = keywords(self._title)
        found = wanted & self._keywords
        says_much_else = len(wanted) >= _MANY_KEYWORDS or (len(wanted) > 1 and self.summary)
        if says_much_else and len(found) == 1 and mentions(self._headline_and_text, *found) == 1:
            return 0.0
        return share(wanted, found)

    @property
    def summary_share(self) -> float:
        return share(keywords(self.summary) - keywords(self._title), self._keywords)

    @cached_property
    def summary(self) -> str:
        """The summary's opening. Empty if it is only a label, an aggregator's links and counts, or the title again."""
        summary = self.hints.summary[:_SUMMARY_CHARS]
        count = len(words(summary))
        is_links = len(_URL.findall(summary)) > 1 or count < min(
            _LEAST_SENTENCE_WORDS, _WORDS_PER_LINK * self.hints.body_html.count("<a ")
        )
        news = keywords(summary) - keywords(self.hints.title)
        return "" if is_links or len(news) < _LEAST_SUMMARY_KEYWORDS else summary

    @cached_property
    def _phrases(self) -> set[tuple[str, str]]:
        return phrases(self._own_words(self.body.indexes))

    @cached_property
    def _keywords(self) -> set[str]:
        return keywords(self._headline_and_text)

    @cached_property
    def _headline_and_text(self) -> str:
        headline = [] if self.body.headline is None else [self.body.headline]
        return self._own_words(headline + self.body.indexes)

    @cached_property
    def _title(self) -> str:
        """The entry's title without the site's name, which a wall shows too."""
        return max(TITLE_SEPARATOR.split(self.hints.title[:MAX_HEADLINE_CHARS]), key=len)

    @cached_property
    def _title_words(self) -> set[str]:
        return set(words(self._title))

    def _own_words(self, indexes: list[int]) -> str:
        """Joins the blocks that are not mostly links. A link's words tell of another page."""
        blocks = (self.page.blocks[index] for index in indexes)
        return " ".join(block.text for block in blocks if not is_mostly_links(block))

    def _is_title(self, line: str) -> bool:
        found = set(words(line)) if len(line) < MAX_HEADLINE_CHARS else set()
        return share(self._title_words, found) >= _MOST_OF_A_TITLE or (
            len(found) >= _LEAST_QUOTE_WORDS and share(found, self._title_words) >= _MOST_OF_A_LINE
        )
