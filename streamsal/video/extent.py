"""How large and how long a video or photo is, without decoding all of it."""

import math
import warnings
from contextlib import closing, suppress
from dataclasses import dataclass

import av
from PIL import ExifTags, Image

from streamsal.video.clock import FrameClock, as_fraction
from streamsal.video.container import open_video, video_stream
from streamsal.video.reader import is_photo, read_frames

_QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations


@dataclass(frozen=True)
class Extent:
    width: int
    height: int
    duration_s: float
    """Until the last frame ends. Infinite for a photo."""

    @property
    def is_photo(self) -> bool:
        return math.isinf(self.duration_s)


def read_extent(source: str) -> Extent:
    """The size as displayed: upright, in square pixels."""
    if is_photo(source):
        # On any failure, the full reader below takes over, and names the cause.
        with suppress(OSError, SyntaxError, ValueError, Image.DecompressionBombError):
            return Extent(*_size_in_header(source), math.inf)
    with closing(read_frames(source)) as frames:
        first = next(frames)
        return Extent(*first.picture.size, math.inf if first.is_photo else _duration_s(source))


def _size_in_header(source: str) -> tuple[int, int]:
    with warnings.catch_warnings(action="ignore"), Image.open(source, formats=("JPEG", "PNG", "BMP", "WEBP")) as image:
        # PNG's own `getexif` decodes the whole picture.
        turned = Image.Image.getexif(image).get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        return (image.height, image.width) if turned else image.size


def _duration_s(source: str) -> float:
    """From the packets, since containers give no duration, an estimate, or that of the sound."""
    with open_video(source) as container:
        stream = video_stream(source, container)
        clock, tick_s = FrameClock(stream), float(as_fraction(stream.time_base))
        first, last, count, total_s = math.inf, (-(2**63), 0), 0, 0.0
        with suppress(av.FFmpegError):  # a damaged video lasts as long as it can be read
            for packet in container.demux(stream):
                if packet.size and not packet.is_discard:
                    count, total_s = count + 1, total_s + clock.length_s(-1, packet.pts, packet.duration)
                    if packet.pts is not None:
                        first, last = min(first, packet.pts), max(last, (packet.pts, packet.duration or 0))
        stamped_s = (last[0] - first) * tick_s + clock.length_s(count - 1, *last)
        return max(total_s, stamped_s)  # timestamps can be missing, or start again at a splice
