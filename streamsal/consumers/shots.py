"""Shots, found with hindsight: a flash is no cut, and a fade or a dissolve ends a shot."""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import cv2
import numpy as np

from streamsal.arrays import Floats, Pixels
from streamsal.features.cuts import MAX_REPEATS, CutDetector

THUMBNAIL_SIZE = (64, 36)

_BLANK_CONTRAST = 1.5  # standard deviation of luma, under which a picture is one flat colour
_FLASH_S = 0.35  # if the picture comes back within this time, it never left
_SAME_CORRELATION, _UNRELATED_CORRELATION = 0.8, 0.45
_MOVED_CORRELATION, _SAME_TONES = 0.12, 0.2  # fast motion moves the layout, but hardly the histogram
_STILL_CHANGE, _SLIDE_CHANGE = 0.3, 1.0  # mean absolute change of luma
_STILL_S = 0.3  # longer than a frame is repeated to fill a higher rate
_OTHER_TONES, _SLIDE_MIN_GROUND = 0.35, 0.6
_SLIDE_MAX_CORRELATION, _SLIDE_MAX_KEPT = 0.7, 0.6
_STEP_S = 0.1
_REACHES = (3, 6, 10)  # in steps, to each side: transitions of up to about 2 s
_FADE_MAX_CONTRAST = 0.3  # of the fainter side's
_DISSOLVE_MAX_ENERGY = 0.72  # of both sides' mean. A mix of unrelated pictures has 0.5, and a moving one 1
_DISSOLVE_MAX_RESIDUAL = 0.45  # of the distance between both sides. A mix has 0, and a moving picture about 0.87

Transition = Literal["start", "cut", "fade", "dissolve"]


@dataclass(frozen=True)
class Shot:
    first: int
    stop: int
    """One past its last frame."""
    transition: Transition
    """How it begins."""


@dataclass(frozen=True, eq=False)
class _Look:
    index: int
    time_s: float
    thumbnail: Pixels
    pattern: Floats
    """The thumbnail less its mean."""
    contrast: float

    def correlation(self, other: "_Look") -> float:
        return float(np.vdot(self.pattern, other.pattern)) / self.pattern.size / (self.contrast * other.contrast + 1)

    def change(self, other: "_Look") -> float:
        return cv2.norm(self.thumbnail, other.thumbnail, cv2.NORM_L1) / self.thumbnail.size

    def tone_distance(self, other: "_Look") -> float:
        """Between the histograms, as a share of the contrast."""
        distance = cv2.norm(np.sort(self.thumbnail, None), np.sort(other.thumbnail, None), cv2.NORM_L1)
        return distance / self.thumbnail.size / (self.contrast + 1e-3)

    def resembles(self, other: "_Look", least_correlation: float = _SAME_CORRELATION) -> bool:
        """Whether both may be of one shot, a moment apart."""
        has_same_tones = self.tone_distance(other) < _SAME_TONES
        return self.correlation(other) > (_MOVED_CORRELATION if has_same_tones else least_correlation)


class _Doubt(NamedTuple):
    """A cut that may yet turn out to be a flash."""

    before: _Look
    after: _Look
    motion: float
    """The change from frame to frame before it."""


class _Gradual(NamedTuple):
    """A transition that may have happened. The clearest sort first."""

    doubt: float
    first: int
    middle: int
    last: int
    kind: Transition


