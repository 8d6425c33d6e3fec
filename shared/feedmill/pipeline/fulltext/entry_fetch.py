"""Fetches an entry's transcript, pages and feed text, and picks one. Nothing is stored here, so `get` uses it too."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from feedmill.articles.choose_text import choose, lacking, may_matter, within_limit
from feedmill.articles.facts.language import with_language
from feedmill.articles.model import Candidates, FeedHints, FeedText, NextPage, PageReading, page_url
from feedmill.model import SAVED_PAGES, Article, Attempt, Entry, Extractor, Failure, FailureKind, Reply, Status
from feedmill.pipeline import worker_jobs
from feedmill.pipeline.fulltext.page_fetch import TOP_BYTES, FetchedPage, PageFetcher, job_failure
from feedmill.pipeline.workers import JobFailed, in_worker
from feedmill.rules.secrets import hide_secrets
from feedmill.rules.values import PageRules, TextSource
from feedmill.settings import MAX_PAGE_SECONDS
from feedmill.urls import host_of, page_of, without_login

_MAX_PAGES = 10
# A text that is partial for these causes is the article as far as it goes.
_LACKS_PAGES = ("missing_page", "too_many_pages")


@dataclass(frozen=True)
class FetchResult:
    attempt: Attempt
    rules: PageRules
    """For the address at which the fetch ended."""
    reply: Reply | None = None


class EntryFetch:
    """Makes one try at one entry. `is_home` says whether a URL is on the site of one of its feeds."""

    def __init__(self, entry: Entry, pages: PageFetcher, is_home: Callable[[str], bool] = lambda _: True) -> None:
        self._entry = entry
        self._pages = pages
        self._is_home = is_home
        self._url = without_login(page_url(entry.canonical_url, entry.url))
        self._rules = pages.rules(self._url)
        self._followed: str | None = None
        self._fetched: FetchedPage | None = None
        self._asked_hosts: set[str] = set()
        row = pages.row if pages.row and pages.row.status is Status.READY else None
        is_known = row and row.extractor != Extractor.FEED and (not row.partial or row.partial.startswith(_LACKS_PAGES))
        text = (row.text or "") if row and is_known else ""
        is_transcript = row and row.extractor == Extractor.TRANSCRIPT and entry.item.transcript_url
        known_text, self._known_transcript = ("", text) if is_transcript else (text, "")
        self._hints = FeedHints(
            self._url,
            entry.title,
            entry.item.summary,
            entry.item.body_html,
            entry.item.body_source,
            known_text,
            entry.item.is_media,
            known_page_count=row.page_count if row else 1,
            is_title_a_guess=entry.item.is_bare_link or not entry.item.heading.title,
            # The author of a link blog's item did not write the page.
            has_author=bool(entry.item.author) and not entry.item.is_bare_link and is_home(self._url),
            has_date=bool(entry.item.heading.date) and not entry.item.is_bare_link,
        )

    def find(self) -> FetchResult:
        return self._result_of(self._gather)

    def find_without_page(self, refused: Attempt) -> FetchResult:
        """Falls back on the feed's text, for a page that has turned out to be a wall."""
        self._fetched = FetchedPage(PageReading(refused.result))
        attempt = self._result_of(lambda: self._with_feed_text(Candidates(page=refused.result))).attempt
        return FetchResult(replace(refused, result=attempt.result), self._rules)

    def _result_of(self, gather: Callable[[], Candidates]) -> FetchResult:
        try:
            result = choose(replace(gather(), stored=self._pages.row), self._entry, self._rules)
        except JobFailed as failed:
            result = job_failure(failed, self._url)
        reply = self._fetched.reply if self._fetched else None
        is_transcript = result.extractor is Extractor.TRANSCRIPT and self._entry.item.transcript_url
        final_url = reply.url if reply and not is_transcript else None  # Digests cite it, and want the episode.
        attempt = Attempt(self._url, result, final_url, reply.status if reply else None)
        # A page may echo what it was sent. One that the user named is no subscription, so its parameters are no keys.
        attempt = hide_secrets(attempt, [feed for feed in self._pages.feeds if feed.url in self._entry.feed_urls])
        if isinstance(attempt.result, Article):
            attempt = replace(attempt, result=self._with_language(within_limit(attempt.result), reply))
        return FetchResult(attempt, self._rules, reply)

    def _with_language(self, article: Article, reply: Reply | None) -> Article:
        """Gives the article its language. A feed's counts for its own texts, but not for pages on other sites."""
        if not reply or article.extractor is Extractor.FEED:
            return with_language(article, self._entry.item.language)
        is_own = article.extractor is Extractor.TRANSCRIPT or (self._is_home(reply.url) and not article.is_linked)
        return with_language(article, reply.language, self._entry.item.language if is_own else "")

    def _gather(self) -> Candidates:
        transcript = None
        if self._entry.item.transcript_url and self._rules.text is TextSource.AUTO:
            self._fetched = self._pages.transcript(self._entry.item.transcript_url, self._rules, self._known_transcript)
            transcript = self._fetched.reading.result
            if isinstance(transcript, Article) or transcript.wait_until:
                return Candidates(transcript)
            self._asked_hosts.add(host_of(self._entry.item.transcript_url))
            self._fetched = None
        page = self._page()
        final_url = self._fetched.reply.url if self._fetched and self._fetched.reply else None
        return self._with_feed_text(
            Candidates(transcript, page, was_followed=bool(self._followed), final_url=final_url)
        )

    def _page(self) -> Article | Failure | None:
        """Fetches the entry's page. None if it has none of its own, or a rule says that it is not to be read."""
        entry, rules = self._entry, self._rules
        if self._wants_no_page():
            return None
        if rules.follow and (found := self._link_in_body(rules.follow)):
            if page_of(found[0]) == page_of(self._url):  # The post is its own text, if only its title.
                self._hints = replace(self._hints, body_html=found[1], is_self_post=True)
                return None
            self._hints = replace(self._hints, body_html=found[1])
            return self._follow(found[0])
        if entry.shares_page and (rules.text is TextSource.AUTO or entry.url == entry.item.enclosure_url):
            return None
        fetched = self._fetch_page(self._hints, may_follow=True)
        if self._wants_no_page():
            return None
        return self._follow(fetched.reading.followed) if fetched.reading.followed else self._whole(fetched, self._hints)

    def _wants_no_page(self) -> bool:
        """Whether a rule asks for the feed's text alone. A page that the user named has no feed to take a text from."""
        is_named = self._entry.item.is_bare_link and set(self._entry.feed_urls) <= {SAVED_PAGES}
        return self._rules.text is TextSource.FEED and not is_named

    def _link_in_body(self, selector: str) -> tuple[str, str] | None:
        html = self._entry.item.body_html
        return in_worker(MAX_PAGE_SECONDS, worker_jobs.link_in_body, html, selector, self._url) if html else None

    def _follow(self, link: str) -> Article | Failure | None:
        self._followed, self._rules = link, self._pages.rules(link)
        if self._wants_no_page():
            return None
        # What an aggregator says of a link is no summary of it.
        known = self._hints
        hints = FeedHints(link, known.title, known_text=known.known_text, known_page_count=known.known_page_count)
        return self._whole(self._fetch_page(hints, may_follow=False), hints)

    def _fetch_page(self, hints: FeedHints, *, may_follow: bool) -> FetchedPage:
        pages = self._pages.onward() if host_of(hints.url) in self._asked_hosts else self._pages
        fetched = self._fetched = pages.page(hints, may_follow=may_follow)
        self._asked_hosts.add(host_of(hints.url))
        if fetched.reply and fetched.reply.url != hints.url:
            self._asked_hosts.add(host_of(fetched.reply.url))
            self._rules = self._pages.rules(fetched.reply.url)
        return fetched

    def _whole(self, first: FetchedPage, hints: FeedHints) -> Article | Failure:
        """Fetches the article's later pages, if it has any, and returns the verdict on all of them together."""
        reading = first.reading
        if not (first.reply and reading.first_page) or reading.first_page.partial:
            return reading.result
        later, missing, has_more = self._later_pages(first.reply.url, reading.first_page, reading.next_page)
        if missing and missing.kind is FailureKind.OUR_BUG:
            return missing
        if later:
            reading = self._pages.read(
                worker_jobs.read_reply, first.reply, hints, replace(self._rules, follow=None), later
            )
            self._fetched = replace(first, reading=reading)
        result = reading.result
        if isinstance(result, Article):
            result = replace(result, page_count=1 + len(later))
        if not missing:
            if has_more and isinstance(result, Article):
                return replace(result, partial=f"too_many_pages:{_MAX_PAGES}")
            return result
        result = replace(result, notice=result.notice or missing.notice)
        if isinstance(result, Article):
            return lacking(result, "page", missing)
        if missing.wait_until:  # The missing page may change the verdict.
            return replace(missing, notice=result.notice)
        return replace(result, kind=missing.kind) if missing.kind is FailureKind.TEMPORARY else result

    def _later_pages(self, url: str, first: Article, link: NextPage | None) -> tuple[list[Reply], Failure | None, bool]:
        """Returns the later pages, the failure that ended them if any, and whether they go on past the limit."""
        pages = [first]
        replies: list[Reply] = []
        while link and len(pages) < _MAX_PAGES:
            fetched = self._pages.later_page(link.url, len(pages) + 1, url)
            page = fetched.reading.result
            if isinstance(page, Failure):
                return replies, page, False
            if not (fetched.reply and in_worker(MAX_PAGE_SECONDS, worker_jobs.continues, pages, page, link)):
                return replies, None, False
            pages.append(page)
            replies.append(fetched.reply)
            link = None if page.partial else fetched.reading.next_page
        return replies, None, link is not None

    def _with_feed_text(self, found: Candidates) -> Candidates:
        page, reply = found.page, self._fetched.reply if self._fetched else None
        if not self._entry.item.body_html or (page and self._rules.text is TextSource.PAGE):
            return found
        if isinstance(page, Failure) and page.wait_until:
            return found
        urls = [self._followed or self._url, *([reply.url] if reply else [])]
        found = replace(found, is_elsewhere=page is not None and not any(map(self._is_home, urls)))
        if isinstance(page, Article):
            return replace(found, feed=self._feed_text(page.text, reply)) if may_matter(found, self._entry) else found
        return replace(found, feed=self._feed_text(self._fetched.reading.short_text if self._fetched else "", reply))

    def _feed_text(self, page_text: str, reply: Reply | None) -> FeedText | None:
        top = reply.body[:TOP_BYTES] if reply else b""
        return in_worker(MAX_PAGE_SECONDS, worker_jobs.read_feed_text, self._hints, self._rules, page_text, top)
