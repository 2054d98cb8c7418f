"""The share of recorded gaze inside a 9:16 crop, and how calm the crop's path is. About two minutes."""

import tempfile
from itertools import pairwise

import numpy as np

import streamsal
from benchmarks.held_out import groups, held_out, parser
from streamsal.consumers.reframe.plan import crop_size
from streamsal.video.extent import read_extent

SPEED_WINDOW_S = 0.2  # whole pixels make the speed between two frames meaningless


def size_of(clip):
    extent = read_extent(str(clip.path))
    return extent.width, extent.height


def gaze_inside(clip, size, times_s, crops):
    """The mean over frames of the share of the fixations then under way."""
    shares = []
    for time_s, (x, y, width, height) in zip(times_s, crops, strict=True):
        if len(now := clip.fixations.at(time_s)):
            across, down = now.x * size[0] - x, now.y * size[1] - y
            shares.append(np.mean((across >= 0) & (across < width) & (down >= 0) & (down < height)))
    return float(np.mean(shares))


def best_still_crop(clip, size, times_s, width):
    """The share inside the one crop that, with hindsight, holds most of the recorded gaze."""
    lefts, shares = np.arange(size[0] - width + 1), []
    for time_s in times_s:
        if len(across := np.sort(clip.fixations.at(time_s).x * size[0])):
            shares.append((across.searchsorted(lefts + width) - across.searchsorted(lefts)) / len(across))
    return float(np.mean(shares, axis=0).max())


def calmness(times_s, crops):
    """The highest speed in crop widths a second, the least time between turns, jumps, and the share of time held.

    A jump is a move of over a twentieth of the crop from one frame to the next. Each is printed, to check that a cut
    is there.
    """
    x = crops[:, 0] / crops[:, 2]
    jumps = (np.flatnonzero(np.abs(np.diff(x)) > 0.05) + 1).tolist()
    speed, between_turns_s, held = 0.0, np.inf, 0
    lag = max(1, round(SPEED_WINDOW_S / np.median(np.diff(times_s))))
    for first, stop in pairwise([0, *jumps, len(x)]):
        at, when_s = x[first:stop], times_s[first:stop]
        speeds = np.abs(at[lag:] - at[:-lag]) / (when_s[lag:] - when_s[:-lag])
        speed, held = max(speed, speeds.max(initial=0)), held + np.mean(speeds == 0) * len(at) if len(speeds) else held
        moves = np.flatnonzero(np.diff(at))
        turns = moves[1:][np.diff(np.sign(np.diff(at)[moves])) != 0]
        between_turns_s = min(between_turns_s, np.diff(when_s[turns]).min(initial=np.inf))
    return speed, between_turns_s, jumps, held / len(x)


def main():
    rows, fastest, least_s = [], 0.0, np.inf
    print(f"{'clip':24} {'ours':>6} {'centre':>6} {'held':>5} {'speed':>5}  jumps at frames")
    for clip, model in held_out(parser(__doc__).parse_args()):
        with tempfile.TemporaryDirectory() as scratch:
            path = streamsal.reframe(clip.path, "9:16", path=f"{scratch}/path.csv", model=model)[0].path
        size = size_of(clip)
        width, height = crop_size(size, 9 / 16)
        centre = [((size[0] - width) / 2, 0, width, height)] * len(path.crops)
        ours, centred = (gaze_inside(clip, size, path.times_s, crops) for crops in (path.crops, centre))
        speed, between_turns_s, jumps, held = calmness(path.times_s, path.crops)
        fastest, least_s = max(fastest, speed), min(least_s, between_turns_s)
        rows.append((clip, [ours, centred, best_still_crop(clip, size, path.times_s, width), held]))
        print(f"{clip.name:24} {ours:6.1%} {centred:6.1%} {held:5.0%} {speed:5.2f}  {jumps or ''}", flush=True)
    for name, figures in groups(rows):
        print(
            "{}: {:.1%} of gaze inside (target 73%); centre crop {:.1%}; best still crop {:.1%};"
            " held still {:.0%} of the time".format(name, *np.mean(figures, axis=0))
        )
    print(f"fastest pan {fastest:.2f} crop widths a second (limit 0.5); closest turns {least_s:.1f} s (limit 2)")


if __name__ == "__main__":
    main()
