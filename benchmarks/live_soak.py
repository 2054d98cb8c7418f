"""Memory, threads and open files of `streamsal live` and all its processes, over 30 minutes of outages.

An RTSP camera whose server is killed or frozen, an MJPEG camera that hangs up, stalls and changes resolution, and a
camera that is never there, with recording, learning and WebSocket clients that come and go. Linux; needs mediamtx.
"""

import argparse
import asyncio
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import aiohttp
import numpy as np

from tests.clips import swaying, write_clip
from tests.live.cameras import MjpegCamera, camera_encoding, free_port, jpegs, publishing, rtsp_server

FPS = 8


def usage(pid):
    """Of a process and its descendants: megabytes of memory of their own, threads and open files."""
    total, folder = np.zeros(3), Path(f"/proc/{pid}")
    with suppress(OSError, KeyError):
        status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
        total += int(status["RssAnon"].split()[0]) / 1024, int(status["Threads"]), len([*(folder / "fd").iterdir()])
    for other in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(other.read_text().rpartition(")")[2].split()[1]) == pid:
                total += usage(int(other.parent.name))
    return total


def trouble_rtsp(clip, port, stop):
    for turn in count():
        with (
            rtsp_server(shutil.which("mediamtx"), clip.parent, port) as server,
            publishing(clip, f"rtsp://127.0.0.1:{port}/camera", FPS),
        ):
            stop.wait(20)
            server.send_signal(signal.SIGSTOP if turn % 2 else signal.SIGKILL)
            stop.wait(6)
            server.kill()
        if stop.is_set():
            return


def trouble_mjpeg(camera, stop):
    footage = [jpegs(swaying(16, FPS, size)) for size in ((320, 180), (320, 240))]
    for turn in count():
        if stop.wait(13):
            return
        camera.frames = footage[turn % 2]
        if turn % 3 == 0:
            camera.stall()


async def visit(link, turn):
    """A client that watches for a while, and teaches for half of it."""
    address, rng = link.replace("/?", "/ws?") + f"&pictures={turn % 2}", np.random.default_rng(turn)
    place, end_s = rng.uniform(0.2, 0.8, 2), time.monotonic() + 10
    async with aiohttp.ClientSession() as http, http.ws_connect(address) as socket:
        await socket.send_json({"type": "next"})
        while time.monotonic() < end_s:
            if (message := await socket.receive_json())["type"] == "result":
                await socket.send_json({"type": "next"})
                if message["source"] == "rtsp" and time.monotonic() > end_s - 5:
                    x, y = rng.normal(place, 0.02)
                    await socket.send_json(
                        {"type": "gaze", "source": "rtsp", "x": x, "y": y, "frame": message["frame"]}
                    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    if not shutil.which("mediamtx"):
        parser.error("mediamtx is not installed")
    port, stop, samples = free_port(), threading.Event(), []
    with tempfile.TemporaryDirectory() as scratch, MjpegCamera(fps=FPS, hang_up_after=20 * FPS) as camera:
        clip = write_clip(Path(scratch, "camera.mp4"), swaying(16, FPS), FPS, options=camera_encoding(FPS))
        troubles = [
            threading.Thread(target=trouble_rtsp, args=(clip, port, stop)),
            threading.Thread(target=trouble_mjpeg, args=(camera, stop)),
        ]
        sources = [f"rtsp=rtsp://127.0.0.1:{port}/camera", camera.address, f"rtsp://127.0.0.1:{port}/absent"]
        command = [sys.executable, "-m", "streamsal", "live", *sources, "--model", arguments.model, "--learn"]
        command += ["--out", f"{scratch}/out", "--serve", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
            try:
                for thread in troubles:
                    thread.start()
                link, started_s = process.stdout.readline().split()[-1], time.monotonic()
                while (minutes := (time.monotonic() - started_s) / 60) < arguments.minutes:
                    asyncio.run(visit(link, len(samples)))
                    samples.append([minutes, *usage(process.pid)])
                    if len(samples) % 6 == 0:
                        print("{:4.0f} min: {:.0f} MB, {:.0f} threads, {:.0f} files".format(*samples[-1]), flush=True)
            finally:
                stop.set()
                process.terminate()
            print(process.stdout.read(), f"exit status {process.wait()}", sep="")
    sixths = [np.median(part, axis=0) for part in np.array_split(samples, 6)]
    for column, name in enumerate(("memory in MB", "threads", "open files"), 1):
        print(f"{name}, median of each sixth (target: flat):", *(f"{sixth[column]:.0f}" for sixth in sixths))


if __name__ == "__main__":
    main()
