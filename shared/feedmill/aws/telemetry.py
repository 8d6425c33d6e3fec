"""JSON logs, and the metrics that the alarms watch. Both go to stdout, which CloudWatch reads."""

import enum
import logging
import os
from collections.abc import Mapping

from aws_lambda_powertools import Logger
from aws_lambda_powertools.logging.formatter import LambdaPowertoolsFormatter
from aws_lambda_powertools.logging.types import LogRecord
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit

from feedmill.aws.deadline import Context
from feedmill.rules.secrets import safe_message

_NAMESPACE = "feedmill"


class _Formatter(LambdaPowertoolsFormatter):
    def serialize(self, log: LogRecord) -> str:
        hidden = {name: safe_message(value) if isinstance(value, str) else value for name, value in log.items()}
        return self.json_serializer(hidden)


_formatter = _Formatter(utc=True, use_rfc3339=True, json_default=str, serialize_stacktrace=False)
# Named, or it would take the stack's name, and a stack called feedmill would share the library's logger.
log = Logger(service="feedmill-functions", logger_formatter=_formatter)


class Metric(enum.StrEnum):
    FEEDS_POLLED = "FeedsPolled"
    FEEDS_FAILED = "FeedsFailed"
    ENTRIES_FOUND = "EntriesFound"
    ENTRIES_TRIED = "EntriesTried"
    ENTRIES_FAILED = "EntriesFailed"
    OVERDUE_SECONDS = "OverdueSeconds"
    EVENTS_FAILED = "EventsFailed"
    ENTRIES_ARCHIVED = "EntriesArchived"


def begin(context: Context) -> None:
    """Starts an invocation's log, which also takes what the library logs."""
    service = os.environ.get("POWERTOOLS_SERVICE_NAME")
    log.append_keys(request_id=getattr(context, "aws_request_id", None), service=service, location=None)
    library = logging.getLogger("feedmill")
    library.addHandler(log.registered_handler)
    library.propagate = False  # Lambda's own handler would print each line again, with its secrets.


def measure(values: Mapping[Metric, int]) -> None:
    metrics = EphemeralMetrics(namespace=_NAMESPACE)
    for metric, value in values.items():
        metrics.add_metric(metric, MetricUnit.Seconds if metric is Metric.OVERDUE_SECONDS else MetricUnit.Count, value)
    metrics.flush_metrics()
