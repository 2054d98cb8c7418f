"""Named regions, as the user writes them in a table."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamsal.arrays import Doubles
from streamsal.errors import StreamsalError
from streamsal.tables.reading import read_table
from streamsal.tables.table import Table

_SIDES = ("x", "y", "width", "height")
_TIME_UNITS_S = {
    "_s": 1.0,
    "": 1.0,
    "_time": 1.0,
    "_time_s": 1.0,
    "_sec": 1.0,
    "_secs": 1.0,
    "_seconds": 1.0,
    "_ms": 0.001,
}
_SHAPE_TOLERANCE = 0.02
_START_WORDS, _END_WORDS = ("start", "from", "begin"), ("end", "to", "stop")
_TIME_COLUMNS = [word + unit for word in _START_WORDS + _END_WORDS for unit in _TIME_UNITS_S]
_VIDEO_WORDS = ("video", "file", "filename", "clip", "source")


@dataclass(frozen=True, eq=False)
class Region:
    """Rows that share a name are one region, which may move, come back or have several parts."""

    name: str
    boxes: Doubles
    """(boxes, 6): left, top, right and bottom as shares of the picture, then start and end in seconds."""


class RegionTable:
    def __init__(self, path: Path) -> None:
        table = self._table = read_table(path, ("name", *_SIDES), (*_VIDEO_WORDS, *_TIME_COLUMNS), others=True)
        self._names = table.texts("name")
        self._video_column = column = next((word for word in _VIDEO_WORDS if word in table), "video")
        self._videos = table.texts(column, allow_empty=True) if column in table else np.full(len(table), "")
        x, y, width, height = (table.numbers(side) for side in _SIDES)
        table.refuse(width <= 1, "width", "but a box is in pixels, and more than one wide")
        table.refuse(height <= 1, "height", "but a box is in pixels, and more than one high")
        start_s, self._start_column = _times(table, _START_WORDS, 0.0)
        end_s, end_column = _times(table, _END_WORDS, np.inf)
        if self._start_column not in table or end_column not in table:  # else a region could span the whole video
            table.refuse_other_numbers("give times in the columns start_s and end_s, which may be empty")
        table.refuse(start_s < 0, self._start_column, "which is before the video starts")
        table.refuse(end_s <= start_s, end_column, "which is not after the start")
        self._boxes = np.column_stack([x, y, x + width, y + height, start_s, end_s])

    def check_videos(self, sources: list[str]) -> None:
        """A misspelt name would otherwise drop a region without a word."""
        named = np.any([self._naming(source) for source in sources], axis=0)
        self._table.refuse(~named & (self._videos != ""), self._video_column, "which is none of the inputs")

    def regions(self, source: str, size: tuple[int, int], shared_size: tuple[int, int]) -> list[Region]:
        """Rows that name `source` are in its pixels. Rows that name no video are in pixels of `shared_size`."""
        own, shared = self._naming(source), self._videos == ""
        if shared.any() and abs(size[0] * shared_size[1] / (size[1] * shared_size[0]) - 1) > _SHAPE_TOLERANCE:
            raise StreamsalError(
                f"{self._table.path}, row {self._table.rows[shared.argmax()]}: the two versions differ in shape, so"
                " one box cannot serve both; give each its own row, and name it in a column video"
            )
        boxes = self._boxes.copy()
        boxes[:, :4] = (boxes[:, :4] / np.where(own[:, None], size * 2, shared_size * 2)).clip(0, 1)
        for column, low, high in (("x", 0, 2), ("y", 1, 3)):
            outside = (own | shared) & (boxes[:, high] <= boxes[:, low])
            self._table.refuse(outside, column, f"so the box lies outside {source}, which is {size[0]}x{size[1]}")
        rows: dict[str, list[int]] = {}
        for row in np.flatnonzero(own | shared):
            rows.setdefault(" ".join(self._names[row].split()), []).append(int(row))
        return [Region(name, boxes[chosen]) for name, chosen in rows.items()]

    def check_times(self, sources: list[str], longest_s: float) -> None:
        applies = np.any([self._videos == "", *map(self._naming, sources)], axis=0)
        late = applies & (self._boxes[:, 4] >= longest_s)
        self._table.refuse(late, self._start_column, f"but {sources[0]} ends at {longest_s:.2f} s")

    def _naming(self, source: str) -> np.ndarray:
        """The rows whose video is the end of this path, with or without its suffix."""
        ends = (source.casefold(), str(Path(source).with_suffix("")).casefold())
        cells, places = np.unique(self._videos, return_inverse=True)
        tails = ["/" + cell.casefold().replace("\\", "/").removeprefix("./").lstrip("/") for cell in cells]
        return np.array([any(end.replace("\\", "/").endswith(tail) for end in ends) for tail in tails])[places]


def _times(table: Table, words: tuple[str, ...], default_s: float) -> tuple[Doubles, str]:
    """The times, and the column that they are from."""
    found = [(word + unit, unit_s) for word in words for unit, unit_s in _TIME_UNITS_S.items() if word + unit in table]
    if len(found) > 1:
        raise StreamsalError(f"{table.path}: both {found[0][0]} and {found[1][0]} give the {words[0]}; keep one")
    if not found:
        return np.full(len(table), default_s), words[0]
    column, unit_s = found[0]
    times_s = table.seconds(column) if unit_s == 1 else table.numbers(column, allow_empty=True) * unit_s
    return np.where(np.isnan(times_s), default_s, times_s), column
