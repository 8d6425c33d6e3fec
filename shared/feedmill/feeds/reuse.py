"""A link that a feed uses again for a new item, when its memory has long lost the first and only the store knows."""

from dataclasses import replace

from feedmill.feeds.names import bare_page, plain_guid
from feedmill.model import Heading, Item, Listed, NewEntry
from feedmill.text.plain import sha256

# A store may have cut a title.
_COMPARED_TITLE_CHARS = 100


def as_another_entry(entry: NewEntry, listed: Listed, feed_url: str) -> NewEntry | None:
    """The entry under a key of its own, if the store took it for an earlier item at the same address."""
    earlier, heading = listed.earlier, entry.item.heading
    if earlier is None or entry.item.is_bare_link or not _is_another_item(entry, earlier):
        return None
    key = sha256(f"{feed_url}\nagain\n{entry.story_key}\n{plain_guid(heading.guid)}\n{heading.title}\n{_time(heading)}")
    # Stores also look an entry up by its guid, and with none by its page.
    has_own_guid = entry.has_own_guid and not _has_guid(entry.item, earlier.guid)
    return replace(entry, story_key=key, has_own_guid=has_own_guid, shares_page=entry.shares_page or not has_own_guid)


def _is_another_item(entry: NewEntry, earlier: Heading) -> bool:
    """More of its guid, title and date must differ than agree. A guid that is more than the link outweighs the rest."""
    heading = entry.item.heading
    if earlier == Heading():  # It is pruned, and all that the store knows is that its guid was another.
        return entry.has_own_guid
    pairs = [
        (heading.title[:_COMPARED_TITLE_CHARS], earlier.title[:_COMPARED_TITLE_CHARS]),
        (_time(heading), _time(earlier)),
    ]
    differences = [ours != theirs for ours, theirs in pairs if ours and theirs]
    if entry.has_own_guid and plain_guid(earlier.guid):
        is_same_guid = _has_guid(entry.item, earlier.guid)
        if is_same_guid and bare_page(heading.guid) != bare_page(heading.link):
            return False
        differences.append(not is_same_guid)
    return differences.count(True) > differences.count(False)


def _has_guid(item: Item, guid: str) -> bool:
    return plain_guid(guid) in (plain_guid(item.heading.guid), plain_guid(item.resolved_guid))


def _time(heading: Heading) -> str:
    return heading.date.isoformat(timespec="seconds") if heading.date else ""
