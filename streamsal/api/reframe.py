"""Cropping video to another aspect, following attention."""

import re
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from streamsal.api.maps import map_source
from streamsal.api.models import ModelName
from streamsal.consumers.batch import Batch
from streamsal.consumers.reframe.path_file import read_path, write_path
from streamsal.consumers.reframe.plan import CropPath, follow_attention
from streamsal.consumers.reframe.render import render
from streamsal.errors import StreamsalError
from streamsal.video.encoders import encoder_settings
from streamsal.video.inputs import PathName
from streamsal.video.skim import skim_frames

_MAX_ASPECT = 20
_ASPECT_TOLERANCE = 0.03  # even sides move a small crop's aspect by this much


@dataclass(frozen=True, eq=False)
class Reframed:
    source: str
    path: CropPath
    files: list[Path]


def reframe(
    video: PathName,
    aspect: str | float | None = None,
    *,
    out: PathName | None = None,
    path: PathName | None = None,
    preview: PathName | None = None,
    from_path: PathName | None = None,
    model: ModelName = "default",
    maps: PathName | None = None,
    codec: str = "h264",
    crf: float = 20,
    preset: str = "medium",
    overwrite: bool = False,
    resume: bool = False,
) -> list[Reframed]:
    """Crop a video, or each one in a folder, to `aspect` (9:16 if not given).

    `out` gets the cropped video, `path` the crop of each frame, and `preview` the crop drawn on the original. With
    none of them, the video goes to the current folder. `from_path` renders an edited path in place of planning one.
    `maps` is a finished run, to use in place of `model`.
    """
    ratio, settings = _parse_aspect("9:16" if aspect is None else aspect), encoder_settings(codec, preset, crf)
    batch = Batch(video)
    if out is None and path is None and preview is None:
        out = batch.default_place(f"{ratio.numerator}x{ratio.denominator}" if from_path is None else "crop", ".mp4")
    outs, paths, previews, edited = (
        {} if place is None else batch.places(place, suffix)
        for place, suffix in ((out, ".mp4"), (path, ".csv"), (preview, ".mp4"), (from_path, ".csv"))
    )
    batch.claim([outs, paths, previews], edited.values(), overwrite, resume)
    attention = None if edited else map_source(model, maps)

    def reframe_one(source: str) -> Reframed:
        if attention:
            crops = follow_attention(source, attention, ratio)
        else:
            crops = _edited_path(edited[source], source, None if aspect is None else ratio)
        if outs or previews:
            render(source, crops, outs.get(source), previews.get(source), *settings)
        if paths:
            write_path(paths[source], crops)
        return Reframed(source, crops, [places[source] for places in (outs, paths, previews) if places])

    return batch.each(reframe_one)


def _parse_aspect(aspect: str | float) -> Fraction:
    number = r"\s*(\d{1,6}(?:\.\d{1,20})?)\s*"
    found = re.fullmatch(rf"{number}(?:[:xX/]{number})?", str(aspect).replace(",", "."))
    if not found or not float(found[2] or 1):
        raise StreamsalError(f"the aspect is {aspect!r}, but must be WIDTH:HEIGHT, such as 9:16, 1:1 or 2.39:1")
    ratio = Fraction(found[1]) / Fraction(found[2] or 1)
    if not 1 / _MAX_ASPECT <= ratio <= _MAX_ASPECT:
        raise StreamsalError(f"the aspect is {aspect!r}, but must be from 1:{_MAX_ASPECT} to {_MAX_ASPECT}:1")
    return ratio.limit_denominator(1000)


def _edited_path(file: Path, source: str, aspect: Fraction | None) -> CropPath:
    times_s, sizes = zip(*((frame.time_s, frame.picture.size) for frame in skim_frames(source)), strict=True)
    crops = read_path(file, source, sizes[0], np.array(times_s))
    width, height = crops.largest_size
    if aspect and abs(width / height / aspect - 1) > _ASPECT_TOLERANCE:
        raise StreamsalError(f"{file}: its crops are {width}x{height}, which is not the aspect asked for")
    return crops
