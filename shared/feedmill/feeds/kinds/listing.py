"""Reads a web page that lists stories: which of them are new, and where its older page is."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from feedmill.feeds import recency
from feedmill.feeds.bot_checks import gated_label
from feedmill.feeds.discovery import meta_refresh_of
from feedmill.feeds.kinds import seen_links
from feedmill.feeds.kinds.listing_anchors import Element, LinkPage, text_of
from feedmill.feeds.kinds.listing_stories import StoryLink, guessed_stories, selected_stories
from feedmill.feeds.kinds.model import MAX_POLL_ENTRIES, BackfillPage, PageLinks, PollContext, PollResult, is_skipped
from feedmill.feeds.kinds.seen_links import Seen, link_entry, link_item, page_name
from feedmill.feeds.memory import repeated
from feedmill.feeds.output.manifest import outcome_of
from feedmill.feeds.schedule import entry_gap_seconds
from feedmill.model import Reply
from feedmill.urls import host_of

FEED_TYPE = "listing"

# Up to this many unseen links in an odd place count as new. More are old stories that a redesign has brought up.
_MOST_OUT_OF_PLACE = 5
# A page that grows at once by more than this, and by more than its length, has begun to show its archive.
_MOST_GROWTH = 40
_LEAST_RELINKED = 3
_MOST_LINKS_OF_INTERSTITIAL = 2
# A page gives a day without its zone.
_DATE_SLACK = timedelta(days=1, hours=12)

_PAGE_NUMBER = re.compile(r"(?:[/?&_-](?:paged?|pg|seite|pagina)[/=_-]?|/index|[?&]p=)(\d{1,6})\b", re.IGNORECASE)
_OLDER = re.compile(r"\b(older|earlier|ältere|anciens|antiguas)\b", re.IGNORECASE)
_NEXT = re.compile(r"(next|more|(load|show|view) more|weiter|nächste|suivante?|siguiente)( \w+)?", re.IGNORECASE)
_LABEL_CHARS = 30


def poll(reply: Reply, context: PollContext) -> PollResult:
    document = LinkPage(reply)
    stories = _stories(document, context)
    dates = [story.heading.date for story in stories]
    outcome = replace(outcome_of(reply, dates, context.settings.days, context.now), feed_type=FEED_TYPE, bozo=False)
    if len(stories) <= _MOST_LINKS_OF_INTERSTITIAL:
        gated = gated_label(reply)
        refresh = None if gated else meta_refresh_of(reply)
        if gated or refresh or not stories:
            return PollResult(
                replace(outcome.failed(gated or _no_links(context)), gated=gated), page_links=PageLinks(refresh)
            )

    state, hashes = seen_links.unpack(seen_links.Format.LISTING, context.memory.marks)
    before = Seen(hashes)
    unseen = _unseen(stories, before)
    items = {index: link_item(stories[index].heading) for index in unseen}
    kept = [index for index in unseen if not is_skipped(items[index], context.rules)]
    if hashes:
        doubtful = _possibly_old(stories, unseen, before, state.get("size", 0))
        taken = _later_choice(stories, unseen, kept, doubtful, context)
    else:
        taken = _first_choice(stories, kept, context)
    after = before.plus(name for story in stories for name in (_page(story), _title(story), _shape(story)))
    return PollResult(
        replace(outcome, items_skipped=len(unseen) - len(kept), items_left=len(kept) - len(taken)),
        [link_entry(items[index]) for index in taken],
        seen_links.pack(seen_links.Format.LISTING, {"size": len(stories)}, after.hashes) if after != before else None,
        document.title,
        reply.url,
        entry_gap_seconds=entry_gap_seconds(dates),
    )


def backfill(reply: Reply, context: PollContext, since: datetime | None, _start: int) -> BackfillPage:
    document = LinkPage(reply)
    headings = [story.heading for story in _stories(document, context)]
    links = [heading.link for heading in headings]
    dates = [heading.date for heading in headings]
    indexes = recency.not_before(dates, range(len(headings)), since)
    items = [link_item(headings[index]) for index in indexes]
    entries = [link_entry(item) for item in items if not is_skipped(item, context.rules)]
    older = older_listing(document, frozenset(map(page_name, links))) if indexes else ""
    return BackfillPage(entries, links, [older] if older else [], len(items) - len(entries), has_dates=any(dates))


def _stories(document: LinkPage, context: PollContext) -> list[StoryLink]:
    selector = context.rules.links
    stories = selected_stories(document, selector) if selector else guessed_stories(document)
    return [
        replace(story, heading=replace(story.heading, date=recency.believable(story.heading.date, context.now)))
        for story in stories[:MAX_POLL_ENTRIES]
    ]


def _no_links(context: PollContext) -> str:
    if context.rules.links:
        return "no story links: nothing on the page matches the rule `links`"
    return "no story links on the page; if it shows some without JavaScript, the rule `links` can name them"


def _unseen(stories: list[StoryLink], before: Seen) -> list[int]:
    """Returns the stories at new URLs. Several known titles among them mean that the site has changed its URLs."""
    unseen = [index for index, story in enumerate(stories) if _page(story) not in before]
    recurring = repeated(story.heading.title for story in stories) | {""}
    relinked = {
        index for index in unseen if stories[index].heading.title not in recurring and _title(stories[index]) in before
    }
    return [index for index in unseen if index not in relinked] if len(relinked) >= _LEAST_RELINKED else unseen


def _first_choice(stories: list[StoryLink], kept: list[int], context: PollContext) -> list[int]:
    """Chooses a first poll's stories in page order, or by date if all have one: a page may start with its oldest."""
    dates = [story.heading.date for story in stories]
    in_window = recency.by_window(dates, kept, context.settings.days, context.now).indexes
    return sorted((in_window if all(dates) else sorted(in_window))[: context.settings.max_items_per_feed])


