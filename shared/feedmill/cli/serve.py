"""`feedmill serve`: web pages and an HTTP API."""

import argparse
import contextlib
import os
import signal
from typing import TYPE_CHECKING

from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command, count
from feedmill.cli.terminal import say
from feedmill.errors import BadInput, FeedmillError
from feedmill.local.files import user_path
from feedmill.settings import CRAWLS_DIR

if TYPE_CHECKING:
    import socket

    from feedmill.server.backends import Side

_PORT = 8410
_LEAST_TOKEN_CHARS = 16


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "serve",
        _serve,
        "serve web pages and an HTTP API, and poll what is due",
        details="It prints the owner's link. Set FEEDMILL_READ_TOKEN to admit readers, who can change nothing.",
        example="feedmill serve\nfeedmill serve --stack feedmill --port 0",
    )
    add = parser.add_argument
    flags.add_db(parser, or_stack=True)
    add("--host", default="127.0.0.1", metavar="ADDRESS", help="any but loopback needs TLS (default: %(default)s)")
    add("--port", type=count, default=_PORT, metavar="N", help="0: a free one (default: %(default)s)")
    add("--no-poll", action="store_true", help="poll only when asked to, as beside a cron job")
    add("--out-dir", default=CRAWLS_DIR, metavar="DIR", help="gets a folder for each crawl (default: %(default)s)")
    flags.add_fetch(parser)


def _serve(call: argparse.Namespace) -> int:
    import secrets

    try:
        from feedmill.server.access import is_loopback
        from feedmill.server.app import web_server
    except (ImportError, RuntimeError) as error:  # FastAPI raises the second if it cannot read forms.
        raise FeedmillError(f"serve is an optional extra: `pip install '.[serve]'` in a clone ({error})") from None
    token, read_token = secrets.token_urlsafe(24), os.environ.get("FEEDMILL_READ_TOKEN", "").strip()
    for stop in (signal.SIGINT, signal.SIGTERM):  # A shell's `&` would leave the first one ignored.
        signal.signal(stop, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        _listen(call.host, call.port) as address,
        web_server(_side(call), address, token, read_token, say, polls=not call.no_poll) as server,
    ):
        host, port = address.getsockname()[:2]
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        print(f"http://{shown}:{port}/?token={token}", flush=True)
        say("Open that link in a browser. It is the owner's, and works until you stop the server with Ctrl-C.")
        if not is_loopback(host):
            say(f"warning: other machines can reach {host}, and tokens travel in the clear. Put TLS in front of it.")
        if 0 < len(read_token) < _LEAST_TOKEN_CHARS:
            say(f"warning: FEEDMILL_READ_TOKEN could be guessed. Give it {_LEAST_TOKEN_CHARS} characters or more.")
        server.join()
        raise FeedmillError("the server has stopped; its log says why")
    return 0


def _listen(host: str, port: int) -> "socket.socket":
    import socket

    if port >= 2**16 or not host.strip():
        raise BadInput(f"--port goes up to 65535, got {port}" if host.strip() else "--host is empty")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        address = socket.create_server((host.strip("[]"), port), family=family)
    except (OSError, TypeError) as error:
        advice = "Name another --host or --port; --port 0 takes a free one"
        raise FeedmillError(f"cannot listen on {host}, port {port}: {error}. {advice}") from None
    address.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return address


def _side(call: argparse.Namespace) -> "Side":
    """Opens the database or the stack once, since a wrong name or config is better told now than on every page."""
    from feedmill.local.store.database import open_database
    from feedmill.rules.config import Use
    from feedmill.server.backends import Laptop, OnStack

    if call.stack:
        with flags.stack(call) as remote:
            return OnStack(call.stack, remote, call.config, flags.given(call))
    laptop = Laptop(call.db, call.config, flags.given(call), user_path(call.out_dir))
    laptop.rules(() if call.no_poll else tuple(Use))
    with open_database(path := laptop.path, for_crawling=not (path.exists() and path.stat().st_size)):
        return laptop
