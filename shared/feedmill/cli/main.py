"""The command's entry: reads the call, runs one command, and turns errors into messages and exit codes."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Mapping, Sequence

from feedmill.cli import (
    ask,
    backfill,
    deliver,
    digest,
    export,
    feeds,
    fulltext,
    get,
    mcp,
    prune,
    pull,
    push,
    reread,
    run,
    search,
    serve,
    show,
    snapshots,
    status,
    upload,
)
from feedmill.cli.parsing import Commands, Parser, add_command
from feedmill.cli.terminal import say
from feedmill.errors import BadInput, FeedmillError
from feedmill.version import VERSION

_MODULES = (
    *(run, status, search, ask, show, digest, export, mcp, get, serve, feeds, backfill, deliver, reread, prune),
    *(push, pull, upload, snapshots, fulltext),
)
_COMMANDS_BY_JOB = {
    "every day": "run status search ask show digest get serve",
    "sources": "feeds backfill",
    "sending text onward": "export deliver mcp",
    "upkeep": "sync reread prune completion",
    "an AWS stack": "push config pull upload",
    "for scripts of the tools that feedmill replaces": "crawl ingest init-db fetch-entry list-content",
}
# With Python's 700, a tenth of a run's own time goes to collections that find nothing.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _MainParser(Parser):
    commands: Mapping[str, Parser]

    def format_usage(self) -> str:
        """Returns the lines above an error, for someone who gave no command or a wrong one."""
        return f"{super().format_usage()}`feedmill --help` lists the commands.\n"

    def format_help(self) -> str:
        """Lists the commands grouped by job. argparse would list them in one block."""
        groups = [
            "\n".join([f"{job}:", *(f"  {name:<14}{self.commands[name].summary}" for name in names.split())])
            for job, names in _COMMANDS_BY_JOB.items()
        ]
        return "\n\n".join([super().format_usage().rstrip(), str(self.description), *groups, str(self.epilog)]) + "\n"


def build_parser() -> Parser:
    parser = _MainParser(
        prog="feedmill",
        description="Feeds in, clean full text out.",
        example="feedmill run https://example.org/feed.xml\nfeedmill search 'tide tables'\nfeedmill run --help",
    )
    parser.add_argument("--version", action="version", version=f"feedmill {VERSION}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True, parser_class=Parser)
    for module in _MODULES:
        module.add_commands(commands)
    _add_completion(commands)
    parser.commands = commands.choices
    return parser


def _add_completion(commands: Commands) -> None:
    parser = add_command(
        commands,
        "completion",
        _print_completion,
        "print a script that completes commands and flags in a shell",
        example='eval "$(feedmill completion bash)"',
    )
    parser.add_argument("shell", choices=["bash", "zsh", "fish", "tcsh"])


def _print_completion(call: argparse.Namespace) -> int:
    import shtab

    print(shtab.complete(build_parser(), call.shell))
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # Whatever locale cron or Windows gives us.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Or Python would walk every object several times before it exits.
    call = build_parser().parse_args(argv)
    try:
        code: int = call.handler(call)
        sys.stdout.flush()
    except FeedmillError as error:
        return _report(call, error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python's last flush would complain.
        return _PIPE_CLOSED
    except OSError as error:
        return _report(call, FeedmillError(f"{error.filename}: {error.strerror}" if error.filename else str(error)))
    except UnicodeEncodeError as error:  # Only an argument can hold such bytes.
        return _report(call, BadInput(f"{error.object!r} is not valid UTF-8"))
    except KeyboardInterrupt:
        say("Interrupted. Nothing is lost: run the command again to finish.")
        return _INTERRUPTED
    return code


def _report(call: argparse.Namespace, error: FeedmillError) -> int:
    if getattr(call, "is_fulltext", False):
        return fulltext.report(error)
    say(f"feedmill: {error}")
    return 2 if isinstance(error, BadInput) else 1
