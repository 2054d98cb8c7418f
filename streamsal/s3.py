"""The S3 client, and reading an object by ranges."""

import io
import os
from functools import cache
from typing import Any, BinaryIO

_RANGE_BYTES = 2**20  # of one request: long enough to hide its latency, short enough for seeks


def filesystem_of(bucket: str) -> Any:
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    return _client(bucket, endpoint, os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"))


def open_object(filesystem: Any, key: str) -> BinaryIO:
    return io.BufferedReader(_Ranges(filesystem.open_input_file(key)), _RANGE_BYTES)


@cache
def _client(bucket: str, endpoint: str | None, region: str | None) -> Any:
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")  # else the client asks the cloud's metadata address
    from pyarrow.fs import S3FileSystem, resolve_s3_region

    region = region or ("us-east-1" if endpoint else resolve_s3_region(bucket))
    # With a delayed open, a small object takes one request in place of three.
    return S3FileSystem(
        region=region, endpoint_override=endpoint, connect_timeout=5, request_timeout=30, allow_delayed_open=True
    )


class _Ranges(io.RawIOBase):
    """An Arrow file as a raw Python one, which may be sought past its end."""

    def __init__(self, file: Any) -> None:
        self._file, self._size, self._position = file, file.size(), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readall(self) -> bytes:
        return self._take(self._size)

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _take(self, count: int) -> bytes:
        count = min(count, self._size - self._position)
        data = self._file.read_at(count, self._position) if count > 0 else b""
        self._position += len(data)
        return data
