"""From a crop path to the cropped video, and to a preview of the crop on the original."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from streamsal.consumers.progress import counted
from streamsal.consumers.reframe.plan import CropPath
from streamsal.video.canvas import even_size
from streamsal.video.cropping import cropped, outlined, shrunk
from streamsal.video.interlace import deinterlaced
from streamsal.video.skim import skim_frames
from streamsal.video.writer import write_video

_PREVIEW_SIDE_PIXELS = 960


def render(
    source: str, path: CropPath, out: Path | None, preview: Path | None, codec: str, options: Mapping[str, str]
) -> None:
    size = even_size(path.largest_size)
    with ExitStack() as stack:
        video = out and stack.enter_context(write_video(out, source, codec, options, faithful=True))
        sketch = preview and stack.enter_context(write_video(preview, source))
        if sketch:
            width, height = sketch.canvas.size
            sketch.canvas = shrunk(sketch.canvas, _PREVIEW_SIDE_PIXELS)
        frames = counted(deinterlaced(skim_frames(source)), "cropping", source, len(path.crops))
        for frame, crop in zip(frames, path.crops.tolist(), strict=False):
            if video:
                video.write(cropped(video.canvas, frame.picture, crop, size), frame)
            if sketch:
                box = crop[0] / width, crop[1] / height, (crop[0] + crop[2]) / width, (crop[1] + crop[3]) / height
                sketch.write(outlined(sketch.canvas, frame.picture, box), frame)
