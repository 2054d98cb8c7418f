"""Peak memory of `streamsal evaluate` or `train` on ten times the frames: as a longer clip, and as more clips."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from streamsal.tables.writing import write_table
from tests.clips import swaying, write_clip

_SIZE, _FPS, _OBSERVERS, _FIXATION_MS = (640, 360), 30, 32, 300


def study(folder: Path, clips: int, seconds: int) -> Path:
    (folder / "stimuli").mkdir(parents=True)
    pictures = swaying(_FPS, _FPS, _SIZE) * seconds
    first = write_clip(folder / "stimuli" / "0.mp4", pictures, _FPS, options={"preset": "ultrafast"})
    for clip in range(1, clips):
        shutil.copy(first, first.with_stem(str(clip)))
    rng, starts_ms = np.random.default_rng(0), range(0, seconds * 1000, _FIXATION_MS)
    rows = (
        (f"{clip}.mp4", observer, start_ms, _FIXATION_MS, *(rng.uniform(0.1, 0.5, 2) * _SIZE).round())
        for clip, observer in np.ndindex(clips, _OBSERVERS)
        for start_ms in starts_ms
    )
    write_table(folder / "fixations.csv", ("stimulus", "observer", "start_ms", "duration_ms", "x", "y"), rows)
    return folder


def peak_mb(dataset: Path, arguments: argparse.Namespace) -> float:
    """Measured in a grandchild, as a child's peak starts at its parent's size."""
    training = ["train", "--from", arguments.model, "--out", f"{dataset}.npz", "--overwrite", "--workers", "0"]
    job = training if arguments.train else ["evaluate", "--model", arguments.model]
    command = [sys.executable, "-m", "streamsal", *job, os.fspath(dataset)]
    program = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(subprocess.check_output([sys.executable, "-c", program, *command])) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--seconds", type=int, default=10, help="of the short clip")
    parser.add_argument("--train", action="store_true", help="adapt the model, in one process")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        short = study(Path(scratch, "short"), 1, arguments.seconds)
        peak_mb(short, arguments)  # the first run may compile kernels and make MLflow's store
        base = peak_mb(short, arguments)
        print(f"{arguments.seconds * _FPS} frames: {base:.0f} MB")
        for name, clips, times in (("one clip ten times as long", 1, 10), ("ten clips", 10, 1)):
            peak = peak_mb(study(Path(scratch, name), clips, arguments.seconds * times), arguments)
            print(f"{name}: {peak:.0f} MB, {peak / base:.2f}x (target: within 1.5x)")


if __name__ == "__main__":
    main()
