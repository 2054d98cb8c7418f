"""What every model promises, learnt or not."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import streamsal
from streamsal.model.base import with_maps
from streamsal.model.baselines import BASELINES
from streamsal.model.file import SHIPPED_FOLDER
from streamsal.video.frame import ArrayPicture, Frame
from tests.clips import TARGET, peak, scene, swaying, write_clip

SHIPPED = sorted(path.stem for path in SHIPPED_FOLDER.glob("*.npz"))


@pytest.fixture(scope="module", params=[*BASELINES, *SHIPPED])
def model(request):
    return streamsal.load_model(request.param)


def clip(pictures, fps=10):
    return [Frame(index, index / fps, ArrayPicture(rgb)) for index, rgb in enumerate(pictures)]


def photo(rgb):
    return Frame(0, 0.0, ArrayPicture(rgb), is_photo=True)


def maps(model, frames):
    return [density for _, density in with_maps(model, frames)]


@pytest.mark.parametrize("size", [(320, 180), (90, 160), (101, 100), (640, 64), (3, 2), (1, 500)])
def test_a_map_is_a_density_of_the_pictures_shape(model, size):
    pictures = np.random.default_rng(0).integers(0, 256, (2, size[1], size[0], 3), np.uint8)
    pictures.flags.writeable = False
    for density in maps(model, clip(pictures)) + maps(model, [photo(pictures[0])]):
        assert density.dtype == np.float32
        assert density.min() >= 0
        assert density.sum() == pytest.approx(1, abs=1e-4)
        assert density.shape[1] / density.shape[0] == pytest.approx(max(size[0] / size[1], 1 / 16), rel=0.1)


@pytest.mark.parametrize("colour", [(0, 0, 0), (128, 128, 128), (255, 255, 255), (20, 90, 200)])
def test_a_blank_picture_has_no_hot_spot(model, colour):
    blank = np.full((180, 320, 3), colour, np.uint8)
    for density in maps(model, clip([blank] * 2)) + maps(model, [photo(blank)]):
        assert density.max() / density.mean() < 3  # a learnt model leans to the centre


def test_a_lone_disc_stands_out(model):
    pictures = [np.where(rgb[..., :1] > 150, np.uint8([255, 230, 0]), rgb // 2) for rgb in swaying(3, 10)]
    for density in maps(model, clip(pictures))[-1:] + maps(model, [photo(pictures[0])]):
        assert peak(density) == pytest.approx(TARGET, abs=0.1)


def test_it_travels_to_a_worker_unchanged(model):
    frames, copy = clip(swaying(3, 10)), pickle.loads(pickle.dumps(model))
    assert (copy.name, copy.version) == (model.name, model.version)
    assert np.array_equal(maps(copy, frames), maps(model, frames))


def test_a_map_depends_on_nothing_but_its_own_sources_past(model):
    frames, own, other = clip(swaying(4, 10)), model.predictor(), model.predictor()
    found = []
    for frame, elsewhere in zip(frames[:3], clip(swaying(3, 10, at=(0.7, 0.6))), strict=True):
        other(elsewhere)
        density = own(frame)
        found.append(density.copy())
        density[:] = 0  # it is the caller's
    assert np.array_equal(found, maps(model, frames)[:3])


@pytest.mark.parametrize("fps", [1.2, 4])
def test_warming_up_gives_the_maps_of_a_run_from_the_start(model, fps):
    frames = clip(swaying(round((model.warm_up_s + 2) * fps), fps), fps)
    late = [frame for frame in frames if frame.time_s >= frames[-1].time_s - model.warm_up_s]
    whole = maps(model, frames)[-1]
    assert np.abs(maps(model, late)[-1] - whole).max() < 0.005 * whole.max()


def test_a_source_may_stall_restart_and_change_its_size(model):
    predictor = model.predictor()
    for time_s, size in [(0, (320, 180)), (0, (320, 180)), (0.1, (120, 160)), (900, (120, 160)), (0, (120, 160))]:
        assert predictor(Frame(0, time_s, ArrayPicture(scene(size)))).sum() == pytest.approx(1, abs=1e-4)


def test_predicting_leaves_the_callers_blas_threads_as_they_were(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", swaying(8))
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as pool:
        before = {each["filepath"]: each["num_threads"] for each in threadpool_info()}
        list(pool.map(lambda _: list(streamsal.predict(clip, "classic")), range(3)))
        assert before.items() <= {each["filepath"]: each["num_threads"] for each in threadpool_info()}.items()
