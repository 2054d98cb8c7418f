"""Where an adaptation starts, and how far new gaze may move a model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamsal.gaze.dataset import Stimulus
from streamsal.learning.projection import Projection
from streamsal.model.learnt import LearntModel
from streamsal.training.syllabus import Syllabus

_PRIOR_STEPS = 20  # what a model knows weighs as much as this many mini-batches
_HALF_TRUST_OBSERVERS = 3.0
_REFINED_SHARE = 0.8  # stopping short of the refined weights keeps nearly all their gain, and more of the old skill
_FULL_SHARE_PHOTOS = 40  # a handful are learnt by heart
_STIFFNESSES = 10.0, 1.0
_STIFFNESSES_AFTER_REFINING = 120.0, 120.0  # the projection has taken what the photos teach, and scores them too well


def loosened(
    parent: LearntModel, stimuli: Sequence[Stimulus], refined: Projection | None, syllabus: Syllabus
) -> LearntModel:
    """The fewer the observers, the more of their gaze is habit, and the less it counts."""
    observers = float(np.mean([len(set(each.fixations.observer)) for each in stimuli]))
    trust, encoder = observers / (observers + _HALF_TRUST_OBSERVERS), parent.encoder
    if encoder.projection and refined:
        share = _REFINED_SHARE * trust * min(len(syllabus.photos) / _FULL_SHARE_PHOTOS, 1) ** 0.5
        encoder = replace(encoder, projection=encoder.projection.toward(refined, share))
    are_all_photos = syllabus.photos == syllabus.stimuli
    overall, core = _STIFFNESSES_AFTER_REFINING if refined and are_all_photos else _STIFFNESSES
    training = replace(parent.recipe.training, stiffness=overall / trust**2, core_stiffness=core / trust**2)
    lcqs = parent.lcqs.as_prior(_PRIOR_STEPS) if parent.lcqs else None
    return replace(parent, recipe=replace(parent.recipe, training=training), encoder=encoder, lcqs=lcqs)
