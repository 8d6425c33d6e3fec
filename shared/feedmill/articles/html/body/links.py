"""Tells by its links whether a block points to another story, asks something of the reader, or cites a source."""

import re

from feedmill.articles.html.body.measures import chars, is_data, is_mostly_links
from feedmill.articles.html.page import Page
from feedmill.text.blocks import Block
from feedmill.text.similarity import words

_LEAST_HEADLINE_WORDS = 4
_NEARLY_ALL = 0.9
_LABEL = re.compile(r".{1,30}[:：|»>→►]\W*")
_HOST = re.compile(r"(?:https?:)?//(?:www\.)?([^/?#]*)", re.IGNORECASE)
_NOT_A_PATH = re.compile("#|[a-z]+:", re.IGNORECASE)
_DOCUMENT = re.compile(r"\.(pdf|docx?|xlsx?|pptx?|csv|zip|gz)(\?|#|$)", re.IGNORECASE)
# Most sites have English addresses, whatever their language. A story's slug has more words than these allow.
_ADDRESS = r"/(?:[a-z0-9]+-)?(?:{})(?:-[a-z]+)?(?:[/?#.,]|$)"
_SIGN_UP = re.compile(
    _ADDRESS.format("subscri(?:be|ptions?)|newsletters?|abo|abonnement|donate|membership") + r"|whatsapp\.com/channel",
    re.IGNORECASE,
)
_MEMBERS = re.compile(_ADDRESS.format("subscri(?:be|ptions?)|abo|abonnement|membership|sign-?in|login"), re.IGNORECASE)
_ACCOUNT = re.compile(
    _ADDRESS.format(r"sign-?(?:up|in)|login|register|join|privacy|datenschutz\w*|cookies?"), re.IGNORECASE
)


def names_a_page(block: Block) -> bool:
    """Whether it is little but a link, whose words could be a headline."""
    if not is_mostly_links(block) or is_data(block) or "://" in block.text:
        return False
    link = _first_link(block)
    return not (link.startswith("#") or _DOCUMENT.search(link)) and len(words(block.text)) >= _LEAST_HEADLINE_WORDS


def is_other_story(block: Block, page: Page) -> bool:
    """Whether it is a headline from the same site, alone or after a label such as "Read more:"."""
    if not (names_a_page(block) and leads_within_site(block, page)):
        return False
    return is_all_link(block) or bool(_LABEL.fullmatch(block.unlinked_text.strip()))


def is_all_link(block: Block) -> bool:
    return block.linked >= _NEARLY_ALL * chars(block)


def cites_a_source(block: Block, page: Page) -> bool:
    """Whether it is a list item that links to another site. That is the author's, and no related link."""
    return bool(block.bullet and _HOST.match(_first_link(block))) and not leads_within_site(block, page)


def leads_within_site(block: Block, page: Page) -> bool:
    """Whether its first link is to another of the site's pages, and not to a document."""
    link = _first_link(block)
    if not block.linked or _DOCUMENT.search(link):
        return False
    if host := _HOST.match(link):
        own = _HOST.match(page.declared.get("canonical", ""))
        return own is not None and own[1] == host[1]
    return not _NOT_A_PATH.match(link)


def jumps_within_page(block: Block) -> bool:
    return _first_link(block).startswith("#")


def asks_to_sign_up(block: Block) -> bool:
    return _links_to(_SIGN_UP, block) or any(run.link and "newsletter" in run.text.lower() for run in block.runs)


def asks_for_something(block: Block) -> bool:
    """Whether it is a button, or links to where one subscribes, signs in or consents."""
    return block.box.tag in ("button", "label") or _links_to(_SIGN_UP, block) or _links_to(_ACCOUNT, block)


def asks_for_an_account(block: Block) -> bool:
    return _links_to(_MEMBERS, block)


def ends_in_sign_up(block: Block) -> bool:
    return bool(block.linked and _SIGN_UP.search(block.closing_link or ""))


def _links_to(address: re.Pattern[str], block: Block) -> bool:
    return bool(block.linked) and any(run.link and address.search(run.link) for run in block.runs)


def _first_link(block: Block) -> str:
    return next((run.link for run in block.runs if run.link is not None), "")
