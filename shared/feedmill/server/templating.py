"""Fills in the templates, and words a failure for a person or for a program."""

import re
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from feedmill import times
from feedmill.rules.secrets import safe_message
from feedmill.text.error_wording import in_words
from feedmill.text.humanize import ago, counted, shown_title
from feedmill.urls import host_of, is_web_url

STATIC = Path(__file__).with_name("static")
STYLES = (STATIC / "style.css").read_text(encoding="utf-8")

_templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.tests["web_url"] = lambda url: is_web_url(url or "")
_templates.filters.update(
    ago=lambda time: ago(time, times.now()),
    day=lambda time: f"{time.day} {time:%b %Y}",
    counted=counted,
    why=lambda cause: _sentence(in_words(cause) or "the page gave no article"),
    number="{:,}".format,
    host=lambda url: host_of(url).removeprefix("www."),
    headline=lambda entry: shown_title(entry.title, entry.url),
    sentence=lambda text: Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text)))),
)


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}.".replace("'", "\N{RIGHT SINGLE QUOTATION MARK}")


def page(request: Request, template: str, status: int = 200, **values: object) -> Response:
    def link(**changes: object) -> str:
        """Returns this page's query with other values, and back on the first page unless one is named."""
        query = {**request.query_params, "page": None, **changes}
        return "?" + urlencode({name: value for name, value in query.items() if value})

    is_owner, path = getattr(request.state, "is_owner", None), request.scope["path"]
    shell = {"is_owner": is_owner, "styles": Markup(STYLES), "link": link, "path": path, "status": status}
    shell["may_follow"] = request.method == "GET" and not path.startswith("/mend")  # Its script may load it again.
    if "app" in request.scope:
        state = request.app.state
        shell |= {
            "stack": state.side.stack,
            "activity": state.jobs.activity(request.state.began_at, for_owner=is_owner),
        }
    return HTMLResponse(_templates.get_template(template).render(shell | values), status)


def failure(request: Request, status: int, message: str, parameter: str | None = None) -> Response:
    if is_for_programs(request):
        return JSONResponse({"error": safe_message(message), "parameter": parameter}, status)
    return page(request, "failure.html", status, message=safe_message(message))


def is_for_programs(request: Request) -> bool:
    return bool(request.scope["path"].startswith(("/api/", "/feed.xml", "/openapi.json")))
