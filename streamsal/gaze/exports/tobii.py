"""The exports of Tobii Studio and Tobii Pro Lab."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from streamsal.errors import GazeError
from streamsal.gaze.exports.runs import cell, described, read_columns, runs
from streamsal.gaze.exports.trial import Export, Reading, Trial
from streamsal.tables.table import Table

_DOUBTFUL_VALIDITY = 2  # codes run from 0, certain, to 4, eye not found
_STUDIO_BOX = ("MediaPosX (ADCSpx)", "MediaPosY (ADCSpx)", "MediaWidth", "MediaHeight")
_PRO_LAB_BOX = tuple(
    f"Presented Media {name}" for name in ("position X (DACSpx)", "position Y (DACSpx)", "width", "height")
)
_PRO_LAB_SCREEN = ("Recording resolution width", "Recording resolution height")
_LONGEST_STEP_MS = 200  # trackers take 30 to 1200 samples a second, so a longer step counts microseconds


def read_tobii_studio(path: Path, reading: Reading) -> Export:
    """Samples, which the export's fixation filter may have grouped. Rows without validity codes are events."""
    required = ("RecordingTimestamp", "GazePointX (ADCSpx)", "GazePointY (ADCSpx)")
    keys, codes = ("ParticipantName", "RecordingName", "MediaName"), ("ValidityLeft", "ValidityRight")
    optional = (*keys, *codes, *_STUDIO_BOX, "RecordingResolution", "FixationIndex")
    table = read_columns(path, reading, required, optional)
    time_s = table.numbers(required[0]) / 1000
    x, y = (table.numbers(column, allow_empty=True) for column in required[1:])
    valid, is_sample = ~np.isnan(x + y), np.ones(len(table), bool)
    if all(column in table for column in codes):
        better_eye = np.fmin(*(table.numbers(column, allow_empty=True) for column in codes))
        valid, is_sample = valid & (better_eye < _DOUBTFUL_VALIDITY), ~np.isnan(better_eye)
    fixation = table.numbers("FixationIndex", allow_empty=True) if "FixationIndex" in table else x * np.nan
    is_filtered = not np.isnan(fixation).all()
    export = Export("Tobii Studio", [])
    export.dropped["invalid samples"] = int((is_sample & ~valid).sum())
    for number, run in enumerate(runs(table, (*keys, reading.stimulus_column), time_s), 1):
        at, first, media = run[valid[run]], run[0], cell(table, "MediaName", run[0])
        trial = Trial(media or str(number), x[at], y[at], time_s[at], observer=cell(table, keys[0], first))
        if is_filtered:
            _merge_samples(trial, fixation[at])
        trial.began_s = time_s[first]
        trial.shown = {media: trial.began_s} if media else {}
        if size := re.fullmatch(r"(\d+) ?x ?(\d+)", cell(table, "RecordingResolution", first) or ""):
            trial.screen = int(size[1]), int(size[2])
        trial.box = _numbers(table, _STUDIO_BOX, first)
        export.trials.append(described(trial, table, first, reading))
    return export


def read_tobii_pro_lab(path: Path, reading: Reading) -> Export:
    """Samples in milliseconds or microseconds, between rows of events and of the mouse."""
    required = ("Recording timestamp", "Gaze point X", "Gaze point Y")
    keys = ("Participant name", "Recording name", "Presented Media name")
    kind, index = "Eye movement type", "Eye movement type index"
    table = read_columns(path, reading, required, (*keys, kind, index, "Sensor", *_PRO_LAB_BOX, *_PRO_LAB_SCREEN))
    if "Sensor" in table:
        table = table.where(np.strings.lower(table.columns["Sensor"]) == "eye tracker")
    if len(table) < 2:
        raise GazeError(f"{path}: no samples of the eye tracker are in the file")
    stamps = table.numbers(required[0])
    time_s = stamps / (1e6 if np.median(np.diff(stamps)) > _LONGEST_STEP_MS else 1e3)
    x, y = (table.numbers(column, allow_empty=True) for column in required[1:])
    valid, fixation = ~np.isnan(x + y), x * np.nan
    if kind in table and index in table:
        is_fixation = np.strings.lower(table.columns[kind]) == "fixation"
        fixation[is_fixation] = table.where(is_fixation).numbers(index)
    export, is_filtered = Export("Tobii Pro Lab", []), not np.isnan(fixation).all()
    export.dropped["invalid samples"] = int((~valid).sum())
    for number, run in enumerate(runs(table, (*keys, reading.stimulus_column), time_s), 1):
        at, first, media = run[valid[run]], run[0], cell(table, keys[2], run[0])
        trial = Trial(media or str(number), x[at], y[at], time_s[at], observer=cell(table, keys[0], first))
        if is_filtered:
            _merge_samples(trial, fixation[at])
        trial.began_s, trial.shown = time_s[first], {media: time_s[first]} if media else {}
        trial.screen, trial.box = _numbers(table, _PRO_LAB_SCREEN, first), _numbers(table, _PRO_LAB_BOX, first)
        export.trials.append(described(trial, table, first, reading))
    return export


def _numbers(table: Table, columns: Sequence[str], index: int) -> Any:
    """A tuple of one record's values, or None if any is absent."""
    if all(cell(table, column, index) for column in columns):
        return tuple(table.where(np.array([index])).numbers(column)[0] for column in columns)
    return None


def _merge_samples(trial: Trial, fixation: np.ndarray) -> None:
    """Replace the samples by the fixations whose numbers they carry."""
    step_s = float(np.median(np.diff(trial.start_s))) if len(fixation) > 1 else 0.0
    inside = ~np.isnan(fixation)
    x, y, time_s = trial.x[inside], trial.y[inside], trial.start_s[inside]
    firsts = np.flatnonzero(np.diff(fixation[inside], prepend=-np.inf))
    counts = np.diff(firsts, append=len(x))
    trial.x, trial.y = np.add.reduceat(x, firsts) / counts, np.add.reduceat(y, firsts) / counts
    trial.start_s, trial.end_s = time_s[firsts], time_s[firsts + counts - 1] + step_s
