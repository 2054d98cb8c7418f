"""A table's cells as texts and numbers, with errors that name the row."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamsal.arrays import Doubles
from streamsal.errors import StreamsalError
from streamsal.tables.writing import FORMULA

Texts = NDArray[Any]
"""Of NumPy's variable-width StringDType."""
_NO_VALUE = ("", ".", "-", "na", "n/a", "nan", "null")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,3}):([0-5]\d(?:[.,]\d+)?)")
_NUMBER_OR_TIME = re.compile(r"[-+]?[\d.,:;]*\d ?m?s?")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?")


@dataclass(frozen=True, eq=False)
class Table:
    """The wanted columns of a file, under the names that they were asked for by."""

    path: Path
    columns: dict[str, Texts]
    rows: NDArray[np.int64]
    """Each record's row in the file, from 1."""
    separator: str
    error: type[StreamsalError]
    whole: "Table | None" = None
    """The table that this is a part of."""
    others: tuple[str, ...] = ()
    """Columns that were not asked for."""

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def where(self, keep: NDArray[np.bool_] | NDArray[np.intp]) -> "Table":
        columns = {name: cells[keep] for name, cells in self.columns.items()}
        return Table(self.path, columns, self.rows[keep], self.separator, self.error, self.whole or self)

    def refuse(self, bad: NDArray[np.bool_], column: str, cause: str) -> None:
        """Raise for the first bad record, if any: `FILE, row 7: x is 'abc', CAUSE`."""
        if bad.any():
            index = int(bad.argmax())
            cell = self.columns[column][index][:80]
            shown = repr(cell) if cell else "empty"
            raise self.error(f"{self.path}, row {self.rows[index]}: {column} is {shown}, {cause}")

    def refuse_other_numbers(self, advice: str) -> None:
        """Where an optional column is absent, one of numbers under another name may be meant as it."""
        for column in self.others:
            if any(_NUMBER_OR_TIME.fullmatch(cell) for cell in self.columns[column]):
                raise self.error(f"{self.path}: the column {column} is not read; {advice}")

    def texts(self, column: str, allow_empty: bool = False) -> Texts:
        cells = self.columns[column].copy()
        self.refuse(np.strings.find(cells, "\ufffd") >= 0, column, "which is not UTF-8; save the file as UTF-8")
        if not allow_empty:
            self.refuse(cells == "", column, "but every row needs one")
        for index in np.flatnonzero(np.strings.startswith(cells, "'")):
            if FORMULA.match(cells[index]):  # as `write_table` guards it
                cells[index] = cells[index][1:]
        return cells

    def numbers(self, column: str, allow_empty: bool = False) -> Doubles:
        """Finite numbers. With `allow_empty`, an empty cell or a mark such as `NaN` gives NaN."""
        cells = self.columns[column]
        # Decimals are written in every cell or with varying lengths, but a thousands point only from 1000 up.
        is_mixed = self.separator == "\t" and np.strings.isdecimal(cells).any() and not self._has_decimal_point
        for mark in [*self._doubtful_marks, *(["."] if is_mixed else [])]:
            doubtful = np.strings.find(cells, mark) >= 0
            doubtful[doubtful] = [bool(_MAYBE_THOUSANDS.fullmatch(cell)) for cell in cells[doubtful]]
            self.refuse(doubtful, column, f"where '{mark}' may mark decimals or thousands; save it without grouping")
        if (np.strings.find(cells, ",") >= 0).any():
            cells = np.strings.replace(cells, ",", ".")
        try:
            values = cells.astype(np.float64)
        except ValueError:
            values = np.array([_number_or_nan(cell) for cell in cells])
        bad = ~np.isfinite(values)
        if allow_empty:
            bad[bad] = [cell.lower() not in _NO_VALUE for cell in cells[bad]]
        self.refuse(bad, column, "which is not a plain number")
        return values

    def seconds(self, column: str) -> Doubles:
        """Numbers, or M:SS and H:MM:SS as a player shows them. An empty cell gives NaN."""
        clocks = [_CLOCK.fullmatch(cell) for cell in self.columns[column]]
        is_number, values = np.array([clock is None for clock in clocks]), np.empty(len(self))
        values[is_number] = self.where(is_number).numbers(column, allow_empty=True)
        values[~is_number] = [
            3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
            for clock in clocks
            if clock
        ]
        return values

    def whole_numbers(self, column: str) -> NDArray[np.int64]:
        values = self.numbers(column)
        self.refuse((values != values.round()) | (np.abs(values) > 2**53), column, "which is not a whole number")
        return values.astype(np.int64)

    def groups(self, *columns: str, allow_empty: bool = False) -> dict[tuple[str, ...], list[int]]:
        """The records that share their texts in these columns, in order of first appearance."""
        groups = defaultdict(list)
        for index, key in enumerate(zip(*(self.texts(name, allow_empty).tolist() for name in columns), strict=True)):
            groups[key].append(index)
        return groups

    @cached_property
    def _doubtful_marks(self) -> list[str]:
        """The marks for which the rest of the table does not settle what 1.234 or 1,234 means."""
        if self.whole:
            return self.whole._doubtful_marks
        if self._has_decimal(","):
            return [".", ","] if self._has_decimal_point else ["."]
        return [".", ","] if self.separator == ";" and not self._has_decimal_point else [","]

    @cached_property
    def _has_decimal_point(self) -> bool:
        return self.whole._has_decimal_point if self.whole else self._has_decimal(".")

    def _has_decimal(self, mark: str) -> bool:
        marked = (cell for cells in self.columns.values() for cell in cells[np.strings.find(cells, mark) >= 0])
        return any(_FRACTION.fullmatch(cell) and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in marked)


def _number_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan
