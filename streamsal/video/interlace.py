"""Making interlaced frames progressive, as a crop or a new encoding would leave their combing for good."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain, groupby

import av
from av.filter import Graph

from streamsal.video.decoded import DecodedPicture
from streamsal.video.frame import Frame

_MIN_SIDE_PX = 8  # FFmpeg's filter refuses a sliver


def deinterlaced(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Frame for frame. Those that are not flagged as interlaced pass untouched."""
    for layout, alike in groupby(frames, _interlaced_layout):
        yield from _filtered(alike, *layout) if layout else alike  # noqa: B031 (used once)


def _interlaced_layout(frame: Frame) -> tuple[int, int, str] | None:
    if not isinstance(frame.picture, DecodedPicture):
        return None
    stored = frame.picture.stored
    is_combed = stored.interlaced_frame and min(stored.width, stored.height) >= _MIN_SIDE_PX
    return (stored.width, stored.height, stored.format.name) if is_combed else None


def _filtered(frames: Iterable[Frame], width: int, height: int, pixel_format: str) -> Iterator[Frame]:
    graph, waiting = Graph(), deque[tuple[Frame, DecodedPicture]]()  # the filter looks one frame ahead
    source = graph.add_buffer(width=width, height=height, format=av.VideoFormat(pixel_format), time_base=Fraction(1))
    graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink")).configure()
    for frame in chain(frames, [None]):
        if frame and isinstance(frame.picture, DecodedPicture):
            waiting.append((frame, frame.picture))
        graph.vpush(waiting[-1][1].stored if frame else None)
        with suppress(av.BlockingIOError, av.EOFError):
            while stored := graph.vpull():
                combed, picture = waiting.popleft()
                yield replace(combed, picture=replace(picture, stored=stored))
