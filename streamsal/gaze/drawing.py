"""Fixations drawn over a picture."""

import cv2
import numpy as np
from numpy.typing import NDArray

from streamsal.arrays import Pixels
from streamsal.gaze.dataset import Fixations

_PALETTE = cv2.applyColorMap(np.linspace(20, 235, 12).astype(np.uint8)[None], cv2.COLORMAP_TURBO)[0, :, ::-1]
_PALETTE_STRIDE = 5  # neighbours in a list get colours far apart
_DOTS_PER_SIDE = 60


def observer_colours(gaze: Fixations, observers: NDArray[np.str_]) -> Pixels:
    """RGB for each fixation. `observers` are all of them, sorted."""
    return _PALETTE[observers.searchsorted(gaze.observer) * _PALETTE_STRIDE % len(_PALETTE)]


def draw_gaze(rgb: Pixels, gaze: Fixations, observers: NDArray[np.str_] | None = None) -> Pixels:
    """A copy with a dot on each fixation: white or, given all `observers`, in the observer's colour."""
    drawn = np.array(rgb, order="C")
    colours = np.full((len(gaze), 3), 255) if observers is None else observer_colours(gaze, observers)
    draw_dots(drawn, gaze, colours, np.zeros(3))
    return drawn


def draw_dots(pixels: Pixels, gaze: Fixations, colours: np.ndarray, rim: np.ndarray) -> None:
    """In place, on a picture or one of its planes."""
    height, width = pixels.shape[:2]
    radius = max(2, round(max(width, height) / _DOTS_PER_SIDE / 2))
    for x, y, colour in zip(gaze.x * width, gaze.y * height, colours.tolist(), strict=True):
        cv2.circle(pixels, (int(x), int(y)), radius + 1, rim.tolist(), -1, cv2.LINE_AA)
        cv2.circle(pixels, (int(x), int(y)), radius, colour, -1, cv2.LINE_AA)
