"""A source with its heat map drawn over it: an MP4 that browsers play, or a JPEG for a photo."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import cv2
import numpy as np

from streamsal import storage
from streamsal.arrays import Floats
from streamsal.consumers.heat import blend, draw_heat, heat_layer
from streamsal.video.canvas import planes
from streamsal.video.frame import Frame
from streamsal.video.photo import jpeg_bytes
from streamsal.video.reader import is_photo
from streamsal.video.writer import write_video

# Without B-frames, pieces join end to end whatever their frame rates.
ENCODER_OPTIONS = {"preset": "veryfast", "crf": "23", "bf": "0", "x264-params": "stitchable=1"}
_MAX_JPEG_SIDE = 65_500

AddFrame = Callable[[Frame, Floats], None]


@contextmanager
def write_overlay(location: str, source: str, piece_start_s: float | None = None) -> Iterator[AddFrame]:
    """Yield a function that takes each frame and its map. A piece is silent, and is meant for `join_videos`."""
    if is_photo(source):
        yield lambda frame, density: _write_photo(location, frame, density)
        return
    with write_video(location, source, options=ENCODER_OPTIONS, sound=piece_start_s is None) as video:
        to_yuv = video.canvas.colour.from_rgb()

        def add(frame: Frame, density: Floats) -> None:
            drawn = video.canvas.draw(frame.picture)
            colours, alpha = heat_layer(density)
            for plane, layer in zip(planes(drawn), cv2.split(cv2.transform(colours, to_yuv)), strict=True):
                _blend_where_hot(plane, layer, alpha)
            video.write(drawn, frame, piece_start_s or 0.0)

        yield add


def _blend_where_hot(plane: np.ndarray, layer: np.ndarray, alpha: Floats) -> None:
    """Most of a picture has no heat, and is left alone."""
    x, y, width, height = cv2.boundingRect((alpha > 1 / 255).view(np.uint8))
    rows = slice(max(y - 1, 0), min(y + height + 1, alpha.shape[0]))
    columns = slice(max(x - 1, 0), min(x + width + 1, alpha.shape[1]))
    scales = np.divide(plane.shape, alpha.shape)
    box = (slice(round(s.start * k), round(s.stop * k)) for s, k in zip((rows, columns), scales, strict=True))
    if width and (region := plane[tuple(box)]).size:
        blend(region, layer[rows, columns], alpha[rows, columns])


def _write_photo(location: str, frame: Frame, density: Floats) -> None:
    width, height = (min(side, _MAX_JPEG_SIDE) for side in frame.picture.size)
    storage.write_bytes(location, jpeg_bytes(draw_heat(frame.picture.rgb(width, height), density), quality=90))
