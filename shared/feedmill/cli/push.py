"""`feedmill push` stores the config in a stack, and `feedmill config` prints the one that is there."""

import argparse
import dataclasses
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command
from feedmill.cli.terminal import print_json, say
from feedmill.errors import BadInput
from feedmill.settings import CONFIG
from feedmill.text.humanize import counted
from feedmill.text.plain import printable

if TYPE_CHECKING:
    from feedmill.aws.push import Pushed


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "push",
        _push,
        "store feedmill.toml and its variables in an AWS stack",
        details="It replaces the stack's whole file. It shows what changes, and asks before it removes a destination "
        "or a variable.",
        example="feedmill push --stack feedmill --dry-run\nfeedmill push --stack feedmill",
    )
    flags.add_stack(parser)
    parser.add_argument("--config", metavar="PATH", default=CONFIG, help="the file (default: %(default)s)")
    parser.add_argument("--dry-run", action="store_true", help="only show what would change")
    parser.add_argument("--yes", action="store_true", help="remove destinations and variables without asking")
    flags.add_json(parser)

    parser = add_command(
        commands,
        "config",
        _print_config,
        "print the file that was pushed to an AWS stack, without its secrets",
        example="feedmill config --stack feedmill > feedmill.toml",
    )
    flags.add_stack(parser)


def _push(call: argparse.Namespace) -> int:
    from feedmill.local.config import config_bytes

    data = config_bytes(call.config)
    with flags.stack(call) as stack:
        pushed = stack.push(data, Path(call.config).name, os.environ, partial(_approve, call))
    for warning in pushed.warnings:
        say(warning)
    if call.json:
        print_json({"stack": call.stack, "dry_run": call.dry_run, **dataclasses.asdict(pushed)})
    elif call.dry_run:
        print(*_changes(pushed), "This was a dry run, so nothing was pushed.", sep="\n")
    else:
        parts = counted(pushed.rules, "rule"), counted(len(pushed.destinations), "destination")
        print(f"Pushed {parts[0]}, {parts[1]} and {counted(len(pushed.variables), 'variable')} to {call.stack}.")
        print("The stack uses them within five minutes.")
    return 0


def _approve(call: argparse.Namespace, plan: "Pushed") -> bool:
    if call.dry_run:
        return False
    print(*_changes(plan), sep="\n", file=sys.stderr)
    if call.yes or not (removed := ", ".join([*plan.destinations_removed, *plan.variables_removed])):
        return True
    if not (sys.stdin and sys.stdin.isatty()):
        start = f"start from `feedmill config --stack {call.stack}`"
        raise BadInput(f"nothing was pushed, since it would remove {removed}. Add --yes, or {start}.")
    print(f"Remove {removed} from {call.stack}? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise BadInput("nothing was pushed")
    return True


def _changes(plan: "Pushed") -> Iterator[str]:
    yield from map(printable, plan.diff or ["The file is unchanged."])
    names = {
        "Destinations removed": plan.destinations_removed,
        "Variables added": plan.variables_added,
        "Variables with a new value": plan.variables_changed,
        "Variables that are unset here, and keep the stack's value": plan.variables_kept,
        "Variables removed": plan.variables_removed,
    }
    yield from (f"{label}: {', '.join(each)}" for label, each in names.items() if each)


def _print_config(call: argparse.Namespace) -> int:
    with flags.stack(call) as stack:
        text = stack.pushed_text()
    if not text:
        say(f"{call.stack} has no config file; `feedmill push` stores one.")
    print(printable(text), end="")
    return 0
