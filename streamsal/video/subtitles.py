"""Carrying one track of text subtitles into an MP4."""

from contextlib import suppress
from fractions import Fraction

import av
from av.container import OutputContainer
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle

from streamsal.video.clock import as_fraction

TEXT_CODECS = {"mov_text", "subrip", "ass", "ssa", "webvtt", "text"}
_MAX_TEXT_BYTES = 2**16 - 1
_TICK_S = Fraction(1, 1000)


class SubtitleTrack:
    """MP4's own kind is plain text, which shows one cue at a time."""

    def __init__(self, stream: SubtitleStream, output: OutputContainer, origin_s: float) -> None:
        self._stream, self._output, self._origin_s = stream, output, origin_s
        self._shown_until_ms = 0
        self.target = output.add_stream("mov_text")
        self.target.time_base = _TICK_S
        plain = av.CodecContext.create("subrip", "r")  # once open, it holds FFmpeg's default style
        plain.open()
        self.target.codec_context.subtitle_header = plain.subtitle_header

    def write(self, packet: av.Packet) -> float:
        """Returns the packet's time in the output."""
        tick_s = float(as_fraction(self._stream.time_base))
        start_s = (packet.pts or 0) * tick_s - self._origin_s
        start_ms = max(round(1000 * start_s), self._shown_until_ms)
        end_ms = round(1000 * (start_s + (packet.duration or 0) * tick_s))
        with suppress(av.InvalidDataError):
            text = b"\n".join(each.dialogue for each in self._stream.decode(packet) if isinstance(each, AssSubtitle))
            if end_ms > start_ms and 0 < len(text) <= _MAX_TEXT_BYTES:
                cue = av.Packet(len(text).to_bytes(2) + text)
                cue.stream, cue.time_base, cue.duration = self.target, _TICK_S, end_ms - start_ms
                cue.pts = cue.dts = start_ms
                self._shown_until_ms = end_ms
                self._output.mux_one(cue)
        return start_s

    def finish(self) -> None:
        pass
