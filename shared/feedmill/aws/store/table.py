"""The DynamoDB table, in plain Python values. Every read of an item is strongly consistent."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from boto3.dynamodb.conditions import Attr, ConditionBase, ConditionExpressionBuilder
from botocore.exceptions import ClientError

from feedmill.aws import clients
from feedmill.aws.clients import until_done
from feedmill.chunks import chunks

Row = dict[str, Any]
"""An item's attributes: strings, integers, booleans and bytes. None stands for an absent one."""

ABSENT = Attr("pk").not_exists()

_KEYS_PER_BATCH = 100
# A single write's error, and the reasons for which a transaction is cancelled through no fault of its own.
_PASSING = {"TransactionConflictException", "TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded"}


class Key(NamedTuple):
    pk: str
    sk: str


def key_of(row: Row) -> Key:
    return Key(row["pk"], row["sk"])


@dataclass(frozen=True)
class Table:
    name: str

    def get(self, key: Key) -> Row | None:
        reply = clients.dynamodb().get_item(TableName=self.name, Key=_encoded(key._asdict()), ConsistentRead=True)
        return _decoded(reply["Item"]) if "Item" in reply else None

    def get_many(self, keys: Iterable[Key]) -> dict[Key, Row]:
        found: list[Row] = []

        def get(wanted: list[Any]) -> list[Any]:
            reply = clients.dynamodb().batch_get_item(
                RequestItems={self.name: {"Keys": wanted, "ConsistentRead": True}}
            )
            found.extend(map(_decoded, reply["Responses"].get(self.name, [])))
            left = reply.get("UnprocessedKeys", {}).get(self.name)
            return list(left["Keys"]) if left else []

        for chunk in chunks(dict.fromkeys(keys), _KEYS_PER_BATCH):
            until_done(get, [_encoded(key._asdict()) for key in chunk], "read all the items asked for")
        return {key_of(row): row for row in found}

    def put(self, key: Key, row: Row, only_if: ConditionBase | None = None) -> bool:
        """Writes an item, and says whether the condition held."""
        request = {"Item": _encoded({**row, **key._asdict()}), **_expressions(only_if)}
        return self._write(clients.dynamodb().put_item, request, row) is not None

    def update(self, key: Key, changes: Row, only_if: ConditionBase | None = None) -> Row | None:
        """Sets each attribute, or removes it for None. Returns the new item, or None if the condition did not hold."""
        request = {**_update(key, changes, only_if), "ReturnValues": "ALL_NEW"}
        return self._write(clients.dynamodb().update_item, request, changes)

    def update_and_put(self, key: Key, changes: Row, only_if: ConditionBase, rows: Mapping[Key, Row]) -> bool:
        """Makes all the writes or, if the condition does not hold, none. That costs twice what single writes do."""
        steps: list[Any] = [{"Update": {"TableName": self.name, **_update(key, changes, only_if)}}]
        steps += [{"Put": {"TableName": self.name, "Item": _encoded(rows[at] | at._asdict())}} for at in rows]
        try:
            _past_conflicts(clients.dynamodb().transact_write_items, TransactItems=steps)
        except ClientError as error:
            if any(each["Code"] == "ConditionalCheckFailed" for each in error.response.get("CancellationReasons", [])):
                return False
            raise
        return True

    def delete(self, key: Key) -> Row:
        """Deletes an item, and returns what it held."""
        request = {"TableName": self.name, "Key": _encoded(key._asdict()), "ReturnValues": "ALL_OLD"}
        reply = _past_conflicts(clients.dynamodb().delete_item, **request)
        return _decoded(reply.get("Attributes", {}))

    def query(
        self, keys: ConditionBase, index: str | None = None, *, backwards: bool = False, page_size: int = 0
    ) -> Iterator[Row]:
        """Reads a page at a time, as the items are asked for. An index may lag behind the table."""
        request = _expressions(keys, is_key=True)
        request.update({"IndexName": index} if index else {"ConsistentRead": True})
        request.update({"Limit": page_size} if page_size else {})
        while True:
            page = clients.dynamodb().query(TableName=self.name, ScanIndexForward=not backwards, **request)
            yield from map(_decoded, page["Items"])
            if "LastEvaluatedKey" not in page:
                return
            request["ExclusiveStartKey"] = page["LastEvaluatedKey"]

    def scan(self, names: Iterable[str]) -> Iterator[Row]:
        """Reads these attributes of every item. It costs what reading the whole items does."""
        aliases = {f"#{name}": name for name in names}
        request: Row = {"ProjectionExpression": ", ".join(aliases), "ExpressionAttributeNames": aliases}
        for page in (
            clients.dynamodb().get_paginator("scan").paginate(TableName=self.name, ConsistentRead=True, **request)
        ):
            yield from map(_decoded, page["Items"])

    def _write(self, call: Any, request: Row, written: Row) -> Row | None:
        try:
            reply = _past_conflicts(call, TableName=self.name, ReturnValuesOnConditionCheckFailure="ALL_OLD", **request)
        except ClientError as error:
            refusal: Any = error.response
            if refusal["Error"]["Code"] != "ConditionalCheckFailedException":
                raise
            # botocore repeats a write whose answer was lost, and the repeat may fail on what the first one wrote.
            found, was_repeated = _decoded(refusal.get("Item", {})), refusal["ResponseMetadata"].get("RetryAttempts")
            return found if was_repeated and all(found.get(name) == written[name] for name in written) else None
        return _decoded(reply.get("Attributes", {}))


