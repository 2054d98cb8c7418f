"""One pass over a video that notes its times, its shots and a few maps a second, for jobs that look ahead."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from streamsal.arrays import Doubles, Floats
from streamsal.consumers.shots import THUMBNAIL_SIZE, Shot, ShotFinder
from streamsal.model.base import Predictor
from streamsal.model.grid import as_density
from streamsal.video.frame import Frame

_PHOTO_S = 1 / 25  # any length will do


@dataclass(frozen=True, eq=False)
class Survey:
    """A span is a short run of frames that share one map. No span crosses a cut."""

    size: tuple[int, int]
    times_s: Doubles
    """When each frame is shown."""
    end_s: float
    shots: list[Shot]
    span_firsts: NDArray[np.int64]
    """Each span's first frame."""
    maps: Floats
    """(spans, rows, columns)."""
    contrasts: Doubles
    """The standard deviation of luma at the start of each span."""

    @cached_property
    def span_edges_s(self) -> Doubles:
        return np.append(self.times_s[self.span_firsts], self.end_s)

    def spans_of(self, shot: Shot) -> slice:
        """The spans that start in a shot or, if none does, the one that it lies in."""
        first, stop = np.searchsorted(self.span_firsts, [shot.first, shot.stop]).tolist()
        return slice(min(first, stop - 1), stop)

    def seconds_of(self, shot: Shot) -> tuple[float, float]:
        end_s = self.times_s[shot.stop] if shot.stop < len(self.times_s) else self.end_s
        return float(self.times_s[shot.first]), float(end_s)


def survey(
    frames: Iterable[Frame],
    new_predictor: Callable[[], Predictor],
    span_s: float,
    every_frame: bool = False,
    on_span: Callable[[Frame], None] | None = None,
) -> Survey:
    """A span's map is its first frame's or, with `every_frame`, the mean of all of its frames'."""
    finder, predictor, size = ShotFinder(), new_predictor(), (0, 0)
    times_s: list[float] = []
    firsts: list[int] = []
    contrasts: list[float] = []
    maps: list[Floats] = []
    for frame in frames:
        may_cut, contrast = finder.add(frame.time_s, frame.picture.luma(*THUMBNAIL_SIZE))
        times_s.append(frame.time_s)
        if not firsts:
            size = frame.picture.size
        elif may_cut and not every_frame:  # between frames far apart, a predictor could take a cut for motion
            predictor = new_predictor()
        if may_cut or frame.time_s - times_s[firsts[-1]] > 0.99 * span_s:
            firsts.append(frame.index)
            contrasts.append(contrast)
            maps.append(_on_first_grid(predictor(frame), maps))
            if on_span:
                on_span(frame)
        elif every_frame:
            maps[-1] = maps[-1] + _on_first_grid(predictor(frame), maps)
    end_s = frame.time_s + (frame.length_s or _PHOTO_S)
    densities = np.stack(maps)
    densities /= densities.sum(axis=(1, 2), keepdims=True)
    return Survey(size, np.array(times_s), end_s, finder.shots(), np.array(firsts), densities, np.array(contrasts))


def _on_first_grid(density: Floats, maps: list[Floats]) -> Floats:
    """A stream may change its shape on the way. Outputs keep the first."""
    if maps and density.shape != maps[0].shape:
        return as_density(cv2.resize(density, maps[0].shape[::-1], interpolation=cv2.INTER_LINEAR))
    return density


def cover(edges: Doubles, starts: Doubles, ends: Doubles) -> Doubles:
    """(intervals, cells): the share of each cell between `edges` that lies inside each interval."""
    overlap = np.minimum(edges[1:], ends[:, None]) - np.maximum(edges[:-1], starts[:, None])
    return np.maximum(overlap, 0) / np.diff(edges)
