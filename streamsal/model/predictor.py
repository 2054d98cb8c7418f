"""From one source's frames to densities, with a learnt model."""

import math
from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from streamsal.arrays import Floats
from streamsal.learning.lasso import lasso_codes
from streamsal.model.grid import as_density
from streamsal.model.learnt import LearntModel, kind_of
from streamsal.model.observer import Appearance, Observation, Observer
from streamsal.model.recipe import Recipe
from streamsal.model.scoring import FrameScorer, odds, places
from streamsal.threads import one_blas_thread
from streamsal.video.frame import Frame

_BLANK_DETAIL, _CLEAR_DETAIL = 3.0, 9.0
_FLOOR = 1e-3  # share of the density spread over all cells, bars too: gaze is nowhere impossible
_HALO_WIDTH = 4

Scorer = Callable[[Floats, float], Floats]
"""From motion and the shot's age to scores, for the frames that share an appearance."""


class LearntPredictor:
    def __init__(self, model: LearntModel) -> None:
        self.model = model
        """May be replaced between two frames by a version adapted from it."""
        self.observation: Observation | None = None
        """Of the latest frame, for learning from gaze on it."""
        self._observer = Observer(model.recipe.features, model.backbone)
        self._scorer: tuple[Appearance, LearntModel, Scorer] | None = None
        self._smoothed: tuple[float, Floats] | None = None

    @one_blas_thread
    def __call__(self, frame: Frame) -> Floats:
        earlier, seen = self.observation, self._observer(frame)
        self.observation, density = seen, self.density_of(seen, frame.time_s)
        is_fresh = earlier is None or earlier.appearance is not seen.appearance
        if is_fresh and self._scorer and self.model.recipe.features.refresh_hz and not frame.is_photo:
            # Without motion, which is a little different after a warm-up, a split run refreshes at the same frames.
            self._observer.watch(as_density(odds(self._scorer[2](np.zeros_like(seen.motion), math.inf))))
        return density

    def density_of(self, seen: Observation, time_s: float) -> Floats:
        """For versions of one model, which can share one predictor's observations."""
        density = to_density(self._scores(seen), seen.appearance, self.model.recipe)
        smoothing_s = self.model.recipe.smoothing_s
        if self._smoothed and smoothing_s and 0 < seen.shot_age_s < math.inf:
            share = 1 - math.exp((self._smoothed[0] - time_s) / smoothing_s)
            density = cv2.addWeighted(density, share, self._smoothed[1], 1 - share, 0)
        self._smoothed = time_s, density.copy()  # the caller may write to its own
        return density

    def _scores(self, seen: Observation) -> Floats:
        if self._scorer is None or self._scorer[:2] != (seen.appearance, self.model):
            scorer = _scorer(self.model, seen.appearance.levels, kind_of(seen.shot_age_s))
            self._scorer = seen.appearance, self.model, scorer
        return self._scorer[2](seen.motion, seen.shot_age_s)


def cell_scores(model: LearntModel, levels: list[Floats], motion: Floats, shot_age_s: float) -> Floats:
    """(rows, columns), for one frame alone."""
    return _scorer(model, levels, kind_of(shot_age_s))(motion, shot_age_s)


def _scorer(model: LearntModel, levels: list[Floats], kind: int) -> Scorer:
    rows, columns = levels[0].shape[:2]
    if model.lcqs and model.recipe.readout == "lcqs":
        atoms, weights = model.lcqs.for_prediction()
        linear = [lasso_codes(model.encoder.patches(level), atoms, model.penalty) @ weights for level in levels]
        response = summed_responses(linear, levels)
        return lambda motion, shot_age_s: response
    ranked = FrameScorer(model.encoder.appearance(levels), model.atoms, model.penalty, model.rankers[kind])

    def by_ranker(motion: Floats, shot_age_s: float) -> Floats:
        return ranked(model.encoder.motion(motion), places(columns, rows, shot_age_s)).reshape(rows, columns)

    return by_ranker


def summed_responses(linear: list[Floats], levels: list[Floats]) -> Floats:
    """Eq. 13 of the LCQS paper, from w'x of each scale's cells, added up on the finest grid."""
    grid = levels[0].shape[1::-1]
    maps = np.stack([cv2.resize(v.reshape(level.shape[:2]), grid) for v, level in zip(linear, levels, strict=True)])
    return (maps * np.abs(maps)).sum(axis=0)


def readout(scores: Floats, recipe: Recipe) -> Floats:
    """From cells' scores to a density over those cells."""
    if recipe.readout == "density":
        saliency = odds(scores)
    elif recipe.readout == "rank":
        saliency = np.searchsorted(np.sort(scores, axis=None), scores).astype(np.float32) ** 3
    else:
        saliency = scores
    sigma = recipe.blur * max(scores.shape)
    blurred = _blurred(saliency, sigma)
    if recipe.halo:
        blurred = cv2.addWeighted(blurred, 1 - recipe.halo, _blurred(saliency, _HALO_WIDTH * sigma), recipe.halo, 0)
    return as_density(blurred if recipe.readout == "density" else blurred - blurred.min())


def to_density(scores: Floats, appearance: Appearance, recipe: Recipe) -> Floats:
    """From the scores of the cells inside the bars to a density over the whole picture."""
    inside = readout(scores, recipe)
    # With nothing to look at, the best of many equal cells would still be a hot spot.
    trust = min(max((appearance.detail - _BLANK_DETAIL) / (_CLEAR_DETAIL - _BLANK_DETAIL), 0), 1) ** 2
    if trust < 1:
        inside = trust * inside + (1 - trust) * _resting_gaze(*scores.shape)
    columns, rows = appearance.grid
    density = np.full((rows, columns), _FLOOR / (rows * columns), np.float32)
    density[appearance.box.slices()] += (1 - _FLOOR) * inside
    return density


def _blurred(saliency: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(saliency, (0, 0), sigma, borderType=cv2.BORDER_REFLECT) if sigma else saliency


@lru_cache(maxsize=8)
def _resting_gaze(rows: int, columns: int) -> Floats:
    return as_density(np.exp(-2 * places(columns, rows, 0.0)[-1]).reshape(rows, columns))