def _past_conflicts(call: Any, **request: object) -> Any:
    """Makes a write, and repeats it while a transaction on its item turns it away. botocore does not."""
    replies = []

    def write(requests: list[Any]) -> list[Any]:
        try:
            replies.append(call(**requests[0]))
        except ClientError as error:
            reasons = {each["Code"] for each in error.response.get("CancellationReasons", [])} - {"None"}
            if not (reasons or {error.response["Error"]["Code"]}) <= _PASSING:
                raise
            return requests
        return []

    until_done(write, [request], "write an item that others kept writing")
    return replies[0]


def _update(key: Key, changes: Row, only_if: ConditionBase | None) -> Row:
    clauses = {
        "SET": [f"#{name} = :{name}" for name, value in changes.items() if value is not None],
        "REMOVE": [f"#{name}" for name, value in changes.items() if value is None],
    }
    expression = " ".join(f"{verb} {', '.join(parts)}" for verb, parts in clauses.items() if parts)
    return {"Key": _encoded(key._asdict()), "UpdateExpression": expression, **_expressions(only_if, changes)}


def _expressions(condition: ConditionBase | None, changes: Row | None = None, *, is_key: bool = False) -> Row:
    names = {f"#{name}": name for name in changes or {}}
    values = {f":{name}": value for name, value in (changes or {}).items()}
    text = ""
    if condition is not None:
        text, its_names, its_values = ConditionExpressionBuilder().build_expression(condition, is_key)
        names, values = {**names, **its_names}, {**values, **its_values}
    parts = {
        "KeyConditionExpression" if is_key else "ConditionExpression": text,
        "ExpressionAttributeNames": names,
        "ExpressionAttributeValues": _encoded(values),
    }
    return {name: part for name, part in parts.items() if part}  # DynamoDB refuses an empty one.


def _encoded(row: Row) -> Row:
    return {name: _typed(value) for name, value in row.items() if value is not None}


def _typed(value: str | int | bytes) -> Row:
    match value:
        case bool():
            return {"BOOL": value}
        case int():
            return {"N": str(value)}
        case bytes():
            return {"B": value}
        case str():
            return {"S": str(value)}


def _decoded(item: Mapping[str, Any]) -> Row:
    return {name: int(value) if kind == "N" else value for name, typed in item.items() for kind, value in typed.items()}
