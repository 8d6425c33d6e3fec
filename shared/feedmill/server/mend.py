"""The Mend page: a page's blocks, a draft rule with the text that it gives, and saving and applying that rule."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from feedmill.articles.model import FeedHints
from feedmill.errors import BadInput
from feedmill.local.config import add_rule, rule_text
from feedmill.local.store.records import Record
from feedmill.model import Article, Failure, Reply
from feedmill.pipeline.fulltext.entry_fetch import EntryFetch
from feedmill.pipeline.fulltext.page_fetch import PageFetcher
from feedmill.pipeline.workers import JobFailed, in_worker
from feedmill.reading.reread import stored_first_page
from feedmill.rules import keys
from feedmill.rules.secrets import hide_secrets
from feedmill.server.article_html import typeset
from feedmill.server.backends import Laptop, Side
from feedmill.server.endpoints import record_named, side_of
from feedmill.server.templating import page
from feedmill.settings import MAX_PAGE_SECONDS, TextFormat
from feedmill.urls import ascii_host

_PAGES_KEPT = 4

router = APIRouter()


@router.get("/mend/{name}")
def mend(request: Request, name: str) -> Response:
    return _shown(request, name, None, None, None)


@router.post("/mend/{name}")
def change(
    request: Request,
    name: str,
    select: Annotated[str, Form()] = "",
    drop: Annotated[str, Form()] = "",
    block: Annotated[int | None, Form(ge=0)] = None,
    do: Annotated[Literal["preview", "save", "apply"], Form()] = "preview",
) -> Response:
    return _shown(request, name, (_lines(select), _lines(drop)), block, do)


def _shown(
    request: Request,
    name: str,
    draft: tuple[tuple[str, ...], tuple[str, ...]] | None,
    click: int | None,
    action: str | None,
) -> Response:
    from feedmill.server.rule_drafts import preview  # It loads the parsers.

    side, jobs = side_of(request), request.app.state.jobs
    with side.reading() as (db, rules):
        record = record_named(db, name)
    reply = _reply(side, record, request.app.state.pages, is_fresh=draft is None)
    if isinstance(reply, Failure):
        return page(request, "mend.html", entry=record, preview=None, error=hide_secrets(reply.error, record.sources))
    host, saved = ascii_host(reply.url), replace(rules, flags=side.flags).for_page(record.sources, reply.url)
    if action == "apply" and isinstance(side, Laptop):
        jobs.start(f"Applying the rule to {host}", partial(side.apply, host), (saved.select, saved.drop))
        return RedirectResponse(f"/entries/{record.key}", 303)

    error = _fault_in(draft) if draft else None
    select, drop = draft if draft and not error else (_lines(saved.select or ""), saved.drop)
    hints = FeedHints(reply.url, record.title, record.summary or "")
    try:
        seen = in_worker(MAX_PAGE_SECONDS, preview, reply, hints, saved, select, drop, click)
    except JobFailed as failed:
        return page(request, "mend.html", entry=record, preview=None, error=f"extraction_failed:{failed}")
    values: dict[str, Any] = {"select": seen.select} if ", ".join(seen.select) != (saved.select or "") else {}
    values |= {"drop": seen.drop} if seen.drop != saved.drop else {}
    rule, is_saved = rule_text(host, values) if values else "", False
    if action == "save" and rule and isinstance(side, Laptop):
        try:
            add_rule(side.config_path, rule)
            is_saved = True
        except (BadInput, OSError) as refusal:
            error = f"The rule was not saved: {refusal}"
    seen, is_markdown = hide_secrets(seen, record.sources), saved.settings.text_format is TextFormat.MARKDOWN
    return page(
        request,
        "mend.html",
        400 if error else 200,
        entry=record,
        preview=seen,
        draft=draft if error and draft else (seen.select, seen.drop),
        text=typeset(seen.result.text, is_markdown=is_markdown) if isinstance(seen.result, Article) else None,
        host=host,
        rule=hide_secrets(rule, record.sources),
        is_saved=is_saved,
        error=error and hide_secrets(error),
        config=side.config_path.name if isinstance(side, Laptop) else None,
    )


def _reply(side: Side, record: Record, kept: dict[str, Reply], *, is_fresh: bool) -> Reply | Failure:
    """Returns the entry's stored page, or else fetches it. The last few are kept, so that a click makes no request."""
    if not is_fresh and (known := kept.get(record.key)):
        return known
    with side.reading() as (db, _):
        if stored := stored_first_page(db, record, side.stack):
            return stored
    with side.services() as services:
        entry = services.stores.texts.entry(side.entry_id(record))
        if entry is None:
            return Failure("pruned")
        # As the entry's own, so that its link is trusted no more than in a run.
        found = EntryFetch(entry, PageFetcher(services, services.feeds_of(entry), keeps_bodies=True)).find()
    if not (found.reply and found.reply.is_success):
        result = found.attempt.result
        return result if isinstance(result, Failure) else Failure("its text comes from the feed, not from a page")
    for key in list(kept)[: -_PAGES_KEPT + 1]:
        kept.pop(key, None)
    kept[record.key] = found.reply
    return found.reply


def _lines(typed: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, typed.splitlines())))


def _fault_in(draft: tuple[tuple[str, ...], ...]) -> str | None:
    for selector in (each for part in draft for each in part):
        try:
            keys.RULE["drop"](selector)
        except ValueError as expected:
            return f"`{selector}` is not {expected}."
        if "${" in selector or not selector.isprintable():
            return f"`{selector}` holds a variable or a control code, which a selector here may not."
    return None
