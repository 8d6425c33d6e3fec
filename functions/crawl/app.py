"""Takes `{"feed_urls": [...]}`, directly or from the feed queue, and crawls those feeds."""

import gc
import os

gc.disable()  # Imports leave next to no garbage, and looking for it slows a cold start.

from feedmill.pipeline.workers import prefer_one_worker, start_early

prefer_one_worker()
# First, so that the parser loads in its process while boto3 loads in ours.
start_early("feedmill.feeds.read", "feedmill.feeds.parsing.items")

from feedmill.aws.config import read_config
from feedmill.aws.crawl import crawl
from feedmill.aws.deadline import Context

gc.freeze()
gc.enable()


def handler(event: object, context: Context) -> dict[str, object]:
    return crawl(event, read_config(os.environ), context)
