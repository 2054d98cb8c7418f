"""Learning from live gaze, on a simulated clock."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import scipy.optimize  # noqa: F401 (its BLAS must be loaded before threads are limited)
from threadpoolctl import threadpool_limits

from streamsal import StreamsalError, load_model
from streamsal.model.file import save_model
from streamsal.training import live_gaze
from streamsal.training.calibration import OffsetWatch
from streamsal.training.gaze_batch import checked_gaze
from streamsal.training.live_checkpoint import open_checkpoint
from streamsal.training.live_gaze import GazeMatcher, on_encoded_views
from streamsal.training.online import OnlineLearner
from streamsal.video.camera.mask import Mask
from streamsal.video.frame import ArrayPicture, Frame
from tests.clips import peak, scene
from tests.live.teaching import LURE, two_discs


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """As in the learner's actor. Idle BLAS threads spin, which on a busy machine costs minutes."""
    with threadpool_limits(1):
        yield


@cache
def observed(name="classic", at=None):
    predictor = load_model(name).predictor()
    predictor(Frame(0, 0.0, ArrayPicture(scene(at=at) if at else two_discs())))
    return predictor.observation


def teach(learner, points, name="classic"):
    """A lesson for each set of points. Yields each round with its sighting."""
    matcher = GazeMatcher(seed=0)
    for index, (x, y) in enumerate(points):
        matcher.remember(index, index, index, replace(observed(name), shot_age_s=5.0 + index))
        matcher.add(checked_gaze(x, y, {"frame": index}, False))
        sighting = matcher.next_sighting(learner.served, index) or matcher.next_sighting(learner.served, index + 1)
        yield learner.judge([sighting]), sighting
        learner.learn([sighting])


def around(place, lessons):
    return np.random.default_rng(0).normal(np.reshape(place, (2, 1)), 0.02, (lessons, 2, 10))


def test_gaze_is_scored_first_then_learnt_and_the_frozen_model_returns_when_it_is_better():
    frozen = load_model("classic")
    learner = OnlineLearner(frozen)
    rounds = list(teach(learner, around(LURE, 10)))
    (first, _), (last, sighting) = rounds[0], rounds[-1]
    assert first.scores[0].candidate == first.scores[0].frozen and not first.published
    assert last.scores[0].served > last.scores[0].frozen + 2
    assert peak(sighting.density(on_encoded_views(learner.served))) == pytest.approx(LURE, abs=0.05)
    assert learner.served.lcqs.steps > frozen.lcqs.steps and not np.array_equal(learner.served.atoms, frozen.atoms)
    expected = peak(sighting.density(on_encoded_views(frozen)))
    assert [done.published for done, _ in teach(learner, around(expected, 1))] == [frozen]


def test_random_gaze_publishes_nothing():
    learner = OnlineLearner(load_model("classic"))
    assert not any(done.published for done, _ in teach(learner, np.random.default_rng(0).random((25, 2, 10))))


@pytest.mark.parametrize("name", ["ranker", "lcqs"])
def test_the_papers_own_models_learn_too(name):
    learner = OnlineLearner(load_model(name))
    scores = [done.scores[0] for done, _ in teach(learner, around(LURE, 3), name)]
    assert np.isfinite(scores).all() and scores[-1].candidate != scores[-1].frozen


@pytest.mark.parametrize(("error", "roams"), [((0.0, 0.0), True), ((0.125, -0.111), True), ((0.125, 0.0), False)])
def test_a_constant_offset_is_noticed_in_gaze_that_roams(error, roams):
    watch, rng = OffsetWatch(), np.random.default_rng(0)
    x, y = np.meshgrid(np.arange(64), np.arange(36))
    for _ in range(10):
        column, row = rng.integers((10, 8), (50, 28)) if roams else (30, 20)
        counts = np.zeros((36, 64), np.float32)
        counts[row + round(36 * error[1]), column + round(64 * error[0])] = 1
        watch.add(np.exp(-((x - column) ** 2 + (y - row) ** 2) / 8).astype(np.float32), counts)
    assert watch.offset() == (pytest.approx(error, abs=0.01) if roams and any(error) else None)


