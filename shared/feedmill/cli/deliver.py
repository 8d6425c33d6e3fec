"""`feedmill deliver`: sends waiting messages, or a sample, to each destination."""

import argparse

from feedmill.cli import flags
from feedmill.cli.parsing import Commands, add_command
from feedmill.cli.terminal import print_json, print_row, say
from feedmill.errors import BadInput

_NO_DESTINATION = "no destination is set; add a [[deliver]] table to feedmill.toml, or name a file with --config"
_NONE_PUSHED = "the stack has no destination; add a [[deliver]] table to its file, and `feedmill push --stack {}`"


def add_commands(commands: Commands) -> None:
    parser = add_command(
        commands,
        "deliver",
        _deliver,
        "send all that is waiting for the config's destinations, due or not",
        details="It exits 1 if a receiver did not take something.",
        example="feedmill deliver",
    )
    parser.add_argument("--test", action="store_true", help="send each destination a sample, and nothing else")
    flags.add_db(parser, or_stack=True)
    flags.add_json(parser)
    flags.add_config(parser)
    flags.add_web(parser)


def _deliver(call: argparse.Namespace) -> int:
    from feedmill.deliveries.send import backlog
    from feedmill.local.deliver import check_destinations, deliver_all, deliver_samples
    from feedmill.local.services import local_services
    from feedmill.rules.config import Use

    if call.stack and not call.test:
        raise BadInput("a stack sends what is waiting by itself; with --stack, deliver takes --test")
    rules = flags.pushed_rules(call, [Use.DELIVERIES]) if call.stack else flags.rules(call, [Use.DELIVERIES])
    check_destinations(rules)
    if not rules.config.destinations:
        if call.test:
            raise BadInput(_NONE_PUSHED.format(call.stack) if call.stack else _NO_DESTINATION)
        say(f"Nothing was sent: {_NO_DESTINATION}")
    if call.test:
        results = deliver_samples(rules)
        waiting = dict.fromkeys(results, 0)
    else:
        with flags.database(call, for_writing=True) as db, local_services(db, rules, say) as services:
            results = deliver_all(db, services, say)
            waiting = {name: backlog(services.stores.deliveries, name).waiting for name in results}

    if call.json:
        print_json(
            [
                {"name": name, "sent": sent.count, "waiting": waiting[name], "error": sent.error}
                for name, sent in results.items()
            ]
        )
    else:
        for name, sent in results.items():
            left = f", {waiting[name]:,} waiting" if waiting[name] else ""
            print_row([f"{name}: {sent.count:,} sent{left}" + (f" ({sent.error})" if sent.error else "")])
    return int(any(sent.error for sent in results.values()))
