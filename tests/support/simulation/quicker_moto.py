"""Spares moto from sorting a whole table slowly for each query, and from copying it for each transaction."""

import contextlib
import copy
from collections import defaultdict
from unittest import mock

from moto.dynamodb.models import DynamoDBBackend
from moto.dynamodb.models.table import Table


@contextlib.contextmanager
def quicker_moto():
    transact, updated = DynamoDBBackend.transact_write_items, set()

    def all_items(table):
        items = (item for partition in table.items.values() for item in partition.values())
        return sorted(items, key=lambda item: (item.hash_key.value, item.range_key.value))

    def note_updates(backend, writes):
        updated.clear()
        updated.update(write["Update"]["Key"]["pk"]["S"] for write in writes if "Update" in write)
        return transact(backend, writes)

    def copy_for_rollback(table, _):
        """Only an update changes an item in place, so the other partitions can share their items."""
        kept = copy.copy(table)
        kept.items = defaultdict(dict)
        for key, partition in table.items.items():
            kept.items[key] = copy.deepcopy(partition) if key.value in updated else dict(partition)
        return kept

    with (
        mock.patch.multiple(Table, all_items=all_items, __deepcopy__=copy_for_rollback, create=True),
        mock.patch.object(DynamoDBBackend, "transact_write_items", note_updates),
    ):
        yield
