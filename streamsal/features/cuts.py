"""Hard cuts, found from the present frame and the few before it."""

import cv2

from streamsal.arrays import Pixels

_MIN_CHANGE = 12.0  # mean absolute change of luma; less than this is never a new shot
_MIN_JUMP = 2.5  # a fast pan changes every frame alike, but a cut stands out from the change before it
_REPEAT_SHARE, MAX_REPEATS = 0.15, 3  # 15 frames a second saved as 60 move only at every fourth
_MAX_CORRELATION = 0.75  # a change of exposure leaves the layout as it was


class CutDetector:
    def __init__(self) -> None:
        self._previous: Pixels | None = None
        self._previous_change, self._repeats = 0.0, 0

    def __call__(self, thumbnail: Pixels) -> bool:
        """Whether this luma picture, about 64 pixels wide, starts a new shot. The first one does."""
        previous, self._previous = self._previous, thumbnail
        if previous is None or previous.shape != thumbnail.shape:
            self._previous_change = 0.0
            return True
        change = cv2.norm(previous, thumbnail, cv2.NORM_L1) / thumbnail.size
        jumped = change > max(_MIN_CHANGE, _MIN_JUMP * self._previous_change)
        if change < _REPEAT_SHARE * self._previous_change and self._repeats < MAX_REPEATS:
            self._repeats += 1
        else:
            self._previous_change, self._repeats = change, 0
        return bool(jumped and _correlation(previous, thumbnail) < _MAX_CORRELATION)


def _correlation(first: Pixels, second: Pixels) -> float:
    a, b = first - first.mean(), second - second.mean()
    return float((a * b).mean() / (a.std() * b.std() + 1))
