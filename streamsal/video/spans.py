"""Reading a long video in spans, which together give the frames and times of reading it whole.

The frames are foretold from the packets, without decoding. Each span then checks that it decoded just those frames.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from streamsal.arrays import Doubles
from streamsal.errors import VideoError
from streamsal.video.clock import as_fraction
from streamsal.video.container import open_video, reading
from streamsal.video.frame import Frame
from streamsal.video.reader import Decoding

_SEEKABLE_FORMATS = {"mov", "matroska", "avi", "mpegts", "mpeg", "flv", "mxf", "ivf"}
_SEEK_EARLY_S = (0, 2, 20)  # a seek in a transport stream can land after its target
_EXTRA_WARM_UP_FRAMES = 6  # a cut is found from up to six frames, however far apart


class SpanError(VideoError):
    """The video does not decode as its packets foretold, so it has to be read whole."""


class Keyframe(NamedTuple):
    frame: int
    stamp: int
    seek_stamp: int
    offset: int


@dataclass(frozen=True)
class Span:
    frames: range
    start_s: float
    warm_up_frame: int
    """The first frame that is read. Those before `frames` are only there to warm a predictor up."""
    keyframe: Keyframe | None
    """Where decoding starts; None for the start of the file."""
    origin_s: float
    checksum: int
    """Of the times from `warm_up_frame` on."""
    total_frames: int


@dataclass(frozen=True, eq=False)
class Timeline:
    times_s: Doubles
    origin_s: float
    keyframes: list[Keyframe]

    def split(self, frames: range, count: int, warm_up_s: float) -> list[Span]:
        """Up to `count` spans of about one length. Each warms up from a keyframe, so no decoding is wasted."""
        key_frames = np.array([key.frame for key in self.keyframes]) + _EXTRA_WARM_UP_FRAMES
        starts = np.searchsorted(self.times_s, self.times_s[key_frames[key_frames < frames.stop]] + warm_up_s + 1e-6)
        starts = starts[(starts > frames.start) & (starts < frames.stop)]
        ideals = np.linspace(frames.start, frames.stop, count + 1 if len(starts) else 2)[1:-1]
        bounds = sorted({frames.start, frames.stop, *(int(starts[np.abs(starts - at).argmin()]) for at in ideals)})
        return [self.span(range(*pair), warm_up_s) for pair in pairwise(bounds)]

    def span(self, frames: range, warm_up_s: float) -> Span:
        start_s = float(self.times_s[frames.start])
        first = max(0, int(np.searchsorted(self.times_s, start_s - warm_up_s, "right")) - 1 - _EXTRA_WARM_UP_FRAMES)
        keyframe = next((key for key in reversed(self.keyframes) if 0 < key.frame <= first), None)
        checksum = zlib.crc32(self.times_s[first : frames.stop].tobytes())
        return Span(frames, start_s, first, keyframe, self.origin_s, checksum, len(self.times_s))


def scan(source: str) -> Timeline | None:
    """None if the video cannot be read in spans: it is damaged, cannot be sought, or its timestamps do not tell."""
    with open_video(source) as container:
        if container.format.name.partition(",")[0] not in _SEEKABLE_FORMATS:
            return None
        decoding, stamps, keys = Decoding(source, container), [], []
        for packet in decoding.packets(container.demux(decoding.stream)):
            stamp = packet.dts if decoding.clock.counts_packets else packet.pts
            if stamp is None:
                return None
            if not packet.is_discard:
                stamps.append(stamp)
                if packet.is_keyframe and (packet.pos or 0) > 0:
                    keys.append((stamp, stamp if packet.dts is None else packet.dts, packet.pos or 0))
        tick_s = float(as_fraction(decoding.stream.time_base))
    decoding.check_structure()
    if decoding.damage or len(keys) < 2 or keys != sorted(keys):
        return None
    ordered = np.sort(stamps)
    ordered = ordered[ordered >= keys[0][0]]  # what is shown before the first keyframe cannot be decoded
    if (np.diff(ordered) == 0).any():
        return None
    origin_s = int(ordered[0]) * tick_s
    keyframes = [Keyframe(int(np.searchsorted(ordered, key[0])), *key) for key in keys]
    timeline = Timeline(ordered * tick_s - origin_s, origin_s, keyframes)
    return timeline if _passes_trial(source, timeline) else None


def read_span(source: str, span: Span) -> Iterator[Frame]:
    """The span's frames, after those of its warm-up. Damage and SpanError are raised at the end."""
    with open_video(source) as container:
        decoding, key = Decoding(source, container), span.keyframe
        clock, checksum, is_last = decoding.clock, 0, span.frames.stop == span.total_frames
        if key:
            decoding.next_index = key.frame
            clock.join(span.origin_s)
        packets = _packets_from(decoding, container, key) if key else container.demux(decoding.stream)
        # In an open GOP, the frames shown before the keyframe lean on the GOP before it.
        for frame in decoding.frames(packets, key.stamp if key and not clock.counts_packets else None):
            if frame.index < span.frames.start:
                decoding.damage = None  # the span before this one reports it
            if frame.index >= span.warm_up_frame:
                checksum = zlib.crc32(np.float64(frame.time_s).tobytes(), checksum)
                if frame.index < span.frames.stop:
                    yield frame
            if frame.index + 1 == span.frames.stop and not is_last:
                break
        if checksum != span.checksum or not decoding.end_with_no_frame_lost():
            raise SpanError(f"{source}: the frames from {span.frames.start} on are not those of its packets")
    decoding.raise_if_damaged()


def _passes_trial(source: str, timeline: Timeline) -> bool:
    """Read a few frames at the start and in the middle, which shows most misfits before work is spent."""
    middle = timeline.keyframes[len(timeline.keyframes) // 2].frame + _EXTRA_WARM_UP_FRAMES
    try:
        for start in (0, min(middle, len(timeline.times_s) - 1)):
            for _ in read_span(source, timeline.span(range(start, start + 1), 0)):
                pass
    except VideoError:
        return False
    return True


def _packets_from(decoding: Decoding, container: InputContainer, key: Keyframe) -> Iterator[av.Packet]:
    ticks_per_s = 1 / as_fraction(decoding.stream.time_base)
    with reading(decoding.source):
        for early_s in _SEEK_EARLY_S:
            try:
                container.seek(key.seek_stamp - round(early_s * ticks_per_s), stream=decoding.stream)
                packets = container.demux(decoding.stream)
                first = next((packet for packet in packets if (packet.pos or 0) >= key.offset), None)
            except av.FFmpegError:
                continue
            if first is not None and first.pos == key.offset:
                return chain([first], packets)
    raise SpanError(f"{decoding.source}: frame {key.frame} cannot be sought")
