"""Runs on a schedule, and queues the feeds and entries that are due."""

import os

from feedmill.aws.config import read_config
from feedmill.aws.deadline import Context
from feedmill.aws.dispatch import dispatch


def handler(event: object, context: Context) -> dict[str, int]:
    return dispatch(read_config(os.environ), context)
