"""A frame and its heat as small images, which a browser shows as they are."""

from typing import NamedTuple

import cv2
import numpy as np

from streamsal.arrays import Floats
from streamsal.consumers.heat import heat_layer
from streamsal.video.frame import Picture, shrunk_size
from streamsal.video.photo import jpeg_bytes

_JPEG_QUALITY = 80


class Preview(NamedTuple):
    picture_jpeg: bytes
    heat_png: bytes
    """Transparent where the map is cold. It stretches over the whole picture."""


def make_preview(picture: Picture, density: Floats, longest_side_px: int) -> Preview:
    rgb = picture.rgb(*shrunk_size(picture.size, longest_side_px))
    colours, alpha = heat_layer(density, opacity=1.0)
    heat = np.dstack([colours[..., ::-1], (255 * alpha).astype(np.uint8)])
    return Preview(jpeg_bytes(rgb, _JPEG_QUALITY), cv2.imencode(".png", heat)[1].tobytes())
