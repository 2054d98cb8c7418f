"""Cutting a table into trials."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from streamsal.arrays import Doubles
from streamsal.errors import GazeError
from streamsal.gaze.exports.trial import Reading, Trial
from streamsal.tables.reading import read_table
from streamsal.tables.table import Table

Indices = NDArray[np.intp]


def read_columns(path: Path, reading: Reading, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """With the columns that the user's options name."""
    stimulus, onset = ([name] if name else [] for name in (reading.stimulus_column, reading.onset))
    return read_table(path, [*required, *stimulus], [*optional, *onset], GazeError)


def runs(table: Table, columns: Sequence[str | None], time_s: Doubles | None = None) -> Iterator[Indices]:
    """Neighbouring records that agree in those of the columns that exist, and over which time does not go back."""
    changes = np.zeros(len(table) - 1, bool) if time_s is None else np.diff(time_s) < 0
    for column in columns:
        if column and column in table:
            changes |= table.columns[column][1:] != table.columns[column][:-1]
    yield from np.split(np.arange(len(table)), np.flatnonzero(changes) + 1)


def cell(table: Table, column: str | None, index: int) -> str | None:
    if not column or column not in table:
        return None
    return table.where(np.array([index])).texts(column, allow_empty=True)[0] or None


def described(trial: Trial, table: Table, index: int, reading: Reading) -> Trial:
    """Add what the trial's first record says in the columns that the user's options name."""
    trial.row = int(table.rows[index])
    if reading.stimulus_column:
        name = cell(table, reading.stimulus_column, index)
        trial.shown = {name: None} if name else {}
    if reading.onset and reading.onset in table:
        trial.marks.append((table.where(np.array([index])).numbers(reading.onset)[0] / 1000, reading.onset))
    return trial
