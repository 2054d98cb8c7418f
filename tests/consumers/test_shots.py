import cv2
import numpy as np
import pytest

from streamsal.consumers.shots import THUMBNAIL_SIZE, ShotFinder
from streamsal.consumers.survey import survey
from streamsal.video.frame import ArrayPicture, Frame


def footage(seed, frames=60, pan=0.3):
    ground = cv2.resize(np.random.default_rng(seed).uniform(40, 200, (8, 60)), (300, 36), interpolation=cv2.INTER_CUBIC)
    return [cv2.getRectSubPix(np.float32(ground), THUMBNAIL_SIZE, (32 + pan * i, 17.5)) for i in range(frames)]


def starts(pictures):
    finder = ShotFinder()
    for index, picture in enumerate(pictures):
        finder.add(index / 30, picture.clip(0, 255).astype(np.uint8))
    shots = finder.shots()
    assert [shot.stop for shot in shots] == [*(shot.first for shot in shots[1:]), len(pictures)]
    return [(shot.first, shot.transition) for shot in shots[1:]]


@pytest.mark.parametrize("seed", range(5))
def test_cuts_are_found_at_their_frames(seed):
    pictures = footage(seed) + footage(seed + 10, 6) + footage(seed + 20) + footage(seed + 30, 2)
    assert starts(pictures) == [(60, "cut"), (66, "cut"), (126, "cut")]


@pytest.mark.parametrize("pan", [0, 0.5, 3])
def test_a_pan_is_one_shot(pan):
    assert starts(footage(0, 70, pan)) == []


@pytest.mark.parametrize("flash", [[1.0], [1.0, 0.7, 0.3], [0.9] * 5, [1, 0, 0, 1, 0, 0, 1]])
@pytest.mark.parametrize("level", [0, 255])
def test_a_flash_is_no_cut(flash, level):
    pictures = footage(1, 90)
    for index, share in enumerate(flash, 40):
        pictures[index] = (1 - share) * pictures[index] + share * level
    assert starts(pictures) == []


def test_a_flash_does_not_hide_a_cut():
    assert [first for first, _ in starts([*footage(1), np.full((36, 64), 255), *footage(2)])] == [61]


@pytest.mark.parametrize("frames", [6, 20, 50])
@pytest.mark.parametrize("level", [0, 255])
def test_a_fade_starts_a_shot_where_nothing_shows(frames, level):
    shown = np.minimum(np.abs(np.arange(160) - 79.5) / frames, 1)
    pictures = [
        s * picture + (1 - s) * level for s, picture in zip(shown, footage(1, 80) + footage(2, 80), strict=True)
    ]
    ((first, transition),) = starts(pictures)
    assert transition == "fade"
    assert shown[first] <= 0.1


def test_fading_in_and_out_at_the_ends_adds_no_shot():
    shown = np.clip(np.minimum(np.arange(120) - 10, 110 - np.arange(120)) / 20, 0, 1)
    assert starts([s * picture for s, picture in zip(shown, footage(1, 120), strict=True)]) == []


@pytest.mark.parametrize("frames", [12, 30, 50])
def test_a_dissolve_starts_one_shot(frames):
    shown = np.clip((np.arange(140) - 70) / frames + 0.5, 0, 1)
    pictures = [
        (1 - s) * a + s * b for s, a, b in zip(shown, footage(1, 140, 0.05), footage(2, 140, 0.05), strict=True)
    ]
    ((first, transition),) = starts(pictures)
    assert transition == "dissolve"
    assert abs(first - 70) <= 6


def test_a_new_slide_is_a_cut_but_a_new_line_is_not():
    left, longer, right = np.full((3, 36, 64), 245)
    left[6:18:3, 4:26] = longer[6:21:3, 4:26] = right[12:27:3, 38:60] = 120
    assert starts([left] * 30 + [longer] * 30 + [right] * 30) == [(60, "cut")]


def test_a_survey_that_skips_frames_carries_nothing_across_a_cut():
    def new_predictor():
        seen = []
        return lambda frame: seen.append(frame.index) or np.float32([[1, seen[0]]])

    pictures = [np.dstack([picture.clip(0, 255).astype(np.uint8)] * 3) for picture in footage(1, 32) + footage(2, 20)]
    seen = survey((Frame(i, i / 30, ArrayPicture(rgb)) for i, rgb in enumerate(pictures)), new_predictor, 0.5)
    assert seen.span_firsts.tolist() == [0, 15, 30, 32, 47]
    assert seen.maps[:, 0, 1] / seen.maps[:, 0, 0] == pytest.approx([0, 0, 0, 32, 32])


@pytest.mark.parametrize("flash", [[1.0], [0.8], [0.9] * 3, [0.5, 1, 0.5]])
@pytest.mark.parametrize("seed", range(3))
def test_a_flash_in_fast_motion_is_no_cut(flash, seed):
    pictures = footage(seed, 90, pan=1)
    for index, share in enumerate(flash, 40):
        pictures[index] = (1 - share) * pictures[index] + share * 255
    assert starts(pictures) == []


@pytest.mark.parametrize("frames_each", [1, 30])
def test_slides_with_one_layout_are_told_apart(frames_each):
    finder, slides = ShotFinder(), np.full((3, 36, 64), 245, np.uint8)
    slides[:, 6:18:3, 4:30] -= np.uint8(200) * (np.random.default_rng(0).random((3, 4, 26)) < 0.5)
    for index, slide in enumerate(slides.repeat(frames_each, axis=0)):
        finder.add(index / frames_each, slide)
    assert [shot.first for shot in finder.shots()] == [0, frames_each, 2 * frames_each]


@pytest.mark.parametrize("repeats", [2, 3, 4])
def test_frames_that_are_repeated_to_fill_a_rate_make_no_cuts(repeats):
    pictures = footage(1, 30) + footage(2, 30, pan=4)
    assert starts([picture for picture in pictures for _ in range(repeats)]) == [(30 * repeats, "cut")]


def test_a_time_lapse_is_one_shot():
    finder = ShotFinder()
    for second, picture in enumerate(footage(1, 20, pan=5)):
        finder.add(second, picture.clip(0, 255).astype(np.uint8))
    assert len(finder.shots()) == 1
