"""Every export describes the same viewing, so every import must give `EXPECTED`."""

import csv
import subprocess
import sys

import cv2
import numpy as np
import pytest

import streamsal
from streamsal.errors import GazeError, OutputError
from streamsal.gaze.detect import detect_fixations
from streamsal.video.reader import read_frames
from tests.clips import scene, write_clip

# A 320x180 clip fitted to a 1440x900 screen: scaled by 4.5, under a bar of 45 pixels. It began at 5000 ms.
FIXATIONS = [(5000, 400, 360, 247.5), (5600, 400, 1080, 652.5)]  # start, duration, x, y
EXPECTED = [[0, 400, 80, 45], [600, 400, 240, 135]]
FITTED = {"screen": "1440x900", "placement": "fit"}
SAMPLES = [
    (ms, *next(((x, y) for start, length, x, y in FIXATIONS if start <= ms < start + length), (None, None)))
    for ms in range(5000, 6000, 4)
]


def lines(header, rows, separator=","):
    return "".join(separator.join("" if c is None else str(c) for c in row) + "\n" for row in [header, *rows])


def asc(body, eyes="LEFT"):
    return (
        "MSG\t1 DISPLAY_COORDS 0 0 1439 899\nMSG\t4000 TRIALID t1\n"
        f"START\t4500 \t{eyes}\tSAMPLES\tEVENTS\nEVENTS\tGAZE\tLEFT\nMSG\t5010 10 SYNCTIME\n{body}END\t6000\n"
        "MSG\t6100 !V TRIAL_VAR movie a.mp4\n"
    )


