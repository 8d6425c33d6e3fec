"""Rewords advice for a stack. Followed as it stands, it would make a database on the laptop."""

import re

_COMMAND = re.compile(r"`(feedmill (?:feeds|sync|list-content|get|backfill)\b[^`]*)`")
_SETTING = re.compile(r"--(max-retries|timeout|max-bytes|min-chars)\b")


def for_a_stack(advice: str, stack_name: str) -> str:
    advice = advice.replace("--allow-private-hosts", "the stack's parameter AllowPrivateHosts")
    advice = _SETTING.sub(lambda flag: f"{flag[1].replace('-', '_')} in the pushed file", advice)
    return _COMMAND.sub(lambda command: f"`{command[1]} --stack {stack_name}`", advice)
