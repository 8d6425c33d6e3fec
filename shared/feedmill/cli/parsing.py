"""Our argument parser: every command has an example, and no message shows a password."""

import argparse
import textwrap
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

from feedmill.rules.secrets import safe_message

Handler = Callable[[argparse.Namespace], int]
Commands: TypeAlias = "argparse._SubParsersAction[Parser]"


class Parser(argparse.ArgumentParser):
    def __init__(self, *, example: str, description: str, summary: str = "", **options: Any) -> None:
        self.summary = summary
        super().__init__(
            description=textwrap.fill(description, 79),
            epilog=f"example:\n{textwrap.indent(example, '  ')}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            **options,
        )

    def error(self, message: str) -> NoReturn:
        super().error(safe_message(message))


def add_command(
    commands: Commands, name: str, handler: Handler | None, summary: str, *, example: str, details: str = ""
) -> Parser:
    """Adds a subcommand. Its handler returns the exit code, and is None if it only holds other commands."""
    description = f"{summary[0].upper()}{summary[1:]}. {details}"
    parser = commands.add_parser(name, help=summary, summary=summary, description=description, example=example)
    parser.set_defaults(handler=handler)
    return parser


def count(text: str) -> int:
    """Parses an argument that must be 0 or more."""
    return _at_least(0, text)


def positive(text: str) -> int:
    """Parses an argument that must be 1 or more."""
    return _at_least(1, text)


def _at_least(least: int, text: str) -> int:
    if not text.strip().isdecimal() or not least <= int(text) < 2**63:
        raise argparse.ArgumentTypeError(f"must be an integer of {least} or more, got {text!r}")
    return int(text)
