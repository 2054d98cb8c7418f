"""Telling x264 and x265 to quantise parts of a frame more or less finely."""

from collections.abc import Iterator
from fractions import Fraction

import av
import numpy as np
from av.filter import Graph
from numpy.typing import NDArray

Offsets = NDArray[np.int64]
"""A (rows, columns) grid over the picture, in steps of QP. Higher is coarser."""


class RegionMarker:
    """PyAV cannot attach regions to a frame, but a chain of `addroi` filters can. A new grid needs a new chain."""

    def __init__(self) -> None:
        self._offsets: Offsets | None = None

    def mark(self, frame: av.VideoFrame, offsets: Offsets) -> av.VideoFrame:
        if not offsets.any():
            return frame
        if self._offsets is None or not np.array_equal(offsets, self._offsets):
            self._offsets, self._graph = offsets, _chain(frame, offsets)
        self._graph.vpush(frame)
        return self._graph.vpull()


def _chain(frame: av.VideoFrame, offsets: Offsets) -> Graph:
    graph = Graph()
    graph.threads = 1
    qp_range = 51 + 6 * (frame.format.components[0].bits - 8)
    ys, xs = (
        np.linspace(0, side, cells + 1).round().astype(int)
        for side, cells in zip((frame.height, frame.width), offsets.shape, strict=True)
    )
    nodes = [graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1))]
    for left, top, right, bottom, offset in rectangles(offsets):
        place = f"x={xs[left]}:y={ys[top]}:w={xs[right] - xs[left]}:h={ys[bottom] - ys[top]}"
        nodes.append(graph.add("addroi", f"{place}:qoffset={offset}/{qp_range}"))
    graph.link_nodes(*nodes, graph.add("buffersink")).configure()
    return graph


def rectangles(offsets: Offsets) -> Iterator[tuple[int, int, int, int, int]]:
    """Left, top, right, bottom and offset, where the first that covers a cell counts.

    A chain's cost grows with the square of its length. Finer levels come first, so each rectangle may grow over them,
    and a few dozen do.
    """
    rows, columns = offsets.shape
    for level in np.unique(offsets).tolist():
        allowed, wanting = offsets <= level, offsets == level
        while wanting.any():
            top, left = divmod(int(wanting.argmax()), columns)
            right, bottom = left + 1, top + 1
            while left and allowed[top, left - 1]:
                left -= 1
            while right < columns and allowed[top, right]:
                right += 1
            while bottom < rows and allowed[bottom, left:right].all():
                bottom += 1
            wanting[top:bottom, left:right] = False
            yield left, top, right, bottom, level
