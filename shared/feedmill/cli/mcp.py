"""`feedmill mcp`: serves the articles to an agent."""

import argparse

from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command
from feedmill.errors import FeedmillError


def add_commands(commands: Commands) -> None:
    summary = "let an agent search and read your articles, by MCP on stdio"
    parser = add_command(commands, "mcp", _serve, summary, example="feedmill mcp --db ~/feeds/feedmill.db")
    flags.add_db(parser, or_stack=True)
    flags.add_config(parser)


def _serve(call: argparse.Namespace) -> int:
    try:
        from feedmill.mcp.server import build_server
    except ImportError as error:
        raise FeedmillError(f"MCP is an optional extra: `pip install '.[mcp]'` in a clone ({error})") from None
    server = build_server(call.db, call.config, call.stack)  # As given, to find the config that a command would.
    # A wrong name is better told now than at the agent's first call. A first copy could outlast the agent's patience.
    with flags.stack(call) if call.stack else flags.database(call):
        pass
    server.run()
    return 0
