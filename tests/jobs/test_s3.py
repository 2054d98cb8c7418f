"""Inputs, outputs and checkpoints on a real S3 server: SeaweedFS, on loopback."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest
from pyarrow.fs import FileSelector, S3FileSystem
from typer.testing import CliRunner

import streamsal
from streamsal import storage
from streamsal.cli.main import app
from streamsal.cluster.jobs import job, lock
from streamsal.cluster.jobs.folder import open_folder
from streamsal.cluster.jobs.layout import overlay_of
from streamsal.s3 import _Ranges
from streamsal.training import checkpoint
from streamsal.video.reader import read_frames
from streamsal.video.spans import read_span, scan
from tests.clips import write_clip, write_dataset
from tests.footage import sound_of
from tests.jobs.checks import assert_same_as_predict, wait_for, write_long, write_shorts
from tests.jobs.models import Trailing
from tests.training.recipes import QUICK

KEY, SECRET = "dummy-key-id", "dummy-secret-key"
PORTS = [f"{server}.port{kind}" for server in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


@pytest.fixture(scope="module", autouse=True)
def s3(program, tmp_path_factory):
    """The server, with the bucket `archive`, and a client of the test's own."""
    weed, folder = program("weed"), tmp_path_factory.mktemp("s3")
    identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    with ExitStack() as stack:
        ports = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in PORTS}
    options = {
        **ports,
        **{"ip": "127.0.0.1", "dir": ".", "s3.config": "s3.json", "s3.port.iceberg": 0, "master.telemetry": "false"},
        **{"master.peers": "none", "master.volumeSizeLimitMB": 64, "volume.max": 32, "volume.minFreeSpace": "100MiB"},
        **{"filer.localSocket": "filer.sock", "s3.localSocket": "s3.sock"},
    }
    command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    own = {"HOME": str(folder), "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}  # a second volume would take 15 s
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    with (
        pytest.MonkeyPatch.context() as patch,
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=own, stdout=log, stderr=log) as server,
    ):
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        settings = {"ENDPOINT_URL": endpoint, "REGION": "us-east-1", "EC2_METADATA_DISABLED": "true"}
        for name, value in {**settings, "ACCESS_KEY_ID": KEY, "SECRET_ACCESS_KEY": SECRET}.items():
            patch.setenv(f"AWS_{name}", value)
        patch.setattr(job, "_REPAYS_RAY_S", 1e9)
        client = S3FileSystem(endpoint_override=endpoint, region="us-east-1", allow_bucket_creation=True)

        def takes_objects():
            assert server.poll() is None, (folder / "log").read_text()
            with suppress(OSError):
                socket.create_connection(("127.0.0.1", ports["s3.port"])).close()
                client.create_dir("archive")
                with client.open_output_stream("archive/ready") as file:
                    return file.write(bytes(10_000))

        try:
            wait_for(takes_objects)
            yield client
        finally:
            server.kill()


def upload(path, key):
    storage.write_bytes(f"s3://archive/{key}", Path(path).read_bytes())
    return f"s3://archive/{key}"


def test_a_job_from_s3_to_s3_splits_resumes_and_keeps_keys_out(s3, tmp_path):
    local, out = write_long(tmp_path / "a.mp4", 12, sound=True), "s3://archive/out"
    video = upload(local, "in/long one+%.mp4")
    clips = [upload(clip, f"in/short/{clip.name}") for clip in write_shorts(tmp_path, 2)]
    first = streamsal.run("s3://archive/in/", out, Trailing(), workers=2, overlay=True)
    assert not first.problems and len(storage.list_folder(f"{out}/frames")[0]) >= 3
    assert_same_as_predict(out, [video, *clips])
    (tmp_path / "overlay.mp4").write_bytes(storage.read_bytes(overlay_of(out, video)))
    assert len(list(read_frames(str(tmp_path / "overlay.mp4")))) == 120
    assert len(sound_of(tmp_path / "overlay.mp4")[0]) == len(sound_of(local)[0])

    upload(write_shorts(tmp_path, 1, frames=4)[0], "in/short/0.mp4")
    assert streamsal.run("s3://archive/in", out, Trailing(), overlay=True).new_frames == 4
    assert_same_as_predict(out, [video, *clips])

    objects = [each.path for each in s3.get_file_info(FileSelector("archive/out", recursive=True)) if each.is_file]
    assert not [key for key in objects if "/.work/" in key]
    written = [storage.read_bytes(f"s3://{key}") for key in objects]
    written += [path.read_bytes() for path in Path(os.environ["STREAMSAL_HOME"]).rglob("*") if path.is_file()]
    assert not any(word.encode() in data for data in written for word in (KEY, SECRET))


