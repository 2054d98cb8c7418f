"""The learner as a Ray actor, and a handle to it that outlives its deaths."""

from collections.abc import Sequence
from typing import Any

from streamsal.cluster.runtime import ray
from streamsal.errors import StreamsalError
from streamsal.learning.lcqs import Increment, Lcqs
from streamsal.model.base import Model
from streamsal.model.learnt import LearntModel
from streamsal.threads import limit_threads
from streamsal.training.learner import Learner, RankerFit
from streamsal.training.lessons import Lesson

_MAX_RESTARTS_IN_A_ROW = 10


class LearnerActor:
    """Holds Q, H and the published version. A model that cannot learn is only served."""

    def __init__(self, model: Model, lcqs: Lcqs | None = None) -> None:
        limit_threads(1)
        self._published = model
        if isinstance(model, LearntModel):
            self._learner = Learner(model)
            self._learner.lcqs = lcqs or model.lcqs

    def model(self) -> Model:
        return self._published

    def merge(self, increments: Sequence[Increment]) -> Lcqs | None:
        return self._learner.merge(increments)

    def refit(self, lessons: Sequence[Lesson]) -> tuple[LearntModel, dict[int, RankerFit]]:
        self._learner.remember(lessons)
        self._published = model = self._learner.refitted()
        return model, self._learner.fits


class RemoteLearner:
    """Keeps the state of the last finished call. A new actor starts from it, so nothing is lost or counted twice."""

    def __init__(self, model: Model, lcqs: Lcqs | None = None) -> None:
        self._model, self._lcqs = model, lcqs
        self._lessons: list[Lesson] = []
        self._start()

    def merge(self, increments: Sequence[Increment]) -> Lcqs | None:
        self._lcqs = self._call("merge", increments)
        return self._lcqs

    def refit(self, lessons: Sequence[Lesson]) -> tuple[LearntModel, dict[int, RankerFit]]:
        self._lessons += lessons  # all are sent each time, as the actor may be a new one; it takes each id once
        return self._call("refit", self._lessons)

    def close(self) -> None:
        ray.kill(self.actor)

    def _start(self) -> None:
        # With no CPU of its own it starts even when the workers hold them all.
        self.actor = ray.remote(num_cpus=0)(LearnerActor).remote(self._model, self._lcqs)

    def _call(self, method: str, *arguments: object) -> Any:
        for _ in range(_MAX_RESTARTS_IN_A_ROW):
            try:
                return ray.get(getattr(self.actor, method).remote(*arguments))
            except (ray.exceptions.RayActorError, ray.exceptions.ObjectLostError):
                self.close()
                self._start()
        raise StreamsalError("the learner keeps dying; is its node out of memory, or without this streamsal?")
