"""Decoded frames as they are meant to be displayed. PyAV applies neither rotation nor pixel shape."""

from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from streamsal.arrays import Pixels
from streamsal.video.clock import as_fraction
from streamsal.video.frame import resized

_UNTAGGED_COLORSPACE = 2
_LIMITED_RANGE_PLANAR = {"yuv420p", "yuv422p", "yuv444p", "nv12"}
_FULL_RANGE_PLANAR = {"yuvj420p", "yuvj422p", "yuvj444p"}


@dataclass(frozen=True)
class Orientation:
    """From stored to displayed: first the transposition, then the flips."""

    transposed: bool = False
    flipped_x: bool = False
    flipped_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    @property
    def changes_picture(self) -> bool:
        return self.transposed or self.flipped_x or self.flipped_y

    def apply(self, pixels: Pixels) -> Pixels:
        if self.transposed:
            pixels = cv2.transpose(pixels)
        if self.flipped_x:
            pixels = cv2.flip(pixels, 1)
        return cv2.flip(pixels, 0) if self.flipped_y else np.ascontiguousarray(pixels)


def pixel_aspect(stream: av.VideoStream) -> float:
    return float(as_fraction(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio)) or 1.0


def is_untagged_hd(frame: av.VideoFrame) -> bool:
    """FFmpeg reads untagged video as BT.601, but players take HD to be BT.709."""
    return frame.colorspace == _UNTAGGED_COLORSPACE and frame.height > 576


class Display:
    """How one stream's frames are shown. Its scalers are costly to set up, and are not thread-safe."""

    def __init__(self, pixel_aspect: float, first_frame: av.VideoFrame) -> None:
        self.pixel_aspect = pixel_aspect
        self.orientation = Orientation.of(first_frame)
        self.rgb_scaler = VideoReformatter()
        self.luma_scaler = VideoReformatter()


@dataclass(frozen=True)
class DecodedPicture:
    stored: av.VideoFrame
    display: Display

    @property
    def size(self) -> tuple[int, int]:
        return self._turned(max(1, round(self.stored.width * self.display.pixel_aspect)), self.stored.height)

    def rgb(self, width: int, height: int) -> Pixels:
        scaled = self.display.rgb_scaler.reformat(
            self.stored,
            *self._turned(width, height),
            "rgb24",
            src_colorspace=Colorspace.ITU709 if is_untagged_hd(self.stored) else None,
            threads=1,
        )
        return self.display.orientation.apply(scaled.to_ndarray().astype(np.uint8, copy=False))

    def luma(self, width: int, height: int) -> Pixels:
        width, height = self._turned(width, height)
        layout = self.stored.format.name
        if layout in _LIMITED_RANGE_PLANAR or layout in _FULL_RANGE_PLANAR:
            plane = self.stored.planes[0]
            rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, plane.line_size)
            # Leaving out rows of a large plane saves memory traffic; at least two remain for each row of the result.
            step = max(1, plane.height // (2 * height))
            luma = _shrunk(rows[step // 2 :: step, : plane.width], width, height)
            if layout in _LIMITED_RANGE_PLANAR and self.stored.color_range != ColorRange.JPEG:
                luma = cv2.addWeighted(luma, 255 / 219, luma, 0, -16 * 255 / 219)
        else:
            scaled = self.display.luma_scaler.reformat(self.stored, width, height, "gray", threads=1)
            luma = scaled.to_ndarray().astype(np.uint8, copy=False)
        return self.display.orientation.apply(luma)

    def _turned(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.display.orientation.transposed else (width, height)


def _shrunk(plane: Pixels, width: int, height: int) -> Pixels:
    """Sample the plane at twice the wanted size, and average."""
    if plane.shape[1] > 2 * width and plane.shape[0] > 2 * height:
        plane = cv2.resize(plane, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return resized(plane, width, height)
