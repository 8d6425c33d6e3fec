"""`feedmill push`: the config file, checked and stored in a stack."""

import argparse
import dataclasses
import os
from pathlib import Path

from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command
from feedmill.cli.terminal import print_json, say
from feedmill.settings import CONFIG
from feedmill.text.wording import counted


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "push",
        _push,
        "store feedmill.toml and its variables in an AWS stack",
        example="feedmill push --stack feedmill",
    )
    parser.add_argument("--stack", metavar="NAME", required=True, help="the deployed stack")
    parser.add_argument("--config", metavar="PATH", default=CONFIG, help="the file (default: %(default)s)")
    flags.add_json(parser)


def _push(call: argparse.Namespace) -> int:
    from feedmill.local.config import config_bytes

    data = config_bytes(call.config)
    with flags.stack(call) as stack:
        pushed = stack.push(data, Path(call.config).name, os.environ)
    for warning in pushed.warnings:
        say(warning)
    if call.json:
        print_json({"stack": call.stack, **dataclasses.asdict(pushed)})
        return 0
    parts = counted(pushed.rules, "rule"), counted(len(pushed.destinations), "destination")
    print(f"Pushed {parts[0]}, {parts[1]} and {counted(len(pushed.variables), 'variable')} to {call.stack}.")
    if pushed.variables_removed:
        print(f"Removed from Parameter Store: {', '.join(pushed.variables_removed)}.")
    print("The stack uses them within five minutes.")
    return 0
