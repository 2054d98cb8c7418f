"""Encoding a video with each frame's offsets."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from streamsal.consumers.progress import counted
from streamsal.video.interlace import deinterlaced
from streamsal.video.roi import Offsets, RegionMarker
from streamsal.video.skim import skim_frames
from streamsal.video.writer import write_video


def render(source: str, offsets: Iterable[Offsets], out: Path, codec: str, options: Mapping[str, str]) -> None:
    marker = RegionMarker()
    with write_video(out, source, codec, options, faithful=True) as video:
        for grid, frame in zip(offsets, counted(deinterlaced(skim_frames(source)), "encoding", source), strict=False):
            video.write(marker.mark(video.canvas.draw(frame.picture), grid), frame)
