"""HDR10's statements of brightness. PyAV cannot attach them to a frame, so they go to the encoder as options."""

import struct
from collections.abc import Mapping

import av

_DISPLAY = struct.Struct("20i2i")  # ratios: x and y of red, green, blue and white, least and most luminance; two flags
_LIGHT = struct.Struct("2I")
_OPTIONS = {
    "libx264": ("x264-params", {"display": "mastering-display", "light": "cll"}),
    "libx265": ("x265-params", {"display": "master-display", "light": "max-cll"}),
}


def brightness_of(frame: av.VideoFrame) -> dict[str, str]:
    found = {}
    if display := frame.side_data.get("MASTERING_DISPLAY_METADATA"):
        *parts, has_colours, has_luminance = _DISPLAY.unpack_from(bytes(display))
        if has_colours and has_luminance:
            *colours, least, most = (above / (below or 1) for above, below in zip(parts[::2], parts[1::2], strict=True))
            steps = [*(round(50_000 * each) for each in colours), round(10_000 * most), round(10_000 * least)]
            found["display"] = "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({8},{9})".format(*steps)
    if light := frame.side_data.get("CONTENT_LIGHT_LEVEL"):
        found["light"] = "{},{}".format(*_LIGHT.unpack_from(bytes(light)))
    return found


def with_brightness(codec: str, options: Mapping[str, str], brightness: Mapping[str, str]) -> dict[str, str]:
    option, names = _OPTIONS[codec]
    settings = [*filter(None, [options.get(option)]), *(f"{names[key]}={text}" for key, text in brightness.items())]
    return {**options, option: ":".join(settings)} if settings else dict(options)
