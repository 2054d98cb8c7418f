"""What reframe, report and encode have in common."""

import subprocess
import sys

import av
import numpy as np
import pytest

import streamsal
from streamsal import StreamsalError
from streamsal.consumers.store import write_part
from streamsal.video.reader import read_frames
from tests.clips import swaying, write_clip
from tests.red_model import RedModel

SUFFIXES = {"reframe": ".mp4", "encode": ".mp4", "report": ".html"}
every_job = pytest.mark.parametrize("job", SUFFIXES)
video_jobs = pytest.mark.parametrize("job", ["reframe", "encode"])


def run(job, video, **options):
    return getattr(streamsal, job)(video, **({} if "maps" in options else {"model": RedModel()}), **options)


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "clip.mp4", swaying(12, size=(160, 90)), sound=True)


def stored(out, clip, keep=slice(None)):
    with write_part(out / "frames" / "part.parquet") as part:
        for result in list(streamsal.predict(clip, RedModel()))[keep]:
            part.add(result)
    return out


@every_job
def test_the_command_writes_to_the_current_folder(job, clip, tmp_path):
    command = [sys.executable, "-m", "streamsal", job, clip, "--model", "spectral-residual"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert printed.strip() == {"reframe": "clip.9x16.mp4", "encode": "clip.encoded.mp4"}.get(job, "clip.report.html")
    assert (tmp_path / printed.strip()).stat().st_size > 1000


@video_jobs
def test_timing_and_sound_are_kept(job, tmp_path):
    times_s = [0, 0.04, 0.2, 0.21, 0.5, 0.9, 0.93]
    clip = write_clip(tmp_path / "uneven.mp4", swaying(7), times_s=times_s, sound=True)
    run(job, clip, out=tmp_path / "out.mp4")
    assert [frame.time_s for frame in read_frames(str(tmp_path / "out.mp4"))] == pytest.approx(times_s, abs=1e-4)
    with av.open(clip) as before, av.open(tmp_path / "out.mp4") as after:
        assert [bytes(p) for p in after.demux(audio=0)] == [bytes(p) for p in before.demux(audio=0)]


@video_jobs
def test_ten_bits_are_kept(job, tmp_path):
    run(job, write_clip(tmp_path / "deep.mkv", swaying(4), pix_fmt="yuv420p10le"), out=tmp_path / "out.mp4")
    with av.open(tmp_path / "out.mp4") as container:
        assert next(container.decode(video=0)).format.name == "yuv420p10le"


@every_job
def test_nothing_is_replaced_unasked(job, clip, tmp_path):
    out = tmp_path / f"out{SUFFIXES[job]}"
    out.write_text("mine")
    with pytest.raises(StreamsalError, match="exists already"):
        run(job, clip, out=out)
    assert out.read_text() == "mine"
    run(job, clip, out=out, overwrite=True)
    assert out.stat().st_size > 1000


@every_job
def test_an_input_is_never_replaced(job, clip, tmp_path):
    before, alias = clip.read_bytes(), tmp_path / f"alias{SUFFIXES[job]}"
    alias.symlink_to(clip)
    with pytest.raises(StreamsalError, match="is an input"):
        run(job, clip, out=alias, overwrite=True)
    assert clip.read_bytes() == before


@every_job
def test_a_folder_keeps_its_layout_and_outlives_a_bad_file(job, tmp_path):
    (tmp_path / "in" / "day").mkdir(parents=True)
    for name in ("b.mp4", "b.mkv", "day/c.mp4"):
        write_clip(tmp_path / "in" / name, swaying(3, size=(160, 90)))
    (tmp_path / "in" / "a.mp4").write_text("not a video")
    with pytest.raises(StreamsalError, match=r"1 of 4 files failed.*a\.mp4"):
        run(job, tmp_path / "in", out=tmp_path / "out")
    made = {path.relative_to(tmp_path / "out").as_posix() for path in (tmp_path / "out").rglob(f"*{SUFFIXES[job]}")}
    assert made == {name + SUFFIXES[job] for name in ("b.mp4", "b.mkv", "day/c")}


def test_a_runs_maps_give_the_models_result(clip, tmp_path):
    maps = stored(tmp_path / "run", clip)
    (fresh,), (reused,) = (
        run("reframe", clip, path=tmp_path / "a.csv"),
        run("reframe", clip, path=tmp_path / "b.csv", maps=maps),
    )
    assert np.abs(fresh.path.crops - reused.path.crops).max() <= 1
    assert fresh.path.crops[0, 0] < 30  # on the disc, far from the centre


@every_job
def test_a_run_that_does_not_fit_is_refused(job, clip, tmp_path):
    out = tmp_path / f"out{SUFFIXES[job]}"
    with pytest.raises(StreamsalError, match="unfinished"):
        run(job, clip, out=out, maps=stored(tmp_path / "short", clip, slice(-1)))
    whole = stored(tmp_path / "run", clip)
    with pytest.raises(StreamsalError, match="has no maps of"):
        run(job, write_clip(tmp_path / "other.mp4", swaying(3)), out=out, maps=whole)
    with pytest.raises(StreamsalError, match="has changed"):
        run(job, write_clip(clip, swaying(9)), out=out, maps=whole)
    assert not out.exists()


def test_a_new_edit_of_the_same_length_is_not_given_the_old_maps(clip, tmp_path):
    streamsal.run(clip, tmp_path / "run", model="spectral-residual")
    run("reframe", clip, path=tmp_path / "a.csv", maps=tmp_path / "run")
    write_clip(clip, swaying(12, size=(160, 90), at=(0.8, 0.5)))
    with pytest.raises(StreamsalError, match="has changed"):
        run("reframe", clip, path=tmp_path / "b.csv", maps=tmp_path / "run")


@every_job
def test_a_damaged_video_leaves_no_output(job, tmp_path):
    clip = write_clip(tmp_path / "clip.mkv", swaying(40))
    clip.write_bytes(clip.read_bytes()[: -clip.stat().st_size // 5])
    with pytest.raises(StreamsalError, match="damaged"):
        run(job, clip, out=tmp_path / f"out{SUFFIXES[job]}")
    assert list(tmp_path.iterdir()) == [clip]


@video_jobs
def test_interlaced_video_comes_out_without_combing(job, tmp_path):
    bar = np.where(np.arange(160)[:, None] < 12, 230, 60).astype(np.uint8) * np.ones((96, 1, 3), np.uint8)
    fields = [np.roll(bar, 60 + 4 * index, axis=1) for index in range(12)]
    woven = [np.where(np.arange(96)[:, None, None] % 2, *pair) for pair in zip(fields[::2], fields[1::2], strict=True)]
    clip = write_clip(tmp_path / "clip.ts", woven, options={"flags": "+ildct", "crf": "5"})
    run(job, clip, out=tmp_path / "out.mp4", crf=5)
    before, after = (
        [
            np.abs(np.diff(frame.picture.luma(*frame.picture.size).astype(int), 2, axis=0)).sum()
            for frame in read_frames(str(path))
        ]
        for path in (clip, tmp_path / "out.mp4")
    )
    assert len(after) == len(before) and sum(after) < 0.2 * sum(before)


@every_job
def test_a_folder_resumes_and_never_takes_its_own_outputs(job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "a.mp4", swaying(3, size=(160, 90)))
    run(job, ".")
    (first,) = tmp_path.glob(f"*/*{SUFFIXES[job]}")
    first.write_text("done before")
    write_clip(tmp_path / "b.mp4", swaying(3, size=(160, 90)))
    with pytest.raises(StreamsalError, match="--resume or --overwrite"):
        run(job, ".")
    assert len(run(job, ".", resume=True)) == 1
    assert first.read_text() == "done before"
    assert sorted(path.stem for path in first.parent.rglob(f"*{SUFFIXES[job]}")) == ["a", "b"]


def test_a_job_resumes_with_its_outputs_inside_its_inputs_folder(clip, tmp_path):
    run("encode", tmp_path, out=tmp_path / "small")
    write_clip(tmp_path / "new.mp4", swaying(3))
    assert run("encode", tmp_path, out=tmp_path / "small", resume=True) == [tmp_path / "small" / "new.mp4"]
