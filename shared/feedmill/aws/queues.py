"""The FIFO queues. A message's group is a site, and SQS gives a group to one function at a time."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from feedmill.aws import clients
from feedmill.aws.clients import until_done
from feedmill.aws.store.table import Row

_MESSAGES_PER_BATCH = 10
_BYTES_PER_BATCH = 256 * 1024

# SQS looks at only the first 120,000 messages for a free group, so no site may come near that.
_DEEP = 20_000
_SITE_SHARE = 2_000
# Less than the slowest site works off in a tick, so a deep queue cannot grow by one site's doing.
_SITE_SHARE_WHEN_DEEP = 20


class QueueMessage(NamedTuple):
    group: str
    body: str


@dataclass(frozen=True)
class Queue:
    url: str

    def send(self, messages: Iterable[QueueMessage]) -> None:
        for batch in _batches(messages):
            # SQS drops a message whose id it saw in the last five minutes. So each send gets a new one, and keeps
            # it while it is retried.
            entries = [
                {"Id": str(n), "MessageBody": body, "MessageGroupId": group, "MessageDeduplicationId": uuid.uuid4().hex}
                for n, (group, body) in enumerate(batch)
            ]
            until_done(self._send, entries, "accept all the messages sent")

    def return_after(self, receipt: str, seconds: int) -> None:
        """Has a received message come again so soon, and not after the queue's visibility timeout."""
        clients.sqs().change_message_visibility(QueueUrl=self.url, ReceiptHandle=receipt, VisibilityTimeout=seconds)

    def depth(self) -> int:
        """Counts the messages that are waiting or being worked on, approximately."""
        reply = clients.sqs().get_queue_attributes(
            QueueUrl=self.url, AttributeNames=["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
        )
        return sum(map(int, reply["Attributes"].values()))

    def within_share(self, states: Sequence[Row]) -> list[Row]:
        """Picks the entries that may be queued now, in order. What a site has beyond its share stays due."""
        most = max(Counter(state["site"] for state in states).values(), default=0)
        share = _SITE_SHARE_WHEN_DEEP if most <= _SITE_SHARE_WHEN_DEEP or self.depth() >= _DEEP else _SITE_SHARE
        places: defaultdict[str, Iterator[int]] = defaultdict(count)
        return [state for state in states if next(places[state["site"]]) < share]

    def _send(self, entries: list[Any]) -> list[Any]:
        reply = clients.sqs().send_message_batch(QueueUrl=self.url, Entries=entries)
        failed = {failure["Id"] for failure in reply.get("Failed", [])}
        return [entry for entry in entries if entry["Id"] in failed]


def _batches(messages: Iterable[QueueMessage]) -> Iterator[list[QueueMessage]]:
    batch: list[QueueMessage] = []
    for message in messages:
        size = sum(len(body.encode()) for _, body in [*batch, message])
        if batch and (len(batch) == _MESSAGES_PER_BATCH or size > _BYTES_PER_BATCH):
            yield batch
            batch = []
        batch.append(message)
    if batch:
        yield batch
