import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import streamsal
from streamsal.errors import ModelError, OutputError
from streamsal.gaze.dataset import fingerprint
from streamsal.gaze.folder import load_dataset
from streamsal.model.file import FORMAT_VERSION
from streamsal.model.predictor import cell_scores
from streamsal.model.recipe import RECIPES
from streamsal.training import checkpoint
from streamsal.training.learner import Learner
from streamsal.training.lessons import lesson_from, samples_from
from streamsal.training.views import view_of
from streamsal.video.reader import read_frames
from tests.clips import write_dataset
from tests.training.recipes import QUICK


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("data") / "study", photos=9, clips=2)


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("data") / "unseen", photos=3, clips=1, seed=1)


@pytest.fixture(scope="module")
def trained(study, tmp_path_factory):
    return streamsal.train(study, tmp_path_factory.mktemp("models") / "plain name", QUICK, workers=0)


def nss(model, dataset):
    return streamsal.evaluate(dataset, model).as_dict()["nss"]


def test_a_trained_model_finds_the_disc_in_unseen_pictures(trained, study, unseen):
    assert nss(trained, unseen) > 3
    assert trained.trained_on == {fingerprint(path) for path in (study / "stimuli").iterdir()}


@pytest.mark.parametrize("recipe", ["ranker", "lcqs"])
def test_the_papers_recipes_train_and_adapt(recipe, study, unseen):
    short = replace(RECIPES[recipe], training=replace(RECIPES[recipe].training, rounds=5))
    model = streamsal.train(study, recipe=short, workers=0)
    assert nss(model, unseen) > 1.5 and nss(streamsal.partial_fit(model, study), unseen) > 1.5


def test_the_file_is_exactly_the_named_path_and_opens_whole(trained):
    opened = streamsal.load_model(trained.name)
    assert (opened.version, opened.trained_on, opened.datasets) == (trained.version, trained.trained_on, ("study",))
    assert not Path(trained.name + ".training").exists()


def test_a_model_of_photos_alone_serves_video_and_learns_from_it(tmp_path, study, unseen):
    model = streamsal.train(write_dataset(tmp_path / "photos", photos=6, seed=2), recipe=QUICK, workers=0)
    adapted = streamsal.partial_fit(model, study)
    assert nss(model, unseen) > 3 and nss(adapted, unseen) > 3
    assert np.array_equal(*model.rankers) and not np.array_equal(*adapted.rankers)


def test_adapting_follows_new_viewers_and_keeps_the_features(tmp_path):
    """These viewers look at the left of every picture, whatever it shows."""

    def leftward(name, photos, seed):
        folder = write_dataset(tmp_path / name, photos, seed=seed)
        rng = np.random.default_rng(seed)
        rows = [f"{n}.png,{k},{rng.uniform(10, 80)},{rng.uniform(20, 160)}" for n in range(photos) for k in range(60)]
        (folder / "fixations.csv").write_text("\n".join(["stimulus,observer,x,y", *rows]))
        return folder

    parent, test = streamsal.load_model("classic"), leftward("test", 4, 4)
    adapted = streamsal.partial_fit("classic", leftward("train", 20, 3))
    assert nss(adapted, test) > nss(parent, test) + 0.3
    assert adapted.parent == parent.version and adapted.trained_on > parent.trained_on
    assert np.array_equal(adapted.encoder.gains, parent.encoder.gains)
    assert not np.allclose(adapted.lcqs.q, parent.lcqs.q)


def first_view(model, dataset):
    predictor, stimulus = model.predictor(), load_dataset(dataset).stimuli[0]
    predictor(next(read_frames(str(stimulus.path))))
    return view_of(predictor.observation, stimulus.fixations)


def test_a_ranker_with_no_lessons_gives_its_old_scores_after_the_dictionary_moves(unseen):
    model, rng = streamsal.load_model("default"), np.random.default_rng(0)
    view, learner = first_view(model, unseen), Learner(model)
    for step in range(3):
        learner.merge(
            [learner.lcqs.increment(str(step), samples_from(model.recipe, model.encoder, view, 256, rng))], 0.05
        )
    old, stale, restated = (
        cell_scores(each, view.levels, view.motion, 1.0)
        for each in (model, replace(model, lcqs=learner.lcqs), learner.refitted())
    )
    assert (restated - old).std() < 0.5 * (stale - old).std()


def test_the_learner_takes_each_increment_and_lesson_once(trained, unseen):
    view, rng = first_view(trained, unseen), np.random.default_rng(0)
    increment = trained.lcqs.increment("one", samples_from(trained.recipe, trained.encoder, view, 32, rng))
    lesson, learner = lesson_from(trained, view, "one", "scene", rng), Learner(trained)
    first = learner.merge([increment])
    learner.remember([lesson, lesson])
    assert first.steps == trained.lcqs.steps + 1 and learner.merge([increment]) is first
    assert sum(map(len, learner.reservoir.values())) == 1


class Interrupted(Exception):
    pass


@pytest.mark.parametrize("stop", [("features", 0), ("projection", 40), ("dictionary", 3), ("ranker", 0)])
def test_an_interrupted_training_goes_on_to_the_same_model(stop, study, trained, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "_INTERVAL_S", 0.01 if stop[0] == "projection" else 0)
    steps = []

    def interrupt(stage, done, total):
        if (stage, done) == stop:
            raise Interrupted

    with pytest.raises(Interrupted):
        streamsal.train(study, tmp_path / "model", QUICK, workers=0, on_progress=interrupt)
    assert not (tmp_path / "model").exists()
    if stop[0] != "features":
        with pytest.raises(OutputError, match="unfinished training with other data or settings"):
            streamsal.train(study, tmp_path / "model", QUICK, workers=0, seed=1)
    model = streamsal.train(
        study, tmp_path / "model", QUICK, workers=0, on_progress=lambda *step: steps.append(step[:2])
    )
    assert model.version == trained.version
    assert (("projection", 1) in steps) == (stop[0] == "features")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_mistakes_are_refused_before_any_work(study, trained):
    with pytest.raises(OutputError, match="already exists"):
        streamsal.train(study, trained.name)
    with pytest.raises(ModelError, match="no such recipe"):
        streamsal.train(study, recipe="deep")
    with pytest.raises(ModelError, match="a baseline has nothing to learn"):
        streamsal.partial_fit("spectral-residual", study)
    with pytest.raises(ModelError, match="no such model file; the shipped models are default"):
        streamsal.load_model("defualt")


def test_damaged_and_newer_model_files_are_named(trained, tmp_path):
    content = Path(trained.name).read_bytes()
    for name, damaged in {"cut": content[: len(content) // 2], "empty": b"", "text": b"hello"}.items():
        (tmp_path / name).write_bytes(damaged)
        with pytest.raises(ModelError, match=f"{name}: not a streamsal model"):
            streamsal.load_model(tmp_path / name)
    arrays = dict(np.load(io.BytesIO(content)))
    about = json.loads(arrays["about"].tobytes()) | {"format_version": FORMAT_VERSION + 1}
    np.savez(tmp_path / "newer.npz", **arrays | {"about": np.frombuffer(json.dumps(about).encode(), np.uint8)})
    with pytest.raises(ModelError, match="upgrade streamsal"):
        streamsal.load_model(tmp_path / "newer.npz")
