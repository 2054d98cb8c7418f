"""Carrying one sound track into an MP4, in step with its picture."""

from contextlib import suppress
from fractions import Fraction

import av
from av.container import OutputContainer

from streamsal.video.clock import as_fraction

_PLAYS_IN_BROWSERS = {"aac", "mp3", "opus"}  # these are copied, and others become AAC
_MIN_COPIED_MP3_HZ = 16_000  # MP4 has no place for less
_AAC_RATE_HZ = 48000
_AAC_BITS_PER_CHANNEL_S = 80_000
_AAC_LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "4.0", 5: "5.0", 6: "5.1"}
_MAX_DRIFT_S = 0.1


class SoundTrack:
    def __init__(self, stream: av.AudioStream, output: OutputContainer, origin_s: float) -> None:
        self._stream, self._output = stream, output
        self._tick_s = as_fraction(stream.time_base)
        self._shift = -round(origin_s / self._tick_s)
        self._last: int | None = None
        self._last_duration = 0
        codec, rate_hz = stream.codec_context.codec.canonical_name, stream.codec_context.sample_rate
        self._copied = codec in _PLAYS_IN_BROWSERS and (codec != "mp3" or rate_hz >= _MIN_COPIED_MP3_HZ)
        self.lost_channels = 0 if self._copied else max(stream.codec_context.channels - 8, 0)
        if self._copied:
            self.target = output.add_stream_from_template(stream, opaque=True)
        else:
            has_bass = any(channel.name == "LFE" for channel in stream.codec_context.layout.channels)
            self._layout = _AAC_LAYOUTS.get(max(stream.codec_context.channels, 6 * has_bass), "7.1")
            self.target = output.add_stream("aac", rate=_AAC_RATE_HZ, layout=self._layout)
            self.target.codec_context.bit_rate = _AAC_BITS_PER_CHANNEL_S * self.target.codec_context.channels
            self._resampler: tuple[object, av.AudioResampler] | None = None
            self._next_sample: int | None = None

    def write(self, packet: av.Packet) -> float:
        """Returns the packet's time in the output."""
        following = 0 if self._last is None else self._last + max(1, self._last_duration)
        stamp = following if packet.pts is None else packet.pts + self._shift
        if self._last is not None and stamp <= self._last:  # a splice where timestamps start again
            if (self._last - stamp) * self._tick_s > _MAX_DRIFT_S:
                self._shift += following - stamp
            stamp = following
        self._last, self._last_duration = stamp, packet.duration or 0
        time_s = float(stamp * self._tick_s)
        with suppress(av.InvalidDataError):  # a broken packet leaves a moment of silence
            if self._copied:
                packet.pts = packet.dts = stamp
                packet.stream = self.target
                self._output.mux_one(packet)
            else:
                self._transcode(packet, round(time_s * _AAC_RATE_HZ))
        return time_s

    def finish(self) -> None:
        if not self._copied:
            self._output.mux(self.target.encode(None))

    def _transcode(self, packet: av.Packet, sample: int) -> None:
        try:
            frames = self._stream.decode(packet)
        except av.FFmpegError:
            return
        if not frames:  # WMA's decoder gives nothing for its first packets
            return
        if frames[0].pts is not None and packet.pts is not None:
            sample += round((frames[0].pts - packet.pts) * self._tick_s * _AAC_RATE_HZ)
        if self._next_sample is None:
            self._next_sample = sample
        while sample - self._next_sample > _MAX_DRIFT_S * _AAC_RATE_HZ:  # a hole in the source's sound
            silence = av.AudioFrame("fltp", self._layout, min(sample - self._next_sample, _AAC_RATE_HZ))
            silence.sample_rate = _AAC_RATE_HZ
            for plane in silence.planes:
                plane.update(bytes(plane.buffer_size))
            self._encode(silence)
        for frame in frames:
            kind = frame.format.name, frame.layout.name, frame.sample_rate  # broadcasts switch between layouts
            if self._resampler is None or self._resampler[0] != kind:
                self._resampler = kind, av.AudioResampler("fltp", self._layout, _AAC_RATE_HZ)
            frame.pts = None
            for resampled in self._resampler[1].resample(frame):
                self._encode(resampled)

    def _encode(self, frame: av.AudioFrame) -> None:
        frame.pts, frame.time_base = self._next_sample, Fraction(1, _AAC_RATE_HZ)
        self._next_sample = (self._next_sample or 0) + frame.samples
        self._output.mux(self.target.encode(frame))
