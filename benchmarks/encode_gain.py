"""Guided encoding against the same encoder, preset and adaptive quantisation, with no regions.

Errors are weighted by recorded gaze, never by the maps. The defaults take about ten minutes on two cores.
"""

import gc
import json
import tempfile
from contextlib import suppress
from fractions import Fraction
from itertools import islice, takewhile
from pathlib import Path

import av
import cv2
import numpy as np
from scipy.interpolate import PchipInterpolator

from benchmarks.held_out import groups, held_out, parser
from streamsal.consumers.encode.offsets import SPAN_S, frame_offsets
from streamsal.consumers.encode.render import render
from streamsal.consumers.survey import survey
from streamsal.video.canvas import planes
from streamsal.video.encoders import encoder_settings
from streamsal.video.reader import read_frames

CRFS = {"h264": (23, 27, 31, 35), "hevc": (24, 28, 32, 36)}
GAZE_SIGMA = 0.03  # of the width, as in the CC score
BLOCK_PIXELS = 8
VMAF_FRAMES = 5  # of each encoding, evenly spaced
LOOK_AHEAD_S = 3  # later maps have no bearing on a frame's offsets


def decoded(path, count=None):
    with av.open(str(path)) as container:
        yield from islice(container.decode(video=0), count)


def gaze_weights(clip, times_s, size):
    """For each frame, the density of the fixations then under way, on a grid of blocks."""
    columns, rows = size[0] // BLOCK_PIXELS, size[1] // BLOCK_PIXELS
    for time_s in times_s:
        density = cv2.GaussianBlur(clip.fixations.at(time_s).counts(columns, rows), (0, 0), GAZE_SIGMA * columns)
        yield density / density.sum() if density.any() else None


def measure(path, references, weights, scratch):
    """Bytes, then gaze-weighted and plain PSNR of luma as means over frames, then VMAF."""
    weighted, plain, frames = [], [], list(decoded(path))
    for frame, reference, weight in zip(frames, references, weights, strict=True):
        difference = cv2.absdiff(planes(frame)[0], planes(reference)[0])
        squares = cv2.multiply(difference, difference, dtype=cv2.CV_32F)
        plain.append(cv2.mean(squares)[0])
        if weight is not None:
            weighted.append((cv2.resize(squares, weight.shape[::-1], interpolation=cv2.INTER_AREA) * weight).sum())
    with av.open(str(path)) as container:
        size_bytes = sum(packet.size for packet in container.demux(video=0))
    psnrs = (float(np.mean(10 * np.log10(255**2 / np.maximum(errors, 1e-3)))) for errors in (weighted, plain))
    return size_bytes, *psnrs, vmaf(frames, references, scratch)


def vmaf(frames, references, scratch):
    """FFmpeg's libvmaf, on the middle frames of a few runs of three: its motion feature needs both neighbours."""
    picks = np.linspace(1, len(frames) - 2, 2 * VMAF_FRAMES + 1).astype(int)[1::2]
    # libvmaf scores every third frame from the first, so two more go in front.
    order = [picks[0] - 1] * 2 + [pick + shift for pick in picks for shift in (-1, 0, 1)]
    graph, log = av.filter.Graph(), Path(scratch, "vmaf.json")
    shape = {"width": frames[0].width, "height": frames[0].height, "format": frames[0].format}
    inputs = [graph.add_buffer(**shape, time_base=Fraction(1)) for _ in range(2)]
    judge, sink = graph.add("libvmaf", log_path=str(log), log_fmt="json", n_subsample="3"), graph.add("buffersink")
    for pad, source in enumerate(inputs):
        source.link_to(judge, 0, pad)
    judge.link_to(sink)
    graph.configure()
    for pts, index in enumerate(order):
        for source, frame in zip(inputs, (frames[index], references[index]), strict=True):
            bare = av.VideoFrame.from_ndarray(frame.to_ndarray(), frame.format.name)  # no colour tags to convert by
            bare.pts, bare.time_base = pts, Fraction(1)
            source.push(bare)
    for source in inputs:
        source.push(None)
    with suppress(av.EOFError):
        while True:
            sink.pull()
    del graph, inputs, judge, sink, source
    gc.collect()  # the log is written when the graph is freed
    scores = [frame["metrics"]["vmaf"] for frame in json.loads(log.read_text())["frames"][1:]]
    log.unlink()
    assert len(scores) == VMAF_FRAMES
    return float(np.mean(scores))


def mean_gap(plain_x, plain_y, guided_x, guided_y):
    """Bjontegaard's delta: the mean of guided less plain y, over the range of x that both cover."""
    low, high = max(plain_x.min(), guided_x.min()), min(plain_x.max(), guided_x.max())
    assert low < high, "the curves do not overlap"
    plain, guided = (
        PchipInterpolator(np.sort(x), y[x.argsort()]).integrate(low, high)
        for x, y in ((plain_x, plain_y), (guided_x, guided_y))
    )
    return float(guided - plain) / (high - low)


def compared(plain, guided):
    """BD-rate at equal weighted PSNR; weighted PSNR, PSNR and VMAF at equal rate; the change of size at equal CRF."""
    plain, guided = np.array(plain).T, np.array(guided).T
    plain_rate, guided_rate = np.log(plain[0]), np.log(guided[0])
    bd_rate = np.expm1(mean_gap(plain[1], plain_rate, guided[1], guided_rate))
    gaps = [mean_gap(plain_rate, plain[column], guided_rate, guided[column]) for column in (1, 2, 3)]
    return [bd_rate, *gaps, np.expm1(np.mean(guided_rate - plain_rate))]


def main():
    options = parser(__doc__)
    options.add_argument("--codec", choices=CRFS, default="h264")
    options.add_argument("--preset", default="veryfast")
    options.add_argument("--strength", type=float, default=1.0)
    options.add_argument("--seconds", type=float, default=3, help="encode this much from the start of each clip")
    arguments, rows = options.parse_args(), []
    line = "{:30} {:+8.1%} {:+14.2f} {:+6.2f} {:+6.2f} {:+18.1%}".format
    print(f"{'':30} {'BD-rate':>8} {'weighted PSNR':>14} {'PSNR':>6} {'VMAF':>6} {'size at equal CRF':>18}")
    for clip, model in held_out(arguments):
        frames = takewhile(lambda frame: frame.time_s < arguments.seconds + LOOK_AHEAD_S, read_frames(str(clip.path)))
        seen = survey(frames, model.predictor, SPAN_S)
        times_s = seen.times_s[seen.times_s < arguments.seconds]
        references, weights = list(decoded(clip.path, len(times_s))), list(gaze_weights(clip, times_s, seen.size))
        curves = [], []
        with tempfile.TemporaryDirectory() as scratch:
            for curve, strength in zip(curves, (0, arguments.strength), strict=True):
                offsets, out = list(islice(frame_offsets(seen, strength), len(times_s))), Path(scratch, "out.mp4")
                for crf in CRFS[arguments.codec]:
                    render(str(clip.path), offsets, out, *encoder_settings(arguments.codec, arguments.preset, crf))
                    curve.append(measure(out, references, weights, scratch))
        rows.append((clip, compared(*curves)))
        print(line(clip.name, *rows[-1][1]), flush=True)
    for name, figures in groups(rows):
        print(line(name, *np.mean(figures, axis=0)))
    print("targets: BD-rate -15% or lower, and VMAF at equal rate -3 or higher")


if __name__ == "__main__":
    main()
