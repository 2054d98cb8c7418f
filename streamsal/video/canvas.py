"""Decoded pictures made ready for an encoder: upright, in square pixels and 4:2:0, never passing through RGB."""

from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from streamsal.video.decoded import DecodedPicture, is_untagged_hd
from streamsal.video.frame import Picture

_RGB, _BT709, _UNTAGGED, _BT601 = 0, 1, 2, 6  # FFmpeg's numbers for colour matrices
_RED_AND_BLUE_WEIGHTS = {_BT709: (0.2126, 0.0722), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}


@dataclass(frozen=True)
class Colour:
    """A video's colour tags, in FFmpeg's numbers."""

    colorspace: int
    color_range: int
    color_primaries: int
    color_trc: int

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Colour":
        """Missing tags become what players assume, as a crop could change their guess."""
        matrix, full_range = int(frame.colorspace), frame.color_range == ColorRange.JPEG
        if _is_rgb(frame):
            matrix, full_range = _BT601, False
        elif matrix == _UNTAGGED:
            matrix = _BT709 if is_untagged_hd(frame) else _BT601
        color_range = ColorRange.JPEG if full_range else ColorRange.MPEG
        return cls(matrix, int(color_range), int(frame.color_primaries), int(frame.color_trc))

    def tag(self, target: av.VideoFrame | av.VideoCodecContext) -> None:
        for name, value in vars(self).items():
            setattr(target, name, value)

    def from_rgb(self) -> np.ndarray:
        """The (3, 4) affine map from 8-bit RGB to 8-bit Y, U and V."""
        red, blue = _RED_AND_BLUE_WEIGHTS.get(self.colorspace, (0.299, 0.114))
        luma = np.array([red, 1 - red - blue, blue])
        matrix = np.stack([luma, (np.eye(3)[2] - luma) / (2 - 2 * blue), (np.eye(3)[0] - luma) / (2 - 2 * red)])
        if self.color_range == ColorRange.JPEG:
            return np.column_stack([matrix, [0, 128, 128]])
        return np.column_stack([matrix * np.array([[219], [224], [224]]) / 255, [16, 128, 128]])


def _is_rgb(frame: av.VideoFrame) -> bool:
    return frame.format.is_rgb or frame.format.has_palette or frame.colorspace == _RGB


def even_size(size: tuple[int, int]) -> tuple[int, int]:
    """4:2:0 colour needs even sides."""
    return max(2, size[0] // 2 * 2), max(2, size[1] // 2 * 2)


def planes(frame: av.VideoFrame) -> list[np.ndarray]:
    """Views of a planar frame's Y, U and V."""
    sample = np.uint16 if frame.format.components[0].bits > 8 else np.uint8
    return [np.frombuffer(memoryview(p), sample).reshape(p.height, -1)[:, : p.width] for p in frame.planes]


class Canvas:
    """Brings one video's pictures to one size and format, even if the video's own change."""

    def __init__(self, size: tuple[int, int], colour: Colour, pixel_format: str = "yuv420p") -> None:
        self.size, self.colour, self.pixel_format = even_size(size), colour, pixel_format
        self._scaler = VideoReformatter()

    def draw(self, picture: Picture, crop: tuple[int, int, int, int] | None = None) -> av.VideoFrame:
        """A new frame, free to be drawn on. `crop` is x, y, width and height on the canvas, rounded down to even."""
        assert isinstance(picture, DecodedPicture), "a photo has no planes"
        orientation, stored = picture.display.orientation, picture.stored
        width, height = self.size[::-1] if orientation.transposed else self.size
        fitted = self._scaler.reformat(
            stored,
            width,
            height,
            self.pixel_format,
            dst_colorspace=Colorspace.ITU601 if _is_rgb(stored) else None,
            src_color_range=stored.color_range or ColorRange.MPEG,
            dst_color_range=self.colour.color_range,
            threads=1,
        )
        x, y, width, height = (side // 2 * 2 for side in crop or (0, 0, *self.size))
        frame = av.VideoFrame(width, height, self.pixel_format)
        self.colour.tag(frame)
        for source, target, step in zip(planes(fitted), planes(frame), (1, 2, 2), strict=True):
            upright = orientation.apply(source) if orientation.changes_picture else source
            target[:] = upright[y // step : (y + height) // step, x // step : (x + width) // step]
        return frame
