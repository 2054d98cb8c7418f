"""Cutting a crop out of a picture, and showing it on the whole, without leaving Y, U and V."""

from collections.abc import Sequence

import av
import cv2

from streamsal.video.canvas import Canvas, planes
from streamsal.video.frame import Picture, shrunk_size

_DIMMED = 0.35


def cropped(canvas: Canvas, picture: Picture, crop: Sequence[int], size: tuple[int, int]) -> av.VideoFrame:
    """`crop` is x, y, width and height, exact to a pixel: steps of two would make a slow pan judder."""
    width, height = min(crop[2], canvas.size[0]) // 2 * 2, min(crop[3], canvas.size[1]) // 2 * 2
    x, y = min(crop[0], canvas.size[0] - width), min(crop[1], canvas.size[1] - height)
    right, down = x % 2, y % 2
    frame = canvas.draw(picture, (x - right, y - down, width + 2 * right, height + 2 * down))
    if right or down:
        luma, *chromas = planes(frame)
        frame = av.VideoFrame(width, height, canvas.pixel_format)
        canvas.colour.tag(frame)
        new_luma, *new_chromas = planes(frame)
        new_luma[:] = luma[down : down + height, right : right + width]
        for chroma, new in zip(chromas, new_chromas, strict=True):  # colour lies half way between two samples
            new[:] = cv2.addWeighted(chroma[: height // 2, : width // 2], 0.5, chroma[down:, right:], 0.5, 0)
    return frame if (width, height) == size else frame.reformat(*size, interpolation="BICUBIC")


def outlined(canvas: Canvas, picture: Picture, box: Sequence[float]) -> av.VideoFrame:
    """The 8-bit picture, dimmed outside a white box: left, top, right and bottom as shares of it."""
    frame = canvas.draw(picture)
    for index, plane in enumerate(planes(frame)):
        height, width = plane.shape
        left, top, right, bottom = (round(share * side) for share, side in zip(box, (width, height) * 2, strict=True))
        inside = plane[top:bottom, left:right].copy()
        plane[:] = cv2.addWeighted(plane, _DIMMED, plane, 0, (1 - _DIMMED) * (128 if index else 16))
        plane[top:bottom, left:right] = 128 if index else 235
        rim = 1 if index else 2
        plane[top:bottom, left:right][rim:-rim, rim:-rim] = inside[rim:-rim, rim:-rim]
    return frame


def shrunk(canvas: Canvas, longer_side: int) -> Canvas:
    return Canvas(shrunk_size(canvas.size, longer_side), canvas.colour, canvas.pixel_format)