@pytest.mark.parametrize(("clock", "when"), [("frame", 31), ("time_s", 1.03), ("capture_time_s", 1e9 + 1.03)])
def test_late_gaze_meets_the_frame_that_was_on_show(clock, when):
    model, matcher = load_model("classic"), GazeMatcher()
    for index in range(0, 240, 3):
        seen = observed(at=(0.8, 0.2) if index == 30 else (0.2, 0.8))
        matcher.remember(index, index / 30, 1e9 + index / 30, replace(seen, shot_age_s=index / 30))
    matcher.add(checked_gaze([0.5, 0.5], 0.5, {clock: [when, when + 1000]}, False))
    sighting = matcher.next_sighting(model, 8.0) or matcher.next_sighting(model, 9.0)
    shown = model.predictor().density_of(replace(observed(at=(0.8, 0.2)), shot_age_s=1.0), 1.0)
    assert np.allclose(sighting.density(on_encoded_views(model)), shown, rtol=1e-3)
    assert (matcher.matched, matcher.unmatched) == (1, 1)


@pytest.mark.parametrize(("limit", "value"), [("MEMORY_S", 2.0), ("_MEMORY_BYTES", 4 * 2**20)])
def test_old_frames_are_forgotten(monkeypatch, limit, value):
    monkeypatch.setattr(live_gaze, limit, value)
    matcher = GazeMatcher()
    for index in range(300):
        matcher.remember(index, index / 30, index / 30, replace(observed(), shot_age_s=index / 30))
    matcher.add(checked_gaze(0.5, 0.5, {"frame": [100, 299]}, False))
    matcher.next_sighting(load_model("classic"), 0.0)
    assert (matcher.matched, matcher.unmatched) == (1, 1)


def test_unusable_gaze_is_left_out_and_nonsense_is_refused():
    x, y = np.transpose([(0.5, 0.5), (0, 0), (1.2, 0.5), (np.nan, 0.5), (0.1, 0.1)])
    assert checked_gaze(x, y, {}, False, [Mask(0.05, 0.05, 0.1, 0.1)]).x.tolist() == [0.5]
    for x, times, cause in [
        (640, {}, "not in pixels"),
        ("left", {}, "numbers"),
        ([0.5] * 1001, {}, "at most"),
        (0.5, {"frame": 1, "time_s": 1}, "only one"),
    ]:
        with pytest.raises(StreamsalError, match=cause):
            checked_gaze(x, 360, times, False)


def test_a_checkpoint_serves_one_session_and_one_model(tmp_path):
    model, location = load_model("classic"), str(tmp_path / "learnt.npz")
    learnt = replace(model, rankers=model.rankers * 2)
    with open_checkpoint(model, location) as checkpoint:
        checkpoint.save(learnt)
        with pytest.raises(StreamsalError, match="another session"), open_checkpoint(model, location):
            pass
    for named in (model, load_model(location)):
        with open_checkpoint(named, location) as checkpoint:
            assert (checkpoint.start.version, checkpoint.root) == (learnt.version, model.version)
    with pytest.raises(StreamsalError, match="not learnt from"), open_checkpoint(load_model("lcqs"), location):
        pass


def test_a_trained_model_is_never_taken_for_a_checkpoint(tmp_path):
    model, location = load_model("classic"), str(tmp_path / "mine.npz")
    save_model(replace(model, parent=model.version), location)
    with pytest.raises(StreamsalError, match="holds a trained model"), open_checkpoint(model, location):
        pass


@pytest.mark.parametrize("blink", [0, np.nan])
def test_a_blink_does_not_hide_that_gaze_is_in_pixels(blink):
    with pytest.raises(StreamsalError, match="not in pixels"):
        checked_gaze([640, 700, blink], [360, 300, blink], {}, False)
