"""What one view gives the learner: samples for the dictionary, and cells for the ranker. Both are small."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from streamsal.arrays import Floats
from streamsal.learning.labels import blurred_labels, propagated_labels
from streamsal.learning.lcqs import Samples
from streamsal.learning.ranker import RankedCells, sample_cells
from streamsal.model.learnt import Encoder, LearntModel, kind_of
from streamsal.model.recipe import Recipe
from streamsal.model.scoring import FrameScorer, odds, places
from streamsal.training.views import View

_RANKED_CELLS = 192
_SALIENT_SHARE, _IGNORED_SHARE = 0.05, 0.7  # of a frame's cells, from the top and from the bottom


@dataclass(frozen=True, eq=False)
class Lesson:
    id: str
    """A learner takes each id once."""
    scene: str
    """Lessons of one scene, such as a clip, count as one piece of evidence between them."""
    kind: int
    """PHOTO or VIDEO."""
    fixations: float
    cells: RankedCells


def lesson_from(model: LearntModel, view: View, lesson_id: str, scene: str, rng: np.random.Generator) -> Lesson:
    kind, (rows, columns) = kind_of(view.shot_age_s), view.counts.shape
    appearance, motion = model.encoder.appearance(view.levels), model.encoder.motion(view.motion)
    place_terms, features = places(columns, rows, view.shot_age_s), np.concatenate([appearance, motion]).T
    scores = FrameScorer(appearance, model.atoms, model.penalty, model.rankers[kind])(motion, place_terms)
    expected = odds(scores)
    is_propagated = model.recipe.training.labels == "propagated"
    labels = propagated_labels(view.counts, features) if is_propagated else blurred_labels(view.counts)
    cells = sample_cells(
        features, place_terms.T, labels.ravel(), view.counts.ravel(), expected / expected.sum(), _RANKED_CELLS, rng
    )
    return Lesson(lesson_id, scene, kind, float(view.counts.sum()), cells)


def samples_from(recipe: Recipe, encoder: Encoder, view: View, count: int, rng: np.random.Generator) -> Samples:
    """Section 3.1 of the LCQS paper: as many from the cells of highest saliency as from those of lowest."""
    if recipe.readout == "lcqs":
        return _samples_of_all_scales(encoder, view, count, rng)
    labels = blurred_labels(view.counts).ravel()
    cells = _extremes(labels, count, rng)
    features: Floats = encoder.cells(view.levels, view.motion)[cells]
    return Samples(features, labels[cells], np.repeat(np.arange(2), count // 2))


def _samples_of_all_scales(encoder: Encoder, view: View, count: int, rng: np.random.Generator) -> Samples:
    """The same at each scale, for the paper's own recipe, in which Eq. 8 gives each scale atoms of its own."""
    parts, finest = [], blurred_labels(view.counts)
    for scale, level in enumerate(view.levels):
        labels = cv2.resize(finest, level.shape[1::-1], interpolation=cv2.INTER_AREA).ravel()
        cells = _extremes(labels, count // len(view.levels), rng)
        groups = 2 * scale + np.repeat(np.arange(2), len(cells) // 2)
        parts.append(Samples(encoder.patches(level, cells), labels[cells], groups))
    return Samples.joined(parts)


def _extremes(labels: Floats, count: int, rng: np.random.Generator) -> np.ndarray:
    ascending = np.lexsort(np.stack([rng.random(len(labels)), labels]))
    highest = ascending[-math.ceil(_SALIENT_SHARE * len(labels)) :]
    lowest = ascending[: math.ceil(_IGNORED_SHARE * len(labels))]
    return np.concatenate([rng.choice(lowest, count // 2), rng.choice(highest, count // 2)])
