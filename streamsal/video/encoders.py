"""The encoders that a user can choose, and their settings."""

from streamsal.errors import StreamsalError
from streamsal.threads import thread_budget

CODECS = {"h264": "libx264", "hevc": "libx265"}
PRESETS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow")
_OTHER_NAMES = {"avc": "h264", "x264": "h264", "h265": "hevc", "x265": "hevc"}


def encoder_settings(codec: str, preset: str, crf: float | None) -> tuple[str, dict[str, str]]:
    """An encoder and its options. Without adaptive quantisation, or with a fixed QP, both ignore regions silently."""
    name = codec.lower().replace(".", "")
    name = _OTHER_NAMES.get(name, name)
    if name not in CODECS:
        raise StreamsalError(f"the codec is {codec!r}, but must be {' or '.join(CODECS)}")
    if preset not in PRESETS:
        raise StreamsalError(f"the preset is {preset!r}, but must be one of {', '.join(PRESETS)}")
    if crf is not None and not 1 <= crf <= 51:
        raise StreamsalError(f"the CRF is {crf}, but must be from 1 to 51")
    options = {"preset": preset} | ({} if crf is None else {"crf": f"{crf:g}"})
    if name == "h264":
        return CODECS[name], options | {"aq-mode": "1"}
    return CODECS[name], options | {"x265-params": "log-level=error:aq-mode=2:aq-strength=1"}


def encoder_threads() -> int:
    """As x264 itself would choose for so many cores: its threads often wait for each other."""
    return thread_budget() * 3 // 2