def test_a_training_goes_on_from_its_checkpoint_and_its_model_loads(tmp_path, monkeypatch):
    study, out, stages = write_dataset(tmp_path / "study", photos=4), "s3://archive/model", []
    monkeypatch.setattr(checkpoint, "_INTERVAL_S", 0)

    def interrupt(stage, done, total):
        if stage == "ranker":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        streamsal.train(study, out, QUICK, workers=0, on_progress=interrupt)
    assert storage.list_folder(f"{out}.training")[0] and not storage.exists(out)
    model = streamsal.train(study, out, QUICK, workers=0, on_progress=lambda stage, *_: stages.append(stage))
    assert "projection" not in stages and not storage.list_folder(f"{out}.training")[0]
    assert streamsal.load_model(out).version == model.version


def test_a_span_fetches_its_own_ranges_and_not_the_file(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 255, (100, 240, 320, 3), np.uint8)
    local = write_clip(tmp_path / "a.mp4", noise, options={"g": "5", "qp": "0", "preset": "ultrafast"})
    source, span = upload(local, "large.mp4"), scan(str(local)).split(range(100), 10, 0)[5]
    fetched, take = [], _Ranges._take
    monkeypatch.setattr(_Ranges, "_take", lambda *given: fetched.append(take(*given)) or fetched[-1])
    assert [frame.index for frame in read_span(source, span)][-1] == span.frames[-1]
    assert sum(map(len, fetched)) < 0.5 * local.stat().st_size


def test_a_second_job_is_refused_until_a_killed_one_s_lease_lapses(monkeypatch):
    out = "s3://archive/locked"
    refused = pytest.raises(streamsal.StreamsalError, match="another job")
    with open_folder(out, Trailing(), False), refused, open_folder(out, Trailing(), False):
        pass
    storage.write_bytes(f"{out}/.work/leases/killed", b"")

    def is_free():
        with suppress(streamsal.StreamsalError), lock.locked(out):
            return True

    assert not is_free()
    monkeypatch.setattr(lock, "LEASE_S", 0.5)
    wait_for(is_free)


@pytest.mark.parametrize(
    "source, out, cause",
    [
        ("s3://archive/none.mp4", None, "s3://archive/none.mp4: No such file"),
        (None, "s3://archive/ready", "s3://archive/ready: is a file"),
        (f"s3://{KEY}:{SECRET}@archive/a.mp4", None, "AWS_SECRET_ACCESS_KEY"),
    ],
)
def test_mistakes_are_named_without_keys(tmp_path, source, out, cause):
    source, out = source or str(write_shorts(tmp_path, 1)[0]), out or str(tmp_path / "out")
    result = CliRunner().invoke(app, ["run", source, "--out", out, "--model", "spectral-residual"])
    assert isinstance(result.exception, SystemExit | streamsal.StreamsalError) and result.exit_code == 1
    assert cause in f"{result.output}{result.exception}" and SECRET not in f"{result.output}{result.exception}"


def test_a_wrong_key_is_named_as_the_cause_and_not_shown(tmp_path, monkeypatch):
    source = upload(write_shorts(tmp_path, 1)[0], "private.mp4")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")  # for the worker, which is a new process
    (problem,) = streamsal.run(source, tmp_path / "out", Trailing()).problems
    assert "ACCESS_DENIED" in problem.error and "wrong-secret" not in problem.error and KEY not in problem.error
