"""Every displayed frame of a video file or a photo."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from streamsal import storage
from streamsal.errors import DamagedVideoError, VideoError
from streamsal.threads import thread_budget
from streamsal.video.clock import FrameClock
from streamsal.video.container import DECODER_LIMITS, open_video, reading, video_stream
from streamsal.video.decoded import DecodedPicture, Display, pixel_aspect
from streamsal.video.frame import Frame
from streamsal.video.holes import hole_finder
from streamsal.video.photo import PHOTO_SUFFIXES, read_photo
from streamsal.video.structure import structural_damage

# Their decoders hide errors without marking the frame, unless told to fail.
_SILENT_CONCEALERS = {"hevc", "mjpeg", "prores", "dvvideo", "wmv2"}


def is_photo(source: str) -> bool:
    return Path(source).suffix.lower() in PHOTO_SUFFIXES


def read_frames(source: str, opened: Callable[[float], None] | None = None) -> Generator[Frame, None, None]:
    """Decode lazily. `source` is an absolute path or on S3. A damaged video raises after its readable frames.

    `opened` is told a video's duration in seconds as its header states it, or 0, before anything is decoded.
    """
    with reading(source):
        if storage.info(source).size_bytes == 0:
            raise VideoError(f"{source}: the file is empty")
    if is_photo(source):
        with reading(source), storage.open_input(source) as file:
            photo = read_photo(source, file)
        yield photo
        return
    with open_video(source) as container:
        decoding = Decoding(source, container)
        if opened:
            opened((container.duration or 0) / av.time_base)
        yield from decoding.frames(container.demux(decoding.stream))
    if decoding.next_index == 0:
        raise VideoError(f"{source}: no frame can be decoded")
    decoding.check_structure()
    decoding.raise_if_damaged()


class Decoding:
    """One pass over a video's packets. It goes on past damage, and remembers the first."""

    def __init__(self, source: str, container: InputContainer) -> None:
        self.source, self.stream = source, video_stream(source, container)
        self.clock = FrameClock(self.stream)
        self.next_index = 0
        self.damage: str | None = None
        self._format_name, self._stream_id = container.format.name, self.stream.id
        self._read_to = self._unshown = 0
        self._has_seen_keyframe = False
        context = self.stream.codec_context
        context.thread_count = thread_budget()
        strictness = {"err_detect": "crccheck+explode"} if context.name in _SILENT_CONCEALERS else {}
        context.options = {**DECODER_LIMITS, **strictness}
        self._holds_hole = hole_finder(context.codec.canonical_name, context.extradata or b"")

    def packets(self, demuxed: Iterable[av.Packet]) -> Iterator[av.Packet]:
        """Those that hold a picture."""
        with reading(self.source):
            try:
                for packet in demuxed:
                    if packet.size:
                        self._read_to = packet.pos or self._read_to
                        yield packet
            except OSError as error:
                if not isinstance(error, av.FFmpegError):
                    raise
                self._note(error.strerror)
            except av.FFmpegError as error:
                self._note(error.strerror)
            except IndexError:  # PyAV's reaction to a stream that appears in mid-file, once it has read to the end
                pass

    def frames(self, demuxed: Iterable[av.Packet], from_pts: int | None = None) -> Iterator[Frame]:
        display = None
        for stored in self._decoded(demuxed):
            self._unshown -= 1
            if from_pts is None or stored.pts is None or stored.pts >= from_pts:
                if stored.is_corrupt:
                    self._note("a corrupt picture")
                display = display or Display(pixel_aspect(self.stream), stored)
                time_s, picture = self.clock.time_s(stored), DecodedPicture(stored, display)
                length_s = self.clock.length_s(self.next_index, stored.pts, stored.duration)
                frame = Frame(self.next_index, time_s, picture, length_s=length_s)
                self.next_index += 1
                yield frame

    def end_with_no_frame_lost(self) -> bool:
        """Where times come from counting packets, a frame that the decoder left out would shift them unseen."""
        if not self.clock.waiting_packets:
            return True
        with suppress(av.FFmpegError):
            self._unshown += len(self.stream.decode(None))
        return self.clock.waiting_packets == self._unshown

    def check_structure(self) -> None:
        """Call after the last packet."""
        with reading(self.source), storage.open_input(self.source) as file:
            self.damage = structural_damage(file, self._format_name, self._stream_id, self._read_to) or self.damage

    def raise_if_damaged(self) -> None:
        if self.damage:
            raise DamagedVideoError(f"{self.source}: the video is damaged: {self.damage}")

    def _decoded(self, demuxed: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
        for packet in self.packets(demuxed):
            self.clock.note_packet(packet)
            self._has_seen_keyframe |= packet.is_keyframe
            if self._holds_hole and self._holds_hole(bytes(packet)):
                self._note("a run of zeros")
            yield from self._decode(packet)
        yield from self._decode(None)

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            frames = self.stream.decode(packet)
        except av.FFmpegError as error:
            if self._has_seen_keyframe:  # a broadcast may be recorded from any point
                self._note(error.strerror)
            return []
        self._unshown += len(frames)
        return frames

    def _note(self, cause: str | None) -> None:
        self.damage = self.damage or f"{cause} near frame {self.next_index}"
