"""Runs on a schedule, and queues the feeds and entries that are due."""

import gc
import os

gc.disable()  # Imports leave next to no garbage, and looking for it slows a cold start.

from feedmill.aws.config import read_config
from feedmill.aws.deadline import Context
from feedmill.aws.dispatch import dispatch

gc.freeze()
gc.enable()


def handler(event: object, context: Context) -> dict[str, int]:
    return dispatch(read_config(os.environ), context)
