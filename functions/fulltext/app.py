"""Takes entries' events from the entry queue, and stores their text."""

import gc
import os

gc.disable()  # Imports leave next to no garbage, and looking for it slows a cold start.

from feedmill.pipeline.workers import prefer_one_worker, start_early

prefer_one_worker()
# First, so that the extractor loads in its process while boto3 loads in ours.
start_early("feedmill.articles.read")

from feedmill.aws.config import read_config
from feedmill.aws.deadline import Context
from feedmill.aws.fulltext import fetch_text

gc.freeze()
gc.enable()


def handler(event: object, context: Context) -> dict[str, object]:
    return fetch_text(event, read_config(os.environ), context)
