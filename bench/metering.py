"""Counts what AWS would bill for each request that moto answers."""

import json
import math
from collections import Counter
from wsgiref.types import WSGIApplication

from werkzeug import Request, Response
from werkzeug.test import Client

from dev.template import read_template

INDEXES = read_template()["Resources"]["Table"]["Properties"]["GlobalSecondaryIndexes"]
# DynamoDB bills this much more for storing an item, and for storing each copy of it in an index.
ITEM_OVERHEAD = 100


class Meter:
    def __init__(self) -> None:
        self.entries: Counter[str] = Counter()
        """What was spent on entries' own items and events."""
        self.rest: Counter[str] = Counter()

    def take(self) -> tuple[Counter[str], Counter[str]]:
        taken, self.entries, self.rest = (self.entries, self.rest), Counter(), Counter()
        return taken

    def __call__(self, request: Request, moto: WSGIApplication) -> Response:
        def send(data: bytes, **changes: str) -> Response:
            headers = {name: value for name, value in request.headers if name != "Content-Length"}
            return Client(moto).open(request.url, method=request.method, headers=headers | changes, data=data)

        data = request.get_data()
        service, _, operation = request.headers.get("X-Amz-Target", "").rpartition(".")
        spent = self.entries if (b'"entry#' in data and b"IndexName" not in data) or b"entry_id" in data else self.rest
        if operation in ("PutItem", "UpdateItem", "DeleteItem", "TransactWriteItems"):
            asked = json.loads(data)
            writes = [write for step in asked.get("TransactItems", []) for write in step.values()] or [asked]

            def item(write: dict) -> dict:
                key = {name: (write.get("Key") or write["Item"])[name] for name in ("pk", "sk")}
                reading = json.dumps({"TableName": write["TableName"], "Key": key}).encode()
                return json.loads(send(reading, **{"X-Amz-Target": f"{service}.GetItem"}).data).get("Item", {})

            olds, response, news = list(map(item, writes)), send(data), list(map(item, writes))
            for before, after in zip(olds, news, strict=True):
                units = write_units(before, after, is_transaction="TransactItems" in asked)
                spent.update(write_units=units, table_bytes=stored(after) - stored(before))
        else:
            response = send(data)
            if service.startswith("DynamoDB"):
                spent["read_units"] += read_units(operation, json.loads(data), json.loads(response.data))
            elif operation == "SendMessageBatch":
                spent["messages"] += len(json.loads(data)["Entries"])
            elif operation == "PutEvents":
                spent["events"] += len(json.loads(data)["Entries"])
            elif request.method == "PUT":
                spent.update(s3_puts=1, s3_bytes=int(request.headers.get("X-Amz-Decoded-Content-Length", len(data))))
            elif request.method == "GET":
                spent["s3_gets"] += 1
        if "Boto3" in request.user_agent.string and operation not in ("ReceiveMessage", "DeleteMessageBatch"):
            spent["requests"] += 1
        return response


def size(item: dict) -> int:
    def of_value(kind: str, value: str) -> int:
        return {"S": len(str(value).encode()), "B": len(str(value)) * 3 // 4, "N": len(str(value)) // 2 + 2}.get(
            kind, 1
        )

    return sum(len(name) + of_value(*typed) for name, value in item.items() for typed in value.items())


def projected(item: dict, index: dict) -> dict:
    keys = [key["AttributeName"] for key in index["KeySchema"]]
    if not all(key in item for key in keys):
        return {}
    kept = [*keys, "pk", "sk", *index["Projection"].get("NonKeyAttributes", item)]
    return {name: value for name, value in item.items() if name in kept}


def stored(item: dict) -> int:
    return sum(size(copy) + ITEM_OVERHEAD for copy in [item, *(projected(item, index) for index in INDEXES)] if copy)


def write_units(before: dict, after: dict, is_transaction: bool) -> int:
    """A unit for each KB of the larger version, in the table and in each index. A new index key costs both."""

    def units(*versions: dict) -> int:
        return math.ceil(max(map(size, versions)) / 1024)

    total = max(1, units(before, after)) * (2 if is_transaction else 1)
    for index in INDEXES:
        old, new = projected(before, index), projected(after, index)
        is_moved = any(old.get(key["AttributeName"]) != new.get(key["AttributeName"]) for key in index["KeySchema"])
        total += units(old) + units(new) if is_moved else units(old, new) * (old != new)
    return total


def read_units(operation: str, asked: dict, reply: dict) -> float:
    """A unit for each 4 KB, and half of that from an index. Reading nothing costs as much as reading a little."""

    def units(*items: dict) -> int:
        return max(1, math.ceil(sum(map(size, items)) / 4096))

    if operation == "BatchGetItem":
        ((table, wanted),) = asked["RequestItems"].items()
        found = reply["Responses"][table]
        return sum(map(units, found)) + len(wanted["Keys"]) - len(found)
    return units(*reply.get("Items", [reply.get("Item", {})])) / (2 if "IndexName" in asked else 1)
