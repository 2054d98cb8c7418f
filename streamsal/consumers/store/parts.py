"""One Parquet file of a data set. It appears whole or not at all."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from streamsal import storage
from streamsal.consumers.store.codec import encode_map
from streamsal.errors import StreamsalError
from streamsal.result import Result
from streamsal.storage import printable

FORMAT_VERSION = 1
MANIFEST = "streamsal-job.json"
_FOOTER_KEY = "streamsal"
_ROWS_PER_GROUP = 2048  # what a writer or a reader holds in memory
_COLUMNS = {
    "source": pa.string(),
    "frame": pa.int64(),
    "time_s": pa.float64(),
    "map": pa.binary(),
    "source_bytes": pa.binary(),  # null, unless the file's name is not UTF-8 and so `source` cannot spell it
}


def frames_folder(out: storage.Location) -> str:
    return f"{storage.absolute(out)}/frames"


def list_parts(out: storage.Location) -> list[str]:
    names = (file.location for file in storage.list_folder(frames_folder(out))[0])
    return [name for name in names if name.endswith(".parquet") and name.rpartition("/")[2][0] not in "._"]


def as_table(rows: list[tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    columns = zip(*rows, strict=True) if rows else [()] * len(schema)
    return pa.Table.from_arrays([_array(*pair) for pair in zip(columns, schema.types, strict=True)], schema=schema)


def _array(values: tuple[Any, ...], kind: pa.DataType) -> pa.Array:
    """`pa.array`, which takes half a second to import pandas, is kept for types that are not plain buffers."""
    valid = pa.py_buffer(np.packbits(np.array([value is not None for value in values], bool), bitorder="little"))
    if kind in (pa.string(), pa.binary()):
        pieces = [value.encode() if isinstance(value, str) else value or b"" for value in values]
        offsets = np.cumsum([0, *map(len, pieces)], dtype=np.int32)
        return pa.Array.from_buffers(kind, len(values), [valid, pa.py_buffer(offsets), pa.py_buffer(b"".join(pieces))])
    if kind in (pa.int64(), pa.float64()):
        numbers = np.array([value or 0 for value in values], np.int64 if kind == pa.int64() else np.float64)
        return pa.Array.from_buffers(kind, len(values), [valid, pa.py_buffer(numbers)])
    return pa.array(values, kind)


class PartWriter:
    """Takes each source's frames in order."""

    def __init__(self, writer: pq.ParquetWriter) -> None:
        self.notes: dict[str, Any] = {}
        """Kept as JSON in the footer."""
        self._writer = writer
        self._extra_names = writer.schema.names[len(_COLUMNS) :]
        self._rows: list[tuple[Any, ...]] = []

    def add(self, result: Result, **extra: object) -> None:
        """`extra` has a value for each of the part's extra columns."""
        self.add_encoded(result.source, result.frame, result.time_s, encode_map(result.map), **extra)

    def add_encoded(self, source: str, frame: int, time_s: float, encoded_map: bytes, **extra: object) -> None:
        text = printable(source)
        raw = None if text == source else source.encode(errors="surrogateescape")
        self._rows.append((text, frame, time_s, encoded_map, raw, *(extra[name] for name in self._extra_names)))
        if len(self._rows) == _ROWS_PER_GROUP:
            self.flush()

    def flush(self) -> None:
        if self._rows:
            self._writer.write_table(as_table(self._rows, self._writer.schema))
            self._rows = []


@contextmanager
def write_part(
    location: storage.Location, extra_columns: Mapping[str, pa.DataType] | None = None
) -> Iterator[PartWriter]:
    """Write a part, which replaces any of the same name when the block ends.

    An extra column named `recording` keeps apart runs of one source whose frame numbers start again.
    """
    schema = pa.schema({**_COLUMNS, **(extra_columns or {})})
    with (
        storage.written_atomically(location) as draft,
        draft.open("wb") as file,
        pq.ParquetWriter(
            file,
            schema,
            compression="zstd",
            use_dictionary=["source"],
            write_statistics=["frame", "time_s"],
            write_page_checksum=True,
            store_schema=False,
        ) as writer,
    ):
        part = PartWriter(writer)
        yield part
        part.flush()
        writer.add_key_value_metadata({_FOOTER_KEY: json.dumps({"format": FORMAT_VERSION, **part.notes})})


@contextmanager
def open_part(location: str) -> Iterator[tuple[pq.ParquetFile, dict[str, Any]]]:
    """The file, and the notes in its footer."""
    try:
        with storage.open_input(location) as file:
            part = pq.ParquetFile(file, page_checksum_verification=True, pre_buffer=False)
            notes = json.loads((part.metadata.metadata or {}).get(_FOOTER_KEY.encode(), "{}"))
            if "format" not in notes:
                raise StreamsalError(f"{location}: not written by streamsal")
            if notes["format"] > FORMAT_VERSION:
                raise StreamsalError(f"{location}: written by a newer streamsal (format {notes['format']}); upgrade")
            yield part, notes
    except (OSError, pa.ArrowInvalid) as error:
        raise StreamsalError(f"{location}: cannot be read: {error}") from error


def rows_of(part: pq.ParquetFile, group: int, columns: Iterable[str] | None = None) -> dict[str, list[Any]]:
    """A row group's columns, with each source under its true name."""
    rows = part.read_row_group(group, columns and [*columns, "source_bytes"], use_threads=False).to_pydict()
    names = zip(rows["source"], rows.pop("source_bytes"), strict=True)
    rows["source"] = [raw.decode(errors="surrogateescape") if raw else text for text, raw in names]
    return rows
