"""From a video's maps to a crop for each frame."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from streamsal.arrays import Doubles
from streamsal.consumers.map_source import MapSource
from streamsal.consumers.reframe.camera import STEP_S, STOP_SPACING, eased, plan_stops
from streamsal.consumers.reframe.content import BarWatch
from streamsal.consumers.shots import Shot
from streamsal.consumers.survey import Survey, cover
from streamsal.features.bars import Box

SPAN_S = 0.5  # more maps than the camera has steps gain nothing
_MAX_STOPS = 512  # bounds the work for a sliver of a crop
_MARGINS = (0.0, 0.08, 0.16)  # attention counts for less near the crop's edges, where a face would be cut
_CENTRING = 0.4  # and for this much less at the edge than in the middle, which keeps a face in the middle third
_MIDDLE_WEIGHT, _MIDDLE_SPREAD = 0.25, 0.2  # the gaze that a map misses is mostly near the middle
_DIP_SHARE_OF_RIM, _DIP_COST = 0.8, 4.0  # resting between two subjects is worth less than what it shows
_GAP_SHARE_OF_RIM, _MIN_RIM_SHARE_OF_BEST = 0.5, 0.2  # a dip this deep, between subjects this strong, is never crossed
_CORE_MARGIN = 0.2  # a gap is judged by the crop's core: half a face at each edge does not fill it
_SUBJECT_S = 1.0  # to each side; players who part for a moment are not two subjects


@dataclass(frozen=True, eq=False)
class CropPath:
    times_s: Doubles
    crops: NDArray[np.int64]
    """(frames, 4): x, y, width and height in pixels of the picture as displayed, from its top left."""

    @property
    def largest_size(self) -> tuple[int, int]:
        """The video's, so that no crop loses detail."""
        width, height = self.crops[self.crops[:, 2:].prod(axis=1).argmax(), 2:].tolist()
        return width, height


def follow_attention(source: str, maps: MapSource, aspect: Fraction) -> CropPath:
    bars = BarWatch()
    seen = maps.survey(source, SPAN_S, on_span=bars)
    takes = takes_of(seen.shots)
    return plan_path(seen, takes, bars.boxes(takes), aspect)


def takes_of(shots: list[Shot]) -> list[Shot]:
    """Shots joined across dissolves, where a jump would show."""
    takes = shots[:1]
    for shot in shots[1:]:
        if shot.transition == "dissolve":
            takes[-1] = Shot(takes[-1].first, shot.stop, takes[-1].transition)
        else:
            takes.append(shot)
    return takes


