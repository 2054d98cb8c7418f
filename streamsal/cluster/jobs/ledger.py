"""Which frames an output folder holds. Parts are published, and removed, through here alone."""

from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from streamsal import storage
from streamsal.cluster.jobs.lock import Check
from streamsal.cluster.jobs.messages import Record
from streamsal.consumers.store import frames_folder, open_part, write_part
from streamsal.consumers.store.parts import as_table, list_parts, rows_of
from streamsal.storage import printable

_S3_REQUESTS_AT_ONCE = 32
_SOURCES = pa.schema({"source": pa.string(), "status": pa.string(), "frames": pa.int64(), "error": pa.string()})


class SourceStatus(NamedTuple):
    source: str
    status: str
    """`complete`, `partial` (some frames are missing or damaged) or `failed` (no frames)."""
    frames: int
    error: str | None


class Ledger:
    def __init__(self, out: str, check_lock: Check) -> None:
        self.errors: dict[str, str] = {}
        """This run's faults that no part records."""
        self._out, self._check_lock = out, check_lock
        self._table = f"{out}/sources.parquet"
        self._threads = ThreadPoolExecutor(_S3_REQUESTS_AT_ONCE if storage.is_remote(out) else 1, "publish")
        self._publishing: deque[Future[None]] = deque()
        self._records: dict[str, dict[str, Record]] = defaultdict(dict)
        self._forgotten: dict[str, set[str]] = defaultdict(set)
        parts = list_parts(out)
        for part, records in zip(parts, self._threads.map(records_in, parts), strict=True):
            self._note(part, records)
        self._earlier_failures = self._read_failures()

    def records(self, source: str) -> list[Record]:
        return sorted(self._records.get(source, {}).values(), key=lambda record: record.first_frame)

    def publish(self, draft: str, records: list[Record]) -> None:
        """Move a worker's part into the data set, without waiting for that."""
        self._check_lock()
        while self._publishing and (self._publishing[0].done() or len(self._publishing) > 8 * _S3_REQUESTS_AT_ONCE):
            self._publishing.popleft().result()
        part = f"{frames_folder(self._out)}/{draft.rpartition('/')[2].removesuffix('.part')}.parquet"
        self._publishing.append(self._threads.submit(storage.move, draft, part))
        self._note(part, records)

    def forget(self, source: str, first_frame: int | None = None) -> None:
        """Drop a source's rows, or those of one span. Call `purge` before they are predicted again."""
        for part, record in list(self._records.get(source, {}).items()):
            if first_frame in (None, record.first_frame):
                self._forgotten[part].add(source)
                del self._records[source][part]

    def purge(self) -> None:
        """Take the forgotten rows out of their parts. A part is rewritten once, however many sources it loses."""
        if self._forgotten:
            self._settle()
            storage.delete(self._table)  # it would call the sources complete
            list(self._threads.map(_remove_rows, self._forgotten, self._forgotten.values()))
            self._forgotten.clear()

    def status(self, source: str) -> SourceStatus:
        records = self.records(source)
        frames = sum(record.frames for record in records)
        error = self.errors.get(source) or next((record.error for record in records if record.error), None)
        if not error and (not records or frames < records[0].total_frames):
            error = f"{source}: not finished; run the same command to resume"
        return SourceStatus(source, "complete" if not error else "partial" if frames else "failed", frames, error)

    def write_table(self) -> None:
        self._settle()
        rows = {row.source: row for row in self._earlier_failures}
        rows.update((row.source, row) for row in self._rows())
        with storage.written_atomically(self._table) as draft, draft.open("wb") as file:
            pq.write_table(as_table(sorted(rows.values()), _SOURCES), file, compression="zstd")

    def close(self) -> None:
        self._threads.shutdown()

    def _rows(self) -> Iterator[SourceStatus]:
        for source in {source for source, parts in self._records.items() if parts} | self.errors.keys():
            row = self.status(source)
            yield row._replace(source=printable(source), error=row.error and printable(row.error))

    def _read_failures(self) -> list[SourceStatus]:
        if not storage.exists(self._table):
            return []
        table = pq.ParquetFile(pa.BufferReader(storage.read_bytes(self._table))).read(use_threads=False)
        return [SourceStatus(**row) for row in table.to_pylist() if row["status"] == "failed"]

    def _note(self, part: str, records: list[Record]) -> None:
        for record in records:
            self._records[record.source][part] = record

    def _settle(self) -> None:
        self._check_lock()
        while self._publishing:
            self._publishing.popleft().result()


def records_in(part: str) -> list[Record]:
    with open_part(part) as (_, notes):
        return [Record(*values) for values in notes.get("records", [])]


def _remove_rows(location: str, sources: set[str]) -> None:
    others = [record for record in records_in(location) if record.source not in sources]
    if not others:
        storage.delete(location)
        return
    with write_part(location) as new, open_part(location) as (old, _):
        new.notes["records"] = others
        for group in range(old.num_row_groups):
            for row in zip(*rows_of(old, group).values(), strict=True):
                if row[0] not in sources:
                    new.add_encoded(*row)
