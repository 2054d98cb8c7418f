"""CSV files whose text a spreadsheet shows, and never runs."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from streamsal.storage import written_atomically

FORMULA = re.compile(r"'*\s*[-=+@]|'*[\t\r]")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a CSV file atomically. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with written_atomically(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, header))
        writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
