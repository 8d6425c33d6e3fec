"""The S3 bucket: crawls' folders, and whatever is too large for an item of the table."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from botocore.exceptions import ClientError

from feedmill.aws import clients
from feedmill.aws.store.keys import MAX_INLINE_BYTES
from feedmill.aws.store.table import Row

_CONTENT_TYPES = {
    "md": "text/markdown; charset=utf-8",
    "txt": "text/plain; charset=utf-8",
    "json": "application/json",
    "gz": "application/gzip",
}


@dataclass(frozen=True)
class Bucket:
    name: str

    def write(self, key: str, data: bytes) -> None:
        content_type = _CONTENT_TYPES.get(key.rpartition(".")[2], "application/octet-stream")
        clients.s3().put_object(Bucket=self.name, Key=key, Body=data, ContentType=content_type)

    def read(self, key: str) -> bytes | None:
        try:
            return clients.s3().get_object(Bucket=self.name, Key=key)["Body"].read()
        except ClientError as error:
            if error.response["Error"]["Code"] == "NoSuchKey":
                return None
            raise

    def written_at(self, prefix: str, after: str, limit: int) -> dict[str, datetime]:
        """Lists the next keys in order, each with the time when it was last written."""
        reply = clients.s3().list_objects_v2(Bucket=self.name, Prefix=prefix, StartAfter=after or prefix, MaxKeys=limit)
        return {each["Key"]: each["LastModified"] for each in reply.get("Contents", [])}

    def keys(self, prefix: str) -> Iterator[str]:
        for page in clients.s3().get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=prefix):
            yield from (each["Key"] for each in page.get("Contents", []))

    def edit(self, key: str, change: Callable[[bytes], bytes | None]) -> None:
        """Rewrites an object, anew if another writer comes between. None leaves it as it is, and nothing deletes it."""

        def attempt(keys: list[str]) -> list[str]:
            try:
                old = clients.s3().get_object(Bucket=self.name, Key=key)
                if data := change(old["Body"].read()):
                    clients.s3().put_object(
                        Bucket=self.name, Key=key, Body=data, ContentType=old["ContentType"], IfMatch=old["ETag"]
                    )
                elif data is not None:
                    clients.s3().delete_object(Bucket=self.name, Key=key, IfMatch=old["ETag"])
            except ClientError as error:
                if (code := error.response["Error"]["Code"]) in ("PreconditionFailed", "ConditionalRequestConflict"):
                    return keys
                if code != "NoSuchKey":
                    raise
            return []

        clients.until_done(attempt, [key], "rewrite a file that others kept writing")

    def delete(self, key: str) -> None:
        clients.s3().delete_object(Bucket=self.name, Key=key)

    def pack(self, key: str, data: bytes, max_inline_bytes: int | None = None) -> Row:
        """Returns the attributes that hold the data, compressed, or that name it in the bucket if it is large."""
        packed = zlib.compress(data)
        if len(packed) <= (max_inline_bytes or MAX_INLINE_BYTES):
            return {"data": packed}
        self.write(key, packed)
        return {"s3_key": key}

    def delete_packed(self, row: Row) -> None:
        """Deletes the object that `pack` wrote for an item, if it wrote one."""
        if "s3_key" in row:
            self.delete(row["s3_key"])

    def unpack(self, row: Row | None) -> bytes | None:
        """Returns what `pack` stored, or None if there is no item or its object has expired."""
        packed = row and (row.get("data") or self.read(row["s3_key"]))
        return zlib.decompress(packed) if packed else None


@dataclass(frozen=True)
class BucketFolder:
    bucket: Bucket
    prefix: str

    @property
    def location(self) -> str:
        return f"s3://{self.bucket.name}/{self.prefix}"

    def write(self, name: str, data: bytes) -> str:
        self.bucket.write(f"{self.prefix}/{name}", data)
        return f"{self.location}/{name}"

    def read(self, name: str) -> bytes | None:
        return self.bucket.read(f"{self.prefix}/{name}")
