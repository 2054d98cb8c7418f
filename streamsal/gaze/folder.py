"""Reads a data set: a folder with `stimuli/`, `fixations.csv` and, if wanted, `folds.csv`."""

import logging
from collections import defaultdict
from pathlib import Path

import numpy as np

from streamsal.errors import GazeError
from streamsal.gaze.dataset import Dataset, Fixations, Stimulus, joined
from streamsal.gaze.osie import read_osie
from streamsal.gaze.stimuli import Stimuli
from streamsal.gaze.trim import in_words, trim
from streamsal.tables.reading import read_table

_log = logging.getLogger(__name__)
_HINT = "positions must be pixels of the stimulus from its top left, and times milliseconds from its first frame"


def load_dataset(folder: Path) -> Dataset:
    """Stimuli in name order. Those that nobody looked at are left out."""
    folder = Path(folder).absolute()
    if not folder.is_dir():
        raise GazeError(f"{folder}: not a folder; a data set is a folder with stimuli/ and fixations.csv")
    files = {path.name.lower(): path for path in folder.iterdir()}
    source = files.get("fixations.csv") or files.get("fixations.mat")
    if source is None or "stimuli" not in files:
        raise GazeError(f"{folder}: a data set needs stimuli/ and fixations.csv; `streamsal import-gaze` makes one")
    stimuli = Stimuli(files["stimuli"])
    gaze = _from_table(source, stimuli) if source.suffix.lower() == ".csv" else _from_osie(source, stimuli)
    names = sorted(gaze)
    kept, trimmed = trim(source, [(gaze[name], stimuli.extent(name)) for name in names], _HINT)
    if trimmed:
        _log.warning("%s: fixations left out: %s", source, in_words(trimmed))
    folds = _read_folds(files["folds.csv"], stimuli) if "folds.csv" in files else {}
    found = [Stimulus(name, stimuli.paths[name], part, folds.get(name)) for name, part in zip(names, kept, strict=True)]
    return Dataset(folder.resolve().name, folder, tuple(each for each in found if len(each.fixations)), dict(trimmed))


def _from_table(path: Path, stimuli: Stimuli) -> dict[str, Fixations]:
    table = read_table(path, ("stimulus", "observer", "x", "y"), ("start_ms", "duration_ms"), GazeError)
    x, y, observer = table.numbers("x"), table.numbers("y"), np.array(table.texts("observer").tolist())
    records: dict[str, list[int]] = defaultdict(list)
    for (written,), indices in table.groups("stimulus").items():
        records[stimuli.find(written, f"{path}, row {table.rows[indices[0]]}")] += indices
    on_video = np.zeros(len(table), bool)
    for name, indices in records.items():
        on_video[indices] = not stimuli.extent(name).is_photo
    start_s, end_s = np.zeros(len(table)), np.full(len(table), np.inf)
    if on_video.any():
        if missing := [column for column in ("start_ms", "duration_ms") if column not in table]:
            raise GazeError(f"{path}: the header has no column {', '.join(missing)}, which videos need")
        timed = table.where(on_video)
        duration_ms = timed.numbers("duration_ms")
        timed.refuse(duration_ms < 0, "duration_ms", "which is negative")
        start_s[on_video] = timed.numbers("start_ms") / 1000
        end_s[on_video] = start_s[on_video] + duration_ms / 1000
    gaze = {}
    for name, indices in records.items():
        at, extent = np.array(indices), stimuli.extent(name)
        gaze[name] = Fixations(x[at] / extent.width, y[at] / extent.height, start_s[at], end_s[at], observer[at])
    return gaze


def _from_osie(path: Path, stimuli: Stimuli) -> dict[str, Fixations]:
    parts = defaultdict(list)
    for written, observer, x, y in read_osie(path):
        name = stimuli.find(written, str(path))
        extent, start_s = stimuli.extent(name), np.zeros(len(x))
        parts[name].append(
            Fixations(x / extent.width, y / extent.height, start_s, start_s + np.inf, np.full(len(x), observer))
        )
    return {name: joined(viewings) for name, viewings in parts.items()}


def _read_folds(path: Path, stimuli: Stimuli) -> dict[str, int]:
    table = read_table(path, ("stimulus", "fold"), error=GazeError)
    folds: dict[str, int] = {}
    for row, written, fold in zip(table.rows, table.texts("stimulus"), table.whole_numbers("fold"), strict=True):
        if stimuli.matches(written):  # the table may describe a larger set than the folder holds
            name = stimuli.find(written, f"{path}, row {row}")
            if folds.setdefault(name, int(fold)) != fold:
                raise GazeError(f"{path}, row {row}: {written!r} is in two folds")
    return folds
