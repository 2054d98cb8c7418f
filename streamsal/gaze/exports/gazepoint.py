"""Gazepoint's exports."""

from pathlib import Path

import numpy as np

from streamsal.gaze.exports.runs import cell, described, read_columns, runs
from streamsal.gaze.exports.trial import Export, Reading, Trial


def read_gazepoint(path: Path, reading: Reading) -> Export:
    """In the export of all gaze, a fixation grows over many rows; its last valid one is complete."""
    required = ("FPOGX", "FPOGY", "FPOGS", "FPOGD", "FPOGV")
    table = read_columns(path, reading, required, ("MEDIA_ID", "MEDIA_NAME"))
    x, y, start_s, duration_s, valid = (table.numbers(column) for column in required)
    export = Export("Gazepoint", [])
    export.dropped["invalid samples"] = int((valid != 1).sum())
    for number, run in enumerate(runs(table, ("MEDIA_ID", "MEDIA_NAME", reading.stimulus_column)), 1):
        at, media = run[valid[run] == 1], cell(table, "MEDIA_NAME", run[0])
        at = at[np.diff(start_s[at], append=np.inf) != 0]
        trial = Trial(media or str(number), x[at], y[at], start_s[at], start_s[at] + duration_s[at], in_shares=True)
        trial.began_s, trial.shown = 0.0, {media: 0.0} if media else {}  # the clock starts again with each medium
        export.trials.append(described(trial, table, run[0], reading))
    return export
