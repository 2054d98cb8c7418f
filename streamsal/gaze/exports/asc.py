"""EyeLink ASC. pymovements reads it too, but gives neither the fixations' positions nor the recordings' bounds."""

import math
import re
from array import array
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from streamsal.errors import GazeError
from streamsal.gaze.exports.trial import Export, Reading, Trial
from streamsal.tables.reading import open_text

_MESSAGE = re.compile(r"MSG\s+(?P<time>[\d.]+)\s+(?:(?P<offset>-?\d+)\s+(?=\D))?(?P<text>.*)")
_SCREEN = re.compile(r"(?:GAZE|DISPLAY)_COORDS[\s=]+([-\d.]+)[\s,]+([-\d.]+)[\s,]+([-\d.]+)[\s,]+([-\d.]+)")
_PICTURE = re.compile(r"!V IMGLOAD \S+ (?P<name>.+?)(?:\s+-?[\d.]+)*$")
_FIRST_FRAME = re.compile(r"!V VFRAME [01] \S+ \S+ (?P<name>.+)")
_VARIABLE = re.compile(r"!V TRIAL_VAR (?P<key>\S+)\s+\"?(?P<value>.*?)\"?$")


@dataclass
class _Block:
    """One trial's lines. As in Data Viewer, TRIALID opens a trial; so does a new recording."""

    row: int
    label: str | None = None
    began_s: float | None = None
    has_start: bool = False
    has_end: bool = False
    screen: list[float] | None = None
    marks: list[tuple[float, str]] = field(default_factory=list)
    fixations: dict[str, list[list[float]]] = field(default_factory=dict)
    blinks: Counter[str] = field(default_factory=Counter)
    samples: dict[str, array] = field(default_factory=dict)
    """For each eye, time, x and y in turn."""


def read_asc(path: Path, reading: Reading) -> Export:
    blocks = _read_blocks(path, with_samples=False)
    if not any(block.fixations for block in blocks):  # converted without events
        blocks = _read_blocks(path, with_samples=True)
    export = Export("EyeLink ASC", [])
    for number, block in enumerate((block for block in blocks if block.began_s is not None), 1):
        by_eye = {eye: np.array(rows) for eye, rows in (block.fixations or block.samples).items()}
        if not by_eye:
            continue
        if reading.eye and reading.eye[0].upper() not in by_eye:
            raise GazeError(f"{path}, row {block.row}: this trial has no data of the {reading.eye} eye")
        eye = reading.eye[0].upper() if reading.eye else max(by_eye, key=lambda eye: _tracked(by_eye[eye]))
        values = by_eye[eye].reshape(-1, 4 if block.fixations else 3)
        valid = np.isfinite(values).all(axis=1)
        invalid = "invalid fixations" if block.fixations else "invalid samples"
        export.dropped.update({"blinks": block.blinks[eye], invalid: int((~valid).sum())})
        export.trials.append(_as_trial(path, block, str(number), values[valid], reading))
    if not export.trials:
        raise GazeError(f"{path}: no EyeLink fixations or samples are in the file")
    return export


def _tracked(values: np.ndarray) -> float:
    """How much an eye saw: the fixations' time, or the count of valid samples."""
    return float(np.nansum(values[:, 3]) if values.ndim == 2 else np.isfinite(values).sum())


def _as_trial(path: Path, block: _Block, number: str, values: np.ndarray, reading: Reading) -> Trial:
    start_s, x, y = values[:, 0] / 1000, values[:, 1], values[:, 2]
    end_s = start_s + values[:, 3] / 1000 if block.fixations else None
    trial = Trial(block.label or number, x, y, start_s, end_s, began_s=block.began_s, marks=block.marks, row=block.row)
    if block.screen:
        left, top, right, bottom = block.screen
        trial.x, trial.y = x - left, y - top
        # Programs give either the last pixel, 1919, or the size, 1920.
        trial.screen = 2 * math.ceil((right - left) / 2), 2 * math.ceil((bottom - top) / 2)
    for time_s, text in block.marks:
        if reading.stimulus_column:
            if (match := _VARIABLE.match(text)) and match["key"].lower() == reading.stimulus_column.lower():
                trial.shown = {match["value"]: None}
        elif match := _PICTURE.match(text) or _FIRST_FRAME.match(text):
            trial.shown.setdefault(match["name"], time_s)
    return trial


def _read_blocks(path: Path, with_samples: bool) -> list[_Block]:
    blocks, eyes = [_Block(1)], ""
    fixating: dict[str, _Block] = {}  # for each eye, the trial in which its present fixation began
    with open_text(path, GazeError) as file:
        for row, line in enumerate(file, 1):
            is_sample = line[0].isdigit()
            if (is_sample and not with_samples) or not (words := line.split()):
                continue
            block = blocks[-1]
            try:
                if is_sample:
                    for place, eye in enumerate(eyes):
                        sample = words[0], words[1 + 3 * place], words[2 + 3 * place]
                        block.samples.setdefault(eye, array("d")).extend(map(_number, sample))
                elif words[0] == "SFIX":
                    fixating[words[1]] = block
                elif words[0] == "EFIX":
                    values = [_number(words[place]) for place in (2, 5, 6, 4)]  # start, x, y, duration
                    fixating.pop(words[1], block).fixations.setdefault(words[1], []).append(values)
                elif words[0] == "EBLINK":
                    block.blinks[words[1]] += 1
                elif words[0] == "START":
                    if block.has_start or block.has_end:
                        blocks.append(block := _Block(row, screen=block.screen))
                    block.has_start, block.began_s = True, float(words[1]) / 1000
                    eyes = "L" * ("LEFT" in words) + "R" * ("RIGHT" in words)
                elif words[0] == "END":
                    block.has_end, eyes = True, ""
                elif words[0] == ("SAMPLES" if with_samples else "EVENTS") and words[1] != "GAZE":
                    raise GazeError(f"{path}, row {row}: positions are {words[1]}; convert the EDF file to GAZE")
                elif match := _MESSAGE.match(line.strip()):
                    time_s = (float(match["time"]) - int(match["offset"] or 0)) / 1000
                    _note_message(blocks, row, time_s, match["text"], is_recording=bool(eyes))
            except (ValueError, IndexError) as error:
                raise GazeError(f"{path}, row {row}: {line.strip()[:80]!r} is cut short or has a bad number") from error
    return blocks


def _note_message(blocks: list[_Block], row: int, time_s: float, text: str, is_recording: bool) -> None:
    block = blocks[-1]
    if text.startswith("TRIALID"):
        if block.label or block.has_end:
            blocks.append(block := _Block(row, began_s=time_s if is_recording else None, screen=block.screen))
        block.label = text.removeprefix("TRIALID").strip()
    elif match := _SCREEN.match(text):
        block.screen = [float(value) for value in match.groups()]
    block.marks.append((time_s, text))


def _number(word: str) -> float:
    return math.nan if word == "." else float(word)
