"""What version 0.1.0 stored must open in every later one. The files under v1/ are its own, and are never remade."""

import shutil
from pathlib import Path

import numpy as np

import streamsal
from streamsal.cluster.jobs.ledger import Ledger
from streamsal.training.checkpoint import Checkpoint
from streamsal.training.encoder_fit import ProjectionFit
from streamsal.video.frame import ArrayPicture, Frame
from tests.clips import swaying

STORED = Path(__file__).with_name("v1")
TRAINING_KEY = "fab9990059b0955bef060a69fd203d469b56641ea168650de56dde221ac0dee8"


def test_a_model_keeps_its_version_and_its_maps():
    model, expected = streamsal.load_model(STORED / "model.npz"), np.load(STORED / "model-maps.npy")
    assert model.version == "68f2daff3edf"  # by which a job's folder knows it
    predict = model.predictor()
    maps = np.stack([predict(Frame(index, index / 30, ArrayPicture(rgb))) for index, rgb in enumerate(swaying(12))])
    assert np.abs(maps[::5] - expected).max() < 0.03 * expected.max()


def test_a_jobs_maps_are_read_and_it_knows_what_is_done(tmp_path):
    results = list(streamsal.read(STORED / "job"))
    assert [(each.source, each.frame, round(30 * each.time_s)) for each in results] == [
        ("/videos/clip.mp4", index, index) for index in range(3)
    ]
    assert results[0].model_version == "72287440b39b"
    assert np.allclose([each.map for each in results[::2]], np.load(STORED / "job-maps.npy"), rtol=1e-3, atol=1e-7)
    ledger = Ledger(str(shutil.copytree(STORED / "job", tmp_path / "job")), lambda: None)
    assert ledger.status("/videos/clip.mp4")[1:] == ("complete", 3, None)


def test_a_trainings_checkpoint_holds_a_projection_to_go_on_from():
    stage, done, arrays = Checkpoint(STORED / "unfinished", TRAINING_KEY).load()
    assert (stage, done) == ("projection", 4)
    weights = ProjectionFit(arrays).projection().weights
    finished = streamsal.load_model(STORED / "model.npz").encoder.projection.weights
    assert {name: each.shape for name, each in weights.items()} == {name: each.shape for name, each in finished.items()}
