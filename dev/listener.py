"""A user's rule on moto's event bus, with a queue in place of their function."""

import json
from collections.abc import Callable
from typing import Any

from dev import template
from feedmill.aws import clients

_PATTERN = {"source": ["feedmill"]}


def listen_for_events() -> Callable[[], list[Any]]:
    """Returns a function that takes the events which have come."""
    sqs, bus = clients.sqs(), clients.eventbridge()
    url = sqs.create_queue(QueueName="listener")["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    bus.put_rule(Name="listener", EventPattern=json.dumps(_PATTERN))
    bus.put_targets(Rule="listener", Targets=[{"Id": "queue", "Arn": arn}])
    return lambda: [json.loads(record["body"]) for record in template.take_batch(sqs, url)]
