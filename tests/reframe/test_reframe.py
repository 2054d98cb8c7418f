import csv

import cv2
import numpy as np
import pytest

import streamsal
from streamsal import StreamsalError
from streamsal.video.reader import read_frames
from tests.clips import scene, swaying, write_clip
from tests.red_model import RedModel

HEADER = "frame,x,y,width,height\n"


def pictures_of(path):
    return [frame.picture.rgb(*frame.picture.size).astype(int) for frame in read_frames(str(path))]


def busy(seed, at, size=(320, 180)):
    """A scene with enough contrast for a cut to show."""
    picture = scene(size, at, seed)
    grey = picture[..., 0] == picture[..., 1]
    picture[grey] = np.clip((picture[grey].astype(int) - 120) * 4 + 130, 40, 255)
    return picture


def reframe(clip, aspect=None, **options):
    return streamsal.reframe(clip, aspect, model=RedModel(), **options)[0].path.crops


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", [busy(0, (0.25, 0.3))] * 11)


def test_the_path_follows_a_cut_ignores_a_flash_and_makes_no_video(tmp_path):
    pictures = [busy(0, (0.2, 0.5))] * 31 + [busy(1, (0.8, 0.5))] * 29
    pictures[10] = np.full_like(pictures[0], 255)
    reframe(write_clip(tmp_path / "clip.mp4", pictures), path=tmp_path / "path.csv")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clip.mp4", "path.csv"]
    with (tmp_path / "path.csv").open() as file:
        header, *rows = csv.reader(file)
    assert header == ["frame", "time_s", "x", "y", "width", "height"]
    frame, time_s, x, _, width, _ = np.array(rows, float).T
    assert time_s == pytest.approx(frame / 30, abs=1e-5)
    assert (np.flatnonzero(np.diff(x)) + 1).tolist() == [31]
    assert (x + width / 2)[[0, -1]] == pytest.approx([64, 256], abs=8)


@pytest.mark.parametrize(
    ("aspect", "size"),
    [("9:16", (102, 180)), ("1x1", (180, 180)), (0.8, (144, 180)), ("2,39 : 1", (320, 134)), ("16/9", (320, 180))],
)
def test_the_video_is_the_path_cut_from_the_source(clip, tmp_path, aspect, size):
    x, y, width, height = reframe(clip, aspect, out=tmp_path / "out.mp4")[0]
    assert (width, height) == size
    assert x < 80 < x + width
    assert y < 54 < y + height
    assert np.abs(pictures_of(tmp_path / "out.mp4")[5] - pictures_of(clip)[5][y : y + height, x : x + width]).mean() < 2


@pytest.mark.parametrize("aspect", ["tall", "9:0", "0:1", "-9:16", "1:100", "", float("nan")])
def test_a_bad_aspect_is_named(clip, aspect):
    with pytest.raises(StreamsalError, match="the aspect is"):
        reframe(clip, aspect)


@pytest.mark.parametrize("clean_frames", [0, 30])
@pytest.mark.parametrize("bars", [(0, 24), (40, 0), (40, 24)])
def test_bars_are_left_out_through_a_fade_and_subtitles(tmp_path, bars, clean_frames):
    inner = busy(0, (0.1, 0.5), (320 - 2 * bars[0], 180 - 2 * bars[1]))
    boxed = np.pad(inner, ((bars[1],) * 2, (bars[0],) * 2, (0, 0)))
    titled = cv2.putText(boxed.copy(), "Some words", (110, 174), 0, 0.5, (255, 255, 255))
    pictures = [(boxed * (i / 20)).astype(np.uint8) for i in range(20)] + [boxed] * clean_frames + [titled] * 90
    x, y, width, height = reframe(write_clip(tmp_path / "clip.mp4", pictures), path=tmp_path / "path.csv").T
    assert x.min() >= bars[0]
    assert y.min() >= bars[1]
    assert (y + height).max() <= 180 - bars[1]
    assert height.min() >= 180 - 2 * bars[1] - 6
    assert np.abs(width / height - 9 / 16).max() < 0.01


def test_an_edited_path_is_rendered_to_the_pixel(tmp_path):
    noise = np.repeat(np.random.default_rng(0).integers(40, 220, (90, 160, 1), np.uint8), 3, axis=2)
    clip = write_clip(tmp_path / "clip.mp4", [noise] * 11)
    (tmp_path / "path.csv").write_text("My edit\n\nFrame;X;Y;Width;Height\n10;30;10;40;60\n0;0;0;40;60\n")
    reframe(clip, from_path=tmp_path / "path.csv", out=tmp_path / "out.mp4", crf=5)
    for index, (cut, whole) in enumerate(zip(pictures_of(tmp_path / "out.mp4"), pictures_of(clip), strict=True)):
        assert np.abs(cut - whole[index : index + 60, 3 * index : 3 * index + 40]).mean() < 3


def test_a_smaller_crop_zooms_in(clip, tmp_path):
    (tmp_path / "path.csv").write_text(HEADER + "0,0,0,180,180\n7,65,39,30,30\n10,65,39,30,30\n")
    reframe(clip, from_path=tmp_path / "path.csv", out=tmp_path / "out.mp4")
    last = pictures_of(tmp_path / "out.mp4")[-1]
    assert last.shape == (180, 180, 3)
    assert last[50:130, 50:130].mean(axis=(0, 1)) == pytest.approx((230, 30, 30), abs=6)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0,0,0,90,160\n10,231,0,90,160", "row 3: x is '231', so the crop leaves"),
        ("0,0,0,90,160\n5,0,0,90,160", "the path ends there"),
        ("0,0,0,90,160\n11,0,0,90,160", "has frames 0 to 10"),
        ("1,0,0,90,160\n10,0,0,90,160", "must start at frame 0"),
        ("0,0,0,90,160\n0,0,0,90,160\n10,0,0,90,160", "an earlier row"),
        ("0,0,0,90,160\n5,0,0,160,160\n10,0,0,90,160", "not the shape of the others"),
        ("0,0,0,160,160\n10,0,0,160,160", "not the aspect asked for"),
    ],
)
def test_a_bad_path_is_named(clip, tmp_path, rows, cause):
    (tmp_path / "path.csv").write_text(HEADER + rows)
    with pytest.raises(StreamsalError, match=cause):
        reframe(clip, "9:16", from_path=tmp_path / "path.csv", out=tmp_path / "out.mp4")
    assert not (tmp_path / "out.mp4").exists()


def test_the_preview_dims_what_is_cropped_away(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", swaying(3))
    x, _, width, _ = reframe(clip, preview=tmp_path / "preview.mp4")[0]
    shown, whole = pictures_of(tmp_path / "preview.mp4")[0], pictures_of(clip)[0]
    assert np.abs(shown - whole)[6:-6, x + 6 : x + width - 6].mean() < 3
    assert shown[:, x + width + 6 :].mean() < 0.5 * whole[:, x + width + 6 :].mean()


def test_a_single_row_holds_one_crop(clip, tmp_path):
    (tmp_path / "path.csv").write_text(HEADER + "0,10,0,90,160\n")
    assert reframe(clip, from_path=tmp_path / "path.csv", out=tmp_path / "out.mp4").tolist() == [[10, 0, 90, 160]] * 11