EFIX = "".join(f"EFIX L   {s}\t{s + d - 1}\t{d}\t {x}\t {y}\t 300\n" for s, d, x, y in FIXATIONS)
EXPORTS = {
    "events.asc": (
        asc(EFIX + "EBLINK L 5400\t5599\t200\nEFIX R   5000\t5099\t100\t 9\t 9\t 300\n", "LEFT\tRIGHT"),
        {"placement": "fit", "onset": "SYNCTIME", "stimulus_column": "Movie"},
        {"blinks": 1},
    ),
    "video.asc": (asc("MSG\t5000 !V VFRAME 1 0 45 ../video/a.mp4\n" + EFIX), {"placement": "0,45,1440,810"}, {}),
    "samples.asc": (
        asc("".join(f"{ms}\t {x or '.'}\t {y or '.'}\t 300\t...\n" for ms, x, y in SAMPLES)),
        {"placement": "fit", "onset": "start", "delay_ms": 500, "stimulus": "a"},
        {"invalid samples": 50},
    ),
    "report.xls": (
        lines(
            ["CURRENT_FIX_START", "CURRENT_FIX_DURATION", "CURRENT_FIX_X", "CURRENT_FIX_Y", "clip", "shown_at"],
            [*((*row, "a", 5000) for row in FIXATIONS), (0, 100, 5, 5, "cross", 0)],
            "\t",
        ).encode("utf-16"),
        FITTED | {"onset": "shown_at", "stimulus_column": "clip"},
        {"trials that showed something else": 1},
    ),
    "tobii.tsv": (
        lines(
            [
                "\ufeffMediaName",
                "MediaPosX (ADCSpx)",
                "MediaPosY (ADCSpx)",
                "MediaWidth",
                "MediaHeight",
                "RecordingTimestamp",
                "FixationIndex",
                "GazePointX (ADCSpx)",
                "GazePointY (ADCSpx)",
                "ValidityLeft",
                "ValidityRight",
            ],
            [("a.mp4", 0, 45, 1440, 810, ms, x and 1 + (ms > 5500), x, y, 0 if x else 4, 4) for ms, x, y in SAMPLES],
            "\t",
        ),
        {},
        {"invalid samples": 50},
    ),
    **{
        f"pro-lab-{unit}.tsv": (
            lines(
                [
                    "Recording timestamp",
                    "Sensor",
                    "Gaze point X",
                    "Gaze point Y",
                    "Eye movement type",
                    "Eye movement type index",
                    "Presented Media name",
                    "Presented Media position X (DACSpx)",
                    "Presented Media position Y (DACSpx)",
                    "Presented Media width",
                    "Presented Media height",
                ],
                [(4990 * per_ms, "Mouse", None, None, "Fixation", 1)]
                + [
                    (
                        ms * per_ms,
                        "Eye Tracker",
                        x,
                        y,
                        "Fixation" if x else "EyesNotFound",
                        1 + (ms > 5500),
                        "a.mp4",
                        0,
                        45,
                        1440,
                        810,
                    )
                    for ms, x, y in SAMPLES
                ],
                "\t",
            ),
            {},
            {"invalid samples": 50},
        )
        for unit, per_ms in (("ms", 1), ("us", 1000))
    },
    "gazepoint.csv": (
        lines(
            ["MEDIA_NAME", "FPOGX", "FPOGY", "FPOGS", "FPOGD", "FPOGV"],
            [
                ("a", x / 1440, y / 900, start / 1000 - 5, so_far, valid)
                for start, _, x, y in FIXATIONS
                for so_far, valid in ((0.2, 1), (0.4, 1), (0.5, 0))
            ],
        ),
        FITTED,
        {"invalid samples": 2},
    ),
    "pupil.csv": (
        lines(
            ["gaze_timestamp", "confidence", "norm_pos_x", "norm_pos_y"],
            [(ms / 1000, 1, x / 1440, 1 - y / 900) if x else (ms / 1000, 0.1, 0.5, 0.5) for ms, x, y in SAMPLES],
        ),
        FITTED | {"onset": "start", "stimulus": "a.mp4"},
        {"blink or low-confidence samples": 50},
    ),
    "smi.txt": (
        "## Calibration Area:\t1440\t900\n"
        + lines(
            ["Time", "Type", "Trial", "L POR X [px]", "L POR Y [px]", "L Event Info"],
            [(5_000_000, "MSG", 1, "# Message: a.mp4")]
            + [(ms * 1000, "SMP", 1, x or 0, y or 0, "Blink" if 5400 <= ms < 5560 else "-") for ms, x, y in SAMPLES],
            "\t",
        ),
        {"placement": "fit"},
        {"blink samples": 40, "invalid samples": 10},
    ),
    "plain.csv": (
        "My study\n\n"
        + lines(["Stimulus", "Start (ms)", "Duration (ms)", "X", "Y"], [("A", *row) for row in EXPECTED], ";"),
        {},
        {},
    ),
    "centred.csv": (
        lines(["t", "gx", "gy"], [(ms / 1000, x and x - 720, y and 450 - y) for ms, x, y in SAMPLES]),
        FITTED | {"onset": 5000, "stimulus": "a", "origin": "centre", "columns": {"time_s": "t", "x": "gx", "y": "gy"}},
        {"invalid samples": 50},
    ),
}


