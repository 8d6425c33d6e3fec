"""Gathering the texts that an entry could get. Nothing is stored here, so `get` does just the same."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from feedmill.articles.choose_text import choose, may_matter
from feedmill.articles.joining import MAX_PAGES, has_same_title, joined, lacking, within_limit
from feedmill.articles.model import Candidates, FeedHints, FeedText, PageReading, page_url
from feedmill.model import SAVED_PAGES, Article, Attempt, Entry, Extractor, Failure, FailureKind, Reply, Status
from feedmill.pipeline import jobs
from feedmill.pipeline.fulltext.page_fetch import FetchedPage, PageFetcher, job_failure
from feedmill.pipeline.workers import JobFailed, in_worker
from feedmill.rules.values import PageRules, TextSource
from feedmill.settings import MAX_PAGE_SECONDS
from feedmill.urls import host_of, page_of, without_login

_NOT_FROM_A_PAGE = (Extractor.FEED, Extractor.TRANSCRIPT)


@dataclass(frozen=True)
class FetchResult:
    attempt: Attempt
    rules: PageRules
    """For the place where the search ended."""
    reply: Reply | None = None


class EntryFetch:
    """One try at one entry. `is_home` says whether a URL is on the site of one of its feeds."""

    def __init__(self, entry: Entry, pages: PageFetcher, is_home: Callable[[str], bool] = lambda _: True) -> None:
        self._entry = entry
        self._pages = pages
        self._is_home = is_home
        self._url = without_login(page_url(entry.canonical_url, entry.url))
        self._rules = pages.rules(self._url)
        self._followed: str | None = None
        self._fetched: FetchedPage | None = None
        self._asked_hosts: set[str] = set()
        row = pages.row
        has_page_text = row and row.status is Status.READY and row.extractor not in _NOT_FROM_A_PAGE and not row.partial
        known_text = (row.text or "") if row and has_page_text else ""
        self._hints = FeedHints(
            self._url, entry.title, entry.summary, entry.body_html, entry.body_source, known_text, entry.is_media
        )

    def find(self) -> FetchResult:
        return self._concluded(self._gather)

    def find_without_page(self, refused: Attempt) -> FetchResult:
        """For a page whose text has turned out to be a wall."""
        self._fetched = FetchedPage(PageReading(refused.result))
        attempt = self._concluded(lambda: self._with_feed_text(Candidates(page=refused.result))).attempt
        return FetchResult(replace(refused, result=attempt.result), self._rules)

    def _concluded(self, gather: Callable[[], Candidates]) -> FetchResult:
        hide = self._pages.services.rules.hide
        try:
            result = choose(replace(gather(), stored=self._pages.row), self._entry, self._rules)
        except JobFailed as failed:
            result = job_failure(failed, self._url, hide)
        reply = self._fetched.reply if self._fetched else None
        result = replace(result, notice=result.notice and hide(result.notice))
        if isinstance(result, Article):  # A page may echo the headers that it was sent.
            result = within_limit(_hidden(result, hide) if reply and reply.had_rule_headers else result)
        is_transcript = result.extractor is Extractor.TRANSCRIPT and self._entry.transcript_url
        final_url = reply.url if reply and not is_transcript else None  # Digests cite it, and want the episode.
        return FetchResult(Attempt(self._url, result, final_url, reply.status if reply else None), self._rules, reply)

    def _gather(self) -> Candidates:
        transcript = None
        if self._entry.transcript_url and self._rules.text is TextSource.AUTO:
            self._fetched = self._pages.transcript(self._entry.transcript_url, self._rules)
            transcript = self._fetched.reading.result
            if isinstance(transcript, Article) or transcript.wait_until:
                return Candidates(transcript)
            self._asked_hosts.add(host_of(self._entry.transcript_url))
            self._fetched = None
        page = self._page()
        return self._with_feed_text(Candidates(transcript, page, was_followed=bool(self._followed)))

    def _page(self) -> Article | Failure | None:
        """None if the entry has no page of its own, or a rule says that it is not to be read."""
        entry, rules = self._entry, self._rules
        if self._wants_no_page():
            return None
        if rules.follow and (found := self._link_in_body(rules.follow)):
            if page_of(found[0]) == page_of(self._url):  # The post is its own text, if only its title.
                self._hints = replace(self._hints, body_html=found[1], is_self_post=True)
                return None
            self._hints = replace(self._hints, body_html=found[1])
            return self._follow(found[0])
        if entry.shares_page and (rules.text is TextSource.AUTO or entry.url == entry.enclosure_url):
            return None
        fetched = self._ask(self._hints, may_follow=True)
        if self._wants_no_page():
            return None
        return self._follow(fetched.reading.followed) if fetched.reading.followed else self._whole(fetched)

    def _wants_no_page(self) -> bool:
        """A page that the user named has no feed to take a text from."""
        is_named = self._entry.is_bare_link and set(self._entry.feed_urls) <= {SAVED_PAGES}
        return self._rules.text is TextSource.FEED and not is_named

    def _link_in_body(self, selector: str) -> tuple[str, str] | None:
        html = self._entry.body_html
        return in_worker(MAX_PAGE_SECONDS, jobs.link_in_body, html, selector, self._url) if html else None

    def _follow(self, link: str) -> Article | Failure | None:
        self._followed, self._rules = link, self._pages.rules(link)
        if self._wants_no_page():
            return None
        # What an aggregator says of a link is no summary of it.
        hints = FeedHints(link, self._entry.title, known_text=self._hints.known_text)
        return self._whole(self._ask(hints, may_follow=False))

    def _ask(self, hints: FeedHints, *, may_follow: bool) -> FetchedPage:
        pages = self._pages.onward() if host_of(hints.url) in self._asked_hosts else self._pages
        fetched = self._fetched = pages.page(hints, may_follow=may_follow)
        self._asked_hosts.add(host_of(hints.url))
        if fetched.reply and fetched.reply.url != hints.url:
            self._asked_hosts.add(host_of(fetched.reply.url))
            self._rules = self._pages.rules(fetched.reply.url)
        return fetched

    def _whole(self, first: FetchedPage) -> Article | Failure:
        """With its later pages, as far as they can be had."""
        article, next_page = first.reading.result, first.reading.next_page
        if isinstance(article, Failure) or not (next_page and first.reply) or article.partial:
            return article
        for number in range(2, MAX_PAGES + 1):
            reading = self._pages.later_page(next_page.url, number, first.reply.url).reading
            page = reading.result
            if isinstance(page, Failure):
                if page.kind is FailureKind.OUR_BUG:
                    return page
                return replace(lacking(article, "page", page), notice=article.notice or page.notice)
            if not (next_page.is_sure or has_same_title(article, page)):
                break
            longer = joined(article, page)
            if longer.text == article.text:  # The site takes no notice of the number, or only its comments have pages.
                break
            article, next_page = replace(longer, partial=page.partial), reading.next_page
            if not next_page or page.partial:
                break
        else:
            article = replace(article, partial=f"too_many_pages:{MAX_PAGES}")
        is_short = len(article.text) < self._rules.settings.min_chars
        return Failure(f"text_too_short:{len(article.text)}", article.extractor) if is_short else article

    def _with_feed_text(self, found: Candidates) -> Candidates:
        page, reply = found.page, self._fetched.reply if self._fetched else None
        if not self._entry.body_html or (page and self._rules.text is TextSource.PAGE):
            return found
        if isinstance(page, Failure) and page.wait_until:
            return found
        urls = [self._followed or self._url, *([reply.url] if reply else [])]
        found = replace(found, is_elsewhere=page is not None and not any(map(self._is_home, urls)))
        if isinstance(page, Article):
            return replace(found, feed=self._feed_text(page.text, reply)) if may_matter(found, self._entry) else found
        return replace(found, feed=self._feed_text(self._fetched.reading.short_text if self._fetched else "", reply))

    def _feed_text(self, page_text: str, reply: Reply | None) -> FeedText | None:
        top = reply.body if reply else b""
        return in_worker(MAX_PAGE_SECONDS, jobs.read_feed_text, self._hints, self._rules, page_text, top)


def _hidden(article: Article, hide: Callable[[str], str]) -> Article:
    facts = {name: hide(value) for name, value in vars(article.facts).items() if isinstance(value, str)}
    return replace(article, text=hide(article.text), facts=replace(article.facts, **facts))  # type: ignore[arg-type]
