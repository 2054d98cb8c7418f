"""Eye trackers' exports, told apart by their content."""

from pathlib import Path

import numpy as np

from streamsal.errors import GazeError
from streamsal.gaze.exports.asc import read_asc
from streamsal.gaze.exports.data_viewer import read_fixation_report
from streamsal.gaze.exports.gazepoint import read_gazepoint
from streamsal.gaze.exports.plain import read_plain
from streamsal.gaze.exports.pupil import pupil_reader
from streamsal.gaze.exports.smi import read_smi
from streamsal.gaze.exports.tobii import read_tobii_pro_lab, read_tobii_studio
from streamsal.gaze.exports.trial import Export, Reading, Trial
from streamsal.gaze.osie import read_osie
from streamsal.tables.reading import has_columns

EXPORT_SUFFIXES = {".asc", ".csv", ".tsv", ".txt", ".xls", ".mat"}
_NEEDS_EXPORTING = {
    ".edf": "convert it to .asc with SR Research's edf2asc",
    ".idf": "export its samples as text with SMI's IDF Converter",
    ".xlsx": "save it as CSV",
}
_READERS = (
    (["CURRENT_FIX_X"], read_fixation_report),
    (["RecordingTimestamp", "GazePointX (ADCSpx)"], read_tobii_studio),
    (["Recording timestamp", "Gaze point X", "Presented Media name"], read_tobii_pro_lab),
    (["FPOGX"], read_gazepoint),
    (["gaze_timestamp", "norm_pos_x"], pupil_reader("norm_pos_x", "norm_pos_y")),
    (["gaze_timestamp", "x_norm"], pupil_reader("x_norm", "y_norm")),  # on a surface
    (["L POR X [px]"], read_smi),
    (["R POR X [px]"], read_smi),
)
"""Each with the columns that give it away."""


def read_export(path: Path, reading: Reading) -> Export:
    suffix = path.suffix.lower()
    if suffix in _NEEDS_EXPORTING:
        raise GazeError(f"{path}: this format is not read; {_NEEDS_EXPORTING[suffix]}")
    if suffix == ".asc":
        return read_asc(path, reading)
    if suffix == ".mat":
        return _read_mat(path)
    for telltale, read in _READERS:
        if not reading.columns and has_columns(path, telltale, GazeError):
            return read(path, reading)
    return read_plain(path, reading)


def _read_mat(path: Path) -> Export:
    trials = [
        Trial(photo, x, y, np.zeros(len(x)), np.full(len(x), np.inf), observer, {photo: 0.0}, on_stimulus=True)
        for photo, observer, x, y in read_osie(path)
    ]
    return Export("OSIE", trials)
