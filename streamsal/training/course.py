"""A training from start to end: features, the projection, scaling, the dictionary and the ranker."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from streamsal.errors import GazeError
from streamsal.learning.lcqs import Lcqs, Samples, surrogate
from streamsal.learning.projection import Projection
from streamsal.model.archive import Arrays
from streamsal.model.file import model_bytes, model_from_bytes
from streamsal.model.learnt import Encoder, LearntModel
from streamsal.training.adaptation import loosened
from streamsal.training.checkpoint import Checkpoint
from streamsal.training.crew import Crew, Reporter
from streamsal.training.draft import draft_model
from streamsal.training.encoder_fit import ProjectionFit
from streamsal.training.projection_stage import Begun, ProjectionStage
from streamsal.training.syllabus import Syllabus
from streamsal.training.worker import Material, Pick
from streamsal.video.reader import is_photo

_DICTIONARY_BATCH, _SCALING_VIEWS = 16, 128


class Course:
    def __init__(self, material: Material, crew: Crew, checkpoint: Checkpoint | None, reporter: Reporter) -> None:
        self._material, self._crew, self._checkpoint, self._reporter = material, crew, checkpoint, reporter
        self._recipe = material.recipe

    def run(self, parent: LearntModel | None, saved: tuple[str, int, Arrays] = ("", 0, {})) -> LearntModel:
        """Train anew, or carry `parent` on. `saved` is what the checkpoint held."""
        stage, done, arrays = saved
        learnt_from = self._prepare()
        if stage == "dictionary":
            base, lcqs = (model_from_bytes(arrays["base"].tobytes()), model_from_bytes(arrays["now"].tobytes()).lcqs)
        else:
            base = self._base(parent, (ProjectionFit(arrays), done) if stage else None)
            lcqs, done = base.lcqs, 0
        base = replace(base, backbone=None)  # the workers have it, and it is large
        self._crew.start_learner(base, lcqs)
        self._learn_dictionary(base, lcqs, done)
        model = replace(self._fit_ranker(base, parent or base), recipe=self._recipe, backbone=self._material.backbone)
        return replace(model, trained_on=base.trained_on | learnt_from)

    def _prepare(self) -> frozenset[str]:
        stimuli = self._material.stimuli
        picks = [Pick(index) for index in range(len(stimuli))]
        prepared = list(self._each_with_progress("features", "prepare", picks))
        if not any(each.views for each in prepared):
            raise GazeError(f"{stimuli[0].path.parent}: no fixation falls on a picture, so there is nothing to learn")
        are_photos = [is_photo(str(stimulus.path)) for stimulus in stimuli]
        self._syllabus = Syllabus([each.views for each in prepared], are_photos, self._material.seed)
        return frozenset(each.fingerprint for each in prepared if each.views)

    def _base(self, parent: LearntModel | None, begun: Begun) -> LearntModel:
        """The model that the dictionary and the ranker start from."""
        recipe, seed, syllabus = self._recipe, self._material.seed, self._syllabus
        stage = ProjectionStage(self._crew, syllabus, self._checkpoint, self._reporter, begun)
        if parent is None:
            return self._draft(stage.new(recipe, seed) if recipe.projection_widths else None)
        refined = stage.refined(parent.encoder.projection) if parent.encoder.projection and syllabus.photos else None
        return loosened(parent, self._material.stimuli, refined, syllabus)

    def _draft(self, projection: Projection | None) -> LearntModel:
        unscaled = Encoder(projection, self._recipe.neighbourhood, np.zeros(0, np.float32), np.zeros(0, np.float32))
        samples = self._crew.each("samples", self._syllabus.dictionary_batch(2**20, _SCALING_VIEWS), unscaled)
        return draft_model(self._recipe, projection, Samples.joined(samples), self._material.seed)

    def _learn_dictionary(self, base: LearntModel, lcqs: Lcqs | None, done: int) -> None:
        rounds = self._recipe.training.rounds
        if base.is_trained:  # a few stimuli must not be gone over until they outweigh all that was known
            rounds = min(rounds, math.ceil(len(self._syllabus.stimuli) / 8))
        for step in range(done, rounds if lcqs else 0):
            picks = self._syllabus.dictionary_batch(step, _DICTIONARY_BATCH)
            increments = self._crew.each("increment", picks, replace(base, lcqs=lcqs).without_history())
            lcqs = self._crew.merge(increments)
            assert lcqs
            count = sum(each.count for each in increments)
            curves = {
                "surrogate_loss": surrogate(lcqs.atoms, lcqs.q, lcqs.h) / np.trace(lcqs.q),
                "coding_loss": sum(each.objective for each in increments) / count,
                "nonzero_codes": sum(each.nonzero for each in increments) / count,
            }
            self._reporter.on_metrics(curves, step + 1)
            self._reporter.on_progress("dictionary", step + 1, rounds)
            if self._checkpoint:
                self._checkpoint.save_if_due("dictionary", step + 1, partial(_stored, base, lcqs))

    def _fit_ranker(self, base: LearntModel, before: LearntModel) -> LearntModel:
        """Step 0 of the held-out scores is of `before`, and step 1 of the fitted model."""
        taught, held_out = self._syllabus.lessons()
        self._score(before, held_out, 0)
        for step, picks in enumerate([taught, held_out] if held_out else [taught], 1):
            has_ranker = self._recipe.readout != "lcqs"
            lessons = self._each_with_progress("ranker", "lesson", picks, base.without_history()) if has_ranker else []
            model, fits = self._crew.refit(list(lessons))
            losses = {f"ranking_loss/{('photo', 'video')[kind]}": fit.ranking_loss for kind, fit in fits.items()}
            self._reporter.on_metrics(losses, step)
            if step == 1:
                self._score(model, held_out, 1)
        return model

    def _score(self, model: LearntModel, picks: list[Pick], step: int) -> None:
        if picks:
            scores, stimuli = np.array(self._crew.each("scores", picks, model.without_history())), np.array(picks)[:, 0]
            nss, auc = np.mean([scores[stimuli == index].mean(axis=0) for index in np.unique(stimuli)], axis=0)
            self._reporter.on_metrics({"held_out_nss": nss, "held_out_auc": auc}, step)

    def _each_with_progress(self, stage: str, task: str, picks: Sequence[Pick], *shared: object) -> Iterator:
        size = max(16 * self._crew.size, len(picks) // 50)
        for start in range(0, len(picks), size):
            self._reporter.on_progress(stage, start, len(picks))
            yield from self._crew.each(task, picks[start : start + size], *shared)
        self._reporter.on_progress(stage, len(picks), len(picks))


def _stored(base: LearntModel, lcqs: Lcqs) -> Arrays:
    models = {"base": base, "now": replace(base, lcqs=lcqs).without_history()}
    return {name: np.frombuffer(model_bytes(model), np.uint8) for name, model in models.items()}
