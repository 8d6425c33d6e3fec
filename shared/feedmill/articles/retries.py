"""Makes an entry's new row from a try, and plans the next try."""

from collections.abc import Container
from dataclasses import replace
from datetime import datetime, timedelta

from feedmill.model import Article, Attempt, Entry, Failure, FailureKind, PageOverrides, State, Status, TextRow
from feedmill.rules.values import PageRules
from feedmill.settings import MAX_RETRY_WAIT, MAX_URL_CHARS, TextFormat, TextSettings
from feedmill.text.plain import cut, sha256
from feedmill.version import VERSION

# A site that is down gets at least so many tries over so long, which outlasts a weekend.
_PATIENT_TRIES = 6
_PATIENT_SPAN = timedelta(days=2)
# A post may go live after its item, but hardly later than this.
_FRESH_FOR = timedelta(days=7)
_WAIT_PER_AGE = 0.25
_MAX_DOUBLINGS = 16
_MAX_CODE_CHARS = 300
_MAX_COMMENTARY_CHARS = 50_000
_CUT_MARK = "\n\n[…]"


def rules_for(row: TextRow | None, rules: PageRules) -> PageRules:
    """Keeps a row's text format unless another is asked for. Release 0.1 noted none, but its markdown starts so."""
    if rules.asks_for_format or not (row and row.text):
        return rules
    had = row.text_format or (TextFormat.MARKDOWN if row.text.startswith("# ") else rules.settings.text_format)
    return replace(rules, settings=replace(rules.settings, text_format=had))


def temporary_failures(entry: Entry, row: TextRow | None, rules: PageRules, now: datetime) -> set[FailureKind]:
    """Returns the kinds of failure that get more tries than the default `max_retries`."""
    if rules.asks_for_retries:
        return set()
    born = entry.published_at or entry.first_seen_at
    is_fresh = born and not entry.is_backfill and (min(row.created_at, now) if row else now) - born < _FRESH_FOR
    return {FailureKind.TEMPORARY, FailureKind.ABSENT} if is_fresh else {FailureKind.TEMPORARY}


def slower_if_name_is_dead(failure: Failure, row: TextRow, now: datetime) -> Failure:
    """Lengthens the wait of a host that stays unreachable while others answer. Such a failure uses up no try."""
    if not (failure.is_unreachable and failure.wait_until):
        return failure
    later = now + min((now - row.created_at) * _WAIT_PER_AGE, MAX_RETRY_WAIT)
    return replace(failure, wait_until=max(failure.wait_until, later))


def after_attempt(
    row: TextRow | None, attempt: Attempt, settings: TextSettings, now: datetime, temporary: Container[FailureKind] = ()
) -> tuple[TextRow, State]:
    tried = TextRow(
        status=Status.FAILED,
        source_url=attempt.source_url[:MAX_URL_CHARS],
        final_url=attempt.final_url,
        http_status=attempt.http_status,
        fetched_at=now,
        created_at=row.created_at if row else now,
        updated_at=now,
        notice=_code(attempt.result.notice),
    )
    if row:
        history = {name: getattr(row, name) for name in ("revision", "revision_at", "refetch_wait", "told_to")}
        tried = replace(tried, **history)
    if isinstance(attempt.result, Article):
        ready, state = _after_text(row, replace(tried, text_format=settings.text_format), attempt.result)
        if attempt.result.may_be_completed:
            wait_until = attempt.result.wait_until
            ready = replace(ready, retry_count=(row.retry_count if row and row.partial else 0) + (wait_until is None))
            ready = _with_next_try(row, ready, wait_until, settings, FailureKind.TEMPORARY in temporary)
        return ready, state
    return _after_failure(row, tried, attempt.result, settings, attempt.result.kind in temporary)


def overrides_from(article: Article, entry: Entry) -> PageOverrides:
    """Takes from the page what the feed left out or guessed, and the author of an article that it only links to."""
    facts, is_guess, feed_author = article.facts, entry.item.is_bare_link, entry.item.author
    author = facts.author or "" if article.is_linked else facts.author if is_guess or not feed_author else None
    return PageOverrides(
        facts.title if is_guess or not entry.item.heading.title else None,
        None if author == feed_author else author,
        facts.published_at if is_guess or not entry.published_at else None,
    )


