"""True display times from a stream's timestamps."""

import math
from collections import deque
from fractions import Fraction
from typing import Any

import av

_FALLBACK_RATE_FPS = 25


def as_fraction(ratio: Any) -> Fraction:
    """PyAV's ratios differ in type between its versions. An unknown one is 0."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)


class FrameClock:
    """Gives each decoded frame a time that starts at 0 and always rises."""

    def __init__(self, stream: av.VideoStream) -> None:
        self.rate_fps = as_fraction(stream.guessed_rate or stream.average_rate or _FALLBACK_RATE_FPS)
        self.step_s = float(1 / self.rate_fps)
        self._tick_s = float(as_fraction(stream.time_base))
        # AVI stores no display times: the n-th frame shown takes the slot of the n-th packet.
        self._slots: deque[int | None] | None = deque() if stream.container.format.name == "avi" else None
        is_mp4 = stream.container.format.name.startswith("mov")
        self._stated = stream.frames if is_mp4 else 0, (stream.start_time or 0) + (stream.duration or 0)
        self.origin_s: float | None = None
        self._last_s: float | None = None

    @property
    def counts_packets(self) -> bool:
        return self._slots is not None

    @property
    def waiting_packets(self) -> int:
        """Where times come from counting, the packets whose frames have not been shown."""
        return len(self._slots or ())

    def join(self, origin_s: float) -> None:
        """Start in mid-file. `origin_s` is the timestamp of the file's first frame."""
        self.origin_s, self._last_s = origin_s, -math.inf

    def note_packet(self, packet: av.Packet) -> None:
        if self._slots is not None and packet.size:
            self._slots.append(packet.dts)

    def length_s(self, index: int, pts: int | None, duration: int | None) -> float:
        """An MP4 states lengths in decoding order, so that of its last frame shows only in where the track ends."""
        count, end = self._stated
        if count and pts is not None and end > pts:
            duration = end - pts if index == count - 1 else min(duration or 0, end - pts)
        return max(duration or 0, 0) * self._tick_s or self.step_s

    def time_s(self, frame: av.VideoFrame) -> float:
        ticks = self._slots.popleft() if self._slots else frame.pts
        time_s = 0.0 if self._last_s is None else self._last_s + self.step_s
        if ticks is not None:
            stamp_s = ticks * self._tick_s
            if self.origin_s is None or self._last_s is None or stamp_s - self.origin_s <= self._last_s:
                self.origin_s = stamp_s - time_s  # the first frame, or a splice where timestamps start again
            else:
                time_s = stamp_s - self.origin_s
        self._last_s = time_s
        return time_s
