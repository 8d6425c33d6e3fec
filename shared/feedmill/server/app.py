"""Builds the app, serves it, and keeps the database or the stack's copy up to date meanwhile."""

import contextlib
import socket
import threading
import time
from collections.abc import Iterator

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from feedmill.errors import BadInput, FeedmillError, Note
from feedmill.server import endpoints, mend, pages, sources
from feedmill.server.access import TokenGate, is_loopback
from feedmill.server.backends import Laptop, NotReady, Side
from feedmill.server.endpoints import BadParameter
from feedmill.server.jobs import Jobs
from feedmill.server.templating import STATIC, failure
from feedmill.version import VERSION

_SECONDS_BETWEEN_LOOKS = 10
# Retries and deliveries come due too, so there is a run this often even if no feed is.
_SECONDS_BETWEEN_RUNS = 300
_SECONDS_BETWEEN_COPIES = 30
_SECONDS_TO_FINISH = 2
_OUR_FAULTS = ("invalid_config", "entries_table_missing")


@contextlib.contextmanager
def web_server(
    side: Side, address: socket.socket, owner_token: str, read_token: str, log: Note, *, polls: bool
) -> Iterator[threading.Thread]:
    """Serves on the socket, in the thread that it yields, and does the background work."""
    jobs, stopped = Jobs(log, in_processes=isinstance(side, Laptop)), threading.Event()
    app = TokenGate(_build_app(side, jobs), owner_token, read_token, is_loopback(address.getsockname()[0]))
    config = uvicorn.Config(
        app,
        access_log=False,  # It would show tokens.
        log_level="warning",
        lifespan="off",
        ws="none",
        server_header=False,
    )
    if polls or side.stack:
        threading.Thread(target=_keep_up, args=(side, jobs, stopped), daemon=True).start()
    server = uvicorn.Server(config)
    # A daemon, as are the threads that it starts, so that Ctrl-C need not wait for Mend's request to a slow site.
    thread = threading.Thread(target=server.run, args=([address],), daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        server.should_exit = True
        stopped.set()
        jobs.stop()
        thread.join(_SECONDS_TO_FINISH)


def _build_app(side: Side, jobs: Jobs) -> FastAPI:
    # FastAPI's pages of documentation load their scripts from another host.
    app = FastAPI(title="feedmill", version=VERSION, docs_url=None, redoc_url=None, redirect_slashes=False)
    app.state.side, app.state.jobs, app.state.status = side, jobs, sources.LatestStatus(side)
    app.state.pages = {}
    app.include_router(endpoints.router)
    for module in (pages, sources, mend):
        app.include_router(module.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (FeedmillError, OSError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _explain)
    return app


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError():
            first = error.errors()[0]
            name = str(first["loc"][:2][-1])
            problem = "There is no such parameter" if first["type"] == "extra_forbidden" else first["msg"]
            return failure(request, 422, f"{name}: {problem}", name)
        case BadParameter():
            return failure(request, 422, str(error), error.reason)
        case HTTPException():
            return failure(request, error.status_code, error.detail)
        case BadInput() if error.reason not in _OUR_FAULTS and not request.app.state.side.stack:
            return failure(request, 400, str(error))
        case FeedmillError() | OSError():
            is_told = request.state.is_owner or isinstance(error, NotReady)  # It may quote the config.
            return failure(request, 503, str(error) if is_told else "Tell the server's owner, who can see the cause.")
    return failure(request, 500, "That is a bug in feedmill. Please report the traceback in the server's log.")


def _keep_up(side: Side, jobs: Jobs, stopped: threading.Event) -> None:
    label = "Updating the stack's copy" if side.stack else "Polling what is due"
    next_at = 0.0
    while not stopped.is_set():
        is_due = time.monotonic() >= next_at
        if isinstance(side, Laptop) and not is_due:
            with contextlib.suppress(FeedmillError, OSError):  # The pages and the next run say what is wrong.
                is_due = side.is_due()
        if is_due:
            jobs.start(label, side.keep_up, is_asked_for=False)
            next_at = time.monotonic() + (_SECONDS_BETWEEN_COPIES if side.stack else _SECONDS_BETWEEN_RUNS)
        stopped.wait(_SECONDS_BETWEEN_LOOKS * (3 if label in jobs.troubles else 1))