@pytest.fixture(scope="module")
def stimuli(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shown")
    for name in ("a.mp4", "b.mp4"):
        write_clip(folder / name, [np.full((180, 320, 3), 128, np.uint8)] * 20, fps=10)
    cv2.imwrite(str(folder / "c.png"), np.full((180, 320, 3), 128, np.uint8))
    return folder


def written(folder, name, content=None):
    content = content or EXPORTS[name][0]
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def rows_of(dataset):
    with (dataset / "fixations.csv").open(newline="") as file:
        return [[*row[:2], *(float(cell or "nan") for cell in row[2:])] for row in list(csv.reader(file))[1:]]


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_lands_on_the_clips_pixels_and_clock(tmp_path, stimuli, name):
    _, options, dropped = EXPORTS[name]
    imported = streamsal.import_gaze(written(tmp_path, name), stimuli, tmp_path / "out", previews=0, **options)
    assert rows_of(tmp_path / "out") == [["a.mp4", name.split(".")[0], *row] for row in EXPECTED]
    assert imported.files[0].dropped == dropped


@pytest.mark.parametrize(
    ("name", "option"),
    [(name, option) for name in ("pupil.csv", "events.asc") for option in EXPORTS[name][1]]
    + [("smi.txt", "placement")],
)
def test_what_a_file_does_not_say_is_asked_for(tmp_path, stimuli, name, option):
    options = {key: value for key, value in EXPORTS[name][1].items() if key != option}
    with pytest.raises(GazeError, match=f"{name}.*--{option.replace('_', '-')}"):
        streamsal.import_gaze(written(tmp_path, name), stimuli, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_wrong_onset_is_refused(tmp_path, stimuli):
    with pytest.raises(GazeError, match="probably misaligned: of 2 fixations, 2 after the last frame"):
        streamsal.import_gaze(written(tmp_path, "smi.txt"), stimuli, tmp_path / "out", placement="fit", onset=0)


def test_a_bad_value_is_reported_with_its_row(tmp_path, stimuli):
    path = written(tmp_path, "bad.asc", asc(EFIX.replace("1080", "1o80")))
    with pytest.raises(GazeError, match=r"bad.asc, row 7: 'EFIX"):
        streamsal.import_gaze(path, stimuli, tmp_path / "out")


def test_file_names_give_observers_and_stimuli(tmp_path, stimuli):
    for name in ("ann_a.csv", "ann_b.csv", "=bo_a.csv"):
        written(tmp_path, f"exports/{name}", EXPORTS["pupil.csv"][0])
    options = FITTED | {"onset": "start", "names": "{observer}_{stimulus}", "previews": 0}
    dataset = streamsal.import_gaze(tmp_path / "exports", stimuli, tmp_path / "out", **options).dataset
    observers = {each.name: set(each.fixations.observer) for each in dataset.stimuli}
    assert observers == {"a.mp4": {"ann", "=bo"}, "b.mp4": {"ann"}}
    assert rows_of(tmp_path / "out")[0][1] == "'=bo"


def test_a_table_of_trials_cuts_one_recording_into_stimuli(tmp_path, stimuli):
    table = "file,stimulus,observer,onset_ms\npupil,a,ann,5000\npupil.csv,c,ann,5500\n"
    options = FITTED | {"trials": written(tmp_path, "trials.csv", table), "previews": 0}
    imported = streamsal.import_gaze(written(tmp_path, "pupil.csv"), stimuli, tmp_path / "out", **options)
    assert [(each.name, each.fixations.x.tolist()) for each in imported.dataset.stimuli] == [
        ("a.mp4", [0.25]),
        ("c.png", [0.75]),
    ]
    written(tmp_path, "trials.csv", table + "absent.csv,b,bo,0\n")
    with pytest.raises(GazeError, match=r"trials.csv, row 4"):
        streamsal.import_gaze(tmp_path / "pupil.csv", stimuli, tmp_path / "other", **options)


def test_a_data_set_grows_beside_its_stimuli_and_is_never_overwritten(tmp_path):
    (tmp_path / "stimuli").mkdir()
    cv2.imwrite(str(tmp_path / "stimuli" / "a.png"), scene())
    path = written(tmp_path, "plain.csv")
    assert len(streamsal.import_gaze(path, tmp_path / "stimuli", tmp_path).dataset.stimuli) == 1
    with pytest.raises(OutputError, match=r"fixations.csv: already exists"):
        streamsal.import_gaze(path, tmp_path / "stimuli", tmp_path)
    with pytest.raises(OutputError, match=r"a.png.jpg: already exists"):
        streamsal.preview_gaze(tmp_path, tmp_path / "previews")


def test_the_command_draws_the_gaze_where_and_when_it_was(tmp_path, stimuli):
    command = ["import-gaze", written(tmp_path, "tobii.tsv"), "--stimuli", stimuli, "--out", tmp_path / "out"]
    done = subprocess.run([sys.executable, "-m", "streamsal", *command], capture_output=True, text=True, check=True)
    assert "Tobii Studio, 2 fixations kept; dropped 50 invalid samples" in done.stdout
    marked = [
        np.argwhere(np.abs(frame.picture.rgb(320, 180) - 128.0).max(axis=2) > 40)
        for frame in read_frames(str(tmp_path / "out" / "previews" / "a.mp4.mp4"))
    ]
    assert np.allclose([marked[1].mean(axis=0), marked[8].mean(axis=0)], [(45, 80), (135, 240)], atol=1.5)
    assert not len(marked[5])


@pytest.mark.parametrize("rate_hz", [30, 60, 250, 1000])
def test_fixations_are_found_in_noisy_samples_at_any_rate(rate_hz):
    rng = np.random.default_rng(rate_hz)
    ends_s = rng.uniform(0.2, 0.6, 40).cumsum()
    targets = np.column_stack([np.arange(40) % 2 * 0.5 + rng.uniform(0.1, 0.4, 40), rng.uniform(0, 1, 40)])
    time_s = np.arange(0, ends_s[-1], 1 / rate_hz)
    x, y = (targets[ends_s.searchsorted(time_s)] + rng.normal(0, 0.003, (len(time_s), 2))).T
    found_x, found_y, _, found_end_s = detect_fixations(time_s, x, y, 0.03, 0.08)
    assert np.allclose(np.column_stack([found_x, found_y]), targets, atol=0.005)
    assert np.allclose(found_end_s, ends_s, atol=1.01 / rate_hz)


@pytest.mark.parametrize(
    ("name", "options", "first"),
    [
        ("eyelink-monocular.asc", {"placement": "fill"}, (7, 133, 141 / 4, 132.2 * 180 / 1024)),
        ("eyelink-binocular.asc", {"placement": "fit", "eye": "left"}, (7, 107, 961.2 / 6, 540.5 / 6)),
        ("eyelink-fixation-report.xls", {"screen": "1024x768", "placement": "fill"}, (22, 786, 159.9, 97.9)),
        ("gazepoint-fixations.csv", {"placement": "fill"}, (0, 230.1, 0.43988 * 320, 0.44991 * 180)),
        ("pupil-gaze_positions.csv", {"placement": "fill"}, (0, 192, 78.9, 125.6)),
        ("smi-samples.txt", FITTED, (148, 92, 218.8, 61.6)),
        ("tobii-studio.tsv", {"placement": "fit", "onset": 0}, (14, 133, 163.3, 97.0)),
    ],
)
def test_real_exports(shared_data, tmp_path, name, options, first):
    clip = write_clip(tmp_path / "clip.mp4", [scene()] * 30, fps=1)
    options = {"onset": "start", "stimulus": "clip", "previews": 0} | options
    streamsal.import_gaze(shared_data / "gaze-exports" / name, clip, tmp_path / "out", **options)
    assert rows_of(tmp_path / "out")[0][2:] == pytest.approx(first, abs=1)


PLAIN = "x,y,start_ms,duration_ms\n80,45,100,400\n"


def starts_ms(imported):
    return (1000 * imported.dataset.stimuli[0].fixations.start_s).round().tolist()


def test_an_earlier_import_is_not_read_as_an_export(tmp_path, stimuli):
    (tmp_path / "p1.csv").write_text(PLAIN)
    for out in ("first", "second"):
        assert starts_ms(streamsal.import_gaze(tmp_path, stimuli, tmp_path / out, stimulus="a", previews=0)) == [100]


def test_a_named_column_comes_before_one_with_our_own_name(tmp_path, stimuli):
    (tmp_path / "p1.csv").write_text("x,y,start_s,Onset,duration_ms\n80,45,0.7,100,200\n")
    options = {"stimulus": "a", "columns": {"start_ms": "Onset"}, "previews": 0}
    assert starts_ms(streamsal.import_gaze(tmp_path / "p1.csv", stimuli, tmp_path / "out", **options)) == [100]


def test_the_onsets_in_a_table_of_trials_are_read_or_refused(tmp_path, stimuli):
    (tmp_path / "p1.csv").write_text(PLAIN)

    def imported(column):
        (tmp_path / "trials.csv").write_text(f"file,stimulus,{column}\np1,a,0.06\n")
        return streamsal.import_gaze(tmp_path / "p1.csv", stimuli, tmp_path / column, trials=tmp_path / "trials.csv")

    assert starts_ms(imported("onset_s")) == [40]
    with pytest.raises(GazeError, match="the column onset is not read"):
        imported("onset")
