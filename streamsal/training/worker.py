"""A training worker's tasks. Each depends on its arguments alone, so any worker gives the same answer."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from streamsal.arrays import Floats
from streamsal.errors import VideoError
from streamsal.evaluation import metrics
from streamsal.features.backbone import Backbone
from streamsal.gaze.dataset import Stimulus, fingerprint
from streamsal.learning.lcqs import Increment, Samples
from streamsal.learning.projection import Projection, Weights
from streamsal.model.learnt import Encoder, LearntModel
from streamsal.model.predictor import cell_scores, readout
from streamsal.model.recipe import Recipe
from streamsal.training.encoder_fit import view_gradient
from streamsal.training.lessons import Lesson, lesson_from, samples_from
from streamsal.training.spool import Spool
from streamsal.training.views import View, views_of

_SPOOL_VERSION = 2  # raise it when views change
_SAMPLES_PER_VIEW = 64
_SCENE_VIEWS = 60  # twenty seconds of one video say about as much as another clip


@dataclass(frozen=True, eq=False)
class Material:
    """What every worker is given once."""

    stimuli: Sequence[Stimulus]
    recipe: Recipe
    backbone: Backbone | None
    photo_views: int
    seed: int


class Pick(NamedTuple):
    """One view of one stimulus."""

    stimulus: int
    view: int = 0
    draw: int = 0
    """Sets apart several uses of a view."""


class Prepared(NamedTuple):
    views: int
    fingerprint: str


class TrainingWorker:
    def __init__(self, material: Material, folder: Path) -> None:
        self._material, self._spool = material, Spool(folder)
        self._stored: dict[int, tuple[str, Prepared]] = {}

    def each(self, task: str, picks: Sequence[Pick], *shared: Any) -> list[Any]:
        return [getattr(self, task)(pick, *shared) for pick in picks]

    def prepare(self, pick: Pick) -> Prepared:
        return self._store(pick.stimulus)[1]

    def level_moments(self, pick: Pick) -> list[Floats]:
        return [_moments(level.reshape(-1, level.shape[2])) for level in self.view(pick).levels]

    def gradient(self, pick: Pick, projection: Projection, centre: Floats) -> tuple[float, Weights]:
        return view_gradient(projection, centre, self.view(pick), self._material.recipe.training.loss)

    def samples(self, pick: Pick, encoder: Encoder) -> Samples:
        return samples_from(self._material.recipe, encoder, self.view(pick), _SAMPLES_PER_VIEW, self._rng(pick))

    def increment(self, pick: Pick, model: LearntModel) -> Increment:
        assert model.lcqs
        return model.lcqs.increment(f"{pick.draw:09}", self.samples(pick, model.encoder))

    def lesson(self, pick: Pick, model: LearntModel) -> Lesson:
        scene = f"{pick.stimulus} {pick.view // _SCENE_VIEWS}"
        return lesson_from(model, self.view(pick), f"{pick.stimulus} {pick.view}", scene, self._rng(pick))

    def scores(self, pick: Pick, model: LearntModel) -> tuple[float, float]:
        """NSS and AUC on the grid of cells."""
        view = self.view(pick)
        saliency = readout(cell_scores(model, view.levels, view.motion, view.shot_age_s), model.recipe)
        return metrics.nss(saliency, view.counts), metrics.auc(saliency, view.counts)

    def view(self, pick: Pick) -> View:
        return self._spool.read(self._store(pick.stimulus)[0], pick.view)

    def _store(self, index: int) -> tuple[str, Prepared]:
        """Compute the stimulus's views unless they are on disk: a worker may take over from a dead one."""
        if index not in self._stored:
            material, stimulus = self._material, self._material.stimuli[index]
            try:
                content, gaze = fingerprint(stimulus.path), stimulus.fixations
            except OSError as error:
                raise VideoError(
                    f"{stimulus.path}: a worker cannot read it ({error.strerror}); every node needs it at this path"
                ) from error
            about = [_SPOOL_VERSION, content, asdict(material.recipe.features), material.photo_views, material.seed]
            digest = hashlib.sha256(json.dumps(about).encode())
            digest.update(np.stack([gaze.x, gaze.y, gaze.start_s, gaze.end_s]).tobytes())
            key = digest.hexdigest()[:20]
            if (count := self._spool.count(key)) is None:
                rng = np.random.default_rng([material.seed, int(content, 16)])
                views = views_of(stimulus, material.recipe.features, material.backbone, material.photo_views, rng)
                count = self._spool.write(key, views)
            self._stored[index] = key, Prepared(count, content)
        return self._stored[index]

    def _rng(self, pick: Pick) -> np.random.Generator:
        return np.random.default_rng([self._material.seed, *pick])


def _moments(rows: Floats) -> Floats:
    return np.stack([rows.mean(axis=0), (rows * rows).mean(axis=0)])
