"""What training learns from: single pictures' feature maps, each with the gaze on it."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from streamsal.arrays import Floats
from streamsal.features.backbone import Backbone
from streamsal.gaze.dataset import Fixations, Stimulus
from streamsal.model.observer import Observation, Observer
from streamsal.model.recipe import FeatureRecipe
from streamsal.training.alterations import WHOLE, altered
from streamsal.video.frame import ArrayPicture, Frame, shrunk_size
from streamsal.video.reader import read_frames

_VIEWS_PER_S = 3.0  # about one for each fixation
_MAX_VIEWS_PER_VIDEO = 240
_GAZE_SPAN_S = 0.3  # gaze follows the picture, and an appearance serves the frames until the next
_MAX_PHOTO_SIDE = 1600  # even a close-up needs no more


@dataclass(frozen=True, eq=False)
class View:
    levels: list[Floats]
    motion: Floats
    shot_age_s: float
    """Infinite for a photo."""
    counts: Floats
    """(rows, columns): the fixations in each cell."""
    window: tuple[float, float, float, float] = WHOLE


def view_of(seen: Observation, gaze: Fixations) -> View | None:
    """None if nobody looked inside the bars."""
    counts = gaze.counts(*seen.appearance.grid)[seen.appearance.box.slices()].astype(np.float32)
    return View(seen.appearance.levels, seen.motion, seen.shot_age_s, counts) if counts.any() else None


def views_of(
    stimulus: Stimulus, recipe: FeatureRecipe, backbone: Backbone | None, photo_views: int, rng: np.random.Generator
) -> Iterator[View]:
    """A video's sampled frames; or a photo, and then its altered copies."""
    with closing(read_frames(str(stimulus.path))) as frames:
        first = next(frames)
        if first.is_photo:
            yield from _photo_views(first, stimulus.fixations, recipe, backbone, photo_views, rng)
        else:
            yield from _video_views(chain([first], frames), stimulus.fixations, Observer(recipe, backbone))


def _photo_views(
    photo: Frame,
    gaze: Fixations,
    recipe: FeatureRecipe,
    backbone: Backbone | None,
    count: int,
    rng: np.random.Generator,
) -> Iterator[View]:
    pixels = photo.picture.rgb(*shrunk_size(photo.picture.size, _MAX_PHOTO_SIDE))
    for number in range(count):
        copy = altered(pixels, gaze, number, rng)
        observer = Observer(replace(recipe, photo_cells=round(recipe.photo_cells * copy.grid_share)), backbone)
        if view := view_of(observer(replace(photo, picture=ArrayPicture(copy.pixels))), copy.gaze):
            yield replace(view, window=copy.window)
        elif number == 0:
            return


def _video_views(frames: Iterator[Frame], gaze: Fixations, observer: Observer) -> Iterator[View]:
    def gaze_from(time_s: float) -> Fixations:
        return gaze.at(time_s + _GAZE_SPAN_S / 2, _GAZE_SPAN_S / 2)

    spans = zip(np.maximum(gaze.start_s - _GAZE_SPAN_S, 0) * _VIEWS_PER_S, gaze.end_s * _VIEWS_PER_S, strict=True)
    watched = sorted({tick for start, end in spans for tick in range(math.ceil(start), math.ceil(end))})
    ticks = watched[:: math.ceil(len(watched) / _MAX_VIEWS_PER_VIDEO) or 1][::-1]
    for frame in frames:
        if not ticks:
            return
        is_due = False
        while ticks and ticks[-1] <= frame.time_s * _VIEWS_PER_S + 1e-4:
            is_due = True
            ticks.pop()
        seen = observer(frame, refresh=is_due)
        if is_due and (view := view_of(seen, gaze_from(frame.time_s))):
            yield view