def with_commentator(content: TextRow, row: TextRow | None, entry: Entry) -> TextRow:
    """Notes who wrote a link blog's commentary, since the entry's author becomes the article's."""
    author = row.commentary_author if row and row.commentary else entry.item.author or None
    return replace(content, commentary_author=author) if content.commentary else content


def without_text(row: TextRow) -> TextRow:
    """Takes back a text that has turned out to be a wall."""
    return replace(row, status=Status.FAILED, text=None, text_hash=None)


def _after_text(row: TextRow | None, tried: TextRow, article: Article) -> tuple[TextRow, State]:
    ready = replace(
        tried,
        status=Status.READY,
        extractor=article.extractor,
        text=article.text,
        text_hash=sha256(article.text),
        facts=article.facts,
        page_count=article.page_count,
        partial=_code(article.partial),
        commentary=article.commentary and _shortened(article.commentary),
    )
    if row is None:
        return ready, State.READY_NEW
    return ready, State.READY_UNCHANGED if row.text_hash == ready.text_hash else State.READY_UPDATED


def _after_failure(
    row: TextRow | None, tried: TextRow, failure: Failure, settings: TextSettings, is_temporary: bool
) -> tuple[TextRow, State]:
    """Records a failure in the row, and keeps any text that the row has."""
    is_our_bug = failure.kind is FailureKind.OUR_BUG
    tries = (row.retry_count if row else 0) + (failure.wait_until is None and not is_our_bug)
    failed = replace(
        row if row and row.status is Status.READY else tried,
        source_url=tried.source_url,
        http_status=tried.http_status,
        fetched_at=tried.fetched_at,
        updated_at=tried.updated_at,
        notice=tried.notice,
        last_error=_code(failure.error),
        retry_count=tries,
        next_retry_at=None,
        faulty_release=VERSION if is_our_bug else None,
    )
    is_wanting = failed.status is Status.FAILED or (row and row.partial and row.next_retry_at)
    if is_wanting and not (failure.is_final or is_our_bug):
        failed = _with_next_try(row, failed, failure.wait_until, settings, is_temporary)
    if failed.status is Status.READY:
        return failed, State.READY_RETAINED
    failed = replace(failed, extractor=failure.extractor, is_final=failure.is_final)
    return failed, State.FAILED_UPDATED if row else State.FAILED_NEW


def _with_next_try(
    row: TextRow | None, tried: TextRow, wait_until: datetime | None, settings: TextSettings, is_temporary: bool
) -> TextRow:
    if not _has_tries_left(row, tried, wait_until, settings, is_temporary):
        return tried
    return replace(tried, next_retry_at=wait_until or tried.updated_at + retry_wait(tried.retry_count, settings))


def _has_tries_left(
    row: TextRow | None, failed: TextRow, wait_until: datetime | None, settings: TextSettings, is_temporary: bool
) -> bool:
    tries = failed.retry_count
    if not 0 < settings.max_retries <= tries:
        return True
    if row and row.next_retry_at is None and not row.faulty_release:  # It had been given up, and was forced.
        return False
    if wait_until:
        return True
    # The planned waits, not the clock: time in which we were offline or switched off gave the site no chance.
    waited = sum((retry_wait(each, settings) for each in range(1, min(tries, _MAX_DOUBLINGS))), timedelta())
    span = waited or abs(failed.updated_at - failed.created_at)
    return is_temporary and (tries < _PATIENT_TRIES or span < _PATIENT_SPAN)


def retry_wait(tries: int, settings: TextSettings) -> timedelta:
    minutes = settings.retry_backoff_minutes << min(tries - 1, _MAX_DOUBLINGS)
    return timedelta(minutes=min(minutes, MAX_RETRY_WAIT // timedelta(minutes=1)))


def _shortened(commentary: str) -> str:
    is_short = len(commentary) <= _MAX_COMMENTARY_CHARS
    return commentary if is_short else cut(commentary, _MAX_COMMENTARY_CHARS - len(_CUT_MARK)) + _CUT_MARK


def _code(code: str | None) -> str | None:
    return code and code[:_MAX_CODE_CHARS]
