"""Gathering the texts that an entry could get. Nothing is stored here, so `get` does just the same."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from feedmill.articles.choose_text import choose, may_matter
from feedmill.articles.joining import MAX_PAGES, has_same_title, joined, lacking, within_limit
from feedmill.articles.model import Candidates, FeedText, Survey, Witness, page_url
from feedmill.model import SAVED_PAGES, Article, Attempt, Entry, Extractor, Failure, Reply, Setback, Status
from feedmill.pipeline import jobs
from feedmill.pipeline.fulltext.page_fetch import Visit, Visitor, job_failure
from feedmill.pipeline.workers import JobFailed, in_worker
from feedmill.rules.values import PageRules, TextSource
from feedmill.settings import MAX_PAGE_SECONDS
from feedmill.urls import host_of, page_of, without_login

_NOT_FROM_A_PAGE = (Extractor.FEED, Extractor.TRANSCRIPT)


@dataclass(frozen=True)
class Finding:
    attempt: Attempt
    rules: PageRules
    """For the place where the search ended."""
    reply: Reply | None = None


class Search:
    """One try at one entry. `is_home` says whether a URL is on the site of one of its feeds."""

    def __init__(self, entry: Entry, visitor: Visitor, is_home: Callable[[str], bool] = lambda _: True) -> None:
        self._entry = entry
        self._visitor = visitor
        self._is_home = is_home
        self._url = without_login(page_url(entry.canonical_url, entry.url))
        self._rules = visitor.rules(self._url)
        self._followed: str | None = None
        self._visit: Visit | None = None
        self._asked_hosts: set[str] = set()
        row = visitor.row
        has_page_text = row and row.status is Status.READY and row.extractor not in _NOT_FROM_A_PAGE and not row.partial
        known_text = (row.text or "") if row and has_page_text else ""
        self._witness = Witness(
            self._url, entry.title, entry.summary, entry.body_html, entry.body_source, known_text, entry.is_media
        )

    def find(self) -> Finding:
        return self._concluded(self._gather)

    def find_without_page(self, refused: Attempt) -> Finding:
        """For a page whose text has turned out to be a wall."""
        self._visit = Visit(Survey(refused.result))
        attempt = self._concluded(lambda: self._with_feed_text(Candidates(page=refused.result))).attempt
        return Finding(replace(refused, result=attempt.result), self._rules)

    def _concluded(self, gather: Callable[[], Candidates]) -> Finding:
        hide = self._visitor.workplace.rules.hide
        try:
            result = choose(replace(gather(), stored=self._visitor.row), self._entry, self._rules)
        except JobFailed as failed:
            result = job_failure(failed, self._url, hide)
        reply = self._visit.reply if self._visit else None
        result = replace(result, notice=result.notice and hide(result.notice))
        if isinstance(result, Article):  # A page may echo the headers that it was sent.
            result = within_limit(_hidden(result, hide) if reply and reply.had_rule_headers else result)
        is_transcript = result.extractor is Extractor.TRANSCRIPT and self._entry.transcript_url
        final_url = reply.url if reply and not is_transcript else None  # Digests cite it, and want the episode.
        return Finding(Attempt(self._url, result, final_url, reply.status if reply else None), self._rules, reply)

    def _gather(self) -> Candidates:
        transcript = None
        if self._entry.transcript_url and self._rules.text is TextSource.AUTO:
            self._visit = self._visitor.transcript(self._entry.transcript_url, self._rules)
            transcript = self._visit.survey.result
            if isinstance(transcript, Article) or transcript.wait_until:
                return Candidates(transcript)
            self._asked_hosts.add(host_of(self._entry.transcript_url))
            self._visit = None
        page = self._page()
        return self._with_feed_text(Candidates(transcript, page, was_followed=bool(self._followed)))

    def _page(self) -> Article | Failure | None:
        """None if the entry has no page of its own, or a rule says that it is not to be read."""
        entry, rules = self._entry, self._rules
        if self._wants_no_page():
            return None
        if rules.follow and (found := self._link_in_body(rules.follow)):
            if page_of(found[0]) == page_of(self._url):  # The post is its own text, if only its title.
                self._witness = replace(self._witness, body_html=found[1], is_self_post=True)
                return None
            self._witness = replace(self._witness, body_html=found[1])
            return self._follow(found[0])
        if entry.shares_page and (rules.text is TextSource.AUTO or entry.url == entry.enclosure_url):
            return None
        visit = self._ask(self._witness, may_follow=True)
        if self._wants_no_page():
            return None
        return self._follow(visit.survey.followed) if visit.survey.followed else self._whole(visit)

    def _wants_no_page(self) -> bool:
        """A page that the user named has no feed to take a text from."""
        is_named = self._entry.is_bare_link and set(self._entry.feed_urls) <= {SAVED_PAGES}
        return self._rules.text is TextSource.FEED and not is_named

    def _link_in_body(self, selector: str) -> tuple[str, str] | None:
        html = self._entry.body_html
        return in_worker(MAX_PAGE_SECONDS, jobs.link_in_body, html, selector, self._url) if html else None

    def _follow(self, link: str) -> Article | Failure | None:
        self._followed, self._rules = link, self._visitor.rules(link)
        if self._wants_no_page():
            return None
        # What an aggregator says of a link is no summary of it.
        witness = Witness(link, self._entry.title, known_text=self._witness.known_text)
        return self._whole(self._ask(witness, may_follow=False))

    def _ask(self, witness: Witness, *, may_follow: bool) -> Visit:
        visitor = self._visitor.onward() if host_of(witness.url) in self._asked_hosts else self._visitor
        visit = self._visit = visitor.page(witness, may_follow=may_follow)
        self._asked_hosts.add(host_of(witness.url))
        if visit.reply and visit.reply.url != witness.url:
            self._asked_hosts.add(host_of(visit.reply.url))
            self._rules = self._visitor.rules(visit.reply.url)
        return visit

    def _whole(self, first: Visit) -> Article | Failure:
        """With its later pages, as far as they can be had."""
        article, next_page = first.survey.result, first.survey.next_page
        if isinstance(article, Failure) or not (next_page and first.reply) or article.partial:
            return article
        for number in range(2, MAX_PAGES + 1):
            survey = self._visitor.later_page(next_page.url, number, first.reply.url).survey
            page = survey.result
            if isinstance(page, Failure):
                if page.setback is Setback.OUR_BUG:
                    return page
                return replace(lacking(article, "page", page), notice=article.notice or page.notice)
            if not (next_page.is_sure or has_same_title(article, page)):
                break
            longer = joined(article, page)
            if longer.text == article.text:  # The site takes no notice of the number, or only its comments have pages.
                break
            article, next_page = replace(longer, partial=page.partial), survey.next_page
            if not next_page or page.partial:
                break
        else:
            article = replace(article, partial=f"too_many_pages:{MAX_PAGES}")
        is_short = len(article.text) < self._rules.settings.min_chars
        return Failure(f"text_too_short:{len(article.text)}", article.extractor) if is_short else article

    def _with_feed_text(self, found: Candidates) -> Candidates:
        page, reply = found.page, self._visit.reply if self._visit else None
        if not self._entry.body_html or (page and self._rules.text is TextSource.PAGE):
            return found
        if isinstance(page, Failure) and page.wait_until:
            return found
        urls = [self._followed or self._url, *([reply.url] if reply else [])]
        found = replace(found, is_elsewhere=page is not None and not any(map(self._is_home, urls)))
        if isinstance(page, Article):
            return replace(found, feed=self._feed_text(page.text, reply)) if may_matter(found, self._entry) else found
        return replace(found, feed=self._feed_text(self._visit.survey.short_text if self._visit else "", reply))

    def _feed_text(self, page_text: str, reply: Reply | None) -> FeedText | None:
        top = reply.body if reply else b""
        return in_worker(MAX_PAGE_SECONDS, jobs.read_feed_text, self._witness, self._rules, page_text, top)


def _hidden(article: Article, hide: Callable[[str], str]) -> Article:
    facts = {name: hide(value) for name, value in vars(article.facts).items() if isinstance(value, str)}
    return replace(article, text=hide(article.text), facts=replace(article.facts, **facts))  # type: ignore[arg-type]
