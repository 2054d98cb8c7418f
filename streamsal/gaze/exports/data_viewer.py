"""EyeLink Data Viewer's fixation report."""

from pathlib import Path

import numpy as np

from streamsal.gaze.exports.runs import cell, described, read_columns, runs
from streamsal.gaze.exports.trial import Export, Reading, Trial


def read_fixation_report(path: Path, reading: Reading) -> Export:
    """Times are milliseconds from the start of the trial."""
    required = ("CURRENT_FIX_X", "CURRENT_FIX_Y", "CURRENT_FIX_START", "CURRENT_FIX_DURATION")
    keys = ("RECORDING_SESSION_LABEL", "TRIAL_INDEX")
    table = read_columns(path, reading, required, keys)
    x, y, start_ms, duration_ms = (table.numbers(column, allow_empty=True) for column in required)
    valid = ~np.isnan(x + y + start_ms + duration_ms)
    export = Export("EyeLink fixation report", [])
    export.dropped["invalid fixations"] = int((~valid).sum())
    numbers: dict[str | None, int] = {}
    for run in runs(table, (*keys, reading.stimulus_column), None if "TRIAL_INDEX" in table else start_ms):
        at, observer = run[valid[run]], cell(table, keys[0], run[0])
        numbers[observer] = numbers.get(observer, 0) + 1
        label = cell(table, "TRIAL_INDEX", run[0]) or str(numbers[observer])
        start_s, end_s = start_ms[at] / 1000, (start_ms[at] + duration_ms[at]) / 1000
        trial = Trial(label, x[at], y[at], start_s, end_s, observer, began_s=0.0)
        export.trials.append(described(trial, table, run[0], reading))
    return export
