"""The time to reframe, against decoding, cropping and encoding alone with the same settings. About four minutes.

With --pyautoflip PYTHON, an interpreter that has that package, it is timed and scored on the same clips.
"""

import json
import subprocess
import tempfile
import time
from itertools import islice
from pathlib import Path

import av
import numpy as np

import streamsal
from benchmarks.held_out import held_out, parser
from benchmarks.reframe_gaze import gaze_inside, size_of
from streamsal.video.encoders import encoder_threads


def floor(source, out, crops, preset):
    """A fixed crop where ours usually is, in bare PyAV with every thread that it can use."""
    x, y, *size = np.median(crops, axis=0).astype(int).tolist()
    with av.open(str(source)) as reading, av.open(str(out), "w") as writing:
        stream = reading.streams.video[0]
        stream.codec_context.thread_type = "AUTO"
        target = writing.add_stream("libx264", stream.average_rate, {"preset": preset, "crf": "20"})
        context = target.codec_context
        context.width, context.height, context.thread_type, context.thread_count = *size, "AUTO", encoder_threads()
        graph = av.filter.Graph()
        crop = graph.add("crop", "{}:{}:{}:{}".format(*size, x, y))
        graph.link_nodes(graph.add_buffer(template=stream), crop, graph.add("buffersink")).configure()
        for index, frame in enumerate(reading.decode(stream)):
            graph.vpush(frame)
            cut = graph.vpull()
            cut.pts, cut.time_base, cut.pict_type = index, 1 / stream.average_rate, 0
            writing.mux(target.encode(cut))
        writing.mux(target.encode())


def timed(job, *arguments, **options):
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    result = job(*arguments, **options)
    return result, np.array([time.perf_counter() - wall_s, time.process_time() - cpu_s])


def peer(python, clip, times_s, scratch):
    """Its wall and CPU seconds, its share of gaze, its crops' width over a 9:16 one's, and its share at that width."""
    script, result = Path(__file__).with_name("run_pyautoflip.py"), Path(scratch, "peer.json")
    subprocess.run([python, script, clip.path, Path(scratch, "peer.mp4"), result], check=True, capture_output=True)
    found, size = json.loads(result.read_text()), size_of(clip)
    crops = np.array(found["crops"])[: len(times_s)] * (size * 2)
    narrow, width = crops.copy(), size[1] * 9 / 16
    narrow[:, 0], narrow[:, 2] = crops[:, 0] + (crops[:, 2] - width) / 2, width
    share, narrow_share = (gaze_inside(clip, size, times_s[: len(crops)], each) for each in (crops, narrow))
    return [found["wall_s"], found["cpu_s"], share, crops[:, 2].mean() / width, narrow_share]


def main():
    options = parser(__doc__)
    options.add_argument("--preset", default="medium")
    options.add_argument("--pyautoflip", metavar="PYTHON")
    arguments, ours, floors, peers = options.parse_args(), [], [], []
    for clip, model in held_out(arguments):
        list(islice(streamsal.predict(clip.path, model), 2))  # loading is paid once a process, not once a clip
        with tempfile.TemporaryDirectory() as scratch:
            done, spent = timed(
                streamsal.reframe, clip.path, out=f"{scratch}/a.mp4", model=model, preset=arguments.preset
            )
            path = done[0].path
            ours.append([*spent, gaze_inside(clip, size_of(clip), path.times_s, path.crops)])
            floors.append(timed(floor, clip.path, f"{scratch}/b.mp4", path.crops, arguments.preset)[1])
            wall, cpu = spent / floors[-1]
            print(
                f"{clip.name:22} {spent[0]:5.1f} s, floor {floors[-1][0]:5.1f} s: {wall:.2f}x ({cpu:.2f}x by CPU time)"
            )
            if arguments.pyautoflip:
                peers.append(peer(arguments.pyautoflip, clip, path.times_s, scratch))
                print(
                    f"{'':22} pyautoflip {peers[-1][0]:.1f} s, gaze inside {peers[-1][2]:.1%} to our {ours[-1][2]:.1%}"
                )
    wall, cpu = np.sum(ours, axis=0)[:2] / np.sum(floors, axis=0)
    print(
        f"all: {wall:.2f}x the floor (target 1.3x; {cpu:.2f}x by CPU time); gaze inside {np.mean(ours, axis=0)[2]:.1%}"
    )
    if peers:
        wall, cpu = np.sum(peers, axis=0)[:2] / np.sum(ours, axis=0)[:2]
        share, width, narrow_share = np.mean(peers, axis=0)[2:]
        print(
            f"pyautoflip: {wall:.2f}x our time ({cpu:.2f}x by CPU time); gaze inside {share:.1%}, {width:.2f}x as wide;"
            f" {narrow_share:.1%} in the middle 9:16 of its crops"
        )


if __name__ == "__main__":
    main()