def plan_path(seen: Survey, takes: list[Shot], boxes: list[Box], aspect: Fraction) -> CropPath:
    crops = np.empty((len(seen.times_s), 4), np.int64)
    for take, box in zip(takes, boxes, strict=True):
        room = (box.right - box.left, box.bottom - box.top)
        size = crop_size(room, aspect)
        spare = np.subtract(room, size)
        axis = int(spare[1] / size[1] > spare[0] / size[0])
        crops[take.first : take.stop] = (*(box[:2] + spare // 2), *size)
        if spare[axis] > 1:
            crops[take.first : take.stop, axis] = _pan(seen, take, axis, box[axis], int(spare[axis]), size[axis])
    return CropPath(seen.times_s, crops)


def crop_size(room: tuple[int, int], aspect: Fraction) -> tuple[int, int]:
    """The largest crop of about this aspect whose sides are even, as 4:2:0 video needs."""
    width, height = (max(2, side // 2 * 2) for side in room)
    if width > height * aspect:
        return max(2, 2 * round(height * aspect / 2)), height
    return width, max(2, 2 * round(width / aspect / 2))


def _pan(seen: Survey, take: Shot, axis: int, low: int, spare: int, extent: int) -> Doubles:
    """The crop's near edge in each frame, between `low` and `low + spare` pixels."""
    intervals = 2 * math.ceil(spare / (STOP_SPACING * extent) / 2)  # even, so that one stop is the centre
    stops = np.linspace(low, low + spare, min(intervals, _MAX_STOPS) + 1)
    stops = np.clip(2 * np.rint(stops / 2), low, low + spare)  # at rest on an odd pixel, colour would be resampled
    spans = seen.spans_of(take)
    profiles = seen.maps[spans].sum(axis=1 + axis)
    cell_edges = np.linspace(0, seen.size[axis], profiles.shape[1] + 1)
    across = ((cell_edges[:-1] + cell_edges[1:]) / 2 - low) / (spare + extent) - 0.5
    middle = np.exp(-0.5 * (across / _MIDDLE_SPREAD) ** 2)
    worth = (profiles + _MIDDLE_WEIGHT * middle / middle.sum()) @ _windows(cell_edges, stops, extent).T
    start_s, end_s = seen.seconds_of(take)
    edges_s = np.concatenate([[start_s], seen.span_edges_s[spans][1:], [end_s]]) - start_s
    in_core = profiles @ cover(cell_edges, stops + _CORE_MARGIN * extent, stops + (1 - _CORE_MARGIN) * extent).T
    dips, in_gap = _between_subjects(in_core, edges_s)
    worth -= _DIP_COST * dips
    # A picture that is fading out, or washed out by a flash, says little about where to look.
    contrasts = seen.contrasts[spans]
    worth *= np.minimum((contrasts + 1) / (0.7 * np.median(contrasts) + 1), 1)[:, None] ** 2

    steps_s = STEP_S * np.arange(math.ceil(edges_s[-1] / STEP_S))
    path = plan_stops(*(_totals(rates, edges_s, steps_s, steps_s + STEP_S) for rates in (worth, in_gap)))
    return np.rint(np.interp(eased(path, seen.times_s[take.first : take.stop] - start_s), np.arange(len(stops)), stops))


def _between_subjects(in_core: Doubles, edges_s: Doubles) -> tuple[Doubles, NDArray[np.bool_]]:
    """A stop with better ones on both sides lies between two subjects, the lesser of which is its rim.

    For each span and stop: how far it dips, and whether that is a gap.
    """
    middles_s = (edges_s[:-1] + edges_s[1:]) / 2
    starts_s, ends_s = np.maximum(middles_s - _SUBJECT_S, 0), np.minimum(middles_s + _SUBJECT_S, edges_s[-1])
    lasting = _totals(in_core, edges_s, starts_s, ends_s) / (ends_s - starts_s)[:, None]
    rim = np.minimum(np.maximum.accumulate(lasting, axis=1), np.maximum.accumulate(lasting[:, ::-1], axis=1)[:, ::-1])
    in_gap = (lasting < _GAP_SHARE_OF_RIM * rim) & (rim > _MIN_RIM_SHARE_OF_BEST * lasting.max(axis=1, keepdims=True))
    return np.maximum(_DIP_SHARE_OF_RIM * rim - lasting, 0), in_gap


def _windows(cell_edges: Doubles, stops: Doubles, extent: int) -> Doubles:
    """(stops, cells): how much the attention in each cell counts for a crop at each stop."""
    window = np.mean([cover(cell_edges, stops + m * extent, stops + (1 - m) * extent) for m in _MARGINS], axis=0)
    off_centre = ((cell_edges[:-1] + cell_edges[1:]) / 2 - stops[:, None]) / extent - 0.5
    window *= 1 - _CENTRING * 4 * off_centre**2
    sizes = window.sum(axis=1, keepdims=True)
    return window * sizes.mean() / sizes  # or the grid of cells would favour some stops


def _totals(rates: np.ndarray, edges_s: Doubles, starts_s: Doubles, ends_s: Doubles) -> Doubles:
    """From a rate for each span and stop to its total over each of these intervals."""
    running = np.cumsum(rates * np.diff(edges_s)[:, None], axis=0)
    bounds = np.array([np.interp([starts_s, ends_s], edges_s, np.append(0, total)) for total in running.T])
    return (bounds[:, 1] - bounds[:, 0]).T
