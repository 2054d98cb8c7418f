"""Carrying one track of text subtitles into an MP4."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

import av
from av.container import OutputContainer
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle

from streamsal.video.clock import as_fraction

TEXT_CODECS = {"mov_text", "subrip", "ass", "ssa", "webvtt", "text"}
_DRAWING = re.compile(rb"\\p[1-9]")  # ASS's tag for a shape, whose text is coordinates
_MAX_TEXT_BYTES = 2**16 - 1
_UNSTATED_LENGTH_MS = 4000
_TICK_S = Fraction(1, 1000)


class _Cue(NamedTuple):
    text: bytes
    end_ms: int
    has_stated_end: bool


class SubtitleTrack:
    """MP4's own kind is plain text that shows one cue at a time, so cues that overlap are shown as one."""

    def __init__(self, stream: SubtitleStream, output: OutputContainer, origin_s: float) -> None:
        self.unreadable_cues = 0
        self._stream, self._output, self._origin_s = stream, output, origin_s
        self._shown: list[_Cue] = []
        self._written_ms = 0
        self.target = output.add_stream("mov_text")
        self.target.time_base = _TICK_S
        plain = av.CodecContext.create("subrip", "r")  # once open, it holds FFmpeg's default style
        plain.open()
        self.target.codec_context.subtitle_header = plain.subtitle_header

    def write(self, packet: av.Packet) -> float:
        """Returns the packet's time in the output."""
        tick_s = float(as_fraction(self._stream.time_base))
        start_s = (packet.pts or 0) * tick_s - self._origin_s
        start_ms, length_ms = round(1000 * start_s), round(1000 * (packet.duration or 0) * tick_s)
        self._write_until(start_ms)
        self._shown = [cue for cue in self._shown if cue.has_stated_end]
        try:
            parts = [each for each in self._stream.decode(packet) if isinstance(each, AssSubtitle)]
        except av.FFmpegError:
            self.unreadable_cues += 1
            return start_s
        text = b"\n".join(each.dialogue for each in parts if not _DRAWING.search(each.ass))
        end_ms = start_ms + (length_ms or _UNSTATED_LENGTH_MS)
        if text and end_ms > self._written_ms:
            self._shown.append(_Cue(text, end_ms, length_ms > 0))
        return start_s

    def finish(self) -> None:
        self._write_until(math.inf)

    def _write_until(self, time_ms: float) -> None:
        while self._shown and self._written_ms < time_ms:
            end_ms = int(min(time_ms, *(cue.end_ms for cue in self._shown)))
            text = b"\n".join(dict.fromkeys(cue.text for cue in self._shown))[:_MAX_TEXT_BYTES]
            packet = av.Packet(len(text).to_bytes(2) + text)
            packet.stream, packet.time_base, packet.duration = self.target, _TICK_S, end_ms - self._written_ms
            packet.pts = packet.dts = self._written_ms
            self._output.mux_one(packet)
            self._shown, self._written_ms = [cue for cue in self._shown if cue.end_ms > end_ms], end_ms
        if time_ms < math.inf:
            self._written_ms = max(self._written_ms, int(time_ms))
