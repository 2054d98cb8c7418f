"""A learnt model: recipe, feature scaling, LCQS state and ranker, fixed together as one version."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from streamsal.arrays import Floats
from streamsal.features.backbone import Backbone
from streamsal.learning.lcqs import Lcqs
from streamsal.learning.projection import Projection
from streamsal.model.recipe import Recipe

if TYPE_CHECKING:
    from streamsal.model.predictor import LearntPredictor

PHOTO, VIDEO = 0, 1
_WARM_UP_S = 5.0  # seven time constants of the slowest motion feature


def kind_of(shot_age_s: float) -> int:
    return PHOTO if shot_age_s == math.inf else VIDEO


@dataclass(frozen=True, eq=False)
class Encoder:
    """From feature maps to the scaled features z of each cell. It stays frozen when a model adapts."""

    projection: Projection | None
    neighbourhood: int
    means: Floats
    """Of the appearance features."""
    gains: Floats
    """Of those, and then of the motion features. With none, features are left unscaled."""

    def appearance(self, levels: list[Floats]) -> Floats:
        """(features, cells)."""
        if not self.projection:
            return self.patches(levels[0]).T
        maps = self.projection(levels)
        cells = maps.reshape(len(maps), -1)
        return (cells - self.means[:, None]) * self.gains[: len(maps), None] if len(self.gains) else cells

    def motion(self, maps: Floats) -> Floats:
        """(features, cells). They are not centred, so that zero always means no motion."""
        cells = maps.reshape(len(maps), maps.shape[1] * maps.shape[2])
        return cells * self.gains[len(self.means) :, None] if len(self.gains) else cells

    def cells(self, levels: list[Floats], motion: Floats) -> Floats:
        """(cells, features)."""
        return np.concatenate([self.appearance(levels), self.motion(motion)]).T

    def patches(self, level: Floats, cells: np.ndarray | None = None) -> Floats:
        """(cells, features) with no projection: the neighbourhoods of some or all cells of one scale."""
        size, (rows, columns, channels) = self.neighbourhood, level.shape
        padded = np.pad(level, [(size // 2, size // 2)] * 2 + [(0, 0)], mode="edge")
        windows = np.lib.stride_tricks.sliding_window_view(padded, (size, size, channels))[:, :, 0]
        chosen = windows[np.divmod(np.arange(rows * columns) if cells is None else cells, columns)]
        patches = chosen.reshape(len(chosen), -1)
        if len(self.gains):
            patches -= self.means
            patches *= self.gains[: len(self.means)]
        return patches


@dataclass(frozen=True, eq=False)
class LearntModel:
    name: str
    recipe: Recipe
    backbone: Backbone | None
    encoder: Encoder
    lcqs: Lcqs | None
    rankers: Floats
    """(2, columns): weights for PHOTO and VIDEO, on the columns of `streamsal.model.scoring.design`."""
    landmarks: np.ndarray = field(default_factory=lambda: np.zeros((2, 0, 0), np.float16))
    """(2, count, features): typical cells of each kind, on which a ranker is restated when D moves."""
    trained_on: frozenset[str] = frozenset()
    datasets: tuple[str, ...] = ()
    parent: str | None = None
    """The version that it was adapted from."""
    is_live_checkpoint: bool = False
    """Only such a file may be rewritten by a live session."""

    @cached_property
    def version(self) -> str:
        digest = hashlib.sha256(json.dumps(asdict(self.recipe), sort_keys=True).encode())
        for _, values in sorted(self.arrays().items()):
            digest.update(values.tobytes())
        return digest.hexdigest()[:12]

    @property
    def warm_up_s(self) -> float:
        return _WARM_UP_S

    @property
    def is_trained(self) -> bool:
        return bool(self.trained_on)

    def without_history(self) -> "LearntModel":
        """Enough to score and code cells, and small enough to send with every task."""
        return LearntModel(self.name, self.recipe, None, self.encoder, self.lcqs, self.rankers)

    @cached_property
    def atoms(self) -> Floats:
        """D for prediction: (atoms, features), with no atoms where the recipe has no codes."""
        return self.lcqs.for_prediction()[0] if self.lcqs else np.zeros((0, len(self.encoder.gains)), np.float32)

    @property
    def penalty(self) -> float:
        return self.lcqs.settings.penalty if self.lcqs else 0.0

    def predictor(self) -> "LearntPredictor":
        from streamsal.model.predictor import LearntPredictor

        return LearntPredictor(self)

    def arrays(self) -> dict[str, Any]:
        arrays: dict[str, Any] = {"means": self.encoder.means, "gains": self.encoder.gains, "rankers": self.rankers}
        arrays["landmarks"] = self.landmarks
        if self.encoder.projection:
            arrays |= {f"projection.{name}": values for name, values in self.encoder.projection.weights.items()}
        if self.lcqs:
            arrays |= {"atoms": self.lcqs.atoms, "q": self.lcqs.q, "h": self.lcqs.h}
        return arrays
