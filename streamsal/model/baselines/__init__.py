"""Published bottom-up models, which need no training."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2

from streamsal.arrays import Floats
from streamsal.model.base import Predictor
from streamsal.model.baselines.gbvs import gbvs
from streamsal.model.baselines.itti import MovingItti, itti
from streamsal.model.baselines.spectral import Pqft, image_signature, spectral_residual
from streamsal.model.grid import as_density
from streamsal.threads import one_blas_thread
from streamsal.video.frame import Frame

Saliency = Callable[[Frame], Floats]
"""Gives a non-negative map, not yet blurred or scaled."""

_MAX_STEP_S = 1.0  # frames further apart than this say nothing about motion
_LONGEST_LAG_S = 0.1


@dataclass(frozen=True)
class Baseline:
    name: str
    method: Saliency | type[MovingItti | Pqft]
    """A function of one frame, or a class whose instances remember the last few."""
    blur_cells: float
    """A Gaussian's deviation."""
    trained_on: frozenset[str] = frozenset()

    @property
    def version(self) -> str:
        return f"{self.name}-{self.blur_cells:g}"

    @property
    def warm_up_s(self) -> float:
        return _MAX_STEP_S + _LONGEST_LAG_S if isinstance(self.method, type) else 0.0

    def predictor(self) -> Predictor:
        saliency = _Restarting(self.method) if isinstance(self.method, type) else self.method

        @one_blas_thread
        def predict(frame: Frame) -> Floats:
            raw = saliency(frame)
            return as_density(cv2.GaussianBlur(raw, (0, 0), self.blur_cells) if self.blur_cells else raw)

        return predict


class _Restarting:
    """Forgets the past at a photo, a gap, a jump back in time, or a change of size."""

    def __init__(self, make: Callable[[], Saliency]) -> None:
        self._make, self._saliency = make, make()
        self._last_s, self._size = -math.inf, (0, 0)

    def __call__(self, frame: Frame) -> Floats:
        if frame.is_photo or frame.picture.size != self._size or not 0 <= frame.time_s - self._last_s <= _MAX_STEP_S:
            self._saliency = self._make()
        self._last_s, self._size = frame.time_s, frame.picture.size
        return self._saliency(frame)


BASELINES = {
    baseline.name: baseline
    for baseline in [
        Baseline("itti", itti, blur_cells=2.0),
        Baseline("itti-motion", MovingItti, blur_cells=2.0),
        Baseline("gbvs", gbvs, blur_cells=0.64),
        Baseline("spectral-residual", spectral_residual, blur_cells=2.5),
        Baseline("pqft", Pqft, blur_cells=2.5),
        Baseline("signature", image_signature, blur_cells=2.9),
    ]
}
