"""SMI's samples."""

import re
from pathlib import Path

import numpy as np

from streamsal.errors import GazeError
from streamsal.gaze.exports.runs import cell, described, read_columns, runs
from streamsal.gaze.exports.trial import Export, Reading, Trial
from streamsal.tables.reading import open_text
from streamsal.video.inputs import VIDEO_SUFFIXES
from streamsal.video.photo import PHOTO_SUFFIXES

_MESSAGE = re.compile(r"(\d+)\W+MSG\W+\d+\W+Message: (.*?)[\s\",;]*$")
_SCREEN = re.compile(r"## Calibration Area:\W+(\d+)\W+(\d+)")


def read_smi(path: Path, reading: Reading) -> Export:
    """Samples in microseconds, at 0,0 where the eye was lost."""
    eyes = {eye: (f"{eye} POR X [px]", f"{eye} POR Y [px]", f"{eye} Event Info") for eye in "LR"}
    table = read_columns(path, reading, ("Time", "Type"), ("Trial", "Stimulus", *eyes["L"], *eyes["R"]))
    eyes = {eye: columns for eye, columns in eyes.items() if columns[0] in table and columns[1] in table}
    wanted = [eye for eye in eyes if eye == (reading.eye or eye)[0].upper()]
    table = table.where(np.strings.upper(table.columns["Type"]) == "SMP")
    if not wanted or not len(table):
        raise GazeError(f"{path}: no samples with the {reading.eye or 'left or right'} eye's POR X [px] and POR Y [px]")
    time_s = table.numbers("Time") / 1e6
    sums, seen, blinking = np.zeros((2, len(table))), np.zeros(len(table)), np.zeros(len(table), bool)
    for x_column, y_column, event in (eyes[eye] for eye in wanted):
        point = np.array([table.numbers(column, allow_empty=True) for column in (x_column, y_column)])
        blink = np.strings.lower(table.columns[event]) == "blink" if event in table else np.zeros(len(table), bool)
        valid = ~blink & point.any(axis=0) & ~np.isnan(point).any(axis=0)
        sums, seen, blinking = sums + np.where(valid, point, 0), seen + valid, blinking | blink
    export = Export("SMI", [])
    export.dropped["blink samples"] = int((blinking & (seen == 0)).sum())
    export.dropped["invalid samples"] = int((~blinking & (seen == 0)).sum())
    screen, messages = _notes(path)
    for number, run in enumerate(runs(table, ("Trial", "Stimulus", reading.stimulus_column), time_s), 1):
        at, label = run[seen[run] > 0], cell(table, "Trial", run[0]) or str(number)
        x, y = sums[:, at] / seen[at]
        trial = Trial(label, x, y, time_s[at], began_s=time_s[run[0]], screen=screen)
        since_s = time_s[run[0] - 1] if run[0] else -np.inf
        trial.marks = [mark for mark in messages if since_s < mark[0] <= time_s[run[-1]]]
        trial.shown = {text: at_s for at_s, text in trial.marks if _is_media(text)}
        if name := cell(table, "Stimulus", run[0]):
            trial.shown = {name: trial.began_s}
        export.trials.append(described(trial, table, run[0], reading))
    return export


def _notes(path: Path) -> tuple[tuple[float, float] | None, list[tuple[float, str]]]:
    """The screen's size from above the header, and the messages, whose text ignores the columns."""
    screen, messages = None, []
    with open_text(path, GazeError) as file:
        for line in file:
            if match := _SCREEN.match(line):
                screen = float(match[1]), float(match[2])
            elif "MSG" in line and (match := _MESSAGE.match(line)):
                messages.append((int(match[1]) / 1e6, match[2]))
    return screen, messages


def _is_media(name: str) -> bool:
    return Path(name).suffix.lower() in VIDEO_SUFFIXES | PHOTO_SUFFIXES
