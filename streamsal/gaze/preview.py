"""Gaze drawn over its stimulus, so that a wrong origin or onset shows at once."""

from contextlib import closing
from pathlib import Path

import numpy as np

from streamsal.gaze.dataset import Stimulus
from streamsal.gaze.drawing import draw_dots, draw_gaze, observer_colours
from streamsal.storage import write_bytes
from streamsal.video.canvas import Canvas, planes
from streamsal.video.frame import fitted_size
from streamsal.video.photo import jpeg_bytes
from streamsal.video.reader import is_photo, read_frames
from streamsal.video.writer import write_video

_LONGEST_SIDE_PX = 640
_ENCODER_OPTIONS = {"preset": "ultrafast", "crf": "23"}


def preview_path(stimulus: Stimulus, folder: Path) -> Path:
    return folder / f"{stimulus.name}.{'jpg' if is_photo(str(stimulus.path)) else 'mp4'}"


def write_preview(stimulus: Stimulus, path: Path, seconds: float = np.inf) -> None:
    """A photo with all of its fixations, or a video with those under way. Each observer has a colour."""
    source, observers = str(stimulus.path), np.unique(stimulus.fixations.observer)
    with closing(read_frames(source)) as frames:
        if is_photo(source):
            picture = next(frames).picture
            rgb = picture.rgb(*fitted_size(picture.size, _LONGEST_SIDE_PX))
            write_bytes(path, jpeg_bytes(draw_gaze(rgb, stimulus.fixations, observers), quality=90))
            return
        with write_video(path, source, options=_ENCODER_OPTIONS, sound=False) as video:
            canvas = Canvas(fitted_size(video.canvas.size, _LONGEST_SIDE_PX), video.canvas.colour)
            to_yuv = canvas.colour.from_rgb()
            for frame in frames:
                if frame.time_s > seconds:
                    break
                now, drawn = stimulus.fixations.at(frame.time_s), canvas.draw(frame.picture)
                colours = observer_colours(now, observers) @ to_yuv[:, :3].T + to_yuv[:, 3]
                for channel, plane in enumerate(planes(drawn)):
                    draw_dots(plane, now, colours[:, channel, None], to_yuv[channel, 3, None])
                video.write(drawn, frame)
