"""The part of each shot that lies inside black bars."""

from bisect import bisect_left

import numpy as np

from streamsal.arrays import Pixels
from streamsal.consumers.shots import THUMBNAIL_SIZE, Shot
from streamsal.features.bars import Box, content_box
from streamsal.video.frame import Frame

_LIT_LEVEL = 32
_MIN_AGREEING_SHARE = 0.25  # dark scenes hide the bars for much of the time
_MAX_LETTERED_SHARE, _MIN_EDGE_STEP = 0.25, 0.4  # of a bar's area, and of a line's length
_TOLERANCE = 0.01  # of the picture's longer side
_RINGING_PIXELS = 2


class BarWatch:
    """Looks at a few frames a second. One frame's verdict is weak, so shots and then the whole video vote."""

    def __init__(self) -> None:
        self._whole = Box(0, 0, 0, 0)
        self._indices: list[int] = []
        self._boxes: list[Box | None] = []  # None where the edges are dark, but not like bars

    def __call__(self, frame: Frame) -> None:
        if not self._boxes:
            self._whole = Box(0, 0, *frame.picture.size)
        self._indices.append(frame.index)
        lit = frame.picture.luma(*THUMBNAIL_SIZE) > _LIT_LEVEL
        if all(edge.any() for edge in (lit[0], lit[-1], lit[:, 0], lit[:, -1])):
            self._boxes.append(self._whole)
        else:
            luma = frame.picture.luma(self._whole.right, self._whole.bottom).copy()
            for lines in (luma, luma[::-1], luma.T, luma.T[::-1]):
                _erase_lettering(lines)
            box = content_box(luma)
            self._boxes.append(None if box == self._whole else box)

    def boxes(self, shots: list[Shot]) -> list[Box]:
        usual = self._vote(self._boxes) or self._whole
        chosen = []
        for shot in shots:
            box = self._vote(
                self._boxes[bisect_left(self._indices, shot.first) : bisect_left(self._indices, shot.stop)]
            )
            chosen.append(self._inset(usual if box is None or self._agree(np.array([box]), usual)[0] else box))
        return chosen

    def _vote(self, boxes: list[Box | None]) -> Box | None:
        known = np.array([box for box in boxes if box is not None])
        if len(known) == 0:
            return None
        middle = Box(*np.quantile(known, 0.5, axis=0, method="nearest").tolist())
        return middle if self._agree(known, middle).sum() >= _MIN_AGREEING_SHARE * len(boxes) else None

    def _agree(self, boxes: np.ndarray, box: Box) -> np.ndarray:
        return np.abs(boxes - box).max(axis=1) <= _TOLERANCE * max(self._whole)

    def _inset(self, box: Box) -> Box:
        """A bar's edge is soft after compression, and its last line would show as a dark rim."""
        insets = (_RINGING_PIXELS, _RINGING_PIXELS, -_RINGING_PIXELS, -_RINGING_PIXELS)
        inset = Box(*(side + by * (side != edge) for side, edge, by in zip(box, self._whole, insets, strict=True)))
        return inset if inset.right - inset.left >= 2 and inset.bottom - inset.top >= 2 else self._whole


def _erase_lettering(lines: Pixels) -> None:
    """Subtitles or a logo in the last bar, which is known by a straight edge that mirrors the clean first bar's."""
    shares = (lines > _LIT_LEVEL).mean(axis=1)
    bar = int((shares > 0).argmax())
    if not _RINGING_PIXELS + 2 < bar < len(lines) / 2 - _RINGING_PIXELS - 2:
        return
    inside, lettered = shares[-bar - _RINGING_PIXELS - 2], shares[-bar + _RINGING_PIXELS + 1 :]
    if inside - lettered[0] > _MIN_EDGE_STEP and lettered.mean() < _MAX_LETTERED_SHARE:
        lines[-len(lettered) :] = 0
