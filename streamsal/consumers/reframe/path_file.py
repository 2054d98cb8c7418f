"""A crop path as a table that a user can edit."""

from pathlib import Path

import numpy as np

from streamsal.arrays import Doubles
from streamsal.consumers.reframe.plan import CropPath
from streamsal.tables.reading import read_table
from streamsal.tables.writing import write_table

_SIDES = ("x", "y", "width", "height")
_SHAPE_TOLERANCE_PIXELS = 2  # of rounding, in each row and in the one that sets the shape


def write_path(file: Path, path: CropPath) -> None:
    rows = enumerate(zip(path.times_s.round(6).tolist(), path.crops.tolist(), strict=True))
    write_table(file, ("frame", "time_s", *_SIDES), ((frame, time_s, *crop) for frame, (time_s, crop) in rows))


def read_path(file: Path, source: str, size: tuple[int, int], times_s: Doubles) -> CropPath:
    """Frames without a row move evenly between their neighbours. `time_s` is only for the user to read."""
    table = read_table(file, ("frame", *_SIDES))
    frames = len(times_s)
    indices = table.whole_numbers("frame")
    x, y, width, height = crops = np.rint([table.numbers(side) for side in _SIDES])
    repeated = np.ones(len(table), bool)
    repeated[np.unique(indices, return_index=True)[1]] = False
    table.refuse(repeated, "frame", "which an earlier row has too")
    extent = f"{source} has frames 0 to {frames - 1}"
    table.refuse((indices < 0) | (indices >= frames), "frame", f"but {extent}")
    table.refuse((indices == indices.min()) & (indices > 0), "frame", "but the path must start at frame 0")
    if len(table) > 1:  # a single row means one crop throughout
        table.refuse(
            (indices == indices.max()) & (indices < frames - 1), "frame", f"and the path ends there, but {extent}"
        )
    for start, side, starts, sides, limit in (("x", "width", x, width, size[0]), ("y", "height", y, height, size[1])):
        table.refuse(sides < 2, side, "but a crop is at least 2 pixels")
        table.refuse(
            (starts < 0) | (starts + sides > limit), start, f"so the crop leaves the {size[0]}x{size[1]} picture"
        )
    usual_width, usual_height = crops[2:, np.argsort(width / height)[len(table) // 2]].astype(int).tolist()
    slack = _SHAPE_TOLERANCE_PIXELS * np.maximum(width + height, usual_width + usual_height)
    stretched = np.abs(width * usual_height - height * usual_width) > slack
    table.refuse(
        stretched, "width", f"which with its height is not the shape of the others, {usual_width}x{usual_height}"
    )
    order = indices.argsort()
    filled = [np.interp(np.arange(frames), indices[order], side[order]) for side in crops]
    return CropPath(times_s, np.rint(filled).T.astype(np.int64))
