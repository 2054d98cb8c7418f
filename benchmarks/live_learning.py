"""Learning while clips play, once each and in turn, with half the observers' gaze; scored on the other half.

It drives the workers' and the learner's own code on a simulated clock, with no Ray. About four minutes.
"""

from collections import deque
from itertools import groupby

import numpy as np
import scipy.optimize  # noqa: F401 (its BLAS must be loaded before threads are limited)

from benchmarks.held_out import groups, held_out, parser
from streamsal.evaluation.metrics import nss, on_grid, scoring_grid
from streamsal.evaluation.scoring import FRAME_STEP
from streamsal.threads import limit_threads
from streamsal.training.gaze_batch import checked_gaze
from streamsal.training.live_gaze import GazeMatcher
from streamsal.training.online import OnlineLearner
from streamsal.video.reader import read_frames

GAZE_DELAY_S = 0.05  # from the eye to the worker
PUBLISH_DELAY_S = 0.05  # from the worker to the learner, through its gate, and back
ROUND_S = 0.3  # a refit must be over before the next round
TRACKERS = {
    "real": (lambda x, y, rng: (x, y), "target +5%"),
    "random": (lambda x, y, rng: rng.random((2, len(x))), "target above -2%"),
    "offset": (lambda x, y, rng: (x + 0.1, y + 0.08), "a tracker that is off by a tenth of the picture"),
}


class Pupil:
    """One session. The learner carries on from clip to clip, as it would when a camera's scene changes."""

    def __init__(self, model, tracker):
        self._learner, self._tracker, self._rng = OnlineLearner(model), tracker, np.random.default_rng(0)

    def begin_clip(self):
        self._predictor, self._matcher = self._learner.served.predictor(), GazeMatcher(seed=0)
        self._gaze, self._sightings, self._published, self._next_round_s = deque(), [], None, 0.0

    def density(self, frame, seen, gaze):
        now_s = frame.time_s
        if self._published and now_s >= self._published[0]:
            self._predictor.model, self._published = self._published[1], None
        density = self._predictor.density_of(seen, now_s)
        self._matcher.remember(frame.index, now_s, now_s, seen)
        self._gaze.append((now_s, checked_gaze(*self._tracker(gaze.x, gaze.y, self._rng), {"time_s": now_s}, False)))
        while self._gaze[0][0] <= now_s - GAZE_DELAY_S:
            self._matcher.add(self._gaze.popleft()[1])
        self._sightings += filter(None, [self._matcher.next_sighting(self._predictor.model, now_s)])
        if self._sightings and now_s >= self._next_round_s:
            if model := self._learner.judge(self._sightings).published:
                self._published = now_s + PUBLISH_DELAY_S, model
            self._learner.learn(self._sightings)
            self._sightings, self._next_round_s = [], now_s + ROUND_S
        return density


def play(clip, model, pupils, teachers):
    """Mean NSS of the frozen model, and of each pupil."""
    observers, frozen, scores = np.unique(clip.fixations.observer), model.predictor(), []
    taught, scored = (
        clip.fixations.where(np.isin(clip.fixations.observer, some))
        for some in (observers[::2][:teachers], observers[1::2])
    )
    for pupil in pupils:
        pupil.begin_clip()
    for frame in read_frames(str(clip.path)):
        maps = [frozen(frame)]
        maps += [pupil.density(frame, frozen.observation, taught.at(frame.time_s)) for pupil in pupils]
        if frame.index % FRAME_STEP == 0 and len(now := scored.at(frame.time_s)):
            grid = scoring_grid(frame.picture.size)
            scores.append([nss(on_grid(density, grid), now.counts(*grid)) for density in maps])
    return np.mean(scores, axis=0).tolist()


def main():
    options = parser(__doc__)
    options.add_argument("--trackers", nargs="+", choices=TRACKERS, default=list(TRACKERS))
    options.add_argument("--teachers", type=int, help="how many observers teach; by default, half")
    options.add_argument("--fresh", action="store_true", help="start each clip with nothing learnt")
    arguments, rows = options.parse_args(), []
    limit_threads(1)
    print(f"{'clip':24} frozen", *(f"{name:>6}" for name in arguments.trackers))
    clips = sorted(held_out(arguments), key=lambda pair: pair[0].fold)
    for _, in_turn in groupby(clips, lambda pair: pair[0].name if arguments.fresh else pair[0].fold):
        pupils = []
        for clip, model in in_turn:
            pupils = pupils or [Pupil(model, TRACKERS[name][0]) for name in arguments.trackers]
            rows.append((clip, play(clip, model, pupils, arguments.teachers)))
            print(f"{clip.name:24}", *(f"{score:6.3f}" for score in rows[-1][1]), flush=True)
    for group, figures in groups(rows):
        frozen, *learnt = np.mean(figures, axis=0)
        for name, score in zip(arguments.trackers, learnt, strict=True):
            print(f"{group}, {name}: NSS {frozen:.3f} to {score:.3f}, {score / frozen - 1:+.1%} ({TRACKERS[name][1]})")


if __name__ == "__main__":
    main()
