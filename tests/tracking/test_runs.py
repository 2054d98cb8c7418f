import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import streamsal
from streamsal.errors import ModelError
from streamsal.model.file import SHIPPED_FOLDER
from streamsal.tracking.registry import log_model, parse_registration
from streamsal.tracking.run import TrackedRun
from streamsal.tracking.store import mlflow, open_client, tracking_uri
from tests.clips import scene, swaying, write_clip, write_dataset

CLASSIC, RANKER = SHIPPED_FOLDER / "classic.npz", SHIPPED_FOLDER / "ranker.npz"


def register(file, name):
    with TrackedRun("train", {}) as run:
        log_model(run, file, name)


@pytest.fixture
def dead_server(monkeypatch):
    """A port of our own that refuses connections, or after `listen()` takes them and never answers."""
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:hunter2@127.0.0.1:{server.getsockname()[1]}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
        yield server


@pytest.mark.parametrize(("error", "status"), [(ValueError, "FAILED"), (KeyboardInterrupt, "KILLED")])
def test_a_run_keeps_its_curves_and_tells_how_it_ended(error, status):
    with pytest.raises(error), TrackedRun("train", {"seed": 3}) as run:
        for step in range(3):
            run.log_metrics({"loss": 3 - step}, step)
        raise error
    stored, curve = open_client().get_run(run.run_id), open_client().get_metric_history(run.run_id, "loss")
    assert (stored.info.status, stored.data.params) == (status, {"seed": "3"})
    assert [(point.step, point.value) for point in curve] == [(0, 3), (1, 2), (2, 1)]


def test_with_the_server_down_the_results_come_with_one_warning(dead_server, tmp_path):
    study = write_dataset(tmp_path / "study", photos=2)
    command = [
        sys.executable,
        "-m",
        "streamsal",
        "evaluate",
        study,
        "--model",
        "signature",
        "--model",
        "pqft",
        "--json",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
    assert json.loads(done.stdout)["nss"] > 1
    assert len(done.stderr.splitlines()) == done.stderr.count("not recorded") == 1
    assert "hunter2" not in done.stderr
    assert list(tmp_path.iterdir()) == [study]


def test_a_server_that_never_answers_is_given_up(dead_server, caplog):
    dead_server.listen()
    with TrackedRun("train", {}) as run, TrackedRun("fold", {}, parent=run) as child:
        child.log_metrics({"loss": 1})
    assert (run.run_id, child.run_id, caplog.text.count("not recorded")) == (None, None, 1)


def test_a_deleted_experiment_is_named_as_the_cause(monkeypatch, caplog):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "thrown away")
    with TrackedRun("train", {}) as run:
        pass
    open_client().delete_experiment(open_client().get_run(run.run_id).info.experiment_id)
    with TrackedRun("train", {}):
        pass
    assert "deleted" in caplog.text


def test_an_alias_follows_the_newest_model_and_a_version_stays():
    register(CLASSIC, "gaze lab@best")
    assert streamsal.load_model("models:/gaze lab@best").version == streamsal.load_model(CLASSIC).version
    register(RANKER, "models:/gaze lab@best")
    assert streamsal.load_model("models:/gaze lab@best").version == streamsal.load_model(RANKER).version
    assert streamsal.load_model("models:/gaze lab/1").version == streamsal.load_model(CLASSIC).version
    for address in ("models:/gaze lab@absent", "models:/gaze lab/3", "models:/absent@best"):
        with pytest.raises(ModelError, match=f"{address}: the registry has no"):
            streamsal.load_model(address)


@pytest.mark.parametrize("text", ["", "a@", "a@latest", "a@v2", "a/b", "../a@b"])
def test_a_bad_name_is_refused(text):
    with pytest.raises(ModelError, match="NAME@ALIAS"):
        parse_registration(text)
    with pytest.raises(ModelError, match="NAME@ALIAS"):
        streamsal.load_model(f"models:/{text}")


def test_a_registry_that_is_down_is_reported_without_its_password(dead_server):
    with pytest.raises(ModelError, match="MLFLOW_TRACKING_URI") as raised:
        streamsal.load_model("models:/a@b")
    assert "hunter2" not in str(raised.value)


def test_pyfunc_predicts_from_a_registered_model_that_holds_no_pickle(tmp_path, monkeypatch):
    register(CLASSIC, "served@best")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    served = mlflow.pyfunc.load_model("models:/served@best", dst_path=str(tmp_path))
    assert {path.suffix for path in tmp_path.rglob("*")} <= {"", ".yaml", ".txt", ".streamsal"}
    clip = write_clip(tmp_path / "a.mp4", swaying(3))
    expected = np.stack([result.map for result in streamsal.predict(clip, "classic")])
    assert np.array_equal(served.predict([str(clip)])[0], expected)
    assert np.abs(served.predict(np.stack(swaying(3))) - expected).sum(axis=(1, 2)).max() < 0.3  # but for the codec
    assert served.predict(scene()).sum() == pytest.approx(1, abs=1e-4)
    with pytest.raises(streamsal.StreamsalError, match="uint8 RGB"):
        served.predict(np.zeros((4, 4)))


def test_a_kill_while_the_store_is_first_made_leaves_it_usable(tmp_path):
    command = [sys.executable, "-c", "from streamsal.tracking.store import *; experiment_id(open_client())"]
    environment = os.environ | {"STREAMSAL_HOME": str(tmp_path)}
    with subprocess.Popen(command, env=environment) as first:
        while first.poll() is None and not any(tmp_path.glob("*.db")):
            time.sleep(0.005)
        time.sleep(0.05)
        first.kill()
    assert first.returncode != 0 and not (tmp_path / "mlflow.db").exists()
    subprocess.run(command, env=environment, check=True)


def test_a_failed_registration_is_an_error_that_keeps_the_model(dead_server, tmp_path):
    study = write_dataset(tmp_path / "study", photos=2)
    with pytest.raises(ModelError, match="not registered as lab@best"):
        streamsal.train(study, tmp_path / "mine.npz", from_model="ranker", workers=0, register="lab@best")
    assert streamsal.load_model(tmp_path / "mine.npz").parent