class ShotFinder:
    """Takes every frame's thumbnail in order, and keeps only the last two seconds of them."""

    def __init__(self) -> None:
        self._detect_cut = CutDetector()
        self._starts: dict[int, Transition] = {}
        self._count = 0
        self._shown: _Look | None = None  # the last picture that was not blank
        self._before_washout: _Look | None = None
        self._last_change, self._changed_s = np.inf, -np.inf
        self._doubts: deque[_Doubt] = deque()
        self._steps: deque[_Look] = deque(maxlen=2 * max(_REACHES) + 1)  # the faintest picture of each step
        self._step_start_s = -np.inf
        self._graduals: list[_Gradual] = []
        self._flashes: list[int] = []

    def add(self, time_s: float, thumbnail: Pixels) -> tuple[bool, float]:
        """Returns whether a shot may start with this frame, and the frame's contrast."""
        mean, contrast = (value.item() for value in cv2.meanStdDev(thumbnail))
        look = _Look(self._count, time_s, thumbnail, thumbnail - np.float32(mean), contrast)
        self._count += 1
        jumped = self._detect_cut(thumbnail)
        self._add_step(look)
        if contrast < _BLANK_CONTRAST:
            return jumped, contrast
        before, self._shown = self._shown, look
        if before is None:
            self._changed_s = time_s
            return True, contrast
        after_blank, motion = look.index > before.index + 1, self._last_change
        turned = self._slide_turned(before, look)
        jumped = turned or jumped or after_blank
        self._settle_doubts(look)
        returned = self._is_return(look) | self._ends_washout(before, look)
        if after_blank and time_s - before.time_s > _FLASH_S:
            self._starts[(before.index + look.index + 1) // 2] = "fade"
        elif returned or (after_blank and before.resembles(look)):
            self._flashes.append(look.index)
        elif turned or (jumped and before.index > MAX_REPEATS):  # the first motion, if fast, looks like a cut
            self._doubts.append(_Doubt(before, look, motion))
        return jumped, contrast

    def shots(self) -> list[Shot]:
        starts: dict[int, Transition] = self._starts | {doubt.after.index: "cut" for doubt in self._doubts}
        is_start, explained = np.zeros(self._count, bool), np.zeros(self._count, bool)
        is_start[list(starts)] = explained[self._flashes] = True
        for _, first, middle, last, kind in sorted(self._graduals):
            if explained[first : last + 1].any():
                continue
            inside = (first + np.flatnonzero(is_start[first : last + 1])).tolist()
            if not inside:
                starts[middle] = kind
                explained[first : last + 1] = True
            elif kind == "fade" and len(inside) == 1 and abs(inside[0] - middle) <= (last - first) / 6:
                starts[inside[0]] = kind
        starts[0] = "start"
        return [Shot(first, stop, starts[first]) for first, stop in pairwise([*sorted(starts), self._count])]

    def _slide_turned(self, before: _Look, look: _Look) -> bool:
        """Slides on one ground differ by little, but nothing else moves. A new line leaves the others as they were."""
        was_still, self._last_change = look.time_s - self._changed_s > _STILL_S, before.change(look)
        if self._last_change > _STILL_CHANGE:
            self._changed_s = look.time_s
        if not (was_still and self._last_change > _SLIDE_CHANGE):
            return False
        correlation = before.correlation(look)
        if np.mean(cv2.absdiff(before.thumbnail, look.thumbnail) <= 2) < _SLIDE_MIN_GROUND:  # a photo, or a time-lapse
            return correlation < _UNRELATED_CORRELATION and before.tone_distance(look) > _OTHER_TONES
        return correlation < _SLIDE_MAX_CORRELATION and correlation * look.contrast < _SLIDE_MAX_KEPT * before.contrast

    def _settle_doubts(self, look: _Look) -> None:
        while self._doubts and look.time_s - self._doubts[0].after.time_s > _FLASH_S:
            self._starts[self._doubts.popleft().after.index] = "cut"

    def _is_return(self, look: _Look) -> bool:
        """Whether this is the picture from before an unconfirmed cut. That cut and any later ones are dropped."""
        for position, (before, after, motion) in enumerate(self._doubts):
            change, correlation = before.change(look), before.correlation(look)
            moved_on = correlation > _UNRELATED_CORRELATION or change < motion * (look.index - before.index)
            if correlation > _SAME_CORRELATION or (moved_on and change < 0.4 * before.change(after)):
                while len(self._doubts) > position:
                    self._doubts.pop()
                return True
        return False

    def _ends_washout(self, before: _Look, look: _Look) -> bool:
        """A flash that is not quite white takes most of the contrast for a moment, and leaves the layout."""
        if look.contrast < before.contrast / 2:
            self._before_washout = before
        earlier = self._before_washout
        if earlier is None or look.contrast < 2 * before.contrast or look.time_s - earlier.time_s > _FLASH_S:
            return False
        return earlier.resembles(look)

    def _add_step(self, look: _Look) -> None:
        if look.time_s - self._step_start_s > 0.99 * _STEP_S:
            for reach in _REACHES:
                if len(self._steps) > 2 * reach:
                    self._judge_gradual(list(self._steps)[-1 - 2 * reach :])
            self._step_start_s = look.time_s
            self._steps.append(look)
        elif look.contrast < self._steps[-1].contrast:
            self._steps[-1] = look

    def _judge_gradual(self, steps: list[_Look]) -> None:
        reach = len(steps) // 2
        first, middle, last = steps[::reach]
        fainter, stronger = sorted((first.contrast, last.contrast))
        energy = 2 * middle.contrast**2 / (fainter**2 + stronger**2 + 1)
        if energy > _DISSOLVE_MAX_ENERGY or fainter <= max(_BLANK_CONTRAST, 0.25 * stronger):
            return
        if first.correlation(last) > _UNRELATED_CORRELATION:
            return
        place = first.index, middle.index, last.index
        if middle.contrast < _FADE_MAX_CONTRAST * fainter:
            # Around a long flash, motion may have changed the picture by the ends, but not close by.
            if not any(steps[near].resembles(steps[-1 - near], 0.6) for near in range(1, reach)):
                self._graduals.append(_Gradual(middle.contrast - 255, *place, "fade"))
            return
        residual = cv2.norm(middle.pattern, (first.pattern + last.pattern) / 2) / cv2.norm(first.pattern, last.pattern)
        if residual < _DISSOLVE_MAX_RESIDUAL:
            self._graduals.append(_Gradual(residual, *place, "dissolve"))
