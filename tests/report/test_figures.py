import csv
import json
import shutil

import cv2
import numpy as np
import pytest

import streamsal
from streamsal import StreamsalError
from tests.clips import scene, swaying, write_clip
from tests.red_model import RedModel

HEADER = "name,x,y,width,height,start_s,end_s\n"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """The disc is on the left for a second, and then on the right."""
    pictures = swaying(30, at=(0.25, 0.5)) + swaying(30, at=(0.75, 0.5))
    return write_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", pictures)


def regions_of(video, tmp_path, text, **options):
    (tmp_path / "regions.csv").write_text(text, "utf-8")
    pages = streamsal.report(
        video, tmp_path / "page.html", regions=tmp_path / "regions.csv", model=RedModel(), **options
    )
    return pages[tmp_path / "page.html"]["regions"]


def test_shares_are_those_of_the_predicted_maps(clip, tmp_path):
    text = HEADER + "left,0,0,160,180,,\nearly,0,0,160,180,0,1\nlate,0,0,160,180,1,9\nall,-10,-10,400,400,0.25,0.33\n"
    left, early, late, whole = regions_of(clip, tmp_path, text)
    on_left = [result.map[:, : result.map.shape[1] // 2].sum() for result in streamsal.predict(clip, RedModel())]
    expected = np.mean(on_left), np.mean(on_left[:30]), np.mean(on_left[30:]), 1
    assert [row["predicted_share"] for row in (left, early, late, whole)] == pytest.approx(expected, abs=1e-3)
    assert (early["area_share"], early["lift"]) == pytest.approx((0.5, 2 * expected[1]), abs=1e-3)
    assert (late["seconds"], whole["area_share"]) == pytest.approx((1, 1))


def test_rows_with_one_name_are_one_region_and_overlap_counts_once(clip, tmp_path):
    text = HEADER + "disc,0,0,160,180,0,1\ndisc,40,0,120,90,0,1\ndisc,160,0,160,180,1.5,2\n"
    (disc,) = regions_of(clip, tmp_path, text)
    assert (disc["seconds"], disc["area_share"]) == pytest.approx((1.5, 0.5))
    assert 0.95 < disc["predicted_share"] < 1


def test_csv_and_json_hold_the_same_figures_and_names_stay_text(clip, tmp_path):
    (row,) = regions_of(clip, tmp_path, "Name;X;Y;Width;Height;Start (ms);End (ms)\n=1+1 é;0;0;80,5;90;500;1500\n")
    assert (row["name"], row["start_s"], row["end_s"]) == ("=1+1 é", 0.5, 1.5)
    figures = json.loads((tmp_path / "page.json").read_text())
    assert figures["regions"] == [row]
    for table, name in (("regions", "page.csv"), ("shots", "page.shots.csv"), ("timeline", "page.timeline.csv")):
        with (tmp_path / name).open(encoding="utf-8-sig") as file:
            written = list(csv.DictReader(file))
        texts = [{key: "" if value is None else str(value) for key, value in r.items()} for r in figures[table]]
        assert written == [r | {"name": "'=1+1 é"} if "name" in r else r for r in texts]


def test_focus_falls_when_there_is_nothing_to_look_at(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", [scene()] * 9 + [scene(at=(9, 9))] * 9)
    (figures,) = streamsal.report(clip, tmp_path / "page.html", model=RedModel()).values()
    assert figures["timeline"][0]["focus"] > 0.95
    assert figures["timeline"][-1]["focus"] == pytest.approx(0.1, abs=0.002)


def test_a_comparison_scales_shared_boxes_and_keeps_a_versions_own(clip, tmp_path):
    other = write_clip(tmp_path / "clip.mp4", swaying(30, size=(160, 90), at=(0.75, 0.5)))
    text = f"name,x,y,width,height,end_s,video\nleft,0,0,160,180,1,\ndisc,80,0,80,90,,{tmp_path.name}/Clip\n"
    first, second, own = regions_of(clip, tmp_path, text, compare=other)
    assert first["video"] != second["video"] == own["video"]
    assert [row["area_share"] for row in (first, second, own)] == [0.5] * 3
    assert [row["predicted_share"] for row in (first, second, own)] == pytest.approx([1, 0, 1], abs=0.03)


def test_recorded_gaze_counts_by_its_time_in_the_span(clip, tmp_path):
    (tmp_path / "study" / "stimuli").mkdir(parents=True)
    shutil.copy(clip, tmp_path / "study" / "stimuli" / "a.mp4")
    (tmp_path / "study" / "fixations.csv").write_text(
        "stimulus,observer,start_ms,duration_ms,x,y\na.mp4,1,0,1000,80,90\na.mp4,2,750,1000,300,20\n"
    )
    left, unseen = regions_of(
        clip, tmp_path, HEADER + "left,0,0,160,180,0,1\nend,0,0,9,9,1.8,2\n", gaze=tmp_path / "study"
    )
    assert (left["recorded_share"], unseen["recorded_share"]) == (pytest.approx(0.8), None)
    with pytest.raises(StreamsalError, match="holds no gaze on"):
        streamsal.report(write_clip(tmp_path / "a.mp4", swaying(2)), gaze=tmp_path / "study", model=RedModel())


def test_a_photo_has_shares_but_no_times(tmp_path):
    cv2.imwrite(str(tmp_path / "photo.png"), scene()[..., ::-1])
    (row,) = regions_of(tmp_path / "photo.png", tmp_path, HEADER + "disc,40,14,80,80,3,4\n")
    assert row["predicted_share"] > 0.95
    assert row["seconds"] is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "a,0.1,0.1,0.5,0.5,,", "in pixels"),
        (HEADER + "a,320,0,50,50,,", "row 2: x is '320', so the box lies outside"),
        (HEADER + "a,0,0,50,50,1,1", "not after the start"),
        (HEADER + "a,0,0,50,50,500,900", "ends at 2.00 s"),
        (HEADER + ",0,0,50,50,,", "name is empty"),
        ("name,x,y,width,height,From (s),To (s)\na,0,0,50,50,2,1", "to_s is '1', which is not after"),
        ("name,x,y,width,height,start_frame,end_frame\na,0,0,50,50,5,9", "start_frame is not read"),
        ("name,x,y,width,height,start,duration\na,0,0,50,50,1,1", "duration is not read"),
        ("name,x,y,width,height,In,Out\na,0,0,50,50,0:00,0:01", "In is not read"),
        ("name,x,y,width,height,start_s,ends_s\na,0,0,50,50,0,1", "ends_s is not read"),
        ("name,x,y,width,height,File\na,0,0,50,50,clap.mp4", "none of the inputs"),
        ("name,x,y,width,height,video\na,0,0,50,50,clap.mp4", "none of the inputs"),
    ],
)
def test_a_bad_region_is_named(clip, tmp_path, text, cause):
    with pytest.raises(StreamsalError, match=cause):
        regions_of(clip, tmp_path, text)
    assert not (tmp_path / "page.html").exists()


def test_the_figures_never_replace_the_regions(clip, tmp_path):
    (tmp_path / "ad.csv").write_text(HEADER + "a,0,0,50,50,,")
    with pytest.raises(StreamsalError, match="is an input"):
        streamsal.report(clip, tmp_path / "ad.html", regions=tmp_path / "ad.csv", model=RedModel(), overwrite=True)


def test_times_as_a_player_shows_them_beside_other_columns(clip, tmp_path):
    (row,) = regions_of(clip, tmp_path, "id,name,x,y,width,height,start,end,note\n7,a,0,0,50,50,0:00.5,0:00:01,check\n")
    assert (row["start_s"], row["end_s"]) == (0.5, 1)


def test_one_box_cannot_serve_versions_of_two_shapes(clip, tmp_path):
    tall = write_clip(tmp_path / "tall.mp4", swaying(3, size=(90, 160)))
    with pytest.raises(StreamsalError, match="row 2: the two versions differ in shape"):
        regions_of(clip, tmp_path, HEADER + "a,0,0,50,50,,", compare=tall)
