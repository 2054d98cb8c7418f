"""Pupil's gaze positions, in the scene camera or on a surface."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from streamsal.gaze.exports.runs import described, read_columns
from streamsal.gaze.exports.trial import Export, Reading, Trial

_MIN_CONFIDENCE = 0.6  # Pupil Player's own default


def pupil_reader(x_column: str, y_column: str) -> Callable[[Path, Reading], Export]:
    def read(path: Path, reading: Reading) -> Export:
        required = ("gaze_timestamp", x_column, y_column, "confidence")
        table = read_columns(path, reading, required)
        time_s = table.numbers(required[0])
        x, y, confidence = (table.numbers(column, allow_empty=True) for column in required[1:])
        at = np.argsort(time_s, kind="stable")  # the two eye cameras' samples can be out of order
        at = at[((confidence >= _MIN_CONFIDENCE) & ~np.isnan(x + y))[at]]
        trial = Trial("1", x[at], y[at], time_s[at], began_s=time_s.min(), in_shares=True, origin="bottom-left")
        export = Export("Pupil", [described(trial, table, 0, reading)])
        export.dropped["blink or low-confidence samples"] = len(table) - len(at)
        return export

    return read
