"""What a try does to an entry's row."""

from dataclasses import replace
from datetime import datetime, timedelta

from feedmill.model import Article, Attempt, Content, Credits, Entry, Failure, State, Status
from feedmill.settings import MAX_RETRY_WAIT, TextSettings
from feedmill.text.plain import sha256


def after_attempt(
    row: Content | None, attempt: Attempt, settings: TextSettings, now: datetime
) -> tuple[Content, State]:
    tried = Content(
        status=Status.FAILED,
        source_url=attempt.source_url,
        final_url=attempt.final_url,
        http_status=attempt.http_status,
        fetched_at=now,
        created_at=row.created_at if row else now,
        updated_at=now,
    )
    if isinstance(attempt.result, Article):
        return _after_text(row, tried, attempt.result)
    return _after_failure(row, tried, attempt.result, settings)


def credits_from(content: Content, entry: Entry) -> Credits:
    """The page fills in what the feed left out."""
    facts = content.facts
    return Credits(
        None if entry.title else facts.title,
        None if entry.author else facts.author,
        None if entry.published_at else facts.published_at,
    )


def _after_text(row: Content | None, tried: Content, article: Article) -> tuple[Content, State]:
    ready = replace(
        tried,
        status=Status.READY,
        extractor=article.extractor,
        text=article.text,
        text_hash=sha256(article.text),
        facts=article.facts,
    )
    if row is None:
        return ready, State.READY_NEW
    return ready, State.READY_UNCHANGED if row.text_hash == ready.text_hash else State.READY_UPDATED


def _after_failure(
    row: Content | None, tried: Content, failure: Failure, settings: TextSettings
) -> tuple[Content, State]:
    """Good text outlives a bad fetch."""
    tries = (row.retry_count if row else 0) + (failure.wait_until is None)
    failed = replace(tried, last_error=failure.error, retry_count=tries)
    if row and row.status is Status.READY:
        kept = replace(failed, status=Status.READY, text=row.text, text_hash=row.text_hash, facts=row.facts)
        return replace(kept, extractor=row.extractor, final_url=row.final_url), State.READY_RETAINED
    next_retry_at = _retry_time(failure, tries, settings, tried.updated_at)
    failed = replace(failed, extractor=failure.extractor, next_retry_at=next_retry_at, is_final=failure.is_final)
    return failed, State.FAILED_UPDATED if row else State.FAILED_NEW


def _retry_time(failure: Failure, tries: int, settings: TextSettings, now: datetime) -> datetime | None:
    if failure.is_final or 0 < settings.max_retries <= tries:
        return None
    return failure.wait_until or now + retry_wait(tries, settings)


def retry_wait(tries: int, settings: TextSettings) -> timedelta:
    minutes = settings.retry_backoff_minutes << min(tries - 1, 16)
    return timedelta(minutes=min(minutes, MAX_RETRY_WAIT // timedelta(minutes=1)))
