"""Maps of cameras, as their frames arrive."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace

from streamsal import storage
from streamsal.api.models import ModelName, load_model
from streamsal.cluster.live.consumer import Consumer
from streamsal.cluster.live.session import LiveSession
from streamsal.errors import StreamsalError
from streamsal.training.live_checkpoint import default_location
from streamsal.video.camera.source import Camera, as_camera, checked_sources
from streamsal.video.inputs import PathName

CameraName = Camera | PathName | int


def live(
    sources: CameraName | Iterable[CameraName] | Mapping[str, CameraName],
    model: ModelName = "default",
    out: storage.Location | None = None,
    seconds: float | None = None,
    consumers: Iterable[Consumer] = (),
    learn: bool = False,
    checkpoint: storage.Location | None = None,
) -> LiveSession:
    """A session that runs the cameras inside a `with` block, or while it is iterated over.

    A source is a webcam's number or name, an RTSP or MJPEG address, a video file, or a `Camera` with options. `out`
    records the maps, and `seconds` counts from the first attempt to connect. With `learn`, the model improves from
    `session.gaze` and is kept at `checkpoint`, from which a later session carries on.
    """
    if seconds is not None and not 0 < seconds < math.inf:
        raise StreamsalError(f"--seconds must be above 0, not {seconds}")
    if checkpoint is not None and not learn:
        raise StreamsalError("--checkpoint needs --learn; to only use a learnt model, name it with --model")
    if isinstance(sources, Mapping):
        sources = [replace(as_camera(source), name=name) for name, source in sources.items()]
    cameras = checked_sources([sources] if isinstance(sources, Camera | str | os.PathLike | int) else sources)
    loaded, folder = load_model(model), None if out is None else storage.absolute(out)
    if learn and checkpoint is None:
        checkpoint = default_location(loaded, folder, [camera.name for camera in cameras])
    session = LiveSession(
        cameras, loaded, folder, seconds, None if checkpoint is None else storage.absolute(checkpoint)
    )
    for consumer in consumers:
        session.add_consumer(consumer)
    return session
