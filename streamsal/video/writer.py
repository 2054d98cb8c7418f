"""Writing an MP4 that keeps a source's timing, sound and colour tags. It appears whole or not at all.

with write_video(out, source) as video:
    for frame in read_frames(source):
        video.write(video.canvas.draw(frame.picture), frame)
"""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction

import av
from av.container import OutputContainer

from streamsal import storage
from streamsal.errors import OutputError, VideoError
from streamsal.video.canvas import Canvas, Colour
from streamsal.video.clock import FrameClock
from streamsal.video.container import open_video, video_stream
from streamsal.video.decoded import DecodedPicture, Display, pixel_aspect
from streamsal.video.encoders import encoder_threads
from streamsal.video.frame import Frame
from streamsal.video.hdr import brightness_of, with_brightness
from streamsal.video.tracks import Tracks

_log = logging.getLogger(__name__)

TICK_S = Fraction(1, 240_000)  # every usual frame rate is a whole number of these, 24000/1001 included
_MAX_TICKS = 2**31 - 1
_DEFAULT_OPTIONS = {"preset": "veryfast", "crf": "20"}


@dataclass(frozen=True)
class Opening:
    """How a video begins."""

    size: tuple[int, int]
    colour: Colour
    bits: int
    rate_fps: Fraction
    origin_s: float
    has_sound: bool
    brightness: dict[str, str]
    """An HDR video's mastering display and light levels, if it states them."""

    @classmethod
    def of(cls, source: str) -> "Opening":
        with open_video(source) as container, suppress(av.FFmpegError):
            stream = video_stream(source, container)
            stream.codec_context.thread_count = 1
            clock = FrameClock(stream)
            for packet in container.demux(stream):
                clock.note_packet(packet)
                with suppress(av.FFmpegError):
                    for first in stream.decode(packet):
                        clock.time_s(first)
                        size = DecodedPicture(first, Display(pixel_aspect(stream), first)).size
                        bits, sound = first.format.components[0].bits, bool(container.streams.audio)
                        light = brightness_of(first)
                        return cls(size, Colour.of(first), bits, clock.rate_fps, clock.origin_s or 0.0, sound, light)
        raise VideoError(f"{source}: no frame can be decoded")


class _Mp4:
    """Interleaves video packets with the source's other tracks."""

    def __init__(self, container: OutputContainer, stream: av.VideoStream, tracks: Tracks | None) -> None:
        self._container, self._stream, self._tracks = container, stream, tracks

    def add(self, packet: av.Packet) -> None:
        if self._tracks:
            self._tracks.advance(float((packet.dts or 0) * TICK_S))
        packet.stream = self._stream
        self._container.mux_one(packet)


class VideoWriter:
    """Made by `write_video`. The first frame sets the size."""

    def __init__(self, mp4: _Mp4, stream: av.VideoStream, canvas: Canvas, step_s: Fraction) -> None:
        self.canvas = canvas
        self._mp4, self._stream = mp4, stream
        self._step, self._end = round(step_s / TICK_S), 0
        self._last: int | None = None
        self._first_dts = 0
        self._held: av.Packet | None = None

    def write(self, frame: av.VideoFrame, original: Frame, start_s: float = 0.0) -> None:
        """Encode a frame of `canvas.draw`, changed as need be, at the time of its `original` less `start_s`."""
        if self._last is None:
            self._stream.codec_context.width, self._stream.codec_context.height = frame.width, frame.height
        ticks = round((original.time_s - start_s) * TICK_S.denominator)
        self._last = max(ticks, 0 if self._last is None else self._last + 1)
        self._end = self._last + (round(original.length_s * TICK_S.denominator) or self._step)
        frame.pts, frame.time_base = self._last, TICK_S
        self._encode(frame)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            if (
                abs((packet.pts or 0) - (packet.dts or 0)) > _MAX_TICKS
            ):  # x265 leaves it unset in a video of a frame or two
                packet.dts = packet.pts
            if self._held is None:
                self._first_dts = packet.dts or 0
            else:
                self._mp4.add(self._held)
            packet.duration = min(self._end - (packet.pts or 0), _MAX_TICKS if packet.pts == self._last else self._step)
            self._held = packet

    def _finish(self) -> None:
        """An MP4 lasts until its last packet ends, counted in decoding order. So that one makes up the length."""
        self._encode(None)
        if self._held is not None:
            self._held.duration = min(max(self._end + self._first_dts - (self._held.dts or 0), 1), _MAX_TICKS)
            self._mp4.add(self._held)


