"""A camera worker's part in learning: it matches gaze to the frames it remembers, and makes small lessons of them."""

import math
import secrets
from bisect import bisect_right
from collections import deque
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from streamsal.arrays import Floats
from streamsal.learning.lcqs import Increment
from streamsal.model.learnt import Encoder, LearntModel
from streamsal.model.observer import Appearance, Observation
from streamsal.model.predictor import cell_scores, to_density
from streamsal.training.gaze_batch import GazeBatch
from streamsal.training.lessons import Lesson, lesson_from, samples_from
from streamsal.training.views import View

MEMORY_S = 10.0
"""How late gaze may come."""
_MEMORY_BYTES = 128 * 2**20
_MAX_WAITING_BATCHES = 1024
_POINTS_PER_TURN = 500  # a flood of gaze must not hold up the frames
_LESSON_S = 1 / 3  # about one fixation
_QUIET_S, _MAX_WAIT_S = 0.1, 0.5  # for the rest of a lesson's gaze
_SAMPLES_PER_LESSON = 36
_SHOWN_FOR = {"capture_time_s": 2.0, "time_s": 2.0, "frame": 60}  # at most, when no newer frame follows


@dataclass(frozen=True, eq=False)
class Sighting:
    """A frame and the gaze on it, as the learner gets them."""

    lesson: Lesson
    increment: Increment | None
    view: View
    """Its features are projected already, so it suits any model that has been through `on_encoded_views`."""
    appearance: Appearance
    is_exact: bool

    def density(self, model: LearntModel) -> Floats:
        """Inside the bars, like the view's counts."""
        scores = cell_scores(model, self.view.levels, self.view.motion, self.view.shot_age_s)
        return to_density(scores, self.appearance, model.recipe)[self.appearance.box.slices()]


def on_encoded_views(model: LearntModel) -> LearntModel:
    """Projection is most of the work, and is the same for every version, so it is done only once."""
    if not model.encoder.projection:
        return model
    unchanged = Encoder(None, 1, np.zeros_like(model.encoder.means), np.ones_like(model.encoder.gains))
    return replace(model.without_history(), encoder=unchanged)


class _Shown(NamedTuple):
    frame: int
    time_s: float
    capture_time_s: float
    seen: Observation
    size_bytes: int


@dataclass
class _Gathering:
    """The gaze on a third of a second of one shot."""

    first_heard_s: float
    counts: Floats
    last_heard_s: float = 0.0
    is_exact: bool = True
    frames: dict[int, _Shown] = field(default_factory=dict)


class GazeMatcher:
    def __init__(self, seed: int | None = None) -> None:
        self.matched = self.unmatched = 0
        self._history: deque[_Shown] = deque()
        self._history_bytes = 0
        self._waiting: deque[GazeBatch] = deque(maxlen=_MAX_WAITING_BATCHES)
        self._gatherings: dict[tuple[int, float], _Gathering] = {}
        self._rng = np.random.default_rng(seed)

    def add(self, batch: GazeBatch) -> None:
        """From any thread."""
        self._waiting.append(batch)

    def remember(self, frame: int, time_s: float, capture_time_s: float, seen: Observation) -> None:
        is_new = not self._history or self._history[-1].seen.appearance is not seen.appearance
        size_bytes = seen.motion.nbytes + is_new * sum(level.nbytes for level in seen.appearance.levels)
        self._history.append(_Shown(frame, time_s, capture_time_s, seen, size_bytes))
        self._history_bytes += size_bytes
        while self._history[0].time_s < time_s - MEMORY_S or self._history_bytes > _MEMORY_BYTES:
            self._history_bytes -= self._history.popleft().size_bytes

    def next_sighting(self, model: LearntModel, now_s: float) -> Sighting | None:
        """At most one, so that it fits between two frames."""
        points = 0
        while self._waiting and points < _POINTS_PER_TURN:
            self._match(batch := self._waiting.popleft(), now_s)
            points += len(batch.x) + 1
        for key, gathering in self._gatherings.items():
            is_complete = key != _stretch_of(self._history[-1]) and now_s - gathering.last_heard_s >= _QUIET_S
            if is_complete or now_s - gathering.first_heard_s >= _MAX_WAIT_S:
                return self._sighting(model, self._gatherings.pop(key))
        return None

    def _match(self, batch: GazeBatch, now_s: float) -> None:
        clock = attrgetter(batch.clock)
        for x, y, when in zip(batch.x.tolist(), batch.y.tolist(), batch.when.tolist(), strict=True):
            place = bisect_right(self._history, when, key=clock) - 1
            if place < 0 or when - clock(shown := self._history[place]) > _SHOWN_FOR[batch.clock]:
                self.unmatched += 1
                continue
            columns, rows = shown.seen.appearance.grid
            if (gathering := self._gatherings.get(key := _stretch_of(shown))) is None:
                gathering = self._gatherings[key] = _Gathering(now_s, np.zeros((rows, columns), np.float32))
            gathering.counts[int(y * rows), int(x * columns)] += 1
            gathering.frames[shown.frame] = shown
            gathering.last_heard_s, gathering.is_exact = now_s, gathering.is_exact and batch.is_exact
            self.matched += 1

    def _sighting(self, model: LearntModel, gathering: _Gathering) -> Sighting | None:
        seen = gathering.frames[sorted(gathering.frames)[len(gathering.frames) // 2]].seen
        counts = np.ascontiguousarray(gathering.counts[seen.appearance.box.slices()])
        if not counts.any():
            return None
        view = View(seen.appearance.levels, seen.motion, seen.shot_age_s, counts)
        if model.encoder.projection:
            features = model.encoder.appearance(view.levels).T.reshape(*counts.shape, -1)
            view = replace(view, levels=[features], motion=model.encoder.motion(view.motion).reshape(view.motion.shape))
        plain, name = on_encoded_views(model), secrets.token_hex(8)
        # A fast tracker reports one fixation many times, so places are counted and not points.
        places = len(np.unique(np.argwhere(counts) // 2, axis=0))
        lesson = replace(lesson_from(plain, view, name, name, self._rng), fixations=float(places))
        samples = samples_from(model.recipe, plain.encoder, view, _SAMPLES_PER_LESSON, self._rng)
        increment = model.lcqs.increment(name, samples) if model.lcqs else None
        return Sighting(lesson, increment, view, replace(seen.appearance, levels=[]), gathering.is_exact)


def _stretch_of(shown: _Shown) -> tuple[int, float]:
    return math.floor(shown.time_s / _LESSON_S + 1e-4), round(shown.time_s - shown.seen.shot_age_s, 3)
