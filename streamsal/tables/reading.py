"""Finding a table's header and records in a text file."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from streamsal.errors import StreamsalError
from streamsal.tables.table import Table, Texts

_SEPARATORS = "\t;,"
_MAX_TITLE_ROWS = 200  # SMI puts about 40 rows of settings above its header
_MAX_HEADER_CHARACTERS = 100_000
_ROWS_PER_CHUNK = 20_000  # bounds the memory held in Python strings


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    error: type[StreamsalError] = StreamsalError,
    others: bool = False,
) -> Table:
    """Read the named columns, whatever the separator, letter case, empty rows and rows above the header.

    With `others`, the remaining columns are read too, for `Table.refuse_other_numbers`.
    """
    with open_text(path, error) as file:
        header_row, separator, written = _find_header(path, file, required, error)
        header = [column_key(name) for name in written]
        places = {name: header.index(key) for name in (*required, *optional) if (key := column_key(name)) in header}
        for name in places:
            if header.count(column_key(name)) > 1:
                raise error(f"{path}, row {header_row}: two columns are named {name}")
        unasked = {name: at for at, name in enumerate(written) if others and name and at not in places.values()}
        places |= unasked
        records = _records(path, file, header_row, separator, len(header), error)
        chunks: dict[str, list[Texts]] = {name: [] for name in places}
        rows: list[int] = []
        while chunk := list(islice(records, _ROWS_PER_CHUNK)):
            rows += [row for row, _ in chunk]
            for name, place in places.items():
                chunks[name].append(np.array([cells[place].strip() for _, cells in chunk], np.dtypes.StringDType()))
    if not rows:
        raise error(f"{path}: the table has no rows below its header")
    columns = {name: np.concatenate(parts) for name, parts in chunks.items()}
    return Table(path, columns, np.array(rows), separator, error, others=tuple(unasked))


def has_columns(path: Path, columns: Sequence[str], error: type[StreamsalError] = StreamsalError) -> bool:
    """Whether `read_table` would find a header with all of these."""
    with open_text(path, error) as file:
        return any(
            {*map(column_key, columns)} <= {*map(column_key, header)} for _, _, header in _possible_headers(file)
        )


def column_key(name: str) -> str:
    """Equal for `start_ms`, `Start ms` and `Start (ms)`."""
    return re.sub(r"[\W_]", "", name).casefold()


@contextmanager
def open_text(path: Path, error: type[StreamsalError]) -> Iterator[TextIO]:
    """UTF-8, or the UTF-16 that Windows programs export. Other bytes matter only in the cells that are used."""
    try:
        with path.open("rb") as start:
            encoding = json.detect_encoding(start.read(4))
        with path.open(encoding=encoding, errors="replace", newline="") as file:
            yield file
    except OSError as cause:
        raise error(f"{path}: {cause.strerror}") from cause


def _possible_headers(file: TextIO) -> Iterator[tuple[int, str, list[str]]]:
    for row in range(1, _MAX_TITLE_ROWS + 1):
        if not (line := file.readline(_MAX_HEADER_CHARACTERS)):
            return
        for separator in _SEPARATORS:
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            while names and not names[-1].strip():
                names.pop()
            yield row, separator, [name.strip() for name in names]


def _find_header(
    path: Path, file: TextIO, required: Sequence[str], error: type[StreamsalError]
) -> tuple[int, str, list[str]]:
    fewest_missing = None
    for row, separator, header in _possible_headers(file):
        keys = {*map(column_key, header)}
        missing = [name for name in required if column_key(name) not in keys]
        if not missing:
            return row, separator, header
        fewest_missing = min(fewest_missing or missing, missing, key=len)
    if fewest_missing is None:
        raise error(f"{path}: the file is empty")
    if len(fewest_missing) == len(required):
        raise error(f"{path}: not a CSV or tab-separated table with the columns {', '.join(required)}")
    raise error(f"{path}: the header has no column {', '.join(fewest_missing)}")


def _records(
    path: Path, file: TextIO, header_row: int, separator: str, width: int, error: type[StreamsalError]
) -> Iterator[tuple[int, list[str]]]:
    # Strict, or a stray quote would swallow the rows after it.
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
    row = header_row + 1
    try:
        for cells in reader:
            if len(cells) > width and "".join(cells[width:]).strip():
                raise error(
                    f"{path}, row {row}: {len(cells)} cells under {width} column names;"
                    f" does a number or a name hold a {separator!r} without quotes?"
                )
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield row, cells if len(cells) >= width else cells + [""] * (width - len(cells))
            row = header_row + reader.line_num + 1
    except csv.Error as cause:
        raise error(f"{path}, row {row}: a quote is out of place ({cause})") from cause
