"""Runs every hour if the stack keeps an archive, and adds the new texts to it."""

import os

from feedmill.aws.archive import archive
from feedmill.aws.config import read_config
from feedmill.aws.deadline import Context


def handler(event: object, context: Context) -> dict[str, int]:
    return archive(read_config(os.environ), context)
