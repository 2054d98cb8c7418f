"""The report as one HTML file that holds everything it shows."""

import base64
import json
import math
import tempfile
import zlib
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from streamsal.consumers.heat import heat_layer
from streamsal.consumers.progress import counted
from streamsal.consumers.report.figures import COLUMNS, Version
from streamsal.storage import written_atomically
from streamsal.video.cropping import shrunk
from streamsal.video.frame import Picture, shrunk_size
from streamsal.video.interlace import deinterlaced
from streamsal.video.photo import jpeg_bytes
from streamsal.video.skim import skim_frames
from streamsal.video.writer import write_video

_VIDEO_SIDE_PIXELS, _PHOTO_SIDE_PIXELS, _KEY_FRAME_SIDE_PIXELS = 960, 1600, 320
_LONG_VIDEO_S, _LONG_VIDEO_SIDE_PIXELS = 600, 480
_VIDEO_BITS = 8 * 100e6  # of a page's picture, however long
_MAX_VIDEO_BITS_PER_S = 2e6
_PART_BYTES = 3 * 2**20  # browsers limit the length of a string


def write_page(path: Path, versions: list[Version], figures: dict[str, Any]) -> None:
    page, style, *scripts = (
        files(__package__).joinpath(name).read_text("utf-8")
        for name in ("page.html", "page.css", "player.js", "regions.js")
    )
    head, tail = Template(page).substitute(style=style, script="\n".join(scripts), data="\0").split("\0")
    with written_atomically(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.write(head)
        described = []
        for index, version in enumerate(versions):
            key_frames = {row["key_frame"] for row in figures["shots"] if row["video"] == version.label}
            media, pictures = _media(version, key_frames)
            file.writelines(_embedded(f"media-{index}", media))
            file.writelines(_embedded(f"maps-{index}", _packed_maps(version)))
            described.append(_described(version) | {"key_frames": [base64.b64encode(p).decode() for p in pictures]})
        report = {"figures": figures, "versions": described, "columns": COLUMNS["regions"], "palette": _palette()}
        # With no "<" in it, no name can end the element or open a comment.
        text = json.dumps(report, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
        file.write(f'<script id="report" type="application/json">{text}</script>{tail}')


def _media(version: Version, key_frames: set[int]) -> tuple[bytes, list[bytes]]:
    """A copy that any browser shows, and the key frames."""
    frames = deinterlaced(skim_frames(version.source))
    if version.is_photo:
        picture = next(frames).picture
        return _jpeg(picture, _PHOTO_SIDE_PIXELS), [_jpeg(picture, _KEY_FRAME_SIDE_PIXELS)]
    bits_per_s = round(min(_MAX_VIDEO_BITS_PER_S, _VIDEO_BITS / version.seen.end_s))
    options = {"preset": "veryfast", "crf": "26", "maxrate": str(bits_per_s), "bufsize": str(4 * bits_per_s)}
    pictures = []
    with tempfile.TemporaryDirectory(prefix="streamsal-") as scratch:
        with write_video(copy := Path(scratch, "copy.mp4"), version.source, options=options) as video:
            is_long = version.seen.end_s > _LONG_VIDEO_S
            video.canvas = shrunk(video.canvas, _LONG_VIDEO_SIDE_PIXELS if is_long else _VIDEO_SIDE_PIXELS)
            for frame in counted(frames, "copying", version.source, len(version.seen.times_s)):
                video.write(video.canvas.draw(frame.picture), frame)
                if frame.index in key_frames:
                    pictures.append(_jpeg(frame.picture, _KEY_FRAME_SIDE_PIXELS))
        return copy.read_bytes(), pictures


def _jpeg(picture: Picture, longer_side: int) -> bytes:
    return jpeg_bytes(picture.rgb(*shrunk_size(picture.size, longer_side)), quality=80)


def _packed_maps(version: Version) -> bytes:
    """A byte a cell. The square root keeps small values, of which a region's share is often made."""
    rounded = (np.rint(255 * np.sqrt(density / density.max())).astype(np.uint8) for density in version.seen.maps)
    return zlib.compress(b"".join(cells.tobytes() for cells in rounded))


def _embedded(name: str, data: bytes) -> Iterator[str]:
    for start in range(0, len(data), _PART_BYTES):
        text = base64.b64encode(data[start : start + _PART_BYTES]).decode()
        yield f'<script type="application/octet-stream" data-file="{name}">{text}</script>\n'


def _described(version: Version) -> dict[str, Any]:
    seen, gaze = version.seen, version.gaze
    return {
        "label": version.label,
        "is_photo": version.is_photo,
        **dict(zip(("width", "height", "rows", "columns"), (*seen.size, *seen.maps.shape[1:]), strict=True)),
        "edges_s": seen.span_edges_s.round(5).tolist(),
        "regions": [{"name": region.name, "boxes": _listed(region.boxes)} for region in version.regions],
        "gaze": None
        if gaze is None
        else _listed(np.column_stack([gaze.x, gaze.y, gaze.start_s, np.minimum(gaze.end_s, seen.end_s)])),
    }


def _listed(values: np.ndarray) -> list[Any]:
    return [[value if math.isfinite(value) else None for value in row] for row in values.round(6).tolist()]


def _palette() -> list[list[int]]:
    """The overlay's own colour and opacity at each of 256 levels, read off a ramp."""
    ramp = np.zeros((512, 256), np.float32)
    ramp[:4] = np.arange(256)
    colours, opacities = heat_layer(ramp)
    return np.column_stack([colours[0, ::2], np.rint(255 * opacities[0, ::2])]).astype(int).tolist()
