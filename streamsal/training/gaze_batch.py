"""Gaze points as a live session takes them in."""

import time
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamsal.arrays import Doubles
from streamsal.errors import GazeError
from streamsal.video.camera.mask import Mask

MAX_BATCH_POINTS = 1000
_FAR_OFF = 10.0  # in pictures: no tracker's screen is that large

Clock = Literal["capture_time_s", "time_s", "frame"]


class GazeBatch(NamedTuple):
    x: Doubles
    y: Doubles
    when: Doubles
    clock: Clock
    """The field of a result that `when` is measured in."""
    is_exact: bool = False
    """True of a pointer, which cannot be miscalibrated."""


def checked_gaze(
    x: ArrayLike, y: ArrayLike, times: Mapping[Clock, ArrayLike | None], is_exact: bool, masks: Sequence[Mask] = ()
) -> GazeBatch:
    """Points off the picture or in a mask are left out, as are NaN and 0, 0, by which trackers report a blink."""
    given = [(clock, when) for clock, when in times.items() if when is not None] or [("capture_time_s", time.time())]
    if len(given) > 1:
        raise GazeError("time gaze by only one of capture_time_s, time_s and frame")
    try:
        if (count := np.broadcast(x, y, given[0][1]).size) > MAX_BATCH_POINTS:
            raise GazeError(f"send at most {MAX_BATCH_POINTS} gaze points at once, not {count}")
        points = np.array(np.broadcast_arrays(x, y, given[0][1]), np.float64).reshape(3, -1)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        raise GazeError("the x, y and time of gaze must be numbers, or lists of numbers of one length") from None
    position = points[:2]
    seen = position[:, position.any(axis=0) & np.isfinite(position).all(axis=0)]
    if seen.size and np.median(np.abs(seen).max(axis=0)) > _FAR_OFF:
        raise GazeError("gaze must be in shares of the picture's width and height, from 0 to 1, and not in pixels")
    usable = ((position >= 0) & (position < 1)).all(axis=0) & position.any(axis=0) & np.isfinite(points[2])
    for mask in masks:
        inside = position - [[mask.x], [mask.y]]
        usable &= ~((inside >= 0) & (inside < [[mask.width], [mask.height]])).all(axis=0)
    return GazeBatch(points[0, usable], points[1, usable], points[2, usable], given[0][0], is_exact)
