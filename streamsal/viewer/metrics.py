"""The cameras' figures in Prometheus's text format."""

from collections.abc import Callable, Sequence

from streamsal.cluster.live.status import CameraStatus
from streamsal.storage import printable
from streamsal.video.camera.feed import State

_METRICS: dict[str, tuple[str, Callable[[CameraStatus], float | None]]] = {
    "camera_up": ("Whether frames are arriving.", lambda status: int(status.state == State.LIVE)),
    "frames_total": ("Frames that got a map.", lambda status: status.frames),
    "dropped_frames_total": ("Frames that arrived and got no map.", lambda status: status.dropped),
    "reconnects_total": ("Returns after an outage.", lambda status: status.reconnects),
    "frames_per_second": ("Maps a second, over five seconds.", lambda status: status.rate_fps),
    "delay_median_seconds": ("From a frame's arrival to its map.", lambda status: status.delay_s),
    "delay_p99_seconds": ("The 99th percentile of that delay.", lambda status: status.delay_p99_s),
    "gaze_matched_total": ("Gaze points that were matched to a frame.", lambda status: status.gaze_matched),
    "gaze_unmatched_total": ("Gaze points that fitted no frame.", lambda status: status.gaze_unmatched),
}
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def prometheus_text(statuses: Sequence[CameraStatus]) -> str:
    lines = []
    for name, (meaning, figure) in _METRICS.items():
        kind = "counter" if name.endswith("_total") else "gauge"
        lines += [f"# HELP streamsal_{name} {meaning}", f"# TYPE streamsal_{name} {kind}"]
        for status in statuses:
            if (value := figure(status)) is not None:
                lines.append(f'streamsal_{name}{{source="{printable(status.source).translate(_ESCAPES)}"}} {value}')
    return "\n".join(lines) + "\n"
