import os

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import streamsal
from streamsal.consumers.store import decode_map, encode_map, parts, write_part
from streamsal.result import Result


def smooth_map(rng, shape=(36, 64), blur=2.0):
    """Hills of many heights over a ground up to 1e5 times lower."""
    spots, count = np.zeros(shape, np.float32), rng.integers(1, 30)
    spots.flat[rng.integers(0, spots.size, count)] = rng.lognormal(0, 1.5, count)
    hills = cv2.GaussianBlur(spots, (0, 0), blur)
    density = hills + hills.max() * np.float32(10 ** rng.uniform(-5, 0))
    return density / density.sum()


@pytest.mark.parametrize("shape", [(36, 64), (72, 96), (4, 61), (57, 33)])
@pytest.mark.parametrize("blur", [0.2, 1.5, 5])
def test_maps_come_back_positive_and_within_half_a_percent(shape, blur):
    rng = np.random.default_rng(0)
    noise = rng.random(shape, np.float32)
    flat, spike = np.full(shape, 1 / noise.size, np.float32), (noise == noise.max()).astype(np.float32)
    for density in [flat, spike, noise / noise.sum(), *(smooth_map(rng, shape, blur) for _ in range(30))]:
        density.flags.writeable = False
        back = decode_map(encode_map(density))
        assert back.dtype == np.float32 and back.min() > 0 and back.sum() == pytest.approx(1, abs=1e-5)
        assert np.abs(back - density).max() <= 0.005 * density.max()


@pytest.mark.parametrize("shape", [(36, 64), (72, 96)])
def test_a_frame_takes_under_2_kb(tmp_path, shape):
    rng = np.random.default_rng(1)
    with write_part(tmp_path / "a.parquet") as part:
        for index in range(20):
            part.add(Result(f"/photos/{index}.jpg", 0, 0.0, smooth_map(rng, shape, 1.5)))
    assert (tmp_path / "a.parquet").stat().st_size < 20 * 2000


def test_results_are_ordered_across_parts_and_recordings(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "_ROWS_PER_GROUP", 3)
    density, odd = smooth_map(np.random.default_rng(2)), os.fsdecode(b"b\xff")
    layout = {"1": [(odd, "y", 0), ("a", "x", 4)], "2": [(odd, "x", 8), ("a", "x", 0)]}
    for name, stretches in layout.items():
        with write_part(tmp_path / f"frames/{name}.parquet", {"recording": pa.string()}) as part:
            for source, recording, first in stretches:
                for frame in range(first, first + 4):
                    part.add(Result(source, frame, frame / 10, density), recording=recording)
    rows = [(result.source, result.recording, result.frame) for result in streamsal.read(tmp_path)]
    assert len(rows) == 16 and rows == sorted(rows)
    assert [result.frame for result in streamsal.read(tmp_path, odd)] == [8, 9, 10, 11, 0, 1, 2, 3]
    assert set(pq.read_table(tmp_path / "frames")["source"].to_pylist()) == {"a", "b\\xff"}


def test_a_newer_format_and_a_wrong_folder_are_refused(tmp_path):
    with pytest.raises(streamsal.StreamsalError, match="no frames folder"):
        streamsal.read(tmp_path)
    with write_part(tmp_path / "frames/a.parquet") as part:
        part.notes["format"] = parts.FORMAT_VERSION + 1
    with pytest.raises(streamsal.StreamsalError, match="newer streamsal"):
        streamsal.read(tmp_path)


def test_one_source_is_read_by_any_spelling_of_its_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with write_part(tmp_path / "frames" / "a.parquet") as part:
        part.add(streamsal.Result(str(tmp_path / "a.mp4"), 0, 0.0, np.full((4, 4), 1 / 16, np.float32)))
    assert [len(list(streamsal.read(tmp_path, name))) for name in ("a.mp4", tmp_path / "a.mp4")] == [1, 1]
    with pytest.raises(streamsal.StreamsalError, match="has no maps of b"):
        streamsal.read(tmp_path, "b.mp4")
