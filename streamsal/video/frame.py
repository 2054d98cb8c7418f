"""A displayed frame: its time, and its picture upright with square pixels at any size."""

from dataclasses import dataclass
from typing import Protocol

import cv2

from streamsal.arrays import Pixels


class Picture(Protocol):
    @property
    def size(self) -> tuple[int, int]:
        """Width and height as displayed, in square pixels."""

    def rgb(self, width: int, height: int) -> Pixels:
        """The whole picture as a (height, width, 3) array, full range."""

    def luma(self, width: int, height: int) -> Pixels:
        """The whole picture as a (height, width) array, full range. Cheap enough for every frame."""


@dataclass(frozen=True)
class Frame:
    index: int
    time_s: float
    picture: Picture
    is_photo: bool = False
    length_s: float = 0.0
    """How long a file says that it is shown. Only a last frame needs it, and one may be held for many seconds."""


@dataclass(frozen=True, eq=False)
class ArrayPicture:
    """A picture held as an upright (height, width, 3) RGB array."""

    pixels: Pixels

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    def rgb(self, width: int, height: int) -> Pixels:
        return resized(self.pixels, width, height)

    def luma(self, width: int, height: int) -> Pixels:
        return resized(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY), width, height)


def resized(pixels: Pixels, width: int, height: int) -> Pixels:
    """Scale without aliasing. Exact halvings and one linear step cost a fraction of a general area filter."""
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)


def fitted_size(size: tuple[int, int], longest_side_px: int) -> tuple[int, int]:
    scale = longest_side_px / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def shrunk_size(size: tuple[int, int], longest_side_px: int) -> tuple[int, int]:
    """Never enlarged."""
    return fitted_size(size, min(longest_side_px, max(size)))
