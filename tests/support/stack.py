"""template.yaml under moto, with its functions run in this process as Lambda would run them.

with deployed(TextFormat="markdown") as aws:
    aws.crawl(feed_url)
    aws.drain()
    open_stack(aws.name).texts.content_lines(None, 0)
"""

import contextlib
import functools
import io
import json
import logging
import os
import runpy
import threading
import uuid
from unittest import mock

from botocore.exceptions import ClientError
from moto import mock_aws
from moto.core.botocore_stubber import BotocoreStubber

from dev import template
from feedmill.aws import clients
from feedmill.aws.config import read_config
from feedmill.aws.services import forget_rules
from feedmill.aws.stack import open_stack


@contextlib.contextmanager
def deployed(name="feedmill-test", **parameters):
    """Unless told otherwise, the stack may reach loopback, where the tests' sites are."""
    with mock_aws(config={"core": {"reset_boto3_session": False}}), _one_request_at_a_time():
        forget_rules()
        library = logging.getLogger("feedmill")
        with mock.patch.multiple(library, handlers=[], propagate=True):  # The functions take this logger over.
            yield MotoStack(name, {"AllowPrivateHosts": "true", **parameters})


class Death(BaseException):
    """The function's process is killed: no `except Exception` hears of it."""


def refusal(code="InternalServerError"):
    """What boto3 raises when its own retries are used up."""
    return ClientError({"Error": {"Code": code, "Message": "made up by a test"}}, "AnyOperation")


class Context:
    def __init__(self, seconds_left):
        self.aws_request_id = str(uuid.uuid4())
        self.seconds_left = seconds_left

    def get_remaining_time_in_millis(self):
        return int(self.seconds_left * 1000)


class MotoStack:
    def __init__(self, name, parameters):
        self.name = name
        self.environments = template.create_stack(clients.cloudformation(), name, parameters)
        self.config = read_config({key: value for each in self.environments.values() for key, value in each.items()})
        self.running = None
        """The function that is being invoked."""
        self.printed = io.StringIO()
        self.context = None
        """That of the latest invocation."""

    def open(self):
        """The stack as the commands see it."""
        return open_stack(self.name)

    def invoke(self, function, event, context=None):
        self.context = context or Context(template.properties(function)["Timeout"])
        with (
            mock.patch.dict(os.environ, self.environments[function]),
            mock.patch.object(self, "running", function),
            contextlib.redirect_stdout(self.printed),
        ):
            return json.loads(json.dumps(_handler(function)(event, self.context)))

    def dispatch(self, context=None):
        return self.invoke("dispatch", {}, context)

    def crawl(self, *feed_urls, **options):
        return self.invoke("crawl", {"feed_urls": list(feed_urls), **options})

    def take(self, function):
        """Empty the function's queue, and return its messages as the records of an event."""
        url, records = self.environments[function][template.QUEUES[function]], []
        while batch := template.take_batch(clients.sqs(), url):
            records += batch
        return records

    def deliver(self, function, records, context=None):
        """Returns the records that the function failed."""
        reply = self.invoke(function, {"Records": records}, context)
        failed = {failure["itemIdentifier"] for failure in reply["batchItemFailures"]}
        return [record for record in records if record["messageId"] in failed]

    def drain(self):
        """Work off both queues, ten messages at a time."""
        for function in template.QUEUES:
            while records := self.take(function):
                for start in range(0, len(records), 10):
                    assert self.deliver(function, records[start : start + 10]) == []

    def dead_letters(self, function):
        """Empty the function's dead-letter queue, and return the bodies."""
        queue = self.config.feed_dead_letters if function == "crawl" else self.config.entry_dead_letters
        return [record["body"] for record in template.take_batch(clients.sqs(), queue.url)]

    def push(self, toml, **variables):
        return self.open().push(toml.encode(), "feedmill.toml", variables)

    def tick(self):
        self.dispatch()
        self.drain()

    def items(self):
        pages = clients.dynamodb().get_paginator("scan").paginate(TableName=self.config.table.name)
        return [
            {
                name: int(value) if kind == "N" else value
                for name, typed in item.items()
                for kind, value in typed.items()
            }
            for page in pages
            for item in page["Items"]
        ]

    def states(self):
        """Entries' states by title."""
        states = [item for item in self.items() if item["sk"] == "state"]
        assert len({state["title"] for state in states}) == len(states), "an entry is doubled"
        return {state["title"]: state for state in states}

    def files(self, prefix=""):
        """The bucket's objects by URI."""
        bucket = self.config.bucket
        found = clients.s3().list_objects_v2(Bucket=bucket.name, Prefix=prefix).get("Contents", [])
        return {f"s3://{bucket.name}/{each['Key']}": bucket.read(each["Key"]) for each in found}


def record(body, deliveries=1):
    """A message that no function sent."""
    body = body if isinstance(body, str) else json.dumps(body)
    return {"messageId": str(uuid.uuid4()), "body": body, "attributes": {"ApproximateReceiveCount": str(deliveries)}}


def again(records):
    """As SQS gives them the next time."""
    counts = (int(record["attributes"]["ApproximateReceiveCount"]) for record in records)
    return [
        {**record, "attributes": {**record["attributes"], "ApproximateReceiveCount": str(count + 1)}}
        for record, count in zip(records, counts, strict=True)
    ]


def bodies(records):
    return [json.loads(record["body"]) for record in records]


@functools.cache
def _handler(function):
    return runpy.run_path(str(template.ROOT / template.properties(function)["CodeUri"] / "app.py"))["handler"]


def _one_request_at_a_time():
    """On AWS each request is atomic. In moto, threads can interleave within one."""
    lock, answer = threading.RLock(), BotocoreStubber.process_request

    def answer_alone(*arguments):
        with lock:
            return answer(*arguments)

    return mock.patch.object(BotocoreStubber, "process_request", answer_alone)
