"""What to do about each cause. No command that we suggest holds a stranger's text."""

from collections.abc import Mapping
from http import HTTPStatus

from feedmill.model import Feed, Notice
from feedmill.pipeline.views import OUR_BUG

_NO_FEED = "not a feed"
_REFETCH = "`feedmill sync --force --host HOST` fetches them again"
_MOVED = (
    "it has probably moved; give `feedmill feeds add` the site's home page, and `feedmill feeds remove` the old URL"
)
_REPORT = "that is a bug in feedmill, and no fault of the site; please report the traceback in the log"


def _table(remedies: Mapping[str, str]) -> dict[str, str]:
    return {cause: remedy for causes, remedy in remedies.items() for cause in causes.split(", ")}


# By the code that opens a feed's error, else by its HTTP status.
_FOR_FEEDS = _table(
    {
        "gated": "feedmill does not get past gates; ask the site for access, or find another feed of it",
        "410": "its site has retired it; give `feedmill feeds add` the site's home page to look for a new one",
        f"404, {_NO_FEED}": _MOVED,
        "401, 407": (
            "it wants a login; give `feedmill feeds add` its URL with user:password@ before the host, "
            "or send its token with a rule's headers"
        ),
        "429, 5xx": "its server is in trouble or wants patience; it is tried again, less and less often",
        "TimeoutError": "its server is slow; a longer timeout may help",
        "PrivateAddress": "it leads to a private address, which only --allow-private-hosts permits",
        "URLError": "its host could not be reached; check the URL, and your network",
        "RobotsDisallowed": "its site's robots.txt forbids it; look for a feed of that site",
        "no story links, no story links on the page": "it gives no story links; name them with a `links` selector",
        "InternalError": _REPORT,
        "": "open it in a browser, and use `feedmill feeds remove` if it is no longer a feed",
    }
)
# By the whole of an entry's cause, else by its code.
_FOR_PAGES = _table(
    {
        "http_error:401, http_error:402, http_error:403, wrong_page:bot_check, wrong_page:login_wall, "
        "wrong_page:consent_wall, wrong_page:teaser": (
            "the site keeps its pages from programs; if you have an account, add its cookie to a rule's headers, "
            "or else subscribe to its full-text feed if it has one"
        ),
        "http_error:404, http_error:410, wrong_page:not_found, wrong_page:home_page": (
            "the pages are gone, or the feed's links are wrong"
        ),
        "http_error:429, http_error:5xx, robots_unavailable, url_error": (
            "the site is down or busy; raise --max-retries to wait longer"
        ),
        "timeout": "a longer --timeout may help",
        "too_large": "a higher --max-bytes lets them in",
        "text_too_short": "if its posts really are short, lower --min-chars",
        "robots_disallowed": "the site's robots.txt forbids these pages, so digests show their summaries",
        "private_address": "if you trust the host, use --allow-private-hosts",
        "unsupported_content_type": "these links are files, not pages, so digests show their summaries",
        "unsupported_content_type:application/pdf": "these PDFs are scanned, locked or broken, or a rule refuses them",
        "hidden_target": (
            "Google News hides where its links lead behind a private API; subscribe to the publishers' own feeds"
        ),
        "no_feed_text": f'a rule says text = "feed", but the feed has none; without the rule, {_REFETCH}',
        OUR_BUG: f"{_REPORT}. They are tried again after an upgrade",
        "paid_preview": f"if you subscribe, add the site's cookie to a rule's headers; then {_REFETCH}",
        "missing_page, missing_transcript": _REFETCH,
        "too_many_pages, too_long": "they are longer than feedmill stores",
        "": "`feedmill list-content --status failed` lists them, and digests show their summaries",
    }
)
_FOR_NOTICES: dict[str, str] = {
    Notice.SELECT_MISSED: "a rule's selector `{}` matched nothing; `feedmill get --explain` shows those that would",
    Notice.HEADERS_REFUSED: "the site refuses the headers that a rule sends it; its cookie or token may have expired",
    Notice.ANUBIS_GATE: 'an Anubis gate stands in front of it; a plain user_agent, such as "feedmill", often passes',
}


def _code(feed: Feed) -> str:
    """Its error, without the details that follow."""
    return min(((feed.error or "").partition(sign)[0] for sign in (":", ";", " (")), key=len)


def for_feed(feed: Feed) -> str:
    if _code(feed) == _NO_FEED and not feed.success_at:
        return "it has never been a feed; its error says what may work, and `feedmill feeds remove` drops it"
    status = feed.http_status or 0
    return _first(_FOR_FEEDS, _code(feed), "5xx" if status >= HTTPStatus.INTERNAL_SERVER_ERROR else str(status))


def for_pages(cause: str) -> str:
    code, _, kind = cause.partition(":")
    return _first(_FOR_PAGES, cause, f"{code}:{kind[:1]}xx", code)


def for_notice(notice: str) -> str:
    code, _, detail = notice.partition(":")
    return _FOR_NOTICES[code].format(detail) if code in _FOR_NOTICES else detail.strip() or code


def _first(remedies: Mapping[str, str], *causes: str) -> str:
    return next(remedies[cause] for cause in (*causes, "") if cause in remedies)
