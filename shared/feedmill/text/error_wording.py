"""Says in words why an entry has no text, or only part of it."""

# By the whole of a cause, else by the code before its colon.
_WORDS = {
    "http_error:401": "the site wants a login",
    "http_error:403": "the site refused the request",
    "http_error:404": "the site says that the page does not exist",
    "http_error:410": "the site says that the page is gone",
    "http_error:429": "the site asked us to slow down",
    "wrong_page:consent_wall": "the site showed a consent form in the article's place",
    "wrong_page:login_wall": "the site showed a login form in the article's place",
    "wrong_page:bot_check": "the site showed a browser check in the article's place",
    "wrong_page:javascript_shell": "the page shows its text only by JavaScript",
    "http_error": "the site answered with an error",
    "wrong_page": "the site showed another page in the article's place",
    "timeout": "the site took too long to answer",
    "url_error": "the site could not be reached",
    "too_large": "the page is over the limit on size",
    "text_too_short": "the text found on the page is too short to be an article",
    "empty_extracted_text": "no text was found on the page",
    "unsupported_content_type": "the link leads to a file that feedmill cannot read",
    "robots_disallowed": "the site's robots.txt forbids this page",
    "robots_unavailable": "the site's robots.txt could not be read",
    "private_address": "the link leads to a private address",
    "site_paused": "the site asked us to wait",
    "crawl_delay": "the site asks for pauses between requests, and this page waits for its turn",
    "missing_source_url": "the entry has no link",
    "invalid_url": "the entry's link is not a web address",
    "paid_preview": "the site shows only the opening of this paid article",
    "missing_page": "a later page of the article could not be had",
    "missing_transcript": "the transcript could not be had, so these are the episode's notes",
    "too_many_pages": "the article has more pages than feedmill reads",
    "too_long": "the article is longer than feedmill stores",
    "too_many_redirects": "the link redirects too many times",
    "too_many_elements": "the page is too complex to read",
    "undecodable_text": "the page's characters could not be decoded",
    "extraction_failed": "reading the page crashed, or passed a limit",
    "function_crashed": "reading the page crashed, or passed a limit",
    "internal_error": "feedmill met a bug of its own",
    "page_not_stored": "a rule asks for a page that is not stored",
    "hidden_target": "the link hides where it leads",
    "shared_page": "the feed gave no text, and other entries have the same link",
    "no_feed_text": "a rule asks for the feed's text, and the feed gave none",
}


def in_words(cause: str) -> str | None:
    return _WORDS.get(cause) or _WORDS.get(cause.partition(":")[0])


def explained(cause: str) -> str:
    """Returns the cause with its meaning: `timeout (the site took too long to answer)`."""
    words = in_words(cause)
    return f"{cause} ({words})" if words else cause
