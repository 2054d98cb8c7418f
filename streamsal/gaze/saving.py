"""Writes a data set's folder."""

import math
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from streamsal.errors import GazeError, OutputError
from streamsal.gaze.dataset import Fixations
from streamsal.gaze.stimuli import Stimuli
from streamsal.storage import written_atomically
from streamsal.tables.reading import open_text
from streamsal.tables.writing import write_table

_HEADER = ("stimulus", "observer", "start_ms", "duration_ms", "x", "y")


def check_free(folder: Path, stimuli: Stimuli) -> None:
    """The folder may exist, and may be the one that holds the user's `stimuli/`, but holds no data set yet."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise OutputError(f"{folder}: is a file; a data set needs a folder")
    for path in folder.iterdir() if folder.is_dir() else []:
        name = path.name.lower()
        if name == "fixations.csv" or (name == "stimuli" and not _is_in_place(folder, stimuli)):
            raise OutputError(f"{path}: already exists; name a new folder, and import all observers in one go")


def save_dataset(folder: Path, stimuli: Stimuli, gaze: Mapping[str, Fixations]) -> None:
    """The table comes last, so an interrupted import leaves no data set that lacks stimuli."""
    if not _is_in_place(folder, stimuli):
        for name in gaze:
            with written_atomically(folder / "stimuli" / name) as draft:
                shutil.copyfile(stimuli.paths[name], draft)
    write_table(folder / "fixations.csv", _HEADER, _rows(stimuli, gaze))


def is_saved_table(path: Path) -> bool:
    """Whether an import wrote it. Read as an export, it would double the gaze that it came from."""
    if path.name != "fixations.csv" or not path.with_name("stimuli").is_dir():
        return False
    with open_text(path, GazeError) as file:
        return file.readline(100).strip() == ",".join(_HEADER)


def _is_in_place(folder: Path, stimuli: Stimuli) -> bool:
    return (folder / "stimuli").resolve() == stimuli.location.resolve()


def _rows(stimuli: Stimuli, gaze: Mapping[str, Fixations]) -> Iterator[tuple[object, ...]]:
    for name, fixations in gaze.items():
        extent = stimuli.extent(name)
        # Rounding must not carry a fixation over the picture's edge, or past its last frame.
        x = (fixations.x * extent.width).round(2).clip(max=extent.width - 0.01)
        y = (fixations.y * extent.height).round(2).clip(max=extent.height - 0.01)
        columns = fixations.observer, fixations.start_s, fixations.end_s, x, y
        for observer, start_s, end_s, *position in zip(*(column.tolist() for column in columns), strict=True):
            start_ms = min(round(start_s * 1000, 1), math.floor(min(extent.duration_s, 1e9) * 1000 - 0.1))
            times = ("", "") if extent.is_photo else (start_ms, round((end_s - start_s) * 1000, 1))
            yield name, observer, *times, *position