@contextmanager
def write_video(
    location: storage.Location,
    source: str,
    codec: str = "libx264",
    options: Mapping[str, str] | None = None,
    faithful: bool = False,
    sound: bool = True,
) -> Iterator[VideoWriter]:
    """Write frames of `source`, upright and with square pixels, to an MP4 that replaces any at `location`.

    `options` go to the encoder. A `faithful` video is to stand in for its source, and not only to be looked at. It has
    subtitles and chapters, and 10 bits if the source has over 8, which not every browser plays.
    """
    opening = Opening.of(source)
    canvas = Canvas(opening.size, opening.colour, "yuv420p10le" if faithful and opening.bits > 8 else "yuv420p")
    options = with_brightness(codec, _DEFAULT_OPTIONS if options is None else options, opening.brightness)
    with _new_mp4(location) as container, ExitStack() as stack:
        stream = container.add_stream(codec, opening.rate_fps, options)
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        context.pix_fmt, context.time_base, stream.time_base = canvas.pixel_format, TICK_S, TICK_S
        context.thread_count, context.thread_type = encoder_threads(), "AUTO"
        opening.colour.tag(context)
        if context.codec.canonical_name == "hevc":
            context.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's default
        track = stack.enter_context(_tracks_of(source, container, opening, faithful)) if sound else None
        writer = VideoWriter(_Mp4(container, stream, track), stream, canvas, 1 / opening.rate_fps)
        yield writer
        if writer._last is None:
            raise VideoError(f"{source}: no frame to write")
        writer._finish()


def join_videos(location: storage.Location, source: str, pieces: Iterable[tuple[str, float]]) -> None:
    """Join silent pieces, each with its start time, and add the sound. They have one encoding, and no B-frames."""
    opening, mp4 = Opening.of(source), None
    with _new_mp4(location) as container, ExitStack() as stack:
        for piece, start_s in pieces:
            with open_video(piece) as opened:
                if mp4 is None:
                    stream = container.add_stream_from_template(opened.streams.video[0], opaque=True)
                    stream.time_base = TICK_S
                    mp4 = _Mp4(container, stream, stack.enter_context(_tracks_of(source, container, opening, False)))
                for packet in opened.demux(video=0):
                    if packet.pts is not None:
                        packet.pts = packet.dts = packet.pts + round(start_s / TICK_S)
                        mp4.add(packet)


@contextmanager
def _new_mp4(location: storage.Location) -> Iterator[OutputContainer]:
    options = {"movflags": "+faststart", "movie_timescale": str(TICK_S.denominator)}
    try:
        with (
            storage.written_atomically(location) as draft,
            av.open(str(draft), "w", "mp4", container_options=options) as container,
        ):
            yield container
    except av.FFmpegError as error:  # a full disk is an OSError, and is an OutputError by now
        raise EncodingError(f"{location}: cannot be encoded: {error.strerror}") from error


@contextmanager
def _tracks_of(source: str, container: OutputContainer, opening: Opening, faithful: bool) -> Iterator[Tracks | None]:
    if not (faithful or opening.has_sound):  # nothing to carry, so the source is not opened again
        yield None
        return
    with open_video(source) as opened:
        tracks = Tracks(opened, container, opening.origin_s, sound_only=not faithful)
        yield tracks
        tracks.finish()
    if faithful and (losses := tracks.losses()):
        _log.warning("%s: its output lacks %s", source, " and ".join(losses))


class EncodingError(OutputError):
    """The encoder or the MP4 format cannot take this video. Other videos may still be written."""
