"""What a block's links say of it: that it points to another story, asks something of the reader, or cites a source."""

import re

from feedmill.articles.choosing.measures import DATA_KINDS, chars, is_mostly_links
from feedmill.articles.page import Page
from feedmill.text.blocks import Block
from feedmill.text.words import words

_LEAST_HEADLINE_WORDS = 4
_NEARLY_ALL = 0.9
_ELSEWHERE = re.compile("#|//|[a-z]+:", re.IGNORECASE)
_SIGN_UP = re.compile(r"/(subscribe|subscription|newsletter)s?/?(\?|#|$)", re.IGNORECASE)
# Addresses are in English on most sites, whatever their language.
_OFFER = re.compile(
    r"[/.=-](subscri(be|ptions?)|newsletters?|abo|abonnement|sign-?(up|in)|login|register|donate|membership"
    r"|privacy|datenschutz\w*|cookies?)\b|whatsapp\.com/channel|news\.google\.",
    re.IGNORECASE,
)
_LABELLED = re.compile(r".{1,30}[:：|»>→►]\W*")


def names_a_page(block: Block) -> bool:
    """It is little but a link, whose words could be a headline."""
    if not is_mostly_links(block) or block.kind in DATA_KINDS or _first_link(block).startswith("#"):
        return False
    return "://" not in block.text and len(words(block.text)) >= _LEAST_HEADLINE_WORDS


def is_other_story(block: Block, page: Page) -> bool:
    """A headline from the same site, alone or after a label such as "Read more:"."""
    if not names_a_page(block) or not leads_within_site(block, page):
        return False
    unlinked = "".join(run.text for run in block.runs if run.link is None).strip()
    return is_all_link(block) or bool(_LABELLED.fullmatch(unlinked))


def is_all_link(block: Block) -> bool:
    return block.linked >= _NEARLY_ALL * chars(block)


def cites_a_source(block: Block, page: Page) -> bool:
    """A list item that names a page on another site is the author's, though it looks like a related link."""
    return (
        bool(block.bullet and block.linked)
        and _first_link(block).startswith("http")
        and not leads_within_site(block, page)
    )


def leads_within_site(block: Block, page: Page) -> bool:
    own_address = page.declared.get("canonical") or page.declared.get("og:url", "")
    link, site = _first_link(block), "/".join(own_address.split("/")[:3]) + "/"
    return not _ELSEWHERE.match(link) or (site != "/" and link.startswith(site))


def makes_an_offer(block: Block) -> bool:
    """It links to where one subscribes, signs in, gives or consents."""
    return bool(block.linked) and any(run.link and _OFFER.search(run.link) for run in block.runs)


def ends_in_sign_up(block: Block) -> bool:
    runs = (run for run in reversed(block.runs) if any(map(str.isalnum, run.text)))
    last = next(runs, None) if block.linked else None
    return bool(last and last.link and _SIGN_UP.search(last.link))


def _first_link(block: Block) -> str:
    return next((run.link for run in block.runs if run.link is not None), "")