def _possibly_old(stories: list[StoryLink], unseen: list[int], before: Seen, size_before: int) -> set[int]:
    """Returns the unseen stories that may be old ones, shown by a redesign or a much longer page.

    In a list that we know, an unseen story is news wherever it stands.
    """
    known = sorted(set(range(len(stories))).difference(unseen))
    in_new_list = {index for index, story in enumerate(stories) if _shape(story) not in before}
    doubtful = in_new_list.intersection(unseen)
    if known and in_new_list.issuperset(known) and known[0] <= _MOST_GROWTH:  # A redesign, with its news on top.
        doubtful.difference_update(range(known[0]))
    growth, dates = len(stories) - size_before, [story.heading.date for story in stories]
    if growth > max(_MOST_GROWTH, size_before):
        doubtful.update(index for index in unseen if not known or index > known[-1])
    if growth > 0 and (oldest := min(filter(None, (dates[index] for index in known)), default=None)):
        doubtful.update(index for index in unseen if (dates[index] or oldest) < oldest)
    return doubtful if len(doubtful) > _MOST_OUT_OF_PLACE else set()


def _later_choice(
    stories: list[StoryLink], unseen: list[int], kept: list[int], doubtful: set[int], context: PollContext
) -> list[int]:
    """Chooses a later poll's stories. One that may be old needs a recent date."""
    dates = [story.heading.date for story in stories]
    trusted = recency.since(dates, doubtful, (context.last_success or context.now) - _DATE_SLACK)
    # With nothing known on it, the page has been rebuilt, and may also have turned over since we last came.
    trusted += _first_choice(stories, kept, context) if len(unseen) == len(stories) else []
    dropped = doubtful.difference(trusted)
    return [index for index in kept if index not in dropped]


def _page(story: StoryLink) -> str:
    return page_name(story.heading.link)


def _title(story: StoryLink) -> str:
    return f"title\n{story.heading.title.casefold()}"


def _shape(story: StoryLink) -> str:
    return f"shape\n{story.shape}"


def older_listing(document: LinkPage, stories: frozenset[str]) -> str:
    """Returns the URL of the page with the next older stories, or an empty string on the last page."""
    number = _number(document.url) or 1
    links = [
        (_signs_of_older(link, url, number), url)
        for link in document.root.iter("a", "link")
        if host_of(url := document.url_of(link)) == host_of(document.url)
        and page_name(url) not in stories
        and page_name(url) != page_name(document.url)
    ]
    signs, url = max(links, key=lambda link: link[0], default=((), ""))
    return url if any(signs) else ""


def _signs_of_older(link: Element, url: str, number: int) -> tuple[bool, ...]:
    """Returns the signs that a link goes to older stories, the surest first: some sites call their newer page next."""
    label = (text_of(link) or link.get("aria-label", "")).strip(" <>«»‹›←→.…")
    label = label if len(label) <= _LABEL_CHARS else ""
    # A manual's "next" is its next chapter, whose address has no number.
    is_numbered = bool(re.search(r"\d|\?", url.split("/", 3)[-1]))
    return (
        bool(_OLDER.search(label)),
        "next" in link.get("rel", "").lower().split() and is_numbered,
        _number(url) == number + 1 and link.tag == "a",
        bool(_NEXT.fullmatch(label) or "next" in link.get("class", "")) and is_numbered,
    )


def _number(url: str) -> int | None:
    return int(found[1]) if (found := _PAGE_NUMBER.search(url)) else None
