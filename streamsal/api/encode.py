"""Encoding that spends bits where people look."""

import logging
from itertools import repeat
from pathlib import Path

import numpy as np

from streamsal import storage
from streamsal.api.maps import map_source
from streamsal.api.models import ModelName
from streamsal.consumers.batch import Batch
from streamsal.consumers.encode.offsets import SPAN_S, frame_offsets
from streamsal.consumers.encode.render import render
from streamsal.errors import StreamsalError
from streamsal.video.encoders import encoder_settings
from streamsal.video.inputs import PathName

_log = logging.getLogger(__name__)
_MAX_STRENGTH = 3


def encode(
    video: PathName,
    out: PathName | None = None,
    *,
    strength: float = 1.0,
    codec: str = "h264",
    crf: float | None = None,
    preset: str = "medium",
    model: ModelName = "default",
    maps: PathName | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> list[Path]:
    """Encode a video, or each one in a folder, as H.264 or HEVC in MP4. Returns the files written.

    `strength` 0 is the plain encoder. `crf` is the encoder's own if not given: 23 for H.264 and 28 for HEVC.
    `maps` is a finished run, to use in place of `model`.
    """
    if not 0 <= strength <= _MAX_STRENGTH:
        raise StreamsalError(f"the strength is {strength}, but must be from 0 to {_MAX_STRENGTH}")
    settings = encoder_settings(codec, preset, crf)
    batch = Batch(video)
    outs = batch.places(batch.default_place("encoded", ".mp4") if out is None else out, ".mp4")
    batch.claim([outs], [], overwrite, resume)
    attention = map_source(model, maps) if strength else None

    def encode_one(source: str) -> Path:
        plain = repeat(np.zeros((1, 1), np.int64))
        offsets = frame_offsets(attention.survey(source, SPAN_S), strength) if attention else plain
        render(source, offsets, outs[source], *settings)
        _log_size(outs[source], source)
        return outs[source]

    return batch.each(encode_one)


def _log_size(out: Path, source: str) -> None:
    percent = 100 * out.stat().st_size / storage.info(source).size_bytes
    if percent > 100:
        _log.warning("%s: %.0f%% of its source's size; a higher --crf or --codec hevc makes it smaller", out, percent)
    else:
        _log.info("%s: %.0f%% of its source's size", out, percent)
