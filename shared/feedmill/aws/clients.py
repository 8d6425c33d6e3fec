"""boto3's clients, and retries of batch calls that succeed only in part.

A client is made on first use and kept, so that a warm function keeps its connections.
"""

import functools
import os
import random
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import boto3
from botocore.config import Config

from feedmill.errors import FeedmillError
from feedmill.settings import MAX_THREADS

if TYPE_CHECKING:
    from mypy_boto3_cloudformation import CloudFormationClient
    from mypy_boto3_dynamodb import DynamoDBClient
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_sqs import SQSClient

# boto3 would wait a minute for a connection, which is much of a function's time.
_CONFIG = Config(
    connect_timeout=3,
    read_timeout=10,
    retries={"mode": "standard", "total_max_attempts": 5},
    max_pool_connections=MAX_THREADS,
)
_making = threading.Lock()  # A client is safe to share between threads, but its session is not.

T = TypeVar("T")

_TRIES = 6
_FIRST_WAIT_SECONDS = 0.05


def dynamodb() -> "DynamoDBClient":
    return cast("DynamoDBClient", _client("dynamodb"))


def s3() -> "S3Client":
    return cast("S3Client", _client("s3"))


def sqs() -> "SQSClient":
    return cast("SQSClient", _client("sqs"))


def ssm() -> Any:
    return _client("ssm")


def eventbridge() -> Any:
    return _client("events")


def cloudformation() -> "CloudFormationClient":
    return cast("CloudFormationClient", _client("cloudformation"))


def _client(service: str) -> object:
    with _making:
        return _made(_session(tuple(os.environ[name] for name in os.environ if name.startswith("AWS_"))), service)


@functools.lru_cache(maxsize=1)
def _session(_environment: tuple[str, ...]) -> boto3.Session:
    """Makes a session for each set of AWS settings, since a session reads them only once."""
    return boto3.Session()


@functools.lru_cache(maxsize=8)
def _made(session: boto3.Session, service: Any) -> object:
    return session.client(service, config=_CONFIG)


class Unfinished(FeedmillError):
    """AWS went on refusing part of a batch."""


def until_done(call: Callable[[list[T]], list[T]], work: list[T], what: str) -> None:
    """Repeats `call` with what it left undone, after a wait, until nothing is left."""
    fruitless = 0
    while left := call(work):
        fruitless = fruitless + 1 if len(left) == len(work) else 1
        if fruitless == _TRIES:
            raise Unfinished(f"AWS did not {what}: {len(left)} left after {_TRIES} tries. Try again later.")
        time.sleep(random.uniform(0, _FIRST_WAIT_SECONDS * 2**fruitless))
        work = left
