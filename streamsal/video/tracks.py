"""All that an output takes over from its source besides the picture: sound, subtitles, chapters, title and date."""

from collections.abc import Iterator
from contextlib import suppress

import av
from av.container import InputContainer, OutputContainer

from streamsal.video.chapters import mp4_chapters
from streamsal.video.sound import SoundTrack
from streamsal.video.subtitles import TEXT_CODECS, SubtitleTrack

_KEPT_TAGS = ("title", "creation_time")  # and not the place where it was filmed, as an output may be published


class Tracks:
    """Make it before the first packet is written."""

    def __init__(self, source: InputContainer, output: OutputContainer, origin_s: float, sound_only: bool) -> None:
        """`origin_s` is the source's timestamp of its first displayed frame."""
        self._unkept_subtitles = 0
        self._tracks: dict[int, SoundTrack | SubtitleTrack] = {}
        for sound in source.streams.audio:
            if sound.codec_context is not None and sound.codec_context.sample_rate:
                self._tracks[sound.index] = SoundTrack(sound, output, origin_s)
        for text in () if sound_only else source.streams.subtitles:
            if text.codec_context is not None and text.codec_context.codec.canonical_name in TEXT_CODECS:
                self._tracks[text.index] = SubtitleTrack(text, output, origin_s)
            else:
                self._unkept_subtitles += 1
        for index, track in self._tracks.items():
            tags = source.streams[index].metadata
            names = {"language": tags.get("language"), "title": tags.get("title") or tags.get("name")}
            track.target.metadata.update({key: name for key, name in names.items() if name})
            track.target.disposition = source.streams[index].disposition
        if not sound_only:
            output.metadata.update({key: source.metadata[key] for key in _KEPT_TAGS if key in source.metadata})
            output.set_chapters(mp4_chapters(source, origin_s))
        self._packets = _readable(source, tuple(self._tracks))
        self._reached_s = -float("inf")

    def advance(self, time_s: float) -> None:
        while self._reached_s < time_s and (packet := next(self._packets, None)) is not None:
            self._reached_s = self._tracks[packet.stream_index].write(packet)

    def finish(self) -> None:
        self.advance(float("inf"))
        for track in self._tracks.values():
            track.finish()

    def losses(self) -> list[str]:
        """What the output lacks, once it is finished."""
        tracks = self._tracks.values()
        counts = {
            "subtitle tracks that are not plain text": self._unkept_subtitles,
            "subtitles that are not UTF-8": sum(
                each.unreadable_cues for each in tracks if isinstance(each, SubtitleTrack)
            ),
            "sound channels past eight": sum(each.lost_channels for each in tracks if isinstance(each, SoundTrack)),
        }
        return [f"{what} ({count})" for what, count in counts.items() if count]


def _readable(source: InputContainer, indices: tuple[int, ...]) -> Iterator[av.Packet]:
    with suppress(av.InvalidDataError, av.EOFError):  # whoever reads the picture reports the damage
        yield from (packet for packet in source.demux(indices) if packet.size) if indices else ()
